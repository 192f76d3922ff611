//! Where the blocks of a scan leave their totals for later ones.
//!
//! The totals make a tree: an entry at level 0 is that of a tile, and one above is that of eight entries.
//! What comes before a tile is then at most seven entries of each level. Which are combined, and in what
//! order, depends on the tile alone, so results repeat. Each entry is the work of the last tile under it,
//! and waits only for those under it, so no chain of waits is longer than the tree is high.

use core::marker::PhantomData;

use matx_core::Element;

use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::postbox::Postbox;

const RADIX_LOG2: u32 = 3;
const RADIX: usize = 1 << RADIX_LOG2;
/// The most tiles of a line. A block has a warp for each level.
pub(crate) const MOST_TILES: usize = 1 << (8 * RADIX_LOG2);

/// The entries of each line, whose totals are of type `T`.
#[derive(Clone, Copy)]
pub(crate) struct Board<T> {
    postbox: Postbox,
    lines: usize,
    /// The sets of eight tiles in a line.
    families: u32,
    total: PhantomData<T>,
}

impl<T: Element> Board<T> {
    const WORDS: usize = size_of::<T>().div_ceil(4);

    /// An empty board, and its memory, which lines of one tile do not need.
    pub fn new<G: Grid>(
        grid: &G,
        lines: usize,
        tiles: usize,
    ) -> Result<(Option<G::Scratch>, Self), G::Error> {
        let families = tiles.div_ceil(RADIX);
        let entries =
            RADIX * Self::first_family(families as u32, tiles.ilog2() / RADIX_LOG2 + 1) as usize;
        let (memory, postbox) =
            Postbox::new(grid, if tiles > 1 { entries * lines * Self::WORDS } else { 0 })?;
        Ok((memory, Board { postbox, lines, families: families as u32, total: PhantomData }))
    }

    /// Where the families of a level start. Each level has half the room of the one below, and one more.
    #[inline(always)]
    fn first_family(families: u32, level: u32) -> u32 {
        let twice = families.wrapping_mul(2);
        twice.wrapping_sub(twice.wrapping_shr(level)).wrapping_add(level)
    }

    /// The number of an entry's first word. The entries of a family are neighbours.
    #[inline(always)]
    fn place(&self, level: u32, entry: u32, line: usize) -> usize {
        let family =
            Self::first_family(self.families, level).wrapping_add(entry >> RADIX_LOG2) as usize;
        (family.wrapping_mul(self.lines).wrapping_add(line).wrapping_mul(RADIX)
            | (entry as usize % RADIX))
            .wrapping_mul(Self::WORDS)
    }

    /// Sets an entry. Whoever else does gives it the same value.
    ///
    /// # Safety
    /// The line has that entry, and more than one tile.
    #[inline(always)]
    pub unsafe fn post(&self, level: u32, entry: u32, line: usize, total: T) {
        // SAFETY: promised by the caller.
        unsafe { self.postbox.post(self.place(level, entry, line), total) };
    }

    /// The total of the entries of one level that come before a tile, or if some entry does not arrive in
    /// good time, the tile that owes it. If this tile owes the entry above, this posts it.
    ///
    /// # Safety
    /// The line has that tile, and others, and `level` is below 8.
    #[inline(always)]
    pub unsafe fn before<H: Thread>(
        &self,
        level: u32,
        tile: u32,
        line: usize,
        (identity, combine): (T, impl Fn(T, T) -> T),
    ) -> Result<T, u32> {
        let shift = RADIX_LOG2.wrapping_mul(level);
        let (entry, digit) = (tile.wrapping_shr(shift), tile.wrapping_shr(shift) % RADIX as u32);
        let owes = tile.trailing_ones() >= shift.wrapping_add(RADIX_LOG2);
        let Some(last) = digit.wrapping_add(u32::from(owes)).checked_sub(1) else {
            return Ok(identity);
        };
        let first = self.place(level, entry.wrapping_sub(digit), line);
        let mut missing = 0u32;
        for _ in 0..H::PATIENCE {
            let mut totals = [identity; RADIX];
            missing = 0;
            // All are loaded, with no branch, so that the loads overlap.
            for (k, total) in totals.iter_mut().enumerate() {
                let place = first.wrapping_add(k.wrapping_mul(Self::WORDS));
                // SAFETY: the board has all of the tile's family at this level.
                let (value, is_present) = unsafe { self.postbox.collect(place, identity) };
                (*total, missing) = (value, missing | u32::from(!is_present) << k);
            }
            if missing.trailing_zeros() > last {
                // SAFETY: the tile has the entry that it owes.
                unsafe {
                    let add = |sum, k: usize| {
                        if k < digit as usize { combine(sum, totals[k]) } else { sum }
                    };
                    let sum = (0..RADIX - 1).fold(identity, add);
                    if owes {
                        self.post(
                            level.wrapping_add(1),
                            entry >> RADIX_LOG2,
                            line,
                            combine(sum, totals[RADIX - 1]),
                        );
                    }
                    return Ok(sum);
                }
            }
        }
        let late = entry.wrapping_sub(digit).wrapping_add(missing.trailing_zeros());
        Err(late.wrapping_add(1).wrapping_shl(shift).wrapping_sub(1))
    }
}
