//! The pass of a histogram or a scatter on the CPU. Each thread merges its items into a table of its own, unless
//! those tables would outweigh the items.

use std::convert::identity;
use std::ops::Range;

use matx_core::bins::{Aim, Sweep, Word};
use matx_core::repeat;
use matx_gpu_kernels::grid::element;

use crate::device::Device;
use crate::device::buffer::Buffer;
use crate::device::cpu::reader::Positions;
use crate::device::cpu::{threads, vectors};
use crate::error::Result;

/// The items that are read at once.
const PIECE: usize = 1 << 11;

/// The most words of a small table.
const CACHED_WORDS: usize = 1 << 15;

/// A small table has so many copies, which items take in turn. Otherwise each of a run of equal items would wait
/// for the one before.
const COPIES: usize = 4;

/// Merges the words of `len` items.
///
/// # Safety
/// As for `Sweeper::sweep`, on the host.
pub(super) unsafe fn sweep<T: Copy, A: Aim<T>, W: Word, F, const RULE: u8, const PLANES: usize>(
    (read, len): (Positions<'_, T>, usize),
    sweep: Sweep<A, F, RULE, PLANES>,
) -> Result<()>
where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy + Sync,
{
    // SAFETY: promised by the caller.
    if unsafe { sweep.aim.is_idle() } {
        return Ok(());
    }
    let (words, grain) = (
        |parts: usize| sweep.aim.reach(len.div_ceil(parts)).saturating_mul(PLANES),
        threads::grain(false) / 2,
    );
    let most = if len < 2 * grain { 1 } else { threads::count()?.min(len / grain) };
    let fitting = (1..=most)
        .rev()
        .find(|&parts| words(parts) <= len / parts && (parts > 1 || words(1) <= CACHED_WORDS));
    let Some(parts) = fitting else {
        // SAFETY: one thread has all cells, and the caller promises the rest.
        return threads::split(1, 1, &|_| unsafe {
            in_two_steps(read, 0..len, sweep, |spot, plane| sweep.word_of::<T, W>(spot, plane))
        });
    };
    let (part, words) = (len.div_ceil(parts), words(parts));
    // A gap keeps the same word of each copy from looking alike to the processor.
    let (spots, apart) =
        (words / PLANES, if words * COPIES <= part.min(1 << 13) { words + 8 } else { 0 });
    threads::try_split(len.div_ceil(part), 1, &|parts| {
        for positions in parts.map(|k| k * part..len.min((k + 1) * part)) {
            let own = Buffer::new::<W>(&Device::cpu(), words + (COPIES - 1) * apart, true)?;
            let (table, base) =
                (element::<W>(own.address, 0), sweep.aim.first_spot(positions.start));
            let word_of = move |spot: usize, plane: usize| {
                table.wrapping_sub(base).wrapping_add(plane.wrapping_mul(spots)).wrapping_add(spot)
            };
            // SAFETY: the aim keeps the part's spots within the table, and the cells are only used atomically.
            unsafe {
                match words <= CACHED_WORDS {
                    true => in_cache(read, positions, sweep, (word_of, apart)),
                    false => in_two_steps(read, positions, sweep, move |spot, plane| {
                        Some(word_of(spot, plane))
                    }),
                }
                for (plane, spot) in (0..PLANES)
                    .flat_map(|plane| (base..base + spots).map(move |spot| (plane, spot)))
                {
                    let copies = (0..if apart > 0 { COPIES } else { 1 })
                        .map(|copy| *word_of(spot, plane).add(copy * apart));
                    let total = copies.fold(W::FIRST, W::merged::<RULE>);
                    if total != W::FIRST
                        && let Some(cell) = sweep.word_of::<T, W>(spot, plane)
                    {
                        total.merge_into::<RULE>(cell);
                    }
                }
            }
        }
        Ok(())
    })
}

/// Merges some items into a small table, whose copies are so many words apart.
///
/// # Safety
/// As for [`sweep`]. The input has those positions, and the words of their spots are this thread's alone.
unsafe fn in_cache<T: Copy, A: Aim<T>, W: Word, F, const RULE: u8, const PLANES: usize>(
    read: Positions<'_, T>,
    positions: Range<usize>,
    sweep: Sweep<A, F, RULE, PLANES>,
    (word_of, apart): (impl Fn(usize, usize) -> *mut W + Copy, usize),
) where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy,
{
    let mut items = Vec::new();
    for piece in threads::pieces(positions, PIECE) {
        read(piece.clone(), &mut items);
        vectors::fused(
            &items[..],
            #[inline(always)]
            move |mut items| {
                // Local copies cannot be overwritten by the stores, so their fields stay in registers.
                let (sweep, word_of, apart, mut position) = (sweep, word_of, apart, piece.start);
                // SAFETY: promised by the caller.
                let merge = identity(
                    #[inline(always)]
                    |item: T, positions: [usize; 2], copy: usize| unsafe {
                        sweep.each(
                            item,
                            positions,
                            #[inline(always)]
                            |spot, plane, word: W| {
                                let slot = word_of(spot, plane).add(copy.wrapping_mul(apart));
                                *slot = word.merged::<RULE>(*slot);
                            },
                        )
                    },
                );
                while !items.is_empty() {
                    let (run, alike) = (sweep.aim.alike_from(position).min(items.len()), position);
                    let (turns, _) = items[..run].as_chunks::<COPIES>();
                    for turn in turns {
                        repeat!(COPIES, |copy| merge(
                            turn[copy],
                            [position.wrapping_add(copy), alike],
                            copy
                        ));
                        position = position.wrapping_add(COPIES);
                    }
                    // Where runs are short, it would cost more to find them.
                    let (rest, later) = items[position - alike..].split_at(if run < COPIES {
                        items.len().min(64)
                    } else {
                        run % COPIES
                    });
                    for &item in rest {
                        merge(item, [position; 2], position % COPIES);
                        position = position.wrapping_add(1);
                    }
                    items = later;
                }
            },
        );
    }
}

/// Merges some items into a large table. Their words are listed first, so that the loop that waits for memory is short
/// enough to wait for many at once.
///
/// # Safety
/// As for [`in_cache`].
unsafe fn in_two_steps<T: Copy, A: Aim<T>, W: Word, F, const RULE: u8, const PLANES: usize>(
    read: Positions<'_, T>,
    positions: Range<usize>,
    sweep: Sweep<A, F, RULE, PLANES>,
    word_of: impl Fn(usize, usize) -> Option<*mut W> + Copy,
) where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy,
{
    let (mut items, mut listed) = (
        Vec::new(),
        Vec::<(*mut W, W)>::with_capacity(PIECE.min(positions.len()) * A::PARTS * PLANES),
    );
    for piece in threads::pieces(positions, PIECE) {
        read(piece.clone(), &mut items);
        // SAFETY: the list has room for each word of each item, and the caller promises the rest.
        vectors::fused(
            listed.spare_capacity_mut(),
            #[inline(always)]
            |list| unsafe {
                let (sweep, word_of, mut len) = (sweep, word_of, 0usize);
                for (&item, position) in items.iter().zip(piece) {
                    sweep.each(
                        item,
                        [position; 2],
                        #[inline(always)]
                        |spot, plane, word| {
                            if let Some(slot) = word_of(spot, plane) {
                                list.get_unchecked_mut(len).write((slot, word));
                                len = len.wrapping_add(1);
                            }
                        },
                    );
                }
                for (slot, word) in list[..len].iter().map(|entry| entry.assume_init()) {
                    *slot = word.merged::<RULE>(*slot);
                }
            },
        );
    }
}
