//! A function of one index that the pass of a Fourier transform reads from a table.
//!
//! Computing a window function again for each line would take as long as the transform does.

use crate::engine::{Access, Binder, ByLane, Check, Cursor, Depth, Home, Mode, Sizing, Strided};
use crate::error::Result;
use crate::mixing::{Reals, reals};
use crate::nodes::{Apply, gather};
use crate::stages::{Planner, Table};
use crate::views::Layout;
use crate::{Element, Expr, Op, Rank, ViewOf};

#[derive(Clone, Copy)]
struct Tabled<O: Op<Item: Element>> {
    function: O,
    /// With the type and the length, they determine the values.
    parameters: [u64; 2],
    table: ViewOf<'static, O::Item, [usize; 1]>,
    is_due: bool,
}

/// `value` of each position below `len`. Closures of one type give the same values for the same `parameters`.
#[doc(hidden)]
pub fn tabled<T: Element, F: Fn(usize) -> T + Copy + Send + Sync>(
    (name, len): (&'static str, usize),
    parameters: [u64; 2],
    value: F,
) -> Expr<Apply<Reals, impl Op<Item = T, Rank = [usize; 1]>>> {
    let function = gather(name, (), [len], move |(), [k]| value(k)).0;
    // SAFETY: nothing is read through it until it has its address.
    let table = unsafe {
        ViewOf::from_strided(Strided::new(Layout::packed(0, [len], size_of::<T>()), Home::HOST))
    };
    reals(Expr(Tabled { function, parameters, table, is_due: false }))
}

impl<O: Op<Item: Element, Rank = [usize; 1]>> Op for Tabled<O> {
    type Item = O::Item;
    type Rank = [usize; 1];

    #[inline(always)]
    fn size(&self) -> [usize; 1] {
        self.function.size()
    }

    #[inline(always)]
    fn eval(&self, index: [usize; 1]) -> O::Item {
        self.function.eval(index)
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<[usize; 1]> {
        self.function.checked_size(sizing)
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        self.is_due = binder.reads_tables;
        if self.is_due {
            self.table.bind_at(None, binder)?;
        }
        if self.is_due && !binder.is_on_host { Ok(()) } else { self.function.bind(binder) }
    }

    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        _: Check,
    ) -> core::result::Result<(), P::Error> {
        let ([len], [first, second]) = (self.size(), self.parameters);
        if self.is_due
            && let Some(address) =
                planner.table(self.function, Table::of::<O>([len as u64, first, second]))?
        {
            self.table.raw.layout.origin = [address];
        }
        Ok(())
    }

    #[inline(always)]
    fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> O::Item {
        self.function.broadcast_eval(index, check)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item> {
        // SAFETY: if it is read, it was bound to the table and has been given that. The caller
        // promises the rest.
        unsafe {
            let (mut read, mut computed) = (None, None);
            let reads =
                M::READS_TABLES || const { matches!(M::ACCESS, Access::Host) } && self.is_due;
            if reads {
                read = Some(self.table.lanes::<R, M, Left>(cursor));
            } else {
                computed = Some(self.function.lanes::<R, M, Left>(cursor));
            }
            #[inline(always)]
            move |lane| {
                if reads {
                    read.as_ref().unwrap_unchecked().at(lane)
                } else {
                    computed.as_ref().unwrap_unchecked().at(lane)
                }
            }
        }
    }

    fn label(&self, check: Check) -> Option<&'static str> {
        self.function.label(check)
    }
}
