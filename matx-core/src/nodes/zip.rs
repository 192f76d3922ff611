//! Tuples of operators, which broadcast together and give tuples of items.

use crate::engine::{Binder, Check, Cursor, Mode};
use crate::error::Result;
use crate::op::{IntoOp, Op, Visitor};
use crate::rank::{Max, Rank};
use crate::shape::{broadcast_for, broadcast_unchecked};

macro_rules! max_rank {
    ($rank:ty;) => { $rank };
    ($rank:ty; $next:ident $($rest:ident)*) => { max_rank!(Max<$rank, $next::Rank>; $($rest)*) };
}

macro_rules! zip {
    ($($op:ident $item:ident $k:tt),*) => {
        impl<$($op: Op),*> Op for ($($op,)*) {
            type Item = ($($op::Item,)*);
            type Rank = max_rank!([usize; 0]; $($op)*);
            const LOADED_BYTES: usize = 0 $(+ $op::LOADED_BYTES)*;
            const PACKET: usize = 1 << (0 $(| $op::PACKET)*).ilog2();
            const HAS_INDEX: bool = $($op::HAS_INDEX)||*;
            const COMPUTED: bool = $($op::COMPUTED)||*;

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

            fn checked_size(&self, check: Check) -> Result<Self::Rank> {
                let size = [0usize; 0];
                $(let size = broadcast_for(check.verb, size, self.$k.checked_size(Check::NEW)?)?;)*
                Ok(size)
            }

            fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
                $(self.$k.bind(binder)?;)*
                Ok(())
            }

            #[inline(always)]
            fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> Self::Item {
                ($(self.$k.broadcast_eval(index, check),)*)
            }

            #[inline(always)]
            unsafe fn lanes<R: Rank, M: Mode>(&self, cursor: Cursor<R, M>) -> impl Fn(usize) -> Self::Item {
                let with_index = const { 0u32 $(| ($op::HAS_INDEX as u32) << $k)* };
                let lanes = ($({
                    let mut cursor = cursor;
                    cursor.index_follows |= with_index >> $k > 1;
                    // SAFETY: `bind` bound each member, and the caller promises the rest.
                    unsafe { self.$k.lanes(cursor) }
                },)*);
                #[inline(always)]
                move |lane| ($(lanes.$k(lane),)*)
            }

            fn label(&self, _: Check) -> Option<&'static str> {
                Some("")
            }
        }

        impl<$($item, $op: IntoOp<$item>),*> IntoOp<($($item,)*)> for ($($op,)*) {
            type Op = ($($op::Op,)*);

            fn into_op(self) -> Self::Op {
                ($(self.$k.into_op(),)*)
            }
        }
    };
}

zip!(A TA 0);
zip!(A TA 0, B TB 1);
zip!(A TA 0, B TB 1, C TC 2);
zip!(A TA 0, B TB 1, C TC 2, D TD 3);
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4);
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5);
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6);
zip!(A TA 0, B TB 1, C TC 2, D TD 3, E TE 4, F TF 5, G TG 6, H TH 7);
