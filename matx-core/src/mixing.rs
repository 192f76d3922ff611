//! Which items an operator takes together: two of one type, or a complex and a real one.
//!
//! In `&x + zeros(shape)` the type of the zeros must still be inferred from that of `x`. rustc does that
//! only if one implementation can apply, so each has a bound on a node that may rule it out.

use core::ops::{Add, Neg};

use num_complex::Complex;
use num_traits::Num;

use crate::math::Real;
use crate::nodes::{Apply, Function, Remap, Reshape, ReshapedView, Scalar};
use crate::{Element, Expr, Op, Rank, ViewOf, math, operators};

/// Holds if an operator takes items `L` of the node `A` on its left, and items `R` of the node `B` on its
/// right. It is said of `B`, or where the left is a number, of anything that is `Typed`.
#[diagnostic::on_unimplemented(
    message = "cannot combine items of `{L}` and `{R}`",
    label = "types never promote",
    note = "convert one side with `.cast()`, or if only the right one is complex, put that first"
)]
pub trait Meets<L, A, R, B> {
    /// The operator `F`, as it applies to the two.
    type Function<F>;

    /// Makes that.
    fn function<F>(operator: F) -> Self::Function<F>;
}

/// Items and their nodes, of which the result has the type of the left.
pub trait Keeps {}

impl<T, A, B: Op<Item = T>> Keeps for (T, A, T, B) {}

#[diagnostic::do_not_recommend]
impl<Witness, L, A, R, B> Meets<L, A, R, B> for Witness
where
    (L, A, R, B): Keeps,
{
    type Function<F> = F;

    fn function<F>(operator: F) -> F {
        operator
    }
}

/// Holds for nothing. If only one implementation has the right form, rustc uses it even after its bounds have
/// failed, and reports each consequence at length. A second that needs this makes it stop at the first error.
pub trait Never {}

#[diagnostic::do_not_recommend]
impl<Witness, L, A, R, B> Meets<L, A, R, B> for Witness
where
    (L, A, R, B): Never,
{
    type Function<F> = F;

    fn function<F>(operator: F) -> F {
        operator
    }
}

macro_rules! parts {
    ($($part:ty)*) => {$(
        impl<A: Op<Item = Complex<$part>>, B> Keeps for (Complex<$part>, A, $part, B) {}

        #[diagnostic::do_not_recommend]
        impl<Witness: Typed, A, B: Op<Item = Complex<$part>>> Meets<$part, A, Complex<$part>, B> for Witness {
            type Function<F> = RealFirst<F>;

            fn function<F>(operator: F) -> RealFirst<F> {
                RealFirst(operator)
            }
        }
    )*};
}
parts!(f32 f64);

/// Passes real items on. Over a generator, it shows rustc that those are not complex.
#[derive(Clone, Copy)]
pub struct Reals;

impl<T: Real> Function<T> for Reals {
    type Output = T;
    const NAME: &'static str = "";
    const IS_COSTLY: bool = false;

    #[inline(always)]
    fn call(&self, item: T) -> T {
        item
    }
}

/// `generator`, under [`Reals`].
pub(crate) fn reals<O>(generator: Expr<O>) -> Expr<Apply<Reals, O>> {
    Expr(Apply::new(Reals, generator.0))
}

/// A node whose items do not take their type from where it is used, as a generator's may.
pub trait Typed {}

impl<T> Typed for Scalar<T> {}
impl<T, R: Rank> Typed for ViewOf<'_, T, R> {}
impl<T: Element, R: Rank, Q: Rank> Typed for ReshapedView<'_, T, R, Q> {}
impl<F, O> Typed for Apply<F, O> {}
impl<O: Op + Typed, R: Rank> Typed for Remap<O, R> {}
impl<O: Op + Typed, R> Typed for Reshape<O, R> {}

/// The operator `F`, with a real item on its left and a complex one on its right.
#[derive(Clone, Copy)]
pub struct RealFirst<F>(F);

macro_rules! real_first {
    ($($operator:ident |$x:ident, $z:ident| $value:expr;)*) => {$(
        impl<T: Copy + Num + Neg<Output = T>> Function<(T, Complex<T>)> for RealFirst<operators::$operator> {
            type Output = Complex<T>;
            const NAME: &'static str = <operators::$operator as Function<(T, T)>>::NAME;
            const VERB: &'static str = <operators::$operator as Function<(T, T)>>::VERB;
            const IS_COSTLY: bool = <operators::$operator as Function<(T, T)>>::IS_COSTLY;

            #[inline(always)]
            fn call(&self, ($x, $z): (T, Complex<T>)) -> Complex<T> {
                $value
            }
        }
    )*};
}

real_first! {
    Add |x, z| z.add(x);
    Sub |x, z| Complex::new(x - z.re, -z.im);
    Mul |x, z| z * x;
    Div |x, z| math::divide(Complex::from(x), z);
}
