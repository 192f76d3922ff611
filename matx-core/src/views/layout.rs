//! The algebra of strided views, written once for memory and for expressions.

use super::slice::{Picked, Slice};
use crate::ensure;
use crate::error::{Result, ShapeError};
use crate::rank::{Larger, Rank, Smaller};
use crate::shape::{self, Int};

/// An affine map from the indices of a shape to coordinates of rank `S`.
///
/// For memory, the one coordinate is an address. For an expression, the coordinates are the index
/// at which it is read. Arithmetic wraps, so a negative stride is its two's complement.
#[derive(Clone, Copy)]
pub struct Layout<S: Rank, R: Rank> {
    /// The coordinates of the first index.
    pub origin: S,
    /// The length of each axis.
    pub shape: R,
    /// How the coordinates change with a step along each axis.
    pub strides: R::Of<S>,
}

#[inline(always)]
fn add_scaled<S: Rank>(to: S, stride: S, steps: usize) -> S {
    S::from_fn(|k| to[k].wrapping_add(stride[k].wrapping_mul(steps)))
}

impl<R: Rank> Layout<R, R> {
    pub(crate) fn identity(shape: R) -> Self {
        Layout { origin: R::ZERO, shape, strides: R::each(|k| R::ZERO.with(k, 1)) }
    }
}

impl<R: Rank> Layout<[usize; 1], R> {
    /// Packed row-major memory at `address`, whose size in bytes fits `isize`.
    pub fn packed(address: usize, shape: R, element_bytes: usize) -> Self {
        let span = |bytes: usize, &len: &usize| bytes.wrapping_mul(len.max(1));
        let strides = R::each(|k| [shape.as_ref()[k + 1..].iter().fold(element_bytes, span)]);
        Layout { origin: [address], shape, strides }
    }

    /// Whether elements of this size follow each other in row-major order, with no gaps.
    pub fn is_packed(&self, element_bytes: usize) -> bool {
        let (Layout { shape, strides, .. }, mut span) = (*self, element_bytes);
        shape.as_ref().contains(&0)
            || (0..R::N).rev().all(|k| {
                let follows = shape[k] == 1 || strides[k] == [span];
                span = span.wrapping_mul(shape[k]);
                follows
            })
    }

    /// The strides, in bytes.
    pub fn byte_strides(&self) -> R::Of<isize> {
        R::each(|k| self.strides[k][0] as isize)
    }

    /// The same elements in another shape, if strides can express that.
    pub fn restrided<Q: Rank>(&self, shape: Q) -> Option<Layout<[usize; 1], Q>> {
        let strides = shape::restride(self.shape, self.byte_strides(), shape)?;
        Some(Layout { origin: self.origin, shape, strides: Q::each(|k| [strides[k] as usize]) })
    }

    /// The same elements in another shape, of which one length may be -1.
    ///
    /// # Errors
    /// If the number of elements differs, or strides cannot express the new shape.
    pub fn reshaped<const N: usize>(
        &self,
        shape: [impl Int; N],
    ) -> Result<Layout<[usize; 1], [usize; N]>>
    where
        [usize; N]: Rank,
    {
        let shape = shape::infer(shape, shape::count(self.shape)?)?;
        self.restrided(shape).ok_or_else(|| {
            ShapeError::new(format_args!(
                "shape {:?} with byte strides {:?} cannot become {shape:?} without a copy",
                self.shape,
                self.byte_strides().as_ref()
            ))
        })
    }
}

impl<S: Rank, R: Rank> Layout<S, R> {
    /// The coordinates of an index.
    #[inline(always)]
    pub fn locate(&self, index: R) -> S {
        let mut at = self.origin;
        for k in 0..R::N {
            at = add_scaled(at, self.strides[k], index[k]);
        }
        at
    }

    fn axis(&self, k: usize) -> (usize, S) {
        (self.shape[k], self.strides[k])
    }

    /// A layout from the same origin, with this length and stride on each axis.
    fn with_axes<Q: Rank>(&self, f: impl FnMut(usize) -> (usize, S)) -> Layout<S, Q> {
        let axes = Q::each(f);
        Layout {
            origin: self.origin,
            shape: Q::from_fn(|k| axes[k].0),
            strides: Q::each(|k| axes[k].1),
        }
    }

    pub(crate) fn reversed_axes(&self) -> Self {
        self.with_axes(|k| self.axis(R::N - 1 - k))
    }

    /// Axis `k` of the result is axis `order[k]`. `order` is a permutation.
    pub fn permuted(&self, order: R) -> Self {
        self.with_axes(|k| self.axis(order[k]))
    }

