//! The same work in hand-written Rust, on the same threads.

use std::hint::black_box;

use matx::Complex;
use ndarray::{Array2, Zip};
use rayon::prelude::*;

use crate::workloads::{SIDE, Workload, bits, call_price_with, market, unit};

fn array(shape: [usize; 2], value: impl Fn(usize) -> f32) -> Array2<f32> {
    Array2::from_shape_fn(shape, |(i, j)| value(i * shape[1] + j))
}

fn job(mut work: impl FnMut(&mut Array2<f32>) + 'static) -> Workload {
    let mut out = Array2::zeros([SIDE; 2]);
    let run = move || {
        work(black_box(&mut out));
        Ok(())
    };
    Workload { bytes: 0, run: Box::new(run) }
}

const ZIP: &str = "ndarray Zip";

/// The peers of a workload, by name.
pub fn of(workload: &str) -> Vec<(&'static str, Workload)> {
    let square = |seed| array([SIDE; 2], |k| unit(seed, k)).into_shared();
    match workload {
        "chain" => {
            let inputs = [1, 2, 3, 4].map(square);
            let ([a, b, c, d], [e, f, g, h]) = (inputs.clone(), inputs);
            let zip = job(move |out| {
                Zip::from(out)
                    .and(&a)
                    .and(&b)
                    .and(&c)
                    .and(&d)
                    .par_for_each(|out, a, b, c, d| *out = a * b + c * d - 2.0)
            });
            vec![(ZIP, zip), ("ndarray operators", job(move |out| *out = &e * &f + &g * &h - 2.0))]
        }
        "broadcast" => {
            let (a, row, col) =
                (square(1), array([1, SIDE], |k| unit(2, k)), array([SIDE, 1], |k| unit(3, k)));
            vec![(
                ZIP,
                job(move |out| {
                    Zip::from(out.rows_mut()).and(a.rows()).and(col.column(0)).par_for_each(
                        |out, a, &col| {
                            Zip::from(out)
                                .and(a)
                                .and(row.row(0))
                                .for_each(|out, a, row| *out = a * row + col);
                        },
                    );
                }),
            )]
        }
        "indexed" => {
            let a = square(1);
            vec![(
                ZIP,
                job(move |out| {
                    Zip::indexed(out)
                        .and(&a)
                        .par_for_each(|(i, j), out, x| *out = x + (i + j) as f32)
                }),
            )]
        }
        "dot" => {
            let (a, b) = (square(1), square(2));
            vec![(
                ZIP,
                job(move |out| {
                    out[[0, 0]] = Zip::from(a.rows()).and(b.rows()).par_fold(
                        || 0.0,
                        |sum, a, b| sum + a.dot(&b),
                        |x, y| x + y,
                    );
                }),
            )]
        }
        "black_scholes" => {
            unsafe extern "C" {
                /// The C library's, which std's own unstable `erf` calls.
                safe fn erff(x: f32) -> f32;
            }
            let inputs = [0, 1, 2, 3, 4]
                .map(|which| (0..SIDE * SIDE).map(|k| market(which, k)).collect::<Vec<_>>());
            vec![(
                "a loop over std",
                job(move |out| {
                    out.as_slice_mut().expect("it is packed").par_iter_mut().enumerate().for_each(
                        |(k, out)| {
                            *out = call_price_with(
                                (f32::ln, f32::exp, |x| erff(x)),
                                inputs.each_ref().map(|input| input[k]),
                            );
                        },
                    );
                }),
            )]
        }
        "sort_u32" => {
            let keys = Vec::from_iter((0..SIDE * SIDE).map(|k| bits(1, k)));
            let mut sorted = keys.clone();
            let sort = job(move |_| {
                sorted.copy_from_slice(&keys);
                sorted.par_sort_unstable();
            });
            vec![("rayon's sort", sort)]
        }
        "fft_256" | "fft_1000" | "fft_4096" | "fft_16384" | "fft_1048576" => {
            let len: usize = workload["fft_".len()..].parse().expect("it ends in its length");
            let points = Vec::from_iter(
                (0..SIDE * SIDE / 2 / len * len).map(|k| Complex::new(unit(1, k), unit(2, k))),
            );
            let (fft, mut out) = (rustfft::FftPlanner::new().plan_fft_forward(len), points.clone());
            let transform = job(move |_| {
                let part = len * (1usize << 15).div_ceil(len);
                out.par_chunks_mut(part).zip(points.par_chunks(part)).for_each_init(
                    || vec![Complex::ZERO; fft.get_immutable_scratch_len()],
                    |scratch, (out, points)| {
                        fft.process_immutable_with_scratch(points, out, scratch)
                    },
                );
            });
            vec![("rustfft", transform)]
        }
        _ => Vec::new(),
    }
}
