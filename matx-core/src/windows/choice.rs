//! Choosing between windows at run time.

use super::{Form, Neighbourhood, Plain, Window};

/// A window, or one of several that a run chooses between.
pub trait Windows: Copy + Send + Sync {
    /// That of the first.
    const NAME: &'static str;
    /// What all have in common.
    const FORM: Form;
    /// Whether [`alone`](Self::alone) gives a result.
    const WORKS_ALONE: bool = false;

    /// That of the one that is chosen.
    fn chosen_size(&self) -> [usize; 3];

    /// Shows `user` the one that is chosen.
    fn choose<V: WindowUser>(&self, user: V) -> V::Output;

    /// [`Neighbourhood::alone`].
    ///
    /// # Safety
    /// It takes a `T` and gives a `U`.
    unsafe fn alone<T: Copy, U>(&self, _tap: impl Fn([usize; 3]) -> T) -> U {
        unreachable!("it does not work alone")
    }
}

/// Is shown a window.
pub trait WindowUser {
    /// What comes of it.
    type Output;

    /// Uses it.
    fn with<W: Window>(self, window: W) -> Self::Output;
}

impl<N: Neighbourhood> Windows for Plain<N> {
    const NAME: &'static str = N::NAME;
    const FORM: Form = N::FORM;
    const WORKS_ALONE: bool = N::WORKS_ALONE;

    fn chosen_size(&self) -> [usize; 3] {
        self.0.size()
    }

    fn choose<V: WindowUser>(&self, user: V) -> V::Output {
        user.with(*self)
    }

    #[inline(always)]
    unsafe fn alone<T: Copy, U>(&self, tap: impl Fn([usize; 3]) -> T) -> U {
        use core::mem::transmute_copy as same;
        // SAFETY: promised by the caller.
        unsafe { same(&self.0.alone(|at| same(&tap(at)))) }
    }
}

/// One of two windows, which span as many axes and have the same step. Each has kernels of its own.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Either<A, B> {
    First(A),
    Second(B),
}

impl<A: Windows, B: Windows> Windows for Either<A, B> {
    const NAME: &'static str = A::NAME;
    const FORM: Form = {
        assert!(A::FORM.axes == B::FORM.axes && A::FORM.step == B::FORM.step);
        Form { is_separable: A::FORM.is_separable || B::FORM.is_separable, ..A::FORM }
    };

    fn chosen_size(&self) -> [usize; 3] {
        match self {
            Either::First(window) => window.chosen_size(),
            Either::Second(window) => window.chosen_size(),
        }
    }

    fn choose<V: WindowUser>(&self, user: V) -> V::Output {
        match self {
            Either::First(window) => window.choose(user),
            Either::Second(window) => window.choose(user),
        }
    }
}
