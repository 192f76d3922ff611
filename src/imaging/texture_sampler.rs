//! Reading a texture from an expression.

use matx_core::engine::{Home, fault, here, on_gpu, reading};
use matx_core::imaging::{Border, Channel, Filter, Pixel, Sample, Sampler, interpolate, limited};
use matx_core::nodes::Inputs;
use matx_core::{Rank, View, Visitor};
use matx_gpu_kernels::intrinsics::tex;

/// A borrowed [`Texture`](super::Texture). It is `Copy`, so a `move` closure can capture it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TextureSampler<'a, P, F, const N: usize>
where
    [usize; N]: Rank,
{
    pub(super) imitation: Sampler<View<'a, P, N>, F, Border<P>, N>,
    pub(super) filter: F,
    pub(super) home: Home,
    /// That of its array, or of the tensor that it lies over. It follows `home`, as [`reading`] needs.
    pub(super) key: usize,
    pub(super) handle: usize,
    /// From pixels to the texture's own coordinates.
    pub(super) scales: [f32; N],
}

impl<P: Pixel, F: Copy + Send + Sync, const N: usize> TextureSampler<'_, P, F, N>
where
    [usize; N]: Rank,
{
    /// # Safety
    /// This runs on the GPU handle of the texture.
    #[inline(always)]
    unsafe fn read(&self, at: [f32; N]) -> P::Float {
        // The hardware has pixel centres at halves, and `x` first. A line is an image with one row.
        let mut point = [0.5; 3];
        for k in 0..N {
            point[N - 1 - k] = at[k].mul_add(self.scales[k], 0.5 * self.scales[k]);
        }
        Pixel::from_channels(
            #[inline(always)]
            |k| {
                // SAFETY: the texture is borrowed, and has these axes.
                let value = unsafe { tex(reading(self.handle, self.key), k, point, N == 3) };
                P::Channel::MAX.map_or(value, |max| value * max)
            },
        )
    }
}

impl<P: Pixel, F: Copy + Send + Sync, const N: usize> Inputs for TextureSampler<'_, P, F, N>
where
    [usize; N]: Rank,
{
    fn visit(&self, visitor: &mut impl Visitor) {
        // On a GPU the view may have no memory behind it, so it is shown as an empty one.
        let raw = matx_core::views::Layout::packed(align_of::<P>(), [0], size_of::<P>());
        // SAFETY: it has no elements.
        visitor.visit(&unsafe {
            View::<P, 1>::from_strided(matx_core::engine::Strided::new(raw, self.home))
        });
    }
}

impl<P: Pixel, F: Into<Filter> + Copy + Send + Sync, const N: usize> Sample<N>
    for TextureSampler<'_, P, F, N>
where
    [usize; N]: Rank,
{
    type Pixel = P;
    const IS_TEXTURE: bool = true;

    #[inline(always)]
    fn shape(&self) -> [usize; N] {
        self.imitation.shape()
    }

    #[inline(always)]
    fn is_nearest(&self) -> bool {
        self.imitation.is_nearest()
    }

    #[inline(always)]
    #[track_caller]
    fn sample(&self, mut at: [f32; N]) -> P::Float {
        if self.home != here() {
            fault::wrong_side(self.home);
        }
        let filter = self.filter.into();
        if !on_gpu() {
            return self.imitate(at);
        }
        // SAFETY: this is the texture's home.
        unsafe {
            if filter != Filter::Linear {
                let value = interpolate(
                    filter,
                    at,
                    |_, position| position as f32,
                    #[inline(always)]
                    |taps| self.read(taps),
                );
                return Pixel::from_channels(|k| value.channel(k));
            }
            at.iter_mut().for_each(|coordinate| *coordinate = limited(*coordinate));
            self.read(at)
        }
    }
}

impl<P: Pixel, F: Into<Filter> + Copy + Send + Sync, const N: usize> TextureSampler<'_, P, F, N>
where
    [usize; N]: Rank,
{
    /// What the hardware would give, on the CPU.
    #[inline(never)]
    fn imitate(&self, at: [f32; N]) -> P::Float {
        let is_coarse = self.filter.into() == Filter::Linear;
        crate::device::cpu::vectors::fused(
            at,
            #[inline(always)]
            |at| {
                let coarse = |k: usize| (at[k] * 256.0).round() / 256.0;
                self.imitation.sample(if is_coarse { std::array::from_fn(coarse) } else { at })
            },
        )
    }
}
