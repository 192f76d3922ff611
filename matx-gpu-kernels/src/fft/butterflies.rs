//! Transforms of up to 16 points, in one thread's registers.

use core::f64::consts::{FRAC_1_SQRT_2, TAU};

use matx_core::fft::{Precision, Sample, product};
use matx_core::{Complex, repeat};

use crate::intrinsics::afresh;

/// The points that a thread holds, and so the greatest radix.
pub(super) const SLOTS: usize = 16;

/// Those points.
pub(super) type Points<T> = [Complex<T>; SLOTS];

/// The cosine and the sine of each `k / N` of a turn.
const fn roots<const N: usize>() -> [[f64; 2]; N] {
    let (mut roots, mut k) = ([[0.0; 2]; N], 0);
    while k < N {
        // From the nearest quarter, the series have no large terms to cancel.
        let quarters = (8 * k + N) / (2 * N);
        let x = TAU * ((4 * k) as f64 - (quarters * N) as f64) / (4 * N) as f64;
        let (mut cos, mut sin, mut term) = (1.0, 1.0, 24.0);
        while term > 0.0 {
            cos = 1.0 - cos * x * x / (term * (term - 1.0));
            sin = 1.0 - sin * x * x / (term * (term + 1.0));
            term -= 2.0;
        }
        sin *= x;
        roots[k] = [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][quarters % 4];
        k += 1;
    }
    roots
}

/// `-i z`.
#[inline(always)]
fn quarter<T: Precision>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, -z.re)
}

/// `z exp(-2πi k / N)`, for a constant `k`.
#[inline(always)]
fn turned<T: Precision, const N: usize>(z: Complex<T>, k: usize) -> Complex<T> {
    let ([cos, sin], half) = (const { roots::<N>() }[k % N], T::of(FRAC_1_SQRT_2));
    match (k << 3).is_multiple_of(N).then_some((k << 3) / N) {
        Some(0) => z,
        Some(1) => (z + quarter(z)).scaled(half),
        Some(2) => quarter(z),
        Some(3) => (quarter(z) - z).scaled(half),
        _ => product(z, Complex::new(T::of(cos), T::of(-sin))),
    }
}

/// The radix `N`.
struct Radix<const N: usize>;

trait Butterfly<const N: usize> {
    /// The transform of its points.
    fn of<T: Precision>(x: [Complex<T>; N]) -> [Complex<T>; N];
}

impl Butterfly<2> for Radix<2> {
    #[inline(always)]
    fn of<T: Precision>([a, b]: [Complex<T>; 2]) -> [Complex<T>; 2] {
        [a + b, a - b]
    }
}

/// That of an odd number of points, from the sums and the differences of their mirror images.
#[inline(always)]
fn odd<T: Precision, const N: usize>(x: [Complex<T>; N]) -> [Complex<T>; N] {
    let (mut y, mut folded) = (x, x);
    let pair = |k: usize| (k.wrapping_add(1), N.wrapping_sub(k).wrapping_sub(1));
    repeat!(N / 2, |k| {
        let (low, high) = pair(k);
        (folded[low], folded[high]) = (x[low] + x[high], quarter(x[low] - x[high]));
        y[0] += folded[low];
    });
    repeat!(N / 2, |k| {
        let (mut even, mut odd) = (x[0], x[0]);
        repeat!(N / 2, |j| {
            let [cos, sin] = const { roots::<N>() }[pair(j).0.wrapping_mul(pair(k).0) % N];
            let (sum, difference) = (folded[pair(j).0], folded[pair(j).1]);
            even = even.plus_scaled(sum, T::of(cos));
            odd = match j {
                0 => difference.scaled(T::of(sin)),
                _ => odd.plus_scaled(difference, T::of(sin)),
            };
        });
        (y[pair(k).0], y[pair(k).1]) = (even + odd, even - odd);
    });
    y
}

