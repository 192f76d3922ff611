//! Any closure over a neighbourhood.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::{Border, Form, Neighbourhood, Plain, Stencil, Taps, WindowItem, Windowed, repeat};
use crate::engine::{Lanes, Mode};
use crate::error::Result;
use crate::{Element, IntoOp, Op};

/// The size of a window, as a type. Only this crate can name it.
pub trait Extent: Copy + Send + Sync {
    /// The axes that it spans.
    const AXES: usize;
    /// Its slices, rows and columns.
    const SIZE: [usize; 3];
    /// Its elements, in row-major order and with nothing else.
    type Array<T>;
}

macro_rules! extents {
    ($($name:ident<$($len:ident),*>: $axes:literal, $size:expr, $array:ty;)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name<$(const $len: usize),*>;

        impl<$(const $len: usize),*> Extent for $name<$($len),*> {
            const AXES: usize = $axes;
            const SIZE: [usize; 3] = $size;
            type Array<T> = $array;
        }
    )*};
}

extents! {
    Line<W>: 1, [1, 1, W], [T; W];
    Plane<H, W>: 2, [1, H, W], [[T; W]; H];
    Volume<D, H, W>: 3, [D, H, W], [[[T; W]; H]; D];
}

/// The window that [`stencil`] has over an array of this rank. Its closure's pattern can give the lengths
/// only if the number of axes is settled first.
#[diagnostic::on_unimplemented(
    message = "`stencil` needs an array whose rank is known and is not 0, but this has `{Self}`"
)]
pub trait Usual<const H: usize, const W: usize> {
    type Extent: Extent;
}

impl<const H: usize> Usual<H, 0> for [usize; 1] {
    type Extent = Line<H>;
}

macro_rules! images {
    ($($n:literal)*) => {$(
        impl<const H: usize, const W: usize> Usual<H, W> for [usize; $n] {
            type Extent = Plane<H, W>;
        }
    )*};
}
images!(2 3 4 5 6 7 8);

/// What [`Fixed`] calls with each window, and with whether the row and the column of its result are odd.
pub trait OfWindow<A>: Copy + Send + Sync {
    type Output: Copy;
    const NAME: &'static str;
    /// As in [`Form`].
    const IS_TOTAL: bool = true;
    /// As in [`Form`].
    const MOST_GROUPS: usize = 4;

    /// The same, with what a kernel is to be tailored to [`fixed`].
    #[inline(always)]
    fn tailored(&self) -> Self {
        *self
    }

    fn call<M: Mode>(&self, window: A, is_odd: [bool; 2]) -> Self::Output;
}

/// A user's closure.
#[derive(Clone, Copy)]
pub struct Closure<F>(F);

impl<A, U: Copy, F: Fn(A) -> U + Copy + Send + Sync> OfWindow<A> for Closure<F> {
    type Output = U;
    const NAME: &'static str = "stencil";
    const IS_TOTAL: bool = false;

    #[inline(always)]
    fn call<M: Mode>(&self, window: A, _: [bool; 2]) -> U {
        self.0(window)
    }
}

/// The largest window that is passed by value, and so may have to fit a stack.
const MOST_ARRAY_BYTES: usize = 64 << 10;

/// A function of windows of `T` with the extent `E`, which it gets by value.
#[derive(Clone, Copy)]
pub struct Fixed<T, E, F>(F, PhantomData<fn(T, E)>);

impl<T, E, F> Fixed<T, E, F> {
    pub(crate) fn new(function: F) -> Plain<Self> {
        Plain(Fixed(function, PhantomData))
    }
}

