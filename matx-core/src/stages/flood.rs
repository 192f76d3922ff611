//! Which open cells of a grid are joined to a source, by sides or corners.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::{Algorithms, Stage, Staged};
use crate::engine::{Divisor, Hints, Measured, global};
use crate::error::Result;
use crate::windows::last_three;
use crate::{Expr, Op, Rank, ensure};

/// 255 where a cell of the last two axes is reached, and otherwise 0.
#[derive(Clone, Copy)]
pub struct Flooded<O>(O);

impl<O: Op<Item = u32>> Flooded<O> {
    /// # Safety
    /// Each cell is one of the three constants of [`Forest`].
    pub(crate) unsafe fn from_sources(cells: O) -> Result<Expr<Staged<Self>>> {
        let cells = Measured::whole(cells)?;
        let [_, height, width] = last_three(cells.shape());
        ensure!(
            height * width < u32::MAX as usize,
            "cannot follow edges through {height}x{width} pixels"
        );
        Ok(Expr(Staged::measured(Flooded(cells.op()), cells).op()))
    }
}

impl<O: Op<Item = u32>> Stage for Flooded<O> {
    type Input = O;
    type Item = u8;
    type Rank = O::Rank;
    const NAME: &'static str = "flood";
    const HINTS: Hints = Hints::CONSTANT;

    super::input_is!(0);

    fn shape(&self, from: O::Rank) -> O::Rank {
        from
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller, and by whoever made this.
        unsafe { algorithms.flood(input) }
    }
}

/// Packed cells that any number of threads join into trees. All sources hang from one root.
///
/// An open cell holds 1 more than the distance back to its parent. Parents only ever move towards the root, so
/// no thread waits for another, and which cells end up with a source does not depend on their order.
#[derive(Clone, Copy)]
pub struct Forest {
    address: usize,
    sides: [Divisor; 2],
}

impl Forest {
    /// A cell that stops the flood.
    pub const WALL: u32 = 0;
    /// One that it passes through.
    pub const OPEN: u32 = 1;
    /// One where it starts.
    pub const SOURCE: u32 = u32::MAX;

    /// Describes the cells at `address`.
    pub fn new(address: usize, shape: impl Rank) -> Forest {
        let [_, height, width] = last_three(shape);
        Forest { address, sides: [height, width].map(Divisor::new) }
    }

    /// # Safety
    /// There is such a cell, and all are used only through this.
    #[inline(always)]
    unsafe fn cell(&self, position: usize) -> &AtomicU32 {
        // SAFETY: promised by the caller.
        unsafe { &*global(self.address).cast::<AtomicU32>().wrapping_add(position) }
    }

    /// Whether a cell is not a wall.
    ///
    /// # Safety
    /// There is such a cell, and all are used only through this.
    #[inline(always)]
    pub unsafe fn is_open(&self, position: usize) -> bool {
        // SAFETY: promised by the caller.
        unsafe { self.cell(position) }.load(Relaxed) != Self::WALL
    }

    /// The root of an open cell, or `None` for that of the sources. It halves the way there.
    ///
    /// # Safety
    /// As for [`is_open`](Self::is_open), which holds.
    #[inline(always)]
    pub unsafe fn root(&self, mut position: usize) -> Option<usize> {
        // SAFETY: a cell's parent is an open cell.
        let cell = |position| unsafe { self.cell(position) };
        let mut link = cell(position).load(Relaxed);
        while link != Self::OPEN && link != Self::SOURCE {
            let parent = position.wrapping_sub(link.wrapping_sub(1) as usize);
            let next = cell(parent).load(Relaxed);
            if next != Self::OPEN {
                cell(position).store(link.saturating_add(next.wrapping_sub(1)), Relaxed);
            }
            (position, link) = (parent, next);
        }
        (link == Self::OPEN).then_some(position)
    }

    /// Joins an open cell to each of its open neighbours that come before it.
    ///
    /// # Safety
    /// As for [`root`](Self::root).
    #[inline(always)]
    pub unsafe fn join(&self, position: usize) {
        let ((rows, column), width) = (self.sides[1].div_rem(position), self.sides[1].get());
        let (has_above, has_left) = (self.sides[0].div_rem(rows).1 > 0, column > 0);
        let above = position.wrapping_sub(width);
        // SAFETY: each neighbour that is looked at is within the same grid.
        unsafe {
            // A neighbour that touches another has been joined to it, or will be.
            let is_open = |exists: bool, at: usize| (exists && self.is_open(at)).then_some(at);
            let (first, second) = match is_open(has_above, above) {
                Some(above) => (Some(above), None),
                None => (
                    is_open(has_left, position.wrapping_sub(1))
                        .or(is_open(has_above & has_left, above.wrapping_sub(1))),
                    is_open(has_above & (column.wrapping_add(1) < width), above.wrapping_add(1)),
                ),
            };
            let (mut other, mut next) = (first.or(second), first.and(second));
            while let Some(neighbour) = other {
                let roots = [self.root(position), self.root(neighbour)];
                let is_joined = match (roots[0].min(roots[1]), roots[0].max(roots[1])) {
                    (earlier, Some(later)) if earlier != Some(later) => {
                        let link = earlier.map_or(Self::SOURCE, |at| {
                            later.wrapping_sub(at).wrapping_add(1) as u32
                        });
                        self.cell(later)
                            .compare_exchange(Self::OPEN, link, Relaxed, Relaxed)
                            .is_ok()
                    }
                    _ => true,
                };
                if is_joined {
                    other = next.take();
                }
            }
        }
    }
}
