//! Texture objects, and the arrays that they may read.

use std::ptr;

use matx_core::ensure;

use super::Gpu;
use super::api::{
    self, ArrayDescription, Attribute, Copy3d, CopyEnd, ResourceDescription, TextureDescription,
};
use super::driver::{Owned, call, outside_capture, own};
use crate::error::Result;

/// The elements of a texture.
#[derive(Clone, Copy)]
pub(crate) struct Texels {
    /// A `CUarray_format`.
    pub format: u32,
    /// 1, 2 or 4.
    pub channels: u32,
    pub bytes: usize,
    /// Width, height, and depth or 0.
    pub extent: [usize; 3],
}

impl Gpu {
    fn check_limit(&self, what: &str, value: usize, limit: Attribute) -> Result<()> {
        let (limit, name) = (self.attribute(limit)?, self.name());
        ensure!(
            value <= limit,
            "a texture's {what} of {value} exceeds the limit of {limit} on {name}"
        );
        Ok(())
    }

    fn check_aligned(&self, what: &str, value: usize, alignment: Attribute) -> Result<()> {
        let (alignment, name) = (self.attribute(alignment)?, self.name());
        ensure!(
            value.is_multiple_of(alignment),
            "a texture's {what} of {value} is not a multiple of {alignment}, the alignment on {name}: \
             use `Texture::array`, which copies"
        );
        Ok(())
    }

    /// An array, which must not outlive `self`, and its description as a texture's resource.
    pub fn create_array(&self, texels: Texels) -> Result<(Owned, ResourceDescription)> {
        use Attribute::*;
        // It would be filled only when the graph ran.
        self.check_not_captured("make a texture on a device")?;
        let Texels { format, channels, bytes, extent } = texels;
        let limits = match extent[2] {
            0 => [Texture2dWidth, Texture2dHeight, Texture3dDepth],
            _ => [Texture3dWidth, Texture3dHeight, Texture3dDepth],
        };
        for (k, what) in ["width", "height", "depth"].into_iter().enumerate() {
            self.check_limit(what, extent[k], limits[k])?;
        }
        let (_current, description) =
            (self.enter()?, ArrayDescription { extent, format, channels, flags: 0 });
        // SAFETY: the caller keeps the handle, and so the context.
        let array = outside_capture(|| unsafe {
            own!(self.context, cuArray3DCreate_v2(&description), cuArrayDestroy)
        })
        .map_err(|error| self.sized(error, bytes * extent[0] * extent[1] * extent[2].max(1)))?;
        let resource =
            ResourceDescription { handle: array.handle, ..ResourceDescription::default() };
        Ok((array, resource))
    }

    /// Describes an image in device memory as a texture's resource.
    pub fn pitched_resource(
        &self,
        texels: Texels,
        address: usize,
        pitch_bytes: usize,
    ) -> Result<ResourceDescription> {
        let Texels { format, channels, extent: [width, height, _], .. } = texels;
        self.check_limit("width", width, Attribute::PitchedTextureWidth)?;
        self.check_limit("height", height, Attribute::PitchedTextureHeight)?;
        self.check_limit("pitch", pitch_bytes, Attribute::PitchedTexturePitch)?;
        self.check_aligned("pitch", pitch_bytes, Attribute::TexturePitchAlignment)?;
        self.check_aligned("address", address, Attribute::TextureAlignment)?;
        Ok(ResourceDescription {
            kind: 3,
            handle: address,
            format,
            channels,
            width,
            height,
            pitch_bytes,
            ..ResourceDescription::default()
        })
    }

    /// Queues a copy of packed texels into an array.
    ///
    /// # Safety
    /// `from` is this handle's memory, and both hold `texels`.
    pub unsafe fn fill_array(&self, array: usize, from: usize, texels: Texels) -> Result<()> {
        let ([width, height, depth], current) = (texels.extent, self.enter()?);
        let pitch_bytes = width * texels.bytes;
        let copy = Copy3d {
            from: CopyEnd {
                memory_type: api::MEMORY_DEVICE,
                device: from,
                pitch_bytes,
                height,
                ..CopyEnd::default()
            },
            to: CopyEnd { memory_type: api::MEMORY_ARRAY, array, ..CopyEnd::default() },
            extent: [pitch_bytes, height, depth.max(1)],
        };
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemcpy3DAsync_v2(&copy, self.stream_for(&current, [array, from])?)) }
    }

    /// A texture object, which must not outlive `self`.
    ///
    /// # Safety
    /// The resource is this handle's, and is live whenever the texture is read.
    pub unsafe fn create_texture(
        &self,
        resource: &ResourceDescription,
        description: &TextureDescription,
    ) -> Result<Owned> {
        let _current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe {
            own!(
                self.context,
                cuTexObjectCreate(resource, description, ptr::null()),
                cuTexObjectDestroy
            )
        }
    }
}