impl<T: Copy, E: Extent, F: OfWindow<E::Array<T>>> Neighbourhood for Fixed<T, E, F> {
    type In = T;
    type Out = F::Output;
    const NAME: &'static str = F::NAME;
    const FORM: Form = {
        assert!(
            size_of::<E::Array<T>>() <= MOST_ARRAY_BYTES,
            "a closure's window has at most 64 KiB: use `stencil_sized`"
        );
        let form = Form::fixed(E::AXES, E::SIZE, size_of::<T>());
        let groups = if form.groups < F::MOST_GROUPS { form.groups } else { F::MOST_GROUPS };
        Form { is_total: F::IS_TOTAL, groups, ..form }
    };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        E::SIZE
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<T, M>) -> Lanes<F::Output, M> {
        let function = self.0.tailored();
        Lanes::from_fn(
            #[inline(always)]
            // SAFETY: each element of the array is written, from the same place in the window.
            |lane| unsafe {
                let ([_, height, width], mut window) =
                    (E::SIZE, MaybeUninit::<E::Array<T>>::uninit());
                repeat!(E::SIZE[0] * E::SIZE[1] * E::SIZE[2], |k| {
                    let tap = taps.get(lane, [k / width / height, k / width % height, k % width]);
                    window.as_mut_ptr().cast::<T>().wrapping_add(k).write(tap);
                });
                function.call::<M>(window.assume_init(), taps.is_odd(lane))
            },
        )
    }
}

/// The results of a closure over the windows of operand `X`, which has items of type `T`.
type Of<X, T, U, E, F> = Result<Stencil<<X as IntoOp<T>>::Op, U, Plain<Fixed<T, E, Closure<F>>>>>;

fn with_closure<T: WindowItem, U: Element, X: IntoOp<T>, E: Extent, F>(
    input: X,
    border: impl Into<Border<T>>,
    f: F,
) -> Of<X, T, U, E, F>
where
    F: Fn(E::Array<T>) -> U + Copy + Send + Sync,
{
    // SAFETY: the window takes whole items, and gives whole results.
    unsafe { Windowed::over(input.into_op(), border.into(), Fixed::new(Closure(f))) }
}

/// Applies a closure to the window about each element, over the last two axes, or along the only one. The
/// closure's pattern or type gives the size.
///
/// ```
/// use matx::imaging::{Clamp, stencil};
/// use matx::prelude::*;
///
/// let u = Tensor::from_vec([2, 2], vec![0.0f32, 4., 8., 12.])?;
/// let next = stencil(&u, Clamp, |[[_, n, _], [w, _, e], [_, s, _]]| 0.25 * (n + w + e + s))?;
/// assert_eq!(next.to_vec()?, [3., 5., 7., 9.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// `input` is any operand, or a tuple of operands that broadcast together, and is evaluated about once for
/// each element. As with [`apply`](crate::apply()), the closure may be called more than once for a window.
///
/// # Errors
/// If the input has no shape of its own, or the window is empty or past the [limits](crate::windows::MOST_TAPS).
pub fn stencil<T: WindowItem, U: Element, X, F, E, const H: usize, const W: usize>(
    input: X,
    border: impl Into<Border<T>>,
    f: F,
) -> Of<X, T, U, E, F>
where
    X: IntoOp<T, Op: Op<Rank: Usual<H, W, Extent = E>>>,
    E: Extent,
    F: Fn(E::Array<T>) -> U + Copy + Send + Sync,
{
    with_closure(input, border, f)
}

/// [`stencil`] along the last axis alone.
///
/// # Errors
/// As there.
pub fn stencil_1d<T: WindowItem, U: Element, X: IntoOp<T>, F, const W: usize>(
    input: X,
    border: impl Into<Border<T>>,
    f: F,
) -> Of<X, T, U, Line<W>, F>
where
    F: Fn([T; W]) -> U + Copy + Send + Sync,
{
    with_closure(input, border, f)
}

/// [`stencil`] over the last three axes.
///
/// # Errors
/// As there.
pub fn stencil_3d<
    T: WindowItem,
    U: Element,
    X: IntoOp<T>,
    F,
    const D: usize,
    const H: usize,
    const W: usize,
>(
    input: X,
    border: impl Into<Border<T>>,
    f: F,
) -> Of<X, T, U, Volume<D, H, W>, F>
where
    F: Fn([[[T; W]; H]; D]) -> U + Copy + Send + Sync,
{
    with_closure(input, border, f)
}
