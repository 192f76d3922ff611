//! Ordinary Rust in closures: each must give what it gives on the host.

use std::fmt::Debug;

use matx::Complex;
use matx::math::fast;
use matx::prelude::*;

use crate::support::{Result, assert_same, mix, table, tensor};

#[track_caller]
fn check<T: Element + PartialEq + Debug>(f: impl Fn(u32) -> T + Copy + Send + Sync) -> Result {
    assert_same(
        &apply(f, &tensor([3001], mix)).to_vec()?,
        &table([3001], |at| f(mix(at))),
        "closure",
    );
    Ok(())
}

#[test]
fn enums_options_traits_loops_and_tables() -> Result {
    #[derive(Clone, Copy)]
    enum Shape {
        Dot,
        Square(u32),
        Box { width: u16, height: u8 },
    }
    trait Area {
        fn area(self) -> Option<u32>;
    }
    impl Area for Shape {
        fn area(self) -> Option<u32> {
            match self {
                Shape::Dot => None,
                Shape::Square(side) => side.checked_mul(side),
                Shape::Box { width, height } => Some(u32::from(width) * u32::from(height)),
            }
        }
    }
    fn total<A: Area>(shapes: impl IntoIterator<Item = A>) -> u32 {
        shapes.into_iter().filter_map(A::area).fold(0, u32::wrapping_add)
    }
    static WORDS: [&str; 3] = ["one", "three", "eleven"];
    const PRIMES: [u32; 5] = [2, 3, 5, 7, 11];
    let captured = Some(Shape::Square(3));
    check(move |x| {
        let shapes =
            [Shape::Dot, Shape::Square(x >> (x % 32)), Shape::Box { width: x as u16, height: 9 }];
        let (mut n, mut steps) = (u64::from(x % 1000) + 1, 0);
        while n != 1 {
            (n, steps) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, steps + 1);
        }
        let factors = PRIMES.iter().rev().filter(|&&prime| x % prime == 0).sum::<u32>();
        [
            total(shapes.into_iter().chain(captured)),
            steps,
            factors,
            WORDS[x as usize % 3].bytes().map(u32::from).sum(),
        ]
    })
}

#[test]
fn wide_integers() -> Result {
    check(|x| {
        let n = u128::from(x).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835) >> (x % 128);
        let (signed, divisor) = (n as i128, i128::from(x as i32) << (x % 70) | 1);
        let floats = [
            (n as f32).to_bits().into(),
            (signed as f64).to_bits().into(),
            f32::from_bits(x) as i128,
        ];
        [
            signed / divisor,
            signed % divisor,
            signed.saturating_mul(divisor),
            floats[0],
            floats[1],
            floats[2],
        ]
    })
}

#[test]
fn the_low_bits_of_a_float_are_stored_as_bits() -> Result {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Low(u8, u16, u32, [u8; 4]);
    // Rank 0 takes the strided kernel, which stores each field on its own.
    let f = |x: f32| {
        Low(
            (x + x).to_bits() as u8,
            (x * x).to_bits() as u16,
            (f64::from(x) / 3.0).to_bits() as u32,
            (x + 1.0).to_le_bytes(),
        )
    };
    let (x, mut low) = (tensor([], |_| 1.234), Tensor::zeros([])?);
    let path = if x.device().is_gpu() { "strided kernel" } else { "scalar loop" };
    assert!(low.assign(apply(f, &x)).describe()?.contains(path));
    low.assign(apply(f, &x)).run()?;
    assert_eq!(low.item()?, f(1.234));
    Ok(())
}

#[test]
fn large_and_over_aligned_captures() -> Result {
    #[derive(Clone, Copy)]
    #[repr(align(1024))]
    struct Aligned(u32);
    let (aligned, medium): (_, [u32; 2000]) = (Aligned(77), std::array::from_fn(|k| mix([k])));
    let large: [u8; 40_000] = std::array::from_fn(|k| mix([k]) as u8);
    check(move |x| { aligned }.0 ^ x)?;
    check(move |x| medium[x as usize % 2000])?;
    check(move |x| large[x as usize % 40_000])
}

#[test]
fn functions_of_other_crates() -> Result {
    check(|x| {
        let t = x as f32 / 4e9;
        let z = (Complex::new(t, 1.0) / Complex::new(2.0, t)).powi(3);
        let v = glam::Mat3::from_cols_array(&[t, 1., 2., 3., t, 5., 6., 7., 9.]).inverse()
            * glam::Vec3::new(t, 2., 3.).normalize();
        let m = nalgebra::Matrix3::new(t, 1., 2., 3., t, 5., 6., 7., 9.);
        [
            z.re,
            z.im,
            v.x,
            v.cross(glam::Vec3::Y).z,
            (m * m.transpose() * nalgebra::Vector3::new(1., t, 2.)).y,
        ]
        .map(f32::to_bits)
    })
}

