//! Searches and comparisons, which stop once they know the answer.

use std::fmt::Debug;

use matx_core::engine::{Measured, Source};
use matx_core::math::{Cast, Close};
use matx_core::nodes::{gather, sized};
use matx_core::{Element, Elementwise, Expr, Op, Operand, Rank, Tolerance, apply, shape};
use matx_gpu_kernels::flags::Flags;
use matx_gpu_kernels::search::search;

use super::cpu;
use crate::algorithms::assign::{self, Evaluate};
use crate::device::Device;
use crate::error::Result;
use matx_core::reducers::Sum;
use matx_core::stages::Reduced;

/// Searches in, and comparisons of, `&Tensor`, views and expressions. Each waits for its answer.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 2], vec![1.0f32, 7., 7., 2.])?;
/// assert_eq!(b.find(7.0)?, Some([0, 1]));
/// assert!(b.equals(b.t())?);
/// assert!(b.allclose(&b + 1e-6, matx::Tolerance::default())?);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// Each fails as [`Evaluate::to_vec`] does.
pub trait Compare: Operand {
    /// The index of the first item, in row-major order, that is true or not zero.
    fn find_nonzero(self) -> Result<Option<Self::Shape>>
    where
        Self::Item: Cast<bool>,
    {
        let mask = Measured::whole(self.cast::<bool>().0)?;
        first_of(mask, mask.shape())
    }

    /// The index of the first item, in row-major order, that equals `value`.
    fn find(self, value: Self::Item) -> Result<Option<Self::Shape>>
    where
        Self::Item: Element + PartialEq,
    {
        let mask = Measured::whole(apply(move |item| item == value, Expr(self.node())).0)?;
        first_of(mask, mask.shape())
    }

    /// Whether some item equals `value`.
    fn contains(self, value: Self::Item) -> Result<bool>
    where
        Self::Item: Element + PartialEq,
    {
        Ok(self.find(value)?.is_some())
    }

    /// Whether the shapes are the same, and all items equal. NaN equals nothing: for that, use
    /// [`allclose`](Self::allclose) with `Tolerance::EXACT.equal_nan()`.
    fn equals(self, other: impl Operand<Item = Self::Item>) -> Result<bool>
    where
        Self::Item: PartialEq,
    {
        let ((a, shape), (b, others)) = (sized(self)?, sized(other)?);
        Ok(shape.as_ref() == others.as_ref() && first(Expr(a).ne(Expr(b)).0, shape)?.is_none())
    }

    /// The opposite of [`equals`](Self::equals).
    fn not_equals(self, other: impl Operand<Item = Self::Item>) -> Result<bool>
    where
        Self::Item: PartialEq,
    {
        Ok(!self.equals(other)?)
    }

    /// Whether the shapes are the same, and each item is within `tolerance` of the other's.
    fn allclose(self, other: impl Operand<Item = Self::Item>, tolerance: Tolerance) -> Result<bool>
    where
        Self::Item: Close,
    {
        let ((a, shape), (b, others)) = (sized(self)?, sized(other)?);
        Ok(shape.as_ref() == others.as_ref() && first(apart(a, b, tolerance), shape)?.is_none())
    }
}

impl<X: Operand> Compare for X {}

fn apart<A: Op<Item: Close>, B: Op<Item = A::Item>>(
    a: A,
    b: B,
    tolerance: Tolerance,
) -> impl Op<Item = bool> {
    apply(move |(a, b): (A::Item, A::Item)| !a.is_close(b, tolerance), (Expr(a), Expr(b))).0
}

/// The first index of `shape` at which `mask` is true.
fn first<R: Rank>(mask: impl Op<Item = bool>, shape: R) -> Result<Option<R>> {
    first_of(Measured::new(mask)?, shape)
}

fn first_of<R: Rank>(op: Measured<impl Op<Item = bool>>, shape: R) -> Result<Option<R>> {
    let (mut mask, reads) = Source::to(op, shape)?;
    let device = Device::of(reads.homes)?;
    // SAFETY: the device holds the mask, and the mailbox is ours until the stream has drained.
    let position = unsafe {
        let _plan = super::prepared(&device, &op, &mut mask)?;
        match device.gpu() {
            _ if shape.as_ref().contains(&0) => None,
            None => cpu::first(&mask)?,
            Some(gpu) => {
                let mailbox = gpu.mailbox()?;
                let searched = device.ask(gpu, &mailbox, |run| {
                    search(run, Flags::new(mask), mailbox.word(), mailbox.slot())
                });
                if mailbox.read::<bool>() {
                    gpu.copy(mailbox.slot(), mailbox.word(), size_of::<u64>())?;
                    gpu.zero(mailbox.word(), size_of::<u64>())?;
                    gpu.wait()?;
                }
                searched?;
                Some(mailbox.read::<u64>()).filter(|&best| best != 0).map(|best| !best as usize)
            }
        }
    };
    Ok(position.map(|position| shape::unravel(position, shape)))
}

/// The item of `op` at one index.
pub(crate) fn item_at<O: Op<Item: Element>>(op: O, index: O::Rank) -> Result<O::Item> {
    Ok(gather("item", (op,), [], move |(op,), []| op.eval(index)).to_vec()?[0])
}

/// What [`assert_close!`] says of two operands, if they are not close.
#[doc(hidden)]
pub fn mismatch<A, B>(left: A, right: B, tolerance: Tolerance) -> Result<Option<String>>
where
    A: Operand<Item: Element + Close + Debug>,
    B: Operand<Item = A::Item, Shape = A::Shape>,
{
    let ((a, shape), (b, others)) = (sized(left)?, sized(right)?);
    if shape != others {
        return Ok(Some(format!("the shapes are {shape:?} and {others:?}")));
    }
    let Some(index) = first(apart(a, b, tolerance), shape)? else { return Ok(None) };
    Ok(Some(format!(
        "{} of {} items differ, the first at {index:?}: {:?} and {:?}",
        assign::item(Reduced::all(apart(a, b, tolerance), Sum).0)?,
        shape::count(shape)?,
        item_at(a, index)?,
        item_at(b, index)?,
    )))
}

/// Panics unless two operands have one shape and are close, by a [`Tolerance`] or the default one.
/// The message has the number of items that differ, and the first of them.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2], vec![2.0f32, 3.0])?;
/// matx::assert_close!(b.sqrt() * b.sqrt(), &b);
/// matx::assert_close!(&b + 0.01, &b, matx::Tolerance::new(0.0, 0.1));
/// # Ok::<(), matx::Error>(())
/// ```
#[macro_export]
macro_rules! assert_close {
    ($left:expr, $right:expr $(,)?) => {
        $crate::assert_close!($left, $right, $crate::Tolerance::default())
    };
    ($left:expr, $right:expr, $tolerance:expr $(,)?) => {{
        let outcome = $crate::mismatch($left, $right, $tolerance);
        if let Some(why) = outcome.unwrap_or_else(|error| Some(error.to_string())) {
            panic!("`{}` is not close to `{}`: {why}", stringify!($left), stringify!($right));
        }
    }};
}
