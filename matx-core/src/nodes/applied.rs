//! A function within a tree, which is called once for all the equal nodes that hold it.

use crate::engine::{Access, ByLane, Cursor, Mode, Sizing, Twins, twins};

/// A function that [`Apply`](super::Apply) and [`Call`](super::Call) can hold: a closure, or one of the
/// library's named functions.
#[diagnostic::on_unimplemented(
    message = "the operation `{Self}` does not apply to items of type `{T}`",
    note = "convert the items with `.cast()`"
)]
#[doc(hidden)]
pub trait Function<T>: Copy + Send + Sync {
    /// What it returns.
    type Output: Copy;
    /// Its name in a description.
    const NAME: &'static str = "apply";
    /// What it does to its operands, as in "cannot add shapes".
    const VERB: &'static str = Sizing::VERB;
    /// Whether it may take so long that a tree which repeats it should compute it once.
    const IS_COSTLY: bool = true;

    /// Calls it.
    fn call(&self, item: T) -> Self::Output;

    /// The same for one that is not costly, given whether the CPU is to vectorise the loop around it.
    #[inline(always)]
    fn call_in(&self, _is_in_run: bool, item: T) -> Self::Output {
        self.call(item)
    }
}

impl<T, U: Copy, F: Fn(T) -> U + Copy + Send + Sync> Function<T> for F {
    type Output = U;

    #[inline(always)]
    fn call(&self, item: T) -> U {
        self(item)
    }
}

/// A node's function, and the node's class.
#[derive(Clone, Copy)]
pub(super) struct Applied<F> {
    pub function: F,
    class: usize,
}

impl<F> Applied<F> {
    #[inline(always)]
    pub fn new(function: F) -> Self {
        Applied { function, class: 0 }
    }

    /// `Op::number`, for a node of type `N`.
    pub fn number<N, T>(&mut self, twins: &mut Twins, operands: &[usize]) -> usize
    where
        F: Function<T>,
    {
        let number = twins.number::<N, F>(&self.function, operands, 0);
        self.class = if F::IS_COSTLY { twins.class(number) } else { 0 };
        number
    }

    /// The lanes of the function of these lanes.
    ///
    /// # Safety
    /// As for `Op::lanes`.
    #[inline(always)]
    pub unsafe fn over<L: ByLane, R, M: Mode>(
        &self,
        operands: L,
        cursor: Cursor<R, M>,
    ) -> Calls<'_, F, L>
    where
        F: Function<L::Item>,
    {
        let mut memoised = core::ptr::null();
        if const { F::IS_COSTLY && M::SHARES && matches!(M::ACCESS, Access::Host) } {
            // SAFETY: a mode shares only if its memo has room.
            memoised = unsafe {
                twins::memoised::<_, M>(
                    cursor.memo,
                    self.class,
                    #[inline(always)]
                    |lane| self.function.call(operands.at(lane)),
                )
                .cast()
            };
        }
        Calls {
            applied: self,
            operands,
            memoised,
            outer_lane: cursor.outer_lane,
            shares: M::SHARES,
            is_on_host: matches!(M::ACCESS, Access::Host),
        }
    }
}

/// The lanes of a function of the lanes `L`.
///
/// It has what it needs of the mode as fields, which inlining folds. A bound on the mode would have rustc go
/// through the whole tree again from deep inside this type, and a long one takes it past its recursion limit.
pub(super) struct Calls<'a, F, L> {
    applied: &'a Applied<F>,
    operands: L,
    memoised: *const u8,
    outer_lane: usize,
    shares: bool,
    is_on_host: bool,
}

impl<F: Function<L::Item>, L: ByLane> ByLane for Calls<'_, F, L> {
    type Item = F::Output;

    #[inline(always)]
    fn at(&self, lane: usize) -> F::Output {
        if const { !F::IS_COSTLY } {
            return self.applied.function.call_in(self.is_on_host, self.operands.at(lane));
        }
        // SAFETY: the caller asks only for lanes of the mode, before the memo is forgotten.
        unsafe {
            if self.shares && self.is_on_host {
                return self.memoised.cast::<F::Output>().add(lane).read_unaligned();
            }
            // A second call of the operands here would double the code at each level, until the fields fold.
            twins::twin(
                (self.shares && twins::is_data::<F::Output>()).then_some(self.applied.class),
                (self.outer_lane, lane),
                #[inline(always)]
                || self.applied.function.call(self.operands.at(lane)),
            )
        }
    }
}
