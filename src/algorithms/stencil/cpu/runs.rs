//! The vector loops of a window, each over one row.

use matx_core::engine::{
    Access, Alone, HOST_RUN, HOST_RUN_ELEMENT_BYTES, Mode, Single, prefetch_lines,
};
use matx_core::repeat;
use matx_core::windows::{Job, Planes, Taps, Window};

use crate::device::cpu::vectors;

/// The lanes of a run. Where taps are read in a loop, a run of narrow ones is longer, so that each turn has
/// several vectors to work on.
pub(super) const fn len<W: Window>() -> usize {
    match (size_of::<W::Tap>(), size_of::<W::Out>()) {
        (bytes @ 1..=2, 1..=2) if W::FORM.size.is_none() && W::FORM.groups == 4 => {
            4 * HOST_RUN / bytes
        }
        _ => HOST_RUN,
    }
}

/// A run of `N` lanes.
struct Run<const N: usize>;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Aligned<T, const N: usize>([T; N]);

// SAFETY: the array has a slot for each lane, and the loop visits each once. No expression is read in this mode.
unsafe impl<const N: usize> Mode for Run<N> {
    const PACKET: usize = N;
    const ACCESS: Access = Access::Host;
    type Array<T: Copy> = Aligned<T, N>;
    type Team = Alone;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        let mut lane = 0;
        while lane < N {
            f(lane);
            lane += 1;
        }
    }
}

/// The function, with the run of a window as its last parameter.
macro_rules! in_runs {
    ($($function:ident)::+ $(, $parameter:ty)*) => {
        const {
            match len::<W>() {
                256 => $($function)::+::<$($parameter,)* Run<256>>,
                128 => $($function)::+::<$($parameter,)* Run<128>>,
                _ => $($function)::+::<$($parameter,)* Run<HOST_RUN>>,
            }
        }
    };
}

/// The lanes of one item.
const fn parts<T: Copy, W: Window>() -> usize {
    Job::<T, (), W>::PARTS
}

/// Puts each part of an item in its place, widened.
///
/// # Safety
/// There is room.
#[inline(always)]
pub(super) unsafe fn put<T: Copy, W: Window>(to: Planes<W::Tap>, column: usize, item: T) {
    let (to, first) = (to.down(0, column % W::FORM.step), column / W::FORM.step * parts::<T, W>());
    // SAFETY: an item is made of the window's elements, and the caller promises the rest.
    repeat!(parts::<T, W>(), |part| unsafe {
        to.put(
            first + part,
            W::widen((&raw const item).cast::<W::In>().add(part).read_unaligned()),
        );
    });
}

/// [`put`] of each, from the column `first` on.
///
/// # Safety
/// As there.
pub(super) unsafe fn spread<T: Copy, W: Window>(items: &[T], to: Planes<W::Tap>, first: usize) {
    vectors::widest(
        items,
        #[inline(always)]
        // SAFETY: the items are made of the window's elements, and the caller promises the rest.
        move |items| unsafe {
            if const { W::FORM.step == 1 } {
                let (to, parts) =
                    (to.along(first * parts::<T, W>(), 1), items.len() * parts::<T, W>());
                for lane in 0..parts {
                    to.put(
                        lane,
                        W::widen(items.as_ptr().cast::<W::In>().add(lane).read_unaligned()),
                    );
                }
                return;
            }
            const { assert!(W::FORM.step <= 2) };
            let (odd, even) = items.split_at(items.len().min(first % 2));
            let ((pairs, last), half) = (even.as_chunks::<2>(), first.div_ceil(2));
            let rest = to.along(half * parts::<T, W>(), 1);
            for (pair, &[even, odd]) in pairs.iter().enumerate() {
                put::<T, W>(rest, (pair << 1) & (usize::MAX >> 1), even);
                put::<T, W>(rest, (pair << 1) & (usize::MAX >> 1) | 1, odd);
            }
            odd.iter().for_each(|&item| put::<T, W>(to, first, item));
            last.iter().for_each(|&item| put::<T, W>(rest, 2 * pairs.len(), item));
        },
    );
}

