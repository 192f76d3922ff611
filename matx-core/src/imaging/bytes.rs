//! The linear filter for 8-bit images, in integers. As floats, unpacking and packing the channels
//! would cost more than memory does.

use super::{Channel, Pixel};
use crate::marker;
use crate::math::fma;

/// The bits after the point in a weight. A CPU multiplies numbers of up to 15 bits fastest.
const POINT: u32 = 14;

/// Whether the channels of `P` are bytes.
pub(super) const fn has_bytes<P: Pixel>() -> bool {
    size_of::<P::Channel>() == 1
}

/// The weights of the upper and the lower row, each with that of its left pixel in the low half and
/// that of its right one in the high half. The four add up to exactly one.
#[inline(always)]
fn weights(down: f32, across: f32) -> [u32; 2] {
    const ONE: f32 = (1 << POINT) as f32;
    const BIAS: f32 = u8::BIAS;
    let lower = fma(down, ONE, BIAS);
    let share = |row: f32| {
        // This takes `right` from the low half and puts it in the high one. The biases cancel.
        let right = fma(across, row - BIAS, BIAS);
        row.to_bits().wrapping_add(right.to_bits().wrapping_mul(0xffff))
    };
    [share(2.0 * BIAS + ONE - lower), share(lower)]
}

#[inline(always)]
fn level<P: Pixel>(pixel: P, k: usize) -> u32 {
    if k < P::CHANNELS { pixel.channel(k).biased().to_bits() & 0xff } else { 0 }
}

/// `sum`, plus channel `k` of two pixels by their weights.
#[inline(always)]
fn add_row<P: Pixel>(sum: u32, weights: u32, [left, right]: [P; 2], k: usize) -> u32 {
    let term = |weight: u32, pixel: P| (weight & 0x7fff).wrapping_mul(level(pixel, k));
    sum.wrapping_add(term(weights, left)).wrapping_add(term(weights >> 16, right))
}

/// [`add_row`], by a GPU's instruction for it.
#[inline(always)]
fn add_row_on_gpu<P: Pixel>(sum: u32, weights: u32, [left, right]: [P; 2], k: usize) -> u32 {
    let word = |p: P| (level(p, 0) | level(p, 1) << 8 | level(p, 2) << 16 | level(p, 3) << 24) as _;
    let (sum, weights, order) =
        (sum as usize, weights as usize, if k < 2 { 0x5140 } else { 0x7362 });
    // SAFETY: these are arithmetic.
    unsafe {
        // Two channels of both pixels, in turn.
        let bytes = marker!(pure "nvvm.prmt", word(left), b = word(right), s = order);
        (match k % 2 {
            0 => marker!(pure "dot_low", weights, b = bytes, c = sum),
            _ => marker!(pure "dot_high", weights, b = bytes, c = sum),
        }) as u32
    }
}

/// The pixel at these fractions of the way between four. Halves round up. It is the same with
/// `ON_GPU`, which only device code may set.
#[inline(always)]
pub(super) fn blend_bytes<P: Pixel, const ON_GPU: bool>(
    down: f32,
    across: f32,
    [upper, lower]: [[P; 2]; 2],
) -> P {
    let [above, below] = weights(down, across);
    P::from_channels(
        #[inline(always)]
        |k| {
            let half = 1 << (POINT - 1);
            let sum = if ON_GPU {
                add_row_on_gpu(add_row_on_gpu(half, above, upper, k), below, lower, k)
            } else {
                add_row(add_row(half, above, upper, k), below, lower, k)
            };
            ((sum >> POINT) as u8).into()
        },
    )
}
