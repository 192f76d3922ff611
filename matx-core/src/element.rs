//! What a tensor can hold.

use half::{bf16, f16};
use num_complex::Complex;

/// A type that tensors can hold: numbers, `bool`, arrays of elements, and structs that derive it.
///
/// ```
/// use matx::prelude::*;
///
/// #[derive(Clone, Copy, Element)]
/// #[repr(C)]
/// struct Rgb { r: u8, g: u8, b: u8 }
///
/// let black = Tensor::<Rgb, 2>::zeros([480, 640])?;
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Safety
/// The type holds no pointers or references, and all-zero bytes are a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tensor element",
    note = "elements are numbers, `bool`, arrays of elements and structs with `#[derive(Element)]`; \
            they hold no pointers"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// Whether the type is just its bytes: a fixed layout with no padding, and any bits valid.
    /// Only such types can be reinterpreted. Claiming it wrongly is undefined behaviour.
    const PLAIN: bool = false;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        // SAFETY: a number holds no pointer or padding, and any bits are one.
        unsafe impl Element for $number {
            const PLAIN: bool = true;
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f16 bf16 f32 f64);

// SAFETY: zero is `false`.
unsafe impl Element for bool {}

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const PLAIN: bool = T::PLAIN;
}

// SAFETY: `Complex<T>` is `repr(C)` with two fields of type `T`.
unsafe impl<T: Element> Element for Complex<T> {
    const PLAIN: bool = T::PLAIN;
}
