//! Spectra of overlapping segments.

use matx_core::engine::Divisor;
use matx_core::fft::{Forward, Inverse, LONGEST, Sample, Transform, transform};
use matx_core::nodes::gather;
use matx_core::rank::{Larger, Max, Smaller};
use matx_core::{Complex, Expr, Float, Op, Operand, Rank, SharedViews, Views, apply, ensure};

use super::{Signals, Window, check_rate, get_window, lazy};
use crate::arrays::Reduce;
use crate::error::Result;

/// What a spectrum measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// Power for each unit of frequency, as suits noise.
    Density,
    /// Power, as suits a tone.
    Spectrum,
}

/// How a signal is cut into segments, and how those are weighed and transformed.
///
/// Segment `k` of [`spectrogram`] is centred on sample `len / 2 + k * hop`, and that of [`stft`] on `k * hop`.
/// The frequencies are those of [`rfftfreq`](crate::fft::rfftfreq), or for a complex signal of
/// [`fftfreq`](crate::fft::fftfreq).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Segments {
    len: usize,
    hop: usize,
    fft_len: usize,
    window: Window,
    rate: f64,
    scaling: Option<Scaling>,
    detrends: bool,
}

impl Segments {
    /// Segments of `len` samples that start `hop` apart, under a periodic Hann window. SciPy's `noverlap` is
    /// `len - hop`.
    pub fn new(len: usize, hop: usize) -> Segments {
        Segments {
            len,
            hop,
            fft_len: len,
            window: Window::Hann,
            rate: 1.0,
            scaling: None,
            detrends: true,
        }
    }

    /// With another window.
    pub fn window(self, window: Window) -> Segments {
        Segments { window, ..self }
    }

    /// Padded with zeros to this length.
    pub fn fft_len(self, fft_len: usize) -> Segments {
        Segments { fft_len, ..self }
    }

    /// With a rate of sampling other than 1, which scales a density.
    pub fn rate(self, rate: f64) -> Segments {
        Segments { rate, ..self }
    }

    /// Without this, [`stft`] and [`istft`] have [`Scaling::Spectrum`], and the others [`Scaling::Density`].
    pub fn scaling(self, scaling: Scaling) -> Segments {
        Segments { scaling: Some(scaling), ..self }
    }

    /// Whether [`spectrogram`] and [`welch`] take each segment's mean from it, as they do without this.
    pub fn detrend(self, detrends: bool) -> Segments {
        Segments { detrends, ..self }
    }

    /// Checks them, and gives what a transform is multiplied by.
    fn gain(&self, usual: Scaling) -> Result<f64> {
        let Segments { len, hop, fft_len, rate, .. } = *self;
        ensure!(
            (1..=LONGEST).contains(&len),
            "a segment cannot have a length of {len}: it is from 1 to {LONGEST}"
        );
        ensure!(
            (1..=LONGEST).contains(&hop),
            "segments cannot have a hop of {hop}: it is from 1 to {LONGEST}"
        );
        ensure!(fft_len >= len, "a segment of {len} cannot be padded to a length of {fft_len}");
        check_rate(rate)?;
        let [sum, squares] = self.window.sums(len)?;
        Ok(1.0
            / if self.scaling.unwrap_or(usual) == Scaling::Density {
                (rate * squares).sqrt()
            } else {
                sum
            })
    }

    /// The transforms of some frames under the window, as `[.., time, frequency]`.
    fn spectra<T: Sample, O: Op<Item = T>>(
        self,
        frames: Expr<O>,
        gain: f64,
    ) -> Result<Transform<impl Op<Item = T, Rank = Rowed<O::Rank>>, Forward<T::Spectrum>>> {
        let (window, gain) = (get_window::<T::Real>(self.window, self.len)?, T::Real::of(gain));
        let weighed =
            apply(move |(x, weight): (T, T::Real)| x.scaled(weight * gain), (frames, window));
        Ok(transform(weighed, (-1, self.fft_len))?)
    }

    /// The same for the whole segments of some signals, less their means.
    fn periodograms<T: Sample, O: Op<Item = T>>(
        self,
        x: Signals<O>,
    ) -> Result<Transform<impl Op<Item = T, Rank = Rowed<Larger<O::Rank>>>, Forward<T::Spectrum>>>
    {
        let gain = self.gain(Scaling::Density)?;
        ensure!(
            self.len <= x.len,
            "a signal with a length of {} has no segment of {}",
            x.len,
            self.len
        );
        let frames = Expr(x.op).windows(-1, self.len, self.hop)?;
        let sums = frames
            .narrow(-1, 0..if self.detrends { self.len } else { 0 })?
            .reduce(T::default(), |a, b| a + b);
        let share = T::Real::of(-1.0 / self.len as f64);
        let detrended = apply(
            move |(x, sum): (T, T)| x.plus_scaled(sum, share),
            (frames, sums.axis(-1).keepdims()),
        );
        self.spectra(detrended, gain)
    }

    /// The power of spectra whose frequencies are along an axis. That of a real signal has its negative ones too.
    fn power<T: Sample, O: Op<Item = Complex<T::Real>>>(
        self,
        spectra: Expr<O>,
        axis: usize,
    ) -> Result<lazy!(T::Real, O::Rank)> {
        let has_twin = gather("has_twin", (), spectra.shape()?, move |(), index: O::Rank| {
            T::IS_REAL & (index.on(axis) > 0) & (index.on(axis) << 1 != self.fft_len)
        });
        let power = |(z, has_twin): (Complex<T::Real>, bool)| {
            (z.re * z.re).plus_scaled(z.im, z.im) * T::Real::of(if has_twin { 2.0 } else { 1.0 })
        };
        Ok(apply(power, (spectra, has_twin)))
    }
}

