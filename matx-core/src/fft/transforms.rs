//! The transforms, along one axis or several.

use num_complex::Complex;

use super::{
    Form, Forward, FromReal, Inverse, Kind, Precision, Sample, ToReal, Transform, Transformed,
    Whole,
};
use crate::error::Result;
use crate::shape::{self, Int};
use crate::{Op, Operand, Rank};

/// An axis, such as `-1`, or an axis and a length, such as `(-1, 1024)`.
///
/// With a length, the input is padded with zeros at its end, or is cut. For [`irfft`], it is that of the result.
pub trait Along: Copy {
    /// The axis, and the length if there is one.
    #[doc(hidden)]
    fn parts(self) -> (i64, Option<usize>);
}

impl<I: Int> Along for I {
    fn parts(self) -> (i64, Option<usize>) {
        (shape::narrowed(self), None)
    }
}

impl<I: Int> Along for (I, usize) {
    fn parts(self) -> (i64, Option<usize>) {
        (shape::narrowed(self.0), Some(self.1))
    }
}

type RealOf<X> = <<X as Operand>::Item as Sample>::Real;

/// A transform of any kind.
///
/// # Errors
/// As for [`fft`].
pub fn transform<K: Kind, X: Operand<Item: Sample>>(
    x: X,
    axis: impl Along,
) -> Result<Transform<X::Node, K>> {
    Transformed::along(x.node(), axis.parts(), 1.0)
}

/// The discrete Fourier transform along an axis: `X[k] = Σ x[j] exp(-2πi jk / n)`.
///
/// ```
/// use matx::fft::fft;
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2], vec![3.0f32, 1.])?;
/// assert_eq!(fft(&x, -1)?.re().to_vec()?, [4., 2.]);
/// assert_eq!(fft(&x, (-1, 4))?.im().to_vec()?, [0., -1., 0., 1.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is no such axis, it is empty, or the length is 0 or over 2^29.
pub fn fft<X: Operand<Item: Sample>>(
    x: X,
    axis: impl Along,
) -> Result<Transform<X::Node, Forward<Whole<RealOf<X>>>>> {
    transform(x, axis)
}

/// The inverse of [`fft`].
///
/// # Errors
/// As there.
pub fn ifft<X: Operand<Item: Sample>>(
    x: X,
    axis: impl Along,
) -> Result<Transform<X::Node, Inverse<Whole<RealOf<X>>>>> {
    transform(x, axis)
}

/// The first `n / 2 + 1` results of [`fft`] of real items. The others are their conjugates.
///
/// # Errors
/// As there.
pub fn rfft<X: Operand<Item: Precision>>(
    x: X,
    axis: impl Along,
) -> Result<Transform<X::Node, Forward<FromReal<X::Item>>>> {
    transform(x, axis)
}

/// The inverse of [`rfft`]. From `m` frequencies it gives `2 (m - 1)` items, unless it is given a length.
///
/// The imaginary parts that a real signal cannot have are ignored.
///
/// ```
/// use matx::fft::{irfft, rfft};
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([3], vec![1.0f64, 2., 3.])?;
/// assert_eq!(irfft(rfft(&x, 0)?, (0, 3))?.round().to_vec()?, [1., 2., 3.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As for [`fft`].
pub fn irfft<X: Operand<Item: Sample>>(
    x: X,
    axis: impl Along,
) -> Result<Transform<X::Node, Inverse<ToReal<RealOf<X>>>>> {
    transform(x, axis)
}

type Axis = (i64, Option<usize>);

/// A node with the complex results of transforms of `O`.
macro_rules! spectra {
    ($real:ty, $rank:ty) => { impl Op<Item = Complex<$real>, Rank = $rank> };
}

/// An array of two to six of [`Along`].
pub trait Axes: Copy {
    /// All of them.
    #[doc(hidden)]
    fn list(self) -> impl AsRef<[Axis]> + AsMut<[Axis]>;

    /// Unscaled transforms along all of a list as long as this but its first, from the last on, and their points.
    /// The first to be done is of kind `K`, and the others of `Rest`.
    #[doc(hidden)]
    fn inner<T: Precision, K, Rest, O: Op<Item: Sample>>(
        x: O,
        list: &[Axis],
    ) -> Result<(Nested<Self, O, T, K, Rest>, f64)>
    where
        K: Kind<Form: Form<Out = Complex<T>>>,
        Rest: Kind<Form = Whole<T>>;

