//! The first `k` items of each line, by a tournament.
//!
//! Each level holds the best of each group of the level below. The first `k` of a level lie in the groups of the first
//! `k` of the level above. So the input is read once, only those groups are sorted, and the data does not matter.

use core::fmt;
use core::ops::Range;

use matx_core::engine::{Flat, Lines, Mode, Packed, fixed};
use matx_core::order::{Key, Order, Ordered, Ranked};
use matx_core::{Op, Rank};

use super::radix::{self, Alone, Digits, Route};
use super::{network, ranks};
use crate::each::each;
use crate::grid::{Grid, element, filled};
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::stream::Wide;
use crate::tailored::small;
use crate::{BLOCK_THREADS, Kernel, warp};

/// The fewest items of a group. A line of fewer than 2^32 has at most so many levels.
const LEAST_GROUP: usize = 8;
const MOST_LEVELS: usize = 12;

/// Finds the best of each group. Along rows, a team of lanes shares one.
struct Best<O, R: Rank> {
    flat: Flat<O, R>,
    order: Order,
    /// The lines of the results.
    groups: Lines,
    /// Of the items of a lane, and of the lanes of a team.
    log2: [usize; 2],
    results: usize,
}

impl<O: Op<Item: Ordered>, R: Rank> Kernel for Best<O, R> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that finds the best of each {}", 1 << (self.log2[0] + self.log2[1]))
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (lines, packet, own_log2, team_log2) =
            (&self.order.lines, Wide::<O>::PACKET, small(self.log2[0]), small(self.log2[1]));
        let id = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        let (result, member) =
            (id.wrapping_shr(team_log2), id & !usize::MAX.wrapping_shl(team_log2));
        let ((line, group), own) = (self.groups.locate(result), 1usize.wrapping_shl(own_log2));
        let first = (group.wrapping_shl(team_log2) | member).wrapping_shl(own_log2);
        let len =
            if result < self.groups.items() { lines.len.saturating_sub(first).min(own) } else { 0 };
        let (start, mut best) = (lines.position(line, first), <O::Item as Ordered>::Key::LAST);
        let mut meet = |item: O::Item| best = best.min(self.order.turn(item.tied_key()));
        // SAFETY: each position is one of the line's, and each result is one thread's alone.
        unsafe {
            if lines.are_rows()
                && own == packet
                && len == own
                && start % packet == 0
                && self.flat.has_packets::<Wide<O>>()
            {
                let items = self.flat.packet::<Wide<O>>(start);
                Wide::<O>::each(|lane| meet(items(lane)));
            } else {
                let (get, mut k) =
                    (
                        |k: usize| {
                            self.flat.get(start.wrapping_add(
                                k.min(len.wrapping_sub(1)).wrapping_mul(lines.step()),
                            ))
                        },
                        0,
                    );
                while k < len {
                    [get(k), get(k | 1), get(k | 2), get(k | 3)].into_iter().for_each(&mut meet);
                    k = k.wrapping_add(4);
                }
            }
            let best = warp::all_reduce(
                thread,
                best,
                1usize.wrapping_shl(team_log2),
                (Key::LAST, Ord::min),
            );
            if member == 0 && len > 0 {
                element::<O::Item>(self.results, result)
                    .write(Ordered::from_key(self.order.turn(best)));
            }
        }
    }
}

/// Queues the best of each `2^group_log2` items.
///
/// # Safety
/// As for [`top`], of these results.
unsafe fn best<G: Grid, O: Op<Item: Ordered>, R: Rank>(
    grid: &G,
    flat: Flat<O, R>,
    order: Order,
    group_log2: u32,
    results: usize,
) -> Result<(), G::Error> {
    let groups = order.lines.with_len(order.lines.len.div_ceil(1 << group_log2));
    let team_log2 = match order.lines.are_rows() {
        true => group_log2.saturating_sub(Wide::<O>::PACKET.ilog2()).min(WARP_THREADS.ilog2()),
        false => 0,
    };
    let kernel = Best {
        flat,
        order,
        groups,
        log2: [group_log2 - team_log2, team_log2].map(|log2| log2 as usize),
        results,
    };
    // SAFETY: promised by the caller.
    unsafe {
        grid.launch(
            &kernel,
            (groups.items() << team_log2).div_ceil(BLOCK_THREADS),
            filled::<O::Item>(results, groups.items()),
        )
    }
}

