//! What is built of reductions and scans.

use matx::prelude::*;
use matx::{Complex, f16};

use crate::support::{Result, assert_error, mix, row, tensor};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

/// Compares as text, in which NaN equals NaN.
#[track_caller]
fn assert_shows(found: matx::Result<Vec<f32>>, expected: &[f32]) {
    assert_eq!(format!("{:?}", found.unwrap()), format!("{expected:?}"));
}

#[test]
fn softmax_and_its_logarithms_do_not_overflow() -> Result {
    let x = Tensor::from_vec([4, 2], vec![1000., 1000., -INF, 0., 0., -200., NAN, 1.])?;
    let ln_2 = std::f32::consts::LN_2;
    assert_shows(x.softmax(1).to_vec(), &[0.5, 0.5, 0., 1., 1., 0., NAN, NAN]);
    assert_shows(x.log_softmax(-1).to_vec(), &[-ln_2, -ln_2, -INF, 0., 0., -200., NAN, NAN]);
    assert_shows(x.logsumexp().axis(1).to_vec(), &[1000. + ln_2, 0., 0., NAN]);
    for (items, expected) in [(&[][..], -INF), (&[-INF, -INF], -INF), (&[INF, 1., INF], INF)] {
        assert_eq!(row(items).logsumexp().item()?, expected);
    }
    let halves = row([f16::from_f32(60_000.0); 4096]);
    assert_eq!(halves.softmax(0).to_vec()?, [f16::from_f32(1.0 / 4096.0); 4096]);
    assert_error(x.softmax(2).to_vec(), &["axis 2"]);
    Ok(())
}

#[test]
fn softmax_logsumexp_and_norms_agree_with_f64() -> Result {
    for width in [1, 7, 1000, 50_257] {
        let x = tensor([3, width], |at| (mix(at) % 4096) as f32 / 200.0 - 9.0);
        let (values, soft) = (x.to_vec()?, x.softmax(1).to_vec()?);
        let (logs, norms) = (x.logsumexp().axis(1).to_vec()?, x.norm().axis(1).to_vec()?);
        for (i, row) in values.chunks(width).enumerate() {
            let sum = |f: fn(f64) -> f64| row.iter().map(|&x| f(x.into())).sum::<f64>();
            let (total, squares) = (sum(f64::exp), sum(|x| x * x));
            let shares =
                row.iter().zip(&soft[i * width..]).map(|(&x, &p)| (p, f64::from(x).exp() / total));
            for (found, exact) in shares.chain([(logs[i], total.ln()), (norms[i], squares.sqrt())])
            {
                assert!(
                    (f64::from(found) / exact - 1.0).abs() < 4e-6,
                    "{width}: {found} for {exact}"
                );
            }
        }
        assert!(!x.softmax(1).describe()?.contains("temporary"));
    }
    Ok(())
}

#[test]
fn norms_neither_overflow_nor_underflow() -> Result {
    for scale in [1.0, 2f32.powi(100), 2f32.powi(-100)] {
        assert_eq!(row([3.0 * scale, -4.0 * scale]).norm().item()?, 5.0 * scale);
    }
    assert_eq!(row([INF, 1.0]).norm().item()?, INF);
    assert!(row([NAN, 1.0]).norm().item()?.is_nan());
    assert_eq!(row([Complex::new(3.0f32, 4.0), Complex::new(0.0, 12.0)]).norm().item()?, 13.0);
    let x = row([3.0f32, -4.0]);
    assert_eq!((x.norm_l1().item()?, x.norm_max().item()?), (7.0, 4.0));
    Ok(())
}

#[test]
fn dot_trace_diff_and_running_extremes() -> Result {
    let x = Tensor::from_vec([2, 3], vec![1i32, 5, 2, 4, 3, 9])?;
    assert_eq!(x.dot(&row([1, 10, 100])).to_vec()?, [251, 934]);
    assert_eq!(x.trace()?.item()?, 4);
    assert_eq!((x.diff(1)?.to_vec()?, x.diff(0)?.to_vec()?), (vec![4, -3, -1, 6], vec![3, -2, 7]));
    assert_eq!(x.slice(s![..0])?.diff(0)?.shape()?, [0, 3]);
    assert_eq!(x.cummax(1).to_vec()?, [1, 5, 5, 4, 4, 9]);
    assert_eq!(x.cummin(0).to_vec()?, [1, 5, 2, 1, 3, 2]);
    assert_shows(row([1.0, NAN, 2.0]).cummax(0).to_vec(), &[1.0, NAN, NAN]);
    assert_error(x.dot(&row([1, 10])).to_vec(), &["[2, 3]", "[2]"]);
    assert_error(x.diff(2), &["axis 2"]);
    Ok(())
}

#[test]
fn nan_is_skipped() -> Result {
    let x = Tensor::from_vec([3, 3], vec![NAN, 1., 5., NAN, NAN, NAN, -INF, NAN, 2.])?;
    assert_shows(x.nansum().axis(1).to_vec(), &[6., 0., -INF]);
    assert_shows(x.nanmean().axis(1).to_vec(), &[3., NAN, -INF]);
    assert_shows(x.nanmin().axis(1).to_vec(), &[1., NAN, -INF]);
    assert_shows(x.nanmax().axis(1).to_vec(), &[5., NAN, 2.]);
    Ok(())
}