macro_rules! every_float_method {
    ($test:ident $type:ident) => {
        #[test]
        fn $test() -> Result {
            let f = |x: $type, y: $type| {
                [
                    x.abs(),
                    x.acos(),
                    x.acosh(),
                    x.asin(),
                    x.asinh(),
                    x.atan(),
                    x.atan2(y),
                    x.atanh(),
                    x.cbrt(),
                    x.ceil(),
                    x.clamp(-1.0, 1.0),
                    x.copysign(y),
                    x.cos(),
                    x.cosh(),
                    x.div_euclid(y),
                    x.exp(),
                    x.exp2(),
                    x.exp_m1(),
                    x.floor(),
                    x.fract(),
                    x.hypot(y),
                    x.ln(),
                    x.ln_1p(),
                    x.log(y),
                    x.log10(),
                    x.log2(),
                    x.max(y),
                    x.midpoint(y),
                    x.min(y),
                    x.mul_add(y, x),
                    x.next_down(),
                    x.next_up(),
                    x.powf(y),
                    x.powi(y as i32),
                    x.recip(),
                    x.rem_euclid(y),
                    x.round(),
                    x.round_ties_even(),
                    x.signum(),
                    x.sin(),
                    x.sin_cos().1,
                    x.sinh(),
                    x.sqrt(),
                    x.tan(),
                    x.tanh(),
                    x.to_degrees(),
                    x.to_radians(),
                    x.trunc(),
                    x.total_cmp(&y) as i8 as $type,
                    x.classify() as u8 as $type,
                ]
            };
            let value = |k: usize, salt: usize| mix([k, salt]) as i32 as $type / [3e9, 2e8][k % 2];
            let found =
                apply!(f, &tensor([999], |[k]| value(k, 0)), &tensor([999], |[k]| value(k, 1)))
                    .to_vec()?;
            for (k, found) in found.into_iter().enumerate() {
                for (method, (a, b)) in
                    found.into_iter().zip(f(value(k, 0), value(k, 1))).enumerate()
                {
                    let is_near = (a - b).abs() <= 6.0 * $type::EPSILON * b.abs()
                        || a == b
                        || a.is_nan() && b.is_nan();
                    assert!(is_near, "method {method} of input {k}: {a} is not {b}");
                }
            }
            Ok(())
        }
    };
}
every_float_method!(every_method_of_f32 f32);
every_float_method!(every_method_of_f64 f64);

/// The error in units in the last place of `exact`. Infinity stands for 2^128.
fn ulps(found: f32, exact: f64) -> f64 {
    if found.is_nan() || exact.is_nan() {
        return if found.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let [found, exact] =
        [f64::from(found), exact].map(|x| x.clamp(-2f64.powi(128), 2f64.powi(128)));
    let exponent = (exact.abs().to_bits() >> 52).clamp(1023 - 126, 1023 + 127);
    (found - exact).abs() / f64::from_bits((exponent - 23) << 52)
}

#[test]
#[ignore = "needs a GPU"]
fn fast_maths_is_within_2_ulp_on_every_input() -> Result {
    use matx::math::Real;
    let gpu = Device::cuda(0)?;
    let error = |[function, bits]: [usize; 2]| {
        let x = f32::from_bits(bits as u32);
        let wide = f64::from(x);
        match function {
            0 => ulps(fast::exp(x), wide.exp()),
            1 => ulps(fast::ln(x), wide.ln()),
            2 => ulps(fast::sin(x), wide.sin()),
            3 => ulps(fast::cos(x), wide.cos()),
            4 => ulps(fast::tanh(x), wide.tanh()),
            _ => ulps(fast::erf(x), Real::erf(wide)),
        }
    };
    let worst = matx::from_fn([6, 1 << 32], error).max().axis(1).to_tensor_on(&gpu)?.to_vec()?;
    println!("exp, ln, sin, cos, tanh, erf: {worst:.3?} ULP");
    assert!(worst.iter().all(|&ulps| (0.5..=2.0).contains(&ulps)), "{worst:?}");
    Ok(())
}

#[test]
fn a_closure_searches_sorts_and_selects_in_a_window_of_bytes() -> Result {
    let window = |[k]: [usize; 1]| -> [u8; 25] { std::array::from_fn(|i| mix([k, i]) as u8 / 4) };
    let f = |bytes: [u8; 25]| {
        let (mut sorted, mut selected) = (bytes, bytes);
        sorted.sort_unstable();
        let found = bytes.iter().position(|&byte| byte == 7).unwrap_or(99);
        [found as u8, sorted[6], *selected.select_nth_unstable(12).1]
    };
    let expected = table([3000], |at| f(window(at)));
    assert_same(&apply(f, &tensor([3000], window)).to_vec()?, &expected, "windows");
    Ok(())
}

/// LLVM 21 extends such bytes with zeros, and LLVM 22 takes the two addresses to be a constant apart.
#[test]
fn signed_bytes_are_compared_and_used_as_offsets_with_their_signs() -> Result {
    let bytes = |[k]: [usize; 1]| -> [i8; 64] { std::array::from_fn(|i| mix([k, i]) as i8) };
    let f = |bytes: [i8; 64]| {
        let above = bytes.iter().filter(|&&byte| byte > bytes[0]).count();
        let mut table = [0u8; 256];
        let mut at = |offset: i8, value| table[(128 + offset as isize) as usize] = value;
        at(bytes[1], 1);
        at(bytes[1].wrapping_add(100), 2);
        [above, table.iter().position(|&value| value == 2).unwrap_or(999)]
    };
    let expected = table([3000], |at| f(bytes(at)));
    assert_same(&apply(f, &tensor([3000], bytes)).to_vec()?, &expected, "bytes");
    Ok(())
}

#[test]
fn the_absolute_value_of_the_least_integer_wraps() -> Result {
    let least = |[k]: [usize; 1]| [(i32::MIN + k as i32 % 3).into(), i64::MIN + k as i64 % 3];
    let f = |[word, long]: [i64; 2]| {
        let (short, word) = ((word >> 16) as i16, word as i32);
        let magnitudes =
            [short.unsigned_abs() as f32, word.unsigned_abs() as f32, long.unsigned_abs() as f32];
        [
            magnitudes,
            [short.wrapping_abs() < 0, word.wrapping_abs() < 0, long.wrapping_abs() < 0]
                .map(f32::from),
        ]
    };
    let found = apply(f, &tensor([99], least)).to_vec()?;
    assert_eq!(found[0], [[15, 31, 63].map(|power| 2f32.powi(power)), [1.0; 3]]);
    assert_same(&found, &table([99], |at| f(least(at))), "absolute values");
    Ok(())
}
