//! What can be assigned to.

use matx_core::engine::{Sink, Strided};
use matx_core::functions::Where;
use matx_core::nodes::{Apply, Spread};
use matx_core::{Element, IntoOp, Op, Rank, ViewOf};

use super::Assign;
use crate::device::Device;
use crate::device::failure::host;
use crate::tensor::{TensorOf, ViewMutOf};

/// The type of a destination's elements. For several destinations it is a tuple.
pub type ItemOf<D> = <<D as Destination>::Sink as Sink>::Item;

/// A tensor, a mutable view, or a tuple of two to four `&mut` of these that have one shape.
///
/// A destination is borrowed mutably, so an expression cannot also read it. Use
/// [`update`](Destination::update) for that.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([3], vec![7, 8, 9])?;
/// let (mut half, mut odd) = (Tensor::zeros([3])?, Tensor::zeros([3])?);
/// (&mut half, &mut odd).assign(apply(|x| (x / 2, x % 2 == 1), &b)).run()?; // one kernel
/// half.update(|old, x| old + x, &b).run()?;
/// assert_eq!(half.to_vec()?, [10, 12, 13]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Safety
/// `parts` describes distinct elements on the device returned, which nothing else uses while
/// `self` is borrowed, and an operator that reads just those.
pub unsafe trait Destination {
    #[doc(hidden)]
    type Sink: Sink;
    #[doc(hidden)]
    type Old: Op<Item = ItemOf<Self>>;

    /// # Safety
    /// The parts are used only while `self` is borrowed, and each old value is read only by the
    /// thread that then writes it.
    #[doc(hidden)]
    unsafe fn parts(&mut self) -> (Self::Sink, Self::Old, &Device);

    /// Sets each element to that of `source`, which is broadcast to this shape.
    fn assign<X: IntoOp<ItemOf<Self>>>(&mut self, source: X) -> Assign<'_, Self::Sink, X::Op> {
        // SAFETY: the `Assign` holds the borrow.
        let (sink, _, device) = unsafe { self.parts() };
        Assign::new(device, sink, source.into_op())
    }

    /// Sets each element to `f(old, x)`, where `x` comes from `operand`, which may be a tuple.
    fn update<T, X, F>(
        &mut self,
        f: F,
        operand: X,
    ) -> Assign<'_, Self::Sink, Update<F, Self, X::Op>>
    where
        X: IntoOp<T>,
        F: Fn(ItemOf<Self>, T) -> ItemOf<Self> + Copy + Send + Sync,
    {
        // SAFETY: the `Assign` holds the borrow, and `Apply` reads `old` at the index being written.
        let (sink, old, device) = unsafe { self.parts() };
        Assign::new(device, sink, Apply::new(Spread(f), (old, operand.into_op())))
    }

    /// Sets the elements at which `mask` is true to those of `source`. Both are broadcast.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let b = Tensor::from_vec([3], vec![5, -6, 7])?;
    /// let mut a = Tensor::zeros([3])?;
    /// a.assign_where(b.gt(0), &b * 2).run()?;
    /// assert_eq!(a.to_vec()?, [10, 0, 14]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    fn assign_where<M: IntoOp<bool>, X: IntoOp<ItemOf<Self>>>(
        &mut self,
        mask: M,
        source: X,
    ) -> Assign<'_, Self::Sink, Masked<Self, M::Op, X::Op>> {
        // SAFETY: as in `update`.
        let (sink, old, device) = unsafe { self.parts() };
        Assign::new(device, sink, Apply::new(Where, (mask.into_op(), source.into_op(), old)))
    }

    /// Sets each element to `f(old)`.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let (mut x, step) = (Tensor::from_vec([2], vec![1, 2])?, 10);
    /// x.map_inplace(move |old| old + step).run()?;
    /// assert_eq!(x.to_vec()?, [11, 12]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// Many threads call `f` at once, so it cannot change what it captures:
    ///
    /// ```compile_fail,E0277
    /// use matx::prelude::*;
    ///
    /// let (mut x, mut step) = (Tensor::from_vec([2], vec![1, 2])?, 10);
    /// x.map_inplace(|old| old + std::mem::take(&mut step)).run()?;
    /// # Ok::<(), matx::Error>(())
    /// ```
    fn map_inplace<F>(&mut self, f: F) -> Assign<'_, Self::Sink, Apply<F, Self::Old>>
    where
        F: Fn(ItemOf<Self>) -> ItemOf<Self> + Copy + Send + Sync,
    {
        // SAFETY: as in `update`.
        let (sink, old, device) = unsafe { self.parts() };
        Assign::new(device, sink, Apply::new(f, old))
    }
}

type Masked<D, M, O> = Apply<Where, (M, O, <D as Destination>::Old)>;
type Update<F, D, O> = Apply<Spread<F>, (<D as Destination>::Old, O)>;

// SAFETY: a mutable view is exclusive, and reaches each element once.
unsafe impl<T: Element, R: Rank> Destination for ViewMutOf<'_, T, R> {
    type Sink = Strided<T, R>;
    type Old = ViewOf<'static, T, R>;

    unsafe fn parts(&mut self) -> (Strided<T, R>, Self::Old, &Device) {
        // SAFETY: the caller reads each element only before it writes it, and only while `self` lives.
        (self.raw, unsafe { ViewOf::from_strided(host::readable(self.raw)) }, self.device)
    }
}

// SAFETY: a tensor owns its elements.
unsafe impl<T: Element, R: Rank> Destination for TensorOf<T, R> {
    type Sink = Strided<T, R>;
    type Old = ViewOf<'static, T, R>;

    unsafe fn parts(&mut self) -> (Strided<T, R>, Self::Old, &Device) {
        // SAFETY: as for a mutable view.
        (
            self.strided(),
            unsafe { ViewOf::from_strided(host::readable(self.strided())) },
            self.device(),
        )
    }
}

macro_rules! tuples {
    ($(($($member:ident $k:tt)*))*) => {$(
        // SAFETY: distinct `&mut` never overlap, and binding checks that they share the device.
        unsafe impl<R: Rank, $($member: Destination<Sink: Sink<Rank = R>>),*> Destination for ($(&mut $member,)*) {
            type Sink = ($($member::Sink,)*);
            type Old = ($($member::Old,)*);

            unsafe fn parts(&mut self) -> (Self::Sink, Self::Old, &Device) {
                // SAFETY: the caller's promise covers each member.
                let parts = unsafe { ($(self.$k.parts(),)*) };
                (($(parts.$k.0,)*), ($(parts.$k.1,)*), parts.0.2)
            }
        }
    )*};
}
tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));
