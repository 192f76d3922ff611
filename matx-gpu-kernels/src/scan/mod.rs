//! Running totals along an axis, from one read of the input.
//!
//! A block holds a tile of some lines in its registers. A line's share of it is a run of lanes in each of
//! some warps. If lines have several tiles, each block posts its totals on a `Board`, and looks there for
//! those before it. It waits only so long: a block that is late may never have started, or have panicked.
//! It then does that block's work, up to the posting, and looks again.

mod tile;

use core::fmt;
use core::marker::PhantomData;

use matx_core::engine::{Access, Divisor, Home, Mode, Partition, Sink, Source, Strided, Unravel};
use matx_core::reducers::Reducer;
use matx_core::views::Layout;
use matx_core::{Op, Rank, ensure};

use crate::block::Relay;
use crate::board::{Board, MOST_TILES};
use crate::grid::{Grid, filled};
use crate::intrinsics::Thread;
use crate::tiling::CountedGroups;
use crate::{BLOCK_THREADS, Kernel, tuning};

/// A thread's share of a tile, for partial results of type `P`.
struct Share<O, P, const WORDS: bool>(PhantomData<(O, P)>);

impl<O: Op, P, const WORDS: bool> Share<O, P, WORDS> {
    const PACKET: usize = if WORDS { tuning::scan_packet(size_of::<P>()) } else { 1 };
    const GROUPS: usize = tuning::scan_groups(
        Self::PACKET,
        size_of::<P>(),
        O::HINTS.distinct_bytes(),
        O::HINTS.computed,
    );
}

/// For the share `K`. Unless it holds the `WHOLE` of that, it takes a packet at a time.
struct ScanMode<K, const WHOLE: bool>(PhantomData<K>);

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<O: Op, P, const WORDS: bool, const WHOLE: bool> Mode
    for ScanMode<Share<O, P, WORDS>, WHOLE>
{
    const PACKET: usize = Share::<O, P, WORDS>::PACKET;
    const GROUPS: usize = if WHOLE { Share::<O, P, WORDS>::GROUPS } else { 1 };
    const ACCESS: Access = if WORDS && WHOLE { Access::Words } else { Access::Elements };
    const SHARES: bool = O::HINTS.repeats;
    const IS_TAILORED: bool = WHOLE;
    type Array<V: Copy> = [V; 32];
    type Team = CountedGroups;
}

/// Scans in aligned words along the last axis if `WORDS`, and otherwise in single elements along any.
struct ScanKernel<O: Op, F: Reducer<O::Item>, const WORDS: bool> {
    source: Source<O, O::Rank>,
    reducer: F,
    results: Strided<F::Output, O::Rank>,
    board: Board<F::Partial>,
    axis: usize,
    /// The packets in a line.
    cells: usize,
    starts: Unravel<O::Rank>,
    lines: usize,
    /// The blocks that it takes to cover a tile of every line.
    abreast: Divisor,
    /// A run has `2^run_log2` lanes, and a tile `2^parts_log2` runs.
    run_log2: usize,
    parts_log2: usize,
    groups: usize,
    /// 1 if a line has several tiles. A tile then has a run in every warp.
    has_board: usize,
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> ScanKernel<O, F, WORDS> {
    const PACKET: usize = Share::<O, F::Partial, WORDS>::PACKET;
    const GROUPS: usize = Share::<O, F::Partial, WORDS>::GROUPS;

    /// # Safety
    /// As for [`scan`], and if `WORDS`, lines are of whole packets, which the results take.
    unsafe fn queue<G: Grid>(
        grid: &G,
        input: &Partition<O>,
        reducer: F,
        results: Strided<F::Output, O::Rank>,
    ) -> Result<(), G::Error> {
        let (Partition { mut source, kept, reduced }, lines, len) =
            (*input, input.outputs(), input.items());
        let axis = (0..O::Rank::N).find(|&k| reduced[k] != 1).unwrap_or(O::Rank::N);
        let (cells, neighbours) = (len / Self::PACKET, kept.as_ref().iter().skip(axis).product());
        let (run, parts, groups) =
            tuning::scan_tile([lines, cells], neighbours, Self::GROUPS, Self::PACKET);
        let (tiles, abreast) =
            (cells.div_ceil(run * parts * groups), lines.div_ceil(BLOCK_THREADS / (run * parts)));
        ensure!(
            tiles <= MOST_TILES,
            "a GPU scans at most {} of these items in a line, not {len}",
            len / tiles * MOST_TILES
        );
        let (_memory, board) = Board::new(grid, [lines, tiles, run])?;
        tuning::share(&mut source);
        let kernel = Self {
            source,
            reducer,
            results,
            board,
            axis,
            cells,
            starts: Unravel::new(kept),
            lines,
            abreast: Divisor::new(abreast),
            run_log2: run.ilog2() as usize,
            parts_log2: parts.ilog2() as usize,
            groups,
            has_board: usize::from(tiles > 1),
        };
        // SAFETY: promised by the caller, and the board is kept until this is queued.
        unsafe {
            grid.launch(
                &kernel,
                tiles * abreast,
                filled::<F::Output>(results.layout.origin[0], lines * len),
            )
        }
    }
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> Kernel for ScanKernel<O, F, WORDS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = 1 << (self.run_log2 + self.parts_log2);
        write!(
            f,
            "scanning kernel, teams of {threads}, {} x {} elements a thread",
            self.groups,
            Self::PACKET
        )
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        // Blocks spend much of their time waiting, and only looking back takes many registers.
        if const { O::HINTS.is_cheap() && O::HINTS.loaded_bytes <= 8 && size_of::<F::Partial>() <= 8 }
        {
            thread.leave_room_for(if WORDS { 4 } else { 3 });
        }
        // SAFETY: nothing has run yet that could panic, and the caller promises the rest.
        unsafe { self.scan(thread, &mut Relay::new(thread)) };
    }
}

/// Queues a scan along the one reduced axis of `input`.
///
/// # Safety
/// The input is prepared and not empty, and its views are at the grid's home. `address` has room there
/// for a result for each item, and nothing else uses that.
///
/// # Errors
/// If the grid fails.
pub unsafe fn scan<G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    address: usize,
) -> Result<(), G::Error> {
    const { assert!(size_of::<F::Partial>() <= 128, "a scan holds at most 128 bytes") };
    let (shape, packet) = (input.source.shape, ScanKernel::<O, F, true>::PACKET);
    let results = Strided::new(Layout::packed(address, shape, size_of::<F::Output>()), Home::HOST);
    let width = input.reduced.on(O::Rank::N.wrapping_sub(1));
    // SAFETY: promised by the caller.
    unsafe {
        if const { ScanKernel::<O, F, true>::PACKET > 1 }
            && width > 1
            && width.is_multiple_of(packet)
            && results.takes_words(shape, packet, 0)
        {
            return ScanKernel::<O, F, true>::queue(grid, input, reducer, results);
        }
        ScanKernel::<O, F, false>::queue(grid, input, reducer, results)
    }
}
