//! Destinations, and an expression bound to one.

use super::{Binder, Cursor, Fusion, Lanes, Measured, Mode, Reads, RowTeam, Single, Source, Tuned};
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;
use crate::views::Layout;
use crate::{ensure, shape};

/// Where an assignment writes: strided memory, or a tuple of such.
///
/// # Safety
/// `store` asks only for the values of its lanes, and writes only their elements.
pub unsafe trait Sink: Copy + Send + Sync {
    /// The values that it takes.
    type Item: Copy;
    /// Its rank.
    type Rank: Rank;
    /// The fewest elements that fill whole 16-byte words.
    const PACKET: usize;

    /// Its shape.
    fn shape(&self) -> Self::Rank;

    /// Shows `visit` the key, the layout and the element size of each piece of its memory.
    fn each_part(&self, visit: &mut impl FnMut(usize, &Layout<[usize; 1], Self::Rank>, usize));

    /// Checks that it has the binder's shape, and prepares for `store`.
    fn bind(&mut self, binder: &mut Binder<Self::Rank>) -> Result<()>;

    /// Whether, walked as `shape`, its packets of this length from column `head` on are contiguous
    /// and aligned.
    fn takes_words(&self, shape: Self::Rank, packet: usize, head: usize) -> bool;

    /// Calls `value` with each of a cursor's lanes, and then writes them.
    ///
    /// # Safety
    /// It is bound, the lanes lie within it, no other thread uses their elements, and this runs
    /// at its home. For `Access::Words`, `takes_words` holds, and for `Access::Host` rows are packed.
    unsafe fn store<M: Mode>(
        &self,
        cursor: Cursor<Self::Rank, M>,
        value: impl Fn(usize) -> Self::Item,
    );
}

macro_rules! tuples {
    ($(($($sink:ident $k:tt)*))*) => {$(
        // SAFETY: each member keeps the promise.
        unsafe impl<R: Rank, $($sink: Sink<Rank = R>),*> Sink for ($($sink,)*) {
            type Item = ($($sink::Item,)*);
            type Rank = R;
            const PACKET: usize = 1 << (0 $(| $sink::PACKET)*).ilog2();

            fn shape(&self) -> R {
                self.0.shape()
            }

            fn each_part(&self, visit: &mut impl FnMut(usize, &Layout<[usize; 1], R>, usize)) {
                $(self.$k.each_part(visit);)*
            }

            fn bind(&mut self, binder: &mut Binder<R>) -> Result<()> {
                $(self.$k.bind(binder)?;)*
                Ok(())
            }

            fn takes_words(&self, shape: R, packet: usize, head: usize) -> bool {
                $(self.$k.takes_words(shape, packet, head))&&*
            }

            #[inline(always)]
            unsafe fn store<M: Mode>(&self, cursor: Cursor<R, M>, value: impl Fn(usize) -> Self::Item) {
                let values = Lanes::<_, M>::from_fn(value);
                // SAFETY: the caller's promise covers each member.
                unsafe { $(self.$k.store(cursor, |lane| values.get(lane).$k);)* }
            }
        }
    )*};
}
tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

/// An expression bound to a destination.
#[derive(Clone, Copy)]
pub struct Assignment<D: Sink, O> {
    pub(crate) sink: D,
    /// The bound expression.
    pub source: Source<O, D::Rank>,
}

impl<D: Sink, O: Op<Item = D::Item>> Assignment<D, O> {
    /// Binds `op` to the shape of `sink`. The homes returned include the sink's.
    ///
    /// # Errors
    /// If the shapes do not fit.
    pub fn bind(sink: D, op: Measured<O>) -> Result<(Self, Reads)> {
        Self::fusing(sink, op, (Fusion::None, false))
    }

    /// The same, fusing the stages that can be, on the CPU or not.
    ///
    /// # Errors
    /// If the shapes do not fit.
    pub fn fusing(mut sink: D, op: Measured<O>, fusion: (Fusion, bool)) -> Result<(Self, Reads)> {
        let (from, to) = (op.shape(), sink.shape());
        ensure!(
            shape::broadcasts_to(from, to),
            "cannot assign shape {} to a destination of shape {to:?}",
            shape::Show(from.as_ref())
        );
        let mut binder = Binder::fusing(to, fusion);
        sink.bind(&mut binder)?;
        let (source, reads) = Source::bind(op, binder, 0)?;
        Ok((Assignment { sink, source }, reads))
    }

    /// The same with the hints of `H`.
    pub fn tuned<H>(self) -> Assignment<D, Tuned<O, H>> {
        Assignment { sink: self.sink, source: self.source.tuned() }
    }

    /// The shape to walk.
    #[inline(always)]
    pub fn shape(&self) -> D::Rank {
        self.source.shape
    }

    /// The first column from which the destination can be written in aligned words, in packets of
    /// this length, if there is one that the expression allows.
    pub fn head(&self, packet: usize, reads: Reads) -> Option<usize> {
        let heads =
            (0..if reads.indexed { 1 } else { packet }).step_by(1 + usize::from(reads.paired));
        heads.into_iter().find(|&head| self.sink.takes_words(self.shape(), packet, head))
    }

    /// Computes a cursor's lanes, then writes them.
    ///
    /// # Safety
    /// As for [`Sink::store`], at the home of the views too.
    #[inline(always)]
    pub unsafe fn compute<M: Mode>(&self, cursor: Cursor<D::Rank, M>) {
        // SAFETY: both are bound to the same shape, and the caller promises the rest.
        unsafe { self.sink.store(cursor, self.source.lanes(cursor)) }
    }

    /// The same for one element, whose index has no bit set outside `index_bits`.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute).
    #[inline(always)]
    pub unsafe fn compute_one(&self, index: D::Rank, index_bits: usize) {
        let cursor = Cursor::<_, Single>::grouped(index, Rank::ZERO, 0, index_bits);
        // SAFETY: as above.
        unsafe {
            let value = self.source.get_within(index, index_bits);
            self.sink.store(cursor, |_| value);
        }
    }

    /// The same for a member of a team, which takes part in its totals even if it has no lanes to write.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute), and the whole block calls this.
    #[inline(always)]
    pub unsafe fn compute_in_team<M: Mode>(&self, cursor: Cursor<D::Rank, M>, has_lanes: bool) {
        // SAFETY: as above.
        unsafe {
            let values = self.source.lanes(cursor);
            if has_lanes {
                let first = values(0);
                let is_due = |lane: usize| lane > 0 && cursor.team.has_group(lane / M::PACKET);
                self.sink.store(cursor, |lane| if is_due(lane) { values(lane) } else { first });
            }
        }
    }
}
