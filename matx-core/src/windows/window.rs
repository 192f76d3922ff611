//! What a window computes, as the devices see it.

use super::Taps;
use crate::Rank;
use crate::engine::{Lanes, Mode};

/// What is known of a window from its type.
#[derive(Clone, Copy)]
pub struct Form {
    /// The last axes that it spans: 1 to 3.
    pub axes: usize,
    /// Its slices, rows and columns, unless only a run knows them.
    pub size: Option<[usize; 3]>,
    /// The rows and the columns from one window to the next: 1, unless it is separable.
    pub step: usize,
    /// Whether it has a first pass, along rows.
    pub is_separable: bool,
    /// Whether neighbours in a row share their loads, though only a run knows its size.
    pub slides: bool,
    /// Whether it may be given any numbers, even of windows that do not exist.
    pub is_total: bool,
    /// The most packets of results that are worth a GPU's code and registers.
    pub groups: usize,
}

impl Form {
    /// Of one of the library's windows over two axes, whose size only a run knows.
    pub(crate) const SIZED: Form = Form {
        axes: 2,
        size: None,
        step: 1,
        is_separable: false,
        slides: false,
        is_total: true,
        groups: 4,
    };

    /// Of a window of this size, with elements of so many bytes.
    pub(crate) const fn fixed(axes: usize, size: [usize; 3], element_bytes: usize) -> Form {
        let taps = size[0].saturating_mul(size[1]).saturating_mul(size[2]);
        let groups = match taps.saturating_mul(element_bytes) {
            ..=108 if taps <= 27 => 4,
            ..=256 if taps <= 81 => 2,
            _ => 1,
        };
        Form { axes, size: Some(size), groups, ..Form::SIZED }
    }

    /// The shape of the results over an array of this shape.
    pub fn results<R: Rank>(self, from: R) -> R {
        R::from_fn(|k| from[k].div_ceil(if k + 2 >= R::N { self.step } else { 1 }))
    }

    /// Its elements, if their places are constants and are few enough to be written out, and otherwise 0.
    pub(crate) const fn unrolled_taps(self) -> usize {
        match self.size {
            Some([d, h, w]) if d.saturating_mul(h).saturating_mul(w) <= 128 => d * h * w,
            _ => 0,
        }
    }

    /// Whether they are.
    pub const fn is_unrolled(self) -> bool {
        self.unrolled_taps() > 0
    }
}

/// A function of each window of an array, in one pass or in two.
pub trait Window: Copy + Send + Sync {
    /// What it is applied to.
    type In: Copy;
    /// What [`lanes`](Self::lanes) reads: the same, or the results of the first pass.
    type Tap: Copy;
    /// What it gives.
    type Out: Copy;
    /// What it needs to know of each column and each row, if it is separable.
    type Weight: Copy + Send + Sync;
    /// What [`small`](Self::small) gives.
    type Small: Window<In = Self::In, Out = Self::Out>;
    /// Its name in a description.
    const NAME: &'static str;
    /// What its type says.
    const FORM: Form;

    /// Its slices, rows and columns.
    fn size(&self) -> [usize; 3];

    /// The weight of a row, or with `is_column` of a column.
    fn weight(&self, is_column: bool, position: usize) -> Self::Weight;

    /// The same function in one pass, for a GPU, if it is separable and small. Its anchor is its middle.
    fn small(&self, anchor: [usize; 3]) -> Option<Self::Small>;

    /// An element as the first pass takes it.
    fn widen(element: Self::In) -> Self::Tap;

    /// The first pass, whose windows start `lead` columns after the taps do.
    ///
    /// # Safety
    /// The taps hold one row of each window, and `weights` those of the columns. A GPU's have slack, and
    /// `lead` is under 4. The CPU's is 0, and its row is dealt out into as many as the windows are apart.
    unsafe fn across<T: Copy, M: Mode>(
        &self,
        taps: Taps<T, M>,
        lead: usize,
        weights: *const Self::Weight,
        widen: impl Fn(T) -> Self::Tap,
    ) -> Lanes<Self::Tap, M>;

    /// Each lane's result.
    ///
    /// # Safety
    /// The taps hold each window, or after a first pass one column of it, and `weights` those of the rows.
    unsafe fn lanes<M: Mode>(
        &self,
        taps: Taps<Self::Tap, M>,
        weights: *const Self::Weight,
    ) -> Lanes<Self::Out, M>;
}

/// A window of one pass.
pub trait Neighbourhood: Copy + Send + Sync {
    /// As in [`Window`].
    type In: Copy;
    /// As in [`Window`].
    type Out: Copy;
    /// As in [`Window`].
    const NAME: &'static str;
    /// As in [`Window`].
    const FORM: Form;
    /// Whether [`alone`](Self::alone) gives a result.
    const WORKS_ALONE: bool = false;

    /// As in [`Window`].
    fn size(&self) -> [usize; 3];

    /// Each lane's result.
    ///
    /// # Safety
    /// The taps hold each window.
    unsafe fn lanes<M: Mode>(&self, taps: Taps<Self::In, M>) -> Lanes<Self::Out, M>;

    /// One result, for a reader that no run can reach, from the function that gives each element of its window.
    fn alone(&self, _tap: impl Fn([usize; 3]) -> Self::In) -> Self::Out {
        unreachable!("it does not work alone")
    }
}

/// A [`Neighbourhood`] as a [`Window`].
#[derive(Clone, Copy)]
pub struct Plain<N>(pub(crate) N);

impl<N: Neighbourhood> Window for Plain<N> {
    type In = N::In;
    type Tap = N::In;
    type Out = N::Out;
    type Weight = ();
    type Small = Self;
    const NAME: &'static str = N::NAME;
    const FORM: Form = N::FORM;

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        self.0.size()
    }

    fn weight(&self, _: bool, _: usize) {}

    fn small(&self, _: [usize; 3]) -> Option<Self> {
        None
    }

    #[inline(always)]
    fn widen(element: N::In) -> N::In {
        element
    }

    unsafe fn across<T: Copy, M: Mode>(
        &self,
        _: Taps<T, M>,
        _: usize,
        _: *const (),
        _: impl Fn(T) -> N::In,
    ) -> Lanes<N::In, M> {
        unreachable!("it has one pass")
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<N::In, M>, _: *const ()) -> Lanes<N::Out, M> {
        // SAFETY: promised by the caller.
        unsafe { self.0.lanes(taps) }
    }
}

/// The last three lengths of a shape, with ones before a shorter one.
#[inline(always)]
pub fn last_three<R: Rank>(shape: R) -> [usize; 3] {
    Rank::from_fn(|k| if R::N + k >= 3 { shape[R::N + k - 3] } else { 1 })
}

/// An index with these for its last three axes, or for as many as it has.
#[inline(always)]
pub fn with_last<R: Rank>(index: R, last: [usize; 3]) -> R {
    R::from_fn(|k| if k + 3 >= R::N { last[k + 3 - R::N] } else { index[k] })
}

/// Calls `visit` with each row and column of a window of this size, in order.
#[inline(always)]
pub(crate) fn sweep([height, width]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
    let mut row = 0u32;
    while row < height as u32 {
        let mut column = 0u32;
        while column < width as u32 {
            visit(row as usize, column as usize);
            column = column.wrapping_add(1);
        }
        row = row.wrapping_add(1);
    }
}

/// Lets a closure that is given a name have an attribute.
#[inline(always)]
pub fn inlined<F>(closure: F) -> F {
    closure
}
