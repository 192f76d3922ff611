//! Comparisons, casts and maths, item by item. Each is a row of one table, over [`Call`].

use core::marker::PhantomData;

use num_complex::Complex;
use num_traits::float::FloatCore;
use num_traits::{Num, Signed};

use crate::expr::Expr;
use crate::math::{self, Analytic, Magnitude, Real};
use crate::nodes::{Apply, Call, Function};
use crate::op::{IntoOp, OpOf, Operand};

/// Each row is `Type method[bounds on T](x: item, other operands) -> output = value;`, under whether
/// it is costly.
macro_rules! table {
    ($($costly:literal => {$(
        $(#[$doc:meta])*
        $type:ident $method:ident[$($bound:tt)*]($x:ident: $item:ty $(, $y:ident: $operand:ident)*)
            -> $output:ty = $value:expr;
    )*})*) => {
        $($(
            #[doc = concat!("The function of [`Elementwise::", stringify!($method), "`].")]
            #[derive(Clone, Copy)]
            pub struct $type;

            impl<T: Copy + $($bound)*> Function<($item, $(table!(@for $y $item),)*)> for $type {
                type Output = $output;
                const NAME: &'static str = stringify!($method);
                const IS_COSTLY: bool = $costly;

                #[inline(always)]
                fn call(&self, ($x, $($y,)*): ($item, $(table!(@for $y $item),)*)) -> $output {
                    $value
                }
            }
        )*)*

        /// The lazy item-by-item methods of `&Tensor`, views and expressions.
        ///
        /// Further operands broadcast, and may be scalars. For logic on `bool`, use `&`, `|`, `^` and `!`.
        ///
        /// ```
        /// use matx::prelude::*;
        ///
        /// let b = Tensor::from_vec([3], vec![-4.0f32, 9.0, 1e6])?;
        /// assert_eq!(b.abs().sqrt().cast::<u8>().to_vec()?, [2, 3, 255]);
        /// assert_eq!((b.gt(0.0) & b.lt(10.0)).to_vec()?, [false, true, false]);
        /// # Ok::<(), matx::Error>(())
        /// ```
        #[allow(clippy::wrong_self_convention)]
        pub trait Elementwise: Operand {
            /// Converts to another type, as [`math::Cast`] describes.
            fn cast<U: Copy>(self) -> Expr<Apply<Cast<U>, OpOf<Self>>>
            where
                Self::Item: math::Cast<U>,
            {
                Expr(Apply::new(Cast(PhantomData), self.node()))
            }

            $($(
                $(#[$doc])*
                fn $method<$($operand: IntoOp<Self::Item>),*>(
                    self $(, $y: $operand)*
                ) -> Expr<Call<$type, OpOf<Self> $(, $operand::Op)*>>
                where
                    $type: Function<(Self::Item, $(table!(@for $y Self::Item),)*)>,
                {
                    Expr(Call::from(($type, (self.node(), $($y.into_op(),)*))))
                }
            )*)*
        }
    };
    (@for $_:ident $type:ty) => { $type };
}

table! {
    false => {
        /// Whether items are equal.
        Eq eq[PartialEq](x: T, other: Y) -> bool = x == other;
        /// Whether items differ.
        Ne ne[PartialEq](x: T, other: Y) -> bool = x != other;
        /// Whether items are less than the other's.
        Lt lt[PartialOrd](x: T, other: Y) -> bool = x < other;
        /// Whether items are at most the other's.
        Le le[PartialOrd](x: T, other: Y) -> bool = x <= other;
        /// Whether items are greater than the other's.
        Gt gt[PartialOrd](x: T, other: Y) -> bool = x > other;
        /// Whether items are at least the other's.
        Ge ge[PartialOrd](x: T, other: Y) -> bool = x >= other;
        /// Whether items are NaN.
        IsNan is_nan[PartialEq](x: T) -> bool = math::is_nan(&x);
        /// Whether items are infinite.
        IsInfinite is_infinite[FloatCore](x: T) -> bool = x.is_infinite();
        /// Whether items are neither infinite nor NaN.
        IsFinite is_finite[FloatCore](x: T) -> bool = x.is_finite();

        /// The smaller item, or NaN if either is.
        Minimum minimum[PartialOrd](x: T, other: Y) -> T = math::minimum(x, other);
        /// The larger item, or NaN if either is.
        Maximum maximum[PartialOrd](x: T, other: Y) -> T = math::maximum(x, other);
        /// Items limited to a range. NaN stays NaN, and `high` wins if the bounds cross.
        Clamp clamp[PartialOrd](x: T, low: Y, high: Z) -> T = math::minimum(math::maximum(x, low), high);
        /// The absolute value, which for complex items is real.
        Abs abs[Magnitude](x: T) -> T::Output = x.magnitude();
        /// The sign, as Rust's `signum`.
        Signum signum[Signed](x: T) -> T = x.signum();
        /// The magnitude of this item with the sign of the other.
        Copysign copysign[Real](x: T, sign: Y) -> T = x.copysign(sign);

        /// Rounds down.
        Floor floor[Real](x: T) -> T = x.floor();
        /// Rounds up.
        Ceil ceil[Real](x: T) -> T = x.ceil();
        /// Rounds towards zero.
        Trunc trunc[Real](x: T) -> T = x.trunc();
        /// Rounds halves away from zero, as Rust does.
        Round round[Real](x: T) -> T = x.round();
        /// Rounds halves to even, as NumPy does.
        RoundTiesEven round_ties_even[Real](x: T) -> T = x.round_ties_even();
    }

    true => {
        /// The reciprocal.
        Recip recip[Num + Analytic](x: T) -> T = math::divide(T::one(), x);
        /// The square root.
        Sqrt sqrt[Analytic](x: T) -> T = x.sqrt();
        /// The cube root.
        Cbrt cbrt[Real](x: T) -> T = x.cbrt();
        /// Items raised to a power.
        Powf powf[Real](x: T, power: Y) -> T = x.powf(power);
        /// `sqrt(x² + y²)`, without overflow on the way.
        Hypot hypot[Real](x: T, other: Y) -> T = x.hypot(other);
        /// `e^x`.
        Exp exp[Analytic](x: T) -> T = x.exp();
        /// `2^x`.
        Exp2 exp2[Real](x: T) -> T = x.exp2();
        /// `e^x - 1`, accurate near 0.
        ExpM1 exp_m1[Real](x: T) -> T = x.exp_m1();
        /// The natural logarithm.
        Ln ln[Analytic](x: T) -> T = x.ln();
        /// `ln(1 + x)`, accurate near 0.
        Ln1p ln_1p[Real](x: T) -> T = x.ln_1p();
        /// The logarithm to base 2.
        Log2 log2[Real](x: T) -> T = x.log2();
        /// The logarithm to base 10.
        Log10 log10[Real](x: T) -> T = x.log10();
        /// The error function.
        Erf erf[Real](x: T) -> T = x.erf();
        /// `1 - erf(x)`, accurate for large `x`.
        Erfc erfc[Real](x: T) -> T = x.erfc();

        /// The sine.
        Sin sin[Analytic](x: T) -> T = x.sin();
        /// The cosine.
        Cos cos[Analytic](x: T) -> T = x.cos();
        /// The tangent.
        Tan tan[Analytic](x: T) -> T = x.tan();
        /// The inverse sine.
        Asin asin[Analytic](x: T) -> T = x.asin();
        /// The inverse cosine.
        Acos acos[Analytic](x: T) -> T = x.acos();
        /// The inverse tangent.
        Atan atan[Analytic](x: T) -> T = x.atan();
        /// The angle of the point with these items as its `y`.
        Atan2 atan2[Real](y: T, x: Y) -> T = y.atan2(x);
        /// The hyperbolic sine.
        Sinh sinh[Analytic](x: T) -> T = x.sinh();
        /// The hyperbolic cosine.
        Cosh cosh[Analytic](x: T) -> T = x.cosh();
        /// The hyperbolic tangent.
        Tanh tanh[Analytic](x: T) -> T = x.tanh();
        /// The inverse hyperbolic sine.
        Asinh asinh[Analytic](x: T) -> T = x.asinh();
        /// The inverse hyperbolic cosine.
        Acosh acosh[Analytic](x: T) -> T = x.acosh();
        /// The inverse hyperbolic tangent.
        Atanh atanh[Analytic](x: T) -> T = x.atanh();
        /// The angle of a complex item.
        Arg arg[Real](z: Complex<T>) -> T = z.im.atan2(z.re);
    }

    false => {
        /// Complex numbers with these items as their real parts.
        WithIm with_im[Real](re: T, im: Y) -> Complex<T> = Complex::new(re, im);
        /// The real part.
        Re re[Sized](z: Complex<T>) -> T = z.re;
        /// The imaginary part.
        Im im[Sized](z: Complex<T>) -> T = z.im;
        /// The complex conjugate.
        Conj conj[core::ops::Neg<Output = T>](z: Complex<T>) -> Complex<T> = Complex::new(z.re, -z.im);
        /// The square of a complex item's absolute value.
        NormSqr norm_sqr[Num](z: Complex<T>) -> T = z.norm_sqr();
    }
}

impl<X: Operand> Elementwise for X {}

/// The function of [`Elementwise::cast`].
#[derive(Clone, Copy)]
pub struct Cast<U>(PhantomData<fn() -> U>);

impl<T: math::Cast<U>, U: Copy> Function<T> for Cast<U> {
    type Output = U;
    const NAME: &'static str = "cast";
    const IS_COSTLY: bool = false;

    #[inline(always)]
    fn call(&self, x: T) -> U {
        x.convert()
    }

    #[inline(always)]
    fn call_in(&self, is_in_run: bool, x: T) -> U {
        if is_in_run { x.convert_in_run() } else { x.convert() }
    }
}

/// The function of [`where_`].
#[derive(Clone, Copy)]
pub struct Where;

impl<T: Copy> Function<(bool, T, T)> for Where {
    type Output = T;
    const NAME: &'static str = "where";
    const IS_COSTLY: bool = false;

    #[inline(always)]
    fn call(&self, (condition, then, otherwise): (bool, T, T)) -> T {
        if condition { then } else { otherwise }
    }
}

/// The item of `then` where `condition` holds, and elsewhere that of `otherwise`.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([3], vec![-1, 2, -3])?;
/// assert_eq!(where_(b.lt(0), 0, &b).to_vec()?, [0, 2, 0]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// Both are evaluated everywhere. To guard a division or an index, write an `if` in a closure.
pub fn where_<T: Copy, C: IntoOp<bool>, A: IntoOp<T>, B: IntoOp<T>>(
    condition: C,
    then: A,
    otherwise: B,
) -> Expr<Call<Where, C::Op, A::Op, B::Op>> {
    Expr(Call::from((Where, (condition.into_op(), then.into_op(), otherwise.into_op()))))
}
