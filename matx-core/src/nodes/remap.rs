//! Strided views of an expression.

use crate::expr::Expr;
use crate::op::{Op, Visitor};
use crate::rank::Rank;
use crate::views::{Layout, SharedViews, Views};

/// An expression read through a layout: the node of its slices, flips and other [`Views`].
#[derive(Clone, Copy)]
pub struct Remap<O: Op, R: Rank> {
    input: O,
    layout: Layout<O::Rank, R>,
}

impl<O: Op, R: Rank> Op for Remap<O, R> {
    type Item = O::Item;
    type Rank = R;

    #[inline(always)]
    fn size(&self) -> R {
        self.layout.shape
    }

    #[inline(always)]
    fn eval(&self, index: R) -> O::Item {
        self.input.eval(self.layout.locate(index))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.input);
    }
}

// SAFETY: `eval` is safe at any index.
unsafe impl<O: Op> Views for Expr<O> {
    type Rank = O::Rank;
    type View<Q: Rank> = Expr<Remap<O, Q>>;
    type Space = O::Rank;

    fn layout(&self) -> Layout<O::Rank, O::Rank> {
        Layout::identity(self.0.size())
    }

    unsafe fn with_layout<Q: Rank>(self, layout: Layout<O::Rank, Q>) -> Expr<Remap<O, Q>> {
        Expr(Remap { input: self.0, layout })
    }
}

// SAFETY: an expression cannot be written.
unsafe impl<O: Op> SharedViews for Expr<O> {}
