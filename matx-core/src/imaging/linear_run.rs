//! The linear filter over a run of points of an image, on the CPU.
//!
//! In one loop, the loads would keep the compiler from vectorising the arithmetic on either side of
//! them. So splitting the coordinates, loading and blending each have their own.

use super::bytes::{blend_bytes, has_bytes};
use super::filter::{blend, split};
use super::{Border, Filter, Pixel, Sampler};
use crate::engine::{Check, Lanes, Mode, Strided, prefetch};
use crate::{Op, Rank, marker};

/// The lanes from one hint to the processor to the next.
const PREFETCH_STEP: usize = 8;

/// For each lane, its two pixels in the upper row, and those in the lower.
type Corners<P, M> = [Lanes<[P; 2], M>; 2];

/// Keeps the loop over `lane` from being vectorised, which would only add shuffles to the same loads.
#[inline(always)]
fn scalar(lane: usize) -> usize {
    // SAFETY: no kernel reaches it.
    unsafe { marker!(pure "scalar", lane) }
}

macro_rules! each_lane {
    (|$lane:ident| $value:expr) => {
        Lanes::<_, M>::from_fn(
            #[inline(always)]
            // SAFETY: the lanes are those of `M`.
            |$lane| unsafe { $value },
        )
    };
}

impl<O, F, B, const N: usize> Sampler<O, F, B, N>
where
    O: Op<Item: Pixel, Rank = [usize; N]>,
    F: Into<Filter> + Copy + Send + Sync,
    B: Into<Border<O::Item>> + Copy + Send + Sync,
    [usize; N]: Rank,
{
    /// See [`Sample::pixels`](super::Sample::pixels). There are two axes.
    #[inline(always)]
    pub(super) fn linear_run<M: Mode>(
        &self,
        points: &[Lanes<f32, M>; N],
        ahead: [f32; N],
    ) -> Lanes<O::Item, M> {
        let (y, x) = (&points[0], &points[N - 1]);
        let top = each_lane!(|lane| split::<2>(y.get(lane)).0);
        let left = each_lane!(|lane| split::<2>(x.get(lane)).0);
        let mut rows = [Lanes::uninit(), Lanes::uninit()];
        if !self.load_inside(&top, &left, ahead, &mut rows) {
            self.load_anywhere(&top, &left, &mut rows);
        }
        each_lane!(|lane| {
            let (down, across) = (split::<2>(y.get(lane)).1, split::<2>(x.get(lane)).1);
            let corner = |i: usize, j: usize| {
                Strided::<_, [usize; 0]>::read(rows[i].at(lane).cast::<O::Item>().wrapping_add(j))
            };
            let corners = [[corner(0, 0), corner(0, 1)], [corner(1, 0), corner(1, 1)]];
            if const { has_bytes::<O::Item>() } {
                return blend_bytes::<_, false>(down, across, corners);
            }
            let [upper, lower] = [0, 1].map(
                #[inline(always)]
                |i: usize| {
                    blend::<O::Item, _, <O::Item as Pixel>::Float, 2>(across, |j| {
                        corners[i][j as usize]
                    })
                },
            );
            Pixel::from_float(blend::<O::Item, _, _, 2>(
                down,
                |i| if i == 0 { upper } else { lower },
            ))
        })
    }

    /// Loads two pixels at a time, if the source has packed rows in memory and no tap is outside.
    #[inline(always)]
    fn load_inside<M: Mode>(
        &self,
        top: &Lanes<i32, M>,
        left: &Lanes<i32, M>,
        ahead: [f32; N],
        [upper, lower]: &mut Corners<O::Item, M>,
    ) -> bool {
        let Some(memory) = self.source.memory(Check::NEW) else { return false };
        let (shape, [pitch], size) =
            (memory.shape_here(), memory.layout.strides[0], size_of::<O::Item>());
        // SAFETY: the lanes are those of `M`.
        let at = |taps: &Lanes<i32, M>, lane: usize| unsafe { taps.get(lane) } as u32;
        let fits = |taps: &Lanes<i32, M>, len: usize| {
            ((0..M::LANES).fold(0, |most, lane| at(taps, lane).max(most)) as usize)
                < len.saturating_sub(1)
        };
        if memory.layout.strides[N - 1] != [size]
            || !fits(top, shape[0])
            || !fits(left, shape[N - 1])
        {
            return false;
        }
        let offset = |y: usize, x: usize| y.wrapping_mul(pitch).wrapping_add(x.wrapping_mul(size));
        let of_lane = |lane: usize| offset(at(top, lane) as usize, at(left, lane) as usize);
        let lead = offset(split::<2>(ahead[0]).0 as usize, split::<2>(ahead[N - 1]).0 as usize)
            .wrapping_sub(of_lane(0));
        let origin = memory.locator()([0; N]).cast::<u8>();
        for group in 0..M::LANES / PREFETCH_STEP {
            let first = scalar(group * PREFETCH_STEP);
            // A processor cannot foresee reads that cut across rows.
            prefetch(origin.wrapping_add(of_lane(first)).wrapping_add(lead));
            for lane in (0..PREFETCH_STEP).map(|k| first.wrapping_add(k)) {
                let pair = origin.wrapping_add(of_lane(lane));
                // SAFETY: the lanes are those of `M`, and all four pixels lie within the source.
                unsafe {
                    upper.slot(lane).copy_from_nonoverlapping(pair.cast(), 1);
                    lower.slot(lane).copy_from_nonoverlapping(pair.wrapping_add(pitch).cast(), 1);
                }
            }
        }
        M::LANES.is_multiple_of(PREFETCH_STEP)
    }

    #[inline(always)]
    fn load_anywhere<M: Mode>(
        &self,
        top: &Lanes<i32, M>,
        left: &Lanes<i32, M>,
        rows: &mut Corners<O::Item, M>,
    ) {
        for lane in 0..M::LANES {
            let lane = scalar(lane);
            // SAFETY: the lanes are those of `M`.
            unsafe {
                let [upper, lower] = self.corners(top.get(lane), left.get(lane));
                rows[0].slot(lane).write(upper);
                rows[1].slot(lane).write(lower);
            }
        }
    }
}
