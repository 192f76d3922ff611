//! Where the blocks of a scan leave their totals for later ones.
//!
//! The totals make a tree: an entry at level 0 is that of a tile, and one above is that of a family of
//! entries. What comes before a tile is then part of one family at each level. Which entries are combined,
//! and in what order, depends on the tile alone, so results repeat. Each entry is the work of the last tile
//! under it, and waits only for those under it, so no chain of waits is longer than the tree is high.

use core::marker::PhantomData;

use matx_core::Element;
use matx_core::engine::fixed;

use crate::grid::Grid;
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::postbox::Postbox;
use crate::warp;

/// The entries of a family, unless a run has enough lanes to give one to each.
const SMALL_FAMILY: usize = 8;
/// The most tiles of a line. A block has a warp for each level.
pub(crate) const MOST_TILES: usize = SMALL_FAMILY.pow(8);

/// The entries of each line, whose totals are of type `T`.
#[derive(Clone, Copy)]
pub(crate) struct Board<T> {
    postbox: Postbox,
    lines: usize,
    /// A run has `2^run_log2` lanes, which look at the entries of one line.
    run_log2: usize,
    /// The families at level 0 of a line.
    families: u32,
    total: PhantomData<T>,
}

/// What one tile needs of one family.
struct Need {
    /// The word at which the family starts.
    first: usize,
    /// The entries before the tile's own.
    before: u32,
    /// Whether the tile is the last under the family, and so owes the entry above.
    owes: bool,
}

impl Need {
    /// The entries to wait for.
    #[inline(always)]
    fn entries(&self) -> u32 {
        self.before.wrapping_add(self.owes.into())
    }
}

/// The total of the entries before a tile's, and that of the family if it is owed. Or the first that is late.
type Found<T> = Result<[T; 2], u32>;

impl<T: Element> Board<T> {
    const WORDS: usize = size_of::<T>().div_ceil(4);

    /// An empty board, and its memory, which lines of one tile do not need.
    pub fn new<G: Grid>(
        grid: &G,
        [lines, tiles, run]: [usize; 3],
    ) -> Result<(Option<G::Scratch>, Self), G::Error> {
        let family = run.max(SMALL_FAMILY);
        let families = tiles.div_ceil(family) as u32;
        let entries = family * Self::first_family(families, tiles.ilog(family) + 1) as usize;
        let (memory, postbox) =
            Postbox::new(grid, if tiles > 1 { entries * lines * Self::WORDS } else { 0 })?;
        Ok((
            memory,
            Board { postbox, lines, run_log2: run.ilog2() as usize, families, total: PhantomData },
        ))
    }

