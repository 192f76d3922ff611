//! How a length is split among launches, passes and threads. It affects only speed and rounding.

use matx_abi::MOST_BLOCK_THREADS;
use matx_core::fft::next_fast_len;

use super::butterflies::{RADICES, SLOTS};
use super::pass::Radices;

/// All that a [`Route`] depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// The complex points of a line.
    pub(super) len: usize,
    pub(super) point_bytes: usize,
    /// The lines that a block should take, to use whole sectors of memory.
    pub(super) abreast: usize,
    pub(super) most_shared_bytes: usize,
}

/// The transform that a team does in one launch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Leg {
    pub len: usize,
    pub radices: Radices,
    /// The threads of a line.
    pub team: usize,
    /// The points of shared memory that it needs.
    pub room: usize,
    /// Roughly, the instructions for a line.
    cost: usize,
}

impl Leg {
    /// Whether it has no passes, and so takes each result's sum.
    pub fn is_summed(&self) -> bool {
        self.len > 1 && self.radices == Radices::default()
    }
}

/// The longest line whose sums take less time than Bluestein's convolution does.
const LONGEST_SUMMED: usize = 41;

/// The launches of a transform.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The product of their lengths. It is more than the line's if that goes through Bluestein's convolution.
    pub(super) len: usize,
    legs: [Leg; 3],
}

/// The bytes of a sector, the least that memory moves.
pub(super) const SECTOR_BYTES: usize = 32;

/// Calls `visit` with each way to make `len` of at most so many radices, from the greatest down.
fn each_split(
    len: usize,
    passes: usize,
    chosen: &mut [usize],
    depth: usize,
    visit: &mut impl FnMut(&[usize]),
) {
    if len == 1 {
        return visit(&chosen[..depth]);
    }
    let greatest = depth.checked_sub(1).map_or(SLOTS, |last| chosen[last]);
    let suits = |radix: usize| {
        radix <= greatest && len.is_multiple_of(radix) && radix.pow((passes - depth) as u32) >= len
    };
    for &radix in RADICES.iter().rev().filter(|&&radix| suits(radix)) {
        chosen[depth] = radix;
        each_split(len / radix, passes, chosen, depth + 1, visit);
    }
}

impl Need {
    /// A thread of a larger block would have too few registers for its points.
    pub(super) fn most_threads(&self) -> usize {
        MOST_BLOCK_THREADS * 8 / self.point_bytes
    }

    /// The lines of a leg that fit a block.
    pub(super) fn most_lines(&self, leg: &Leg) -> usize {
        let by_room = self.most_shared_bytes / ((leg.room + SLOTS) * self.point_bytes);
        by_room.min(self.most_threads() / leg.team)
    }

    fn cost(&self, len: usize, radices: Radices, team: usize, abreast: usize) -> usize {
        let slots = |radix: usize| (len / radix).div_ceil(team) * team * radix;
        let pass = |radix: usize| slots(radix) * (50 + 3 * radix.pow(4).ilog2() as usize);
        // The first pass reads, and the last writes, runs of as many points as it has butterflies.
        let run_bytes = |radix: usize| (len / radix).min(team) * abreast * self.point_bytes;
        let waste =
            |radix: usize| 50 * len * (2 * SECTOR_BYTES / run_bytes(radix)).saturating_sub(1);
        let ends = [radices.iter().next(), radices.iter().next_back()];
        radices.iter().map(pass).chain(ends.into_iter().flatten().map(waste)).sum()
    }

