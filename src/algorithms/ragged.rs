//! A pass that reduces rows of different lengths.
//!
//! The CPU cuts the rows and the values, taken together, into pieces of equal work. What a piece has of a row that
//! it shares with others is combined afterwards, in a tree that depends only on the splits.

use std::sync::Mutex;

use matx_core::engine::{Measured, Source};
use matx_core::reducers::{Reducer, write_result};
use matx_core::stages::RowLengths;
use matx_core::{Op, Position, Rank};

use super::pass::Pass;
use super::reduce::cpu::{LANES, Stretch};
use super::stages::{flat, prepare};
use crate::device::buffer::vec_with_room;
use crate::device::cpu::panic::catch;
use crate::device::cpu::reader::{Positions, positions};
use crate::device::cpu::scope::Scope;
use crate::device::cpu::{threads, vectors};
use crate::device::lock;
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::ragged`](matx_core::stages::Algorithms::ragged).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn reduce<
    O: Op,
    S: Op<Item: Position, Rank = [usize; 1]>,
    F: Reducer<O::Item>,
>(
    Pass { plan, runner, address, fills, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    (splits, lengths): (Measured<S>, RowLengths),
    reducer: F,
) -> Result<()> {
    let (shape, (mut values, _)) = (input.shape(), Source::unmerged(input, false)?);
    // SAFETY: both inputs are prepared, and the caller promises the rest.
    unsafe {
        prepare(plan, &mut values)?;
        let splits = flat(plan, splits, [lengths.rows + 1])?.source;
        let host = match runner {
            Runner::Gpu(grid) => {
                return matx_gpu_kernels::ragged::reduce(
                    &grid,
                    (values, splits),
                    (lengths, reducer),
                    (address, fills),
                );
            }
            Runner::Cpu(host) => host,
        };
        vectors::share(&mut values);
        let (len, width) = (shape.on(0), shape.with(0, 1).as_ref().iter().product());
        host.perform(
            || format!("ragged loop: {}", F::NAME),
            || {
                // Threads must agree on the rows, whatever an operator answers.
                let (mut starts, mut start) = (vec_with_room(lengths.rows + 1)?, 0);
                starts.push(0);
                catch(Scope::current(), || {
                    starts.extend((1..lengths.rows).map(|row| {
                        start = (splits.get([row]).to_i64() as usize).clamp(start, len);
                        start
                    }))
                })?;
                starts.push(len);
                Rows { values: &positions(&values), starts: &starts, width, reducer, address }
                    .reduce()
            },
        )
    }
}

/// The rows on the CPU, and their packed results, which nothing else uses.
struct Rows<'a, T, F> {
    values: Positions<'a, T>,
    /// They go from 0 up to the number of values.
    starts: &'a [usize],
    /// The elements of a value.
    width: usize,
    reducer: F,
    address: usize,
}

/// A row, the first value that one piece has of it, and the totals of those.
type Share<P> = (usize, usize, Vec<P>);

impl<T: Copy, F: Reducer<T>> Rows<'_, T, F> {
    fn reduce(&self) -> Result<()> {
        let rows = self.starts.len() - 1;
        let (steps, piece) = (rows + self.starts[rows], ((1 << 12) / self.width).max(64));
        let shares = Mutex::new(Vec::new());
        threads::split(steps.div_ceil(piece), 4, &|pieces| {
            let (mut values, mut own) = (Vec::new(), Vec::new());
            let mut start = self.after(pieces.start * piece);
            for end in pieces.map(|k| self.after(steps.min((k + 1) * piece))) {
                (self.values)(start.1 * self.width..end.1 * self.width, &mut values);
                self.piece([std::mem::replace(&mut start, end), end], &values, &mut own);
            }
            lock(&shares).append(&mut own);
        })?;
        let mut shares: Vec<Share<_>> = std::mem::take(&mut lock(&shares));
        shares.sort_unstable_by_key(|&(row, first, _)| (row, first));
        let of_rows = shares.chunk_by(|a, b| a.0 == b.0);
        catch(Scope::current(), || {
            of_rows.for_each(|shares| self.write(shares[0].0, &self.combined(shares)))
        })
    }

    /// The rows that have ended, and the values that have been taken, after so many steps of either kind.
    fn after(&self, steps: usize) -> (usize, usize) {
        let mut rows = 0..self.starts.len() - 1;
        while !rows.is_empty() {
            let middle = rows.start.midpoint(rows.end);
            rows = if self.starts[middle + 1] + middle < steps {
                middle + 1..rows.end
            } else {
                rows.start..middle
            };
        }
        (rows.start, steps - rows.start)
    }

    /// Writes the rows that lie within a piece, and adds to `shares` what it has of others.
    fn piece(
        &self,
        [(first_row, first), (last_row, end)]: [(usize, usize); 2],
        values: &[T],
        shares: &mut Vec<Share<F::Partial>>,
    ) {
        let (reducer, mut totals) = (self.reducer, vec![self.reducer.identity(); self.width]);
        vectors::fused(
            &mut totals[..],
            #[inline(always)]
            |totals| {
                for (row, ends) in (first_row..=last_row).zip(self.starts[first_row..].windows(2)) {
                    let own = ends[0].max(first)..ends[1].min(end);
                    let (items, before) = (
                        &values[(own.start - first) * self.width..][..own.len() * self.width],
                        own.start - ends[0],
                    );
                    let add = |total, item: &T, k: usize| {
                        reducer.combine(total, reducer.lift(*item, before + k))
                    };
                    match totals {
                        [total] if items.len() >= 2 * LANES => {
                            *total = reducer.of_batch(&Stretch(items, before), |item| item)
                        }
                        [total] => {
                            *total = items
                                .iter()
                                .enumerate()
                                .fold(reducer.identity(), |total, (k, item)| add(total, item, k))
                        }
                        _ => {
                            totals.fill(reducer.identity());
                            for (k, value) in items.chunks_exact(self.width).enumerate() {
                                totals
                                    .iter_mut()
                                    .zip(value)
                                    .for_each(|(total, item)| *total = add(*total, item, k));
                            }
                        }
                    }
                    if before == 0 && row < last_row {
                        self.write(row, totals);
                    } else if before > 0 || !own.is_empty() {
                        shares.push((row, own.start, totals.to_vec()));
                    }
                }
            },
        );
    }

    fn combined(&self, shares: &[Share<F::Partial>]) -> Vec<F::Partial> {
        let (left, right) = shares.split_at(shares.len() / 2);
        if left.is_empty() {
            return right[0].2.clone();
        }
        self.combined(left)
            .into_iter()
            .zip(self.combined(right))
            .map(|(a, b)| self.reducer.combine(a, b))
            .collect()
    }

    /// The row is this thread's alone.
    #[inline(always)]
    fn write(&self, row: usize, totals: &[F::Partial]) {
        let count = self.starts[row + 1] - self.starts[row];
        for (&total, k) in totals.iter().zip(row * self.width..) {
            // SAFETY: a row is written by the one piece that has all of it, or else after all pieces.
            unsafe { write_result(&self.reducer, total, count, (self.address, k)) };
        }
    }
}
