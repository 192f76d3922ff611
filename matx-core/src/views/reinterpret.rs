//! Reading the same bytes as another element type.

use super::Layout;
use crate::element::Element;
use crate::engine::Strided;
use crate::ensure;
use crate::error::Result;
use crate::rank::Rank;

impl<T: Element, R: Rank> Strided<T, R> {
    /// The same bytes as elements of type `U`, with the last axis scaled to match.
    ///
    /// # Errors
    /// If rows are not contiguous, do not hold a whole number of `U`, or are not aligned for it.
    pub fn reinterpret<U: Element>(self) -> Result<Strided<U, R>> {
        const {
            assert!(
                T::PLAIN && U::PLAIN && size_of::<U>() > 0,
                "only numbers, and arrays and `#[repr(C)]` structs of them with no padding, \
                 can be reinterpreted"
            );
        }
        let Layout { origin: [origin], mut shape, mut strides } = self.layout;
        let (from, to, name) = (size_of::<T>(), size_of::<U>(), core::any::type_name::<U>());
        if from != to {
            ensure!(R::N > 0, "cannot read a scalar of {from} bytes as `{name}`, which has {to}");
            let last = R::N - 1;
            ensure!(
                shape[last] <= 1 || shape.as_ref().contains(&0) || strides[last] == [from],
                "cannot read elements {} bytes apart as `{name}`: the last axis must be contiguous",
                strides[last][0] as isize
            );
            let row_bytes = shape[last].saturating_mul(from);
            ensure!(
                row_bytes.is_multiple_of(to),
                "rows of {row_bytes} bytes do not divide into `{name}`, which has {to}"
            );
            (shape[last], strides[last]) = (row_bytes / to, [to]);
            crate::shape::count(shape)?;
        }
        let starts =
            (0..R::N).filter(|&k| shape[k] > 1).fold(origin, |bits, k| bits | strides[k][0]);
        ensure!(
            shape.as_ref().contains(&0) || starts.is_multiple_of(align_of::<U>()),
            "`{name}` needs an alignment of {} bytes, but these elements have only {}",
            align_of::<U>(),
            1usize << starts.trailing_zeros()
        );
        Ok(self.with_layout(Layout { origin: [origin], shape, strides }))
    }
}
