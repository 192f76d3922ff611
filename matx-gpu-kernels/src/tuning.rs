//! The choices that affect only speed, as pure functions of sizes.

use matx_core::engine::{Motion, NARROW, Reads, Source};
use matx_core::{Op, Rank};

use crate::BLOCK_THREADS;
use crate::block::Team;
use crate::entry::MOST_SHARED_BYTES;
use crate::intrinsics::WARP_THREADS;

/// What is known of an expression at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The fewest elements with which the destination fills 16-byte words.
    pub full_packet: usize,
    /// The bytes loaded ahead for an element.
    pub loaded_bytes: usize,
    /// The bytes stored for an element.
    pub stored_bytes: usize,
    /// Whether some leaf computes its value from the index, and so may gather.
    pub computed: bool,
}

/// The most bytes of one packet that a thread holds, beyond which registers limit occupancy.
const MAX_PACKET_BYTES: usize = 128;

/// The bytes that each thread must have in flight to keep memory busy.
const BYTES_IN_FLIGHT: usize = 32;

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Work {
    const fn held_bytes(self) -> usize {
        max(1, max(self.loaded_bytes, self.stored_bytes))
    }

    /// The neighbours in a packet, where the destination takes whole words.
    pub const fn packet(self) -> usize {
        // If all reads are gathered, longer packets spread those of a warp over too many cache lines.
        let most = if self.computed && self.loaded_bytes == 0 { 4 } else { 16 };
        let mut packet = self.full_packet;
        while packet > most || packet > 1 && packet * self.held_bytes() > MAX_PACKET_BYTES {
            packet /= 2;
        }
        packet
    }

    /// Whether the kernel gets a variant for contiguous and aligned views. Testing a view's layout takes
    /// a thread a dozen instructions, which matters if it has many views and few elements.
    pub const fn guesses_words(self) -> bool {
        !self.computed && self.loaded_bytes * self.packet() > BYTES_IN_FLIGHT
    }

    /// The tile for gathered reads, which is the one that can be known at compile time.
    pub const fn usual_tile(self, has_words: bool) -> Option<Tile> {
        // Stores of less than 16 bytes need wider warps to fill cache lines.
        let warp_width_log2 = if has_words && self.packet() == self.full_packet { 3 } else { 4 };
        if self.computed { Some(Tile { warp_width_log2, width_log2: 5 }) } else { None }
    }

    /// The packets of this length that one thread computes.
    pub const fn groups(self, packet: usize) -> usize {
        // Whatever a closure gathers is taken to be as large as what it stores.
        let gathers = self.computed || self.loaded_bytes == 0;
        let bytes = if gathers { self.held_bytes() } else { self.loaded_bytes };
        let most = match (gathers, packet) {
            (true, 1) => 4,
            (true, _) | (false, 1) => 8,
            (false, _) => 16,
        };
        // A packet with a little more than enough has a third operand, and of three, some are often
        // broadcast. Those come from the cache, and do not keep memory busy.
        let may_broadcast = !gathers && packet > 1 && packet * bytes > BYTES_IN_FLIGHT;
        let enough = if may_broadcast { 2 * BYTES_IN_FLIGHT } else { BYTES_IN_FLIGHT };
        let mut groups = 1;
        while groups * packet * bytes < enough
            && groups * packet < most
            && 2 * groups * packet * self.held_bytes() <= MAX_PACKET_BYTES
        {
            groups *= 2;
        }
        groups
    }
}

/// A block's threads as a rectangle, made of warps that are rectangles too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// A warp is `2^warp_width_log2` threads wide.
    pub warp_width_log2: u32,
    /// A block is `2^width_log2` threads wide.
    pub width_log2: u32,
}

/// The tile for a grid of threads, or `None` if they should follow each other along rows.
///
/// A tile lets threads in neighbouring rows share the cache lines of a transposed or gathered read.
pub fn tile(
    work: Work,
    reads: Reads,
    has_words: bool,
    rows: usize,
    columns: usize,
) -> Option<Tile> {
    let tile = match (reads.transposed, has_words) {
        (true, true) => Tile { warp_width_log2: 2, width_log2: 3 },
        // Single elements need wide warps, or their stores fill no sector.
        (true, false) => Tile { warp_width_log2: 5, width_log2: 6 },
        // A texture unit takes four lanes at once, and is fastest when they make a square.
        (false, true) if work.computed && reads.textured => {
            Tile { warp_width_log2: 1, width_log2: 4 }
        }
        (false, _) => work.usual_tile(has_words)?,
    };
    // Where tiles hang far over the edges, too many threads would idle.
    let width = 1 << tile.width_log2;
    let large = columns >= 4 * width && rows >= 4 * (BLOCK_THREADS / width);
    // Places in tiles are worked out in 32 bits.
    (large && rows.max(columns) <= NARROW).then_some(tile)
}

