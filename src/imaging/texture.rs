//! The owner of a hardware texture.

use std::sync::Arc;

use matx_core::engine::{Measured, Source, Strided};
use matx_core::imaging::{Border, Channel, Filter, Pixel, Sampler};
use matx_core::nodes::sized;
use matx_core::{Expr, Operand, Rank, View, ViewOf, apply, ensure};
use smallvec::smallvec;

use super::TextureSampler;
use crate::algorithms::assign;
use crate::algorithms::assign::Destination;
use crate::device::Device;
use crate::device::cuda::api::{ResourceDescription, TextureDescription};
use crate::device::cuda::driver::Owned;
use crate::device::cuda::texture::Texels;
use crate::device::cuda::{Release, Resource};
use crate::device::failure::{Part, host, new_key};
use crate::error::Result;
use crate::tensor::Tensor;

/// An image, or an array of one or three axes, that a GPU's texture units sample.
///
/// Their linear filter is fast, but its weights have only 8 bits, so a value may be off by 1/256 of
/// the step between neighbours on each axis. The CPU imitates that. Other filters are exact.
///
/// ```
/// use matx::imaging::{Clamp, Linear, Texture, resize};
/// use matx::prelude::*;
///
/// let picture = Tensor::from_vec([1, 2], vec![0u8, 100])?;
/// let texture = Texture::array(&picture, Linear, Clamp)?;
/// assert_eq!(resize(texture.sampler(), [1, 4])?.to_vec()?, [0, 25, 75, 100]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// It can be dropped while queued work still reads it: it is destroyed after that work.
pub struct Texture<'a, P: Pixel, F, const N: usize>
where
    [usize; N]: Rank,
{
    sampler: TextureSampler<'a, P, F, N>,
    /// On a GPU: the texture object, and its array if it has one.
    objects: Option<Arc<(Owned, Option<Owned>)>>,
    /// On the CPU: what stands for an array.
    copy: Option<Tensor<P, N>>,
    device: Device,
}

fn texels<P: Pixel>(shape: &[usize]) -> Texels {
    let (channel_bytes, channels) = (size_of::<P::Channel>(), P::CHANNELS.next_power_of_two());
    // `CUarray_format` has 1 and 2 for unsigned integers of that size, and 0x10 and 0x20 for floats.
    let format = channel_bytes as u32 * if P::Channel::MAX.is_some() { 1 } else { 8 };
    let mut extent = [1, 1, 0];
    extent.iter_mut().zip(shape.iter().rev()).for_each(|(slot, &len)| *slot = len);
    Texels { format, channels: channels as u32, bytes: channels * channel_bytes, extent }
}

