//! Filters and spectra of signals, with SciPy's names and results.
//!
//! A signal runs along the last axis of any expression of [samples](crate::fft::Sample), and the other axes are a
//! batch. Filters give tensors. The other functions are lazy, and fuse with what reads them. Only [`firwin`] waits for
//! the device.
//!
//! ```
//! use matx::prelude::*;
//! use matx::signal::{Band, Mode, Segments, Window, convolve, firwin, welch};
//!
//! let noise = matx::normal::<f32, _>([100_000], 1);
//! let taps = firwin::<f32>(63, Band::Lowpass(1000.0), Window::Hamming, 8000.0)?;
//! let smooth = convolve(noise, &taps, Mode::Same)?;
//! let density = welch(&smooth, Segments::new(256, 128).rate(8000.0))?.to_vec()?;
//! assert!(density[100] < 1e-5 * density[10]);
//! # Ok::<(), matx::Error>(())
//! ```

mod convolve;
mod design;
mod phase;
mod poles;
mod polyphase;
mod recursive;
mod spectra;
mod windows;

use matx_core::engine::Measured;
use matx_core::nodes::{gather, sized};
use matx_core::{Element, Expr, Op, Operand, Rank, Views, ensure};

use crate::algorithms::assign::{Destination, device_of};
use crate::device::Device;
use crate::error::Result;
use crate::tensor::Tensor;
pub use convolve::{Mode, convolve, correlate};
pub use design::{Band, firwin};
pub use phase::{Sweep, chirp, hilbert, unwrap};
pub use polyphase::{channelize_poly, resample_poly};
pub use recursive::{State, lfilter, lfilter_with, sosfilt, sosfilt_with};
pub use spectra::{Scaling, Segments, istft, spectrogram, stft, welch};
pub use windows::{Window, flattop, get_window, kaiser};

macro_rules! lazy {
    ($item:ty, $rank:ty) => { matx_core::Expr<impl matx_core::Op<Item = $item, Rank = $rank>> };
}
use lazy;

/// The coefficients that one kernel carries.
const CARRIED: usize = 256;

/// A batch of signals.
#[derive(Clone, Copy)]
struct Signals<O: Op> {
    op: O,
    shape: O::Rank,
    /// That of each.
    len: usize,
}

impl<O: Op> Signals<O> {
    /// The axis along which they run.
    const AXIS: usize = O::Rank::N.checked_sub(1).expect("a signal has an axis");

    fn of(x: impl Operand<Node = O>) -> Result<Self> {
        let (op, shape) = sized(Expr(x.node()))?;
        Ok(Signals { op, shape, len: shape[Self::AXIS] })
    }

    /// The same for the function `name`, which needs some samples.
    fn some(name: &str, x: impl Operand<Node = O>) -> Result<Self> {
        let signals = Self::of(x)?;
        ensure!(signals.len > 0, "`{name}` cannot take shape {:?}: its length is 0", signals.shape);
        Ok(signals)
    }

    fn device(&self) -> Result<Device> {
        device_of(Measured::whole(self.op)?)
    }

    /// The shape of signals of another length.
    fn resized(&self, len: usize) -> O::Rank {
        self.shape.with(Self::AXIS, len)
    }

    /// A sample of the signal that an index is on, or 0 for a position outside it, which may have wrapped.
    #[inline(always)]
    fn padded(x: &O, index: O::Rank, position: usize) -> O::Item
    where
        O::Item: Default,
    {
        if position < x.size()[Self::AXIS] {
            x.eval(index.with(Self::AXIS, position))
        } else {
            Default::default()
        }
    }

    /// So many frames of `len` samples, `hop` apart on a new axis before the last. The first starts so far `before`
    /// the signals, beyond which are zeros.
    fn frames(
        self,
        [count, len, hop]: [usize; 3],
        before: usize,
    ) -> Expr<impl Op<Item = O::Item, Rank = Framed<O>>>
    where
        O::Item: Default,
    {
        gather(
            "frames",
            (self.op,),
            self.framed([count, len]),
            #[inline(always)]
            move |(x,), index: Framed<O>| {
                let position =
                    index[Self::AXIS].wrapping_mul(hop).wrapping_add(index[Self::AXIS + 1]);
                Self::padded(x, Rank::from_fn(|k| index[k]), position.wrapping_sub(before))
            },
        )
    }

    /// Their shape, with two axes in the place of the last.
    fn framed(&self, last: [usize; 2]) -> Framed<O> {
        const { assert!(O::Rank::N < matx_core::rank::MAX_RANK, "frames need one more axis") };
        Rank::from_fn(|k| if k < Self::AXIS { self.shape[k] } else { last[k - Self::AXIS] })
    }
}

type Framed<O> = matx_core::rank::Larger<<O as Op>::Rank>;

/// Some coefficients as a tensor. They travel in the parameters of kernels, since a copy would wait for the device.
fn coefficients<T: Element + Default>(device: &Device, values: &[T]) -> Result<Tensor<T, 1>> {
    let mut tensor = Tensor::unfilled(device, [values.len()])?;
    for (first, some) in (0..).step_by(CARRIED).zip(values.chunks(CARRIED)) {
        let carried: [T; CARRIED] =
            std::array::from_fn(|k| some.get(k).copied().unwrap_or_default());
        let values = gather("coefficients", (), [some.len()], move |(), [k]| carried[k % CARRIED]);
        tensor.view_mut().narrow(0, first..first + some.len())?.assign(values).run()?;
    }
    Ok(tensor)
}

/// Checks a rate of sampling.
fn check_rate(rate: f64) -> Result<()> {
    ensure!(
        rate > 0.0 && rate.is_finite(),
        "a signal cannot have a rate of {rate}: it is positive"
    );
    Ok(())
}
