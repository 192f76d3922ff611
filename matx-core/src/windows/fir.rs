//! Weighted sums along rows of samples, by weights that are in memory.

use core::hint::select_unpredictable;
use core::marker::PhantomData;

use super::{Border, Form, Neighbourhood, Plain, Stencil, Taps, Windowed, inlined, repeat};
use crate::engine::{Access, Lanes, Mode, fixed};
use crate::error::Result;
use crate::fft::Sample;
use crate::{Op, View, ensure};

/// The taps that a GPU takes at once, which is the length of its packets.
const STEP: usize = 4;

#[repr(C, align(16))]
struct Weights<H>([H; STEP]);

/// Where the weights lie in a window, and that on its result. The window starts on a packet, and has whole steps.
#[derive(Clone, Copy)]
pub struct Placing {
    /// The unused weights before the first.
    pub lead: usize,
    taps: usize,
    /// From the window's start to its result.
    before: usize,
}

impl Placing {
    /// That of so many weights, with the one at `anchor` on the result.
    pub fn new(taps: usize, anchor: usize) -> Placing {
        let before = anchor.next_multiple_of(STEP);
        Placing { lead: before - anchor, taps, before }
    }

    /// The weights that are stored, unused ones and all.
    #[inline(always)]
    pub fn stored(&self) -> usize {
        self.lead.wrapping_add(self.taps).wrapping_add(STEP - 1) / STEP * STEP
    }
}

/// The window, over samples `T` with weights `H`.
#[derive(Clone, Copy)]
pub struct Fir<'a, T, H> {
    weights: View<'a, H, 1>,
    placing: Placing,
    samples: PhantomData<T>,
}

impl<'a, T: Sample, H: Sample<Real = T::Real>> Fir<'a, T, H> {
    /// `width` sums along each row of `input`, beyond which are zeros.
    ///
    /// # Errors
    /// Unless the weights are a whole tensor that is so placed, and each window reaches its row.
    pub fn over<O: Op<Item = T>>(
        input: O,
        (weights, placing): (View<'a, H, 1>, Placing),
        width: usize,
    ) -> Result<Stencil<O, T, Plain<Self>>> {
        let is_packed = weights.strided().is_contiguous() && weights.address().is_multiple_of(16);
        ensure!(
            is_packed && placing.taps > 0 && weights.shape() == [placing.stored()],
            "the weights are misplaced"
        );
        let window = Plain(Fir { weights, placing, samples: PhantomData });
        // SAFETY: the window takes whole items, and gives whole results.
        unsafe {
            Windowed::along_rows(
                input,
                Border::Constant(T::default()),
                window,
                [placing.before, width],
            )
        }
    }
}

impl<T: Sample, H: Sample<Real = T::Real>> Neighbourhood for Fir<'_, T, H> {
    type In = T;
    type Out = T;
    const NAME: &'static str = "convolve";
    const FORM: Form = Form {
        axes: 1,
        slides: true,
        groups: if size_of::<T>() > 4 { 2 } else { 4 },
        ..Form::SIZED
    };

    /// The last step loads a packet of which it uses all but one.
    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        [1, 1, self.placing.stored().wrapping_add(1)]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<T, M>) -> Lanes<T, M> {
        let (lead, len) = (fixed(self.placing.lead) as u32, fixed(self.placing.taps) as u32);
        // Indexing checks that the weights are here, and have not failed.
        let _ = self.weights[[0]];
        let weights = self.weights.strided().locator()([0]);
        let mut sums = Lanes::<T, M>::from_fn(
            #[inline(always)]
            |_| T::default(),
        );
        // SAFETY: each tap is within the window, and each weight among those that are stored. A GPU's packets
        // are aligned, as the window starts on one.
        unsafe {
            if const { matches!(M::ACCESS, Access::Host) || M::PACKET != STEP } {
                super::sweep(
                    [1, len as usize],
                    #[inline(always)]
                    |_, k| {
                        let at = k.wrapping_add(lead as usize);
                        let weight = weights.wrapping_add(at).read();
                        sums.update(
                            #[inline(always)]
                            |lane, sum| sum.plus_product(taps.get(lane, [0, 0, at]), weight),
                        );
                    },
                );
                return sums;
            }
            let packets = inlined(
                #[inline(always)]
                |first: u32| {
                    let planes = taps.planes.along(taps.skew.wrapping_add(first as usize), STEP);
                    Lanes::<T, M>::from_fn(
                        #[inline(always)]
                        |lane| Taps { planes, skew: 0, ..taps }.get(lane, [0; 3]),
                    )
                },
            );
            let mut now = packets(0);
            // An unused weight is skipped, since a product with 0 would spread a NaN.
            let mut step = inlined(
                #[inline(always)]
                |first: u32, is_whole: bool| {
                    let next = packets(first.wrapping_add(STEP as u32));
                    let Weights(weights) =
                        weights.wrapping_add(first as usize).cast::<Weights<H>>().read();
                    repeat!(STEP, |k| {
                        let is_used =
                            is_whole | (first.wrapping_add(k as u32).wrapping_sub(lead) < len);
                        sums.update(
                            #[inline(always)]
                            |lane, sum| {
                                let at = lane.wrapping_add(k);
                                let tap = if at / STEP == lane / STEP {
                                    now.get(at)
                                } else {
                                    next.get(at.wrapping_sub(STEP))
                                };
                                select_unpredictable(
                                    is_used,
                                    sum.plus_product(tap, weights[k]),
                                    sum,
                                )
                            },
                        );
                    });
                    now = next;
                },
            );
            let (mut first, last) =
                (STEP as u32, lead.wrapping_add(len).wrapping_sub(1) & !(STEP as u32 - 1));
            step(0, false);
            // With several steps to a round, no packet is moved from one register to another.
            while first.wrapping_add(3 * STEP as u32) < last {
                repeat!(4, |k| step(first.wrapping_add(k.wrapping_mul(STEP) as u32), true));
                first = first.wrapping_add(4 * STEP as u32);
            }
            while first < last {
                step(first, true);
                first = first.wrapping_add(STEP as u32);
            }
            if last > 0 {
                step(last, false);
            }
        }
        sums
    }
}
