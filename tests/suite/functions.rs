//! Comparisons, casts and maths, on each element type.

use matx::math::{Analytic, Real};
use matx::prelude::*;
use matx::{Complex, Tolerance, assert_close, bf16, f16};

use crate::support::{Result, assert_same, mix, row, table, tensor};

const NAN: f32 = f32::NAN;

#[test]
fn comparisons_logic_and_selection() -> Result {
    let (a, b) = (row([1.0f32, 2., 3., NAN]), row([2.0f32; 4]));
    let all = (
        a.lt(&b),
        a.le(2.0),
        a.gt(&b),
        a.ge(&b),
        a.eq(&b),
        a.ne(&b),
        a.is_nan(),
        !a.is_finite() | a.is_infinite(),
    );
    let digits = apply(
        |t: (_, _, _, _, _, _, _, _)| [t.0, t.1, t.2, t.3, t.4, t.5, t.6, t.7].map(u8::from),
        all,
    );
    let expected = [
        [1, 1, 0, 0, 0, 1, 0, 0],
        [0, 1, 0, 1, 1, 0, 0, 0],
        [0, 0, 1, 1, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 1, 1, 1],
    ];
    assert_eq!(digits.to_vec()?, expected);

    let limits =
        (a.minimum(&b), b.maximum(&a), a.clamp(1.5, 2.5), where_(a.gt(1.0) & a.lt(3.0), -&a, 0.0));
    let expected =
        row([[1., 2., 1.5, 0.], [2., 2., 2., -2.], [2., 3., 2.5, 0.], [NAN, NAN, NAN, 0.]]);
    assert_close!(apply(<[f32; 4]>::from, limits), &expected, Tolerance::EXACT.equal_nan());
    Ok(())
}

#[test]
fn masked_assignment_leaves_the_rest() -> Result {
    let (b, mut a) = (tensor([9, 70], mix), Tensor::zeros([9, 70])?);
    a.assign_where((&b % 3).eq(0) & index(0).gt(2), &b).run()?;
    let expected =
        table([9, 70], |at| if mix(at).is_multiple_of(3) && at[0] > 2 { mix(at) } else { 0 });
    assert_same(&a.to_vec()?, &expected, "masked");
    Ok(())
}

/// Applies methods in one kernel. They must give the bits of the scalar function, and be near std's.
macro_rules! check_methods {
    ($type:ty, $error:expr, $($method:ident $(($other:literal))?)*) => {{
        let x: Vec<$type> = (0..999).map(|k| (k as $type - 300.0) / 257.0).collect();
        let b = row(&x);
        let found = apply(<[$type; 8]>::from, ($(b.$method($($other)?),)*)).to_vec()?;
        for (found, x) in found.into_iter().zip(x) {
            let same = [$(check_methods!(@scalar $type, $method, x $(, $other)?)),*];
            let near = [$((x as f64).$method($($other)?)),*];
            for k in 0..8 {
                let (found, both_nan) = (found[k], found[k].is_nan() && near[k].is_nan());
                assert!(both_nan || found == same[k], "method {k} at {x}");
                let error = (found as f64 - near[k]).abs();
                assert!(both_nan || found as f64 == near[k] || error <= $error * near[k].abs(), "method {k} at {x}");
            }
        }
    }};
    (@scalar $type:ty, $method:ident, $x:ident $(, $other:literal)?) => {{
        fn scalar<T: Real + From<f32>>(x: T) -> T {
            x.$method($(T::from($other))?)
        }
        scalar($x)
    }};
}

#[test]
#[allow(clippy::unnecessary_cast)]
fn maths_has_the_same_bits_everywhere_and_is_accurate() -> Result {
    check_methods!(f32, 4e-7, sqrt exp ln sin cos tan asin acos);
    check_methods!(f32, 4e-7, atan sinh cosh tanh asinh acosh atanh cbrt);
    check_methods!(f32, 4e-7, exp2 exp_m1 ln_1p log2 log10 powf(1.75) atan2(0.5) hypot(0.5));
    check_methods!(f32, 0.0, floor ceil trunc round round_ties_even copysign(-1.0) floor ceil);
    check_methods!(f64, 1e-15, sqrt exp ln sin cos tanh powf(1.75) atan2(0.5));
    let erf = row([0.5f32, -2.0]);
    assert_close!(erf.erf() + erf.erfc(), matx::ones([2]));
    assert_close!(erf.erf(), &row([0.520_499_9, -0.995_322_3]));
    assert_eq!((erf.recip() * erf.signum()).to_vec()?, [2.0, 0.5]);
    assert_eq!(row([-3i8, i8::MIN]).abs().to_vec()?, [3, i8::MIN]);
    Ok(())
}

