//! Separable windows: a fold along each row, and then one down each column of those results.

use core::hint::select_unpredictable;

use super::choice::WindowUser;
use super::small::Small;
use super::{Form, Plain, Taps, Window, Windows, inlined, repeat};
use crate::engine::{Access, Lanes, Mode, fixed};

/// The taps of a fold that a GPU takes at once. Neighbouring results share the loads of those.
pub const CHUNK: usize = 8;

/// A fold that is under way, of taps `T` with weights `W`.
pub trait Fold<T, W>: Copy {
    /// That of nothing.
    fn empty() -> Self;

    /// The same with one more tap.
    #[must_use]
    fn with(self, weight: W, tap: T) -> Self;

    /// What it has come to.
    fn total(self) -> T;
}

/// The two folds of a separable window. They may be given any numbers, and must not panic.
pub trait Folds: Copy + Send + Sync {
    /// What it is applied to.
    type In: Copy;
    /// What the folds work in.
    type Mid: Copy;
    /// What it gives.
    type Out: Copy;
    /// What it needs to know of each column and each row. That is worked out once for many results.
    type Weight: Copy + Send + Sync;
    /// How the CPU does each fold.
    type Fold: Fold<Self::Mid, Self::Weight>;
    /// How a GPU does, to the same result.
    type FoldOnGpu: Fold<Self::Mid, Self::Weight>;
    /// Its name in a description.
    const NAME: &'static str;
    /// The rows and the columns from one window to the next.
    const STEP: usize = 1;

    /// Its rows and columns.
    fn size(&self) -> [usize; 2];

    /// The weight of a row, or with `is_column` of a column.
    fn weight(&self, is_column: bool, position: usize) -> Self::Weight;

    /// An element as the folds take it.
    fn widen(element: Self::In) -> Self::Mid;

    /// The result for what the second fold came to.
    fn finish(&self, folded: Self::Mid) -> Self::Out;
}

/// [`Folds`] as a [`Window`].
#[derive(Clone, Copy)]
pub struct Separable<F>(pub(crate) F);

impl<F: Folds> Separable<F> {
    /// The fold of each lane's taps, `ACROSS` a row or down a column. Every device adds them in order.
    ///
    /// # Safety
    /// As for [`Window::across`] or [`Window::lanes`].
    #[inline(always)]
    unsafe fn fold<T: Copy, M: Mode, const ACROSS: bool>(
        &self,
        taps: Taps<T, M>,
        lead: usize,
        weights: *const F::Weight,
        widen: impl Fn(T) -> F::Mid,
    ) -> Lanes<F::Mid, M> {
        // SAFETY: promised by the caller.
        unsafe {
            if const { matches!(M::ACCESS, Access::Host) } {
                self.fold_in::<F::Fold, T, M, ACROSS>(taps, lead, weights, widen)
            } else {
                self.fold_in::<F::FoldOnGpu, T, M, ACROSS>(taps, lead, weights, widen)
            }
        }
    }

