//! Reductions over any set of axes.
//!
//! A team of threads takes one cell of outputs and a stretch of its items. If an output has more
//! items than that, the teams leave partial results, which are reduced in turn. The order of
//! combining is a tree that depends only on the shape and the GPU, so sums are accurate and repeatable.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{
    Access, Alone, ByLoops, Cursor, Divisor, Fusion, Mode, NARROW, Partition, Source, Unravel,
};
use matx_core::reducers::Reducer;
use matx_core::{Op, Rank, shape};

use crate::block::{self, Team};
use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::merge::Target;
use crate::serial::SerialKernel;
use crate::slabs::Slabs;
use crate::tiling::below;
use crate::{Kernel, tuning};

/// The last axis is reduced, and a packet's neighbours are items of one output.
const ALONG: u8 = 0;
/// The last axis is kept, and a packet's neighbours are items of neighbouring outputs.
const ACROSS: u8 = 1;
/// Single elements, for any layout and size. The other ways use 32-bit indices.
const SINGLE: u8 = 2;
/// Each output has few items, so a thread takes several outputs whole.
const SHORT: u8 = 3;
/// As `SINGLE`, but each item is a loop, so a thread takes one at a time.
const LOOPS: u8 = 4;

/// For partial results of type `P`. A bound on the reducer would have rustc work out `O::Item` again
/// from deep inside the lanes' type, where a long expression takes it past its recursion limit.
struct ReduceMode<O, P, const WAY: u8>(PhantomData<(O, P)>);

impl<O: Op, P, const WAY: u8> ReduceMode<O, P, WAY> {
    const SHAPE: (usize, usize) = match WAY {
        ALONG => tuning::reduction_lanes(O::HINTS.packet, O::HINTS.distinct_bytes(), 0),
        ACROSS => {
            tuning::reduction_lanes(O::HINTS.packet, O::HINTS.distinct_bytes(), size_of::<P>())
        }
        SINGLE if matches!(O::HINTS.loaded_bytes, 1..=4) && !O::HINTS.computed => (1, 16),
        SINGLE if O::HINTS.loaded_bytes <= 16 => (1, 8),
        SHORT if size_of::<P>() <= 32 => (1, 4),
        _ => (1, 1),
    };
    /// The outputs that a thread works on. Lane `k` is an item of number `k % OUTPUTS`.
    const OUTPUTS: usize = match WAY {
        ACROSS => Self::SHAPE.0,
        SHORT => Self::SHAPE.1,
        _ => 1,
    };
}

// SAFETY: the packet is a power of two, and there are at most 16 lanes.
unsafe impl<O: Op, P, const WAY: u8> Mode for ReduceMode<O, P, WAY> {
    const PACKET: usize = Self::SHAPE.0;
    const GROUPS: usize = Self::SHAPE.1;
    const ACCESS: Access = if WAY <= ACROSS { Access::Words } else { Access::Elements };
    const SHARES: bool = O::HINTS.repeats;
    const FUSION: Fusion = O::HINTS.fusion;
    type Array<T: Copy> = [T; 16];
    type Team = Alone;
}

/// A shape cut into cells, which are packets or single elements.
#[derive(Clone, Copy)]
struct Cells<R: Rank> {
    unravel: Unravel<R>,
    count: usize,
}

/// The first pass of a reduction.
#[derive(Clone, Copy)]
pub struct ReduceKernel<O: Op, F, const WAY: u8> {
    source: Source<O, O::Rank>,
    reducer: F,
    kept: O::Rank,
    reduced: O::Rank,
    outputs: Cells<O::Rank>,
    items: Cells<O::Rank>,
    /// Along the longest axis of the items, or for `SHORT` of the outputs.
    slabs: Slabs,
    team: Team,
    rounds: usize,
    stretches: usize,
    /// The blocks that it takes to cover the outputs once.
    tiles: Divisor,
    target: Target,
}

impl<O: Op, F: Reducer<O::Item>, const WAY: u8> ReduceKernel<O, F, WAY> {
    const PACKET: usize = ReduceMode::<O, F::Partial, WAY>::PACKET;
    const GROUPS: usize = ReduceMode::<O, F::Partial, WAY>::GROUPS;
    const OUTPUTS: usize = ReduceMode::<O, F::Partial, WAY>::OUTPUTS;

