//! A reduction with few items for each result, as a loop in the thread that reads it.

use core::marker::PhantomData;

use super::Reduced;
use crate::engine::{
    Access, Binder, ByLane, Cursor, Lanes, Mode, Motion, RowTeam, Top, each_unrolled, fixed,
    on_gpu, twins,
};
use crate::error::Result;
use crate::reducers::Reducer;
use crate::{Op, Rank, shape};

/// The most items for which a loop beats a pass of its own.
const FEW_ITEMS: usize = 16;
/// The most steps of a loop that saves a temporary larger than its input. Their sum is a plain running one.
const MOST_STEPS: usize = 32;
/// The neighbours in a packet on the CPU, and the packets of a step.
const ON_HOST: (usize, usize) = (8, 1);

/// A bit for each packet that every step of a loop has. The kernel is tailored to it, so those need no test.
#[derive(Clone, Copy)]
struct Whole(u32);

impl RowTeam for Whole {
    #[inline(always)]
    fn is_full(self, group: usize) -> bool {
        self.0.wrapping_shr(group as u32) & 1 == 1
    }
}

/// A step of neighbouring items, on the CPU or on a GPU.
struct Neighbours<O, const HOST: bool>(PhantomData<O>);

// SAFETY: the packet is a power of two, the lanes fit the array, and the loop visits each once.
unsafe impl<O: Op, const HOST: bool> Mode for Neighbours<O, HOST> {
    const PACKET: usize = match HOST {
        true => ON_HOST.0,
        false if O::HINTS.packet > 4 => 4,
        false => O::HINTS.packet,
    };
    const GROUPS: usize = if HOST { ON_HOST.1 } else { 4 };
    const ACCESS: Access = if HOST { Access::Host } else { Access::Words };
    const SHARES: bool = !HOST;
    const IS_TAILORED: bool = !HOST;
    type Array<T: Copy> = [T; 16];
    type Team = Whole;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        if const { !HOST } {
            return each_unrolled::<Self>(f);
        }
        let mut lane = 0;
        while lane < Self::LANES {
            f(lane);
            lane += 1;
        }
    }
}

/// One item.
struct Lone;

// SAFETY: one lane, and room for one.
unsafe impl Mode for Lone {
    const PACKET: usize = 1;
    const ACCESS: Access = Access::Elements;
    const SHARES: bool = true;
    type Array<T: Copy> = [T; 1];
    type Team = Whole;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        f(0);
    }
}

/// How a reduction that is fused as a loop goes through its items. The kernel is tailored to each word.
#[derive(Clone, Copy, Default)]
pub(super) struct Loop {
    /// The most packets that a step takes, or 0 for single items.
    packets: usize,
    /// The bits of a [`Whole`].
    whole: usize,
    /// 1 if it has one step.
    is_one_step: usize,
}

impl<O: Op, F: Reducer<O::Item>, Q: Rank> Reduced<O, F, Q> {
    const LAST: usize = O::Rank::N.wrapping_sub(1);

    /// Binds the input to its own shape, if the binder's reads each result once and a loop is best.
    pub(super) fn fuse_as_loop<R: Rank>(
        &mut self,
        from: O::Rank,
        binder: &mut Binder<R>,
    ) -> Result<bool> {
        let (items, width) = (self.items(from), from.on(Self::LAST));
        if super::Stage::shape(self, from).as_ref() != binder.shape.as_ref() || items == 0 {
            return Ok(false);
        }
        let (mut input, mut own) = (self.input, Binder::new(from));
        own.is_measured = true;
        input.bind(&mut own)?;
        let (packet, groups) = match binder.is_on_host {
            true => ON_HOST,
            false => (Neighbours::<O, false>::PACKET, Neighbours::<O, false>::GROUPS),
        };
        let fits_runs =
            own.has_packed_rows && O::HINTS.loaded_bytes <= crate::engine::HOST_RUN_ELEMENT_BYTES;
        let has_packets = self.reduces(Self::LAST)
            && width > 1
            && width % packet == 0
            && (fits_runs || !binder.is_on_host);
        let packets = if has_packets { groups.min(width / packet) } else { 0 };
        let steps =
            if has_packets { items / width * width.div_ceil(groups * packet) } else { items };
        // The CPU has vectors for a pass across rows, and none for a loop.
        let is_quick = items <= FEW_ITEMS && (self.reduces(Self::LAST) || !binder.is_on_host);
        let most_steps = if has_packets { MOST_STEPS } else { 2 * MOST_STEPS };
        if !(is_quick || own.reads.broadcast && steps <= most_steps) {
            return Ok(false);
        }
        let fewest = if has_packets { (width / packet - 1) % groups + 1 } else { 1 };
        let plan = Loop { packets, whole: (1 << fewest) - 1, is_one_step: usize::from(steps == 1) };
        (self.input, self.steps) = (input, plan);
        binder.reads.homes = binder.reads.homes.and(own.reads.homes);
        binder.reads.indexed = true;
        Ok(true)
    }

