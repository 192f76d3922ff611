//! Selection on the CPU. One vectorised pass narrows the items down, and `std` selects among the rest.

use std::sync::Mutex;

use matx_core::order::{Between, Key, Order, Ordered, Ranked};
use matx_gpu_kernels::grid::element;

use super::Reading;
use crate::device::buffer::out_of_memory;
use crate::device::cpu::panic::catch;
use crate::device::cpu::scope::Scope;
use crate::device::cpu::vectors;
use crate::device::lock;
use crate::error::Result;

/// What the pieces of a line have kept, unless memory ran out.
struct Kept<W>(Mutex<Result<Vec<W>>>);

impl<W: Copy> Kept<W> {
    fn new() -> Self {
        Kept(Mutex::new(Ok(Vec::new())))
    }

    fn add(&self, words: &[W]) {
        let mut kept = lock(&self.0);
        if let Ok(all) = &mut *kept {
            match all.try_reserve(words.len()) {
                Ok(()) => all.extend_from_slice(words),
                Err(_) => *kept = Err(out_of_memory(size_of_val(&all[..]) + size_of_val(words))),
            }
        }
    }

    fn all(self) -> Result<Vec<W>> {
        std::mem::replace(&mut lock(&self.0), Ok(Vec::new()))
    }
}

/// Keeps the least `k` words, in no order.
fn keep_least<W: Ord>(words: &mut Vec<W>, k: usize) {
    if words.len() > k {
        words.select_nth_unstable(k - 1);
        words.truncate(k);
    }
}

/// Replaces `words` by those of the first `k` of some items that start at `start`, in no order. They lie in the
/// `k` groups whose best items come first.
fn firsts<T: Ordered>(
    items: &[T],
    start: usize,
    (order, k): (Order, usize),
    words: &mut Vec<Ranked<T::Key>>,
) {
    const GROUP: usize = 32;
    let key = move |item: &T| order.turn(item.tied_key());
    let ranked = |first: usize, len: usize| {
        items[first..]
            .iter()
            .take(len)
            .zip(start + first..)
            .map(move |(item, at)| Ranked::new(key(item), at))
    };
    let (groups, rest) = items.as_chunks::<GROUP>();
    words.clear();
    if groups.len() < 2 * k {
        words.extend(ranked(0, items.len()));
    } else {
        words.resize(groups.len(), Ranked::LAST);
        vectors::widest(
            &mut words[..],
            #[inline(always)]
            |words| {
                for (number, (word, group)) in words.iter_mut().zip(groups).enumerate() {
                    *word = Ranked::new(group.iter().map(key).fold(Key::LAST, Ord::min), number);
                }
            },
        );
        keep_least(words, k);
        let worst = words[k - 1].key;
        for number in 0..k {
            let first = words[number].place() * GROUP;
            words.extend(ranked(first, GROUP).filter(|word| { word.key } <= worst));
        }
        words.drain(..k);
        words.extend(ranked(items.len() - rest.len(), GROUP));
    }
    keep_least(words, k);
}

/// Calls `store(line, k, from)` for the first `k` items of each line, which has so many, and fewer than 2^32.
pub(in super::super) fn top<T: Ordered>(
    reading: &Reading<'_, T>,
    first: (Order, usize),
    store: &(dyn Fn(usize, usize, usize) + Sync),
) -> Result<()> {
    let deliver = |line: usize, words: &mut Vec<Ranked<T::Key>>| {
        words.sort_unstable();
        words.iter().enumerate().for_each(|(k, word)| store(line, k, word.place()));
    };
    if reading.is_short() {
        return reading.each_line(&|line, items, words| {
            firsts(items, 0, first, words);
            deliver(line, words);
        });
    }
    (0..reading.lines.count).try_for_each(|line| {
        let kept = Kept::new();
        reading.each_piece(line, &|start, items, words| {
            firsts(items, start, first, words);
            kept.add(words);
        })?;
        let mut words = kept.all()?;
        keep_least(&mut words, first.1);
        catch(Scope::current(), || deliver(line, &mut words))
    })
}

/// The keys of two ranks, which are neighbours or the same.
fn at_ranks<K: Key>(keys: &mut [K], [low, high]: [usize; 2]) -> [K; 2] {
    let (_, &mut key, above) = keys.select_nth_unstable(low);
    [key, if high > low { above.iter().copied().fold(K::LAST, Ord::min) } else { key }]
}