    /// What `inner` gives.
    #[doc(hidden)]
    type Inner<O, T, K, Rest>: Op<Item = Complex<T>, Rank = O::Rank>
    where
        O: Op<Item: Sample>,
        T: Precision,
        K: Kind<Form: Form<Out = Complex<T>>>,
        Rest: Kind<Form = Whole<T>>;
}

type Nested<A, O, T, K, Rest> = <A as Axes>::Inner<O, T, K, Rest>;

macro_rules! axes {
    ($($n:literal: $input:ty, $kind:ty, |$x:ident, $list:ident| $before:expr;)*) => {$(
        impl<A: Along> Axes for [A; $n] {
            type Inner<O, T, K, Rest> = crate::stages::Staged<Transformed<$input, $kind>>
            where
                O: Op<Item: Sample>,
                T: Precision,
                K: Kind<Form: Form<Out = Complex<T>>>,
                Rest: Kind<Form = Whole<T>>;

            fn list(self) -> impl AsRef<[Axis]> + AsMut<[Axis]> {
                self.map(A::parts)
            }

            fn inner<T: Precision, K, Rest, O: Op<Item: Sample>>(
                $x: O,
                $list: &[Axis],
            ) -> Result<(Nested<Self, O, T, K, Rest>, f64)>
            where
                K: Kind<Form: Form<Out = Complex<T>>>,
                Rest: Kind<Form = Whole<T>>,
            {
                let (before, points) = $before;
                Ok(Transformed::along(before, $list[1], points)?.unscaled())
            }
        }
    )*};
    ($($n:literal after $fewer:literal),*) => {
        axes!(2: O, K, |x, list| (x, 1.0););
        axes!($($n: Nested<[A; $fewer], O, T, K, Rest>, Rest, |x, list| <[A; $fewer]>::inner::<T, K, Rest, O>(x, &list[1..])?;)*);
    };
}
axes!(3 after 2, 4 after 3, 5 after 4, 6 after 5);

/// Checks that axes are those of `R`, and that none is repeated.
fn check_axes<R: Rank>(list: &[Axis]) -> Result<()> {
    let axes: alloc::vec::Vec<i64> = list.iter().map(|axis| axis.0).collect();
    shape::axis_mask::<R>(&axes).map(drop)
}

macro_rules! several {
    ($(
        $(#[$doc:meta])*
        $name:ident $plane:ident($bound:ident, $real:ty): $first:ty, $rest:ty, $last:ty, $turn:literal;
    )*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        /// As for [`fft`], or if an axis is repeated.
        pub fn $name<X: Operand<Item: $bound>, A: Axes>(
            x: X,
            axes: A,
        ) -> Result<Transform<spectra!($real, X::Shape), $last>> {
            let mut list = axes.list();
            check_axes::<X::Shape>(list.as_ref())?;
            list.as_mut().rotate_right($turn);
            let (inner, points) = A::inner::<$real, $first, $rest, _>(x.node(), list.as_ref())?;
            Transformed::along(inner, list.as_ref()[0], points)
        }

        #[doc = concat!("[`", stringify!($name), "`] over the last two axes.")]
        ///
        /// # Errors
        /// As there.
        pub fn $plane<X: Operand<Item: $bound>>(x: X) -> Result<Transform<spectra!($real, X::Shape), $last>> {
            $name(x, [-2, -1])
        }
    )*};
}

type Ahead<T> = Forward<Whole<T>>;
type Back<T> = Inverse<Whole<T>>;

several! {
    /// [`fft`] over several axes, such as `[0, 1, 2]`, or with lengths `[(0, 64), (1, 64)]`.
    fftn fft2(Sample, RealOf<X>): Ahead<RealOf<X>>, Ahead<RealOf<X>>, Ahead<RealOf<X>>, 0;
    /// The inverse of [`fftn`].
    ifftn ifft2(Sample, RealOf<X>): Back<RealOf<X>>, Back<RealOf<X>>, Back<RealOf<X>>, 0;
    /// [`fftn`] of real items. The axis that is listed last has half of its frequencies, as from [`rfft`].
    rfftn rfft2(Precision, X::Item): Forward<FromReal<X::Item>>, Ahead<X::Item>, Ahead<X::Item>, 0;
    /// The inverse of [`rfftn`].
    irfftn irfft2(Sample, RealOf<X>): Back<RealOf<X>>, Back<RealOf<X>>, Inverse<ToReal<RealOf<X>>>, 1;
}