    /// How a thread moves through the input, if it moves through the results like this.
    pub(super) fn motion(&self, outer: Motion) -> Motion {
        if outer.rounds == !0 {
            return Motion::ANY;
        }
        let spread = |mut bits: u32, reduced: bool| {
            (0..O::Rank::N).rev().enumerate().fold(0, |spread, (place, k)| {
                let bit = if self.reduces(k) { reduced.into() } else { bits & 1 };
                bits >>= u32::from(!self.reduces(k));
                spread | bit << place
            })
        };
        Motion {
            rounds: spread(outer.rounds, self.steps.is_one_step == 0),
            lanes: spread(outer.lanes, false),
        }
    }

    /// The first index of the input that the result at `index` reads.
    #[inline(always)]
    fn first_item<R: Rank>(axes: usize, index: R) -> O::Rank {
        let mut kept = 0usize;
        Rank::from_fn(|k| {
            let (is_reduced, at) = (axes >> k & 1 == 1, index.on(kept));
            kept = kept.wrapping_add(usize::from(!is_reduced));
            if is_reduced { 0 } else { at }
        })
    }

    /// The result for each lane.
    ///
    /// # Safety
    /// As for `Stage::fused_lanes`.
    #[inline(always)]
    pub(super) unsafe fn looped<R: Rank, M: Mode>(
        &self,
        from: O::Rank,
        cursor: Cursor<R, M>,
    ) -> Lanes<F::Output, M> {
        // SAFETY: binding has chosen packets that the device and the layouts allow.
        unsafe {
            match fixed(self.steps.packets) {
                0 => self.in_steps::<R, M, Lone>(from, 1, cursor),
                packets if on_gpu() => {
                    self.in_steps::<R, M, Neighbours<O, false>>(from, packets, cursor)
                }
                packets => self.in_steps::<R, M, Neighbours<O, true>>(from, packets, cursor),
            }
        }
    }

    /// The same, in steps of this many packets of the mode `N`.
    ///
    /// # Safety
    /// As for [`looped`](Self::looped), and packets of `N` make up the last axis.
    #[inline(always)]
    unsafe fn in_steps<R: Rank, M: Mode, N: Mode<Team = Whole>>(
        &self,
        from: O::Rank,
        packets: usize,
        cursor: Cursor<R, M>,
    ) -> Lanes<F::Output, M> {
        let (reducer, axes, span) =
            (self.reducer, fixed(self.axes.bits), packets.wrapping_mul(N::PACKET));
        let walk = O::Rank::from_fn(|k| if axes >> k & 1 == 1 { from[k] } else { 1 });
        let (items, width) = (self.items(from), walk.on(Self::LAST));
        let (is_one_step, whole) =
            (fixed(self.steps.is_one_step) == 1, Whole(fixed(self.steps.whole) as u32));
        let cursor_at = |start: O::Rank, last_group: usize| {
            Cursor::<O::Rank, N>::in_team(
                whole,
                start,
                O::Rank::ZERO.with(Self::LAST, N::PACKET),
                last_group,
                usize::MAX,
            )
        };
        let (mut totals, mut at, mut position) =
            (Lanes::<F::Partial, M>::from_fn(|_| reducer.identity()), O::Rank::ZERO, 0usize);
        loop {
            let left =
                if is_one_step { span } else { width.wrapping_sub(at.on(Self::LAST)).min(span) };
            let last_group = (left / N::PACKET).wrapping_sub(1);
            // SAFETY: each lane's items lie within the input, which is bound to its own shape.
            unsafe {
                if const { N::SHARES } {
                    twins::forget(&cursor_at(at, 0));
                }
                M::each(
                    #[inline(always)]
                    |outer| {
                        let first = Self::first_item(axes, cursor.index(outer));
                        let mut inner = cursor_at(Rank::from_fn(|k| first[k] | at[k]), last_group);
                        inner.outer_lane = outer;
                        let values = self.input.lanes::<_, N, Top>(inner);
                        let (mut step, mut packet) = (reducer.identity(), reducer.identity());
                        N::each(
                            #[inline(always)]
                            |lane| {
                                let (group, within) = (lane / N::PACKET, lane % N::PACKET);
                                if group >= packets {
                                    return;
                                }
                                let (item, position) =
                                    (values.at(lane), position.wrapping_add(lane));
                                packet = if within == 0 {
                                    reducer.lift(item, position)
                                } else {
                                    reducer.append((packet, within), item, position)
                                };
                                if within + 1 == N::PACKET
                                    && (whole.is_full(group) || group <= last_group)
                                {
                                    step = if group == 0 {
                                        packet
                                    } else {
                                        reducer.combine(step, packet)
                                    };
                                }
                            },
                        );
                        totals.slot(outer).write(if is_one_step {
                            step
                        } else {
                            reducer.combine(totals.get(outer), step)
                        });
                    },
                );
            }
            position = position.wrapping_add(left);
            if is_one_step || position >= items {
                break;
            }
            at = shape::next_index(
                at.with(Self::LAST, at.on(Self::LAST).wrapping_add(left).wrapping_sub(1)),
                walk,
            );
        }
        // SAFETY: every lane has a total.
        Lanes::from_fn(|lane| reducer.finish(unsafe { totals.get(lane) }, items))
    }
}