impl<'a, P: Pixel, F: Into<Filter> + Copy + Send + Sync, const N: usize> Texture<'a, P, F, N>
where
    [usize; N]: Rank,
{
    /// A copy of `source`, on its device, in the layout that texture units read fastest.
    ///
    /// # Errors
    /// If an axis is empty or beyond the device's limit, the border is `Mirror`, or memory runs out.
    pub fn array(
        source: impl Operand<Item = P, Shape = [usize; N]>,
        filter: F,
        border: impl Into<Border<P>>,
    ) -> Result<Self> {
        let source = source.node();
        let measured = Measured::whole(source)?;
        let shape = measured.shape();
        let device = Device::of(Source::to(measured, shape)?.1.homes)?;
        let array = device.gpu().map(|gpu| gpu.create_array(texels::<P>(&shape))).transpose()?;
        let copy = array.is_none().then(|| Tensor::unfilled(&device, shape)).transpose()?;
        // On a GPU, this view only gives the shape and the home. Device code never reads it.
        let layout = matx_core::views::Layout::packed(
            copy.as_ref().map_or(0, |copy| copy.buffer.address),
            shape,
            size_of::<P>(),
        );
        let key = copy.as_ref().map_or_else(new_key, |copy| copy.buffer.key);
        // SAFETY: the copy lives as long as the texture, and is written only through `&mut self`.
        let view =
            unsafe { ViewOf::from_strided(Strided::new(layout, device.home()).with_key(key)) };
        let (array, resource) = array.unzip();
        let mut texture = Texture::new(view, filter, border.into(), resource, array, device)?;
        texture.copy = copy;
        texture.update(Expr(source)).map(|()| texture)
    }

    fn new(
        view: View<'a, P, N>,
        filter: F,
        border: Border<P>,
        resource: Option<ResourceDescription>,
        array: Option<Owned>,
        device: Device,
    ) -> Result<Self> {
        const {
            assert!(
                matches!(N, 1..=3) && P::CHANNELS <= 4,
                "a texture has up to 3 axes and 4 channels"
            )
        };
        ensure!(
            !matches!(border, Border::Mirror),
            "texture units have no `Mirror` border: use a `Sampler`"
        );
        let imitation = Sampler::new(view, filter, border)?;
        let (mode, fill) = match border {
            Border::Wrap => (0, None),
            Border::Reflect => (2, None),
            Border::Constant(fill) => (3, Some(fill)),
            Border::Clamp | Border::Mirror => (1, None),
        };
        // Only coordinates that run from 0 to 1 can wrap or reflect.
        let is_normalised = matches!(border, Border::Wrap | Border::Reflect);
        let level = |k: usize| {
            fill.filter(|_| k < P::CHANNELS).map_or(0.0, |fill| fill.channel(k).to_f32())
        };
        let description = TextureDescription {
            address_modes: [mode; 3],
            filter: u32::from(filter.into() == Filter::Linear),
            flags: if is_normalised { 2 } else { 0 },
            border: std::array::from_fn(|k| level(k) / P::Channel::MAX.unwrap_or(1.0)),
            ..TextureDescription::default()
        };
        // SAFETY: the resource is the array, which goes with the object, or the borrowed view.
        let create = |(gpu, resource)| unsafe {
            crate::device::cuda::Gpu::create_texture(gpu, &resource, &description)
        };
        let object = device.gpu().zip(resource).map(create).transpose()?;
        let sampler = TextureSampler {
            imitation,
            filter,
            home: device.home(),
            key: view.strided().key,
            handle: object.as_ref().map_or(0, |object| object.handle),
            scales: view.shape().map(|len| if is_normalised { 1.0 / len as f32 } else { 1.0 }),
        };
        Ok(Texture {
            sampler,
            objects: object.map(|object| Arc::new((object, array))),
            copy: None,
            device,
        })
    }

    /// Overwrites a texture made by [`array`](Self::array), after the work queued so far.
    ///
    /// # Errors
    /// If the texture borrows its memory, the shapes or devices differ, or memory runs out.
    pub fn update(&mut self, source: impl Operand<Item = P, Shape = [usize; N]>) -> Result<()> {
        let ((source, shape), own) =
            (sized(source)?, matx_core::imaging::Sample::shape(&self.sampler));
        ensure!(shape == own, "cannot fill a texture of shape {own:?} from shape {shape:?}");
        let array = self.objects.as_ref().and_then(|objects| objects.1.as_ref());
        let Some((gpu, array)) = self.device.gpu().zip(array) else {
            ensure!(
                self.copy.is_some(),
                "a texture over a view cannot be updated: write to its tensor"
            );
            return self.copy.iter_mut().try_for_each(|copy| copy.assign(Expr(source)).run());
        };
        macro_rules! fill {
            ($channels:literal) => {{
                let texel = |pixel: P| {
                    <[P::Channel; $channels]>::from_channels(|k| pixel.channel(k % P::CHANNELS))
                };
                let staged = Tensor::unfilled(&self.device, shape)?;
                let (address, op) = (staged.buffer.address, Measured::new(apply(texel, Expr(source)).0)?);
                // SAFETY: the tensor is new. It then holds these texels, and is freed after the copy.
                unsafe {
                    assign::run(&self.device, staged.strided(), op, address..address + staged.bytes())?;
                    gpu.fill_array(array.handle, address, texels::<P>(&shape))?;
                }
                gpu.note_copy(smallvec![Part::packed(self.sampler.key, 0..1)], staged.buffer.key)
            }};
        }
        // There is no format with three channels.
        if const { P::CHANNELS == 1 } {
            fill!(1)
        } else if const { P::CHANNELS == 2 } {
            fill!(2)
        } else {
            fill!(4)
        }
    }

    /// What a closure captures, or a warp takes, to read the texture.
    pub fn sampler(&self) -> TextureSampler<'_, P, F, N> {
        let home =
            if self.device.is_gpu() { self.sampler.home } else { host::home(self.sampler.key) };
        TextureSampler { home, ..self.sampler }
    }
}

impl<'a, P: Pixel, F: Into<Filter> + Copy + Send + Sync> Texture<'a, P, F, 2> {
    /// A texture over an image's own memory, with no copy.
    ///
    /// # Errors
    /// If pixels have three channels or gaps between them, the border is `Mirror`, or the size,
    /// pitch or address is beyond what the GPU allows. The message names the limit.
    pub fn pitched(image: View<'a, P, 2>, filter: F, border: impl Into<Border<P>>) -> Result<Self> {
        let (shape, [pitch, step], device) =
            (image.shape(), image.byte_strides(), Device::at(image.strided().home));
        let texels = texels::<P>(&shape);
        ensure!(
            P::PLAIN && texels.bytes == size_of::<P>(),
            "a pitched texture needs pixels of 1, 2 or 4 channels: use `Texture::array`, which copies"
        );
        Sampler::new(image, filter, Border::Clamp)?;
        ensure!(
            (shape[1] == 1 || step == texels.bytes as isize)
                && pitch >= (shape[1] * texels.bytes) as isize,
            "byte strides [{pitch}, {step}] of shape {shape:?} are not rows with a pitch"
        );
        let resource =
            device.gpu().map(|gpu| gpu.pitched_resource(texels, image.address(), pitch as usize));
        Texture::new(image, filter, border.into(), resource.transpose()?, None, device)
    }
}

impl<P: Pixel, F, const N: usize> Drop for Texture<'_, P, F, N>
where
    [usize; N]: Rank,
{
    fn drop(&mut self) {
        let Some((gpu, objects)) = self.device.gpu().zip(self.objects.take()) else { return };
        // A graph may have sampled the object, or filled the array.
        let key = objects.1.as_ref().map_or(0, |_| self.sampler.key);
        for handle in objects.1.iter().chain([&objects.0]).map(|object| object.handle) {
            gpu.release(Release {
                words: handle..=handle,
                key,
                what: Resource::Other(Box::new(objects.clone())),
            });
        }
    }
}
