//! A reduction of many outputs, each of whose items is a loop. A thread takes a few outputs whole.
//!
//! So what depends on the output alone stays in its registers, and what depends on the item alone is
//! loaded once for all its outputs, as are a point and a centre in the search for the nearest.

use core::fmt;

use matx_core::engine::{
    Access, Alone, Cursor, Fusion, Mode, Motion, NARROW, Partition, Source, Unravel, fixed,
};
use matx_core::reducers::{Reducer, write_result};
use matx_core::{Op, Rank, shape};

use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

/// The outputs of a thread.
const OUTPUTS: usize = 4;
/// The fewest outputs that fill a GPU.
const FEWEST_OUTPUTS: usize = 1 << 15;
/// The most items of a reducer that rounds. Their sum is a plain running one.
const MOST_ROUNDED: usize = 32;

struct SerialMode;

// SAFETY: there is room for each lane.
unsafe impl Mode for SerialMode {
    const PACKET: usize = 1;
    const GROUPS: usize = OUTPUTS;
    const ACCESS: Access = Access::Elements;
    const SHARES: bool = true;
    const FUSION: Fusion = Fusion::Loops;
    type Array<T: Copy> = [T; OUTPUTS];
    type Team = Alone;
}

pub(crate) struct SerialKernel<O: Op, F> {
    source: Source<O, O::Rank>,
    reducer: F,
    kept: O::Rank,
    /// The first output of each thread.
    firsts: Unravel<O::Rank>,
    threads: usize,
    /// The axis along which a thread's outputs lie, and how far apart they are.
    across: usize,
    spacing: usize,
    /// The axis of the items, and its length.
    along: usize,
    items: usize,
    address: usize,
}

impl<O: Op, F: Reducer<O::Item>> SerialKernel<O, F> {
    /// The kernel, if it suits the shape.
    pub fn new(input: &Partition<O>, reducer: F, address: usize) -> Option<Self> {
        let (Partition { mut source, kept, reduced }, items) = (*input, input.items());
        let along = (0..O::Rank::N).find(|&k| reduced[k] == items && items > 1)?;
        let across = (0..O::Rank::N).max_by_key(|&k| kept[k])?;
        let most = if F::IS_EXACT { NARROW } else { MOST_ROUNDED };
        if items > most || !(FEWEST_OUTPUTS..=NARROW).contains(&input.outputs()) {
            return None;
        }
        let bit = |axis: usize| 1 << (O::Rank::N - 1 - axis);
        source.share(Motion { rounds: bit(along), lanes: bit(across) });
        let spacing = kept[across].div_ceil(OUTPUTS);
        let firsts = kept.with(across, spacing);
        let (threads, firsts) = (firsts.as_ref().iter().product(), Unravel::new(firsts));
        Some(SerialKernel {
            source,
            reducer,
            kept,
            firsts,
            threads,
            across,
            spacing,
            along,
            items,
            address,
        })
    }

    pub fn blocks(&self) -> usize {
        self.threads.div_ceil(BLOCK_THREADS)
    }
}

impl<O: Op, F: Reducer<O::Item>> Kernel for SerialKernel<O, F> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reducing kernel, {OUTPUTS} results a thread")
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let number = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        if number >= self.threads {
            return;
        }
        let (reducer, across, along) = (self.reducer, fixed(self.across), fixed(self.along));
        let (first, step) =
            (self.firsts.index_narrow(number), O::Rank::ZERO.with(across, self.spacing));
        let is_inside = |lane: usize| {
            first.on(across).wrapping_add(lane.wrapping_mul(self.spacing)) < self.kept.on(across)
        };
        let last_group =
            (1..OUTPUTS).fold(0, |last, lane| if is_inside(lane) { lane } else { last });
        let cursor = |item| {
            Cursor::<_, SerialMode>::grouped(first.with(along, item), step, last_group, NARROW)
        };
        let mut totals = [reducer.identity(); OUTPUTS];
        // SAFETY: each lane lies within the shape, and each output belongs to one thread.
        unsafe {
            // With the first item apart, what is steady is known to be loaded when the loop starts.
            let values = self.source.lanes(cursor(0));
            SerialMode::each(|lane| totals[lane] = reducer.lift(values(lane), 0));
            // Two items a turn, so that one is loaded while the other is worked on.
            let (mut item, last) = (1u32, (self.items as u32).wrapping_sub(1));
            while item <= last {
                let mut take = |item: u32| {
                    let values = self.source.lanes(cursor(item.min(last) as usize));
                    SerialMode::each(|lane| {
                        let (value, position) = (values(lane), item as usize);
                        if item <= last {
                            totals[lane] =
                                reducer.append((totals[lane], position), value, position);
                        }
                    });
                };
                take(item);
                take(item.wrapping_add(1));
                item = item.wrapping_add(2);
            }
            SerialMode::each(|lane| {
                if lane <= last_group {
                    let output = shape::ravel(cursor(0).index(lane), self.kept);
                    write_result(&reducer, totals[lane], self.items, (self.address, output));
                }
            });
        }
    }
}