/// The neighbours in a packet, and the packets, that a thread of a reduction loads at once.
/// `held_bytes` is what it keeps for each neighbour between loads.
pub const fn reduction_lanes(
    full_packet: usize,
    loaded_bytes: usize,
    held_bytes: usize,
) -> (usize, usize) {
    // An expression that loads nothing ahead is taken to gather four bytes.
    let (mut packet, bytes) = if loaded_bytes == 0 { (4, 16) } else { (full_packet, loaded_bytes) };
    while packet > 1 && (packet * bytes > MAX_PACKET_BYTES || packet * held_bytes > 64) {
        packet /= 2;
    }
    let mut groups = 1;
    while groups * packet * bytes < 2 * BYTES_IN_FLIGHT && groups * packet < 16 {
        groups *= 2;
    }
    (packet, groups)
}

/// The bytes of each row that a block reads, when it reduces across rows.
const STRIP_BYTES: usize = 256;

/// The most loads that a thread of a reduction makes in turn. Their sum is a plain running one.
const MAX_ROUNDS: usize = 32;

/// The threads that share an output whose own cells are neighbours in memory, and how many rounds
/// each makes. A round loads `round_bytes`.
///
/// Blocks are brief, since otherwise the last ones of a grid would run alone for long. But those of a kernel
/// that is light enough for so many `multiprocessors` to hold them all at once finish together.
pub fn team_along(
    round_bytes: usize,
    partial_bytes: usize,
    [outputs, item_cells]: [usize; 2],
    multiprocessors: Option<usize>,
) -> (Team, usize) {
    // Narrow items and large partial results need more rounds to outweigh the work of combining a team's results.
    let fewest = (4 * BYTES_IN_FLIGHT / round_bytes.max(BYTES_IN_FLIGHT / 2))
        .max(if partial_bytes > 8 { 4 } else { 2 });
    let enough = item_cells.div_ceil(fewest).next_power_of_two();
    let len = enough.max(item_cells.next_power_of_two().min(WARP_THREADS)).min(BLOCK_THREADS);
    let all = item_cells.div_ceil(len).max(1);
    let at_once = multiprocessors.map_or(0, |count| blocks_at_once(count) / outputs);
    let rounds = if all <= MAX_ROUNDS / 2 {
        all
    } else if at_once >= 16 && all <= at_once * MAX_ROUNDS {
        all.div_ceil(at_once).max(fewest)
    } else {
        // Longer stretches leave less to merge, and pay once there are still blocks to spare.
        (all / 4096).clamp(2 * fewest, 4 * fewest)
    };
    (Team { stride_log2: 0, len_log2: len.ilog2() }, rounds)
}

/// The blocks of a reduction that are taken to run at once.
fn blocks_at_once(multiprocessors: usize) -> usize {
    4 * multiprocessors
}

/// [`team_along`] for outputs that are neighbours in memory.
///
/// Each block leaves a row of partial results, so they are few: if possible, all run at once.
pub fn team_across(
    cell_bytes: usize,
    [output_cells, item_cells]: [usize; 2],
    multiprocessors: usize,
) -> (Team, usize) {
    let at_once = BLOCK_THREADS * blocks_at_once(multiprocessors);
    let rounds = output_cells.saturating_mul(item_cells).div_ceil(at_once).clamp(8, MAX_ROUNDS);
    let strip = (STRIP_BYTES / cell_bytes.max(4)).next_power_of_two().max(4);
    let most = BLOCK_THREADS / output_cells.next_power_of_two().min(strip);
    let len = item_cells.div_ceil(rounds).next_power_of_two().min(most);
    let all = item_cells.div_ceil(len).max(1);
    let team = Team { stride_log2: (BLOCK_THREADS / len).ilog2(), len_log2: len.ilog2() };
    // Stretches of equal length finish together.
    (team, if all <= MAX_ROUNDS / 2 { all } else { all.div_ceil(all.div_ceil(rounds)) })
}

/// The most partial results that one thread merges.
pub const MERGED: usize = 32;

/// The threads that share an output, to merge this many partial results of each.
pub fn merge_team(outputs: usize, partials: usize) -> Team {
    let most = BLOCK_THREADS / outputs.next_power_of_two().min(WARP_THREADS / 4);
    let len = partials.div_ceil(2).next_power_of_two().min(most);
    Team { stride_log2: (BLOCK_THREADS / len).ilog2(), len_log2: len.ilog2() }
}

/// Has equal subtrees share their values, if the run is so long that the host's time to find them is hidden.
pub fn share<O: Op, R: Rank>(source: &mut Source<O, R>) {
    if const { O::HINTS.repeats } && source.shape.as_ref().iter().product::<usize>() >= 1 << 19 {
        source.share(Motion::ANY);
    }
}

