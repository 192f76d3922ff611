//! Which results each block takes, and how it lays out its shared memory.

use matx_core::Rank;
use matx_core::engine::{Divisor, Unravel};
use matx_core::windows::{CHUNK, Planes, with_last};

use super::across::RUN;
use crate::BLOCK_THREADS;
use crate::entry::MOST_SHARED_BYTES;
use crate::intrinsics::Thread;
use crate::tailored::{share, shared, small};

/// What a window asks of a tile. Lengths are of slices, rows and columns.
#[derive(Clone, Copy)]
pub(super) struct Need {
    /// Those of each array of a batch.
    pub results: [usize; 3],
    pub arrays: usize,
    /// That of a window.
    pub size: [usize; 3],
    /// From one window to the next.
    pub step: [usize; 3],
    /// The columns that are loaded before the first window.
    pub skew: usize,
    /// The columns that are loaded at once.
    pub packet: usize,
    /// The planes of the input, and the bytes of their words.
    pub raw: [usize; 2],
    /// The same for the results of a first pass.
    pub mid: Option<[usize; 2]>,
    pub weight_bytes: usize,
    /// The results of one thread.
    pub smallest: [usize; 3],
    pub multiprocessors: usize,
}

/// Planes in shared memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    offset: usize,
    pitches: [usize; 3],
}

impl Region {
    /// One that starts at `offset`, and where it ends.
    fn new(
        offset: usize,
        [planes, unit]: [usize; 2],
        [depth, height, width]: [usize; 3],
    ) -> (Self, usize) {
        // With an odd number of 16-byte words, the same column of eight rows is in different banks.
        let row = (width * unit).next_multiple_of(16) | 16;
        let pitches = [depth * height * row, height * row, row];
        (Region { offset, pitches }, offset + planes * pitches[0])
    }

    /// The bytes from the start of shared memory to a row of the first plane.
    #[inline(always)]
    pub fn offset(&self, slice: u32, row: u32) -> u32 {
        let within = slice
            .wrapping_mul(small(self.pitches[1]))
            .wrapping_add(row.wrapping_mul(small(self.pitches[2])));
        small(self.offset).wrapping_add(within)
    }

    #[inline(always)]
    pub fn at<P: Copy>(&self, thread: impl Thread) -> Planes<P> {
        let start = shared(thread).wrapping_add((small(self.offset) & !15) as usize);
        Planes::new(start, Rank::from_fn(|k| small(self.pitches[k]) as usize), true)
    }
}

/// A block's shared memory: the weights, the results of a first pass, and the input.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub mid: Region,
    pub raw: Region,
    /// The rows of a whole tile of the input.
    pub rows: usize,
    pub bytes: usize,
}

/// The shared memory with which four blocks fit a multiprocessor of the largest GPUs.
const QUARTER_BYTES: usize = 55 << 10;
/// The bytes of input in a tile, if the array has enough, and so those that a block has in flight.
const TILE_BYTES: usize = 16 << 10;
/// The fewest results in one, since each thread does several.
const TILE_RESULTS: usize = 16 * BLOCK_THREADS;

impl Need {
    /// The input of a tile.
    pub fn loaded(&self, tile: [usize; 3]) -> [usize; 3] {
        let [depth, height, width] = Rank::from_fn(|k| (tile[k] - 1) * self.step[k] + self.size[k]);
        [depth, height, (self.skew + width).next_multiple_of(self.packet)]
    }

    fn room(&self, tile: [usize; 3]) -> Room {
        let (loaded, start) = (self.loaded(tile), self.weight_bytes.next_multiple_of(16));
        let (mid, end) = match self.mid {
            Some(words) => Region::new(start, words, [loaded[0], loaded[1], tile[2]]),
            None => (Region::default(), start),
        };
        let (raw, bytes) = Region::new(end, self.raw, loaded);
        // Folds read a little past each.
        let slack = self.mid.map_or(0, |_| 2 * CHUNK * self.raw[1]);
        let bytes = (bytes + slack).max(end + CHUNK * mid.pitches[2]);
        Room { mid, raw, rows: loaded[1], bytes }
    }

    /// The elements that are read for each result, if each row costs so many more.
    fn cost(&self, tile: [usize; 3], more: usize) -> f32 {
        let along = |k: usize| {
            let results = tile[k].min(self.results[k]) * self.step[k];
            (results + self.size[k] - 1 + if k == 2 { more } else { 0 }) as f32 / results as f32
        };
        along(0) * along(1) * along(2)
    }

    /// Doubles whichever side saves the most, until the tile has so many results or all.
    fn grown(
        &self,
        mut tile: [usize; 3],
        wanted: usize,
        fits: impl Fn([usize; 3]) -> bool,
    ) -> [usize; 3] {
        // Each row's ends are parts of cache lines.
        let more = 64 / (self.raw[0] * self.raw[1]).clamp(1, 4);
        while tile.iter().product::<usize>() < wanted {
            let larger = (0..3)
                .rev()
                .filter(|&k| tile[k] < self.results[k])
                .map(|k| tile.with(k, 2 * tile[k]));
            let costed = larger
                .filter(|&larger| fits(larger))
                .map(|larger| (self.cost(larger, more), larger));
            let Some(best) = costed.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            tile = best.1;
        }
        tile
    }

