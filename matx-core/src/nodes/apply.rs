//! A function of the items at each index.

use super::applied::Applied;
use super::{Call, Function};
use crate::engine::{Binder, ByLane, Check, Cursor, Depth, Hints, Mode, Sizing, Twins};
use crate::error::Result;
use crate::expr::Expr;
use crate::op::{IntoOp, Op, Visitor};
use crate::rank::Rank;
use crate::stages::{Planner, Siblings};

/// Function `F` of the items of `O`. Several operands are a tuple.
#[derive(Clone, Copy)]
pub struct Apply<F, O>(Applied<F>, O);

impl<F, O> Apply<F, O> {
    /// The function of an operand.
    #[inline(always)]
    pub fn new(function: F, operand: O) -> Self {
        Apply(Applied::new(function), operand)
    }
}

impl<F: Function<O::Item>, O: Op> Op for Apply<F, O> {
    type Item = F::Output;
    type Rank = O::Rank;
    const HINTS: Hints = O::HINTS.under::<O::Item, F>();

    #[inline(always)]
    fn size(&self) -> O::Rank {
        self.1.size()
    }

    #[inline(always)]
    fn eval(&self, index: O::Rank) -> F::Output {
        self.0.function.call(self.1.eval(index))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.1);
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<O::Rank> {
        sizing.verb = F::VERB;
        self.1.checked_size(sizing)
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        self.1.bind(binder)
    }

    #[inline(always)]
    fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> F::Output {
        self.0.function.call(self.1.broadcast_eval(index, check))
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = F::Output> {
        // SAFETY: `bind` bound the operand, and the caller promises the rest.
        unsafe { self.0.over(Left::operand(&self.1, cursor), cursor) }
    }

    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        check: Check,
    ) -> core::result::Result<(), P::Error> {
        self.1.prepare(planner, check)
    }

    fn siblings<Left: Depth>(&self, list: impl Siblings, _: Check) -> impl Siblings {
        Left::siblings(&self.1, list)
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        let operand = self.1.number(twins);
        self.0.number::<Self, O::Item>(twins, &[operand])
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(F::NAME)
    }
}

/// Applies a closure to the items of one operand, or of a tuple of operands that broadcast together.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([3], vec![10, 20, 30])?;
/// assert_eq!(apply(|x| x + 1, &b).to_vec()?, [11, 21, 31]);
/// assert_eq!(apply(|(x, i)| x + i as i32, (&b, index(0))).to_vec()?, [10, 21, 32]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// To run on a GPU, the closure captures values and views (write `move`), not references. It may
/// be called more than once for an index, and in any order.
pub fn apply<T, U, F, X>(f: F, operands: X) -> Expr<Apply<F, X::Op>>
where
    X: IntoOp<T>,
    F: Fn(T) -> U + Copy + Send + Sync,
    U: Copy,
{
    Expr(Apply::new(f, operands.into_op()))
}

/// Applies a closure with one argument for each of 1 to 8 operands. See [`apply()`].
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 2], vec![1.0f32, 2., 3., 4.])?;
/// let mut a = Tensor::zeros([2, 2])?;
/// a.assign(apply!(|x, i, j| x + (i + j) as f32, &b, index(0), index(1))).run()?;
/// assert_eq!(a.to_vec()?, [1., 3., 4., 6.]);
/// # Ok::<(), matx::Error>(())
/// ```
#[macro_export]
macro_rules! apply {
    (@[$($inline:tt)*] $f:expr, $($operand:expr),+ $(,)?) => {
        $crate::nodes::Operands(($($operand,)+)).apply($($inline)* $f)
    };
    // On the CPU, a closure gets vector instructions only once it is inlined into the loop.
    (| $($rest:tt)*) => { $crate::apply!(@[#[inline(always)]] | $($rest)*) };
    (move $($rest:tt)*) => { $crate::apply!(@[#[inline(always)]] move $($rest)*) };
    ($f:expr, $($operand:expr),+ $(,)?) => { $crate::apply!(@[] $f, $($operand),+) };
}

/// A closure that takes the members of a tuple as separate arguments.
#[derive(Clone, Copy)]
pub struct Spread<F>(pub F);

/// The operands of [`apply!`]. A method for each count lets the closure's argument types be inferred.
#[doc(hidden)]
pub struct Operands<X>(pub X);

macro_rules! arity {
    ($($operand:ident $item:ident $k:tt),*) => {
        impl<$($item,)* U: Copy, Func> Function<($($item,)*)> for Spread<Func>
        where
            Func: Fn($($item),*) -> U + Copy + Send + Sync,
        {
            type Output = U;

            #[inline(always)]
            fn call(&self, items: ($($item,)*)) -> U {
                self.0($(items.$k),*)
            }
        }

        impl<$($operand),*> Operands<($($operand,)*)> {
            pub fn apply<$($item,)* U: Copy, Func>(self, f: Func) -> Expr<Call<Spread<Func>, $($operand::Op),*>>
            where
                $($operand: IntoOp<$item>,)*
                Func: Fn($($item),*) -> U + Copy + Send + Sync,
            {
                Expr(Call::from((Spread(f), self.0.into_op())))
            }
        }
    };
}

arity!(A TA 0);
arity!(A TA 0, B TB 1);
arity!(A TA 0, B TB 1, C TC 2);
arity!(A TA 0, B TB 1, C TC 2, D TD 3);
arity!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4);
arity!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5);
arity!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6);
arity!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6, H TH 7);
