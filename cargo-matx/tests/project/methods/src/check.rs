//! Comparing kernels with plain loops.

use std::hash::{Hash, Hasher};

use matx::prelude::*;

pub fn digest(value: impl Hash) -> u64 {
    struct Digest(u64);
    impl Hasher for Digest {
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
        }
        fn write_u64(&mut self, word: u64) {
            self.0 = self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) ^ word;
        }
        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut digest = Digest(1);
    value.hash(&mut digest);
    digest.finish()
}

/// The sign of a NaN, and its payload, are not specified.
pub fn bits(x: impl Into<f64>) -> u64 {
    Some(x.into()).filter(|x| !x.is_nan()).map_or(1, f64::to_bits)
}

/// Item `k` of row `row`. Rows are random, full of repeats, sorted either way, or of extremes.
pub fn word(row: usize, k: usize) -> i128 {
    let random = digest((row as u64, k as u64, 0u64, 0u64)) as i64;
    match row % 6 {
        0 => random as i128 * digest((k as u64, row as u64, 0u64)) as i128,
        1 => (random >> 20 & 3).into(),
        2 => k as i128 / 2 + 30,
        3 => 120 - k as i128,
        4 => [0, 1, -1, 1 << 7, 1 << 15, 1 << 31, 1 << 63, i128::MIN][(random >> 20 & 7) as usize],
        _ => (random >> 20 & 127).into(),
    }
}

/// Compares `f` on the default device with `f` in a loop. It must have a kernel even on the CPU.
pub fn check<T: Element, const M: usize>(
    group: &str,
    names: [&str; M],
    input: fn(usize) -> T,
    f: impl Fn((T, usize)) -> [u64; M] + Copy + Send + Sync,
) {
    let inputs: Vec<_> = (0..1500).map(input).collect();
    let tensor = Tensor::from_vec([inputs.len()], inputs.clone()).unwrap();
    let mut out = Tensor::zeros(tensor.shape()).unwrap();
    let assignment = out.assign(apply(f, (&tensor, index(0))));
    if let Err(refusal) = assignment.ptx() {
        panic!("{group}: {refusal}");
    }
    assignment.run().unwrap();
    for (row, found) in out.to_vec().unwrap().into_iter().enumerate() {
        for (k, expected) in f((inputs[row], row)).into_iter().enumerate() {
            assert_eq!(found[k], expected, "{group}, row {row}: {}", names[k]);
        }
    }
    println!("{group}: {M} agree");
}

/// Checks expressions over two arrays and the row's number, for each type and size. Each expression
/// is a function of its own, and may change its copies of the arrays.
macro_rules! over_arrays {
    ($group:literal, $shapes:tt, |$a:ident, $b:ident, $k:ident| $cases:tt) => {
        over_arrays!(@each $group, $shapes, ($a, $b, $k), $cases)
    };
    (@each $group:literal, [$($type:ty: $len:literal),*], $names:tt, $cases:tt) => {
        $(over_arrays!(@one $group, $type, $len, $names, $cases);)*
    };
    (@one $group:literal, $type:ty, $len:literal, ($a:ident, $b:ident, $k:ident), [$($case:expr,)*]) => {{
        use crate::check::*;
        type T = $type;
        const N: usize = $len;
        let input = |row| {
            let a: [T; N] = std::array::from_fn(|k| word(row, k) as T);
            // The second is often the first, or nearly.
            [a, std::array::from_fn(|k| if k < row % 80 { a[k] } else { word(row + 6, k) as T })]
        };
        let group = concat!($group, " of [", stringify!($type), "; ", $len, "]");
        check(group, [$(stringify!($case)),*], input, |([a, b], k)| {
            [$({
                #[inline(never)]
                fn case(mut $a: [T; N], mut $b: [T; N], $k: usize) -> u64 {
                    digest($case)
                }
                case(a, b, k)
            }),*]
        });
    }};
}