    /// The best tile, if any fits.
    pub fn tile(&self) -> Option<([usize; 3], Room)> {
        let most =
            |results: usize| if results < TILE_RESULTS { MOST_SHARED_BYTES } else { QUARTER_BYTES };
        let fits = |tile: [usize; 3]| self.room(tile).bytes <= most(tile.iter().product());
        let narrowest = self.packet.max(self.mid.map_or(1, |_| RUN));
        let smallest = self.smallest.with(2, self.smallest[2].max(narrowest));
        let all = self.arrays * self.results.iter().product::<usize>();
        let large = TILE_BYTES / (self.raw[0] * self.raw[1]).max(1);
        let wanted = large.min(all / (8 * self.multiprocessors)).max(TILE_RESULTS);
        let tile = fits(smallest).then(|| self.grown(smallest, 1 << wanted.ilog2(), fits))?;
        Some((tile, self.room(tile)))
    }

    /// Whether a tile leaves most threads idle, or evaluates the input many times over.
    pub fn is_wasteful(&self, tile: [usize; 3]) -> bool {
        let is_whole = (0..3).all(|k| tile[k] >= self.results[k]);
        let threads = tile.iter().product::<usize>() / self.smallest.iter().product::<usize>();
        !is_whole && (threads < BLOCK_THREADS / 4 || self.cost(tile, 0) > 3.0)
    }

    /// The tile for threads with so many results each, which read through the cache.
    pub fn cached_tile(&self, lanes: usize) -> [usize; 3] {
        let need = Need { size: self.size.with(2, self.mid.map_or(self.size[2], |_| 1)), ..*self };
        // A warp keeps to one row.
        let widest = self.results[2].next_power_of_two().min(128).max(self.smallest[2]);
        need.grown(self.smallest.with(2, widest), lanes * BLOCK_THREADS, |_| true)
    }
}

/// A grid with a block for each tile of the last three axes.
#[derive(Clone, Copy)]
pub(super) struct Tiles<R: Rank> {
    /// The other axes, and then the tiles along those three.
    grid: Unravel<R>,
    blocks: usize,
    per_array: Divisor,
    /// The last tile along each of those, and its results.
    last: [[u32; 2]; 3],
    size_log2: [usize; 3],
}

/// One of those.
#[derive(Clone, Copy)]
pub(super) struct Tile<R> {
    /// Its index on the other axes.
    pub outer: R,
    /// The same, as a row-major position.
    pub batch: usize,
    /// How many tiles come before it along each of the last three.
    pub number: [u32; 3],
    /// Its first result.
    pub first: [usize; 3],
    /// The results that it has.
    pub len: [u32; 3],
    /// The results that it would have, away from the edge.
    pub size_log2: [u32; 3],
}

impl<R: Rank> Tiles<R> {
    /// Covers `shape`, with `results` for its last three axes. The tile's sides are powers of two.
    pub fn new(shape: R, results: [usize; 3], size: [usize; 3]) -> Self {
        let counts: [usize; 3] = Rank::from_fn(|k| results[k].div_ceil(size[k]));
        let grid = with_last(shape, counts);
        Tiles {
            grid: Unravel::new(grid),
            blocks: grid.as_ref().iter().product(),
            per_array: Divisor::new(counts.iter().product()),
            last: <[usize; 3]>::each(|k| {
                [counts[k] - 1, results[k] - (counts[k] - 1) * size[k]].map(|len| len as u32)
            }),
            size_log2: size.map(|len| len.ilog2() as usize),
        }
    }

    pub fn blocks(&self) -> usize {
        self.blocks
    }

    pub fn size(&self) -> [usize; 3] {
        self.size_log2.map(|log2| 1 << log2)
    }

    #[inline(always)]
    pub fn locate(&self, thread: impl Thread) -> Tile<R> {
        let outer = self.grid.index_narrow(thread.block_idx_x());
        let batch =
            if R::N > 3 { self.per_array.div_rem_narrow(thread.block_idx_x()).0 } else { 0 };
        let size_log2 =
            <[usize; 3]>::each(|k| if k + R::N >= 3 { small(self.size_log2[k]) } else { 0 });
        let number =
            <[usize; 3]>::each(|k| if k + R::N >= 3 { outer[k + R::N - 3] as u32 } else { 0 });
        let size = |k: usize| 1u32.wrapping_shl(size_log2[k]);
        let first = Rank::from_fn(|k| (number[k] as usize).wrapping_mul(size(k) as usize));
        let len = <[usize; 3]>::each(|k| {
            if k + R::N >= 3 && number[k] == self.last[k][0] { self.last[k][1] } else { size(k) }
        });
        Tile { outer, batch, number, first, len, size_log2 }
    }
}

impl<R: Rank> Tile<R> {
    /// The index in its array with these for the last three axes.
    #[inline(always)]
    pub fn index(&self, last: [usize; 3]) -> R {
        with_last(self.outer, last)
    }

    /// Cuts it into cells of so many rows and columns, both powers of two, and calls `work` with the first
    /// place of this thread's share of those that have results.
    #[inline(always)]
    pub fn each(&self, thread: impl Thread, cell: [u32; 2], mut work: impl FnMut([u32; 3])) {
        let [depth, height, width] = self.size_log2;
        let (down, across) = (
            height.wrapping_sub(cell[0].trailing_zeros()),
            width.wrapping_sub(cell[1].trailing_zeros()),
        );
        let low = |item: u32, bits: u32| item & !u32::MAX.wrapping_shl(bits);
        share(thread, 1u32.wrapping_shl(depth.wrapping_add(down).wrapping_add(across)), |item| {
            let slice = if R::N >= 3 { item.wrapping_shr(across.wrapping_add(down)) } else { 0 };
            let row = if R::N >= 2 {
                low(item.wrapping_shr(across), down).wrapping_mul(cell[0])
            } else {
                0
            };
            let column = low(item, across).wrapping_mul(cell[1]);
            if (slice < self.len[0]) & (row < self.len[1]) & (column < self.len[2]) {
                work([slice, row, column]);
            }
        });
    }
}
