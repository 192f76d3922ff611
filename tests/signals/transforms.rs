//! Transforms of tensors. Few types of tree are used, as each has a kernel to build.

use std::f64::consts::PI;

use matx::fft::{self, Norm, Precision, fft, ifft, irfft, rfft};
use matx::prelude::*;
use matx::{Complex, Rank};

use crate::reference::{Array, C32, C64, assert_close, error, noise, transformed, wide};
use crate::support::{Result, assert_error, row, table};

/// Lengths for each radix, for sums, for Bluestein's convolution, and for two launches of either.
const LENGTHS: [usize; 26] = [
    1, 2, 3, 8, 13, 17, 22, 34, 49, 59, 81, 120, 143, 256, 360, 1000, 1009, 2018, 3000, 4096, 6000,
    10007, 16384, 20014, 30030, 78125,
];

#[test]
fn the_error_is_within_twice_that_of_rustfft() -> Result {
    // An unoptimised CPU would take minutes to show that it is `rustfft`.
    let (every, longest) =
        if Device::global()?.is_gpu() { (2048, 1 << 24) } else { (128, 1 << 17) };
    let spread = [
        2187,
        3125,
        4093,
        8191,
        8192,
        12288,
        16381,
        65536,
        65537,
        100_000,
        531_441,
        1 << 20,
        1_000_003,
        5_000_000,
        1 << 24,
    ];
    let mut worst = (0.0, 0);
    for len in (1..=every).chain(spread.into_iter().filter(|&len| len <= longest)) {
        let (x, host) = noise::<C32, _>([8192usize.div_ceil(len), len], len);
        let expected = transformed_rows(&host.1, len);
        let theirs = wide(&transformed_rows(&x.to_vec()?, len));
        let (ours, theirs) =
            (error(&wide(&fft(&x, 1)?.to_vec()?), &expected), error(&theirs, &expected));
        if ours > worst.0 * theirs {
            worst = (ours / theirs, len);
        }
    }
    println!("at worst {:.2} times that of rustfft, at a length of {}", worst.0, worst.1);
    assert!(worst.0 <= 2.0, "{worst:?}");
    Ok(())
}

fn transformed_rows<T: rustfft::FftNum>(points: &[Complex<T>], len: usize) -> Vec<Complex<T>> {
    let mut points = points.to_vec();
    rustfft::FftPlanner::new().plan_fft_forward(len).process(&mut points);
    points
}

#[test]
fn the_reference_is_the_definition() {
    let points = noise::<C64, _>([12], 0).1.1;
    let turn = |k: usize| C64::cis(-2.0 * PI * k as f64 / 12.0);
    let sums = table([12], |[k]| (0..12).map(|j| points[j] * turn(j * k % 12)).sum());
    assert!(error(&transformed(points, false), &sums) < 1e-15);
}

/// Each transform of each length along each axis, padded and cut too.
fn each_kind<T: Precision>() -> Result {
    for len in LENGTHS {
        for (shape, axis) in
            [([3, len], 1), ([len, 5], 0), ([2, len / 2 + 1], 1), ([len + 3, 2], 0)]
        {
            let context = (len, shape, axis);
            let (z, host) = noise::<Complex<T>, _>(shape, len);
            assert_close(&fft(&z, (axis, len))?.to_tensor()?, &host.fft(axis, len), context);
            assert_close(&ifft(&z, (axis, len))?.to_tensor()?, &host.ifft(axis, len), context);
            assert_close(&irfft(&z, (axis, len))?.to_tensor()?, &host.irfft(axis, len), context);
            assert_eq!(wide(&z.to_vec()?), host.1, "the input is unchanged");
            let (x, host) = noise::<T, _>(shape, len);
            assert_close(&rfft(&x, (axis, len))?.to_tensor()?, &host.rfft(axis, len), context);
        }
    }
    Ok(())
}

#[test]
fn each_kind_in_f32() -> Result {
    each_kind::<f32>()
}

#[test]
fn each_kind_in_f64() -> Result {
    each_kind::<f64>()
}

