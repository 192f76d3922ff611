//! Computing several expressions at once, into new memory.

use std::mem::offset_of;

use matx_core::engine::Measured;
use matx_core::{Element, Op, Operand, Rank};

use super::evaluate::{NoAxes, device_of, through_mailbox};
use crate::error::Result;
use crate::tensor::TensorOf;

/// A tuple of two to four operands of one rank, as one run. Reductions over the same axes share a pass.
///
/// ```
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 2], vec![3.0f32, 1., 4., 2.])?;
/// assert_eq!((x.min(), x.max(), x.argmax()).item()?, (1.0, 4.0, 2));
/// let (means, spreads) = (x.mean().axis(0), x.std().axis(0)).to_tensor()?;
/// assert_eq!((means.to_vec()?, spreads.to_vec()?), (vec![3.5, 1.5], vec![0.5, 0.5]));
/// # Ok::<(), matx::Error>(())
/// ```
pub trait Together {
    /// Their rank.
    type Rank: Rank;
    /// An item of each.
    type Items;
    /// A tensor for each.
    type Tensors;

    /// The one element of each. It waits for queued work.
    ///
    /// # Errors
    /// As for [`Reduce::item`](crate::Reduce::item).
    fn item(self) -> Result<Self::Items>
    where
        Self::Rank: NoAxes;

    /// A new tensor for each, of the shape that they all broadcast to.
    ///
    /// # Errors
    /// As for [`Evaluate::to_tensor`](crate::Evaluate::to_tensor).
    fn to_tensor(self) -> Result<Self::Tensors>;
}

macro_rules! tuples {
    ($(($($member:ident $k:tt)*))*) => {$(
        impl<R: Rank, $($member: Operand<Item: Element, Shape = R>),*> Together for ($($member,)*) {
            type Rank = R;
            type Items = ($($member::Item,)*);
            type Tensors = ($(TensorOf<$member::Item, R>,)*);

            fn item(self) -> Result<Self::Items> {
                let nodes = ($(self.$k.node(),)*);
                let op = Measured::whole(nodes)?;
                // SAFETY: each part is at its offset in the tuple.
                let answer = unsafe {
                    through_mailbox(&device_of(op)?, op, |slot| ($(slot.part::<$member::Item, R>(offset_of!(Self::Items, $k)),)*))
                };
                answer.unwrap_or_else(|| {
                    let tensors = ($(nodes.$k.expr(),)*).to_tensor()?;
                    Ok(($(tensors.$k.to_vec()?[0],)*))
                })
            }

            fn to_tensor(self) -> Result<Self::Tensors> {
                let op = Measured::whole(($(self.$k.node(),)*))?;
                let device = device_of(op)?;
                // A kernel that panics zeroes only one stretch of memory.
                let tensors = ($(TensorOf::<$member::Item, R>::zeros_on(&device, op.shape())?,)*);
                // SAFETY: the tensors are new.
                unsafe { super::run(&device, ($(tensors.$k.strided(),)*), op, 0..0)? };
                Ok(tensors)
            }
        }
    )*};
}
tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));
