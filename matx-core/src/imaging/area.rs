//! Resizing in which each pixel is the mean of what it covers.

use super::channels::assert_just_channels;
use super::filter::LIMIT;
use super::resize::Resize;
use super::{Pixel, Sampler};
use crate::engine::{Divisor, Hints, Measured, NARROW, fixed};
use crate::error::Result;
use crate::stages::{Algorithms, Stage, Staged};
use crate::{Expr, Op, ensure};

/// OpenCV's `INTER_AREA`, for [`resize`](super::resize()) of an image: each pixel is the mean of what it covers, so
/// shrinking does not alias. It reads nothing outside the image, and so any border will do.
///
/// ```
/// use matx::imaging::{Area, Clamp, Sampler, resize};
/// use matx::prelude::*;
///
/// let stripes = Tensor::from_vec([1, 6], vec![0u8, 90, 0, 90, 0, 90])?;
/// assert_eq!(resize(Sampler::new(&stripes, Area, Clamp)?, [1, 2])?.to_vec()?, [30, 60]);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Area;

impl<O: Op<Item: Pixel, Rank = [usize; 2]>, B> Resize<[usize; 2]> for Sampler<O, Area, B, 2> {
    type Resized = O::Item;

    fn resized(
        self,
        shape: [usize; 2],
    ) -> Result<Expr<impl Op<Item = O::Item, Rank = [usize; 2]>>> {
        const {
            [assert_just_channels::<O::Item>(), assert_just_channels::<<O::Item as Pixel>::Float>()]
        };
        ensure!(
            shape.iter().all(|&len| len <= LIMIT),
            "cannot resize to shape {shape:?}: the longest axis is {LIMIT}"
        );
        Ok(Expr(Staged::measured(Averaged(self.source, shape), Measured::whole(self.source)?).op()))
    }
}

/// The stage: an image, and the shape to give it.
#[derive(Clone, Copy)]
struct Averaged<O>(O, [usize; 2]);

impl<O: Op<Item: Pixel, Rank = [usize; 2]>> Stage for Averaged<O> {
    type Input = O;
    type Item = O::Item;
    type Rank = [usize; 2];
    const NAME: &'static str = "resize";
    const HINTS: Hints = Hints::CONSTANT;

    crate::stages::input_is!(0);

    fn shape(&self, _: [usize; 2]) -> [usize; 2] {
        self.1
    }

    fn check(&self, from: [usize; 2]) -> Result<()> {
        ensure!(from.iter().all(|len| (1..=LIMIT).contains(len)), "cannot resize shape {from:?}");
        Ok(())
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller, and checked when this was made.
        unsafe { algorithms.area(input, self.1) }
    }
}

/// What each result covers along one axis.
#[derive(Clone, Copy)]
pub struct Spans {
    /// The pixels.
    pub from: usize,
    to: Divisor,
    /// The weight of one part in `to` of a pixel.
    part: f32,
    /// 1 if the product of the lengths fits 31 bits.
    is_narrow: usize,
}

/// The pixels that one result covers. Each has some weight.
#[derive(Clone, Copy)]
pub struct Span {
    /// The first.
    pub first: usize,
    /// How many there are.
    pub len: u32,
    /// Those of the first, of each between, and of the last.
    weights: [f32; 3],
}

impl Spans {
    /// Both lengths are from 1 to 2³¹.
    pub fn new(from: usize, to: usize) -> Spans {
        Spans {
            from,
            to: Divisor::new(to),
            part: 1.0 / from as f32,
            is_narrow: usize::from(from * to <= NARROW),
        }
    }

    /// The results.
    #[inline(always)]
    pub fn to(&self) -> usize {
        self.to.get()
    }

    /// That of one result.
    #[inline(always)]
    pub fn of(&self, result: usize) -> Span {
        let (first, skipped) = match fixed(self.is_narrow) as u32 {
            1 => self.to.div_rem_narrow(result.wrapping_mul(self.from)),
            _ => self.to.div_rem(result.wrapping_mul(self.from)),
        };
        let (whole, rest) = self.to.div_rem_narrow(skipped.wrapping_add(self.from).wrapping_sub(1));
        let to = self.to() as u32;
        let parts = [
            to.wrapping_sub(skipped as u32).min(self.from as u32),
            to,
            (rest as u32).wrapping_add(1),
        ];
        let weight = |k: usize| parts[k] as i32 as f32 * self.part;
        Span {
            first,
            len: (whole as u32).wrapping_add(1),
            weights: [weight(0), weight(1), weight(2)],
        }
    }
}

impl Span {
    /// That of the pixel so many after the first.
    #[inline(always)]
    pub fn weight(&self, k: u32) -> f32 {
        let later = if k.wrapping_add(1) == self.len { self.weights[2] } else { self.weights[1] };
        if k == 0 { self.weights[0] } else { later }
    }

    /// The weighted sum, in order, of each channel of a `P`. `channel` gives those of what `pixel` gives.
    #[inline(always)]
    pub fn sums<P: Pixel, T: Copy>(
        &self,
        pixel: impl Fn(u32) -> T,
        channel: impl Fn(T, usize) -> f32,
    ) -> [f32; 4] {
        let (mut sums, mut k) = ([0.0; 4], 0);
        while k < self.len {
            let (weight, pixel) = (self.weight(k), pixel(k));
            crate::repeat!(P::CHANNELS, |c| sums[c % 4] =
                crate::math::fma(weight, channel(pixel, c), sums[c % 4]));
            k = k.wrapping_add(1);
        }
        sums
    }
}

/// One pass of a resize: the rows' and the columns' spans, and where the packed results go.
#[derive(Clone, Copy)]
pub struct Averaging {
    /// Those of the rows, and those of the columns.
    pub spans: [Spans; 2],
    /// That of the first result.
    pub address: usize,
    /// 1 if they stay floats for another pass.
    pub is_partial: usize,
}

impl Averaging {
    /// Writes one result, given in the order in which a `P` keeps its channels.
    ///
    /// # Safety
    /// It is within the results, and nothing else uses it.
    #[inline(always)]
    pub unsafe fn write<P: Pixel>(&self, [row, column]: [usize; 2], sums: [f32; 4]) {
        use super::Channel;
        let first =
            row.wrapping_mul(self.spans[1].to()).wrapping_add(column).wrapping_mul(P::CHANNELS);
        let (results, is_partial) =
            (crate::engine::global(self.address), fixed(self.is_partial) as u32);
        // SAFETY: promised by the caller.
        crate::repeat!(P::CHANNELS, |c| unsafe {
            match is_partial {
                0 => results
                    .cast::<P::Channel>()
                    .wrapping_add(first)
                    .wrapping_add(c)
                    .write(Channel::from_f32(sums[c % 4])),
                _ => results.cast::<f32>().wrapping_add(first).wrapping_add(c).write(sums[c % 4]),
            }
        });
    }
}
