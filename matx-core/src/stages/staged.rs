//! The node of every stage.

use core::sync::atomic::{AtomicUsize, Ordering};

use super::{
    Algorithms, Place, Planner, RowAlgorithms, Siblings, TransformAlgorithms, WindowAlgorithms,
};
use crate::engine::{
    Binder, ByLane, Check, Cursor, Depth, Fusion, Hints, Home, Lanes, Measured, Mode, Sizing,
    Strided, Twins, fixed, on_gpu, twins,
};
use crate::error::{Result, ShapeError};
use crate::mixing::Typed;
use crate::views::Layout;
use crate::{Element, Expr, Op, Rank, ViewOf, Visitor, shape};

/// What a stage computes from its input. Only this crate can implement it, as only it can name `Hints`.
pub trait Stage: Copy + Send + Sync {
    /// What it reads.
    type Input: Op;
    /// The type of its results.
    type Item: Element;
    /// Their rank.
    type Rank: Rank;
    /// Its name in a description.
    const NAME: &'static str;
    /// What it adds to the hints of a view of its results.
    const HINTS: Hints;
    /// Whether [`alone`](Self::alone) gives a result.
    const WORKS_ALONE: bool = false;

    /// What it reads.
    fn input(&self) -> &Self::Input;

    /// The same, to prepare.
    fn input_mut(&mut self) -> &mut Self::Input;

    /// The shape of the results for an input of this shape. It is arbitrary if the two do not fit.
    fn shape(&self, from: InputShape<Self>) -> Self::Rank;

    /// Checks that it applies to an input of this shape.
    ///
    /// # Errors
    /// If not.
    fn check(&self, _from: InputShape<Self>) -> Result<()> {
        Ok(())
    }

    /// Has one of `algorithms` compute it.
    ///
    /// # Safety
    /// As for those. `input` is its own, and has passed `check`.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<Self::Input>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error>;

    /// One result from scratch, for a reader that no run can reach. The index is within the results.
    fn alone(&self, _index: Self::Rank) -> Self::Item {
        unreachable!("it does not work alone")
    }

    // The rest is for stages that can be fused.

    /// [`compute`](Self::compute), for a window.
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute_windows<A: WindowAlgorithms>(
        &self,
        _input: Measured<Self::Input>,
        _algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        unreachable!("it is no window")
    }

    /// The same for a Fourier transform.
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute_transform<A: TransformAlgorithms<E>, E: From<ShapeError>>(
        &self,
        _input: Measured<Self::Input>,
        _algorithms: A,
    ) -> core::result::Result<(), E> {
        unreachable!("it is no transform")
    }

    /// Binds the input in place if the binder's fusion suits the stage, and returns whether it does.
    fn fuse<R: Rank>(&mut self, _from: InputShape<Self>, _binder: &mut Binder<R>) -> Result<bool> {
        Ok(false)
    }

    /// Numbers the nodes of the fused input.
    fn number_input(&mut self, _twins: &mut Twins) {}

    /// The value of each lane. `ordinal` counts the fused stages before this one.
    ///
    /// # Safety
    /// As for `Op::lanes`, and it was fused in the way of `M`.
    unsafe fn fused_lanes<R: Rank, M: Mode>(
        &self,
        _from: InputShape<Self>,
        _ordinal: usize,
        _cursor: Cursor<R, M>,
    ) -> Lanes<Self::Item, M> {
        unreachable!("it is never fused")
    }

    /// Has one of `algorithms` compute some rows' results.
    ///
    /// # Safety
    /// As for those, and it was fused by rows. `has_packed_rows` is that of the whole tree.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute_rows<A: RowAlgorithms>(
        &self,
        _from: InputShape<Self>,
        _has_packed_rows: bool,
        _algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        unreachable!("it is never fused")
    }

    /// `list`, and then this stage if it can share a pass.
    fn join(_staged: &Staged<Self>, list: impl Siblings) -> impl Siblings {
        list
    }
}

