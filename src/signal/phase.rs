//! Making a phase, finding it, and unwrapping it.

use std::f64::consts::TAU;

use matx_core::fft::{Precision, Sample, fft, ifft};
use matx_core::math::{Analytic, Real};
use matx_core::nodes::gather;
use matx_core::{Complex, Expr, Op, Operand, Rank, apply, ensure};

use super::{Signals, lazy};
use crate::arrays::Reduce;
use crate::error::Result;

/// The analytic signal, whose real part is `x` and whose imaginary part is its Hilbert transform.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::hilbert;
///
/// let tone = Tensor::from_vec([4], vec![2.0f32, 0., -2., 0.])?;
/// let envelope = hilbert(&tone)?.abs();
/// assert_eq!(envelope.to_vec()?, [2.; 4]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As for [`fft`].
pub fn hilbert<T: Precision, X: Operand<Item = T>>(x: X) -> Result<lazy!(Complex<T>, X::Shape)> {
    let Signals { op, shape, len } = Signals::some("hilbert", x)?;
    let gains = gather("gain", (), shape, move |(), index: X::Shape| {
        let twice = index[Signals::<X::Node>::AXIS] << 1;
        T::of(if twice == 0 || twice == len {
            1.0
        } else if twice < len {
            2.0
        } else {
            0.0
        })
    });
    Ok(ifft(apply(|(z, gain): (Complex<T>, T)| z.scaled(gain), (fft(Expr(op), -1)?, gains)), -1)?)
}

/// How the frequency of a [`chirp`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// With the time.
    Linear,
    /// With its square.
    Quadratic,
    /// By equal ratios in equal times.
    Logarithmic,
    /// So that the period is linear.
    Hyperbolic,
}

/// At each time `t`, a cosine whose frequency goes from `f0` at 0 to `f1` at `t1`. As a complex sample, it has the
/// sine too. The phase is worked out in `f64`.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Sweep, chirp};
///
/// let t = matx::linspace(0.0f64, 1.0, 3);
/// assert_eq!(chirp::<f32, _>(t, 0.0, 1.0, 4.0, Sweep::Linear)?.to_vec()?, [1., -1., 1.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If `t1` is 0, a frequency of a hyperbolic or logarithmic sweep is, or those of the last differ in sign.
pub fn chirp<T: Sample, X: Operand<Item: Precision>>(
    t: X,
    f0: f64,
    t1: f64,
    f1: f64,
    sweep: Sweep,
) -> Result<lazy!(T, X::Shape)> {
    let (is_possible, slope) = match sweep {
        Sweep::Linear => (true, (f1 - f0) / (2.0 * t1)),
        Sweep::Quadratic => (true, (f1 - f0) / (3.0 * t1 * t1)),
        Sweep::Logarithmic => (f0 * f1 > 0.0, (f1 / f0).ln() / t1),
        Sweep::Hyperbolic => (f0 * f1 != 0.0, (f0 - f1) / (f1 * t1)),
    };
    ensure!(
        is_possible && slope.is_finite(),
        "no {sweep:?} chirp goes from a frequency of {f0} to {f1} in a time of {t1}"
    );
    let sample = move |t: X::Item| {
        let t = t.wide();
        let turns = match sweep {
            _ if slope == 0.0 => f0 * t,
            Sweep::Linear => (f0 + slope * t) * t,
            Sweep::Quadratic => (f0 + slope * t * t) * t,
            Sweep::Logarithmic => f0 * Real::exp_m1(slope * t) / slope,
            Sweep::Hyperbolic => f0 * Analytic::ln((1.0 + slope * t).abs()) / slope,
        };
        let angle = <T::Real as matx_core::Float>::of(TAU * (turns - turns.round_ties_even()));
        T::from_complex(Complex::new(Analytic::cos(angle), Analytic::sin(angle)))
    };
    Ok(apply(sample, t.node().expr()))
}

/// Adds whole turns to angles in radians, so that no step from one to the next is over π.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::unwrap;
///
/// let wrapped = Tensor::from_vec([4], vec![1.0f32, 3., -1.28, 0.72])?;
/// assert_eq!(unwrap(&wrapped)?.round().to_vec()?, [1., 3., 5., 7.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the angles have no shape.
pub fn unwrap<T: Precision, X: Operand<Item = T>>(angles: X) -> Result<lazy!(T, X::Shape)> {
    let Signals { op, shape, .. } = Signals::of(angles)?;
    let jumps = gather("jumps", (op,), shape, |(angles,), index: X::Shape| {
        let axis = Signals::<X::Node>::AXIS;
        let before = angles.eval(index.with(axis, index[axis].saturating_sub(1)));
        let turns = (angles.eval(index) - before).wide() / TAU;
        T::of(if index[axis] == 0 { 0.0 } else { (turns.abs() - 0.5).ceil().copysign(turns) })
    });
    let turns = jumps.scan(-1, T::of(0.0), |a, b| a + b);
    Ok(apply(|(angle, turns): (T, T)| T::of(angle.wide() - TAU * turns.wide()), (Expr(op), turns)))
}
