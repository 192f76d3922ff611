//! The trees before and after a transform, as its kernel reads and writes them: by a line and a position.

use core::marker::PhantomData;

use crate::engine::{
    Access, Alone, Assignment, Binder, ByLane, Check, Cursor, Depth, Fusion, Hints, Lanes,
    Measured, Mode, Reads, Sink, Source, Unravel, fixed,
};
use crate::error::Result;
use crate::views::Layout;
use crate::{Op, Rank};

/// `N` neighbours, for which a transform's results of type `U` are at hand.
struct Few<U, const N: usize, const WORDS: bool = true>(PhantomData<U>);

// SAFETY: it is used for one lane or two.
unsafe impl<U, const N: usize, const WORDS: bool> Mode for Few<U, N, WORDS> {
    const PACKET: usize = N;
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    const IS_TAILORED: bool = true;
    const READS_TABLES: bool = true;
    const IS_A_STEP_ON: bool = true;
    const FUSION: Fusion = if size_of::<U>() > 0 { Fusion::Transform } else { Fusion::None };
    const FED_BYTES: usize = size_of::<U>();
    type Array<T: Copy> = [T; N];
    type Team = Alone;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        f(0);
        if const { N == 2 } {
            f(1);
        }
    }
}

/// A position on a line, as a sum that may wrap.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The part that differs from thread to thread.
    pub own: usize,
    /// The part that tailoring makes a constant.
    pub constant: usize,
}

impl Position {
    /// One with no constant part.
    #[inline(always)]
    pub fn at(own: usize) -> Self {
        Position { own, constant: 0 }
    }

    /// The sum. Positions have 32 bits, which a GPU compares at once.
    #[inline(always)]
    pub fn get(self) -> u32 {
        (self.own as u32).wrapping_add(self.constant as u32)
    }

    /// As far before `end` as this is after 0.
    #[inline(always)]
    #[must_use]
    pub fn mirrored(self, end: usize) -> Self {
        Position { own: self.own.wrapping_neg(), constant: end.wrapping_sub(self.constant) }
    }

    /// `self * 2^shift + more`.
    #[inline(always)]
    #[must_use]
    pub fn spread(self, shift: bool, more: usize) -> Self {
        Position {
            own: self.own << u32::from(shift),
            constant: (self.constant << u32::from(shift)).wrapping_add(more),
        }
    }

    /// The same if it `is_inside` the line, and otherwise 0. `is_sure` is a constant that says so too.
    #[inline(always)]
    #[must_use]
    pub fn or_first(self, is_sure: bool, is_inside: bool) -> Self {
        let other = Position::at(if is_inside { self.get() as usize } else { 0 });
        if is_sure { self } else { other }
    }
}

/// A tree that is read along an axis.
#[derive(Clone, Copy)]
pub struct Inlet<O, R: Rank> {
    /// The tree, with no axes merged.
    pub source: Source<O, R>,
    /// Its shape, with a length of 1 on the axis.
    lines: Unravel<R>,
    axis: usize,
    /// Whether neighbouring lines are likely to be closer in memory than neighbours on a line.
    pub is_across: bool,
}

impl<O: Op, R: Rank> Inlet<O, R> {
    /// Binds a tree to its own shape, on the CPU or not.
    ///
    /// # Errors
    /// If it has none.
    pub fn bind(op: Measured<O>, axis: usize, fusion: (Fusion, bool)) -> Result<(Self, Reads)>
    where
        O: Op<Rank = R>,
    {
        let binder = Binder { reads_tables: true, ..Binder::fusing(op.shape(), fusion) };
        Source::bind(op, binder, R::N)
            .map(|(source, reads)| (Inlet::of(source, reads, axis), reads))
    }

    fn of(source: Source<O, R>, reads: Reads, axis: usize) -> Self {
        let is_last = (axis + 1..R::N).all(|k| source.shape[k] == 1);
        let lines = Unravel::new(source.shape.with(axis, 1));
        Inlet { source, lines, axis, is_across: is_last == reads.transposed }
    }

    /// The items of each line.
    #[inline(always)]
    pub fn line_len(&self) -> usize {
        self.source.shape.on(fixed(self.axis))
    }

    /// Whether its lines are along the last axis.
    #[inline(always)]
    pub fn has_rows(&self) -> bool {
        fixed(self.axis).wrapping_add(1) == R::N
    }

    /// The index at which a line starts.
    #[inline(always)]
    pub fn start(&self, line: usize) -> R {
        self.lines.index(line)
    }

    #[inline(always)]
    fn cursor<M: Mode<Team = Alone>>(&self, start: R, position: Position) -> Cursor<R, M> {
        let axis = if M::PACKET > 1 { R::N.wrapping_sub(1) } else { fixed(self.axis) };
        Cursor::grouped(
            start.with(axis, position.own),
            R::ZERO.with(axis, position.constant),
            1,
            usize::MAX,
        )
    }

