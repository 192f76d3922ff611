//! Sorting on the CPU, by the sorts of `std` and of rayon.

use matx_core::Element;
use matx_core::order::{Key, Order, Ordered, Ranked};
use matx_gpu_kernels::grid::element;
use rayon::slice::ParallelSliceMut;

use super::Reading;
use crate::device::Device;
use crate::device::buffer::Buffer;
use crate::device::cpu::threads;
use crate::error::Result;

/// Writes each line's items in order.
///
/// # Safety
/// The packed results at `address` have room for them, and nothing else uses those.
pub(in super::super) unsafe fn sort<T: Ordered>(
    reading: &Reading<'_, T>,
    order: Order,
    address: usize,
) -> Result<()> {
    // SAFETY: each result is stored once, and a key has the size of its item.
    unsafe {
        let store = move |line, k, key| {
            element::<T>(address, order.lines.position(line, k)).write(T::from_key(order.turn(key)))
        };
        // Other bytes than its own would not be valid items, should the input panic.
        let room = if T::PLAIN { address } else { 0 };
        by_words(reading, room, move |item, _| order.turn(item.exact_key()), store)
    }
}

/// Writes where each of those was.
///
/// # Safety
/// As for [`sort`].
pub(in super::super) unsafe fn argsort<T: Ordered>(
    reading: &Reading<'_, T>,
    order: Order,
    address: usize,
) -> Result<()> {
    // SAFETY: each result is stored once, and has 8 bytes.
    unsafe {
        rank(reading, order, address, move |line, k, from| {
            element::<i64>(address, order.lines.position(line, k)).write(from as i64)
        })
    }
}

/// Calls `store(line, k, from)` for each item, with its places after a stable sort and before it.
///
/// # Safety
/// `room` is 0, or is the address of packed results of 8 bytes, of which `store` writes only its own.
pub(in super::super) unsafe fn rank<T: Ordered>(
    reading: &Reading<'_, T>,
    order: Order,
    room: usize,
    store: impl Fn(usize, usize, usize) + Sync,
) -> Result<()> {
    let key = move |item: T| order.turn(item.tied_key());
    // SAFETY: promised by the caller.
    unsafe {
        if order.lines.len > u32::MAX as usize {
            by_words(
                reading,
                0,
                move |item, k| Ranked::<_, u64>::new(key(item), k),
                |line, k, word| store(line, k, word.place()),
            )
        } else if const { T::Key::BITS <= 32 } {
            by_words(
                reading,
                room,
                move |item, k| key(item).bits_from(0) << 32 | k as u64,
                |line, k, word| store(line, k, word as u32 as usize),
            )
        } else {
            by_words(
                reading,
                0,
                move |item, k| Ranked::<_, u32>::new(key(item), k),
                |line, k, word| store(line, k, word.place()),
            )
        }
    }
}

/// Sorts each line's `word(item, k)`, and calls `store(line, k, word)` with each.
///
/// # Safety
/// `room` is 0, or is the address of packed results that have the size of a word. `store` writes only its own.
unsafe fn by_words<T: Copy, W: Element + Ord>(
    reading: &Reading<'_, T>,
    room: usize,
    word: impl Fn(T, usize) -> W + Sync,
    store: impl Fn(usize, usize, W) + Sync,
) -> Result<()> {
    let lines = reading.lines;
    if reading.is_short() {
        return reading.each_line(&|line, items, words| {
            words.clear();
            words.extend(items.iter().enumerate().map(|(k, &item)| word(item, k)));
            words.sort_unstable();
            words.iter().enumerate().for_each(|(k, &word)| store(line, k, word));
        });
    }
    let spare = (room == 0 || !lines.are_rows())
        .then(|| Buffer::new::<W>(&Device::cpu(), lines.len, false))
        .transpose()?;
    (0..lines.count).try_for_each(|line| {
        let first =
            spare.as_ref().map_or(room + line * lines.len * size_of::<W>(), |spare| spare.address);
        // SAFETY: there is a word for each item, and in each step that is one thread's alone.
        unsafe {
            reading.each_piece::<()>(line, &|start, items, _| {
                let words = std::slice::from_raw_parts_mut(element::<W>(first, start), items.len());
                words
                    .iter_mut()
                    .zip(items)
                    .zip(start..)
                    .for_each(|((slot, &item), k)| *slot = word(item, k));
            })?;
            on_all_threads(std::slice::from_raw_parts_mut(element::<W>(first, 0), lines.len))?;
            threads::split(lines.len, threads::grain(false), &|part| {
                let words = element::<W>(first, 0);
                part.for_each(|k| store(line, k, words.add(k).read()));
            })
        }
    })
}

fn on_all_threads<W: Ord + Send>(words: &mut [W]) -> Result<()> {
    threads::on_pool(|| {
        words.par_sort_unstable();
        Ok(())
    })
}
