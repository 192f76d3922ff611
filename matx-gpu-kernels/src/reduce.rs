//! Reductions over any set of axes.
//!
//! A team of threads takes one cell of outputs and a stretch of its items. If an output has more
//! items than that, the teams leave partial results, which are reduced in turn. The order of
//! combining is a tree that depends only on the shape, so sums are accurate and repeatable.

use core::marker::PhantomData;

use matx_core::engine::{Access, Cursor, Divisor, Mode, Partition, Source, Unravel};
use matx_core::reducers::{Merge, Reducer};
use matx_core::{Op, Rank, shape};

use crate::block::{self, Team};
use crate::grid::{Grid, element};
use crate::intrinsics::Thread;
use crate::{Kernel, tuning};

/// The last axis is reduced, and a packet's neighbours are items of one output.
const ALONG: u8 = 0;
/// The last axis is kept, and a packet's neighbours are items of neighbouring outputs.
const ACROSS: u8 = 1;
/// Single elements, for any layout.
const SINGLE: u8 = 2;
/// Each output has few items, so a thread takes several outputs whole.
const SHORT: u8 = 3;

struct Lanes<O, F, const WAY: u8>(PhantomData<(O, F)>);

impl<O: Op, F: Reducer<O::Item>, const WAY: u8> Lanes<O, F, WAY> {
    const SHAPE: (usize, usize) = match WAY {
        ALONG => tuning::reduction_lanes(O::PACKET, O::LOADED_BYTES, 0),
        ACROSS => tuning::reduction_lanes(O::PACKET, O::LOADED_BYTES, size_of::<F::Partial>()),
        SINGLE if O::LOADED_BYTES <= 16 => (1, 8),
        SHORT if size_of::<F::Partial>() <= 32 => (1, 4),
        _ => (1, 1),
    };
    /// The outputs that a thread works on. Lane `k` is an item of number `k % OUTPUTS`.
    const OUTPUTS: usize = match WAY {
        ACROSS => Self::SHAPE.0,
        SHORT => Self::SHAPE.1,
        _ => 1,
    };
}

// SAFETY: the packet is a power of two, and the default `each` checks for at most 16 lanes.
unsafe impl<O: Op, F: Reducer<O::Item>, const WAY: u8> Mode for Lanes<O, F, WAY> {
    const PACKET: usize = Self::SHAPE.0;
    const GROUPS: usize = Self::SHAPE.1;
    const ACCESS: Access = if WAY <= ACROSS { Access::Words } else { Access::Elements };
    type Array<T: Copy> = [T; 16];
}

/// A shape cut into cells, which are packets or single elements.
#[derive(Clone, Copy)]
struct Cells<R: Rank> {
    unravel: Unravel<R>,
    count: usize,
}

/// The longest axis of the items, or for `SHORT` of the outputs, cut into a slab for each group.
#[derive(Clone, Copy, Default)]
struct Slabs {
    axis: usize,
    /// The elements from one slab to the next, and in all slabs.
    step: usize,
    end: usize,
}

/// One pass of a reduction.
pub struct Reduce<O: Op, F, const WAY: u8> {
    source: Source<O, O::Rank>,
    reducer: F,
    kept: O::Rank,
    reduced: O::Rank,
    outputs: Cells<O::Rank>,
    items: Cells<O::Rank>,
    slabs: Slabs,
    team: Team,
    rounds: usize,
    /// The blocks that it takes to cover the outputs once.
    tiles: Divisor,
    /// The stretches that each output's items are cut into. With several, partial results are written.
    stretches: usize,
    address: usize,
    output_count: usize,
    item_count: usize,
}

impl<O: Op, F: Reducer<O::Item>, const WAY: u8> Reduce<O, F, WAY> {
    const PACKET: usize = Lanes::<O, F, WAY>::PACKET;
    const OUTPUTS: usize = Lanes::<O, F, WAY>::OUTPUTS;

