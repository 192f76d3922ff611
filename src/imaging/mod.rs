//! Images and video: windows, filters, samplers, hardware textures, warps and colour conversion. All of it is lazy.
//!
//! An image is a tensor of shape `[height, width]` whose elements are pixels, such as `[u8; 3]`.

mod texture;
mod texture_sampler;

pub use matx_core::imaging::{
    Area, Bayer, Demosaicing, Footprint, Integrable, Level, Malvar, Mask, Resize, Weights,
    adaptive_threshold, adaptive_threshold_gaussian, bilateral_filter, box_blur, canny, clahe,
    close, demosaic, dilate, equalize, erode, gaussian_blur, gaussian_blur_sized, integral,
    laplacian, median_blur, open, otsu, p010_to_rgb, pyr_down, pyr_up, resize_crops, rgb_to_p010,
    scharr, separable, sobel, undistort, undistort_to,
};
pub use matx_core::imaging::{
    Border, Clamp, ColorSpace, Constant, Cubic, Filter, Homography, Linear, Matrix, Mirror,
    Nearest, Pixel, Projection, Range, Reflect, Sample, Sampler, Wrap, convolve, grey_to_rgb,
    i420_to_rgb, nv12_to_rgb, remap, resize, rgb_to_grey, rgb_to_i420, rgb_to_nv12, rgb_to_uyvy,
    rgb_to_yuv, rgb_to_yuyv, uyvy_to_rgb, warp_affine, warp_perspective, yuv_to_rgb, yuyv_to_rgb,
};
#[doc(hidden)]
pub use matx_core::imaging::{Channel, Image};
pub use matx_core::windows::{
    LONGEST_SIDE, MOST_TAPS, Neighbours, Stencil, stencil, stencil_1d, stencil_3d, stencil_sized,
};
pub use texture::Texture;
pub use texture_sampler::TextureSampler;
