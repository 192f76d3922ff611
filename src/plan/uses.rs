//! Counting how often a run reads each stage.

use matx_core::engine::{Measured, Source};
use matx_core::stages::{Planner, Stage, Staged};
use matx_core::{Op, Rank, ShapeError};
use smallvec::SmallVec;

/// The copies of each stage in a tree. Those in the input of a stage count once, as that is computed once.
#[derive(Default)]
pub(crate) struct Uses(SmallVec<[(usize, usize); 4]>);

/// Counts all stages, or only those that are `FUSED`.
struct Counter<'a, const FUSED: bool>(&'a mut Uses);

impl<const FUSED: bool> Planner for Counter<'_, FUSED> {
    type Error = ShapeError;
    const IS_THOROUGH: bool = !FUSED;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<(), ShapeError> {
        let is_new = (!FUSED || stage.is_fused()) && self.0.add(stage.id());
        if is_new { stage.prepare_input(self) } else { Ok(()) }
    }
}

impl Uses {
    /// Adds the stages of `op`.
    pub fn count<O: Op>(&mut self, op: &Measured<O>) {
        // Counting cannot fail.
        let _ = op.survey(&mut Counter::<false>(self));
    }

    /// Those that binding has fused.
    pub fn of_fused<O: Op, R: Rank>(source: &Source<O, R>) -> Uses {
        let mut uses = Uses::default();
        // Counting cannot fail.
        let _ = { *source }.prepare(&mut Counter::<true>(&mut uses));
        uses
    }

    /// Returns whether it is the first use.
    fn add(&mut self, id: usize) -> bool {
        let known = self.0.iter_mut().find(|known| known.0 == id).map(|known| known.1 += 1);
        self.0.extend(known.is_none().then_some((id, 1)));
        known.is_none()
    }

    pub fn of(&self, id: usize) -> usize {
        self.iter().find(|known| known.0 == id).map_or(0, |known| known.1)
    }

    /// Each stage's id, and its uses.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().copied()
    }
}