    fn new(input: &Partition<O>, reducer: F, item_count: usize) -> Self {
        let (last, mut slabs) = (O::Rank::N.wrapping_sub(1), Slabs::default());
        let mut cut = |shape: O::Rank, packet: usize, has_slabs: bool| {
            let mut cells = shape.with(last, shape.on(last) / packet);
            if has_slabs && let Some(axis) = (0..O::Rank::N).max_by_key(|&k| cells[k]) {
                let (len, unit) = (cells[axis], if axis == last { packet } else { 1 });
                cells[axis] = len.div_ceil(Lanes::<O, F, WAY>::GROUPS);
                slabs = Slabs { axis, step: cells[axis] * unit, end: len * unit };
            }
            Cells { unravel: Unravel::new(cells), count: cells.as_ref().iter().product() }
        };
        let outputs = cut(input.kept, if WAY == ACROSS { Self::PACKET } else { 1 }, WAY == SHORT);
        let items = cut(input.reduced, if WAY == ALONG { Self::PACKET } else { 1 }, WAY != SHORT);
        let (team, rounds) = match WAY {
            SHORT => (Team { stride_log2: 0, len_log2: 0 }, items.count.max(1)),
            _ => tuning::reduction_team(input.is_along(), outputs.count, items.count),
        };
        Reduce {
            source: input.source,
            reducer,
            kept: input.kept,
            reduced: input.reduced,
            outputs,
            items,
            slabs,
            team,
            rounds,
            tiles: Divisor::new(outputs.count.div_ceil(team.per_block())),
            stretches: items.count.div_ceil(rounds * team.threads()).max(1),
            address: 0,
            output_count: input.outputs(),
            item_count,
        }
    }

    /// Queues the pass. Unless it has written the results to `address`, it returns its partial ones.
    ///
    /// # Safety
    /// As for [`reduce`].
    unsafe fn queue<G: Grid>(mut self, grid: &G, address: usize) -> Result<Partials<G>, G::Error> {
        let (rows, mut partials) = (self.stretches, None);
        self.address = address;
        if rows > 1 {
            let (memory, address) = grid.scratch::<F::Partial>(rows * self.output_count)?;
            (self.address, partials) = (address, Some((memory, address, rows)));
        }
        // SAFETY: it writes only the results or the scratch memory.
        unsafe { grid.launch(&self, self.tiles.get() * rows) }.map(|()| partials)
    }

    /// The lanes that start at an output and an item.
    #[inline(always)]
    fn cursor(&self, output: O::Rank, item: O::Rank) -> (Cursor<O::Rank, Lanes<O, F, WAY>>, usize) {
        let Slabs { axis, step, end } = self.slabs;
        let (at, mut last_group) = (if WAY == SHORT { output } else { item }.on(axis), 0);
        for group in 1..Lanes::<O, F, WAY>::GROUPS {
            last_group = if at.wrapping_add(group.wrapping_mul(step)) < end { group } else { last_group };
        }
        let start = Rank::from_fn(|k| output[k] | item[k]);
        (Cursor::grouped(start, O::Rank::ZERO.with(axis, step), last_group, usize::MAX), last_group)
    }

    /// What the item at `index` contributes.
    #[inline(always)]
    fn lift(&self, item: O::Item, index: O::Rank) -> F::Partial {
        let own = Rank::from_fn(|k| if self.reduced[k] == 1 { 0 } else { index[k] });
        self.reducer.lift(item, shape::ravel(own, self.reduced))
    }
}

/// The memory of a matrix of partial results, its address, and its rows.
type Partials<G> = Option<(<G as Grid>::Scratch, usize, usize)>;

impl<O: Op, F: Reducer<O::Item>, const WAY: u8> Kernel for Reduce<O, F, WAY> {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (identity, last) = (self.reducer.identity(), O::Rank::N.wrapping_sub(1));
        let combine = |a, b| self.reducer.combine(a, b);
        let team = if WAY == SHORT { Team { stride_log2: 0, len_log2: 0 } } else { self.team };
        let each_output = |f: &mut dyn FnMut(usize)| {
            Lanes::<O, F, WAY>::each(|lane| if lane < Self::OUTPUTS { f(lane) });
        };
        let mut shared = [None; 16];
        // SAFETY: nothing has run yet that could panic.
        each_output(&mut |k| unsafe {
            shared[k] = Some(block::Reduction::new(thread, team, identity, k, Self::OUTPUTS));
        });

        let (stretch, tile) = self.tiles.div_rem_narrow(thread.block_idx_x());
        let (seat, member) = team.locate(thread);
        let cell = tile.wrapping_mul(team.per_block()) | seat;
        let in_packets = |at: O::Rank, way| {
            if WAY == way { at.with(last, at.on(last).wrapping_mul(Self::PACKET)) } else { at }
        };
        let (output, is_inside) = (in_packets(self.outputs.unravel.index(cell), ACROSS), cell < self.outputs.count);

