//! The workloads, written as a user would write them. Each checks its result before it is timed.

#![allow(dead_code, unused_imports, reason = "each benchmark uses only some of it")]

mod complex;
mod elementwise;
mod harness;
mod reductions;
mod sparse;
mod stages;
mod video;
mod warps;

use anyhow::Result;
use matx::f16;
use matx::prelude::*;

pub use elementwise::{call_price_with, copy, market};
pub use harness::{Workload, unit};

/// Sets a job up.
pub type Setup = fn() -> Result<Workload>;

/// The side of the usual square.
pub const SIDE: usize = 8192;
const SQUARE: [usize; 2] = [SIDE; 2];
const ODD: [usize; 2] = [SIDE + 1, SIDE - 1];
const SHORT_ROWS: [usize; 2] = [1 << 24, 3];
const TEN_TIMES: [usize; 2] = [10 * SIDE, SIDE];
/// Sixteen 4K frames, one above the other.
const FRAMES: [usize; 2] = [34560, 3840];

/// The workloads that have targets, as fractions of a GPU's copy bandwidth.
pub const STANDARD: &[(&str, f64, Setup)] = &[
    ("chain", 1.02, || elementwise::chain(SQUARE)),
    ("broadcast", 0.97, || elementwise::broadcast(SQUARE)),
    ("indexed", 0.97, || elementwise::indexed(SQUARE)),
    ("yuyv_closure", 0.60, || video::yuyv_closure(FRAMES)),
    ("yuyv", 0.85, || video::yuyv(FRAMES)),
    ("warp_f32", 0.66, || warps::exact::<f32>(SQUARE)),
    ("warp_rgba8", 0.50, || warps::exact::<[u8; 4]>(SQUARE)),
    ("warp_rgba8_texture", 0.70, || warps::texture(SQUARE)),
    ("black_scholes", 1.00, || elementwise::black_scholes(SQUARE)),
    ("transpose", 0.93, || elementwise::transpose::<f32>(SQUARE)),
    ("dot", 1.02, || reductions::dot(SQUARE)),
    ("sum_axis0", 0.97, || reductions::sum::<f32>(SQUARE, 0)),
    ("sum_axis1", 1.00, || reductions::sum::<f32>(SQUARE, 1)),
    ("nonzero", 0.62, || sparse::nonzero(SQUARE, 0.1)),
    ("ragged", 0.85, || sparse::ragged([1 << 20, 64], false)),
    ("equals", 0.92, || sparse::equals(SQUARE)),
    ("softmax", 0.93, || stages::softmax(SQUARE)),
    ("softmax_short", 0.95, || stages::softmax([1 << 20, 64])),
    ("softmax_long", 0.64, || stages::softmax([512, 131072])),
    ("layer_norm", 0.95, || stages::layer_norm([16384, 4096])),
    ("zscore_columns", 0.64, || stages::zscore::<0>(SQUARE)),
    ("min_max_sum", 1.00, || stages::min_max_sum(SQUARE)),
    ("cumsum_axis1", 0.93, || reductions::cumsum(SQUARE, 1)),
    ("cumsum_flat", 0.70, || reductions::cumsum_flat(SIDE * SIDE)),
    ("black_scholes_operators", 0.95, || elementwise::black_scholes_operators(SQUARE)),
    ("nearest_centroid", 0.030, || stages::nearest_centroid([1 << 20, 256, 16])),
];