    /// The cheapest way for a block to do so many lines of this length, if it has one.
    fn leg(&self, len: usize, abreast: usize) -> Option<Leg> {
        if len * abreast > self.most_threads() * SLOTS {
            return None;
        }
        let mut best: Option<Leg> = None;
        let passes = (len.ilog(5) as usize + 1).min(Radices::MOST);
        each_split(len, passes, &mut [0; Radices::MOST], 0, &mut |split| {
            // The greatest two go at the ends, since a convolution comes back through them in reverse.
            let order = split.iter().take(1).chain(split.iter().skip(2)).chain(split.get(1));
            let radices: Radices = order.copied().collect();
            let room = radices.room().max(radices.reversed().room()).max(len);
            let fewest = radices.iter().map(|radix| (len / radix).div_ceil(SLOTS / radix)).max();
            for team in [1, 2, 4].map(|times| times * fewest.unwrap_or(1)) {
                let leg =
                    Leg { len, radices, team, room, cost: self.cost(len, radices, team, abreast) };
                if self.most_lines(&leg) >= abreast && best.is_none_or(|best| leg.cost < best.cost)
                {
                    best = Some(leg);
                }
            }
        });
        best
    }

    /// The cheapest legs of so many launches that make up a length. Each takes many lines side by side.
    fn legs(&self, len: usize, launches: u32) -> Option<(usize, [Leg; 3])> {
        let leg = |len: usize| {
            let leg = self.leg(len, SECTOR_BYTES / self.point_bytes)?;
            // Blocks so large that a multiprocessor holds one cannot load while others compute.
            let crowding =
                leg.team * 2 * SECTOR_BYTES / self.point_bytes * 100 / self.most_threads();
            Some((leg.cost / len + crowding + 600 / len, leg))
        };
        if launches == 1 {
            return leg(len).map(|(cost, leg)| (cost, [leg, Leg::default(), Leg::default()]));
        }
        let firsts =
            (2..=len.min(self.most_threads() * 4)).filter(|&first| len.is_multiple_of(first));
        let with_rest = |first: usize| {
            let (cost, first) = leg(first)?;
            let (more, [second, third, _]) = self.legs(len / first.len, launches - 1)?;
            Some((cost + more, [first, second, third]))
        };
        firsts.filter_map(with_rest).min_by_key(|legs| legs.0)
    }

    /// A route in so many launches, with no convolution.
    fn direct(&self, len: usize, launches: u32) -> Option<Route> {
        let legs = match launches {
            1 => [self.leg(len, self.abreast)?, Leg::default(), Leg::default()],
            _ => self.legs(len, launches)?.1,
        };
        Some(Route { len, legs })
    }

    /// The best route. It is worth keeping, as this takes longer than a small transform does.
    ///
    /// # Panics
    /// If the length is over [`LONGEST`](matx_core::fft::LONGEST).
    pub fn route(&self) -> Route {
        // A short convolution has more room, over which its rounding errors spread.
        let least = if self.len < 128 { 4 * self.len } else { 2 * self.len - 1 };
        let longer =
            core::iter::successors(Some(next_fast_len(least)), |len| Some(next_fast_len(len + 1)));
        let padded = |launches: u32| {
            let lens = longer.clone().take_while(|&len| len < least.next_power_of_two()).take(24);
            let routes = lens
                .chain([least.next_power_of_two()])
                .filter_map(|len| self.direct(len, launches));
            routes.min_by_key(|route| {
                route
                    .legs()
                    .iter()
                    .map(|leg| (leg.cost + 50 * leg.len) * (route.len / leg.len))
                    .sum::<usize>()
            })
        };
        let summed = || {
            let leg =
                Leg { len: self.len, team: self.len.div_ceil(3), room: self.len, ..Leg::default() };
            (self.len <= LONGEST_SUMMED)
                .then_some(Route { len: self.len, legs: [leg, Leg::default(), Leg::default()] })
        };
        let direct = (1..=3).find_map(|launches| self.direct(self.len, launches)).or_else(summed);
        direct.or_else(|| (1..=3).find_map(padded)).expect("three launches reach twice the longest")
    }
}

impl Route {
    pub(super) fn legs(&self) -> &[Leg] {
        &self.legs[..self.legs.iter().filter(|leg| leg.len > 0).count()]
    }
}
