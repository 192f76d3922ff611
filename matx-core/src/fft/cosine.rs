//! The discrete cosine transform, by a Fourier transform that does the rest in its loads and its stores.

use num_complex::Complex;

use super::{Norm, Precision, Sample, Turns, fft, irfft, product};
use crate::error::Result;
use crate::nodes::{gather, sized};
use crate::shape::{self, Int};
use crate::{Expr, Op, Operand, Rank, apply, ensure};

/// What frequency 0 and the others are multiplied by.
fn weights<T: Precision>(norm: Norm, is_inverse: bool, len: usize) -> [T; 2] {
    let scale = norm.scale(is_inverse, 2.0 * len as f64);
    let first = match (norm, is_inverse) {
        (Norm::Ortho, false) => core::f64::consts::FRAC_1_SQRT_2,
        (Norm::Ortho, true) => core::f64::consts::SQRT_2,
        _ => 1.0,
    };
    [T::of(scale * first), T::of(scale)]
}

/// An operand, its shape, an axis of that, and its length, which is not 0.
fn lines<X: Operand>(x: X, axis: impl Int) -> Result<(X::Node, X::Shape, usize, usize)> {
    let ((x, shape), axis) = (sized(x)?, shape::axis(axis, X::Shape::N)?);
    ensure!(shape[axis] > 0, "a DCT cannot take axis {axis} of shape {shape:?}: its length is 0");
    Ok((x, shape, axis, shape[axis]))
}

/// SciPy's DCT of type II along an axis: `y[k] = 2 Σ x[j] cos(π k (2j + 1) / 2n)`, scaled as by `2n` points.
/// With [`Norm::Ortho`] it is orthonormal.
///
/// ```
/// use matx::fft::{Norm, dct};
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([4], vec![1.0f64; 4])?;
/// assert_eq!(dct(&x, -1, Norm::Ortho)?.round().to_vec()?, [2., 0., 0., 0.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As for [`fft`].
pub fn dct<T: Precision, X: Operand<Item = T>>(
    x: X,
    axis: impl Int,
    norm: Norm,
) -> Result<Expr<impl Op<Item = T, Rank = X::Shape>>> {
    let (x, shape, axis, len) = lines(x, axis)?;
    // The even items, and then the odd ones backwards.
    let dealt = gather("deal", (x,), shape, move |(x,), index: X::Shape| {
        let twice = index.on(axis) << 1;
        x.eval(index.with(axis, twice.min((len << 1).wrapping_sub(twice | 1))))
    });
    let (turns, [first, rest]) = (Turns::of(4 * len), weights::<T>(norm, false, len));
    let finish = move |(z, k): (Complex<T>, usize)| {
        product(z, turns.power(k as u64)).re * T::of(2.0) * if k == 0 { first } else { rest }
    };
    let positions = gather("index", (), shape, move |(), index: X::Shape| index.on(axis));
    Ok(apply(finish, (fft(dealt, axis)?, positions)))
}

/// The inverse of [`dct`], which is the DCT of type III.
///
/// # Errors
/// As for [`fft`], of twice the length.
pub fn idct<T: Precision, X: Operand<Item = T>>(
    x: X,
    axis: impl Int,
    norm: Norm,
) -> Result<Expr<impl Op<Item = T, Rank = X::Shape>>> {
    let (x, shape, axis, len) = lines(x, axis)?;
    let (turns, [first, rest]) = (Turns::of(4 * len), weights::<T>(norm, true, len));
    let turned = gather("turn", (x,), shape, move |(x,), index: X::Shape| {
        let k = index.on(axis);
        turns.power::<T>(k as u64).conj().scaled(x.eval(index) * if k == 0 { first } else { rest })
    });
    irfft(turned, (axis, 2 * len))?.with_norm(Norm::Forward).keep(0..len)
}
