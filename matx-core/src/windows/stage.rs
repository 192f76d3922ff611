//! A window over an expression, as a stage.

use core::marker::PhantomData;

use super::choice::WindowUser;
use super::{Border, Edges, Job, Window, Windows, last_three};
use crate::engine::{Binder, Cursor, Fusion, Hints, Lanes, Measured, Mode};
use crate::error::Result;
use crate::stages::{Algorithms, Stage, Staged, WindowAlgorithms};
use crate::{Element, Expr, Op, Rank, ensure};

/// The longest side of a window.
pub const LONGEST_SIDE: usize = 2047;
/// The most elements of a window that is not separable.
pub const MOST_TAPS: usize = 1 << 16;
/// The largest element that a window can read. A GPU's block must hold a row of a few.
const MOST_ELEMENT_BYTES: usize = 512;

/// What windows can be made of: elements and tuples of them.
///
/// # Safety
/// It holds no pointers, all-zero bytes are a value, and with `IS_PLAIN` so are any.
#[diagnostic::on_unimplemented(
    message = "a window cannot be made of `{Self}`",
    note = "windows are made of tensor elements, and tuples of those"
)]
pub unsafe trait WindowItem: Copy + Send + Sync + 'static {
    /// Whether any bytes are one.
    const IS_PLAIN: bool;
}

// SAFETY: an element promises both.
unsafe impl<T: Element> WindowItem for T {
    const IS_PLAIN: bool = T::PLAIN;
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {$(
        // SAFETY: each member promises both, and padding takes any bytes.
        unsafe impl<$first: WindowItem, $($rest: WindowItem),*> WindowItem for ($first, $($rest,)*) {
            const IS_PLAIN: bool = $first::IS_PLAIN $(&& $rest::IS_PLAIN)*;
        }
        tuples!($($rest)*);
    )?};
}
tuples!(A B C D E F G H);

/// The lazy results, of type `U`, of the window `W` over `O`. They are an operand like any other.
pub type Stencil<O, U, W> = Expr<Staged<Windowed<O, U, W>>>;

/// The stage of a [`Stencil`].
#[derive(Clone, Copy)]
pub struct Windowed<O: Op, U, W> {
    input: O,
    edges: Edges<O::Item>,
    anchor: [usize; 3],
    /// The results in a row.
    width: usize,
    windows: W,
    results: PhantomData<U>,
}

impl<O: Op<Item: WindowItem>, U: Element, W: Windows> Windowed<O, U, W> {
    /// The results of a window about each element, or about every few.
    ///
    /// # Safety
    /// The items and the results suit each window as those of a [`Job`] do. A separable one's are plain.
    ///
    /// # Errors
    /// If the input has no shape, or the window is empty or too large.
    pub(crate) unsafe fn over(
        input: O,
        border: Border<O::Item>,
        windows: W,
    ) -> Result<Stencil<O, U, W>> {
        const {
            assert!(O::Rank::N >= W::FORM.axes, "the window has more axes than the array");
            assert!(
                size_of::<O::Item>() <= MOST_ELEMENT_BYTES,
                "a window's elements have at most 512 bytes"
            );
        };
        let size = windows.chosen_size();
        check_size(W::NAME, &size[3 - W::FORM.axes..], W::FORM.is_separable)?;
        let (anchor, measured) = (size.map(|len| len / 2), Measured::whole(input)?);
        let edges = Edges::new(border, last_three(measured.shape()));
        let width = W::FORM.results(measured.shape())[O::Rank::N - 1];
        let stage = Windowed { input, edges, anchor, width, windows, results: PhantomData };
        Ok(Expr(Staged::measured(stage, measured).op()))
    }

    /// The same with so many results in a row, the first of whose windows starts `before` the array.
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// As there, or unless each window reaches the array.
    pub(crate) unsafe fn along_rows(
        input: O,
        border: Border<O::Item>,
        windows: W,
        [before, width]: [usize; 2],
    ) -> Result<Stencil<O, U, W>> {
        // SAFETY: promised by the caller.
        let all = unsafe { Self::over(input, border, windows)? }.anchor([before])?;
        let stage = all.0.stage();
        let len = stage.edges.lens[2];
        ensure!(
            len > 0 && width <= len + before,
            "{width} windows do not all reach a row of {len}"
        );
        Ok(Expr(Staged::measured(Windowed { width, ..stage }, Measured::whole(input)?).op()))
    }
}