    #[inline(always)]
    fn family_log2(&self) -> u32 {
        (fixed(self.run_log2) as u32).max(SMALL_FAMILY.ilog2())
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
        let log2 = self.family_log2();
        let family = Self::first_family(self.families, level).wrapping_add(entry.wrapping_shr(log2))
            as usize;
        let within = (entry & !u32::MAX.wrapping_shl(log2)) as usize;
        (family.wrapping_mul(self.lines).wrapping_add(line).wrapping_shl(log2) | within)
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
    /// The whole warp calls this. The first lane of each run that has a `line` holds the answer for that.
    ///
    /// # Safety
    /// The lines have that tile, and others, and `level` is below 8.
    #[inline(always)]
    pub unsafe fn before(
        &self,
        thread: impl Thread,
        (level, tile): (u32, u32),
        line: Option<usize>,
        monoid: (T, impl Fn(T, T) -> T + Copy),
    ) -> Result<T, u32> {
        let (log2, run) = (self.family_log2(), 1usize.wrapping_shl(fixed(self.run_log2) as u32));
        let shift = log2.wrapping_mul(level).min(31);
        let entry = tile >> shift;
        let (before, owes) = (
            entry & !u32::MAX.wrapping_shl(log2),
            tile.trailing_ones() >= shift.wrapping_add(log2),
        );
        let need = Need {
            first: self.place(level, entry.wrapping_sub(before), line.unwrap_or(0)),
            before,
            owes,
        };
        if need.entries() == 0 {
            return Ok(monoid.0);
        }
        let speaker = line.filter(|_| thread.lane_id() & run.wrapping_sub(1) == 0);
        // SAFETY: the board has the tile's family at this level, and the entry that it owes.
        unsafe {
            let found = match speaker {
                _ if run >= SMALL_FAMILY => {
                    self.together(thread, &need, (run, line.is_some()), monoid)
                }
                Some(_) => self.alone(thread, &need, monoid),
                None => Ok([monoid.0; 2]),
            };
            if let (Ok([_, family]), Some(line), true) = (found, speaker, owes) {
                self.post(level.wrapping_add(1), entry.wrapping_shr(log2), line, family);
            }
            let owing = |late: u32| {
                entry
                    .wrapping_sub(before)
                    .wrapping_add(late)
                    .wrapping_add(1)
                    .wrapping_shl(shift)
                    .wrapping_sub(1)
            };
            found.map(|[sum, _]| sum).map_err(owing)
        }
    }

    /// Each lane of a run looks at one entry, if the run `has_line`.
    ///
    /// # Safety
    /// The board has the family.
    #[inline(always)]
    unsafe fn together<H: Thread>(
        &self,
        thread: H,
        need: &Need,
        (run, has_line): (usize, bool),
        (identity, combine): (T, impl Fn(T, T) -> T),
    ) -> Found<T> {
        let (lane, member) = (thread.lane_id(), thread.lane_id() & run.wrapping_sub(1));
        let (mut value, mut wanted, mut late) =
            (identity, has_line & ((member as u32) < need.entries()), 0);
        for _ in 0..H::PATIENCE {
            // SAFETY: promised by the caller.
            let found = unsafe {
                self.postbox.look(
                    wanted,
                    need.first.wrapping_add(member.wrapping_mul(Self::WORDS)),
                    identity,
                )
            };
            (value, wanted) = (found.unwrap_or(value), wanted & found.is_none());
            late = thread.warp_vote_ballot(wanted);
            if late == 0 {
                let through = warp::scan(thread, value, run, (identity, combine));
                let upto = |entries: usize| {
                    warp::shuffle_or_any(
                        thread,
                        through,
                        (lane ^ member).wrapping_add(entries).wrapping_sub(1) % WARP_THREADS,
                        identity,
                    )
                };
                let (sum, family) = (upto(need.before as usize), upto(run));
                return Ok([if need.before == 0 { identity } else { sum }, family]);
            }
        }
        Err(late.trailing_zeros() & (run as u32).wrapping_sub(1))
    }

    /// One thread looks at them all.
    ///
    /// # Safety
    /// The board has the family.
    #[inline(always)]
    unsafe fn alone<H: Thread>(
        &self,
        _: H,
        need: &Need,
        (identity, combine): (T, impl Fn(T, T) -> T),
    ) -> Found<T> {
        let (mut totals, mut late) =
            ([identity; SMALL_FAMILY], !u32::MAX.wrapping_shl(need.entries()));
        for _ in 0..H::PATIENCE {
            let wanted = late;
            for (k, total) in totals.iter_mut().enumerate() {
                let place = need.first.wrapping_add(k.wrapping_mul(Self::WORDS));
                // SAFETY: promised by the caller.
                let found = unsafe { self.postbox.look(wanted >> k & 1 == 1, place, identity) };
                (*total, late) = (found.unwrap_or(*total), late ^ u32::from(found.is_some()) << k);
            }
            if late == 0 {
                let add = |sum, k: usize| {
                    if k < need.before as usize { combine(sum, totals[k]) } else { sum }
                };
                let sum = (0..SMALL_FAMILY - 1).fold(identity, add);
                return Ok([sum, combine(sum, totals[SMALL_FAMILY - 1])]);
            }
        }
        Err(late.trailing_zeros())
    }
}
