//! Convolution, filters with feedback, their design, and resampling.

use std::f64::consts::TAU;

use matx::fft::Sample;
use matx::prelude::*;
use matx::signal::{
    self, Band, Mode, State, Window, convolve, correlate, firwin, lfilter, lfilter_with, sosfilt,
    sosfilt_with,
};

use crate::reference::{Array, C32, C64, assert_close, error, noise, wide};
use crate::support::{Result, assert_error, table};

fn convolved(x: &[C64], taps: &[C64]) -> Vec<C64> {
    let sum = |k: usize| {
        (k.saturating_sub(x.len() - 1)..taps.len().min(k + 1)).map(|j| taps[j] * x[k - j]).sum()
    };
    (0..x.len() + taps.len() - 1).map(sum).collect()
}

fn one_row<T: Sample>(samples: &[T]) -> Tensor<T, 2> {
    Tensor::from_vec([1, samples.len()], samples.to_vec()).unwrap()
}

/// Each mode, for few taps and many, and for more taps than samples.
fn each_mode<T: Sample, H: Sample<Real = T::Real>>() -> Result {
    let lens = [
        (1, 1),
        (9, 4),
        (3, 8),
        (70, 5),
        (20_001, 63),
        (5000, 18),
        (9001, 200),
        (3000, 1500),
        (700, 2600),
    ];
    for (n, m) in lens {
        let ((x, host), (taps, weights)) = (noise::<T, _>([2, n], 1), noise::<H, _>([m], 2));
        let backwards = Vec::from_iter(weights.1.iter().rev().map(C64::conj));
        let fulls =
            [&weights.1, &backwards].map(|taps| host.lines(1, |line| convolved(&line, taps)));
        for (mode, first, len) in [
            (Mode::Full, 0, n + m - 1),
            (Mode::Same, (m - 1) / 2, n),
            (Mode::Valid, n.min(m) - 1, n.abs_diff(m) + 1),
        ] {
            for (found, full) in
                [convolve(&x, &taps, mode)?, correlate(&x, &taps, mode)?].iter().zip(&fulls)
            {
                assert_close(
                    found,
                    &full.lines(1, |line| line[first..first + len].to_vec()),
                    (n, m, mode),
                );
            }
        }
    }
    Ok(())
}

#[test]
fn convolutions_are_their_definition() -> Result {
    let (x, taps) = (one_row(&[1.0f32, 2., 3., 4.]), Tensor::from_vec([2], vec![1.0f32, 10.])?);
    assert_eq!(convolve(&x, &taps, Mode::Full)?.to_vec()?, [1., 12., 23., 34., 40.]);
    assert_eq!(convolve(&x, &taps, Mode::Same)?.to_vec()?, [1., 12., 23., 34.]);
    let spoilt =
        convolve(&one_row(&[1.0, 2., f32::NAN, 4., 5., 6.].repeat(50)), &taps, Mode::Same)?
            .to_vec()?;
    assert!(spoilt.iter().enumerate().all(|(k, y)| y.is_nan() == matches!(k % 6, 2 | 3)));
    each_mode::<f32, f32>()?;
    each_mode::<C32, C32>()
}

/// The transposed direct form, as SciPy has it.
fn filtered(b: &[f64], a: &[f64], x: &[C64], delays: &mut Vec<C64>) -> Vec<C64> {
    let at = |values: &[f64], k: usize| values.get(k).unwrap_or(&0.0) / a[0];
    delays.resize(b.len().max(a.len()), C64::ZERO);
    let step = |&x: &C64| {
        let y = at(b, 0) * x + delays[0];
        (1..delays.len()).for_each(|k| delays[k - 1] = delays[k] + at(b, k) * x - at(a, k) * y);
        y
    };
    x.iter().map(step).collect()
}

/// The denominator with these real poles, and these pairs by their radius and their angle.
fn with_poles(reals: &[f64], pairs: &[[f64; 2]]) -> Vec<f64> {
    let poles = pairs
        .iter()
        .flat_map(|&[radius, angle]| [angle, -angle].map(|angle| C64::from_polar(radius, angle)));
    let poles = poles.chain(reals.iter().map(C64::from));
    poles
        .fold(vec![C64::ONE], |so_far, pole| convolved(&so_far, &[C64::ONE, -pole]))
        .iter()
        .map(|a| 2.0 * a.re)
        .collect()
}

