//! Running totals on the CPU. Each is made of a few pairwise sums, so long lines stay accurate.

use std::ops::Range;
use std::ptr;

use matx_core::engine::Partition;
use matx_core::reducers::Reducer;
use matx_core::{Op, Rank};
use rayon::prelude::*;

use crate::algorithms::reduce::cpu::{Table, halves};
use crate::device::cpu::panic::catch;
use crate::device::cpu::scope::Scope;
use crate::device::cpu::threads::{self, on_pool};
use crate::device::cpu::vectors;
use crate::error::Result;

/// The pieces that a few long lines are cut into, to share them among threads.
const PIECES: usize = 64;

struct Lines<'a, T, R, F> {
    table: Table<'a, T, R>,
    reducer: F,
    address: usize,
    /// The elements from one item of a line to the next.
    stride: usize,
}

/// Writes the running totals along the one reduced axis to `address`.
///
/// # Safety
/// The input is not empty, and its views are on the host. `address` has room for a result for each
/// item, and nothing else uses that.
pub(crate) unsafe fn scan<O: Op, F: Reducer<O::Item>>(
    input: &Partition<O>,
    reducer: F,
    address: usize,
) -> Result<()> {
    let after = (0..O::Rank::N).rev().take_while(|&k| input.reduced[k] == 1);
    let stride = after.map(|k| input.kept[k]).product();
    // SAFETY: promised by the caller.
    Lines { table: unsafe { Table::new(input) }, reducer, address, stride }.run()
}

impl<T: Copy, R: Rank, F: Reducer<T>> Lines<'_, T, R, F> {
    fn run(&self) -> Result<()> {
        let table = &self.table;
        table.strips(&|lines| {
            let start = vec![self.reducer.identity(); lines.len()];
            // Pieces would read an exact reducer's items twice, for no less work on each.
            let enough = if F::IS_EXACT { threads::count()?.div_ceil(2).min(9) } else { 9 };
            if table.outputs > (enough - 1) * table.strip
                || lines.len() * table.items < 8 * table.grain
            {
                self.tree(&lines, 0..table.items, Some(&start), &mut Vec::new());
                return Ok(());
            }
            let (len, scope) = (table.items.div_ceil(PIECES), Scope::current());
            let piece = |k: usize, carry: Option<&[F::Partial]>| {
                let items = table.items.min(k * len)..table.items.min((k + 1) * len);
                catch(scope, || self.tree(&lines, items, carry, &mut Vec::new()))
            };
            on_pool(|| {
                let totals = (0..PIECES - 1).into_par_iter().map(|k| piece(k, None));
                let mut carries = vec![start];
                for total in totals.collect::<Result<Vec<_>>>()? {
                    carries.push(self.joined(&carries[carries.len() - 1], &total));
                }
                carries
                    .par_iter()
                    .enumerate()
                    .try_for_each(|(k, carry)| piece(k, Some(carry)).map(drop))
            })
        })
    }

    fn joined(&self, a: &[F::Partial], b: &[F::Partial]) -> Vec<F::Partial> {
        a.iter().zip(b).map(|(&a, &b)| self.reducer.combine(a, b)).collect()
    }

    fn first_place(&self, line: usize) -> usize {
        line / self.stride * self.stride * self.table.items + line % self.stride
    }

    /// [`tree`](Self::tree) of one line, for a reducer that needs none. Given a carry, it gives no total.
    fn straight(
        &self,
        line: usize,
        items: Range<usize>,
        carry: Option<F::Partial>,
        buffer: &mut Vec<T>,
    ) -> F::Partial {
        let (reducer, stride, first) = (self.reducer, self.stride, self.first_place(line));
        let (results, mut running) =
            (ptr::with_exposed_provenance_mut::<F::Output>(self.address), reducer.identity());
        let (start, mut carried) = (if carry.is_some() { 0 } else { items.start }, carry);
        for piece in threads::pieces(items, 1024) {
            self.table.read_along(line, piece.clone(), buffer);
            let add = std::convert::identity(
                #[inline(always)]
                move |all: F::Partial, item: usize, value: T| match item == start {
                    true => reducer.lift(value, item),
                    false => reducer.append((all, item - start), value, item),
                },
            );
            let values = piece.zip(buffer.iter().copied());
            match &mut carried {
                Some(all) => {
                    *all = vectors::fused(
                        *all,
                        #[inline(always)]
                        move |mut all| {
                            for (item, value) in values {
                                all = add(all, item, value);
                                // SAFETY: `scan` was promised the room, and each element belongs to one piece.
                                unsafe {
                                    results
                                        .add(first + item * stride)
                                        .write(reducer.finish(all, item + 1))
                                };
                            }
                            all
                        },
                    )
                }
                None => {
                    running = vectors::fused(
                        running,
                        #[inline(always)]
                        move |mut all| {
                            for (item, value) in values {
                                all = add(all, item, value);
                            }
                            all
                        },
                    )
                }
            }
        }
        running
    }

    /// The total of these items for each line. Given the total of all before, it writes the results.
    fn tree(
        &self,
        lines: &Range<usize>,
        items: Range<usize>,
        carry: Option<&[F::Partial]>,
        buffer: &mut Vec<T>,
    ) -> Vec<F::Partial> {
        if F::IS_EXACT && self.table.along {
            let total =
                |(k, line)| self.straight(line, items.clone(), carry.map(|carry| carry[k]), buffer);
            return lines.clone().enumerate().map(total).collect();
        }
        if let Some([left, right]) = halves(&items, 128) {
            let left = self.tree(lines, left, carry, buffer);
            let carry = carry.map(|carry| self.joined(carry, &left));
            return self.joined(&left, &self.tree(lines, right, carry.as_deref(), buffer));
        }
        let (reducer, stride) = (self.reducer, self.stride);
        let mut totals = vec![reducer.identity(); lines.len()];
        let places: Vec<usize> = lines.clone().map(|line| self.first_place(line)).collect();
        let results = ptr::with_exposed_provenance_mut::<F::Output>(self.address);
        // Only an argument can have the attribute.
        let step = std::convert::identity(
            #[inline(always)]
            |total: F::Partial, k: usize, item: usize, value: T| {
                let total = reducer.combine(total, reducer.lift(value, item));
                if let Some(carry) = carry {
                    let result = reducer.finish(reducer.combine(carry[k], total), item + 1);
                    // SAFETY: `scan` was promised the room, and each element belongs to one leaf.
                    unsafe { results.add(places[k] + item * stride).write(result) };
                }
                total
            },
        );
        if self.table.along {
            for (k, (total, line)) in totals.iter_mut().zip(lines.clone()).enumerate() {
                self.table.read_along(line, items.clone(), buffer);
                let mut running = *total;
                for (item, &value) in items.clone().zip(&*buffer) {
                    running = step(running, k, item, value);
                }
                *total = running;
            }
        } else {
            for item in items {
                self.table.read_across(lines.clone(), item, buffer);
                for (k, (total, &value)) in totals.iter_mut().zip(&*buffer).enumerate() {
                    *total = step(*total, k, item, value);
                }
            }
        }
        totals
    }
}
