//! An assignment as the destination of a window that it reads, so that the two are one kernel.

use core::marker::PhantomData;

use crate::engine::{Access, Alone, Assignment, Binder, Cursor, Fusion, Lanes, Mode, Sink};
use crate::error::Result;
use crate::views::Layout;
use crate::{Op, Rank};

/// The mode `M`, in which results of type `U` are at hand.
struct Fed<M, U>(PhantomData<(M, U)>);

// SAFETY: the lanes are those of `M`.
unsafe impl<M: Mode, U> Mode for Fed<M, U> {
    const PACKET: usize = M::PACKET;
    const GROUPS: usize = M::GROUPS;
    const ACCESS: Access = M::ACCESS;
    const IS_TAILORED: bool = M::IS_TAILORED;
    const KEEPS_WORDS: bool = M::KEEPS_WORDS;
    const FUSION: Fusion = Fusion::Window;
    const FED_BYTES: usize = size_of::<U>();
    type Array<T: Copy> = M::Array<T>;
    type Team = Alone;
}

/// Takes the results of a window, of type `U` and rank `R`, and does the rest of an assignment with them.
#[derive(Clone, Copy)]
pub struct Consumer<D: Sink, O, U, R>(Assignment<D, O>, PhantomData<fn(U, R)>);

impl<D: Sink, O, U, R> Consumer<D, O, U, R> {
    /// # Safety
    /// The assignment is prepared, and is fused with one window, which has those results.
    pub unsafe fn new(assignment: Assignment<D, O>) -> Self {
        Consumer(assignment, PhantomData)
    }
}

/// The same index, under another name for its rank.
#[inline(always)]
fn renamed<R: Rank, Q: Rank>(index: R) -> Q {
    Q::from_fn(|k| index.on(k))
}

// SAFETY: the assignment's own sink keeps the promise.
unsafe impl<D: Sink, O: Op<Item = D::Item>, U: Copy, R: Rank> Sink for Consumer<D, O, U, R> {
    type Item = U;
    type Rank = R;
    const PACKET: usize = D::PACKET;

    fn shape(&self) -> R {
        renamed(self.0.shape())
    }

    fn each_part(&self, _: &mut impl FnMut(usize, &Layout<[usize; 1], R>, usize)) {}

    fn bind(&mut self, _: &mut Binder<R>) -> Result<()> {
        Ok(())
    }

    fn takes_words(&self, shape: R, packet: usize, head: usize) -> bool {
        self.0.sink.takes_words(renamed(shape), packet, head)
    }

    #[inline(always)]
    unsafe fn store<M: Mode>(&self, cursor: Cursor<R, M>, value: impl Fn(usize) -> U) {
        let mut results = Lanes::<U, M>::from_fn(value);
        let (start, step) = (renamed(cursor.start), renamed(cursor.step));
        let mut fed =
            Cursor::<_, Fed<M, U>>::grouped(start, step, cursor.last_group, cursor.index_bits);
        fed.memo = results.slot(0).cast();
        // SAFETY: the mode fuses as binding did, and the caller promises the rest.
        unsafe { self.0.compute(fed) }
    }
}
