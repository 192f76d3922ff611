//! Between `f16` and `f32`, in code that a CPU can vectorise. `half` makes a call for each number, which
//! only the device compiler turns into an instruction.

use core::hint::select_unpredictable as pick;

use half::f16;

/// What the exponents' biases differ by, in its place in an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
/// The bits of an `f32`'s fraction that an `f16` lacks.
const DROPPED: u32 = 13;

/// The same value.
#[inline(always)]
pub(super) fn widen(x: f16) -> f32 {
    let (sign, size) = (u32::from(x.to_bits() & 0x8000) << 16, u32::from(x.to_bits() & 0x7fff));
    let small =
        (size as i32 as f32 * const { f16::MIN_POSITIVE_SUBNORMAL.to_f32_const() }).to_bits();
    let rebias = pick(size >= 0x7c00, 2 * REBIAS, REBIAS);
    let large = (size << DROPPED).wrapping_add(rebias) | pick(size > 0x7c00, 1 << 22, 0);
    f32::from_bits(sign | pick(size < 0x400, small, large))
}

/// The nearest value, or of two the even one.
#[inline(always)]
pub(super) fn narrow(x: f32) -> f16 {
    let (sign, size) = (x.to_bits() >> 16 & 0x8000, x.abs().to_bits());
    // From 0.5 on, `f32`s are as far apart as the smallest `f16`s, so the sum does the rounding.
    let small = (x.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let nudge = (size >> DROPPED & 1).wrapping_add((1 << (DROPPED - 1)) - 1);
    let large = (size.wrapping_sub(REBIAS).wrapping_add(nudge) >> DROPPED).min(0x7c00);
    let number = pick(x.abs() < const { f16::MIN_POSITIVE.to_f32_const() }, small, large);
    f16::from_bits((sign | pick(x.is_nan(), 0x7e00 | size >> DROPPED & 0x3ff, number)) as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_give_the_bits_that_half_does() {
        for half in (0..=u16::MAX).map(f16::from_bits) {
            assert_eq!(widen(half).to_bits(), half.to_f32().to_bits());
        }
        // Each tie and its neighbours, at every exponent.
        for upper in 0..1u32 << 20 {
            for x in [0, 1, 0xfff].map(|lower| f32::from_bits(upper << 12 | lower)) {
                assert_eq!(narrow(x).to_bits(), f16::from_f32(x).to_bits(), "{x:e}");
            }
        }
    }
}
