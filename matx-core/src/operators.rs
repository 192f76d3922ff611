//! Rust's operators, on expressions and views. They mean what they do on the items.

use crate::element::Element;
use crate::expr::Expr;
use crate::nodes::Function;
use crate::op::Op;
use crate::rank::Rank;
use crate::views::ViewOf;

macro_rules! functions {
    (@call $method:ident) => { T::$method };
    (@call $method:ident $function:path) => { $function };
    (binary [$($name:ident $method:ident $verb:literal $(by $function:path)?,)*] unary [$($unary:ident $call:ident,)*]) => {
        $(
            #[doc = concat!("The function of [`core::ops::", stringify!($name), "`].")]
            #[derive(Clone, Copy)]
            pub struct $name;

            impl<T: Copy + core::ops::$name<Output = T>> Function<(T, T)> for $name {
                type Output = T;
                const NAME: &'static str = stringify!($method);
                const VERB: &'static str = $verb;

                #[inline(always)]
                fn call(&self, (a, b): (T, T)) -> T {
                    functions!(@call $method $($function)?)(a, b)
                }
            }
        )*
        $(
            #[doc = concat!("The function of [`core::ops::", stringify!($unary), "`].")]
            #[derive(Clone, Copy)]
            pub struct $unary;

            impl<T: Copy + core::ops::$unary<Output = T>> Function<T> for $unary {
                type Output = T;
                const NAME: &'static str = stringify!($call);

                #[inline(always)]
                fn call(&self, a: T) -> T {
                    a.$call()
                }
            }
        )*
    };
}

functions! {
    binary [
        Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide" by crate::math::divide,
        Rem rem "divide",
        BitAnd bitand "combine", BitOr bitor "combine", BitXor bitxor "combine",
        Shl shl "shift", Shr shr "shift",
    ]
    unary [Neg neg, Not not,]
}

/// Gives an operand type all operators, with any operand on the right or a number on the left.
///
/// `$left` names a macro that calls the `@left` rule for the type with a given item.
#[macro_export]
#[doc(hidden)]
macro_rules! impl_operators {
    ([$($generics:tt)*] $operand:ty => $item:ty; $left:ident) => {
        $crate::impl_operators!(@each [$($generics)*] $operand => $item; $left:
            Add add, Sub sub, Mul mul, Div div, Rem rem;
            [u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64
                $crate::f16 $crate::bf16 $crate::Complex<f32> $crate::Complex<f64>]);
        $crate::impl_operators!(@each [$($generics)*] $operand => $item; $left:
            BitAnd bitand, BitOr bitor, BitXor bitxor;
            [bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize]);
        $crate::impl_operators!(@each [$($generics)*] $operand => $item; $left:
            Shl shl, Shr shr; [u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize]);
        $crate::impl_operators!(@unary [$($generics)*] $operand => $item; Neg neg);
        $crate::impl_operators!(@unary [$($generics)*] $operand => $item; Not not);
    };
    (@each $generics:tt $operand:ty => $item:ty; $left:ident: $($name:ident $method:ident),*; $numbers:tt) => {$(
        $crate::impl_operators!(@binary $generics $operand => $item; $name $method);
        $crate::impl_operators!(@numbers $left $name $method $numbers);
    )*};
    (@binary [$($generics:tt)*] $operand:ty => $item:ty; $name:ident $method:ident) => {
        impl<$($generics)*, Rhs: $crate::IntoOp<$item>> ::core::ops::$name<Rhs> for $operand
        where
            $item: ::core::ops::$name<Output = $item>,
        {
            type Output = $crate::Expr<
                $crate::nodes::Call<$crate::operators::$name, $crate::OpOf<Self>, Rhs::Op>,
            >;

            fn $method(self, rhs: Rhs) -> Self::Output {
                let operands = ($crate::IntoOp::<$item>::into_op(self), rhs.into_op());
                $crate::Expr($crate::nodes::Call::from(($crate::operators::$name, operands)))
            }
        }
    };
    (@unary [$($generics:tt)*] $operand:ty => $item:ty; $name:ident $method:ident) => {
        impl<$($generics)*> ::core::ops::$name for $operand
        where
            $item: ::core::ops::$name<Output = $item>,
        {
            type Output =
                $crate::Expr<$crate::nodes::Apply<$crate::operators::$name, $crate::OpOf<Self>>>;

            fn $method(self) -> Self::Output {
                let operand = $crate::IntoOp::<$item>::into_op(self);
                $crate::Expr($crate::nodes::Apply($crate::operators::$name, operand))
            }
        }
    };
    (@numbers $left:ident $name:ident $method:ident [$($number:ty)*]) => {
        $($left!($number, $name $method);)*
    };
    (@left [$($generics:tt)*] $operand:ty, $number:ty, $name:ident $method:ident) => {
        #[doc(hidden)]
        impl<$($generics)*> ::core::ops::$name<$operand> for $number {
            type Output = $crate::Expr<
                $crate::nodes::Call<
                    $crate::operators::$name,
                    $crate::nodes::Scalar<$number>,
                    $crate::OpOf<$operand>,
                >,
            >;

            fn $method(self, rhs: $operand) -> Self::Output {
                let operands = ($crate::nodes::Scalar(self), $crate::IntoOp::<$number>::into_op(rhs));
                $crate::Expr($crate::nodes::Call::from(($crate::operators::$name, operands)))
            }
        }
    };
}

macro_rules! left_of_expr {
    ($number:ty, $($operator:tt)*) => {
        impl_operators!(@left [O: Op<Item = $number>] Expr<O>, $number, $($operator)*);
    };
}
impl_operators!([O: Op] Expr<O> => O::Item; left_of_expr);

macro_rules! left_of_view {
    ($number:ty, $($operator:tt)*) => {
        impl_operators!(@left ['a, R: Rank] ViewOf<'a, $number, R>, $number, $($operator)*);
    };
}
impl_operators!(['a, T: Element, R: Rank] ViewOf<'a, T, R> => T; left_of_view);
