//! Weighted sums of whole windows.

use core::marker::PhantomData;

use super::filter::{add_tap, is_finite};
use super::{Border, Channel, Pixel, images};
use crate::engine::{Lanes, Mode};
use crate::error::Result;
use crate::windows::{Form, Neighbourhood, Plain, Taps, Windowed};
use crate::{Operand, repeat};

/// A weight for each place in a window.
pub(super) trait Grid: Copy + Send + Sync {
    const NAME: &'static str;
    /// Its size, unless only a run knows that.
    const SIZE: Option<[usize; 3]>;

    fn size(&self) -> [usize; 3];

    fn weight(&self, row: usize, column: usize) -> f32;
}

impl<const H: usize, const W: usize> Grid for [[f32; W]; H] {
    const NAME: &'static str = "convolve";
    const SIZE: Option<[usize; 3]> = Some([1, H, W]);

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        [1, H, W]
    }

    #[inline(always)]
    fn weight(&self, row: usize, column: usize) -> f32 {
        self.get(row).and_then(|row| row.get(column)).copied().unwrap_or(0.0)
    }
}

/// From pixels `P` to pixels `Q`, which have as many channels.
#[derive(Clone, Copy)]
pub(super) struct Correlation<P, Q, G>(G, PhantomData<(P, Q)>);

impl<P, Q, G> Correlation<P, Q, G> {
    pub fn by(grid: G) -> Plain<Self> {
        Plain(Correlation(grid, PhantomData))
    }
}

impl<P: Pixel, Q: Pixel, G: Grid> Neighbourhood for Correlation<P, Q, G> {
    type In = P;
    type Out = Q;
    const NAME: &'static str = G::NAME;
    const FORM: Form = match G::SIZE {
        Some(size) => Form::fixed(2, size, size_of::<P>()),
        None => Form::SIZED,
    };
    const WORKS_ALONE: bool = true;

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        self.0.size()
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<P, M>) -> Lanes<Q, M> {
        let ([_, height, width], mut sums) = (self.0.size(), Sums::<M>::new());
        let mut add = crate::windows::inlined(
            #[inline(always)]
            |row: usize, column: usize| {
                let weight = self.0.weight(row, column);
                sums.update::<P>(
                    #[inline(always)]
                    |lane, k, sum| {
                        // SAFETY: the place is within the window.
                        let tap = unsafe { taps.get(lane, [0, row, column]) }.channel(k).to_f32();
                        add_tap(const { is_finite::<P>() }, sum, weight, tap)
                    },
                );
            },
        );
        if const { Self::FORM.is_unrolled() } {
            repeat!(Self::FORM.unrolled_taps(), |k| add(k / width, k % width));
        } else {
            crate::windows::sweep([height, width], add);
        }
        // SAFETY: the lanes are those of `M`.
        Lanes::from_fn(
            #[inline(always)]
            |lane| unsafe { sums.pixel(lane) },
        )
    }

    #[inline(always)]
    fn alone(&self, tap: impl Fn([usize; 3]) -> P) -> Q {
        let ([_, height, width], mut sum) = (self.0.size(), P::Float::from_channels(|_| 0.0));
        crate::windows::sweep([height, width], |row, column| {
            let (weight, tap) = (self.0.weight(row, column), tap([0, row, column]).to_float());
            sum = Pixel::from_channels(|k| {
                add_tap(is_finite::<P>(), sum.channel(k), weight, tap.channel(k))
            });
        });
        Q::from_channels(|k| Channel::from_f32(sum.channel(k)))
    }
}

/// A float for each channel of each lane. Those of a channel lie together, as vectors need.
pub(super) struct Sums<M: Mode>([Lanes<f32, M>; 4]);

impl<M: Mode> Sums<M> {
    #[inline(always)]
    pub fn new() -> Self {
        let zeros = crate::windows::inlined(
            #[inline(always)]
            || {
                Lanes::from_fn(
                    #[inline(always)]
                    |_| 0.0,
                )
            },
        );
        Sums([zeros(), zeros(), zeros(), zeros()])
    }

    /// Replaces each by `f` of its lane, its channel and itself.
    #[inline(always)]
    pub fn update<P: Pixel>(&mut self, f: impl Fn(usize, usize, f32) -> f32) {
        const { assert!(P::CHANNELS <= 4, "a pixel has at most four channels") };
        repeat!(P::CHANNELS, |k| self.0[k % 4].update(
            #[inline(always)]
            |lane, sum| f(lane, k, sum)
        ));
    }

    /// That of a lane's channel.
    ///
    /// # Safety
    /// The lane is one of `M`.
    #[inline(always)]
    pub unsafe fn get(&self, lane: usize, k: usize) -> f32 {
        // SAFETY: promised by the caller.
        unsafe { self.0[k % 4].get(lane) }
    }

    /// The pixel nearest to a lane's.
    ///
    /// # Safety
    /// The lane is one of `M`.
    #[inline(always)]
    pub unsafe fn pixel<Q: Pixel>(&self, lane: usize) -> Q {
        // SAFETY: promised by the caller.
        Q::from_channels(
            #[inline(always)]
            |k| Channel::from_f32(unsafe { self.get(lane, k) }),
        )
    }
}

/// OpenCV's `filter2D`: each pixel is the weighted sum of those under the kernel, whose element
/// `[H / 2][W / 2]` lies on it. As there, the kernel is not mirrored, and integers saturate.
///
/// ```
/// use matx::imaging::{Clamp, convolve};
/// use matx::prelude::*;
///
/// let ramp = Tensor::from_vec([1, 4], vec![0.0f32, 1., 4., 9.])?;
/// assert_eq!(convolve(&ramp, [[-1.0, 0.0, 1.0]], Clamp)?.to_vec()?, [1., 4., 8., 5.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// It takes `H * W` steps for each pixel. If the kernel is a product of a column and a row, use
/// [`separable`](super::separable()).
///
/// # Errors
/// If the kernel is empty, or has more than [`MOST_TAPS`](crate::windows::MOST_TAPS) weights.
pub fn convolve<
    P: Pixel,
    X: Operand<Item = P>,
    B: Into<Border<P>>,
    const H: usize,
    const W: usize,
>(
    image: X,
    kernel: [[f32; W]; H],
    border: B,
) -> Result<images!(P, X)> {
    // SAFETY: the window takes whole pixels, and gives whole ones.
    unsafe {
        Windowed::<_, P, _>::over(image.node(), border.into(), Correlation::<P, P, _>::by(kernel))
    }
}