/// A rank, as the compiler knows it once a row has been broadcast to it.
type Rowed<R> = Max<R, [usize; 1]>;

/// The short-time Fourier transform, as `[.., frequency, time]`. The signal is padded with zeros, by half a segment
/// at each end, and then to a whole number of hops.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Segments, istft, stft};
///
/// let (x, segments) = (matx::arange(0.0f32, 12.0, 1.0)?, Segments::new(8, 4));
/// let spectra = stft(x, segments)?.to_tensor()?;
/// assert_eq!(spectra.shape(), [5, 4]);
/// assert_eq!(istft::<f32, _>(&spectra, segments)?.round().to_vec()?, x.to_vec()?);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If a length or the hop is 0, or another setting is out of range.
pub fn stft<T: Sample, X: Operand<Item = T>>(
    x: X,
    segments: Segments,
) -> Result<lazy!(Complex<T::Real>, Rowed<Larger<X::Shape>>)> {
    let (gain, x) = (segments.gain(Scaling::Spectrum)?, Signals::some("stft", x)?);
    let Segments { len, hop, .. } = segments;
    let count = (x.len - len % 2).div_ceil(hop) + 1;
    Ok(segments.spectra(x.frames([count, len, hop], len / 2), gain)?.move_to(-2)?)
}

/// The signals of type `T` whose [`stft`] is nearest to `spectra`. They keep the zeros that made up a whole number
/// of hops.
///
/// # Errors
/// As there, or if there are no segments, their frequencies are not those of a `T`, or some sample is under no window.
pub fn istft<T: Sample, X: Operand<Item = Complex<T::Real>>>(
    spectra: X,
    segments: Segments,
) -> Result<lazy!(T, Smaller<X::Shape>)> {
    let axis =
        const { X::Shape::N.checked_sub(2).expect("spectra have the axes of frequency and time") };
    let (gain, spectra) = (segments.gain(Scaling::Spectrum)?, Signals::some("istft", spectra)?);
    let (Segments { len, hop, fft_len, window, .. }, count) = (segments, spectra.len);
    let frequencies = if T::IS_REAL { fft_len / 2 + 1 } else { fft_len };
    ensure!(
        spectra.shape[axis] == frequencies,
        "spectra of shape {:?} do not have the {frequencies} frequencies of {fft_len} samples of {}",
        spectra.shape,
        std::any::type_name::<T>()
    );
    let weight = window.function(len, true)?;
    ensure!(
        hop <= len
            && (0..hop).all(|first| (first..len).step_by(hop).any(|k| weight(k).abs() > 1e-5)),
        "`istft` cannot undo a hop of {hop}: some samples are under no {window:?} window of {len}"
    );
    let frames = transform::<Inverse<T::Signal>, _>(Expr(spectra.op), (-2, fft_len))?;
    let inputs =
        (frames.keep(0..len)?.move_to(-1)?.0, get_window::<T::Real>(window, len)?.cached().0);
    let samples = (count - 1).saturating_mul(hop).saturating_add(len % 2);
    let (shape, hops) =
        (Rank::from_fn(|k| if k < axis { spectra.shape[k] } else { samples }), Divisor::new(hop));
    let (gain, least) = (T::Real::of(gain), T::Real::of(1e-10));
    Ok(gather(
        "overlap",
        inputs,
        shape,
        #[inline(always)]
        move |(frames, window), index: Smaller<X::Shape>| {
            let (axis, (latest, within)) =
                (X::Shape::N - 2, hops.div_rem(index[X::Shape::N - 2] + len / 2));
            let (mut sum, mut squares, mut frame) =
                (T::default(), T::Real::default(), latest.min(count - 1));
            let mut k = within + (latest - frame) * hop;
            while k < len && frame < count {
                let (at, weight) = (
                    Rank::from_fn(
                        |own| if own < axis { index[own] } else { [frame, k][own - axis] },
                    ),
                    window.eval([k]),
                );
                (sum, squares) =
                    (sum.plus_scaled(frames.eval(at), weight), squares.plus_scaled(weight, weight));
                (frame, k) = (frame.wrapping_sub(1), k + hop);
            }
            sum.scaled(T::Real::of(1.0) / if squares > least { gain * squares } else { gain })
        },
    ))
}

/// The power of each whole segment, as `[.., frequency, time]`.
///
/// # Errors
/// As for [`stft`], or if the signal is shorter than a segment.
pub fn spectrogram<T: Sample, X: Operand<Item = T>>(
    x: X,
    segments: Segments,
) -> Result<lazy!(T::Real, Rowed<Larger<X::Shape>>)> {
    segments.power::<T, _>(segments.periodograms(Signals::of(x)?)?.move_to(-2)?, X::Shape::N - 1)
}

/// Welch's estimate of a spectrum, which is the mean over time of the [`spectrogram`].
///
/// # Errors
/// As there.
pub fn welch<T: Sample, X: Operand<Item = T>>(
    x: X,
    segments: Segments,
) -> Result<lazy!(T::Real, Smaller<Rowed<Larger<X::Shape>>>)> {
    let power = segments.power::<T, _>(segments.periodograms(Signals::of(x)?)?, X::Shape::N)?;
    let share = T::Real::of(1.0 / power.shape()?[X::Shape::N - 1] as f64);
    Ok(apply(
        move |sum: T::Real| sum * share,
        power.cached().reduce(T::Real::default(), |a, b| a + b).axis(-2),
    ))
}
