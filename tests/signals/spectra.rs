//! Spectra of segments, windows, and phases.

use std::f64::consts::{PI, TAU};

use matx::prelude::*;
use matx::signal::{
    self, Scaling, Segments, Sweep, Window, get_window, istft, spectrogram, stft, welch,
};

use crate::reference::{Array, C32, C64, assert_close, noise, wide};
use crate::support::{Result, assert_error, row, table};

fn hann(len: usize) -> Vec<f64> {
    table([len], |[k]| 0.5 - 0.5 * (TAU * k as f64 / len as f64).cos())
}

/// So many segments of a signal, as columns. The first starts so far `before` it.
fn columns(x: &[C64], [len, hop, count]: [usize; 3], before: usize) -> Array<[usize; 2]> {
    Array(
        [len, count],
        table([len, count], |[j, k]| {
            x.get((k * hop + j).wrapping_sub(before)).copied().unwrap_or_default()
        }),
    )
}

#[test]
fn the_stft_is_of_padded_segments_and_the_istft_undoes_it() -> Result {
    for (n, len, hop, fft_len) in
        [(5000, 256, 128, 256), (1001, 33, 10, 50), (3, 16, 4, 17), (2000, 100, 75, 100)]
    {
        let ((x, host), window, segments) =
            (noise::<f32, _>([n], 1), hann(len), Segments::new(len, hop).fft_len(fft_len));
        let count = (n + len / 2 * 2 - len).div_ceil(hop) + 1;
        let weighed = columns(&host.1, [len, hop, count], len / 2)
            .map(|[j, _], z| z * window[j] / window.iter().sum::<f64>());
        let spectra = stft(&x, segments)?.to_tensor()?;
        assert_close(&spectra, &weighed.rfft(0, fft_len), n);
        let back = istft::<f32, _>(&spectra, segments)?.to_tensor()?;
        assert_close(
            &back,
            &host.lines(0, |line| {
                table([(count - 1) * hop + len % 2], |[k]| line.get(k).copied().unwrap_or_default())
            }),
            n,
        );
    }
    Ok(())
}

#[test]
fn a_spectrogram_has_the_power_of_each_segment_and_welch_its_mean() -> Result {
    for (n, len, hop, detrends) in [(9000, 256, 64, true), (700, 45, 50, true), (64, 64, 1, false)]
    {
        let (segments, count) =
            (Segments::new(len, hop).rate(50.0).detrend(detrends), (n - len) / hop + 1);
        let window = hann(len);
        let density = |x: &[C64]| {
            let weighed = columns(x, [len, hop, count], 0).lines(0, |line| {
                let mean = line.iter().sum::<C64>() * f64::from(detrends) / len as f64;
                line.iter().zip(&window).map(|(z, weight)| (z - mean) * weight).collect()
            });
            weighed.fft(0, len).map(|_, z| {
                (z.norm_sqr() / 50.0 / window.iter().map(|w| w * w).sum::<f64>()).into()
            })
        };
        let (x, host) = noise::<f32, _>([n], 1);
        let both_sides = |line: Vec<C64>| {
            table([len / 2 + 1], |[k]| {
                if k == 0 || 2 * k == len { line[k] } else { line[k] + line[len - k] }
            })
        };
        assert_close(
            &spectrogram(&x, segments)?.to_tensor()?,
            &density(&host.1).lines(0, both_sides),
            n,
        );
        let (z, host) = noise::<C32, _>([2, n], 1);
        let means = host.lines(1, |line| {
            density(&line)
                .1
                .chunks(count)
                .map(|row| row.iter().sum::<C64>() / count as f64)
                .collect()
        });
        assert_close(&welch(&z, segments)?.to_tensor()?, &means, n);
    }
    // Under a flat top, a tone between two frequencies has its own power.
    let tone = row(table([4096], |[k]| 3.0 * (TAU * 0.1234 * k as f64).cos() as f32));
    let segments = Segments::new(128, 64).window(Window::Flattop).scaling(Scaling::Spectrum);
    let peak = spectrogram(&tone, segments)?.to_vec()?.into_iter().fold(0.0, f32::max);
    assert!((peak - 4.5).abs() < 0.01, "{peak}");
    Ok(())
}