/// The choice of the first `k` of one level.
#[derive(Clone, Copy)]
struct Round<O, R: Rank> {
    flat: Flat<O, R>,
    /// With the lines of this level.
    order: Order,
    /// Its items, unless it is the input.
    items: usize,
    /// Where on its line each of the first `k` of the level above is, unless there is none.
    winners: usize,
    is_input: usize,
    is_top: usize,
    group_log2: usize,
    /// The lines of the results.
    firsts: Lines,
    /// The items and their indices, either of which may be 0, or else this level's winners.
    results: [usize; 2],
}

impl<T: Ordered, O: Op<Item = T>, R: Rank> Round<O, R> {
    /// # Safety
    /// There is such a line, and this level has been computed.
    #[inline(always)]
    unsafe fn item(&self, line: usize, at: usize) -> T {
        let position =
            self.order.lines.position(line, at.min(self.order.lines.len.wrapping_sub(1)));
        // SAFETY: promised by the caller.
        unsafe {
            if fixed(self.is_input) != 0 {
                self.flat.get(position)
            } else {
                element::<T>(self.items, position).read()
            }
        }
    }

    /// # Safety
    /// As for [`item`](Self::item), and there is such a candidate.
    #[inline(always)]
    unsafe fn candidate(&self, line: usize, number: usize) -> Ranked<T::Key> {
        let (log2, mut at) = (small(self.group_log2), number);
        // SAFETY: promised by the caller.
        unsafe {
            if fixed(self.is_top) == 0 {
                let winner = element::<u32>(
                    self.winners,
                    self.firsts.position(line, number.wrapping_shr(log2)),
                )
                .read();
                at = (winner as usize).wrapping_shl(log2) | number & !usize::MAX.wrapping_shl(log2);
            }
            let key = self.order.turn(self.item(line, at).tied_key());
            if at < self.order.lines.len { Ranked::new(key, at) } else { Ranked::LAST }
        }
    }

    /// # Safety
    /// As for [`item`](Self::item), and that result is this thread's alone.
    #[inline(always)]
    unsafe fn deliver(&self, line: usize, k: usize, winner: Ranked<T::Key>) {
        let ([items, indices], position) = (self.results, self.firsts.position(line, k));
        // SAFETY: promised by the caller.
        unsafe {
            if fixed(self.is_input) == 0 {
                return element::<u32>(indices, position).write(winner.at);
            }
            if items != 0 {
                element::<T>(items, position).write(self.item(line, winner.place()));
            }
            if indices != 0 {
                element::<i64>(indices, position).write(winner.at.into());
            }
        }
    }

    /// # Safety
    /// As for [`top`], and the level above has been chosen from.
    unsafe fn queue<G: Grid>(self, grid: &G, fills: Range<usize>) -> Result<(), G::Error> {
        let (k, lines) = (self.firsts.len, self.order.lines);
        let candidates =
            if self.is_top == 1 { lines } else { lines.with_len(k << self.group_log2) };
        // SAFETY: each closure is called with what the lines have, and the caller promises the rest.
        unsafe {
            if candidates.len <= network::longest::<Ranked<T::Key>>() {
                let load = move |line, number| self.candidate(line, number);
                if ranks::suits(grid, &candidates) {
                    return ranks::least(
                        grid,
                        (candidates, k),
                        load,
                        move |line, k, word| self.deliver(line, k, word),
                        fills,
                    );
                }
                let store =
                    move |line, k, words: network::Sorted<_>| self.deliver(line, k, words.get(k));
                return network::sort(grid, (candidates, k), (load, Ranked::LAST), store, fills);
            }
            let (rows, len, bytes) =
                (candidates.as_rows(), candidates.items(), size_of::<Ranked<T::Key>>());
            let (_memory, first) = grid.scratch::<u32>(2 * len * bytes / 4)?;
            let stations = [[first, 0], [first + len * bytes, 0]];
            let (source, end) =
                (stations[Route::<(), ()>::spare(Ranked::<T::Key>::COUNT)][0], stations[1]);
            let gather = move |number| {
                let (line, k) = rows.locate(number);
                element::<Ranked<T::Key>>(source, number).write(self.candidate(line, k));
            };
            each(grid, ("gathering", len), gather, source..source + len * bytes)?;
            let route = Route { source: (Packed::at(source), Packed::at(0)), stations, end };
            radix::sort::<_, Ranked<T::Key>, Alone>(
                grid,
                Order { lines: rows, is_descending: false },
                route,
            )?;
            let deliver = move |position| {
                let (line, k) = self.firsts.locate(position);
                self.deliver(
                    line,
                    k,
                    element::<Ranked<T::Key>>(end[0], rows.position(line, k)).read(),
                );
            };
            each(grid, ("choosing", self.firsts.items()), deliver, fills)
        }
    }
}

