//! Transforms with the trees before, between and after them.

use std::f64::consts::TAU;

use matx::fft::{fft, ifft, irfft, rfft};
use matx::prelude::*;

use crate::reference::{Array, C32, C64, assert_close, noise};
use crate::support::{Result, assert_error, second_handle, table};

/// The kernels or loops of a description, and its temporaries.
fn passes(description: &str) -> [usize; 2] {
    let steps = description.split_once("\ninto ").unwrap().1;
    [
        steps.matches(" kernel").count() + steps.matches(" loop").count(),
        steps.matches("temporary").count(),
    ]
}

#[test]
fn a_transform_a_product_and_an_inverse_are_one_pass() -> Result {
    for len in [1, 5, 19, 64, 101, 360, 4096, 20_000] {
        let ((x, host), (window, weights)) =
            (noise::<C32, _>([5, len], 1), noise::<f32, _>([len], 2));
        let (filter, response) = noise::<C32, _>([len], 3);
        let compressed = ifft(fft(&x * &window, -1)? * &filter, -1)?;
        if len <= 4096 {
            assert_eq!(passes(&compressed.describe()?), [1, 0], "{}", compressed.describe()?);
        }
        let spectra = host.map(|[_, j], z| z * weights.at([j])).fft(1, len);
        assert_close(
            &compressed.to_tensor()?,
            &spectra.map(|[_, k], z| z * response.at([k])).ifft(1, len),
            len,
        );
    }
    // Down columns, and with lengths that differ, so that they cannot be one.
    let ((x, host), (window, weights)) = (noise::<C32, _>([48, 20], 1), noise::<f32, _>([20], 2));
    for (axis, len) in [(0, 48), (0, 50), (1, 20)] {
        let found =
            ifft(fft(&x * &window, 0)? * &noise::<C32, _>([20], 3).0, (axis, len))?.to_tensor()?;
        let response = noise::<C32, _>([20], 3).1;
        let spectra = host.map(|[_, j], z| z * weights.at([j])).fft(0, 48);
        assert_close(
            &found,
            &spectra.map(|[_, j], z| z * response.at([j])).ifft(axis, len),
            (axis, len),
        );
    }
    Ok(())
}

#[test]
fn so_are_real_ones_with_closures_between_and_after() -> Result {
    for len in [1, 2, 7, 30, 37, 74, 1024] {
        let (x, host) = noise::<f32, _>([3, len], 1);
        let tilted = apply!(|z: C32, k| z * C32::new(1.0, k as f32), rfft(&x, -1)?, index(1));
        let (mut even, mut ramped) = (Tensor::<f32, 2>::zeros([3, len])?, Tensor::zeros([3, len])?);
        let mut both = (&mut even, &mut ramped);
        let assignment =
            both.assign(apply!(|y: f32, j| (y, y + j as f32), irfft(tilted, (-1, len))?, index(1)));
        assert_eq!(passes(&assignment.describe()?), [1, 0]);
        assignment.run()?;
        let expected = host.rfft(1, len).map(|[_, k], z| z * C64::new(1.0, k as f64)).irfft(1, len);
        assert_close(&even, &expected, len);
        assert_close(&ramped, &expected.map(|[_, j], y| y + j as f64), len);
    }
    Ok(())
}

#[test]
fn the_power_of_windowed_frames_is_one_pass() -> Result {
    for (samples, len, hop) in
        [(5000, 1024, 256), (300, 50, 7), (200, 33, 33), (600_000, 300_000, 300_000)]
    {
        let (signal, host) = noise::<f32, _>([samples], 1);
        let power = rfft(signal.windows(0, len, hop)? * matx::hann::<f32>(len), -1)?.norm_sqr();
        if len <= 1024 {
            // The CPU keeps no tables, and so makes the window's for each run.
            let tables = usize::from(!signal.device().is_gpu());
            assert_eq!(passes(&power.describe()?), [1 + tables, tables]);
        }
        let shape = [(samples - len) / hop + 1, len];
        let hann = |j: usize| 0.5 - 0.5 * (TAU * j as f64 / (len - 1) as f64).cos();
        let frames = Array(shape, table(shape, |[i, j]| host.at([i * hop + j]) * hann(j)));
        assert_close(
            &power.to_tensor()?,
            &frames.rfft(1, len).map(|_, z| z.norm_sqr().into()),
            len,
        );
    }
    Ok(())
}

#[test]
fn a_transform_that_is_also_reduced_is_computed_once() -> Result {
    let (x, host) = noise::<C32, _>([4, 30], 1);
    let spectra = fft(&x, 1)?;
    let centred = spectra - spectra.sum().axis(0).keepdims();
    assert_eq!(centred.describe()?.split_once("\ninto ").unwrap().1.matches("\n  fft ").count(), 1);
    let expected = host.fft(1, 30);
    let expected = expected.map(|[_, k], z| z - (0..4).map(|i| expected.at([i, k])).sum::<C64>());
    assert_close(&centred.to_tensor()?, &expected, ());
    Ok(())
}

#[test]
fn a_panic_before_a_transform_fails_the_result_and_nothing_else() -> Result {
    for len in [8, 1000, 50_000] {
        let x = Tensor::<C32, 2>::zeros([3, len])?;
        let checked =
            apply!(|z: C32, j| if j == 5 { panic!("a bad sample") } else { z }, &x, index(1));
        assert_error(fft(checked, 1)?.to_vec(), &["a bad sample"]);
        assert_eq!(fft(&x, 1)?.to_vec()?, x.to_vec()?);
    }
    Ok(())
}

#[test]
fn a_graph_keeps_its_tables_while_other_lengths_push_them_out() -> Result {
    let (device, (x, host)) = (second_handle(), noise::<C32, _>([2, 1009], 1));
    let (x, zeros) = (x.to_device(&device)?, || Tensor::<C32, 2>::zeros_on(&device, [2, 1009]));
    let mut graph = device.record((zeros()?, zeros()?), |(middle, out)| {
        middle.assign(fft(&x, 1)?).run()?;
        out.assign(ifft(&*middle, 1)?).run()
    })?;
    for round in 0..3 {
        graph.replay()?;
        assert_close(&graph.state().1, &host, round);
        for len in 17..if round == 1 { 330 } else { 0 } {
            fft(&x, (1, len))?.to_tensor()?;
        }
    }
    Ok(())
}