    /// # Safety
    /// As for [`fold`](Self::fold).
    #[inline(always)]
    unsafe fn fold_in<A: Fold<F::Mid, F::Weight>, T: Copy, M: Mode, const ACROSS: bool>(
        &self,
        taps: Taps<T, M>,
        lead: usize,
        weights: *const F::Weight,
        widen: impl Fn(T) -> F::Mid,
    ) -> Lanes<F::Mid, M> {
        let len = fixed(self.0.size()[usize::from(ACROSS)]) as u32;
        let (lead, end) = (lead as u32, len.wrapping_add(lead as u32));
        let mut folded = Lanes::<A, M>::from_fn(
            #[inline(always)]
            |_| A::empty(),
        );
        // Adds the tap at `base + k`, if it counts, or starts from it. In a tailored kernel, both are constants.
        let mut add = inlined(
            #[inline(always)]
            // SAFETY: a tap that does not count is in the slack, and has the first weight.
            |base: u32, k: usize, counts: bool, starts: bool| unsafe {
                let position = base.wrapping_add(k as u32).wrapping_sub(lead);
                let weight =
                    weights.wrapping_add(if counts { position as usize } else { 0 }).read();
                let (taps, at) = if const { matches!(M::ACCESS, Access::Host) } {
                    (
                        taps,
                        if ACROSS {
                            [0, base as usize % F::STEP, base as usize / F::STEP]
                        } else {
                            [0, base as usize, 0]
                        },
                    )
                } else if ACROSS {
                    let multiple = if taps.by_words { 4 } else { 1 };
                    (Taps { planes: taps.planes.along(base as usize, multiple), ..taps }, [0, 0, k])
                } else {
                    (Taps { planes: taps.planes.down(0, base as usize), ..taps }, [0, k, 0])
                };
                folded.update(
                    #[inline(always)]
                    |lane, so_far| {
                        let tap = widen(taps.get(lane, at));
                        let next = select_unpredictable(
                            starts,
                            A::empty().with(weight, tap),
                            so_far.with(weight, tap),
                        );
                        select_unpredictable(counts, next, so_far)
                    },
                );
            },
        );
        let (mut base, chunk) = (0, CHUNK as u32);
        if const { !matches!(M::ACCESS, Access::Host) && M::LANES > 1 } {
            if ACROSS {
                repeat!(CHUNK, |k| add(
                    0,
                    k,
                    (k as u32).wrapping_sub(lead) < len,
                    k < 4 && k as u32 == lead
                ));
                base = chunk;
            }
            let whole = end / chunk * chunk;
            while base < whole {
                repeat!(CHUNK, |k| add(base, k, true, false));
                base = base.wrapping_add(chunk);
            }
            base = whole;
            if taps.has_slack {
                if end % chunk > 0 && (!ACROSS || whole > 0) {
                    repeat!(CHUNK - 1, |k| add(
                        whole,
                        k,
                        (k as u32) < end % chunk,
                        !ACROSS && k == 0 && whole == 0
                    ));
                }
                base = end;
            }
        }
        while base < end {
            add(base, 0, true, false);
            base = base.wrapping_add(1);
        }
        // SAFETY: the lanes are those of `M`.
        Lanes::from_fn(
            #[inline(always)]
            |lane| unsafe { folded.get(lane) }.total(),
        )
    }
}

impl<F: Folds> Window for Separable<F> {
    type In = F::In;
    type Tap = F::Mid;
    type Out = F::Out;
    type Weight = F::Weight;
    type Small = Plain<Small<F>>;
    const NAME: &'static str = F::NAME;
    const FORM: Form = Form { step: F::STEP, is_separable: true, ..Form::SIZED };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        let [rows, columns] = self.0.size();
        [1, rows, columns]
    }

    #[inline(always)]
    fn weight(&self, is_column: bool, position: usize) -> F::Weight {
        self.0.weight(is_column, position)
    }

    fn small(&self, [_, row, column]: [usize; 3]) -> Option<Self::Small> {
        Small::new(self.0, [row, column])
    }

    #[inline(always)]
    fn widen(element: F::In) -> F::Mid {
        F::widen(element)
    }

    #[inline(always)]
    unsafe fn across<T: Copy, M: Mode>(
        &self,
        taps: Taps<T, M>,
        lead: usize,
        weights: *const F::Weight,
        widen: impl Fn(T) -> F::Mid,
    ) -> Lanes<F::Mid, M> {
        // SAFETY: promised by the caller.
        unsafe { self.fold::<T, M, true>(taps, lead, weights, widen) }
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(
        &self,
        taps: Taps<F::Mid, M>,
        weights: *const F::Weight,
    ) -> Lanes<F::Out, M> {
        // SAFETY: promised by the caller, and the lanes are those of `M`.
        unsafe {
            let folded = self.fold::<_, M, false>(
                taps,
                0,
                weights,
                #[inline(always)]
                |tap| tap,
            );
            Lanes::from_fn(
                #[inline(always)]
                |lane| self.0.finish(folded.get(lane)),
            )
        }
    }
}

impl<F: Folds> Windows for Separable<F> {
    const NAME: &'static str = F::NAME;
    const FORM: Form = <Self as Window>::FORM;

    fn chosen_size(&self) -> [usize; 3] {
        self.size()
    }

    fn choose<V: WindowUser>(&self, user: V) -> V::Output {
        user.with(*self)
    }
}
