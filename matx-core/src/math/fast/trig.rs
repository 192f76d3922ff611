//! Sine and cosine. Each is ±sin(r), with r the distance to its nearest zero, so one polynomial
//! serves both.

use core::f32::consts::{FRAC_1_PI, PI};

use super::{FRACTION_MASK, ROUNDER, SIGN_BIT, flip_sign};
use crate::math::fma;

/// `PI + PI_MID + PI_LO` is π to 75 bits.
const PI_MID: f32 = -8.742278e-8;
const PI_LO: f32 = -3.430249e-15;

/// 2¹⁷. Up to here the rounding error in a/π pushes r only about 0.01 past π/2.
const HUGE: f32 = 131_072.0;

/// Returns the sine of `x` radians. The worst error is 1.89 ULP, huge arguments included.
#[inline(always)]
pub fn sin(x: f32) -> f32 {
    let a = x.abs();
    let t = fma(a, FRAC_1_PI, ROUNDER);
    let mut reduced = (subtract_half_turns(a, t - ROUNDER), t.to_bits() << 31);
    if a > HUGE {
        reduced = reduce_huge(a, 0);
    }
    let (r, sign) = reduced;
    flip_sign(sin_reduced(r), sign ^ (x.to_bits() & SIGN_BIT))
}

/// Returns the cosine of `x` radians. The worst error is 1.90 ULP, huge arguments included.
#[inline(always)]
pub fn cos(x: f32) -> f32 {
    // cos(a) = sin(a + π/2).
    let a = x.abs();
    let t = fma(a, FRAC_1_PI, 0.5) + ROUNDER;
    let mut reduced = (subtract_half_turns(a, (t - ROUNDER) - 0.5), t.to_bits() << 31);
    if a > HUGE {
        reduced = reduce_huge(a, 1 << 62);
    }
    let (r, sign) = reduced;
    flip_sign(sin_reduced(r), sign)
}

#[inline(always)]
fn sin_reduced(r: f32) -> f32 {
    let s = r * r;
    // r + r³·p approximates sin(r) on [−1.58, 1.58] to a relative error of 1.5e-8. It is a
    // minimax fit, lowered by 1e-8 at the peak so that rounding never takes the result above 1.
    let p = horner!(s, [-0.1666666, 0.0083330665, -0.0001980946, 2.6050443e-6]);
    fma(r * s, p, r)
}

/// Returns a − n·π. The first step, where the cancellation happens, is exact unless a < 1.
#[inline(always)]
fn subtract_half_turns(a: f32, n: f32) -> f32 {
    fma(n, -PI_LO, fma(n, -PI_MID, fma(n, -PI, a)))
}

/// Writes a + π·phase/2⁶³ as n·π + r with |r| ≤ π/2, for a ≥ `HUGE`, by Payne and Hanek's method.
/// Returns r, which is NaN for infinite `a`, and the parity of n as a sign bit.
#[inline(always)]
fn reduce_huge(a: f32, phase: u64) -> (f32, u32) {
    // ⌊2²¹⁷/π⌋, most significant word first.
    const W0: u32 = 0x00a2_f983;
    const W1: u32 = 0x6e4e_4415;
    const W2: u32 = 0x29fc_2757;
    const W3: u32 = 0xd1f5_34dd;
    const W4: u32 = 0xc0db_6295;
    const W5: u32 = 0x993c_4390;
    const W6: u32 = 0x41fe_5163;

    // Only a 96-bit window of 1/π matters: earlier bits add whole turns and later ones are too
    // small. It moves one bit for each step of the exponent. Selects rather than a table keep the
    // words in registers and let the vectoriser if-convert this.
    let offset = (a.to_bits() >> 23).wrapping_sub(HUGE.to_bits() >> 23);
    let (v0, v1, v2, v3, v4) =
        if offset & 64 == 0 { (W0, W1, W2, W3, W4) } else { (W2, W3, W4, W5, W6) };
    let (v0, v1, v2, v3) = if offset & 32 == 0 { (v0, v1, v2, v3) } else { (v1, v2, v3, v4) };
    let (hi, mid, lo) =
        (funnel_shift(v0, v1, offset), funnel_shift(v1, v2, offset), funnel_shift(v2, v3, offset));

    // a/π modulo 2, with 63 fraction bits. Adding ½ makes the top bit the parity of the nearest
    // integer and the other bits r/π + ½.
    let m = (a.to_bits() & FRACTION_MASK) | (1 << 23);
    let q = (u64::from(m.wrapping_mul(hi)) << 32)
        .wrapping_add(u64::from(m).wrapping_mul(u64::from(mid)))
        .wrapping_add(u64::from(m).wrapping_mul(u64::from(lo)) >> 32)
        .wrapping_add(phase.wrapping_add(1 << 62));
    let (q_hi, q_lo) = ((q >> 32) as u32, q as u32);

    // r/π = f0 + f1 + f2. Each piece goes into the fraction field of a power of two, which is then
    // subtracted. All three are needed because about 30 leading bits can cancel.
    const UNIT_1: f32 = f32::EPSILON;
    const UNIT_2: f32 = f32::EPSILON * f32::EPSILON;
    let f0 = with_fraction(1.0, q_hi >> 8) - 1.5;
    let f1 = with_fraction(UNIT_1, funnel_shift(q_hi, q_lo, 15)) - UNIT_1;
    let f2 = with_fraction(UNIT_2, q_lo << 6) - UNIT_2;
    let head = f0 + f1;
    let tail = (f0 - head) + f1 + f2;
    let r = fma(head, PI, fma(head, PI_MID, tail * PI));
    // a·0 is NaN for infinite `a` and changes nothing otherwise.
    (fma(a, 0.0, r), q_hi & SIGN_BIT)
}

/// Returns the upper word of `hi:lo` shifted left by `n` modulo 32.
#[inline(always)]
fn funnel_shift(hi: u32, lo: u32, n: u32) -> u32 {
    hi.wrapping_shl(n) | (lo >> 1).wrapping_shr(!n)
}

/// Returns the power of two `unit` with the low 23 of `bits` as its fraction field.
#[inline(always)]
fn with_fraction(unit: f32, bits: u32) -> f32 {
    f32::from_bits(unit.to_bits() | (bits & FRACTION_MASK))
}