#[test]
fn casts_follow_rust() -> Result {
    let x = row([-1.5f32, 300.0, NAN, -0.0]);
    assert_eq!(x.cast::<u8>().to_vec()?, [0, 255, 0, 0]);
    assert_eq!(x.cast::<i64>().cast::<u8>().to_vec()?, [255, 44, 0, 0]);
    assert_eq!(x.cast::<bool>().cast::<f16>().cast::<f64>().to_vec()?, [1., 1., 1., 0.]);
    assert_eq!(row([[1u8, 2]]).cast::<[f32; 2]>().to_vec()?, [[1., 2.]]);
    Ok(())
}

#[test]
fn casts_to_half_floats_round_once() -> Result {
    assert_eq!(
        row([1.0 + 2f64.powi(-11) + 2f64.powi(-40)]).cast::<f16>().to_vec()?,
        [f16::from_bits(0x3c01)]
    );
    // Just under, at and just over the midpoint of each pair of neighbours, with either sign.
    macro_rules! check {
        ($half:ty, $bits:expr, $from:ty, $beside:expr) => {{
            let (mut inputs, mut expected) = (Vec::<$from>::new(), Vec::new());
            for bits in $bits {
                let [below, low, high] =
                    [bits.max(1) - 1, bits, bits + 1].map(|bits| <$half>::from_bits(bits).to_f64());
                let middle =
                    (low + if high.is_finite() { high - low } else { low - below } / 2.0) as $from;
                let [under, over] = $beside(middle);
                for (x, bits) in [(under, bits), (middle, bits + bits % 2), (over, bits + 1)] {
                    inputs.extend([x, -x]);
                    expected.extend([bits, bits | 0x8000].map(<$half>::from_bits));
                }
            }
            assert_same(
                &row(inputs).cast::<$half>().to_vec()?,
                &expected,
                stringify!($from, $half),
            );
        }};
    }
    check!(f16, 0..0x7c00u16, f64, |x: f64| [x.next_down(), x.next_up()]);
    check!(bf16, 0..0x7f80u16, f64, |x: f64| [x.next_down(), x.next_up()]);
    check!(bf16, 0x4480..0x4f00u16, i32, |x| [x - 1, x + 1]);
    check!(bf16, 0x4480..0x7f00u16, i128, |x| [x - 1, x + 1]);
    check!(f16, 0x6c00..0x7c00u16, i64, |x| [x - 1, x + 1]);
    let odd = row([f64::MAX, f64::NEG_INFINITY, f64::NAN]).cast::<bf16>().to_vec()?;
    assert!(odd[..2] == [bf16::INFINITY, bf16::NEG_INFINITY] && odd[2].is_nan());
    Ok(())
}

#[test]
fn half_floats_convert_and_compute_as_on_the_host() -> Result {
    let wide = |k: usize| f32::from_bits(mix([k]) & 0x8fff_ffff | 0x3000_0000 << (k % 2));
    let f = |x: f32, k: usize| {
        let (half, brain) = (f16::from_bits(k as u16), bf16::from_bits(k as u16));
        let halves = [f16::from_f32(x), half * half + f16::ONE, Analytic::exp(half)].map(f32::from);
        let brains = [bf16::from_f32(x), brain / bf16::PI].map(f32::from);
        [halves[0], halves[1], halves[2], brains[0], brains[1]]
            .map(|x| if x.is_nan() { 1 } else { x.to_bits() })
    };
    let found = apply!(f, &tensor([1 << 16], |[k]| wide(k)), index(0)).to_vec()?;
    assert_same(&found, &table([1 << 16], |[k]| f(wide(k), k)), "halves");
    let bits = |x: f32| if x.is_nan() { 1 } else { x.to_bits() };
    let cast =
        apply(bits, tensor([1 << 16], |[k]| wide(k)).cast::<f16>().cast::<f32>()).to_vec()?;
    assert_same(&cast, &table([1 << 16], |[k]| f(wide(k), k)[0]), "casts");
    assert_eq!((f16::ONE + row([f16::from_f32(9.0)]).sqrt()).to_vec()?, [f16::from_f32(4.0)]);
    Ok(())
}

#[test]
fn complex_numbers_have_parts_and_arithmetic() -> Result {
    let z = row([3.0f32, 0.0]).with_im(&row([4.0, -2.0])).to_tensor()?;
    let parts = apply(<[f32; 5]>::from, (z.re(), z.conj().im(), z.abs(), z.norm_sqr(), z.arg()));
    assert_close!(
        parts,
        &row([[3., -4., 5., 25., 0.927_295_2], [0., 2., 2., 4., -std::f32::consts::FRAC_PI_2]])
    );
    assert_close!(
        (&z * &z / Complex::i()).sqrt().ln().exp(),
        apply(|z: Complex<f32>| (z * z / Complex::i()).sqrt(), &z)
    );
    assert_eq!(z.sum().item()?, Complex::new(3.0, 2.0));
    Ok(())
}
