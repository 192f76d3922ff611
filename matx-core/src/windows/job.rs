//! A window, together with where it is applied.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::{Edges, Taps, Window, repeat};
use crate::Rank;
use crate::engine::{Lanes, Mode};

/// A window at each place of an array of `T`, for results of type `U`.
///
/// A `T` is one to four of the window's elements, a `U` is as many of its results, and each part is done alone.
#[derive(Clone, Copy)]
pub struct Job<T, U, W> {
    /// The window.
    pub window: W,
    /// What lies outside the array.
    pub edges: Edges<T>,
    /// The element of a window that lies on its result.
    pub anchor: [usize; 3],
    /// The results in a row. Each one's window reaches the array.
    pub(super) width: usize,
    pub(super) results: PhantomData<U>,
}

impl<T: Copy, U: Copy, W: Window> Job<T, U, W> {
    /// The parts of an element.
    pub const PARTS: usize =
        if size_of::<W::In>() == 0 { 1 } else { size_of::<T>() / size_of::<W::In>() };

    /// The shape of the results over an array of this shape.
    pub fn shape<R: Rank>(&self, from: R) -> R {
        W::FORM.results(from).with(R::N - 1, self.width)
    }

    /// The same with [`Window::small`].
    pub fn small(&self) -> Option<Job<T, U, W::Small>> {
        let window = self.window.small(self.anchor)?;
        Some(Job {
            window,
            edges: self.edges,
            anchor: window.size().map(|len| len / 2),
            width: self.width,
            results: PhantomData,
        })
    }

    /// Whether its input is loaded off the boundaries of packets, so that the places of its taps stay constants.
    pub fn is_shifted(&self) -> bool {
        W::FORM.size.is_some_and(|size| self.anchor[2] != size[2] / 2)
    }

    /// The function from a lane to its result, on a GPU, whose parts have planes of their own. `taps` are the first's.
    ///
    /// # Safety
    /// As for [`Window::lanes`], of each part. The function is called only with lanes of `M`.
    #[inline(always)]
    pub unsafe fn results<M: Mode>(
        window: &W,
        taps: Taps<W::Tap, M>,
        weights: *const W::Weight,
    ) -> impl Fn(usize) -> U + use<T, U, W, M> {
        let mut parts = [const { MaybeUninit::<Lanes<W::Out, M>>::uninit() }; 4];
        repeat!(Self::PARTS, |part| {
            let taps = Taps { planes: taps.planes.part(part), ..taps };
            // SAFETY: promised by the caller.
            parts[part % 4].write(unsafe { window.lanes(taps, weights) });
        });
        #[inline(always)]
        move |lane| {
            let mut result = MaybeUninit::<U>::uninit();
            // SAFETY: each part was computed, and together they are a `U`.
            unsafe {
                repeat!(Self::PARTS, |part| {
                    let value = parts[part % 4].assume_init_ref().get(lane);
                    result.as_mut_ptr().cast::<W::Out>().wrapping_add(part).write_unaligned(value);
                });
                result.assume_init()
            }
        }
    }
}