    /// Whether the grid goes through the rows together, from the last. Other kernels go forwards, so it starts on
    /// what the last one left in the cache, and leaves there what the next one starts on. Narrow items
    /// take too much arithmetic already.
    const SWEEPS: bool = WAY == ACROSS && Self::PACKET <= 4;

    /// Whether it takes few registers, as far as its type tells.
    const IS_LIGHT: bool =
        O::HINTS.is_cheap() && O::HINTS.loaded_bytes <= 4 && size_of::<F::Partial>() <= 16;

    const INDEX_BITS: usize = if matches!(WAY, SINGLE | LOOPS) { usize::MAX } else { NARROW };

    /// # Safety
    /// As for [`reduce`], and this way can cover the shape.
    unsafe fn queue<G: Grid>(
        grid: &G,
        input: &Partition<O>,
        reducer: F,
        target: Target,
    ) -> Result<(), G::Error> {
        let last = O::Rank::N.wrapping_sub(1);
        let packet = |way: u8| if WAY == way { Self::PACKET } else { 1 };
        let cells = |shape: O::Rank, packet: usize| shape.with(last, shape.on(last) / packet);
        let (mut outputs, mut items) =
            (cells(input.kept, packet(ACROSS)), cells(input.reduced, packet(ALONG)));
        let cut = if WAY == SHORT { &mut outputs } else { &mut items };
        let (axis, len) =
            (0..O::Rank::N).map(|k| (k, cut[k])).max_by_key(|axis| axis.1).unwrap_or((0, 1));
        let unit = if axis == last { packet(ALONG) } else { 1 };
        let (slabs, len) = Slabs::new(axis, [len, unit], (Self::GROUPS, Self::SWEEPS));
        *cut = cut.with(axis, len);
        let [outputs, items] = [outputs, items].map(|cells| Cells {
            unravel: Unravel::new(cells),
            count: cells.as_ref().iter().product(),
        });
        let (team, rounds) = match WAY {
            SHORT => (Team { stride_log2: 0, len_log2: 0 }, items.count.max(1)),
            _ if input.is_along() => tuning::team_along(
                ReduceMode::<O, F::Partial, WAY>::LANES * O::HINTS.loaded_bytes,
                size_of::<F::Partial>(),
                [outputs.count, items.count],
                Self::IS_LIGHT.then(|| grid.multiprocessors()),
            ),
            _ => tuning::team_across(
                Self::PACKET * size_of::<O::Item>(),
                [outputs.count, items.count],
                grid.multiprocessors(),
            ),
        };
        let (Partition { mut source, kept, reduced }, tiles) =
            (*input, Divisor::new(outputs.count.div_ceil(team.per_block())));
        tuning::share(&mut source);
        let stretches = items.count.div_ceil(rounds * team.threads()).max(1);
        let pass = Self {
            source,
            reducer,
            kept,
            reduced,
            outputs,
            items,
            slabs,
            team,
            rounds,
            stretches,
            tiles,
            target,
        };
        // SAFETY: the pass fills whichever target it is given.
        unsafe {
            target.by_way_of(grid, reducer, stretches, &|target| {
                grid.launch(
                    &Self { target, ..pass },
                    tiles.get() * stretches,
                    target.bytes::<O::Item, F>(),
                )
            })
        }
    }

    /// The index at which one of these cells starts. The last axis has packets of this length.
    #[inline(always)]
    fn start(cells: &Cells<O::Rank>, cell: usize, packet: usize) -> O::Rank {
        let at = if Self::INDEX_BITS != NARROW {
            cells.unravel.index(cell)
        } else {
            cells.unravel.index_narrow(cell)
        };
        let last = O::Rank::N.wrapping_sub(1);
        at.with(last, at.on(last).wrapping_mul(packet) & Self::INDEX_BITS)
    }

