//! NumPy's names for the types of elements.

use std::ffi::c_long;

use matx_core::{Complex, Element, f16};

/// A kind, as NumPy's letter, and a size in bytes.
type Code = (char, usize);

/// An element that `.npy` files can hold: `bool`, integers of 8 to 64 bits, `f16`, `f32`, `f64`,
/// and complex numbers.
pub trait Npy: Element + Stored {}

/// Seals [`Npy`]: each of these types has no padding, and but for `bool` any bytes are a value.
pub trait Stored {
    /// NumPy's letter for its kind.
    const KIND: char;
}

macro_rules! kinds {
    ($($kind:literal: $($type:ty)*;)*) => {$($(
        impl Npy for $type {}

        impl Stored for $type {
            const KIND: char = $kind;
        }
    )*)*};
}

kinds! {
    'b': bool;
    'i': i8 i16 i32 i64;
    'u': u8 u16 u32 u64;
    'f': f16 f32 f64;
    'c': Complex<f32> Complex<f64>;
}

/// The letters and words that stand for a kind and a size.
const ALIASES: &[(&[&str], Code)] = &[
    (&["?", "bool", "bool_"], ('b', 1)),
    (&["b", "byte", "int8"], ('i', 1)),
    (&["B", "ubyte", "uint8"], ('u', 1)),
    (&["h", "short", "int16"], ('i', 2)),
    (&["H", "ushort", "uint16"], ('u', 2)),
    (&["i", "intc", "int32"], ('i', 4)),
    (&["I", "uintc", "uint32"], ('u', 4)),
    (&["q", "longlong", "int64"], ('i', 8)),
    (&["Q", "ulonglong", "uint64"], ('u', 8)),
    (&["l", "long"], ('i', size_of::<c_long>())),
    (&["L", "ulong"], ('u', size_of::<c_long>())),
    (&["n", "p", "int", "int_", "intp"], ('i', size_of::<isize>())),
    (&["N", "P", "uint", "uintp"], ('u', size_of::<usize>())),
    (&["e", "half", "float16"], ('f', 2)),
    (&["f", "single", "float32"], ('f', 4)),
    (&["d", "double", "float", "float64"], ('f', 8)),
    (&["F", "csingle", "complex64"], ('c', 8)),
    (&["D", "cdouble", "complex", "complex128"], ('c', 16)),
];

/// The mark of this machine's byte order, and of the other.
const ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };

/// The type of a file's elements, if they are single numbers.
#[derive(Clone, Copy)]
pub(super) struct Dtype {
    code: Code,
    is_swapped: bool,
}

impl Dtype {
    pub fn parse(text: &str) -> Option<Dtype> {
        let name = text.strip_prefix(['<', '>', '=', '|']).unwrap_or(text);
        let code = match ALIASES.iter().find(|(names, _)| names.contains(&name)) {
            Some(&(_, code)) => code,
            None => (name.chars().next()?, name.get(1..)?.parse().ok()?),
        };
        Some(Dtype { code, is_swapped: text.starts_with(ORDERS[1]) })
    }

    /// What NumPy calls `T`, in this machine's byte order.
    pub fn name<T: Npy>() -> String {
        format!(
            "{}{}{}",
            if size_of::<T>() == 1 { '|' } else { ORDERS[0] },
            T::KIND,
            size_of::<T>()
        )
    }

    pub fn is<T: Npy>(self) -> bool {
        self.code == (T::KIND, size_of::<T>())
    }

    /// Turns whole elements of a file into valid ones of this machine.
    pub fn decode(self, bytes: &mut [u8]) {
        match self.code {
            // To NumPy, any byte but 0 is true.
            ('b', _) => bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)),
            _ if !self.is_swapped => {}
            ('c', size) => bytes.chunks_exact_mut(size / 2).for_each(<[u8]>::reverse),
            (_, size) => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
        }
    }
}