/// The first pass over a row, for whole runs that cover so many lanes.
///
/// # Safety
/// Both have room for those.
pub(super) unsafe fn across<T: Copy, W: Window>(
    window: &W,
    from: Planes<W::Tap>,
    weights: &[W::Weight],
    lanes: usize,
    to: Planes<W::Tap>,
) {
    // SAFETY: promised by the caller.
    unsafe { in_runs!(across_in, T, W)((window, weights), from, lanes, to) }
}

/// # Safety
/// As for [`across`].
unsafe fn across_in<T: Copy, W: Window, M: Mode>(
    window: (&W, &[W::Weight]),
    from: Planes<W::Tap>,
    lanes: usize,
    to: Planes<W::Tap>,
) {
    vectors::widest(
        window,
        #[inline(always)]
        move |(window, weights)| {
            for first in (0..lanes.div_ceil(M::LANES)).map(|run| run * M::LANES) {
                let taps = Taps {
                    spacing: parts::<T, W>(),
                    ..Taps::new(from.along(first, 1), [1; 2], [false; 2])
                };
                // SAFETY: promised by the caller.
                unsafe {
                    let folded = window.across::<_, M>(
                        taps,
                        0,
                        weights.as_ptr(),
                        #[inline(always)]
                        |tap| tap,
                    );
                    let to = to.along(first, 1);
                    M::each(
                        #[inline(always)]
                        |lane| to.put(lane, folded.get(lane)),
                    );
                }
            }
        },
    );
}

/// A row of results.
pub(super) struct Row<'a, T, W: Window> {
    pub window: &'a W,
    pub planes: Planes<W::Tap>,
    pub weights: &'a [W::Weight],
    /// The row and the column of the first.
    pub first: [usize; 2],
    pub to: *mut W::Out,
    /// Where the input's next row is. Fetching it meanwhile keeps memory busy both ways.
    pub ahead: *const T,
}

impl<T: Copy, W: Window> Row<'_, T, W> {
    /// Computes so many lanes, or if the window is total, a whole run if that is more.
    ///
    /// # Safety
    /// The planes hold their windows, and there is room for them.
    pub unsafe fn compute(&self, lanes: usize) {
        let runs = in_runs!(Self::runs);
        let narrow =
            const { if W::FORM.is_total { None } else { Some(Self::singles as unsafe fn(_, _)) } };
        let suits_runs = lanes >= len::<W>() && size_of::<W::Out>() <= HOST_RUN_ELEMENT_BYTES;
        // SAFETY: promised by the caller.
        unsafe { narrow.filter(|_| !suits_runs).unwrap_or(runs)(self, lanes) }
    }

    /// Computes the lanes of `M` from `first` on.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute).
    #[inline(always)]
    unsafe fn step<M: Mode>(&self, first: usize) {
        let is_odd = [self.first[0] % 2 == 1, (self.first[1] + first) % 2 == 1];
        let taps = Taps {
            spacing: parts::<T, W>(),
            ..Taps::new(self.planes.along(first, 1), [1; 2], is_odd)
        };
        // SAFETY: promised by the caller.
        unsafe {
            let (to, bytes) = (self.to.add(first), M::LANES * size_of::<W::Out>());
            // A store that misses the cache holds up all later ones.
            prefetch_lines(to.cast::<u8>().wrapping_add(bytes.max(256) * 3), bytes);
            prefetch_lines(
                self.ahead.cast::<W::In>().wrapping_add(first).cast(),
                M::LANES * size_of::<W::In>(),
            );
            self.window.lanes::<M>(taps, self.weights.as_ptr()).copy_to(to);
        }
    }

    /// The last run overlaps the one before it.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute).
    unsafe fn runs<M: Mode>(&self, lanes: usize) {
        vectors::widest(
            self,
            #[inline(always)]
            move |row| {
                // A local copy cannot be overwritten by the stores, so its fields stay in registers.
                let row = Row { ..*row };
                for run in 0..lanes.div_ceil(M::LANES) {
                    // SAFETY: promised by the caller.
                    unsafe { row.step::<M>((run * M::LANES).min(lanes.saturating_sub(M::LANES))) };
                }
            },
        );
    }

    /// # Safety
    /// As for [`compute`](Self::compute).
    unsafe fn singles(&self, lanes: usize) {
        vectors::fused(
            self,
            #[inline(always)]
            move |row| {
                for lane in 0..lanes {
                    // SAFETY: promised by the caller.
                    unsafe { row.step::<Single>(lane) }
                }
            },
        );
    }
}