        let mut totals = [identity; 16];
        let stretch_len = self.rounds.wrapping_mul(team.threads());
        let mut item = stretch.wrapping_mul(stretch_len).wrapping_add(member);
        let end = item.wrapping_add(stretch_len).min(if is_inside { self.items.count } else { 0 });
        while item < end {
            let (cursor, last_group) = self.cursor(output, in_packets(self.items.unravel.index(item), ALONG));
            // SAFETY: the cells lie within the shape, and groups past the last repeat it.
            let (values, mut round) = (unsafe { self.source.lanes(cursor) }, [identity; 16]);
            Lanes::<O, F, WAY>::each(|lane| {
                let (lifted, k) = (self.lift(values(lane), cursor.index(lane)), lane % Self::OUTPUTS);
                let lifted = if lane / Self::PACKET <= last_group { lifted } else { identity };
                round[k] = if lane == k { lifted } else { combine(round[k], lifted) };
            });
            each_output(&mut |k| totals[k] = combine(totals[k], round[k]));
            item = item.wrapping_add(team.threads());
        }
        if WAY == ALONG && stretch == 0 && is_inside {
            // Only an output with one row of items has a tail.
            let width = self.reduced.on(last);
            let mut column = (width & Self::PACKET.wrapping_neg()).wrapping_add(member);
            while column < width {
                let index = output.with(last, column);
                // SAFETY: the index lies within the shape.
                totals[0] = combine(totals[0], self.lift(unsafe { self.source.get(index) }, index));
                column = column.wrapping_add(team.threads());
            }
        }

        let (places, last_group) = self.cursor(output, O::Rank::ZERO);
        each_output(&mut |k| {
            let total = shared[k].and_then(|shared| shared.finish(thread, totals[k], combine));
            let Some(total) = total.filter(|_| is_inside && (WAY != SHORT || k <= last_group)) else { return };
            let place = shape::ravel(places.index(k), self.kept);
            // SAFETY: this output of this stretch belongs to this team alone.
            unsafe {
                if self.stretches == 1 {
                    element::<F::Output>(self.address, place).write(self.reducer.finish(total, self.item_count));
                } else {
                    let place = stretch.wrapping_mul(self.output_count).wrapping_add(place);
                    element::<F::Partial>(self.address, place).write(total);
                }
            }
        });
    }
}

/// Queues a reduction whose results have rank `Q`. At rank 0, two of the kernels are not built.
///
/// # Safety
/// The input's views are at the grid's home. `address` has room there for its outputs, of which
/// there is at least one, and nothing else uses that.
///
/// # Errors
/// If the grid fails.
pub unsafe fn reduce<Q: Rank, G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    address: usize,
) -> Result<(), G::Error> {
    const { assert!(size_of::<F::Partial>() <= 128, "a reduction holds at most 128 bytes") };
    let (count, width) = (input.items(), input.source.shape.as_ref().last().map_or(1, |&len| len));
    let (along, across) = (Reduce::<O, F, ALONG>::PACKET, Reduce::<O, F, ACROSS>::PACKET);
    macro_rules! queue {
        ($way:ident) => {
            // SAFETY: promised by the caller. Each way is given only shapes that it can cover.
            unsafe { Reduce::<O, F, $way>::new(input, reducer, count).queue(grid, address)? }
        };
    }
    let mut partials = 'first: {
        if const { Q::N > 0 } {
            if !input.is_along() && width > 1 && width.is_multiple_of(across) {
                break 'first queue!(ACROSS);
            } else if count <= if input.is_along() { 16 } else { 4 } {
                break 'first queue!(SHORT);
            }
        }
        let has_packets = width >= 4 * along && (width.is_multiple_of(along) || width == count);
        if input.is_along() && has_packets { queue!(ALONG) } else { queue!(SINGLE) }
    };
    while let Some((_memory, from, rows)) = partials {
        // SAFETY: the pass before fills the scratch memory, which is kept until this one is queued.
        partials = unsafe {
            let input = Partition::of_partials(from, [rows, input.outputs()], grid.home())?;
            Reduce::<_, _, SINGLE>::new(&input, Merge::new(reducer), count).queue(grid, address)?
        };
    }
    Ok(())
}
