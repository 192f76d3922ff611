//! Rust's operators, on expressions and views. They mean what they do on the items.

use crate::element::Element;
use crate::expr::Expr;
#[doc(hidden)]
pub use crate::mixing::{Meets, RealFirst};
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

            #[diagnostic::do_not_recommend]
            impl<T: Copy + core::ops::$name<U, Output = T>, U> Function<(T, U)> for $name {
                type Output = T;
                const NAME: &'static str = stringify!($method);
                const VERB: &'static str = $verb;
                const IS_COSTLY: bool = matches!($verb.as_bytes(), b"divide");

                #[inline(always)]
                fn call(&self, (a, b): (T, U)) -> T {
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
                const IS_COSTLY: bool = false;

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
        Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide" by crate::math::complex::divide_by,
        Rem rem "divide",
        BitAnd bitand "combine", BitOr bitor "combine", BitXor bitxor "combine",
        Shl shl "shift", Shr shr "shift",
    ]
    unary [Neg neg, Not not,]
}

/// Gives an operand type all operators, with any operand on the right or a number on the left.
#[macro_export]
#[doc(hidden)]
macro_rules! impl_operators {
    ([$($generics:tt)*] $operand:ty => $item:ty) => {
        $crate::impl_operators!(@each [$($generics)*] $operand => $item:
            Add add, Sub sub, Mul mul, Div div, Rem rem;
            [u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64
                $crate::f16 $crate::bf16 $crate::Complex<f32> $crate::Complex<f64>]);
        $crate::impl_operators!(@each [$($generics)*] $operand => $item:
            BitAnd bitand, BitOr bitor, BitXor bitxor;
            [bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize]);
        $crate::impl_operators!(@each [$($generics)*] $operand => $item:
            Shl shl, Shr shr; [u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize]);
        $crate::impl_operators!(@unary [$($generics)*] $operand => $item; Neg neg);
        $crate::impl_operators!(@unary [$($generics)*] $operand => $item; Not not);
    };
    (@each $generics:tt $operand:ty => $item:ty: $($name:ident $method:ident),*; $numbers:tt) => {$(
        $crate::impl_operators!(@binary $generics $operand => $item; $name $method);
        $crate::impl_operators!(@numbers $generics $operand => $item; $name $method $numbers);
    )*};
    (@binary [$($generics:tt)*] $operand:ty => $item:ty; $name:ident $method:ident) => {
        impl<$($generics)*, Rhs: $crate::Term> ::core::ops::$name<Rhs> for $operand
        where
            Rhs::Leaf: $crate::operators::Meets<$item, $crate::OpOf<$operand>, Rhs::Value, Rhs::Leaf>,
            $item: ::core::ops::$name<Output = $item>,
        {
            type Output = $crate::Expr<
                $crate::nodes::Call<
                    <Rhs::Leaf as $crate::operators::Meets<$item, $crate::OpOf<$operand>, Rhs::Value, Rhs::Leaf>>::Function<$crate::operators::$name>,
                    $crate::OpOf<Self>,
                    Rhs::Leaf,
                >,
            >;

            fn $method(self, rhs: Rhs) -> Self::Output {
                let function = <Rhs::Leaf as $crate::operators::Meets<_, _, _, _>>::function($crate::operators::$name);
                $crate::Expr($crate::nodes::Call::from((function, ($crate::Operand::node(self), rhs.leaf()))))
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
                $crate::Expr($crate::nodes::Apply::new($crate::operators::$name, $crate::Operand::node(self)))
            }
        }
    };
    (@numbers $generics:tt $operand:ty => $item:ty; $name:ident $method:ident [$($number:ty)*]) => {
        $($crate::impl_operators!(@left $generics $operand => $item, $number, $name $method);)*
    };
    (@left [$($generics:tt)*] $operand:ty => $item:ty, $number:ty, $name:ident $method:ident) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> ::core::ops::$name<$operand> for $number
        where
            $crate::nodes::Scalar<$item>: $crate::operators::Meets<$number, $crate::nodes::Scalar<$number>, $item, $crate::OpOf<$operand>>,
        {
            type Output = $crate::Expr<
                $crate::nodes::Call<
                    <$crate::nodes::Scalar<$item> as $crate::operators::Meets<$number, $crate::nodes::Scalar<$number>, $item, $crate::OpOf<$operand>>>::Function<$crate::operators::$name>,
                    $crate::nodes::Scalar<$number>,
                    $crate::OpOf<$operand>,
                >,
            >;

            fn $method(self, rhs: $operand) -> Self::Output {
                let function = <$crate::nodes::Scalar<$item> as $crate::operators::Meets<_, _, _, _>>::function($crate::operators::$name);
                $crate::Expr($crate::nodes::Call::from((function, ($crate::nodes::Scalar(self), $crate::Operand::node(rhs)))))
            }
        }
    };
}

impl_operators!([O: Op] Expr<O> => O::Item);
impl_operators!(['a, T: Element, R: Rank] ViewOf<'a, T, R> => T);
