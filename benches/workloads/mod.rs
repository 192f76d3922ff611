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
mod windows;

use anyhow::Result;
use matx::f16;
use matx::prelude::*;

use windows::Frame;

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
const IMAGE: Frame = Frame(SQUARE, 0);
const ODD_IMAGE: Frame = Frame(ODD, 0);
const PITCHED: Frame = Frame([SIDE, SIDE - 100], 164);
const HD: Frame = Frame([1080, 1920], 0);
type Rgb = [u8; 3];

/// The usual workloads, and their targets as fractions of a GPU's copy bandwidth, or 0.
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
    ("jacobi", 0.94, || windows::jacobi(IMAGE)),
    ("sobel_f32", 0.92, || windows::sobel_magnitude(IMAGE)),
    ("gauss5_f32", 0.88, || windows::gaussian::<f32>(IMAGE, 5)),
    ("gauss5_u8", 0.45, || windows::gaussian::<u8>(IMAGE, 5)),
    ("gauss19_f32", 0.50, || windows::gaussian::<f32>(IMAGE, 19)),
    ("gauss19_u8", 0.13, || windows::gaussian::<u8>(IMAGE, 19)),
    ("box15_f32", 0.50, || windows::box_blur::<f32>(IMAGE, 15)),
    ("erode3_u8", 0.60, || windows::erode::<u8>(IMAGE, 3)),
    ("median3_u8", 0.25, || windows::median::<u8>(IMAGE, 3)),
    ("median5_u8", 0.06, || windows::median::<u8>(IMAGE, 5)),
    ("demosaic_u8", 0.58, || windows::demosaic(IMAGE)),
    ("resize_area_rgb8", 0.75, || windows::shrink::<Rgb>([4320, 7680], [360, 640])),
    ("camera", 0.0, windows::camera),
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
    ("jacobi_odd", || windows::jacobi(ODD_IMAGE)),
    ("jacobi_pitched", || windows::jacobi(PITCHED)),
    ("jacobi_1080p", || windows::jacobi(HD)),
    ("gauss5_f32_odd", || windows::gaussian::<f32>(ODD_IMAGE, 5)),
    ("gauss5_f32_pitched", || windows::gaussian::<f32>(PITCHED, 5)),
    ("gauss5_f32_1080p", || windows::gaussian::<f32>(HD, 5)),
    ("gauss5_f32_rgb", || windows::gaussian::<[f32; 3]>(IMAGE, 5)),
    ("gauss5_u8_odd", || windows::gaussian::<u8>(ODD_IMAGE, 5)),
    ("gauss5_u8_pitched", || windows::gaussian::<u8>(PITCHED, 5)),
    ("gauss5_u8_1080p", || windows::gaussian::<u8>(HD, 5)),
    ("gauss5_u8_rgb", || windows::gaussian::<Rgb>(IMAGE, 5)),
    ("gauss19_f32_odd", || windows::gaussian::<f32>(ODD_IMAGE, 19)),
    ("gauss19_f32_pitched", || windows::gaussian::<f32>(PITCHED, 19)),
    ("gauss19_f32_1080p", || windows::gaussian::<f32>(HD, 19)),
    ("gauss19_f32_rgb", || windows::gaussian::<[f32; 3]>(IMAGE, 19)),
    ("gauss19_u8_odd", || windows::gaussian::<u8>(ODD_IMAGE, 19)),
    ("gauss19_u8_pitched", || windows::gaussian::<u8>(PITCHED, 19)),
    ("gauss19_u8_1080p", || windows::gaussian::<u8>(HD, 19)),
    ("gauss19_u8_rgb", || windows::gaussian::<Rgb>(IMAGE, 19)),
    ("erode3_u8_odd", || windows::erode::<u8>(ODD_IMAGE, 3)),
    ("erode3_u8_pitched", || windows::erode::<u8>(PITCHED, 3)),
    ("erode3_u8_1080p", || windows::erode::<u8>(HD, 3)),
    ("erode3_u8_rgb", || windows::erode::<Rgb>(IMAGE, 3)),
    ("median3_u8_odd", || windows::median::<u8>(ODD_IMAGE, 3)),
    ("median3_u8_pitched", || windows::median::<u8>(PITCHED, 3)),
    ("median3_u8_1080p", || windows::median::<u8>(HD, 3)),
    ("median3_u8_rgb", || windows::median::<Rgb>(IMAGE, 3)),
    ("median5_u8_odd", || windows::median::<u8>(ODD_IMAGE, 5)),
    ("median5_u8_pitched", || windows::median::<u8>(PITCHED, 5)),
    ("median5_u8_1080p", || windows::median::<u8>(HD, 5)),
    ("median5_u8_rgb", || windows::median::<Rgb>(IMAGE, 5)),
    ("demosaic_u8_odd", || windows::demosaic(ODD_IMAGE)),
    ("demosaic_u8_pitched", || windows::demosaic(PITCHED)),
    ("demosaic_u8_1080p", || windows::demosaic(HD)),
    ("jacobi_slices", || windows::jacobi_slices(SQUARE)),
    ("jacobi_3d", || windows::jacobi_3d([256, 512, 512])),
    ("heat", || windows::heat(IMAGE)),
    ("gauss101_f32", || windows::gaussian::<f32>(IMAGE, 101)),
    ("median7_u8", || windows::median::<u8>(IMAGE, 7)),
    ("resize_area_odd", || windows::shrink::<Rgb>([4321, 7681], [377, 643])),
    ("resize_area_half", || windows::shrink::<Rgb>([4320, 7680], [2160, 3840])),
    ("resize_area_1080p", || windows::shrink::<Rgb>(HD.0, [360, 640])),
];