#[test]
fn windows_have_their_published_values() -> Result {
    let cases: [(Window, [f64; 3]); 8] = [
        (Window::Boxcar, [1.0; 3]),
        (Window::Bartlett, [0.0, 0.5, 1.0]),
        (Window::Hann, [0.0, 0.5, 1.0]),
        (Window::Hamming, [0.08, 0.54, 1.0]),
        (Window::Blackman, [0.0, 0.34, 1.0]),
        (Window::Flattop, [-0.000_421_051, -0.054_736_84, 1.000_000_003]),
        (Window::Kaiser(5.0), [0.036_710_892_271, 0.552_851_769_699, 1.0]),
        (Window::Tukey(0.75), [0.0, 0.75, 1.0]),
    ];
    for (window, [end, side, middle]) in cases {
        let (symmetric, periodic) =
            (window.symmetric::<f64>(5)?.to_vec()?, get_window::<f64>(window, 4)?.to_vec()?);
        assert!(
            symmetric
                .iter()
                .zip([end, side, middle, side, end])
                .all(|(a, b)| (a - b).abs() < 1e-11),
            "{symmetric:?}"
        );
        assert_eq!(
            (&symmetric[..4], window.symmetric::<f64>(1)?.to_vec()?),
            (&periodic[..], vec![1.0])
        );
    }
    Ok(())
}

#[test]
fn the_analytic_signal_has_no_negative_frequencies() -> Result {
    for len in [1, 2, 9, 1000, 40_001] {
        let (x, host) = noise::<f32, _>([2, len], 1);
        let gain =
            |k: usize| if k == 0 || 2 * k == len { 1.0 } else { f64::from(2 * k < len) * 2.0 };
        assert_close(
            &signal::hilbert(&x)?.to_tensor()?,
            &host.fft(1, len).map(|[_, k], z| z * gain(k)).ifft(1, len),
            len,
        );
    }
    Ok(())
}

#[test]
fn a_chirps_unwrapped_phase_rises_at_its_frequency() -> Result {
    let (t, [f0, f1]) = (matx::linspace(0.0, 2.0, 20_001), [100.0f64, 400.0]);
    let sweeps = [
        (Sweep::Linear, 250.0),
        (Sweep::Quadratic, 175.0),
        (Sweep::Logarithmic, 200.0),
        (Sweep::Hyperbolic, 160.0),
    ];
    for (sweep, middle) in sweeps {
        let angles = wide(&signal::chirp::<C64, _>(t, f0, 2.0, f1, sweep)?.to_vec()?)
            .into_iter()
            .map(C64::arg);
        let phases = signal::unwrap(&row(Vec::from_iter(angles)))?.to_vec()?;
        for (k, expected) in [(1, f0), (10_000, middle), (19_999, f1)] {
            let found = (phases[k + 1] - phases[k - 1]) / TAU / 2e-4;
            assert!(
                phases[0] == 0.0 && (found - expected).abs() < 0.1,
                "{sweep:?} has {found} at {k}"
            );
        }
    }
    assert_eq!(signal::unwrap(&row([0.0, PI, 0.0, -3.0 * PI]))?.to_vec()?, [0.0, PI, 0.0, -PI]);
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result {
    let (x, spectra) = (Tensor::<f32, 1>::zeros([20])?, Tensor::<C32, 2>::zeros([5, 3])?);
    assert_error(stft(&x, Segments::new(8, 0)), &["hop of 0"]);
    assert_error(stft(&x, Segments::new(0, 1)), &["length of 0"]);
    assert_error(stft(&x, Segments::new(8, 1).fft_len(7)), &["of 8", "length of 7"]);
    assert_error(welch(&x, Segments::new(32, 1)), &["length of 20", "segment of 32"]);
    assert_error(welch(&x, Segments::new(8, 1).rate(0.0)), &["rate of 0"]);
    assert_error(istft::<f32, _>(&spectra, Segments::new(8, 8)), &["hop of 8", "Hann"]);
    assert_error(istft::<f32, _>(&spectra, Segments::new(16, 8)), &["[5, 3]", "9 frequencies"]);
    assert_error(signal::kaiser::<f32>(8, f64::NAN), &["beta of NaN"]);
    assert_error(
        signal::chirp::<f32, _>(&x, 0.0, 1.0, 5.0, Sweep::Logarithmic),
        &["frequency of 0 to 5"],
    );
    assert_error(signal::hilbert(x.narrow(0, 0..0)?), &["length is 0"]);
    assert_error(signal::channelize_poly(&x, &x, 0), &["0 channels"]);
    Ok(())
}
