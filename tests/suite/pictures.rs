//! What the tests of windows share: batches of images, and what lies around each pixel.

use std::fmt::Debug;

use matx::imaging::{Border, Channel, Pixel};
use matx::prelude::*;

use crate::support::{Result, mix, table, tensor};

pub type Shape = [usize; 3];

/// Smaller than most windows, odd, narrow, and large enough for a GPU to have tiles that touch no edge.
pub const SHAPES: [Shape; 6] =
    [[1, 1, 1], [2, 2, 3], [5, 9, 1], [1, 3, 70], [2, 37, 259], [1, 104, 1056]];

pub fn borders<T>(fill: T) -> [Border<T>; 5] {
    [Border::Constant(fill), Border::Clamp, Border::Wrap, Border::Reflect, Border::Mirror]
}

/// Where a position is found, by folding it back one length at a time.
pub fn fold<T>(mut at: isize, len: usize, border: &Border<T>) -> Option<usize> {
    let last = len as isize - 1;
    while !(0..=last).contains(&at) {
        at = match border {
            Border::Constant(_) => return None,
            Border::Wrap => at - at.signum() * (last + 1),
            Border::Reflect => (if at < 0 { -1 } else { 2 * last + 1 }) - at,
            Border::Mirror if last > 0 => (if at < 0 { 0 } else { 2 * last }) - at,
            Border::Clamp | Border::Mirror => at.clamp(0, last),
        };
    }
    Some(at as usize)
}

/// The value at an offset from an index, in an array with this border.
pub fn around<T: Copy>(
    value: impl Fn(Shape) -> T,
    shape: Shape,
    border: Border<T>,
    at: Shape,
    offset: [isize; 3],
) -> T {
    match ([0, 1, 2].map(|k| fold(at[k] as isize + offset[k], shape[k], &border)), border) {
        ([Some(d), Some(i), Some(j)], _) => value([d, i, j]),
        (_, Border::Constant(fill)) => fill,
        _ => unreachable!(),
    }
}

/// Whole levels, up to 255, or for `u16` up to 65535.
pub fn pixel<P: Pixel>([d, i, j]: Shape) -> P {
    let levels = P::Channel::MAX.map_or(256, |max| max as u32 + 1);
    P::from_channels(|k| Channel::from_f32((mix([d, i, j, k]) % levels) as f32))
}

pub fn picture<P: Pixel>(shape: Shape) -> Tensor<P, 3> {
    tensor(shape, pixel)
}

/// One channel at an offset from a pixel.
pub type Near<'a> = &'a dyn Fn(isize, isize) -> f64;

/// The places and the values of a window about its usual anchor.
pub fn taps([height, width]: [usize; 2], near: Near) -> Vec<([usize; 2], f64)> {
    table([height, width], |[i, j]| {
        ([i, j], near(i as isize - height as isize / 2, j as isize - width as isize / 2))
    })
}

/// Compares a filter of [`picture`] with `expected` of each channel, at up to about 300 pixels and at the corners.
#[track_caller]
pub fn check<P: Pixel + Debug, Q: Pixel>(
    found: Expr<impl Op<Item = Q, Rank = Shape>>,
    (shape, border): (Shape, Border<P>),
    tolerance: f64,
    expected: &dyn Fn(Near) -> f64,
) -> Result {
    let found = found.to_vec()?;
    assert_eq!(found.len(), shape.iter().product());
    let corners = [shape[2] - 1, found.len() - shape[2], found.len() - 1];
    for (position, k) in (0..found.len())
        .step_by((found.len() / 300) | 1)
        .chain(corners)
        .zip((0..Q::CHANNELS).cycle())
    {
        let at = matx::shape::unravel(position, shape);
        let near =
            |i, j| f64::from(around(pixel::<P>, shape, border, at, [0, i, j]).channel(k).to_f32());
        let (found, exact) = (f64::from(found[position].channel(k).to_f32()), expected(&near));
        let exact = Q::Channel::MAX.map_or(exact, |max| exact.clamp(0.0, max.into()));
        assert!(
            (found - exact).abs() <= tolerance,
            "{found}, not {exact}, at {at:?} of {shape:?} with {border:?}"
        );
    }
    Ok(())
}
