//! Runs each function of the signal toolbox on the files that `signals.py` has left in a folder, leaves its results
//! there, and prints its seconds.

#[path = "../workloads/harness.rs"]
#[allow(dead_code, reason = "it serves the other benchmarks too")]
mod harness;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use harness::Workload;
use matx::fft::{Norm, dct, idct};
use matx::npy::Npy;
use matx::prelude::*;
use matx::signal::{self, Band, Mode, Segments, State, Sweep, Window};
use matx::{Complex, Rank, TensorOf};

#[derive(Parser)]
struct Options {
    /// Without one, it does nothing
    folder: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn report<T: Npy, R: Rank>(
    folder: &Path,
    name: &str,
    job: impl Fn() -> matx::Result<TensorOf<T, R>> + 'static,
) -> Result<()> {
    job()?.save_npy(folder.join(format!("{name}.npy")))?;
    println!("{name} {}", Workload { bytes: 0, run: Box::new(move || job().map(drop)) }.seconds()?);
    Ok(())
}

fn load<T: Npy, R: Rank>(folder: &Path, name: &str) -> Result<&'static TensorOf<T, R>> {
    Ok(Box::leak(Box::new(TensorOf::load_npy(folder.join(format!("given_{name}.npy")))?)))
}

fn main() -> Result<()> {
    let Some(folder) = &Options::parse().folder else { return Ok(()) };
    let (x, z) =
        (load::<f32, [usize; 2]>(folder, "x")?, load::<Complex<f32>, [usize; 2]>(folder, "z")?);
    let (short, long) =
        (load::<f32, [usize; 1]>(folder, "short")?, load::<f32, [usize; 1]>(folder, "long")?);
    let table = |name| anyhow::Ok(&*load::<f64, [usize; 2]>(folder, name)?.to_vec()?.leak());
    let (sos, (b, a)) = (table("sos")?.as_chunks::<6>().0, table("ba")?.split_at(7));
    let (segments, len) = (Segments::new(512, 128).rate(8000.0), x.shape()[1]);
    let spectra = &*Box::leak(Box::new(signal::stft(x, segments)?.to_tensor()?));
    let blocks = move || {
        let mut state = State::default();
        signal::sosfilt_with(sos, x.narrow(1, 0..len / 2)?, &mut state)?;
        signal::sosfilt_with(sos, x.narrow(1, len / 2..len)?, &mut state)
    };
    macro_rules! jobs {
        ($($name:literal: $job:expr;)*) => {$(report(folder, $name, move || $job)?;)*};
    }
    jobs! {
        "convolve_31": signal::convolve(x, short, Mode::Same);
        "convolve_1000": signal::convolve(x, long, Mode::Full);
        "correlate_complex": signal::correlate(z, long, Mode::Valid);
        "lfilter_2": signal::lfilter(&sos[0][..3], &sos[0][3..], x);
        "lfilter_6": signal::lfilter(b, a, x);
        "sosfilt_8": signal::sosfilt(sos, x);
        "sosfilt_blocks": blocks();
        "resample_160_147": signal::resample_poly(x, 160, 147);
        "resample_1_4": signal::resample_poly(z, 1, 4);
        "channelize_poly": signal::channelize_poly(z, long, 100)?.to_tensor();
        "stft": signal::stft(x, segments)?.to_tensor();
        "istft": signal::istft::<f32, _>(spectra, segments)?.to_tensor();
        "spectrogram": signal::spectrogram(x, segments.window(Window::Tukey(0.25)))?.to_tensor();
        "welch": signal::welch(x, segments)?.to_tensor();
        "welch_complex": signal::welch(z, segments.window(Window::Flattop))?.to_tensor();
        "hilbert": signal::hilbert(x)?.to_tensor();
        "unwrap": signal::unwrap(x)?.to_tensor();
        "dct": dct(x.reshape([-1, 500])?, 1, Norm::Ortho)?.to_tensor();
        "idct": idct(x.reshape([-1, 500])?, 1, Norm::Backward)?.to_tensor();
        "chirp": signal::chirp::<f32, _>(matx::arange(0.0, len as f64, 1.0)?, 0.01, len as f64, 0.4, Sweep::Logarithmic)?.to_tensor();
        "firwin": signal::firwin::<f64>(101, Band::Bandstop(1000.0, 2500.0), Window::Kaiser(7.0), 8000.0);
        "kaiser": signal::kaiser::<f64>(1001, 14.0)?.to_tensor();
        "flattop": signal::flattop::<f64>(1000).to_tensor();
    }
    Ok(())
}