    /// The address of a position of the line that has this `start`, if the tree is memory.
    #[inline(always)]
    pub fn address(&self, start: R, position: Position) -> Option<usize> {
        let Layout { origin: [origin], strides, .. } = self.source.memory()?.layout;
        let (strides, axis) = (R::from_fn(|k| strides[k][0]), fixed(self.axis));
        let first = start.with(axis, position.own);
        let first =
            (0..R::N).fold(origin, |sum, k| sum.wrapping_add(first[k].wrapping_mul(strides[k])));
        Some(first.wrapping_add(position.constant.wrapping_mul(strides.on(axis))))
    }

    /// `N` values, from a position of the line that has this `start`. `fed` has the results there of the
    /// transform that is fused, if one is.
    ///
    /// # Safety
    /// It is prepared, they are within it, and this runs on its GPU. `N` is 1, or is 2 for an even position of a row.
    #[inline(always)]
    pub unsafe fn get<U, const N: usize>(
        &self,
        start: R,
        position: Position,
        mut fed: [U; N],
    ) -> [O::Item; N] {
        let mut cursor = self.cursor::<Few<U, N>>(start, position);
        cursor.memo = fed.as_mut_ptr().cast();
        // SAFETY: the mode fuses as binding did, and the caller promises the rest.
        unsafe {
            let values = Lanes::<_, Few<U, N>>::from_fn(self.source.lanes(cursor));
            values.at(0).cast::<[O::Item; N]>().read()
        }
    }
}

/// An assignment that reads a transform, as the destination of that.
#[derive(Clone, Copy)]
pub struct Outlet<D: Sink, O> {
    /// What is assigned.
    pub tree: Inlet<O, D::Rank>,
    sink: D,
    /// Bit `N` says whether the sink takes `N` elements in aligned words.
    words: usize,
}

impl<D: Sink, O: Op<Item = D::Item>> Outlet<D, O> {
    /// `assignment` is fused with a transform whose results run along `axis`.
    pub fn new(Assignment { sink, source }: Assignment<D, O>, axis: usize) -> Self {
        let words = [1, 2].map(|n| usize::from(sink.takes_words(source.shape, n, 0)) << n);
        let mut tree = Inlet::of(source, Reads::default(), axis);
        sink.each_part(&mut |_, layout, _| {
            let distance = |k: usize| (layout.strides[k][0] as isize).unsigned_abs();
            let nearest =
                (0..D::Rank::N).filter(|&k| layout.shape[k] > 1).min_by_key(|&k| distance(k));
            tree.is_across = nearest != Some(axis);
        });
        Outlet { tree, sink, words: words[0] | words[1] }
    }

    /// Writes what [`Inlet::get`] gave.
    ///
    /// # Safety
    /// As there, and no other thread uses those elements.
    #[inline(always)]
    pub unsafe fn put<const N: usize>(
        &self,
        start: D::Rank,
        position: Position,
        values: [D::Item; N],
    ) {
        // SAFETY: words are used only if the sink takes them, and the caller promises the rest.
        unsafe {
            if fixed(self.words) >> N & 1 == 1 {
                // Without the fences, these stores are merged with the narrow ones below.
                crate::engine::fence();
                self.sink.store(self.tree.cursor::<Few<(), N>>(start, position), |k| values[k]);
                crate::engine::fence();
            } else {
                let cursor = self.tree.cursor::<Few<(), N, false>>(start, position);
                self.sink.store(cursor, |k| values[k]);
            }
        }
    }
}

/// The tree of an [`Outlet`] that stores a transform's results as they are.
#[derive(Clone, Copy)]
pub struct Given<U>(PhantomData<U>);

impl<U: crate::Element> Given<U> {
    /// Its assignment to a sink.
    ///
    /// # Safety
    /// Only an outlet evaluates that, and is fed with a `U`.
    ///
    /// # Errors
    /// If the parts of the sink differ in shape.
    pub unsafe fn into<D: Sink<Item = U>>(sink: D) -> Result<Assignment<D, Self>> {
        Ok(Assignment::bind(sink, Measured::new(Given(PhantomData))?)?.0)
    }
}

impl<U: crate::Element> Op for Given<U> {
    type Item = U;
    type Rank = [usize; 0];
    const HINTS: Hints = Hints::CONSTANT;

    fn size(&self) -> [usize; 0] {
        []
    }

    fn eval(&self, []: [usize; 0]) -> U {
        unreachable!("it has a value only in an outlet")
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.reads.fused = true;
        Ok(())
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = U> {
        #[inline(always)]
        // SAFETY: whoever made it has promised that it is fed.
        move |lane| unsafe { cursor.fed(lane) }
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("")
    }
}
