//! The `image` crate's buffers, to and from tensors of shape `[height, width]`.
//!
//! ```
//! use matx::interop::image::{from_image, to_image};
//! use matx::prelude::*;
//!
//! let picture = image::RgbImage::from_pixel(3, 2, image::Rgb([10, 20, 30]));
//! let rgb = from_image(Device::global()?, &picture)?;
//! let green: image::GrayImage = to_image(&apply(|[_, g, _]| g, &rgb).to_tensor()?)?;
//! assert_eq!(green.into_raw(), [20; 6]);
//! # Ok::<(), matx::Error>(())
//! ```

use std::ops::Deref;

use ::image::{ImageBuffer, Luma, LumaA, Primitive, Rgb, Rgba};
use matx_core::{Element, View, ensure};

use crate::device::Device;
use crate::device::buffer::vec_with_room;
use crate::error::Result;
use crate::tensor::{Tensor, ViewMut};

/// A pixel type of the `image` crate.
pub trait ImagePixel: ::image::Pixel<Subpixel: Element> {
    /// The same pixel in a tensor: one channel on its own, or an array of several.
    type Element: Element;
}

macro_rules! pixels {
    ($channel:ty [$($pixel:ident $n:literal)*]) => {
        impl ImagePixel for Luma<$channel> {
            type Element = $channel;
        }
        $(impl ImagePixel for $pixel<$channel> {
            type Element = [$channel; $n];
        })*
    };
}
pixels!(u8 [LumaA 2 Rgb 3 Rgba 4]);
pixels!(u16 [LumaA 2 Rgb 3 Rgba 4]);
pixels!(f32 [LumaA 2 Rgb 3 Rgba 4]);

/// An image's own memory as a view, for the CPU.
///
/// # Errors
/// If `P::Element` is not the size of a pixel.
pub fn view<P: ImagePixel, C: Deref<Target = [P::Subpixel]>>(
    image: &ImageBuffer<P, C>,
) -> Result<View<'_, P::Element, 2>> {
    Ok(View::from_slice([image.as_raw().len()], image.as_raw())?
        .pitched(shape(image), row_bytes::<P>(image.width()))?)
}

fn shape<P: ImagePixel, C: Deref<Target = [P::Subpixel]>>(image: &ImageBuffer<P, C>) -> [usize; 2] {
    [image.height() as usize, image.width() as usize]
}

fn row_bytes<P: ImagePixel>(width: u32) -> usize {
    width as usize * usize::from(P::CHANNEL_COUNT) * size_of::<P::Subpixel>()
}

/// A copy of an image on `device`.
///
/// # Errors
/// If memory runs out.
pub fn from_image<P: ImagePixel, C: Deref<Target = [P::Subpixel]>>(
    device: &Device,
    image: &ImageBuffer<P, C>,
) -> Result<Tensor<P::Element, 2>> {
    let (source, mut tensor) = (view(image)?, Tensor::unfilled(device, shape(image))?);
    ensure!(source.strided().is_contiguous(), "the element type is smaller than a pixel");
    let first = std::ptr::with_exposed_provenance(source.address());
    // SAFETY: the view covers this many packed elements on the host.
    tensor.copy_from_slice(unsafe { std::slice::from_raw_parts(first, tensor.len()) })?;
    Ok(tensor)
}

/// A copy of a tensor as an image. It waits for queued work.
///
/// # Errors
/// As for [`Tensor::to_vec`](crate::TensorOf::to_vec), or if an axis has 2³² elements or more.
pub fn to_image<P: ImagePixel>(
    tensor: &Tensor<P::Element, 2>,
) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    let shape = tensor.shape();
    ensure!(
        shape.iter().all(|&len| len <= u32::MAX as usize),
        "shape {shape:?} is too large for an image"
    );
    let len = tensor.len().saturating_mul(P::CHANNEL_COUNT.into());
    let mut channels = vec_with_room(len)?;
    channels.resize(len, P::Subpixel::DEFAULT_MIN_VALUE);
    let mut image = ImageBuffer::from_raw(shape[1] as u32, shape[0] as u32, channels)
        .expect("it has every pixel");
    let target = ViewMut::from_slice([image.len()], &mut image)?;
    let target = target.pitched::<P::Element>(shape, row_bytes::<P>(shape[1] as u32))?.raw;
    ensure!(target.is_contiguous(), "the element type is smaller than a pixel");
    let first = std::ptr::with_exposed_provenance_mut(target.layout.origin[0]);
    // SAFETY: the view covers this many packed elements of the new image.
    tensor.copy_to_slice(unsafe { std::slice::from_raw_parts_mut(first, tensor.len()) })?;
    Ok(image)
}