/// [`Stage::input`] and [`Stage::input_mut`], for a stage that keeps its input in this field.
macro_rules! input_is {
    ($field:tt) => {
        fn input(&self) -> &Self::Input {
            &self.$field
        }

        fn input_mut(&mut self) -> &mut Self::Input {
            &mut self.$field
        }
    };
}
pub(crate) use input_is;

type InputShape<S> = <<S as Stage>::Input as Op>::Rank;

/// The stage `S`, as an operand.
#[derive(Clone, Copy)]
pub struct Staged<S: Stage> {
    pub(super) stage: S,
    /// What its copies have in common.
    pub(super) id: usize,
    /// The shape of the input, and unless it has none, the rest of its [`Measured`].
    pub(super) from: InputShape<S>,
    units: Option<u32>,
    results: ViewOf<'static, S::Item, S::Rank>,
    /// That of the [`Place`] of the results, or 0 until they have one.
    scope: usize,
    /// 0, or if it is fused, 1 more than the number of fused stages before it.
    fused: usize,
    /// The number of fused stages before its first copy.
    first_copy: usize,
    /// What its fused copies have in common.
    class: usize,
}

pub(super) fn new_id() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(1);
    if on_gpu() { 0 } else { COUNT.fetch_add(1, Ordering::Relaxed) }
}

impl<S: Stage> Typed for Staged<S> {}

impl<S: Stage> Staged<S> {
    /// Measures the input, once for all runs. If that fails, so does every use of the stage.
    pub(crate) fn new(stage: S) -> Expr<Self> {
        // One that a kernel makes for itself is never computed.
        match (!on_gpu()).then(|| Measured::whole(*stage.input()).ok()).flatten() {
            Some(input) => Self::of(stage, new_id(), input.shape, Some(input.units)),
            None => Self::of(stage, 0, stage.input().size(), None),
        }
    }

    /// One whose input has been measured.
    pub(crate) fn measured(stage: S, input: Measured<S::Input>) -> Measured<Self> {
        let op = Self::of(stage, new_id(), input.shape, Some(input.units)).0;
        Measured { op, shape: op.size(), units: 0 }
    }

    /// Another stage of the same input. Unless it `is_new`, it has the same results in the same order.
    pub(crate) fn with<T: Stage<Input = S::Input>>(
        self,
        stage: T,
        is_new: bool,
    ) -> Expr<Staged<T>> {
        Staged::of(stage, if is_new { new_id() } else { self.id }, self.from, self.units)
    }

    pub(super) fn of(stage: S, id: usize, from: InputShape<S>, units: Option<u32>) -> Expr<Self> {
        let layout = Layout::packed(0, stage.shape(from), size_of::<S::Item>());
        // SAFETY: nothing is read through it until it has a place.
        let results = unsafe { ViewOf::from_strided(Strided::new(layout, Home::HOST)) };
        Expr(Staged {
            stage,
            id,
            from,
            units,
            results,
            scope: 0,
            fused: 0,
            first_copy: 0,
            class: 0,
        })
    }

    /// What it computes.
    pub(crate) fn stage(&self) -> S {
        self.stage
    }

    /// What its copies have in common.
    pub fn id(&self) -> usize {
        self.id
    }

    /// Whether binding has fused it with what reads it. Unless it feeds that, its input is then bound too.
    pub fn is_fused(&self) -> bool {
        self.fused != 0
    }

    /// Shows `planner` the stages of its input.
    ///
    /// # Errors
    /// If the planner fails.
    pub fn prepare_input<P: Planner>(
        &mut self,
        planner: &mut P,
    ) -> core::result::Result<(), P::Error> {
        self.stage.input_mut().prepare(planner, Check::NEW)
    }

