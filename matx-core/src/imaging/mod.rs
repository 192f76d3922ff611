//! Filters, sampling, warping and colour conversion.

mod area;
mod axis;
mod bilateral;
mod blur;
mod bytes;
mod canny;
mod channels;
mod color;
mod contrast;
mod convolve;
mod demosaic;
mod derivatives;
mod filter;
mod frames;
mod homography;
mod integral;
mod lens;
mod linear_run;
mod mask;
mod median;
mod morphology;
mod pairs;
mod pixel;
mod pyramid;
mod resampled;
mod resize;
mod sampler;
mod separable;
mod warp;

pub use crate::windows::{Border, Clamp, Constant, Mirror, Reflect, Wrap};
pub use area::Area;
#[doc(hidden)]
pub use area::{Averaging, Span, Spans};
pub use bilateral::bilateral_filter;
pub use blur::{
    adaptive_threshold, adaptive_threshold_gaussian, box_blur, gaussian_blur, gaussian_blur_sized,
};
pub use canny::canny;
#[doc(hidden)]
pub use channels::stored;
pub use color::{ColorSpace, Matrix, Range, grey_to_rgb, rgb_to_grey, rgb_to_yuv, yuv_to_rgb};
pub use contrast::{clahe, equalize, otsu};
pub use convolve::convolve;
pub use demosaic::{Bayer, Demosaicing, Level, Malvar, demosaic};
pub use derivatives::{laplacian, scharr, sobel};
pub use filter::{Cubic, Filter, Linear, Nearest};
#[doc(hidden)]
pub use filter::{interpolate, limited};
pub use frames::{
    i420_to_rgb, nv12_to_rgb, p010_to_rgb, rgb_to_i420, rgb_to_nv12, rgb_to_p010, rgb_to_uyvy,
    rgb_to_yuyv, uyvy_to_rgb, yuyv_to_rgb,
};
pub use homography::{Homography, Projection};
#[doc(hidden)]
pub use integral::integral_shape;
pub use integral::{Integrable, integral};
pub use lens::{undistort, undistort_to};
pub use mask::Mask;
pub use median::median_blur;
pub use morphology::{Footprint, close, dilate, erode, open};
pub use pixel::{Channel, Pixel};
pub use pyramid::{pyr_down, pyr_up};
pub use resize::{Resize, resize, resize_crops};
pub use sampler::{Sample, Sampler};
pub use separable::{Weights, separable};
pub use warp::{remap, warp_affine, warp_perspective};

/// An operand with two axes, rows and columns, and items of type `T`.
pub trait Image<T>: crate::Operand<Item = T, Shape = [usize; 2]> {}

impl<X: crate::Operand<Shape = [usize; 2]>> Image<X::Item> for X {}

/// A lazy image with these pixels.
macro_rules! image {
    ($pixel:ty) => { $crate::Expr<impl $crate::Op<Item = $pixel, Rank = [usize; 2]>> };
}
use image;

/// The same with the rank of the operand, whose last two axes are an image's.
macro_rules! images {
    ($pixel:ty, $operand:ident) => { $crate::Expr<impl $crate::Op<Item = $pixel, Rank = $operand::Shape>> };
}
use images;