/// The packets that a thread holds of a row, if it keeps this many bytes for each element.
pub const fn row_groups(packet: usize, held_bytes: usize) -> usize {
    let lanes = 1 << ((MAX_PACKET_BYTES / max(held_bytes, 4)) | 2).ilog2();
    max(lanes / packet, 1)
}

/// The threads of a block that share one of so many rows of so many packets, so that each holds at most
/// `most_groups` if a block can.
pub fn row_threads([rows, cells]: [usize; 2], packet: usize, most_groups: usize) -> usize {
    // Eight neighbours read whole cache lines, which pays unless each is then left with little to do.
    let neighbours = cells.div_ceil(if packet > 1 { 2 } else { 6 }).min(8);
    // Few rows are done sooner by more threads.
    let filling = cells.min((1 << 15) / rows);
    cells.div_ceil(most_groups).max(neighbours).max(filling).next_power_of_two().min(BLOCK_THREADS)
}

/// The neighbours in a packet of a scan whose partial results have this size.
pub const fn scan_packet(partial_bytes: usize) -> usize {
    match partial_bytes {
        ..=8 => 4,
        9..=16 => 2,
        _ => 1,
    }
}

/// The packets that a thread of a scan holds.
pub const fn scan_groups(
    packet: usize,
    partial_bytes: usize,
    loaded_bytes: usize,
    computed: bool,
) -> usize {
    let least_bytes = if computed { 16 } else { 4 };
    row_groups(packet, max(max(partial_bytes, loaded_bytes / 2), least_bytes))
}

/// For so many lines of so many cells, of which so many are `neighbours` in memory: the lanes of a warp that
/// share a line, the warps that do, and the cells of a thread, which are at most `most`.
pub fn scan_tile(
    [lines, cells]: [usize; 2],
    neighbours: usize,
    most: usize,
    packet: usize,
) -> (usize, usize, usize) {
    let longest = WARP_THREADS / neighbours.next_power_of_two().min(WARP_THREADS);
    let threads = row_threads([lines, cells], packet, most);
    let run = threads.min(longest);
    let parts = cells
        .div_ceil(run * most)
        .next_power_of_two()
        .max(threads / WARP_THREADS)
        .min(BLOCK_THREADS / WARP_THREADS);
    (run, parts, cells.div_ceil(run * parts).min(most))
}

/// How the blocks of a histogram or a scatter share its items.
pub(crate) struct Sweeping {
    pub items_per_block: usize,
    /// The spots that a block holds, and the copies of each, unless it has only a cache.
    pub spots: Option<[usize; 2]>,
}

/// That of so many items, whose spots have so many bytes. `reach` gives the spots of some neighbouring items.
pub(crate) fn sweep(
    [items, spot_bytes]: [usize; 2],
    multiprocessors: usize,
    reach: &dyn Fn(usize) -> usize,
) -> Sweeping {
    const LEAST: usize = 1 << 12;
    // More blocks would queue longer at the end, to add their totals to the same cells.
    let whole = [(32 << 10, 4), (MOST_SHARED_BYTES, 3)].into_iter().find_map(|(bytes, blocks)| {
        let even = items.div_ceil(blocks * multiprocessors).next_multiple_of(LEAST).min(1 << 30);
        let halves = core::iter::successors(Some(even), |&chunk| {
            (chunk > LEAST).then(|| (chunk / 2).next_multiple_of(LEAST))
        });
        let room = |chunk: usize| chunk.min(bytes / spot_bytes.max(1));
        let (chunk, spots) = halves
            .map(|chunk| (chunk, reach(chunk)))
            .find(|&(chunk, spots)| spots <= room(chunk))?;
        Some(Sweeping {
            items_per_block: chunk,
            spots: Some([spots, (room(chunk) / spots.max(1)).min(WARP_THREADS)]),
        })
    });
    // A multiprocessor holds five or seven caches. Each starts afresh often enough to follow the data.
    let items_per_block =
        items.div_ceil(14 * multiprocessors).next_multiple_of(BLOCK_THREADS).min(1 << 16);
    whole.unwrap_or(Sweeping { items_per_block, spots: None })
}

/// The items of each chunk into which lines are cut, so that `blocks` at a time have even work. It is a multiple
/// of `unit`, and a 32-bit count holds it.
pub(crate) fn line_chunk([lines, len]: [usize; 2], blocks: usize, unit: usize) -> usize {
    let chunks = if 8 * lines <= blocks { blocks / lines } else { (4 * blocks).div_ceil(lines) };
    len.div_ceil(chunks).min(1 << 30).next_multiple_of(unit)
}