#[test]
fn a_filter_gives_the_same_whole_or_in_blocks() -> Result {
    let x = one_row(&[1.0f32, 0., 0., 4.]);
    assert_eq!(lfilter(&[1.0], &[1.0, -0.5], &x)?.to_vec()?, [1., 0.5, 0.25, 4.125]);
    let (long, (x, host)) =
        (Vec::from_iter((0..150).map(|k| f64::from(k).sin())), noise::<f32, _>([3, 20_000], 1));
    let filters = [
        (&[3.0][..], with_poles(&[], &[])),
        (&long[..7], vec![4.0, 0.0]),
        (&long, with_poles(&[], &[])),
        (&[1.0, 2.0], with_poles(&[1.0], &[])),
        (&[1.0, -2.0, 1.0], with_poles(&[], &[[0.9999, 0.002]])),
        (&long, with_poles(&[0.5, -0.7], &[])),
        (&[1.0], with_poles(&[0.9; 5], &[])),
        (
            &[1.0],
            with_poles(&[0.3, -0.8, 0.6], &[[0.95, 0.3], [0.95, 0.3], [0.9, 0.25], [0.99, 2.0]]),
        ),
        (&[1.0], [&[1.0][..], &[0.0; 23], &[-0.8]].concat()),
    ];
    for (b, a) in filters {
        let expected = host.lines(1, |line| filtered(b, &a, &line, &mut Vec::new()));
        assert_close(&lfilter(b, &a, &x)?, &expected, &a);
        let mut state = State::default();
        for block in [0..0, 0..1, 1..3, 3..5000, 5000..5000, 5000..20_000] {
            let found = lfilter_with(b, &a, x.narrow(1, block.clone())?, &mut state)?;
            let expected = expected.lines(1, |line| line[block.clone()].to_vec());
            assert!(
                found.shape() == expected.0 && error(&wide(&found.to_vec()?), &expected.1) < 2e-6,
                "{a:?} {block:?}"
            );
        }
        let delays = host.lines(1, |line| {
            let mut delays = Vec::new();
            filtered(b, &a, &line, &mut delays);
            delays[..delays.len() - 1].to_vec()
        });
        assert!(error(&wide(&state.delays[0].to_vec()?), &delays.1) < 1e-6, "{a:?}");
    }
    Ok(())
}

#[test]
fn so_do_sections() -> Result {
    let section =
        |pair| [&[1.0, 0.5, -0.25][..], &with_poles(&[], &[pair])].concat().try_into().unwrap();
    let (sos, (x, host)): ([[f64; 6]; 3], _) =
        ([[0.9, 0.1], [0.99, 0.12], [0.5, 3.0]].map(section), noise::<f32, _>([2, 9000], 1));
    let expected = host.lines(1, |line| {
        sos.iter().fold(line, |x, row| filtered(&row[..3], &row[3..], &x, &mut Vec::new()))
    });
    assert_close(&sosfilt(&sos, &x)?, &expected, ());
    let mut state = State::default();
    for block in [0..4001, 4001..9000] {
        let found = sosfilt_with(&sos, x.narrow(1, block.clone())?, &mut state)?;
        assert_close(&found, &expected.lines(1, |line| line[block.clone()].to_vec()), block);
    }
    assert_error(
        sosfilt_with(&sos[..2], &x, &mut state),
        &["[[2, 2], [2, 2], [2, 2]]", "[[2, 2], [2, 2]]"],
    );
    assert_eq!(state.delays.len(), 3);
    assert_eq!(sosfilt(&sos, x.narrow(1, 0..0)?)?.shape(), [2, 0]);
    Ok(())
}

#[test]
fn an_unstable_filter_is_silent_until_it_is_struck() -> Result {
    let x = one_row(&table([9000], |[k]| f32::from(k == 8997)));
    assert_eq!(
        lfilter(&[1.0], &[1.0, -2.0], &x)?.to_vec()?,
        [vec![0.0; 8997], vec![1.0, 2.0, 4.0]].concat()
    );
    Ok(())
}

