//! Right answers, in `f64` on the host.

use std::fmt::Debug;

use matx::fft::Sample;
use matx::{Complex, Rank, TensorOf, shape};
use rustfft::{FftNum, FftPlanner};

use crate::support::{mix, table};

pub type C32 = Complex<f32>;
pub type C64 = Complex<f64>;

/// An array on the host.
#[derive(Clone)]
pub struct Array<R>(pub R, pub Vec<C64>);

/// The unscaled transform of some points.
pub fn transformed<T: FftNum>(mut points: Vec<Complex<T>>, is_inverse: bool) -> Vec<Complex<T>> {
    let (mut planner, len) = (FftPlanner::new(), points.len());
    if is_inverse { planner.plan_fft_inverse(len) } else { planner.plan_fft_forward(len) }
        .process(&mut points);
    points
}

/// Noise that a `T` holds exactly, as a tensor and on the host.
pub fn noise<T: Sample, R: Rank>(shape: R, seed: usize) -> (TensorOf<T, R>, Array<R>) {
    let part = |k: usize| f64::from(mix([seed, k]) >> 8) / f64::from(1 << 23) - 1.0;
    let items = Vec::from_iter(
        (0..shape::count(shape).unwrap())
            .map(|k| T::from_complex(C64::new(part(2 * k), part(2 * k + 1)))),
    );
    let host = Array(shape, wide(&items));
    (TensorOf::from_vec(shape, items).unwrap(), host)
}

pub fn wide<T: Sample>(items: &[T]) -> Vec<C64> {
    items.iter().map(|item| item.to_complex()).collect()
}

impl<R: Rank> Array<R> {
    pub fn at(&self, index: R) -> C64 {
        self.1[shape::ravel(index, self.0)]
    }

    pub fn map(&self, f: impl Fn(R, C64) -> C64) -> Self {
        Array(self.0, table(self.0, |index| f(index, self.at(index))))
    }

    /// `f` of each line along an axis.
    pub fn lines(&self, axis: usize, mut f: impl FnMut(Vec<C64>) -> Vec<C64>) -> Self {
        let outer = self.0.with(axis, 1);
        let lines = table(outer, |start| {
            f((0..self.0[axis]).map(|k| self.at(start.with(axis, k))).collect())
        });
        let shape = self.0.with(axis, lines[0].len());
        Array(
            shape,
            table(shape, |index| lines[shape::ravel(index.with(axis, 0), outer)][index[axis]]),
        )
    }

    pub fn fft(&self, axis: usize, len: usize) -> Self {
        self.lines(axis, |mut line| {
            line.resize(len, C64::ZERO);
            transformed(line, false)
        })
    }

    pub fn ifft(&self, axis: usize, len: usize) -> Self {
        self.map(|_, z| z.conj()).fft(axis, len).map(|_, z| z.conj() / len as f64)
    }

    pub fn rfft(&self, axis: usize, len: usize) -> Self {
        self.fft(axis, len).lines(axis, |line| line[..=len / 2].to_vec())
    }

    pub fn irfft(&self, axis: usize, len: usize) -> Self {
        let whole = self.lines(axis, |line| {
            let at = |k: usize| line.get(k).copied().unwrap_or_default();
            (0..len).map(|k| if 2 * k <= len { at(k) } else { at(len - k).conj() }).collect()
        });
        whole.ifft(axis, len).map(|_, z| z.re.into())
    }
}

/// The root of the summed squares of the differences, over that of `expected`.
pub fn error(found: &[C64], expected: &[C64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let differences: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).sum();
    (differences / expected.iter().map(C64::norm_sqr).sum::<f64>().max(f64::MIN_POSITIVE)).sqrt()
}

/// Fails unless a tensor has the shape, and the values to within some roundings of its type.
#[track_caller]
pub fn assert_close<T: Sample, R: Rank>(
    found: &TensorOf<T, R>,
    expected: &Array<R>,
    context: impl Debug,
) {
    assert_eq!(found.shape(), expected.0, "{context:?}");
    let error = error(&wide(&found.to_vec().unwrap()), &expected.1);
    assert!(
        error < if size_of::<T::Real>() == 4 { 1e-6 } else { 1e-14 },
        "an error of {error:e} for {context:?}"
    );
}