/// Checks a window's sides against the limits.
pub(crate) fn check_size(name: &str, size: &[usize], is_separable: bool) -> Result<()> {
    ensure!(
        size.iter().all(|len| (1..=LONGEST_SIDE).contains(len)),
        "`{name}` cannot have a window of size {size:?}: each side is from 1 to {LONGEST_SIDE}"
    );
    ensure!(
        is_separable || size.iter().product::<usize>() <= MOST_TAPS,
        "`{name}` cannot have a window of size {size:?}: it has at most {MOST_TAPS} elements"
    );
    Ok(())
}

impl<O: Op<Item: WindowItem>, U: Element, W: Windows> Stencil<O, U, W> {
    /// Says which element of the window lies on its result. Unless this is called, that is at half of
    /// each side, rounded down.
    ///
    /// ```
    /// use matx::imaging::{Constant, stencil};
    /// use matx::prelude::*;
    ///
    /// let x = Tensor::from_vec([4], vec![1, 2, 4, 8])?;
    /// let steps = stencil(&x, Constant(0), |[a, b]| b - a)?;
    /// assert_eq!(steps.to_vec()?, [1, 1, 2, 4]);
    /// assert_eq!(steps.anchor([0])?.to_vec()?, [1, 2, 4, -8]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is outside the window.
    pub fn anchor<const N: usize>(self, at: [usize; N]) -> Result<Self>
    where
        [usize; N]: Rank,
    {
        let mut stage = self.0.stage();
        let size = &stage.windows.chosen_size()[3 - W::FORM.axes..];
        ensure!(
            N == size.len() && at.iter().zip(size).all(|(at, len)| at < len),
            "the anchor {at:?} is not in a window of size {size:?}"
        );
        stage.anchor[3 - size.len()..].copy_from_slice(&at);
        Ok(self.0.with(stage, true))
    }
}

/// Hands the chosen window to an algorithm.
struct Chosen<'a, O: Op, U, W, A>(&'a Windowed<O, U, W>, Measured<O>, A);

impl<O: Op<Item: WindowItem>, U: Element, C, A: WindowAlgorithms> WindowUser
    for Chosen<'_, O, U, C, A>
{
    type Output = core::result::Result<(), A::Error>;

    fn with<W: Window>(self, window: W) -> Self::Output {
        let Chosen(&Windowed { edges, anchor, width, .. }, input, algorithms) = self;
        let job = Job::<_, U, W> { window, edges, anchor, width, results: PhantomData };
        // SAFETY: only `compute_windows` makes one of these, and its caller promises the place.
        unsafe { algorithms.stencil(input, job) }
    }
}

impl<O: Op<Item: WindowItem>, U: Element, W: Windows> Stage for Windowed<O, U, W> {
    type Input = O;
    type Item = U;
    type Rank = O::Rank;
    const NAME: &'static str = W::NAME;
    const HINTS: Hints = Hints { windows: 1, ..Hints::CONSTANT };
    const WORKS_ALONE: bool = W::WORKS_ALONE;

    crate::stages::input_is!(input);

    fn shape(&self, from: O::Rank) -> O::Rank {
        W::FORM.results(from).with(O::Rank::N - 1, self.width)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { self.compute_windows(input, algorithms) }
    }

    unsafe fn compute_windows<A: WindowAlgorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        self.windows.choose(Chosen(self, input, algorithms))
    }

    #[inline(always)]
    fn alone(&self, index: O::Rank) -> U {
        let tap = |at: [usize; 3]| {
            let mut own = index;
            for axis in (0..W::FORM.axes).map(|k| 2 - k) {
                let k = O::Rank::N + axis - 3;
                let position = index[k].wrapping_add(at[axis]).wrapping_sub(self.anchor[axis]);
                match self.edges.locate(axis, position as isize) {
                    Ok(inside) => own[k] = inside,
                    Err(fill) => return fill,
                }
            }
            self.input.eval(own)
        };
        // SAFETY: a window that works alone takes whole elements.
        unsafe { self.windows.alone(tap) }
    }

    fn fuse<R: Rank>(&mut self, from: O::Rank, binder: &mut Binder<R>) -> Result<bool> {
        Ok(binder.fusion == Fusion::Window && self.shape(from).as_ref() == binder.shape.as_ref())
    }

    #[inline(always)]
    unsafe fn fused_lanes<R: Rank, M: Mode>(
        &self,
        _: O::Rank,
        _: usize,
        cursor: Cursor<R, M>,
    ) -> Lanes<U, M> {
        // SAFETY: a consumer's cursor points to the results of the one stage that is fused.
        Lanes::from_fn(|lane| unsafe { cursor.fed(lane) })
    }
}