    /// The first cell of a member in a stretch, the step to its next, and where they end.
    #[inline(always)]
    fn turns(&self, stretch: usize, threads: usize, member: usize) -> (usize, usize, usize) {
        if WAY <= ACROSS {
            // Stretches of words take turns, so that blocks which run together read neighbours.
            let step = self.stretches.wrapping_mul(threads);
            return (stretch.wrapping_mul(threads) | member, step, self.items.count);
        }
        let len = self.rounds.wrapping_mul(threads);
        let first = stretch.wrapping_mul(len) | member;
        (first, threads, first.wrapping_add(len).min(self.items.count))
    }

    /// The lanes that start at an output and an item.
    #[inline(always)]
    fn cursor(
        &self,
        output: O::Rank,
        item: O::Rank,
    ) -> (Cursor<O::Rank, ReduceMode<O, F::Partial, WAY>>, usize) {
        let (axis, [cut, other]) =
            (self.slabs.axis, if WAY == SHORT { [output, item] } else { [item, output] });
        let (at, step, last_group) =
            self.slabs.locate(cut.on(axis), (Self::GROUPS, Self::SWEEPS), Self::INDEX_BITS);
        let cursor = Cursor::grouped(
            Rank::from_fn(|k| cut.with(axis, at)[k] | other[k]),
            O::Rank::ZERO.with(axis, step),
            last_group,
            Self::INDEX_BITS,
        );
        (cursor, last_group)
    }

    /// The position of the item at `index` among those of its output.
    #[inline(always)]
    fn position(&self, index: O::Rank) -> usize {
        let own = Rank::from_fn(|k| if self.reduced[k] == 1 { 0 } else { index[k] });
        shape::ravel(own, self.reduced)
    }
}

impl<O: Op, F: Reducer<O::Item>, const WAY: u8> Kernel for ReduceKernel<O, F, WAY> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reducing kernel, teams of {}", self.team.threads())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (identity, last) = (self.reducer.identity(), O::Rank::N.wrapping_sub(1));
        let combine = |a, b| self.reducer.combine(a, b);
        let team = if WAY == SHORT { Team { stride_log2: 0, len_log2: 0 } } else { self.team };
        let each_output = |f: &mut dyn FnMut(usize)| {
            ReduceMode::<O, F::Partial, WAY>::each(|lane| {
                if lane < Self::OUTPUTS {
                    f(lane)
                }
            });
        };
        // SAFETY: nothing has run yet that could panic.
        let shared = unsafe { block::TeamTotals::new(thread, team, identity, Self::OUTPUTS) };

        let (stretch, tile) = self.tiles.div_rem_narrow(thread.block_idx_x());
        let (seat, member) = team.locate(thread);
        let cell = tile.wrapping_mul(team.per_block()) | seat;
        let output = Self::start(&self.outputs, cell, if WAY == ACROSS { Self::PACKET } else { 1 });
        let is_inside = cell < self.outputs.count;

        let mut totals = [identity; 16];
        let (mut passed, step, end) = self.turns(stretch, team.threads(), member);
        let end = if is_inside { end } else { 0 };
        while below(passed, end, Self::INDEX_BITS) {
            let item = if Self::SWEEPS { self.items.count.wrapping_add(!passed) } else { passed };
            let first = Self::start(&self.items, item, if WAY == ALONG { Self::PACKET } else { 1 });
            let (cursor, last_group) = self.cursor(output, first);
            // SAFETY: the cells lie within the shape, and groups past the last repeat it.
            let (values, mut round) = (unsafe { self.source.lanes(cursor) }, [identity; 16]);
            let mut fold = |last_group: usize| {
                let mut packet = identity;
                ReduceMode::<O, F::Partial, WAY>::each(|lane| {
                    let (item, position, k) =
                        (values(lane), self.position(cursor.index(lane)), lane % Self::OUTPUTS);
                    let (within, counts) = (
                        lane % Self::PACKET,
                        lane < Self::PACKET || lane / Self::PACKET <= last_group,
                    );
                    if WAY == ALONG {
                        packet = if within == 0 {
                            self.reducer.lift(item, position)
                        } else {
                            self.reducer.append((packet, within), item, position)
                        };
                        if within + 1 == Self::PACKET && counts {
                            round[0] =
                                if lane == within { packet } else { combine(round[0], packet) };
                        }
                    } else if lane == k {
                        round[k] = self.reducer.lift(item, position);
                    } else if counts {
                        round[k] =
                            self.reducer.append((round[k], lane / Self::OUTPUTS), item, position);
                    }
                });
            };
            // Large partial results take so long to combine that a whole round is worth code with no tests.
            let most = Self::GROUPS - 1;
            if const { size_of::<F::Partial>() > 8 && WAY <= ACROSS } && last_group >= most {
                fold(most)
            } else {
                fold(last_group)
            }
            each_output(&mut |k| totals[k] = combine(totals[k], round[k]));
            passed = passed.wrapping_add(step);
        }
        if WAY == ALONG && stretch == 0 && is_inside {
            // Only an output with one row of items has a tail.
            let width = self.reduced.on(last);
            let mut column = (width & Self::PACKET.wrapping_neg()).wrapping_add(member);
            while column < width {
                let index = output.with(last, column);
                // SAFETY: the index lies within the shape.
                let item = unsafe { self.source.get(index) };
                totals[0] = combine(totals[0], self.reducer.lift(item, self.position(index)));
                column = column.wrapping_add(team.threads());
            }
        }

        let (places, last_group) = self.cursor(output, O::Rank::ZERO);
        // SAFETY: each value is offered before the finish, and a team has its own outputs.
        unsafe {
            each_output(&mut |k| shared.offer(thread, k, totals[k], combine));
            shared.finish(thread, combine, |k, total| {
                if is_inside && (WAY != SHORT || k <= last_group) {
                    self.target.write(
                        &self.reducer,
                        stretch,
                        shape::ravel(places.index(k), self.kept),
                        total,
                    );
                }
            });
        }
    }
}

