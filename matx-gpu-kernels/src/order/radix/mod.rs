//! Sorting long lines a byte at a time, from the lowest.
//!
//! Each line is cut into chunks of a few tiles. For each byte, one kernel counts the digits of each tile, one sums the
//! counts, and one moves each tile's items to their places, in order. No block waits for another. Blocks that run
//! together have neighbouring tiles, so the cache joins their short runs of each digit into long ones.

mod counting;
mod kinds;
mod moving;

pub use kinds::{Alone, Cargo, Digits, Numbers, Places, Values};

use matx_core::engine::{Divisor, Packed, fixed};
use matx_core::order::Order;

use self::counting::{Count, Sum};
use self::moving::Move;
use crate::BLOCK_THREADS;
use crate::grid::{Grid, element};

/// The values of a digit. A block has a thread for each.
const RADIX: usize = BLOCK_THREADS;
/// The most tiles of a chunk. A `u16` counts their items.
const MOST_TILES: usize = 8;

/// What the kernels of one pass have in common.
#[derive(Clone, Copy)]
struct Pass {
    /// The items of a line, and of a tile.
    len: usize,
    tile: usize,
    /// The tiles of a line, and its chunks.
    tiles: Divisor,
    chunks: Divisor,
    /// Of the tiles of a chunk.
    chunk_log2: u32,
    /// For each line, chunk and digit, a `usize`: first its count, and then the sum up to it along the line.
    sums: usize,
    /// For each line, tile and digit, a `u16`: its count in the tiles before, within the chunk.
    starts: usize,
    digit: usize,
}

impl Pass {
    #[inline(always)]
    fn digit<D: Digits>(&self, item: D::Item) -> usize {
        D::digit(item, fixed(self.digit) as u32) as usize % RADIX
    }

    #[inline(always)]
    fn sum(&self, line: usize, chunk: usize, digit: usize) -> *mut usize {
        element(
            self.sums,
            line.wrapping_mul(self.chunks.get()).wrapping_add(chunk).wrapping_mul(RADIX) | digit,
        )
    }

    #[inline(always)]
    fn start(&self, line: usize, tile: usize, digit: usize) -> *mut u16 {
        element(
            self.starts,
            line.wrapping_mul(self.tiles.get()).wrapping_add(tile).wrapping_mul(RADIX) | digit,
        )
    }
}

/// The addresses of items and of their cargo, each with room for all lines.
pub type Station = [usize; 2];

/// The memory that a sort goes through.
pub struct Route<T, V> {
    /// The lines, one after another. It is only read, unless it is the station that [`Route::spare`] names.
    pub source: (Packed<T>, Packed<V>),
    /// The last pass reads the first of these, and the passes before take turns. The second may be within the end.
    pub stations: [Station; 2],
    /// Where the results go. With [`Places`], only those do.
    pub end: Station,
}

impl<T, V> Route<T, V> {
    /// The station that the first of so many passes does not write.
    pub const fn spare(passes: usize) -> usize {
        (passes - 1) % 2
    }
}

/// Queues a stable sort of each line.
///
/// # Safety
/// The route is at the grid's home, has the stations that its passes use, and nothing else uses those. There is at
/// least one item, and any [`Places`] can count those of a line.
///
/// # Errors
/// If the grid fails.
pub unsafe fn sort<G: Grid, D: Digits, C: Cargo>(
    grid: &G,
    Order { lines, is_descending }: Order,
    route: Route<D::Item, C::Value>,
) -> Result<(), G::Error> {
    let (tile, mut from) = (Move::<D, C>::TILE, route.source);
    let tiles = lines.len.div_ceil(tile);
    let chunk_log2 =
        (lines.count * tiles / (16 * grid.multiprocessors())).clamp(2, MOST_TILES).ilog2();
    let chunks = tiles.div_ceil(1 << chunk_log2);
    let (_memory, sums) = grid.scratch::<usize>(lines.count * RADIX / 4 * (4 * chunks + tiles))?;
    let starts = sums + lines.count * RADIX * chunks * size_of::<usize>();
    let first = Pass {
        len: lines.len,
        tile,
        tiles: Divisor::new(tiles),
        chunks: Divisor::new(chunks),
        chunk_log2,
        sums,
        starts,
        digit: 0,
    };
    for digit in 0..D::COUNT {
        let (pass, later) = (Pass { digit, ..first }, D::COUNT - 1 - digit);
        let (to, into) = if later == 0 {
            (route.end, lines)
        } else {
            (route.stations[(later - 1) % 2], lines.as_rows())
        };
        let moving = Move::<D, C> {
            pass,
            from,
            to,
            lines: into,
            flip: if is_descending { RADIX - 1 } else { 0 },
            padding: D::end(!is_descending),
            is_first: usize::from(digit == 0),
            is_last: usize::from(later == 0),
        };
        // SAFETY: a pass reads what the one before has written, and the caller promises the rest.
        unsafe {
            let blocks = lines.count * chunks;
            grid.launch(
                &Count::<D> { items: from.0.flat(lines.items())?, pass, blocks },
                blocks,
                0..0,
            )?;
            if chunks > 1 {
                let sum = Sum::new(pass);
                grid.launch(&sum, lines.count << sum.parts_log2, 0..0)?;
            }
            grid.launch(&moving, lines.count * tiles, 0..0)?;
        }
        from = (Packed::at(to[0]), Packed::at(to[1]));
    }
    Ok(())
}