    pub(crate) fn flipped(mut self, axis: impl Int) -> Result<Self> {
        let k = shape::axis(axis, R::N)?;
        self.origin = add_scaled(self.origin, self.strides[k], self.shape[k].saturating_sub(1));
        self.strides[k] = add_scaled(S::ZERO, self.strides[k], usize::MAX);
        Ok(self)
    }

    pub(crate) fn narrowed(
        mut self,
        axis: impl Int,
        range: core::ops::Range<usize>,
    ) -> Result<Self> {
        let k = shape::axis(axis, R::N)?;
        ensure!(
            range.start <= range.end && range.end <= self.shape[k],
            "{range:?} is not within axis {k} of shape {:?}",
            self.shape
        );
        (self.origin, self.shape[k]) =
            (add_scaled(self.origin, self.strides[k], range.start), range.len());
        Ok(self)
    }

    /// `Q` is `R` less one for each of `slices` that is a single position.
    pub(crate) fn sliced<Q: Rank>(mut self, slices: &[Slice]) -> Result<Layout<S, Q>> {
        ensure!(
            slices.len() <= R::N,
            "{} slices are too many for shape {:?}",
            slices.len(),
            self.shape
        );
        let mut kept = R::each(|_| true);
        for (k, slice) in slices.iter().enumerate() {
            let Picked { first, len, step } = slice.pick(k, self.shape[k])?;
            self.origin = add_scaled(self.origin, self.strides[k], first);
            self.strides[k] = add_scaled(S::ZERO, self.strides[k], step as usize);
            self.shape[k] = len.unwrap_or(1);
            kept[k] = len.is_some();
        }
        let mut axes = (0..R::N).filter(|&k| kept[k]).map(|k| self.axis(k));
        Ok(self.with_axes(|_| axes.next().unwrap_or((1, S::ZERO))))
    }

    pub(crate) fn squeezed(&self, axis: impl Int) -> Result<Layout<S, Smaller<R>>> {
        let gone = shape::axis(axis, R::N)?;
        ensure!(
            self.shape[gone] == 1,
            "cannot squeeze axis {gone} of shape {:?}: its length is not 1",
            self.shape
        );
        Ok(self.with_axes(|k| self.axis(k + usize::from(k >= gone))))
    }

    pub(crate) fn unsqueezed(&self, position: impl Int) -> Result<Layout<S, Larger<R>>> {
        let new = shape::insert_position(position, R::N)?;
        Ok(self.with_axes(|k| {
            if k == new { (1, S::ZERO) } else { self.axis(k - usize::from(k > new)) }
        }))
    }

    pub(crate) fn diagonal(mut self, offset: impl Int) -> Result<Layout<S, Smaller<R>>> {
        ensure!(R::N >= 2, "shape {:?} has no diagonal: it needs two axes", self.shape);
        let (rows, columns) = (R::N - 2, R::N - 1);
        let shifted = if offset.wide() < 0 { rows } else { columns };
        let skip = offset.wide().unsigned_abs().min(self.shape[shifted] as u128) as usize;
        self.origin = add_scaled(self.origin, self.strides[shifted], skip);
        self.shape[shifted] -= skip;
        let len = self.shape[rows].min(self.shape[columns]);
        let stride = add_scaled(self.strides[rows], self.strides[columns], 1);
        Ok(self.with_axes(|k| if k == rows { (len, stride) } else { self.axis(k) }))
    }

    pub(crate) fn windows(
        &self,
        axis: impl Int,
        len: usize,
        hop: usize,
    ) -> Result<Layout<S, Larger<R>>> {
        let (along, last) = (shape::axis(axis, R::N)?, shape::insert_position(-1, R::N)?);
        let (total, stride) = self.axis(along);
        ensure!(hop > 0, "windows need a hop of at least 1");
        ensure!(
            len <= total,
            "windows of length {len} do not fit axis {along} of shape {:?}",
            self.shape
        );
        let layout = self.with_axes(|k| match k {
            _ if k == along => ((total - len) / hop + 1, add_scaled(S::ZERO, stride, hop)),
            _ if k == last => (len, stride),
            _ => self.axis(k),
        });
        shape::count(layout.shape).map(|_| layout)
    }

    pub(crate) fn broadcast_to<Q: Rank>(&self, to: Q) -> Result<Layout<S, Q>> {
        shape::count(to)?;
        shape::check_broadcasts_to(self.shape.as_ref(), to.as_ref())?;
        Ok(self.with_axes(|k| match (k + R::N).checked_sub(Q::N) {
            Some(own) if self.shape[own] == to[k] => self.axis(own),
            _ => (to[k], S::ZERO),
        }))
    }
}
