//! An array as lines along an axis, or along several neighbouring axes.

use core::ops::Range;

use super::{Divisor, fixed};

const LONGEST_PACKET: usize = 32;

/// The row-major positions of a shape `[outer, len, inner]`, as lines of `len`. Lines are numbered in
/// row-major order too.
#[derive(Clone, Copy)]
pub struct Lines {
    /// The number of lines.
    pub count: usize,
    /// The items of each.
    pub len: usize,
    /// The first of those axes, and the one after the last.
    pub axes: [u8; 2],
    inner: Divisor,
    /// `len * inner`.
    slab: Divisor,
    /// 1 if `inner` is.
    are_rows: usize,
    /// 1 if, too, `len` is a multiple of [`LONGEST_PACKET`].
    has_whole_packets: usize,
}

impl Lines {
    /// Those along some axes of a shape.
    pub fn along(shape: &[usize], axes: Range<usize>) -> Lines {
        let product =
            |lens: &[usize]| lens.iter().fold(1, |all: usize, &len| all.saturating_mul(len));
        let inner = product(&shape[axes.end..]);
        let (count, ends) = (
            product(&shape[..axes.start]).saturating_mul(inner),
            [axes.start as u8, axes.end as u8],
        );
        Lines::new(ends, count, product(&shape[axes]), inner)
    }

    fn new(axes: [u8; 2], count: usize, len: usize, inner: usize) -> Lines {
        let (slab, are_rows) = (Divisor::new(len.saturating_mul(inner)), usize::from(inner == 1));
        Lines {
            count,
            len,
            axes,
            inner: Divisor::new(inner),
            slab,
            are_rows,
            has_whole_packets: are_rows & usize::from(len.is_multiple_of(LONGEST_PACKET)),
        }
    }

    /// As many lines, laid out alike, of another length.
    #[must_use]
    pub fn with_len(&self, len: usize) -> Lines {
        Lines::new(self.axes, self.count, len, self.step())
    }

    /// The same lines, one after another.
    #[must_use]
    pub fn as_rows(&self) -> Lines {
        Lines::new(self.axes, self.count, self.len, 1)
    }

    /// Whether they run along an axis.
    pub fn has_axis(&self, axis: usize) -> bool {
        (self.axes[0]..self.axes[1]).contains(&(axis as u8))
    }

    /// The items of all lines.
    #[inline(always)]
    pub fn items(&self) -> usize {
        self.count.wrapping_mul(self.len)
    }

    /// Whether the items of a line are neighbours.
    #[inline(always)]
    pub fn are_rows(&self) -> bool {
        fixed(self.are_rows) != 0
    }

    /// From one position of a line to the next.
    #[inline(always)]
    pub fn step(&self) -> usize {
        if self.are_rows() { 1 } else { self.inner.get() }
    }

    /// The position of item `k` of a line.
    #[inline(always)]
    pub fn position(&self, line: usize, k: usize) -> usize {
        if self.are_rows() {
            return line.wrapping_mul(self.len).wrapping_add(k);
        }
        let (outer, inner) = self.inner.div_rem(line);
        outer
            .wrapping_mul(self.len)
            .wrapping_add(k)
            .wrapping_mul(self.inner.get())
            .wrapping_add(inner)
    }

    /// The line that has a position, and its place on that line.
    #[inline(always)]
    pub fn locate(&self, position: usize) -> (usize, usize) {
        let (outer, within) = self.slab.div_rem(position);
        if self.are_rows() {
            return (outer, within);
        }
        let (k, inner) = self.inner.div_rem(within);
        (outer.wrapping_mul(self.inner.get()).wrapping_add(inner), k)
    }

    /// The line that has a position. A kernel works it out once for a packet, if none straddles two.
    #[inline(always)]
    pub fn line_of(&self, position: usize) -> usize {
        if fixed(self.has_whole_packets) != 0 {
            self.slab.div_rem(position & !(LONGEST_PACKET - 1)).0
        } else {
            self.locate(position).0
        }
    }

    /// How many positions, from this one on, are on its line with no gap.
    pub fn run_from(&self, position: usize) -> usize {
        if self.are_rows() { self.len - self.locate(position).1 } else { 1 }
    }

    /// The first line that has this position or a later one.
    #[inline(always)]
    pub fn first_from(&self, position: usize) -> usize {
        self.slab.div_rem(position).0.wrapping_mul(self.step())
    }

    /// The most lines, counted from [`first_from`](Self::first_from), over which so many neighbouring positions lie.
    pub fn reach(&self, positions: usize) -> usize {
        self.count.min((positions.div_ceil(self.slab.get()) + 1).saturating_mul(self.step()))
    }
}