/// Queues [`Algorithms::top`](matx_core::stages::Algorithms::top). Results whose address is 0 are left out.
///
/// # Safety
/// As there. The input is prepared, it and the results are at the grid's home, and `fills` is as for [`Grid::launch`].
///
/// # Errors
/// If the grid fails.
pub unsafe fn top<G: Grid, T: Ordered, O: Op<Item = T>, R: Rank>(
    grid: &G,
    flat: Flat<O, R>,
    (order, k): (Order, usize),
    (results, fills): ([usize; 2], Range<usize>),
) -> Result<(), G::Error> {
    let (lines, longest, least) =
        (order.lines, network::longest::<Ranked<T::Key>>(), LEAST_GROUP.max(Wide::<O>::PACKET));
    // With few lines, it is the number of launches that takes the time.
    let group_log2 = if lines.count < 64 {
        (longest / k).clamp(least, (WARP_THREADS * Wide::<O>::PACKET).min(256))
    } else {
        least
    }
    .ilog2();
    let (mut lens, mut top) = ([lines.len; MOST_LEVELS], 0);
    while lens[top] > (k << group_log2).max((k << group_log2 << 1).min(longest)) {
        (lens[top + 1], top) = (lens[top].div_ceil(1 << group_log2), top + 1);
    }
    // The winners of every other level, and then each level.
    let mut offsets = [0, lines.count * k * 4].map(|bytes| bytes.next_multiple_of(16));
    let mut levels = [2 * offsets[1]; MOST_LEVELS + 1];
    (1..=top).for_each(|level| {
        levels[level + 1] =
            (levels[level] + lines.count * lens[level] * size_of::<T>()).next_multiple_of(16)
    });
    let memory = (top > 0).then(|| grid.scratch::<u128>(levels[top + 1] / 16)).transpose()?;
    offsets
        .iter_mut()
        .chain(&mut levels)
        .for_each(|offset| *offset += memory.as_ref().map_or(0, |memory| memory.1));
    let order_at = |level: usize| Order { lines: lines.with_len(lens[level]), ..order };
    // SAFETY: each level has its room, and is written before it is read. The caller promises the rest.
    unsafe {
        for level in 0..top {
            match level {
                0 => best(grid, flat, order, group_log2, levels[1])?,
                _ => {
                    let below =
                        Packed::<T>::at(levels[level]).flat(order_at(level).lines.items())?;
                    best(grid, below, order_at(level), group_log2, levels[level + 1])?;
                }
            }
        }
        (0..=top).rev().try_for_each(|level| {
            let round = Round {
                flat,
                order: order_at(level),
                items: levels[level],
                winners: offsets[1 - level % 2],
                is_input: usize::from(level == 0),
                is_top: usize::from(level == top),
                group_log2: group_log2 as usize,
                firsts: lines.with_len(k),
                results: if level == 0 { results } else { [0, offsets[level % 2]] },
            };
            round.queue(grid, if level == 0 { fills.clone() } else { 0..0 })
        })
    }
}