#[test]
fn designs_pass_their_bands_and_stop_the_rest() -> Result {
    for (band, passed, halved, stopped) in [
        (Band::Lowpass(100.0), 0.0, 100.0, 200.0),
        (Band::Highpass(300.0), 500.0, 300.0, 200.0),
        (Band::Bandpass(100.0, 300.0), 200.0, 300.0, 400.0),
        (Band::Bandstop(100.0, 300.0), 0.0, 100.0, 200.0),
    ] {
        let taps = firwin::<f64>(101, band, Window::Kaiser(9.0), 1000.0)?.to_vec()?;
        let gain = |f: f64| {
            taps.iter()
                .zip(0..)
                .map(|(tap, k)| tap * C64::cis(TAU * f * f64::from(k) / 1000.0))
                .sum::<C64>()
                .norm()
        };
        assert!(
            (gain(passed) - 1.0).abs() < 1e-13
                && (gain(halved) - 0.5).abs() < 1e-4
                && gain(stopped) < 1e-4,
            "{band:?}"
        );
    }
    Ok(())
}

#[test]
fn resampling_is_upsampling_filtering_and_downsampling() -> Result {
    for (n, up, down) in [(1, 3, 1), (500, 3, 2), (501, 1, 4), (300, 16, 15), (7, 2, 9)] {
        let ((x, host), most) = (noise::<f32, _>([2, n], 1), usize::max(up, down));
        let taps = wide(
            &firwin::<f64>(
                20 * most + 1,
                Band::Lowpass(1.0 / most as f64),
                Window::Kaiser(5.0),
                2.0,
            )?
            .to_vec()?,
        );
        let expected = host.lines(1, |line| {
            let spread =
                table(
                    [n * up],
                    |[k]| if k % up == 0 { line[k / up] * up as f64 } else { C64::ZERO },
                );
            convolved(&spread, &taps)[10 * most..][..n * up].iter().step_by(down).copied().collect()
        });
        assert_close(&signal::resample_poly(&x, 3 * up, 3 * down)?, &expected, (n, up, down));
        assert_close(&signal::resample_poly(&x, up, up)?, &host, n);
    }
    Ok(())
}

#[test]
fn a_channel_is_the_signal_shifted_filtered_and_downsampled() -> Result {
    for (n, m, channels) in [(1000, 64, 8), (999, 50, 12), (40, 3, 17), (5, 9, 1)] {
        let ((x, host), (taps, weights)) = (noise::<C32, _>([n], 1), noise::<f32, _>([m], 2));
        let channel = |k: usize| {
            let shifted =
                host.map(|[j], z| z * C64::cis(-TAU * (j * k % channels) as f64 / channels as f64));
            convolved(&shifted.1, &weights.1).into_iter().take(n).step_by(channels)
        };
        let expected =
            Array([channels, n.div_ceil(channels)], (0..channels).flat_map(channel).collect());
        assert_close(
            &signal::channelize_poly(&x, &taps, channels)?.to_tensor()?,
            &expected,
            channels,
        );
    }
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result {
    let (x, none) = (one_row(&[1.0f32; 4]), Tensor::<f32, 1>::zeros([0])?);
    assert_error(convolve(&x, &none, Mode::Full), &["`convolve`", "length is 0"]);
    assert_error(lfilter(&[1.0], &[0.0, 1.0], &x), &["[0.0, 1.0]", "starts with 0"]);
    assert_error(lfilter(&[1.0; 0], &[1.0], &x), &["length of 0"]);
    assert_error(lfilter(&[f64::NAN], &[1.0], &x), &["coefficient NaN"]);
    assert_error(lfilter(&[1.0], &[1.0; 66], &x), &["65 poles"]);
    assert_error(sosfilt(&[[1.0, 0.0, 0.0, 0.0, 1.0, 0.0]], &x), &["starts with 0"]);
    assert_error(sosfilt(&[], &x), &["0 sections"]);
    assert_error(signal::resample_poly(&x, 0, 2), &["up by 0"]);
    assert_error(signal::resample_poly(&x, usize::MAX, 2), &["at most 2097152"]);
    let design = |taps, band| firwin::<f32>(taps, band, Window::Hamming, 8000.0);
    assert_error(design(0, Band::Lowpass(1.0)), &["length of 0"]);
    assert_error(design(9, Band::Lowpass(4000.0)), &["cutoff of 4000", "between 0 and 4000"]);
    assert_error(design(9, Band::Bandpass(-1.0, 9.0)), &["cutoff of -1"]);
    assert_error(design(9, Band::Bandpass(9.0, 1.0)), &["do not rise"]);
    assert_error(design(8, Band::Highpass(9.0)), &["8 taps"]);
    Ok(())
}
