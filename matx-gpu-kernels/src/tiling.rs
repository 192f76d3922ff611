//! Which place in a shape each thread of a grid takes.

use matx_core::Rank;
use matx_core::engine::{Divisor, NARROW, RowTeam, speculate};

use crate::BLOCK_THREADS;
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tuning::Tile;

/// A grid with a thread for each index of a shape. The last axis gives the columns, and all others
/// together the rows.
#[derive(Clone, Copy)]
pub struct Tiling<R: Rank> {
    axes: R::Of<Divisor>,
    rows: usize,
    columns: usize,
    /// The threads in a row, or with a tile, the blocks.
    across: Divisor,
    tile: Option<Tile>,
    /// Whether that is the tile that `locate` is given as a constant.
    is_usual: bool,
    /// 1 if there is one row, and no tile. Otherwise 0.
    is_line: usize,
}

impl<R: Rank> Tiling<R> {
    /// Covers `shape`, in tiles or along its rows. `locate` must be given the same `usual`.
    pub fn new(shape: R, tile: Option<Tile>, usual: Option<Tile>) -> Self {
        let (&columns, outer) = shape.as_ref().split_last().unwrap_or((&1, &[]));
        let rows = outer.iter().product();
        let across = Divisor::new(columns.div_ceil(tile.map_or(1, |tile| 1 << tile.width_log2)));
        let axes = R::each(|k| Divisor::new(if k == 0 || k + 1 == R::N { 1 } else { shape[k] }));
        let is_line = usize::from(rows == 1 && tile.is_none());
        Tiling { axes, rows, columns, across, tile, is_usual: tile == usual, is_line }
    }

    /// The blocks in the grid.
    pub fn blocks(&self) -> usize {
        match self.tile {
            Some(tile) => self.rows.div_ceil(BLOCK_THREADS >> tile.width_log2) * self.across.get(),
            None => (self.rows * self.columns).div_ceil(BLOCK_THREADS),
        }
    }

    /// The tile in use.
    pub fn tile(&self) -> Option<Tile> {
        self.tile
    }

    /// The index of a thread, or `None` if it lies past the edge. `index_bits` is [`NARROW`] if the
    /// grid has fewer than 2^31 threads, and otherwise all bits. If `guess`, one row is likely. A `usual`
    /// tile, which is a constant, gets shorter code of its own.
    #[inline(always)]
    pub fn locate(
        &self,
        thread: impl Thread,
        index_bits: usize,
        guess: bool,
        usual: Option<Tile>,
    ) -> Option<R> {
        let narrow = index_bits == NARROW;
        let div_rem = |by: &Divisor, n| if narrow { by.div_rem_narrow(n) } else { by.div_rem(n) };
        let (block, id) = (thread.block_idx_x(), thread.thread_idx_x());
        let in_tile = |tile: Tile| {
            let (tile_row, tile_column) = div_rem(&self.across, block);
            let (y, x) = place_in(tile, id as u32);
            let height_log2 = BLOCK_THREADS.ilog2().wrapping_sub(tile.width_log2);
            let row = (tile_row as u32).wrapping_shl(height_log2) | y;
            (row as usize, ((tile_column as u32).wrapping_shl(tile.width_log2) | x) as usize)
        };
        let (mut row, column) = match (self.tile, usual) {
            _ if R::N < 2 || guess && speculate(self.is_line, !0, 1) == 1 => {
                (0, block.wrapping_mul(BLOCK_THREADS) | id)
            }
            (_, Some(usual)) if self.is_usual => in_tile(usual),
            (None, _) => div_rem(&self.across, block.wrapping_mul(BLOCK_THREADS) | id),
            (Some(tile), _) => in_tile(tile),
        };
        if !below(row, self.rows, index_bits) || !below(column, self.columns, index_bits) {
            return None;
        }
        let mut index = R::ZERO;
        for k in (1..R::N.saturating_sub(1)).rev() {
            (row, index[k]) = div_rem(&self.axes[k], row);
        }
        Some(index.with(0, row).with(R::N.wrapping_sub(1), column))
    }
}

/// `a < b`, in 32 bits where `index_bits` allows.
#[inline(always)]
pub(crate) fn below(a: usize, b: usize, index_bits: usize) -> bool {
    if index_bits == NARROW { (a as u32) < b as u32 } else { a < b }
}

/// The row and column of thread `id` within a tile.
#[inline(always)]
fn place_in(tile: Tile, id: u32) -> (u32, u32) {
    let split = |n: u32, log2: u32| (n.wrapping_shr(log2), n & !u32::MAX.wrapping_shl(log2));
    let warp = WARP_THREADS.ilog2();
    let (lane_y, lane_x) = split(id % WARP_THREADS as u32, tile.warp_width_log2);
    let (warp_y, warp_x) = split(id >> warp, tile.width_log2.wrapping_sub(tile.warp_width_log2));
    let y = warp_y.wrapping_shl(warp.wrapping_sub(tile.warp_width_log2)) | lane_y;
    (y, warp_x.wrapping_shl(tile.warp_width_log2) | lane_x)
}

/// The groups of a thread's lanes that count, in a kernel that is tailored to how many any thread has.
#[derive(Clone, Copy)]
pub(crate) struct CountedGroups {
    /// A bit for each. If this were a count, the optimiser would take its minimum with the thread's own,
    /// and the driver could not drop the rest.
    any: u32,
    own: u32,
}

impl CountedGroups {
    /// `any` is from 1 to 32.
    #[inline(always)]
    pub fn new(any: usize, own: u32) -> Self {
        CountedGroups { any: u32::MAX.wrapping_shr(32u32.wrapping_sub(any as u32)), own }
    }
}

impl RowTeam for CountedGroups {
    #[inline(always)]
    fn has_group(self, group: usize) -> bool {
        group == 0 || self.any.wrapping_shr(group as u32) & 1 == 1
    }

    #[inline(always)]
    fn counts(self, group: usize) -> bool {
        self.has_group(group) & ((group as u32) < self.own)
    }
}
