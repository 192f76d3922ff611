//! Images and video: samplers, hardware textures, warps and colour conversion. All of it is lazy.
//!
//! An image is a tensor of shape `[height, width]` whose elements are pixels, such as `[u8; 3]`.

mod texture;
mod texture_sampler;

pub use matx_core::imaging::*;
pub use texture::Texture;
pub use texture_sampler::TextureSampler;
