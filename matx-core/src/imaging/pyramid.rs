//! Halving and doubling an image, for Gaussian and Laplacian pyramids.

use super::separable::{kind, weighted};
use super::{Border, Pixel, images};
use crate::engine::{Access, ByLane, Check, Cursor, Depth, Lanes, Mode, Strided, global};
use crate::error::Result;
use crate::nodes::sized;
use crate::{Op, Operand, Rank, Visitor, ensure};

const BINOMIAL: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

/// An image with a row and a column of zeros after each of its own, to this shape.
#[derive(Clone, Copy)]
struct Spaced<O: Op> {
    image: O,
    shape: O::Rank,
}

impl<O: Op<Item: Pixel>> Spaced<O> {
    const ROWS: usize = O::Rank::N.wrapping_sub(2);

    #[inline(always)]
    fn halved(index: O::Rank) -> O::Rank {
        Rank::from_fn(|k| if k < Self::ROWS { index[k] } else { index[k] / 2 })
    }

    /// A run of the CPU, if the image is in memory that has packed rows.
    ///
    /// # Safety
    /// The run is within the shape, and starts at an even column.
    #[inline(always)]
    unsafe fn run<M: Mode>(&self, first: O::Rank) -> Option<Lanes<O::Item, M>> {
        let memory = self.image.memory(Check::NEW).filter(|memory| memory.alignment() != 0)?;
        let (mut lanes, _) = (
            Lanes::<O::Item, M>::from_fn(|_| Pixel::from_channels(|_| 0.into())),
            memory.shape_here(),
        );
        if first[Self::ROWS] % 2 == 0 {
            let from = global(memory.layout.locate(Self::halved(first))[0]).cast::<O::Item>();
            for pair in 0..M::LANES / 2 {
                // SAFETY: the pixel is within the image.
                unsafe {
                    lanes.slot(2 * pair).write(Strided::<_, O::Rank>::read(from.add(pair)));
                    lanes.slot(2 * pair + 1).write(Pixel::from_channels(|_| 0.into()));
                }
            }
        }
        Some(lanes)
    }
}

impl<O: Op<Item: Pixel>> Op for Spaced<O> {
    type Item = O::Item;
    type Rank = O::Rank;

    #[inline(always)]
    fn size(&self) -> O::Rank {
        self.shape
    }

    #[inline(always)]
    fn eval(&self, index: O::Rank) -> O::Item {
        match (index[Self::ROWS] | index[Self::ROWS + 1]) % 2 {
            0 => self.image.eval(Self::halved(index)),
            _ => Pixel::from_channels(|_| 0.into()),
        }
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.image);
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item> {
        // Only a window reads this, and so at its own shape.
        let own = |lane| O::Rank::from_fn(|k| cursor.index(lane).on(k));
        let run = if const { matches!(M::ACCESS, Access::Host) } {
            // SAFETY: runs start at multiples of their length, and the caller promises the rest.
            unsafe { self.run::<M>(own(0)) }
        } else {
            None
        };
        let lanes = match run {
            Some(lanes) => lanes,
            None => Lanes::<_, M>::from_fn(|lane| self.eval(own(lane))),
        };
        #[inline(always)]
        // SAFETY: the caller asks only for lanes of `M`.
        move |lane| unsafe { lanes.get(lane) }
    }
}

kind!(Down, "pyr_down", 2);
kind!(Up, "pyr_up");

/// OpenCV's `pyrDown`: every other row and column of a 5×5 Gaussian blur. Odd lengths round up.
///
/// ```
/// use matx::imaging::{pyr_down, pyr_up};
/// use matx::prelude::*;
///
/// let x = matx::full([5, 8], 7.0f32).to_tensor()?;
/// let half = pyr_down(&x)?.to_tensor()?;
/// assert_eq!(half.shape(), [3, 4]);
/// assert_eq!((&x - pyr_up(&half, [5, 8])?).to_vec()?, [0.0; 40]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the image has no shape of its own.
pub fn pyr_down<P: Pixel, X: Operand<Item = P>>(image: X) -> Result<images!(P, X)> {
    weighted::<Down, P, _, _, _, _>(image.node(), (BINOMIAL, BINOMIAL), Border::Mirror)
}

/// OpenCV's `pyrUp`, to a `[height, width]` that [`pyr_down`] would take to this image's.
///
/// # Errors
/// Unless each of those is twice the image's, or one less.
pub fn pyr_up<P: Pixel, X: Operand<Item = P>>(image: X, size: [usize; 2]) -> Result<images!(P, X)> {
    let ((image, from), rows) = (sized(image)?, X::Shape::N.wrapping_sub(2));
    let own = [from.on(rows), from.on(rows.wrapping_add(1))];
    ensure!(size.map(|len| len.div_ceil(2)) == own, "`pyr_up` cannot double {own:?} to {size:?}");
    let shape = X::Shape::from_fn(|k| if k < rows { from[k] } else { size[k - rows] });
    // An axis of one pixel has no zeros to make up for.
    let weights =
        size.map(|len| BINOMIAL.map(|weight| if len > 1 { 2.0 * weight } else { weight }));
    weighted::<Up, P, _, _, _, _>(Spaced { image, shape }, weights.into(), Border::Mirror)
}
