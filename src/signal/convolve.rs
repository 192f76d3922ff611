//! Convolution: by a window for few taps, and by transforms of overlapping frames for many.

use std::ops::Range;

use matx_core::engine::{Measured, Unravel};
use matx_core::fft::{Forward, Inverse, Sample, next_fast_len, product, transform};
use matx_core::nodes::gather;
use matx_core::windows::{Fir, Placing};
use matx_core::{Op, Operand, Rank, Views, apply, shape};
use matx_gpu_kernels::grid::filled;

use super::Signals;
use crate::algorithms::assign::{self, Evaluate};
use crate::device::Device;
use crate::error::Result;
use crate::tensor::TensorOf;

/// Which results of a convolution of `n` samples with `m` are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// All `n + m - 1`.
    Full,
    /// The middle `n`.
    Same,
    /// The `|n - m| + 1` for which one lies wholly within the other.
    Valid,
}

impl Mode {
    fn results(self, n: usize, m: usize) -> Range<usize> {
        match self {
            Mode::Full => 0..n.saturating_add(m - 1),
            Mode::Same => (m - 1) / 2..n.saturating_add((m - 1) / 2),
            Mode::Valid => n.min(m) - 1..n.max(m),
        }
    }
}

/// Convolves each signal with `taps`: `y[k] = Σ taps[j] x[k - j]`. A complex signal may have real taps.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Mode, convolve};
///
/// let (x, taps) = (Tensor::from_vec([4], vec![1.0f32, 2., 3., 4.])?, Tensor::from_vec([2], vec![1.0f32, 10.])?);
/// assert_eq!(convolve(&x, &taps, Mode::Full)?.to_vec()?, [1., 12., 23., 34., 40.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If either has a length of 0, or as for [`to_tensor`](Evaluate::to_tensor).
pub fn convolve<T: Sample, X: Operand<Item = T>>(
    x: X,
    taps: impl Operand<Item: Sample<Real = T::Real>, Shape = [usize; 1]>,
    mode: Mode,
) -> Result<TensorOf<T, X::Shape>> {
    let (x, taps) = (Signals::some("convolve", x)?, Signals::some("convolve", taps)?);
    filter(x, taps, false, mode.results(x.len, taps.len))
}

/// Correlates each signal with a template, which is to [`convolve`] it with the template's conjugate, backwards.
///
/// # Errors
/// As there.
pub fn correlate<T: Sample, X: Operand<Item = T>>(
    x: X,
    template: impl Operand<Item: Sample<Real = T::Real>, Shape = [usize; 1]>,
    mode: Mode,
) -> Result<TensorOf<T, X::Shape>> {
    let (x, taps) = (Signals::some("correlate", x)?, Signals::some("correlate", template)?);
    filter(x, taps, true, mode.results(x.len, taps.len))
}

/// Some results of the full convolution, or correlation. Neither operand is empty.
pub(super) fn filter<T: Sample, H: Sample<Real = T::Real>, O: Op<Item = T>>(
    x: Signals<O>,
    taps: Signals<impl Op<Item = H, Rank = [usize; 1]>>,
    is_correlation: bool,
    results: Range<usize>,
) -> Result<TensorOf<T, O::Rank>> {
    const { assert!(H::IS_REAL || !T::IS_REAL, "complex taps need a complex signal: cast it") };
    let (len, all) = (taps.len, shape::count(x.resized(results.len()))?);
    let both = gather("both", (x.op, taps.op), [0], |_, _| 0);
    let device = Signals::of(both)?.device()?;
    // The taps, forwards or backwards, after `lead` zeros.
    let arranged = |stored: usize, lead: usize, is_backwards: bool| {
        let is_flipped = is_backwards != is_correlation;
        let arranged = gather("taps", (taps.op,), [stored], move |(taps,), [k]| {
            let position = k.wrapping_sub(lead);
            let position = if is_flipped { (len - 1).wrapping_sub(position) } else { position };
            let tap = Signals::padded(taps, [k], position);
            if is_correlation { H::from_complex(tap.to_complex::<T::Real>().conj()) } else { tap }
        });
        arranged.to_tensor_on(&device)
    };
    if is_direct::<T, H>(&device, len, all) {
        let placing = Placing::new(len, len - 1 - results.start);
        let weights = arranged(placing.stored(), placing.lead, true)?;
        return Fir::over(x.op, (weights.view(), placing), results.len())?.to_tensor_on(&device);
    }
    by_frames(x, &arranged(len, 0, false)?, results)
}

/// Whether a window is quicker than transforms are, for so many taps and results.
fn is_direct<T: Sample, H: Sample>(device: &Device, taps: usize, results: usize) -> bool {
    let products =
        taps.saturating_mul(if T::IS_REAL { 1 } else { 2 } * if H::IS_REAL { 1 } else { 2 });
    // So little work takes less time than the transforms take to start.
    let little = if device.is_gpu() { 1 << 26 } else { 1 << 16 };
    products <= 120 || taps <= 512 && products.saturating_mul(results) <= little
}

/// Overlap-save: each frame's circular convolution, less the start that has wrapped round.
fn by_frames<T: Sample, H: Sample<Real = T::Real>, O: Op<Item = T>>(
    x: Signals<O>,
    taps: &TensorOf<H, [usize; 1]>,
    results: Range<usize>,
) -> Result<TensorOf<T, O::Rank>> {
    // With even lengths, real samples move in pairs.
    let (overlap, width) = ((taps.len() - 1).next_multiple_of(2), results.len());
    let wanted = match overlap {
        ..=1024 => (8 * overlap).next_power_of_two().clamp(1024, 4096),
        1025..=4096 => 8192,
        _ => (4 * overlap).next_power_of_two(),
    };
    let len = wanted.min(2 * next_fast_len(width.saturating_add(overlap).div_ceil(2)));
    let (hop, rows) = (len - overlap, shape::count(x.resized(1))?);
    let response = transform::<Forward<T::Spectrum>, _>(taps, (0, len))?.to_tensor()?;
    let (mut out, starts) =
        (TensorOf::unfilled(taps.device(), x.resized(width))?, Unravel::new(x.resized(1)));
    let (whole, fills) = (width / hop * hop, filled::<T>(out.view().address(), out.len()));
    for columns in
        [0..whole, whole..width].into_iter().filter(|columns| rows > 0 && !columns.is_empty())
    {
        let (kept, first) =
            (hop.min(columns.len()), (results.start + columns.start).wrapping_sub(overlap));
        let count = columns.len() / kept;
        let frames = gather(
            "frames",
            (x.op,),
            [rows, count, len],
            #[inline(always)]
            move |(x,), [row, frame, k]| {
                let position = first.wrapping_add(frame.wrapping_mul(hop)).wrapping_add(k);
                Signals::padded(
                    x,
                    if O::Rank::N > 1 { starts.index(row) } else { Rank::ZERO },
                    position,
                )
            },
        );
        let spectra = transform::<Forward<T::Spectrum>, _>(frames, -1)?;
        let products = apply(|(z, h)| product(z, h), (spectra, &response));
        let filtered = transform::<Inverse<T::Signal>, _>(products, (-1, len))?
            .keep(overlap..overlap + kept)?;
        let to = out.view_mut().reshape([rows, width])?.narrow(1, columns)?;
        let to = to.reshape([rows, count, kept])?;
        // SAFETY: the view is borrowed mutably, and its tensor is new.
        unsafe { assign::run(to.device, to.raw, Measured::whole(filtered.0)?, fills.clone())? };
    }
    Ok(out)
}