    fn measured_input(&self) -> Result<Measured<S::Input>> {
        let Some(units) = self.units else {
            let error = Measured::whole(*self.stage.input()).err();
            return Err(error.unwrap_or_else(|| {
                ShapeError::new(format_args!("the input of `{}` had no shape", S::NAME))
            }));
        };
        self.stage.check(self.from).map(|()| Measured {
            op: *self.stage.input(),
            shape: self.from,
            units,
        })
    }

    /// Has one of `algorithms` compute it.
    ///
    /// # Safety
    /// As for those, and it is not fused.
    ///
    /// # Errors
    /// If the run fails.
    pub unsafe fn compute<A: Algorithms>(
        &self,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller. The results have the shape that `size` gives.
        unsafe { self.stage.compute(self.measured_input()?, algorithms) }
    }

    /// [`Stage::compute_windows`].
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    pub unsafe fn compute_windows<A: WindowAlgorithms>(
        &self,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { self.stage.compute_windows(self.measured_input()?, algorithms) }
    }

    /// [`Stage::compute_transform`].
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    pub unsafe fn compute_transform<A: TransformAlgorithms<E>, E: From<ShapeError>>(
        &self,
        algorithms: A,
    ) -> core::result::Result<(), E> {
        // SAFETY: promised by the caller.
        unsafe { self.stage.compute_transform(self.measured_input()?, algorithms) }
    }

    /// [`Stage::compute_rows`].
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    pub unsafe fn compute_rows<A: RowAlgorithms>(
        &self,
        has_packed_rows: bool,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { self.stage.compute_rows(self.from, has_packed_rows, algorithms) }
    }

    /// Says where the results are.
    ///
    /// # Safety
    /// Each is there whenever this, or a copy of it within the place's scope, reads it. On a GPU, the
    /// first is aligned to 16 bytes.
    pub unsafe fn set_place(&mut self, place: Place) {
        let raw = &mut self.results.raw;
        (raw.layout.origin, raw.home, raw.key, self.scope) =
            ([place.address], place.home, place.key, place.scope);
    }

    /// Whether the results can be read.
    #[inline(always)]
    fn has_place(&self) -> bool {
        #[cfg(feature = "std")]
        let is_in_scope = on_gpu() || super::SCOPE.get() == self.scope;
        #[cfg(not(feature = "std"))]
        let is_in_scope = on_gpu();
        self.scope != 0 && is_in_scope
    }

    /// Panics unless they can.
    #[inline(always)]
    #[track_caller]
    fn check_place(&self) {
        assert!(
            self.has_place(),
            "a reduction, scan, window, sort, FFT or `cached()` was read where the run could not compute it first: make it an \
             operand, show it in `Op::operands`, or call `to_tensor` on it"
        );
    }

    /// Whether a kernel of mode `M` may find it fused.
    const fn may_fuse<M: Mode>() -> bool {
        match M::FUSION {
            Fusion::None => false,
            Fusion::Rows => S::HINTS.row_stages > 0,
            Fusion::Loops => S::HINTS.has_loops,
            Fusion::Window => S::HINTS.windows > 0 && size_of::<S::Item>() == M::FED_BYTES,
            Fusion::Transform => S::HINTS.transforms > 0 && size_of::<S::Item>() == M::FED_BYTES,
        }
    }
}

/// The results of a prepared stage, or of a tuple of such, as plain views.
///
/// # Safety
/// They are read only while they are in their places.
pub unsafe fn results_of<O: Op>(
    source: &crate::engine::Source<O, O::Rank>,
) -> impl Op<Item = O::Item, Rank = O::Rank> {
    source.op.results(Check::NEW)
}

impl<S: Stage> Op for Staged<S> {
    type Item = S::Item;
    type Rank = S::Rank;
    const HINTS: Hints =
        Hints { is_stage: true, has_stages: true, ..Hints::view::<S::Item>().and(S::HINTS) };

    #[inline(always)]
    fn size(&self) -> S::Rank {
        self.results.shape()
    }

