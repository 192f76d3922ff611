//! A destination for a tree that has one value all along each row.

use super::{Binder, Cursor, Home, Mode, Single, Sink, Strided};
use crate::error::Result;
use crate::views::Layout;
use crate::{Element, Rank};

/// Packed memory that takes the first value of each row of a shape.
#[derive(Clone, Copy)]
pub struct RowResults<T, R: Rank> {
    results: Strided<T, R>,
    shape: R,
}

impl<T: Element, R: Rank> RowResults<T, R> {
    /// Describes the memory at `address`.
    pub fn new(address: usize, home: Home, shape: R) -> Self {
        let layout = Layout::packed(address, shape.with(R::N.wrapping_sub(1), 1), size_of::<T>());
        RowResults { results: Strided::new(layout, home), shape }
    }
}

// SAFETY: only the lane in a row's first column writes, and that element is the row's own.
unsafe impl<T: Element, R: Rank> Sink for RowResults<T, R> {
    type Item = T;
    type Rank = R;
    /// It suits the input, most likely of `f32`, as nothing is stored in packets.
    const PACKET: usize = 4;

    fn shape(&self) -> R {
        self.shape
    }

    fn each_part(&self, visit: &mut impl FnMut(usize, &Layout<[usize; 1], R>, usize)) {
        self.results.each_part(visit);
    }

    fn bind(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.reads.indexed = true;
        Ok(())
    }

    fn takes_words(&self, _: R, _: usize, _: usize) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn store<M: Mode>(&self, cursor: Cursor<R, M>, value: impl Fn(usize) -> T) {
        if cursor.start.on(R::N.wrapping_sub(1)) == 0 {
            // SAFETY: the index is within the results, and the caller promises the rest.
            unsafe { self.results.store(Cursor::<R, Single>::at(cursor.start), |_| value(0)) };
        }
    }
}