/// That of `N = A B` points, by `B` of radix `A` and then `A` of radix `B`. If those are coprime, Good's
/// order needs no twiddles.
#[inline(always)]
fn split<T: Precision, const N: usize, const A: usize, const B: usize>(
    x: [Complex<T>; N],
) -> [Complex<T>; N]
where
    Radix<A>: Butterfly<A>,
    Radix<B>: Butterfly<B>,
{
    let are_coprime = const { !A.is_multiple_of(B) };
    let at =
        |a: usize, b: usize, step: usize| a.wrapping_mul(B).wrapping_add(b.wrapping_mul(step)) % N;
    let (mut rows, mut y) = ([[x[0]; B]; A], x);
    repeat!(B, |b| {
        let mut column = [x[0]; A];
        repeat!(A, |a| column[a] = x[at(a, b, if are_coprime { A } else { 1 })]);
        let column = Radix::<A>::of(column);
        repeat!(A, |a| rows[a][b] =
            turned::<T, N>(column[a], if are_coprime { 0 } else { a.wrapping_mul(b) }));
    });
    repeat!(A, |a| rows[a] = Radix::<B>::of(rows[a]));
    repeat!(N, |k| y[k] = rows[k % A][if are_coprime { k % B } else { k / A }]);
    y
}

/// Transforms each whole group of `N` points. The device compiler inlines it, and the host's need not.
#[inline(never)]
fn groups<T: Precision, const N: usize>(points: &mut Points<T>)
where
    Radix<N>: Butterfly<N>,
{
    repeat!(SLOTS / N, |group| {
        let (mut x, first) = ([points[0]; N], group.wrapping_mul(N));
        repeat!(N, |k| x[k] = points[first.wrapping_add(k) % SLOTS]);
        let y = Radix::<N>::of(x);
        repeat!(N, |k| points[first.wrapping_add(k) % SLOTS] = y[k]);
    });
}

macro_rules! radices {
    ($($n:literal = $transform:expr,)*) => {
        $(impl Butterfly<$n> for Radix<$n> {
            #[inline(always)]
            fn of<T: Precision>(x: [Complex<T>; $n]) -> [Complex<T>; $n] {
                $transform(x)
            }
        })*

        /// The radices that there are, from the least.
        pub(super) const RADICES: &[usize] = &[2, $($n),*];

        #[inline(always)]
        fn of_radix<T: Precision>(radix: u32, points: &mut Points<T>) {
            // The driver folds these tests, as it would not a table of jumps.
            if afresh(radix) == 2 {
                groups::<T, 2>(points);
            } $(else if afresh(radix) == $n {
                groups::<T, $n>(points);
            })*
        }
    };
}

radices! {
    3 = odd,
    4 = split::<T, 4, 2, 2>,
    5 = odd,
    6 = split::<T, 6, 2, 3>,
    7 = odd,
    8 = split::<T, 8, 4, 2>,
    9 = split::<T, 9, 3, 3>,
    10 = split::<T, 10, 2, 5>,
    11 = odd,
    12 = split::<T, 12, 4, 3>,
    13 = odd,
    14 = split::<T, 14, 2, 7>,
    15 = split::<T, 15, 3, 5>,
    16 = split::<T, 16, 4, 4>,
}

/// Transforms each whole group of `radix` points. A radix of 1 leaves them as they are.
#[inline(always)]
pub(super) fn butterflies<T: Precision>(radix: u32, points: &mut Points<T>) {
    // The device compiler inlines everything. These only spare the host's optimiser a copy in each program.
    #[inline(never)]
    fn single(radix: u32, points: &mut Points<f32>) {
        of_radix(radix, points);
    }

    #[inline(never)]
    fn double(radix: u32, points: &mut Points<f64>) {
        of_radix(radix, points);
    }

    let points = core::ptr::from_mut(points);
    // SAFETY: a precision is one of these, which its size tells.
    unsafe {
        if size_of::<T>() == 4 {
            single(radix, &mut *points.cast())
        } else {
            double(radix, &mut *points.cast())
        }
    }
}
