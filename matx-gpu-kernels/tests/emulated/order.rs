//! Sorting, selection, bins and ragged rows.

use matx_core::bins::{Aim, Sweep, rule};
use matx_core::engine::{Flat, Lines, Measured, Packed};
use matx_core::order::{Between, Order};
use matx_core::reducers::Sum;
use matx_core::stages::RowLengths;
use matx_core::{View, ViewOf};
use matx_gpu_kernels::order::radix::{self, Numbers, Places, Route};
use matx_gpu_kernels::order::{select, top};
use matx_gpu_kernels::{ragged, sweep};

use super::{Machine, address, values};

fn flat(items: &[u32]) -> Flat<ViewOf<'_, u32, [usize; 1]>, [usize; 1]> {
    let shape = [items.len()];
    Flat::bind(Measured::new(View::from_slice(shape, items).unwrap()).unwrap(), shape).unwrap().0
}

fn descending<T: Ord + Copy>(items: &[T]) -> Vec<i64> {
    let mut order = Vec::from_iter(0..items.len() as i64);
    order.sort_by_key(|&k| std::cmp::Reverse(items[k as usize]));
    order
}

#[test]
fn a_pass_of_a_sort_is_stable_across_tiles_and_chunks() {
    let mut bytes = Vec::from_iter(values([1, 1, 14_000]).into_iter().map(|value| value as u8));
    let (mut found, order) =
        (vec![0i64; 14_000], Order { lines: Lines::along(&[14_000], 0..1), is_descending: true });
    let route = Route {
        source: (Packed::at(address(&mut bytes)), Packed::at(4)),
        stations: [[0; 2]; 2],
        end: [0, address(&mut found)],
    };
    // SAFETY: one pass uses no station.
    unsafe {
        radix::sort::<_, Numbers<u8, true>, Places<u32>>(&Machine::default(), order, route).unwrap()
    };
    assert_eq!(found, descending(&bytes));
}

#[test]
fn the_first_few_come_by_ranks_and_by_a_network() {
    let (items, mut found) = (values([1, 1, 600]), [0i64; 9]);
    let order = Order { lines: Lines::along(&[600], 0..1), is_descending: true };
    for (more_multiprocessors, k) in [(4, 1), (0, 9)] {
        let machine = Machine { more_multiprocessors, ..Machine::default() };
        // SAFETY: there is room for the indices.
        unsafe {
            top::top(&machine, flat(&items), (order, k), ([0, address(&mut found)], 0..0)).unwrap()
        };
        assert_eq!(found[..k], descending(&items)[..k]);
    }
}

#[test]
fn a_quantile_is_found_by_one_block_and_by_several() {
    for len in [5000, 70_000] {
        let (mut items, mut found) =
            (Vec::from_iter((0..len as u32).map(|k| k.wrapping_mul(2_654_435_761))), [0f64]);
        let lines = Lines::along(&[len], 0..1);
        // SAFETY: there is room for the result.
        unsafe {
            select::quantile(
                &Machine::default(),
                flat(&items),
                (lines, Between::at(0.5, len)),
                (address(&mut found), 0..0),
            )
            .unwrap()
        };
        items.sort_unstable();
        assert_eq!(found[0], f64::from(items[len / 2]).midpoint(items[len / 2 - 1].into()));
    }
}

/// Spreads items over so many cells.
#[derive(Clone, Copy)]
struct Remainder(usize);

// SAFETY: a remainder is below the number of cells.
unsafe impl Aim<u32> for Remainder {
    type Value = u32;
    const PARTS: usize = 1;

    fn cells(&self) -> usize {
        self.0
    }

    unsafe fn aim(&self, item: u32, position: usize, _: usize) -> (usize, u32) {
        ((item as usize * (position % 9)) % self.0, item)
    }
}

#[test]
fn sums_carry_in_copies_and_in_a_cache() {
    let items = values([1, 1, 20_001]);
    for cells in [7, 9000] {
        let (mut found, mut expected) = (vec![0u64; cells], vec![0; cells]);
        items.iter().enumerate().for_each(|(k, &item)| {
            expected[item as usize * (k % 9) % cells] += u64::from(item) << 21
        });
        let sums = Sweep::<_, _, { rule::ADD }, 1>::new(
            Remainder(cells),
            address(&mut found),
            |item, _, _| [u64::from(item) << 21],
        );
        // SAFETY: there is a word for each cell.
        unsafe { sweep::sweep(&Machine::default(), flat(&items), sums).unwrap() };
        assert_eq!(found, expected);
    }
}

#[test]
fn rows_are_reduced_by_teams_warps_and_chunks() {
    let splits =
        Vec::from_iter((0..400).map(|row| {
            2 * (row / 2) + if row > 9 { 1500 } else { 0 } + if row > 99 { 90 } else { 0 }
        }));
    let (items, mut found) = (values([1, 1, splits[399] as usize]), vec![0u64; 399]);
    let lengths =
        RowLengths { rows: 399, values: items.len(), longest: 1502, first_empty: Some(0) };
    let sources = (flat(&items).source, flat(&splits).source);
    // SAFETY: there is room for a result for each row.
    unsafe {
        ragged::reduce(&Machine::default(), sources, (lengths, Sum), (address(&mut found), 0..0))
            .unwrap()
    };
    let sum = |ends: &[u32]| {
        items[ends[0] as usize..ends[1] as usize].iter().map(|&item| u64::from(item)).sum::<u64>()
    };
    assert_eq!(found, Vec::from_iter(splits.windows(2).map(sum)));
}