#[test]
fn short_cases() -> Result {
    let plane = |items: Vec<C32>| Tensor::from_vec([1, items.len()], items);
    let one = plane(vec![C32::new(2.0, -3.0)])?;
    assert_eq!(fft(&one, -1)?.to_vec()?, one.to_vec()?);
    let three = irfft(&plane(vec![C32::new(6.0, 0.0), C32::new(-1.5, 0.8660254)])?, (-1, 3))?
        .to_tensor()?;
    assert_close(&three, &Array([1, 3], wide(&[1.0, 2.0, 3.0])), ());
    let unreal = plane(vec![C32::new(4.0, 9.0), C32::ZERO, C32::new(0.0, 9.0)])?;
    assert_eq!(irfft(&unreal, -1)?.to_vec()?, [1.0; 4]);
    assert_eq!(fft(&Tensor::<C32, 2>::zeros([0, 4])?, 1)?.to_tensor()?.shape(), [0, 4]);
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result {
    let (x, empty) = (Tensor::<f32, 2>::zeros([2, 1])?, Tensor::<f32, 2>::zeros([2, 0])?);
    assert_error(fft(&empty, -1), &["`fft`", "[2, 0]", "length is 0"]);
    assert_error(rfft(&x, (0, 0)), &["`rfft`", "length of 0"]);
    assert_error(irfft(&x, 1), &["`irfft`", "length of 0"]);
    assert_error(ifft(&x, (0, 1 << 40)), &["1099511627776", "536870912"]);
    assert_error(fft(&x, 2), &["axis 2"]);
    assert_error(fft::fftn(&x, [1, -1]), &["[1, -1]"]);
    assert_error(fft(&x, 0)?.keep(1..3), &["1..3", "2 results"]);
    assert_error(fft::dct(&empty, 1, Norm::Ortho), &["length is 0"]);
    assert_error(fft::fftfreq::<f32>(4, 0.0), &["spacing of 0"]);
    Ok(())
}

#[test]
fn a_nan_stays_in_its_own_line() -> Result {
    for len in [6, 64, 101, 40_000] {
        let (mut x, host) = noise::<f32, _>([5, len], 1);
        x.view_mut().slice(s![2..3, 1..2])?.assign(f32::NAN).run()?;
        let (found, expected) = (wide(&rfft(&x, 1)?.to_vec()?), host.rfft(1, len).1);
        for (k, (found, expected)) in
            found.chunks(len / 2 + 1).zip(expected.chunks(len / 2 + 1)).enumerate()
        {
            assert!(
                if k == 2 { found[0].is_nan() } else { error(found, expected) < 1e-6 },
                "{len} {k}"
            );
        }
    }
    Ok(())
}

#[test]
fn norms_scale_either_direction() -> Result {
    let (z, host) = noise::<C32, _>([4, 9], 1);
    for (norm, forward) in
        [(Norm::Backward, 1.0), (Norm::Ortho, 1.0 / 3.0), (Norm::Forward, 1.0 / 9.0)]
    {
        assert_close(
            &fft(&z, 1)?.with_norm(norm).to_tensor()?,
            &host.fft(1, 9).map(|_, z| z * forward),
            norm,
        );
        assert_close(
            &ifft(&z, 1)?.with_norm(norm).to_tensor()?,
            &host.ifft(1, 9).map(|_, z| z / forward),
            norm,
        );
    }
    let expected = host.fft(1, 9).fft(0, 4).map(|_, z| z / 6.0);
    assert_close(&fft::fft2(&z)?.with_norm(Norm::Ortho).to_tensor()?, &expected, ());
    Ok(())
}

#[test]
fn strided_views_are_read_and_written_in_place() -> Result {
    for len in [12, 35, 512, 40_000] {
        let (z, host) = noise::<C32, _>([len, 6], 2);
        let turned = Array([6, len], table([6, len], |[i, j]| host.at([len - 1 - j, i])));
        let mut out = Tensor::<C32, 2>::zeros([len + 1, 12])?;
        let mut part = out.view_mut().slice(s![1.., ..;2])?.t();
        let assignment = part.assign(fft(z.flip(0)?.t(), 1)?);
        assert_eq!(
            assignment.describe()?.matches("temporary").count(),
            usize::from(len > 16384 && z.device().is_gpu())
        );
        assignment.run()?;
        let spectra = turned.fft(1, len);
        let expected = table(out.shape(), |[i, j]| {
            if i > 0 && j % 2 == 0 { spectra.at([j / 2, i - 1]) } else { C64::ZERO }
        });
        assert_close(&out, &Array(out.shape(), expected), len);
    }
    Ok(())
}

#[test]
fn some_results_are_kept_and_their_axis_is_moved() -> Result {
    for (len, range) in
        [(16, 2..8), (16, 3..9), (35, 0..5), (38, 1..19), (1024, 100..513), (50_000, 7..20_001)]
    {
        let (x, host) = noise::<f32, _>([3, len], 3);
        let spectra = host.rfft(1, len);
        let moved = Array(
            [range.len(), 3],
            table([range.len(), 3], |[k, i]| spectra.at([i, range.start + k])),
        );
        assert_close(&rfft(&x, 1)?.keep(range.clone())?.move_to(0)?.to_tensor()?, &moved, len);
        let back = irfft(&rfft(&x, 1)?.to_tensor()?, (1, len))?.keep(range.clone())?.to_tensor()?;
        assert_close(&back, &host.lines(1, |line| line[range.clone()].to_vec()), len);
    }
    Ok(())
}

#[test]
fn several_axes() -> Result {
    let (x, host) = noise::<f32, _>([5, 6, 14], 4);
    let spectra = fft::rfftn(&x, [(1, 6), (0, 8), (2, 14)])?.to_tensor()?;
    assert_close(&spectra, &host.rfft(2, 14).fft(0, 8).fft(1, 6), ());
    let expected = host.fft(0, 8);
    let planes = fft::irfft2(&spectra)?.to_tensor()?;
    let halves = expected.rfft(2, 14).fft(1, 6).ifft(1, 6).irfft(2, 14);
    assert_close(&planes, &halves, ());
    Ok(())
}

#[test]
fn the_dct_is_its_definition_and_the_idct_undoes_it() -> Result {
    for (shape, axis) in [([2, 1], 1), ([3, 8], 1), ([17, 4], 0), ([2, 250], 1)] {
        let ((x, host), len) = (noise::<f32, _>(shape, 5), shape[axis]);
        for norm in [Norm::Backward, Norm::Ortho, Norm::Forward] {
            let scale = |k: usize| match norm {
                Norm::Backward => 1.0,
                Norm::Ortho => (if k == 0 { 0.25 } else { 0.5 } / len as f64).sqrt(),
                Norm::Forward => 0.5 / len as f64,
            };
            let cosine =
                |j: usize, k: usize| 2.0 * (PI * (k * (2 * j + 1)) as f64 / (2 * len) as f64).cos();
            let expected = host.lines(axis, |line| {
                table([len], |[k]| (0..len).map(|j| line[j] * cosine(j, k) * scale(k)).sum())
            });
            let cosines = fft::dct(&x, axis, norm)?.to_tensor()?;
            assert_close(&cosines, &expected, (shape, norm));
            assert_close(&fft::idct(&cosines, axis, norm)?.to_tensor()?, &host, (shape, norm));
        }
    }
    Ok(())
}

#[test]
fn frequencies_and_fast_lengths() -> Result {
    assert_eq!(fft::fftfreq::<f64>(5, 0.1)?.to_vec()?, row([0., 2., 4., -4., -2.]).to_vec()?);
    assert_eq!(fft::rfftfreq::<f64>(4, 0.5)?.to_vec()?, [0., 0.5, 1.]);
    let is_fast = |len: usize| {
        (11..=len)
            .all(|k| !len.is_multiple_of(k) || [2, 3, 5, 7].iter().any(|&p| k.is_multiple_of(p)))
    };
    for len in 0..700 {
        assert_eq!(Some(fft::next_fast_len(len)), (len.max(1)..).find(|&len| is_fast(len)));
    }
    assert_eq!(fft::next_fast_len(usize::MAX), usize::MAX);
    Ok(())
}

#[test]
fn blocks_that_prefetch_for_later_ones_stop_at_the_end() -> Result {
    // The CPU has no such blocks, and would take a while.
    let points = if Device::global()?.is_gpu() { 5 << 20 } else { 1 << 16 };
    for (len, axis) in [(16384, 1), (1024, 0), (4096, 0)] {
        let (z, host) = noise::<C32, _>([points / len + 1; 2].with(axis, len), 6);
        assert_close(&ifft(&z, axis)?.to_tensor()?, &host.ifft(axis, len), len);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(matx_device_code), ignore = "needs `cargo matx`")]
fn a_kernel_keeps_its_points_in_registers() -> Result {
    fn ptx<T: Precision>() -> Result<&'static str> {
        let z = Tensor::<Complex<T>, 2>::zeros([2, 64])?;
        Ok(Tensor::zeros([2, 64])?.assign(fft(&z, 1)?).ptx()?)
    }
    assert!(
        [ptx::<f32>()?, ptx::<f64>()?]
            .iter()
            .all(|ptx| ptx.contains("barrier") && !ptx.contains(".local"))
    );
    Ok(())
}
