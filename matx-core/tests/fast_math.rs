//! Accuracy and special values of `math::fast`, against `libm` in `f64`.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, SQRT_2};

use matx_core::math::fast;

/// Special values, and the points where a function changes method. Each is tried with both signs.
#[rustfmt::skip]
const EDGES: &[f32] = &[
    0.0, 1e-45, f32::MIN_POSITIVE, 0.5, FRAC_1_SQRT_2, 0.875, 1.0, SQRT_2, 1.5, 2.0, 3.0, 4.0, 10.0,
    87.33655, 88.72284, 89.0, 103.97208, 104.0, 128.0, 149.0, 150.0, 131_072.0, 4_194_305.0,
    8_388_608.0, 16_777_216.0, f32::MAX, f32::INFINITY, f32::NAN,
];

/// `x` and the two floats on either side of it, with both signs.
fn around(x: f32) -> impl Iterator<Item = f32> {
    (-2..=2).map(move |i| f32::from_bits(x.to_bits().wrapping_add_signed(i))).flat_map(|x| [x, -x])
}

fn edges() -> impl Iterator<Item = f32> {
    EDGES.iter().copied().flat_map(around)
}

/// The error in units in the last place of `exact`. It is infinite for a wrong sign, and for a
/// missed NaN, infinity or zero.
fn ulps(got: f32, exact: f64) -> f64 {
    let all_or_nothing = |right| if right { 0.0 } else { f64::INFINITY };
    if exact.is_nan() || got.is_nan() {
        return all_or_nothing(exact.is_nan() && got.is_nan());
    }
    if got.is_sign_negative() != exact.is_sign_negative() {
        return f64::INFINITY;
    }
    if exact == 0.0 || exact.is_infinite() {
        return all_or_nothing(f64::from(got) == exact);
    }
    // Infinity stands for 2¹²⁸, the next value after `f32::MAX`.
    let limit = libm::ldexp(1.0, 128);
    let (got, exact) = (f64::from(got).abs().min(limit), exact.abs().min(limit));
    libm::ldexp((got - exact).abs(), 23 - libm::ilogb(exact).clamp(-126, 127))
}

/// Checks the edges, a stride through all bit patterns, and a finer one through [2⁻⁴, 2⁷].
fn check(f: fn(f32) -> f32, reference: fn(f64) -> f64, extra: impl IntoIterator<Item = f32>) {
    let coarse = (0..=u32::MAX).step_by(65_521).map(f32::from_bits);
    let fine = (0.0625f32.to_bits()..128f32.to_bits()).step_by(3001).map(f32::from_bits);
    for x in edges().chain(coarse).chain(fine.flat_map(|x| [x, -x])).chain(extra) {
        let (got, exact) = (f(x), reference(x.into()));
        assert!(ulps(got, exact) <= 2.0, "at {x:e}: got {got:e}, expected {exact:e}");
    }
}

/// Floats close to a multiple of π/2, where argument reduction cancels the most bits.
fn near_quarter_turns() -> impl Iterator<Item = f32> {
    let multiples = (1..100_000).step_by(97).map(|n| f64::from(n) * std::f64::consts::FRAC_PI_2);
    let closest = [252.89821, 505.79642, 2.1999385e10, 7.729179e28, 1.5458358e29];
    multiples.map(|x| x as f32).chain(closest).flat_map(around)
}

fn check_pow(x: f32, y: f32) {
    let (got, exact) = (fast::powf(x, y), libm::pow(x.into(), y.into()));
    assert!(ulps(got, exact) <= 4.0, "at ({x:e}, {y:e}): got {got:e}, expected {exact:e}");
}

#[test]
fn exp_is_accurate() {
    check(fast::exp, libm::exp, []);
}

#[test]
fn ln_is_accurate() {
    check(fast::ln, libm::log, []);
}

#[test]
fn sin_is_accurate() {
    check(fast::sin, libm::sin, near_quarter_turns());
}

#[test]
fn cos_is_accurate() {
    check(fast::cos, libm::cos, near_quarter_turns());
}

#[test]
fn tanh_is_accurate() {
    check(fast::tanh, libm::tanh, []);
}

#[test]
fn erf_is_accurate() {
    check(fast::erf, libm::erf, []);
}

#[test]
fn exact_values_are_exact() {
    for zero in [0.0, -0.0] {
        assert_eq!(fast::exp(zero), 1.0);
        assert_eq!(fast::cos(zero), 1.0);
    }
    for x in [10.0, 1e10, f32::INFINITY, -10.0, -1e10, f32::NEG_INFINITY] {
        assert_eq!(fast::tanh(x), x.signum());
        assert_eq!(fast::erf(x), x.signum());
    }
    for v in edges() {
        assert_eq!(fast::powf(1.0, v), 1.0);
        assert_eq!(fast::powf(v, 0.0), 1.0);
        assert_eq!(fast::powf(v, -0.0), 1.0);
    }
    assert_eq!(fast::powf(-1.0, f32::INFINITY), 1.0);
    assert_eq!(fast::powf(-1.0, f32::NEG_INFINITY), 1.0);
    for n in -149..=127 {
        assert_eq!(fast::powf(2.0, n as f32), libm::ldexpf(1.0, n), "2^{n}");
    }
}

#[test]
fn sine_peaks_at_one() {
    assert_eq!(fast::sin(FRAC_PI_2), 1.0);
    for x in (1.56f32.to_bits()..1.585f32.to_bits()).map(f32::from_bits) {
        assert!(fast::sin(x) <= 1.0, "at {x:e}");
    }
}

#[test]
fn powf_handles_special_values() {
    for x in edges() {
        for y in edges() {
            check_pow(x, y);
        }
    }
}

#[test]
fn powf_is_accurate() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 32) as u32
    };
    for _ in 0..20_000 {
        let anywhere = f32::from_bits(random() >> 1);
        let moderate = f32::from_bits(0.5f32.to_bits() + (random() >> 8));
        let near_one = f32::from_bits(1f32.to_bits() - 256 + (random() >> 23));
        for x in [anywhere, moderate, near_one] {
            // Spreads the results from just past underflow to just past overflow.
            let ln_result = f64::from(random()) / f64::from(u32::MAX) * 195.0 - 105.0;
            let y = (ln_result / libm::log(x.into())) as f32;
            check_pow(x, y);
            check_pow(-x, y.round());
        }
    }
}
