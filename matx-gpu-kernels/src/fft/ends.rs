//! How a thread's points come from the tree before a transform, and go to the tree after it.

use core::mem::MaybeUninit;

use matx_core::engine::{Sink, fixed};
use matx_core::fft::{Form, Inlet, Outlet, Position, Precision, Sample};
use matx_core::{Complex, Op, Rank};

use super::pass::decided;
use super::real::unpick;

/// The input of a transform, padded with zeros.
#[derive(Clone, Copy)]
pub(super) struct Padded<O, R: Rank> {
    inlet: Inlet<O, R>,
    /// 1 if its lines are too short.
    is_short: usize,
    /// 1 if they are rows, and no even position is their last.
    has_pairs: usize,
}

impl<O: Op<Item: Sample>, R: Rank> Padded<O, R> {
    pub fn new(inlet: Inlet<O, R>, taken: usize) -> Self {
        let len = inlet.line_len().min(taken);
        let has_pairs = usize::from(inlet.has_rows() && len.is_multiple_of(2));
        Padded { inlet, is_short: usize::from(len < taken), has_pairs }
    }

    #[inline(always)]
    pub fn start(&self, line: usize) -> R {
        self.inlet.start(line)
    }

    /// The address of the item at a position, or of the last, if the input is memory.
    #[inline(always)]
    pub fn address(&self, start: R, position: Position) -> Option<usize> {
        self.inlet.address(start, position.or_first(decided(fixed(self.is_short) == 0), false))
    }

    /// `N` items, as complex numbers. The padding loads the first items, so that no load waits for a branch.
    ///
    /// # Safety
    /// As for [`Inlet::get`], but that they need only be within what the transform takes.
    #[inline(always)]
    unsafe fn items<T: Precision, const N: usize>(
        &self,
        start: R,
        position: Position,
    ) -> [Complex<T>; N] {
        let is_sure = decided(fixed(self.is_short) == 0);
        let is_inside = is_sure | (position.get() < self.inlet.line_len() as u32);
        // SAFETY: promised by the caller.
        let items =
            unsafe { self.inlet.get(start, position.or_first(is_sure, is_inside), [(); N]) };
        let mut points = [Complex::default(); N];
        matx_core::repeat!(N, |k| points[k] =
            if is_inside { items[k].to_complex() } else { Complex::default() });
        points
    }

    /// One item.
    ///
    /// # Safety
    /// As for [`items`](Self::items).
    #[inline(always)]
    pub unsafe fn item<T: Precision>(&self, start: R, position: Position) -> Complex<T> {
        // SAFETY: promised by the caller.
        unsafe { self.items::<T, 1>(start, position)[0] }
    }

    /// A point of real items: if it `is_halved`, from two of those.
    ///
    /// # Safety
    /// As for [`items`](Self::items).
    #[inline(always)]
    pub unsafe fn real_point<T: Precision>(
        &self,
        start: R,
        position: Position,
        is_halved: bool,
    ) -> Complex<T> {
        // SAFETY: promised by the caller.
        unsafe {
            if is_halved & (fixed(self.has_pairs) != 0) {
                let [even, odd] = self.items::<T, 2>(start, position.spread(true, 0));
                return Complex::new(even.re, odd.re);
            }
            let even = self.item::<T>(start, position.spread(is_halved, 0));
            Complex::new(
                even.re,
                if is_halved {
                    self.item::<T>(start, position.spread(true, 1)).re
                } else {
                    T::default()
                },
            )
        }
    }
}

/// A point of the complex transform that gives real results, of `len` points, from half of their frequencies.
///
/// `frequency` gives one by its number, and by whether that is the point's mirror image. If the transform
/// `is_halved`, `twiddle` gives that of the point.
#[inline(always)]
pub(super) fn from_half<T: Precision>(
    (position, len, is_halved): (Position, usize, bool),
    frequency: impl Fn(Position, bool) -> Complex<T>,
    twiddle: impl FnOnce() -> Complex<T>,
) -> Complex<T> {
    let mirror = position.mirrored(len);
    let is_mirrored = decided(!is_halved) & (mirror.get() < position.get());
    let is_first = decided(position.constant == 0) & (position.get() == 0);
    let real_at_0 = |z: Complex<T>| Complex::new(z.re, if is_first { T::default() } else { z.im });
    let own = real_at_0(frequency(if is_mirrored { mirror } else { position }, false));
    if is_halved {
        unpick([own, real_at_0(frequency(mirror, true))], twiddle().conj())[0]
    } else if is_mirrored {
        own.conj()
    } else {
        own
    }
}

