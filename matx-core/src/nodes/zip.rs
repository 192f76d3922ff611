//! Operators that broadcast together: in a tuple, which gives tuples of items, or under a function.

use super::Function;
use super::applied::Applied;
use crate::engine::{Binder, ByLane, Check, Cursor, Depth, Hints, Mode, Sizing, Twins};
use crate::error::Result;
use crate::mixing::Typed;
use crate::op::{IntoOp, Op, Term, Visitor};
use crate::rank::{Max, Rank};
use crate::shape::{broadcast_for, broadcast_unchecked};
use crate::stages::{Planner, Siblings};

/// Function `Func` of the items of one to eight operands. All arithmetic is this node.
///
/// It means what [`Apply`](super::Apply) does over a tuple, but its type nests half as deep. rustc
/// gives up on a type that nests 128 deep, so that doubles the length of the longest expression.
#[derive(Clone, Copy)]
pub struct Call<Func, A, B = (), C = (), D = (), E = (), F = (), G = (), H = ()>(
    A,
    B,
    C,
    D,
    E,
    F,
    G,
    H,
    Applied<Func>,
);

macro_rules! max_rank {
    ($rank:ty;) => { $rank };
    ($rank:ty; $next:ident $($rest:ident)*) => { max_rank!(Max<$rank, $next::Rank>; $($rest)*) };
}

/// What a tuple and a call have in common. The operands are the first fields of both.
macro_rules! common {
    ($($op:ident $k:tt),*) => {
        type Rank = max_rank!([usize; 0]; $($op)*);

        #[inline(always)]
        fn size(&self) -> Self::Rank {
            let size = [0usize; 0];
            $(let size = broadcast_unchecked(size, self.$k.size());)*
            size
        }

        #[inline(always)]
        fn eval(&self, index: Self::Rank) -> Self::Item {
            self.broadcast_eval(index, Check::NEW)
        }

        fn operands(&self, visitor: &mut impl Visitor) {
            $(visitor.visit(&self.$k);)*
        }

        fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
            $(self.$k.bind(binder)?;)*
            Ok(())
        }

        fn prepare<P: Planner>(&mut self, planner: &mut P, check: Check) -> core::result::Result<(), P::Error> {
            $(self.$k.prepare(planner, check)?;)*
            Ok(())
        }

        fn siblings<Left: Depth>(&self, list: impl Siblings, _: Check) -> impl Siblings {
            $(let list = Left::siblings(&self.$k, list);)*
            list
        }
    };
    (@size $this:ident, $sizing:ident, $verb:expr; $($k:tt)*) => {{
        let (size, verb) = ([0usize; 0], $verb);
        $(
            $sizing.verb = Sizing::VERB;
            let size = broadcast_for(verb, size, $this.$k.checked_size($sizing)?)?;
        )*
        Ok(size)
    }};
    (@lanes $this:ident, $cursor:ident; $($op:ident $k:tt),*) => {{
        let with_index = const { 0u32 $(| ($op::HINTS.has_index as u32) << $k)* };
        ($({
            let mut cursor = $cursor;
            cursor.index_follows |= with_index >> $k > 1;
            // SAFETY: `bind` bound each member, and the caller promises the rest.
            unsafe { Left::operand(&$this.$k, cursor) }
        },)*)
    }};
}

macro_rules! zip {
    ($($op:ident $item:ident $k:tt),*; $($unused:tt)*) => {
        impl<$($op: Op),*> Op for ($($op,)*) {
            type Item = ($($op::Item,)*);
            const HINTS: Hints = Hints::EMPTY$(.and($op::HINTS))*;
            common!($($op $k),*);

            fn results(&self, check: Check) -> impl Op<Item = Self::Item, Rank = Self::Rank> {
                ($(self.$k.results(check),)*)
            }

            fn number(&mut self, twins: &mut Twins) -> usize {
                let operands = [$(self.$k.number(twins)),*];
                twins.number::<Self, _>(&(), &operands, 0)
            }

            fn checked_size(&self, sizing: &mut Sizing) -> Result<Self::Rank> {
                common!(@size self, sizing, sizing.verb; $($k)*)
            }

            #[inline(always)]
            fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> Self::Item {
                ($(self.$k.broadcast_eval(index, check),)*)
            }

            #[inline(always)]
            unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(&self, cursor: Cursor<R, M>) -> impl ByLane<Item = Self::Item> {
                common!(@lanes self, cursor; $($op $k),*)
            }

            fn label(&self, _: Check) -> Option<&'static str> {
                Some("")
            }
        }

        impl<$($op: ByLane),*> ByLane for ($($op,)*) {
            type Item = ($($op::Item,)*);

            #[inline(always)]
            fn at(&self, lane: usize) -> Self::Item {
                ($(self.$k.at(lane),)*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($op: Term),*> Term for ($($op,)*) {
            type Value = ($($op::Value,)*);
            type Leaf = ($($op::Leaf,)*);

            fn leaf(self) -> Self::Leaf {
                ($(self.$k.leaf(),)*)
            }
        }

        impl<Func, $($op: Typed),*> Typed for Call<Func, $($op),*> {}

        #[diagnostic::do_not_recommend]
        impl<$($item, $op: IntoOp<$item>),*> IntoOp<($($item,)*)> for ($($op,)*) {
            type Op = ($($op::Op,)*);

            fn into_op(self) -> Self::Op {
                ($(self.$k.into_op(),)*)
            }
        }

        /// From the function and its operands.
        impl<Func, $($op),*> From<(Func, ($($op,)*))> for Call<Func, $($op),*> {
            #[inline(always)]
            fn from((function, operands): (Func, ($($op,)*))) -> Self {
                Call($(operands.$k,)* $($unused,)* Applied::new(function))
            }
        }

        impl<Func: Function<($($op::Item,)*)>, $($op: Op),*> Op for Call<Func, $($op),*> {
            type Item = Func::Output;
            const HINTS: Hints = Hints::EMPTY$(.and($op::HINTS))*.under::<($($op::Item,)*), Func>();
            common!($($op $k),*);

            fn number(&mut self, twins: &mut Twins) -> usize {
                let operands = [$(self.$k.number(twins)),*];
                self.8.number::<Self, ($($op::Item,)*)>(twins, &operands)
            }

            fn checked_size(&self, sizing: &mut Sizing) -> Result<Self::Rank> {
                common!(@size self, sizing, Func::VERB; $($k)*)
            }

            #[inline(always)]
            fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> Self::Item {
                self.8.function.call(($(self.$k.broadcast_eval(index, check),)*))
            }

            #[inline(always)]
            unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(&self, cursor: Cursor<R, M>) -> impl ByLane<Item = Self::Item> {
                let lanes = common!(@lanes self, cursor; $($op $k),*);
                // SAFETY: promised by the caller.
                unsafe { self.8.over(lanes, cursor) }
            }

            fn label(&self, _: Check) -> Option<&'static str> {
                Some(Func::NAME)
            }
        }
    };
}

zip!(A TA 0; () () () () () () ());
zip!(A TA 0, B TB 1; () () () () () ());
zip!(A TA 0, B TB 1, C TC 2; () () () () ());
zip!(A TA 0, B TB 1, C TC 2, D TD 3; () () () ());
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4; () () ());
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5; () ());
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6; ());
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6, H TH 7;);