    #[inline(always)]
    #[track_caller]
    fn eval(&self, index: S::Rank) -> S::Item {
        if const { S::WORKS_ALONE } && self.scope == 0 {
            self.results.check_bounds(index);
            return self.stage.alone(index);
        }
        self.check_place();
        self.results[index]
    }

    #[inline(always)]
    #[track_caller]
    unsafe fn eval_inside(&self, index: S::Rank, check: Check) -> S::Item {
        if const { S::WORKS_ALONE } && self.scope == 0 {
            return self.stage.alone(index);
        }
        self.check_place();
        // SAFETY: promised by the caller.
        unsafe { self.results.eval_inside(index, check) }
    }

    #[inline(always)]
    fn memory(&self, _: Check) -> Option<Strided<S::Item, S::Rank>> {
        (self.has_place() || self.results.raw.home != Home::HOST).then_some(self.results.raw)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(self.stage.input());
    }

    fn checked_size(&self, _: &mut Sizing) -> Result<S::Rank> {
        self.measured_input()?;
        shape::count(self.size()).map(|_| self.size())
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        let mut input = self.measured_input()?.op;
        self.results.bind_at(None, binder)?;
        let has_room = !binder.fusion.feeds() || binder.fused.iter().all(|&id| id == self.id);
        if has_room && self.stage.fuse(self.from, binder)? {
            self.first_copy = binder.fused.iter().take_while(|&&id| id != self.id).count();
            binder.fused.push(self.id);
            (self.fused, binder.reads.fused) = (binder.fused.len(), true);
            if !binder.fusion.feeds() {
                return Ok(());
            }
        }
        let mut own = Binder::new(self.from);
        own.is_measured = true;
        input.bind(&mut own)?;
        binder.reads.homes = binder.reads.homes.and(own.reads.homes);
        Ok(())
    }

    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        _: Check,
    ) -> core::result::Result<(), P::Error> {
        planner.stage(self)
    }

    fn siblings<Left: Depth>(&self, list: impl Siblings, _: Check) -> impl Siblings {
        S::join(self, list)
    }

    fn results(&self, _: Check) -> impl Op<Item = S::Item, Rank = S::Rank> {
        self.results
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        if !self.is_fused() {
            return self.results.number_as(&self.id, twins);
        }
        self.stage.number_input(twins);
        let number =
            twins.number::<Self, _>(&self.id, &[], if S::HINTS.row_stages > 0 { !1 } else { !0 });
        self.class = twins.class(number);
        number
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = S::Item> {
        let (mut stored, mut held) = (None, Lanes::<S::Item, M>::uninit());
        // SAFETY: a stage that is not fused has its place, and the caller promises the rest.
        unsafe {
            if const { !Self::may_fuse::<M>() } {
                stored = Some(self.results.lanes::<R, M, Left>(cursor));
            } else if let Some(ordinal) = fixed(self.fused).checked_sub(1) {
                if const { matches!(M::FUSION, Fusion::Rows) } {
                    let result = if const { M::STANDS_IN } {
                        self.stage.fused_lanes(self.from, self.first_copy, cursor).get(0)
                    } else {
                        twins::twin(Some(self.class), (0, 0), || {
                            self.stage.fused_lanes(self.from, ordinal, cursor).get(0)
                        })
                    };
                    held.fill(|_| result);
                } else {
                    held = self.stage.fused_lanes(self.from, ordinal, cursor);
                }
            } else {
                held = Lanes::of(self.results.lanes::<R, M, Left>(cursor));
            }
        }
        #[inline(always)]
        // SAFETY: the one that is read was filled above, and the caller asks only for lanes of `M`.
        move |lane| unsafe {
            if const { Self::may_fuse::<M>() } {
                held.get(lane)
            } else {
                stored.as_ref().unwrap_unchecked().at(lane)
            }
        }
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(S::NAME)
    }
}