/// The keys of two ranks of a long line, and whether it has a NaN, if both lie from `low` to `high`.
fn within<T: Ordered>(
    reading: &Reading<'_, T>,
    line: usize,
    [low, high]: [T::Key; 2],
    ranks: [usize; 2],
) -> Result<Option<([T::Key; 2], bool)>> {
    let (kept, counts) = (Kept::new(), Mutex::new([0usize; 4]));
    reading.each_piece(line, &|_, items, keys| {
        let own = vectors::widest(
            items,
            #[inline(always)]
            |items| {
                items.iter().fold([0u32; 4], |[below, upto, all, nans], item| {
                    let (key, more) = (item.exact_key(), |count: u32, holds: bool| {
                        count.wrapping_add(holds.into())
                    });
                    [
                        more(below, key < low),
                        more(upto, key <= low),
                        more(all, key <= high),
                        more(nans, item.is_unordered()),
                    ]
                })
            },
        );
        keys.resize(items.len() + 1, low);
        let (mut len, first, span) =
            (0, low.plus(Key::of(1)), high.minus(low).max(Key::of(1)).minus(Key::of(1)));
        for key in items.iter().map(|item| item.exact_key()) {
            keys[len] = key;
            len += usize::from(key.minus(first) < span);
        }
        kept.add(&keys[..len]);
        lock(&counts).iter_mut().zip(own).for_each(|(all, own)| *all += own as usize);
    })?;
    let (mut between, [below, upto, all, nans]) = (kept.all()?, *lock(&counts));
    let mut key = |rank: usize| match rank.checked_sub(upto) {
        None => low,
        Some(rank) if rank < between.len() => at_ranks(&mut between, [rank; 2])[0],
        Some(_) => high,
    };
    Ok((below <= ranks[0] && ranks[1] < all).then(|| (ranks.map(&mut key), nans > 0)))
}

/// Two keys that, by a sample, most likely lie on either side of a rank.
fn bracket<T: Ordered>(reading: &Reading<'_, T>, line: usize, rank: usize) -> [T::Key; 2] {
    let (len, mut read) = (reading.lines.len, Vec::new());
    let samples = 2 * len.isqrt();
    let mut keys = Vec::from_iter((0..samples as u64).map(|k| {
        let at = ((u128::from(k.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * len as u128) >> 64) as usize;
        (reading.along)(line, at..at + 1, &mut read);
        read[0].exact_key()
    }));
    // Four standard deviations.
    let (near, margin) =
        ((rank as f64 / len as f64 * samples as f64) as usize, 2 * samples.isqrt());
    let mut key = |rank: usize| at_ranks(&mut keys, [rank; 2])[0];
    [
        near.checked_sub(margin).map_or(Key::FIRST, &mut key),
        Some(near + margin).filter(|&rank| rank < samples).map_or(Key::LAST, key),
    ]
}

/// Writes the value between two ranks of each line, which has them.
///
/// # Safety
/// The packed results at `address` have room for those, and nothing else uses them.
pub(in super::super) unsafe fn quantile<T: Ordered>(
    reading: &Reading<'_, T>,
    between: Between,
    address: usize,
) -> Result<()> {
    // SAFETY: each line is one thread's alone.
    let store = |line, (keys, has_nan)| unsafe {
        element::<T::Middle>(address, line).write(between.value::<T>(keys, has_nan))
    };
    if reading.is_short() {
        return reading.each_line(&|line, items, keys| {
            keys.clear();
            keys.extend(items.iter().map(|item| item.exact_key()));
            store(
                line,
                (
                    at_ranks(keys, between.ranks),
                    items.iter().fold(false, |any, item| any | item.is_unordered()),
                ),
            );
        });
    }
    (0..reading.lines.count).try_for_each(|line| {
        let likely = catch(Scope::current(), || bracket(reading, line, between.ranks[0]))?;
        let found = match within(reading, line, likely, between.ranks)? {
            None => within(reading, line, [Key::FIRST, Key::LAST], between.ranks)?,
            found => found,
        };
        store(line, found.expect("every key lies from the first to the last"));
        Ok(())
    })
}