/// The results of a transform that are kept, and where they go.
#[derive(Clone, Copy)]
pub(super) struct Kept<D: Sink, O> {
    outlet: Outlet<D, O>,
    first: usize,
    /// 1 unless all are.
    is_cut: usize,
    /// 1 if they are rows, and start and end at even positions.
    has_pairs: usize,
}

/// What is to be stored for one point. All are computed before any is, so that their loads need not wait.
pub(super) type Pending<T> = MaybeUninit<[T; 2]>;

impl<D: Sink, O: Op<Item = D::Item>> Kept<D, O> {
    /// Those from `first` on, of so many that are computed.
    pub fn new(outlet: Outlet<D, O>, first: usize, computed: usize) -> Self {
        let len = outlet.tree.line_len();
        let has_pairs = usize::from(outlet.tree.has_rows() && (first | len).is_multiple_of(2));
        Kept { outlet, first, is_cut: usize::from(len < computed), has_pairs }
    }

    #[inline(always)]
    pub fn start(&self, line: usize) -> D::Rank {
        self.outlet.tree.start(line)
    }

    /// Where a result goes, if it is kept.
    #[inline(always)]
    fn place(&self, position: Position) -> Option<Position> {
        let is_cut = decided(fixed(self.is_cut) != 0);
        let place = Position {
            own: position.own.wrapping_sub(if is_cut { self.first } else { 0 }),
            ..position
        };
        (!is_cut | (place.get() < self.outlet.tree.line_len() as u32)).then_some(place)
    }

    /// Computes what is assigned for `results` at `positions`, into `pending`, or if it `STORES`, stores that.
    /// Only a transform that `is_halved` has a second. If `F` has real results, those are neighbours.
    ///
    /// # Safety
    /// As for [`Outlet::put`], and the same has been computed before it is stored.
    #[inline(always)]
    pub unsafe fn step<F: Form, const STORES: bool>(
        &self,
        (start, is_halved): (D::Rank, bool),
        (positions, results): ([Position; 2], [F::Out; 2]),
        pending: &mut Pending<D::Item>,
    ) {
        let (outlet, both) = (&self.outlet, pending.as_mut_ptr());
        // SAFETY: promised by the caller.
        unsafe {
            if const { F::Out::IS_REAL } && is_halved & (fixed(self.has_pairs) != 0) {
                match self.place(positions[0]) {
                    Some(place) if STORES => outlet.put(start, place, both.read()),
                    Some(place) => both.write(outlet.tree.get(start, place, results)),
                    None => {}
                }
                return;
            }
            matx_core::repeat!([1, 2][(F::In::IS_REAL || F::Out::IS_REAL) as usize], |k| {
                let one = both.cast::<[D::Item; 1]>().wrapping_add(k);
                match self.place(positions[k]).filter(|_| k == 0 || is_halved) {
                    Some(place) if STORES => outlet.put(start, place, one.read()),
                    Some(place) => one.write(outlet.tree.get(start, place, [results[k]])),
                    None => {}
                }
            });
        }
    }
}

/// The step between a forward transform and an inverse in one kernel, or `()` for a kernel of one transform.
pub trait Between: Copy + Sync {
    /// Whether there is one.
    const EXISTS: bool;
    /// Where a line starts.
    type Start: Copy;

    /// That of a line.
    fn start(&self, line: usize) -> Self::Start;

    /// What the inverse takes, where the forward transform gave `z`.
    ///
    /// # Safety
    /// As for [`Inlet::get`].
    unsafe fn apply<T: Precision>(
        &self,
        start: Self::Start,
        position: Position,
        z: Complex<T>,
    ) -> Complex<T>;
}

impl Between for () {
    const EXISTS: bool = false;
    type Start = ();

    fn start(&self, _: usize) {}

    unsafe fn apply<T: Precision>(&self, (): (), _: Position, z: Complex<T>) -> Complex<T> {
        z
    }
}

impl<O: Op<Item: Sample>, R: Rank> Between for Inlet<O, R> {
    const EXISTS: bool = true;
    type Start = R;

    #[inline(always)]
    fn start(&self, line: usize) -> R {
        self.start(line)
    }

    #[inline(always)]
    unsafe fn apply<T: Precision>(
        &self,
        start: R,
        position: Position,
        z: Complex<T>,
    ) -> Complex<T> {
        // SAFETY: promised by the caller.
        unsafe { self.get(start, position, [z])[0].to_complex() }
    }
}
