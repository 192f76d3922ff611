//! A transform of an expression, as a stage.

use core::marker::PhantomData;
use core::ops::Range;

use super::{Form, Job, Kind, LONGEST, Sample};
use crate::engine::{Binder, Cursor, Fusion, Hints, Lanes, Measured, Mode};
use crate::error::Result;
use crate::shape::{self, Int};
use crate::stages::{Algorithms, Stage, Staged, TransformAlgorithms};
use crate::{Expr, Op, Rank, ensure};

/// Which direction of a transform of `n` points divides by what. The names are NumPy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse divides by `n`.
    #[default]
    Backward,
    /// Both divide by its square root.
    Ortho,
    /// The forward one divides by `n`.
    Forward,
}

impl Norm {
    /// What a transform of so many points is multiplied by.
    pub(super) fn scale(self, is_inverse: bool, points: f64) -> f64 {
        match (self, is_inverse) {
            (Norm::Ortho, _) => 1.0 / libm::sqrt(points),
            (Norm::Backward, true) | (Norm::Forward, false) => 1.0 / points,
            _ => 1.0,
        }
    }
}

/// The lazy results of a Fourier transform of `O`. They are an operand like any other.
pub type Transform<O, K> = Expr<Staged<Transformed<O, K>>>;

/// The stage of a [`Transform`].
#[derive(Clone, Copy)]
pub struct Transformed<O, K> {
    input: O,
    job: Job,
    /// Its length, times those of the unscaled transforms along other axes that its input ends in.
    points: f64,
    kind: PhantomData<K>,
}

impl<O: Op<Item: Sample>, K: Kind> Transformed<O, K> {
    /// One along an axis, whose length follows from the input's unless it is given.
    pub(super) fn along(
        input: O,
        (axis, len): (i64, Option<usize>),
        other_points: f64,
    ) -> Result<Transform<O, K>> {
        let (measured, axis, name) =
            (Measured::whole(input)?, shape::axis(axis, O::Rank::N)?, K::NAME);
        let (from, is_halved) = (measured.shape(), <K::Form as Form>::Out::IS_REAL);
        ensure!(
            from[axis] > 0,
            "`{name}` cannot take axis {axis} of shape {from:?}: its length is 0"
        );
        let len = len.unwrap_or(if is_halved { 2 * (from[axis] - 1) } else { from[axis] });
        ensure!(
            (1..=LONGEST).contains(&len),
            "`{name}` cannot have a length of {len}: it is from 1 to {LONGEST}"
        );
        let (points, is_inverse) = (other_points * len as f64, K::IS_INVERSE);
        let (kept, scale) = (K::Form::given(len), Norm::Backward.scale(is_inverse, points));
        let job = Job { axis, to_axis: axis, len, first: 0, kept, is_inverse, scale, name };
        shape::count(job.results(from))?;
        let stage = Transformed { input, job, points, kind: PhantomData };
        Ok(Expr(Staged::measured(stage, measured).op()))
    }
}

impl<O: Op<Item: Sample>, K: Kind> Transform<O, K> {
    fn changed(self, change: impl FnOnce(&mut Job)) -> Self {
        let mut stage = self.0.stage();
        change(&mut stage.job);
        self.0.with(stage, true)
    }

    /// The same with no scale, and its points, for a transform along another axis to go on from.
    pub(super) fn unscaled(self) -> (Staged<Transformed<O, K>>, f64) {
        (self.changed(|job| job.scale = 1.0).0, self.0.stage().points)
    }

    /// The same transform, scaled in another way than [`Norm::Backward`].
    ///
    /// ```
    /// use matx::fft::{Norm, rfft};
    /// use matx::prelude::*;
    ///
    /// let x = Tensor::from_vec([4], vec![1.0f32; 4])?;
    /// assert_eq!(rfft(&x, 0)?.with_norm(Norm::Ortho).re().to_vec()?, [2., 0., 0.]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    pub fn with_norm(self, norm: Norm) -> Self {
        self.changed(|job| job.scale = norm.scale(K::IS_INVERSE, self.0.stage().points))
    }

    /// Some of the results along the axis that is transformed last. Unlike a slice, it is done by the
    /// transform's own stores, so it takes no temporary.
    ///
    /// # Errors
    /// If the range is not within them.
    pub fn keep(self, range: Range<usize>) -> Result<Self> {
        let kept = self.0.stage().job.kept;
        ensure!(
            range.start <= range.end && range.end <= kept,
            "cannot keep {range:?} of the {kept} results of `{}`",
            K::NAME
        );
        Ok(self.changed(|job| (job.first, job.kept) = (job.first + range.start, range.len())))
    }

    /// The same results with that axis in another place, as by NumPy's `moveaxis`. It too takes no temporary.
    ///
    /// # Errors
    /// If there is no such axis.
    pub fn move_to(self, axis: impl Int) -> Result<Self> {
        shape::axis(axis, O::Rank::N).map(|axis| self.changed(|job| job.to_axis = axis))
    }
}

impl<O: Op<Item: Sample>, K: Kind> Stage for Transformed<O, K> {
    type Input = O;
    type Item = <K::Form as Form>::Out;
    type Rank = O::Rank;
    const NAME: &'static str = K::NAME;
    const HINTS: Hints = Hints { transforms: 1, ..Hints::CONSTANT };

    crate::stages::input_is!(input);

    fn shape(&self, from: O::Rank) -> O::Rank {
        self.job.results(from)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.transform::<O, K>(input, self.job) }
    }

    unsafe fn compute_transform<A: TransformAlgorithms<E>, E: From<crate::ShapeError>>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), E> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.transform::<O, K>(input, self.job) }
    }

    fn fuse<R: Rank>(&mut self, from: O::Rank, binder: &mut Binder<R>) -> Result<bool> {
        Ok(binder.fusion == Fusion::Transform && self.shape(from).as_ref() == binder.shape.as_ref())
    }

    #[inline(always)]
    unsafe fn fused_lanes<R: Rank, M: Mode>(
        &self,
        _: O::Rank,
        _: usize,
        cursor: Cursor<R, M>,
    ) -> Lanes<Self::Item, M> {
        // SAFETY: a port's cursor points to the results of the one stage that is fused.
        Lanes::from_fn(|lane| unsafe { cursor.fed(lane) })
    }
}
