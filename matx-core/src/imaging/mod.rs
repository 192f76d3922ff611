//! Sampling, warping and colour conversion.

mod border;
mod bytes;
mod color;
mod convolve;
mod filter;
mod frames;
mod homography;
mod linear_run;
mod pairs;
mod pixel;
mod resampled;
mod resize;
mod sampler;
mod warp;

pub use border::{Border, Clamp, Constant, Mirror, Reflect, Wrap};
pub use color::{ColorSpace, Matrix, Range, grey_to_rgb, rgb_to_grey, rgb_to_yuv, yuv_to_rgb};
pub use convolve::convolve;
pub use filter::{Cubic, Filter, Linear, Nearest};
#[doc(hidden)]
pub use filter::{interpolate, limited};
pub use frames::{
    i420_to_rgb, nv12_to_rgb, rgb_to_i420, rgb_to_nv12, rgb_to_uyvy, rgb_to_yuyv, uyvy_to_rgb,
    yuyv_to_rgb,
};
pub use homography::{Homography, Projection};
pub use pixel::{Channel, Pixel};
pub use resize::resize;
pub use sampler::{Sample, Sampler};
pub use warp::{remap, warp_affine, warp_perspective};

/// An operand with two axes, rows and columns, and items of type `T`.
pub trait Image<T>: crate::Operand<Item = T, Shape = [usize; 2]> {}

impl<X: crate::Operand<Shape = [usize; 2]>> Image<X::Item> for X {}

/// A lazy image with these pixels.
macro_rules! image {
    ($pixel:ty) => { $crate::Expr<impl $crate::Op<Item = $pixel, Rank = [usize; 2]>> };
}
use image;
