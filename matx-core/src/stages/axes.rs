//! The axes that a stage works along. A bad one is reported when the stage is used.

use crate::engine::Lines;
use crate::error::{Result, ShapeError};
use crate::shape::{self, Int};
use crate::{Rank, ensure};

#[derive(Clone, Copy)]
pub(crate) struct Axes {
    /// A bit for each, from the first.
    pub bits: usize,
    /// One that is out of range or named twice.
    bad: Option<i64>,
}

impl Axes {
    pub fn of_bits(bits: usize) -> Axes {
        Axes { bits, bad: None }
    }

    pub fn all<R: Rank>() -> Axes {
        Axes::of_bits((1 << R::N) - 1)
    }

    pub fn listed<R: Rank>(listed: &[impl Int]) -> Axes {
        let (mut axes, rank) = (Axes::of_bits(0), R::N as i64);
        for axis in listed.iter().map(|&axis| shape::narrowed(axis)) {
            let bit = if (-rank..rank).contains(&axis) { 1 << axis.rem_euclid(rank) } else { 0 };
            axes.bad = axes.bad.or((bit & !axes.bits == 0).then_some(axis));
            axes.bits |= bit;
        }
        axes
    }

    #[inline(always)]
    pub fn has(&self, axis: usize) -> bool {
        self.bits >> axis & 1 == 1
    }

    /// The other axes of `from`, and then ones. If it `keeps` these axes, they have length 1.
    pub fn left<Q: Rank, R: Rank>(&self, from: R, keeps: bool) -> Q {
        let mut axes = (0..R::N).filter(|&k| !self.has(k) || keeps);
        Q::from_fn(|_| axes.next().filter(|&k| !self.has(k)).map_or(1, |k| from[k]))
    }

    /// `name` is that of the stage.
    pub fn check<R: Rank>(&self, name: &str) -> Result<()> {
        let Some(axis) = self.bad else { return Ok(()) };
        let k = shape::axis(axis, R::N)?;
        Err(ShapeError::new(format_args!("the axes of a {name} name axis {k} twice")))
    }

    /// The lines along them, if they are neighbours.
    pub fn lines<R: Rank>(&self, from: R, name: &str) -> Result<Lines> {
        self.check::<R>(name)?;
        let first = (self.bits.trailing_zeros() as usize).min(R::N);
        let axes = first..first + self.bits.count_ones() as usize;
        ensure!(
            axes.clone().all(|k| self.has(k)),
            "the axes of a {name} must be neighbours: `permute` shape {from:?} first"
        );
        Ok(Lines::along(from.as_ref(), axes))
    }
}
