//! The pass of a histogram or a scatter on the CPU. Each thread merges its items into a table of its own, unless
//! those tables would outweigh the items.

use std::ops::Range;

use matx_core::bins::{Aim, Sweep, Word};

use crate::device::buffer::vec_with_room;
use crate::device::cpu::reader::Positions;
use crate::device::cpu::{threads, vectors};
use crate::error::Result;

/// The items that are read at once.
const PIECE: usize = 1 << 11;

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
    let (words, grain) = (
        |parts: usize| sweep.aim.reach(len.div_ceil(parts)).saturating_mul(PLANES),
        threads::grain(false) / 2,
    );
    let most = if len < 2 * grain { 1 } else { threads::count()?.min(len / grain) };
    let Some(parts) = (1..=most)
        .rev()
        .find(|&parts| words(parts) <= len / parts && (parts > 1 || words(1) <= 1 << 12))
    else {
        // SAFETY: one thread has all cells, and the caller promises the rest.
        return threads::split(1, 1, &|_| unsafe {
            walk(read, 0..len, sweep, |_, spot, plane, word: W| {
                sweep
                    .word_of::<T, W>(spot, plane)
                    .into_iter()
                    .for_each(|cell| *cell = word.merged::<RULE>(*cell));
            });
        });
    };
    let (part, words) = (len.div_ceil(parts), words(parts));
    let copies = if words * COPIES <= part.min(1 << 13) { COPIES } else { 1 };
    threads::try_split(len.div_ceil(part), 1, &|parts| {
        for first in parts.map(|k| k * part) {
            let (mut own, base) = (vec_with_room(words * copies)?, sweep.aim.first_spot(first));
            own.resize(words * copies, W::FIRST);
            let table = own.as_mut_ptr();
            // SAFETY: the aim keeps the part's spots within the table, and the cells are only used atomically.
            unsafe {
                walk(
                    read,
                    first..len.min(first + part),
                    sweep,
                    move |position, spot, plane, word: W| {
                        let slot = spot.wrapping_sub(base).wrapping_mul(PLANES).wrapping_add(plane);
                        let slot = table.add(slot.wrapping_mul(copies) | position & (copies - 1));
                        *slot = word.merged::<RULE>(*slot);
                    },
                );
                for (slot, copies) in own.chunks_exact(copies).enumerate() {
                    let total =
                        copies.iter().fold(W::FIRST, |total, &word| total.merged::<RULE>(word));
                    if total != W::FIRST
                        && let Some(cell) =
                            sweep.word_of::<T, W>(base + slot / PLANES, slot % PLANES)
                    {
                        total.merge_into::<RULE>(cell);
                    }
                }
            }
        }
        Ok(())
    })
}

/// Calls `put(position, spot, plane, word)` for some items.
///
/// # Safety
/// As for [`sweep`], and the input has those positions.
unsafe fn walk<T: Copy, A: Aim<T>, W: Word, F, const RULE: u8, const PLANES: usize>(
    read: Positions<'_, T>,
    positions: Range<usize>,
    sweep: Sweep<A, F, RULE, PLANES>,
    put: impl Fn(usize, usize, usize, W) + Copy,
) where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy,
{
    let mut items = Vec::new();
    for piece in threads::pieces(positions, PIECE) {
        read(piece.clone(), &mut items);
        vectors::fused(
            &items[..],
            #[inline(always)]
            move |items| {
                // Local copies cannot be overwritten by the stores, so their fields stay in registers.
                let (sweep, put) = (sweep, put);
                for (&item, position) in items.iter().zip(piece) {
                    // SAFETY: promised by the caller.
                    unsafe {
                        sweep.each(
                            item,
                            position,
                            #[inline(always)]
                            |spot, plane, word| put(position, spot, plane, word),
                        )
                    };
                }
            },
        );
    }
}
