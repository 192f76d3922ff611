//! How far down a tree the lanes of its operands are handed up unevaluated.
//!
//! The type that a node's `lanes` returns holds those of its operands, and rustc gives up on such a
//! type about 20 nodes deep. So every 16th level is evaluated into an array, which ends the type.

use core::marker::PhantomData;

use super::{ByLane, Check, Cursor, Lanes, Mode};
use crate::op::Op;
use crate::rank::Rank;
use crate::stages::Siblings;

/// The levels that are left, as a type.
pub trait Depth {
    /// The lanes of an operand of a node at this depth.
    ///
    /// # Safety
    /// As for `Op::lanes`.
    unsafe fn operand<O: Op, R: Rank, M: Mode>(
        op: &O,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item>;

    /// `Op::siblings` of an operand of a node at this depth. Those below the last level get passes of their own.
    fn siblings<O: Op>(op: &O, list: impl Siblings) -> impl Siblings;
}

/// The last level.
pub struct Floor;

/// One level above `D`.
pub struct Above<D>(PhantomData<D>);

type Four<D> = Above<Above<Above<Above<D>>>>;

/// The depth of a root.
pub type Top = Four<Four<Four<Above<Above<Above<Floor>>>>>>;

impl<D: Depth> Depth for Above<D> {
    #[inline(always)]
    unsafe fn operand<O: Op, R: Rank, M: Mode>(
        op: &O,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item> {
        // SAFETY: promised by the caller.
        unsafe { op.lanes::<R, M, D>(cursor) }
    }

    fn siblings<O: Op>(op: &O, list: impl Siblings) -> impl Siblings {
        op.siblings::<D>(list, Check::NEW)
    }
}

impl Depth for Floor {
    #[inline(always)]
    unsafe fn operand<O: Op, R: Rank, M: Mode>(
        op: &O,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item> {
        // SAFETY: promised by the caller.
        let values = Lanes::<O::Item, M>::of(unsafe { op.lanes::<R, M, Top>(cursor) });
        #[inline(always)]
        // SAFETY: the caller asks only for lanes of `M`.
        move |lane| unsafe { values.get(lane) }
    }

    fn siblings<O: Op>(_: &O, list: impl Siblings) -> impl Siblings {
        list
    }
}