/// Queues a reduction whose results have rank `Q`. At rank 0, two of the kernels are not built.
///
/// # Safety
/// The input's views are at the grid's home. `address` has room there for its outputs, of which
/// there is at least one, and nothing else uses that or `fills`, which a panic zeroes.
///
/// # Errors
/// If the grid fails.
pub unsafe fn reduce<Q: Rank, G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    (address, fills): (usize, Range<usize>),
) -> Result<(), G::Error> {
    const { assert!(size_of::<F::Partial>() <= 128, "a reduction holds at most 128 bytes") };
    let (count, width) = (input.items(), input.source.shape.as_ref().last().map_or(1, |&len| len));
    let (along, across) =
        (ReduceKernel::<O, F, ALONG>::PACKET, ReduceKernel::<O, F, ACROSS>::PACKET);
    let target = Target::results(address, input.outputs(), count, fills);
    let is_narrow = count.max(input.outputs()) <= NARROW;
    let has_packets = width >= 4 * along && (width.is_multiple_of(along) || width == count);
    // SAFETY: promised by the caller. Each way is given only shapes that it can cover.
    unsafe {
        if const { Q::N > 0 } {
            if is_narrow && !input.is_along() && width > 1 && width.is_multiple_of(across) {
                return ReduceKernel::<O, F, ACROSS>::queue(grid, input, reducer, target);
            } else if is_narrow && count <= if input.is_along() { 16 } else { 4 } {
                return ReduceKernel::<O, F, SHORT>::queue(grid, input, reducer, target);
            }
        }
        if is_narrow && input.is_along() && has_packets {
            return ReduceKernel::<O, F, ALONG>::queue(grid, input, reducer, target);
        }
        ReduceKernel::<O, F, SINGLE>::queue(grid, input, reducer, target)
    }
}

/// [`reduce`], of an input in which binding has fused some stages as loops.
///
/// # Safety
/// As for that.
///
/// # Errors
/// If the grid fails.
pub unsafe fn reduce_loops<Q: Rank, G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    (address, fills): (usize, Range<usize>),
) -> Result<(), G::Error> {
    let input = input.tuned::<ByLoops>();
    // SAFETY: promised by the caller. Single elements cover any shape.
    unsafe {
        if const { Q::N > 0 }
            && let Some(kernel) = SerialKernel::new(&input, reducer, address)
        {
            return grid.launch(&kernel, kernel.blocks(), fills);
        }
        let target = Target::results(address, input.outputs(), input.items(), fills);
        ReduceKernel::<_, F, LOOPS>::queue(grid, &input, reducer, target)
    }
}
