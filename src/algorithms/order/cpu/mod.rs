//! Sorting and selection on the CPU. A thread takes several short lines whole, and all threads share a long one.

mod select;
mod sort;

pub(super) use select::{quantile, top};
pub(super) use sort::{argsort, rank, sort};

use std::ops::Range;

use matx_core::engine::Lines;

use crate::device::cpu::threads;
use crate::error::Result;

/// The most items of a short line, and of a piece of a long one.
const PIECE: usize = 1 << 16;

/// The lines of an input.
pub(super) struct Reading<'a, T> {
    /// Reads some items of one line.
    pub along: &'a (dyn Fn(usize, Range<usize>, &mut Vec<T>) + Sync),
    /// Reads one item of some lines.
    pub across: &'a (dyn Fn(Range<usize>, usize, &mut Vec<T>) + Sync),
    /// Whether the first of those is the faster.
    pub is_along: bool,
    pub lines: Lines,
}

/// Is given a line, or the place where a piece starts, and those items. It has a vector of its own to reuse.
type Work<'a, T, W> = &'a (dyn Fn(usize, &[T], &mut Vec<W>) + Sync);

impl<T: Copy> Reading<'_, T> {
    fn is_short(&self) -> bool {
        self.lines.len <= PIECE
    }

    /// Has `work` done for each line, if they are short.
    fn each_line<W>(&self, work: Work<'_, T, W>) -> Result<()> {
        let (Lines { count, len, .. }, grain) = (self.lines, threads::grain(true));
        threads::split(count, grain.div_ceil(len), &|part| {
            let (mut read, mut all, mut own) = (Vec::new(), Vec::new(), Vec::new());
            if self.is_along {
                return part.for_each(|line| {
                    (self.along)(line, 0..len, &mut read);
                    work(line, &read, &mut own);
                });
            }
            for batch in threads::pieces(part, (PIECE / len).clamp(16, 256)) {
                for k in 0..len {
                    (self.across)(batch.clone(), k, &mut read);
                    all.resize(batch.len() * len, read[0]);
                    all[k..]
                        .iter_mut()
                        .step_by(len)
                        .zip(&read)
                        .for_each(|(slot, &item)| *slot = item);
                }
                batch
                    .zip(all.chunks_exact(len))
                    .for_each(|(line, items)| work(line, items, &mut own));
            }
        })
    }

    /// Has `work` done for each piece of one line.
    fn each_piece<W>(&self, line: usize, work: Work<'_, T, W>) -> Result<()> {
        threads::split(self.lines.len, PIECE / 2, &|part| {
            let (mut read, mut own) = (Vec::new(), Vec::new());
            for piece in threads::pieces(part, PIECE) {
                (self.along)(line, piece.clone(), &mut read);
                work(piece.start, &read, &mut own);
            }
        })
    }
}