/// Other shapes, layouts and types. None should be twice as slow as its neighbour above.
pub const CLIFFS: &[(&str, Setup)] = &[
    ("chain_odd", || elementwise::chain(ODD)),
    ("chain_10x", || elementwise::chain(TEN_TIMES)),
    ("chain_of_three", || elementwise::chain_of_three(SQUARE)),
    ("broadcast_odd", || elementwise::broadcast(ODD)),
    ("broadcast_short_rows", || elementwise::broadcast(SHORT_ROWS)),
    ("broadcast_rank5", || elementwise::rank5([16, 32, 32, 64, 64])),
    ("indexed_odd", || elementwise::indexed(ODD)),
    ("indexed_short_rows", || elementwise::indexed(SHORT_ROWS)),
    ("maximum_u8", || elementwise::maximum::<u8>(4 * SIDE * SIDE, [0, 0])),
    ("maximum_f16", || elementwise::maximum::<f16>(2 * SIDE * SIDE, [0, 0])),
    ("maximum_f64", || elementwise::maximum::<f64>(SIDE * SIDE, [0, 0])),
    ("misaligned_source", || elementwise::maximum::<f32>(SIDE * SIDE, [1, 0])),
    ("misaligned_both", || elementwise::maximum::<f32>(SIDE * SIDE, [1, 1])),
    ("misaligned_source_u8", || elementwise::maximum::<u8>(4 * SIDE * SIDE, [1, 0])),
    ("misaligned_both_u8", || elementwise::maximum::<u8>(4 * SIDE * SIDE, [1, 1])),
    ("complex_divide", || complex::of(SQUARE, |z, w| z / w, |out, z, w| out.assign(z / w).run())),
    ("complex_exp", || {
        complex::of(SQUARE, |z, w| z.exp() + w, |out, z, w| out.assign(z.exp() + w).run())
    }),
    ("complex_sqrt", || {
        complex::of(SQUARE, |z, w| z.sqrt() + w, |out, z, w| out.assign(z.sqrt() + w).run())
    }),
    ("transpose_odd", || elementwise::transpose::<f32>(ODD)),
    ("transpose_short_rows", || elementwise::transpose::<f32>(SHORT_ROWS)),
    ("transpose_u8", || elementwise::transpose::<u8>([2 * SIDE; 2])),
    ("transpose_f16", || elementwise::transpose::<f16>([2 * SIDE, SIDE])),
    ("transpose_f64", || elementwise::transpose::<f64>(SQUARE)),
    ("yuyv_1080p", || video::yuyv([1080, 1920])),
    ("yuyv_odd", || video::yuyv([34561, 3838])),
    ("yuyv_closure_odd", || video::yuyv_closure([34561, 3838])),
    ("yuyv_apply_idx", || video::yuyv_apply_idx(FRAMES)),
    ("nv12", || video::nv12(FRAMES)),
    ("warp_f32_odd", || warps::exact::<f32>(ODD)),
    ("warp_rgb8", || warps::exact::<[u8; 3]>(SQUARE)),
    ("warp_rgba8_1080p", || warps::exact::<[u8; 4]>([1080, 1920])),
    ("resize_f32", || warps::enlarge::<f32>(SQUARE)),
    ("resize_rgba8", || warps::enlarge::<[u8; 4]>(SQUARE)),
    ("dot_odd", || reductions::dot(ODD)),
    ("dot_10x", || reductions::dot(TEN_TIMES)),
    ("sum_axis0_odd", || reductions::sum::<f32>(ODD, 0)),
    ("sum_axis1_odd", || reductions::sum::<f32>(ODD, 1)),
    ("sum_axis0_short_rows", || reductions::sum::<f32>(SHORT_ROWS, 0)),
    ("sum_axis1_short_rows", || reductions::sum::<f32>(SHORT_ROWS, 1)),
    ("sum_axis1_rows_of_64", || reductions::sum::<f32>([1 << 20, 64], 1)),
    ("sum_axis0_u8", || reductions::sum::<u8>([2 * SIDE; 2], 0)),
    ("sum_axis1_u8", || reductions::sum::<u8>([2 * SIDE; 2], 1)),
    ("sum_axis1_f16", || reductions::sum::<f16>([2 * SIDE, SIDE], 1)),
    ("sum_axis1_f64", || reductions::sum::<f64>(SQUARE, 1)),
    ("argmax_axis1", || reductions::argmax(SQUARE)),
    ("prod_axis1", || reductions::prod(SQUARE)),
    ("cumsum_axis0", || reductions::cumsum(SQUARE, 0)),
    ("cumsum_axis1_odd", || reductions::cumsum(ODD, 1)),
    ("cumsum_axis0_short_rows", || reductions::cumsum(SHORT_ROWS, 0)),
    ("cumsum_axis1_short_rows", || reductions::cumsum(SHORT_ROWS, 1)),
    ("cumsum_axis1_rows_of_100", || reductions::cumsum([640_000, 100], 1)),
    ("cumsum_flat_odd", || reductions::cumsum_flat(SIDE * SIDE - 1)),
    ("softmax_method", || stages::softmax_method::<1>(SQUARE)),
    ("softmax_columns", || stages::softmax_method::<0>(SQUARE)),
    ("softmax_odd", || stages::softmax(ODD)),
    ("softmax_rows_of_10", || stages::softmax([6_400_000, 10])),
    ("softmax_rows_of_1000", || stages::softmax([64_000, 1000])),
    ("softmax_rows_of_50257", || stages::softmax([1280, 50257])),
    ("softmax_small", || stages::softmax([256, 1000])),
    ("cross_entropy", || stages::cross_entropy(SQUARE)),
    ("layer_norm_768", || stages::layer_norm([87_000, 768])),
    ("layer_norm_8192", || stages::layer_norm(SQUARE)),
    ("zscore_rows", || stages::zscore::<1>(SQUARE)),
    ("black_scholes_operators_odd", || elementwise::black_scholes_operators(ODD)),
    ("nearest_centroid_3d", || stages::nearest_centroid([1 << 22, 32, 3])),
    ("nearest_centroid_64d", || stages::nearest_centroid([100_000, 100, 64])),
    ("nearest_centroid_few", || stages::nearest_centroid([10_000, 1000, 16])),
    ("lengths", || stages::lengths(SHORT_ROWS)),
    ("nonzero_dense", || sparse::nonzero(SQUARE, 0.9)),
    ("ragged_with_check", || sparse::ragged([1 << 20, 64], true)),
    ("ragged_long_rows", || sparse::ragged([8, 1 << 23], false)),
    ("equals_odd", || sparse::equals(ODD)),
];
