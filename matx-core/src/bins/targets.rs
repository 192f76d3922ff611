//! From the indices of a scatter to the elements of its destination, and to their cells.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use crate::engine::fault::{self, Caller};
use crate::engine::{Lines, fixed, global};
use crate::error::Result;
use crate::mappings::from_either_end;
use crate::{Position, Rank, ensure, shape};

#[inline(always)]
fn checked(index: impl Position, len: usize, caller: Caller) -> usize {
    let index = index.to_i64();
    // SAFETY: the caller is that of `fault::caller`.
    from_either_end(index, len).unwrap_or_else(|| unsafe { fault::bad_scatter(index, len, caller) })
}

/// What names an element of an array of rank `R`: an integer, which is its row-major position, or an array or a
/// tuple of its coordinates. A negative one counts from the end.
///
/// # Safety
/// The position is within the shape.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index into a destination of shape `{R}`",
    note = "indices are integers, or arrays or tuples with an integer for each axis"
)]
pub unsafe trait Target<R>: Copy {
    #[doc(hidden)]
    fn position(self, within: &Anywhere<R>) -> usize;
}

// SAFETY: it is checked.
unsafe impl<I: Position, R> Target<R> for I {
    #[inline(always)]
    fn position(self, within: &Anywhere<R>) -> usize {
        checked(self, within.len, within.caller)
    }
}

// SAFETY: each coordinate is checked.
unsafe impl<I: Position, const N: usize> Target<[usize; N]> for [I; N] {
    #[inline(always)]
    fn position(self, &Anywhere { shape, caller, .. }: &Anywhere<[usize; N]>) -> usize {
        (0..N).fold(0, |before, k| {
            before.wrapping_mul(shape[k]).wrapping_add(checked(self[k], shape[k], caller))
        })
    }
}

macro_rules! tuples {
    ($($rank:literal: $($int:ident $k:tt)*;)*) => {$(
        // SAFETY: as for an array.
        unsafe impl<$($int: Position),*> Target<[usize; $rank]> for ($($int,)*) {
            #[inline(always)]
            fn position(self, within: &Anywhere<[usize; $rank]>) -> usize {
                [$(self.$k.to_i64()),*].position(within)
            }
        }
    )*};
}
tuples!(2: A 0 B 1; 3: A 0 B 1 C 2; 4: A 0 B 1 C 2 D 3;);

/// How indices of type `I` name elements of a destination.
///
/// # Safety
/// Once it has been fitted, each position that it gives is within the destination.
pub unsafe trait Locator<I>: Copy + Send + Sync {
    /// The shape to walk, for indices of this rank that, with their values, have this shape.
    ///
    /// # Errors
    /// If they do not fit the destination.
    fn fit<Q: Rank>(&mut self, index_rank: usize, shape: Q) -> Result<Q>;

    /// The row-major position for the index at a position of that shape.
    fn locate(&self, index: I, position: usize) -> usize;

    /// [`Aim::alike_from`](super::Aim::alike_from).
    fn alike_from(&self, position: usize) -> usize;
}

/// Indices may name any element of this shape.
#[derive(Clone, Copy)]
pub struct Anywhere<R> {
    shape: R,
    len: usize,
    caller: Caller,
}

impl<R: Rank> Anywhere<R> {
    /// That of a scatter that the caller has written.
    #[track_caller]
    pub fn new(shape: R) -> Self {
        Anywhere { shape, len: shape.as_ref().iter().product(), caller: fault::caller() }
    }

    /// The same destination, with indices along one axis.
    pub fn along(self, axis: impl shape::Int) -> Along<R> {
        let none = Lines::along(&[], 0..0);
        Along { within: self, axis: shape::narrowed(axis), from: none, to: none }
    }
}

// SAFETY: a target promises it.
unsafe impl<R: Rank, I: Target<R>> Locator<I> for Anywhere<R> {
    fn fit<Q: Rank>(&mut self, _: usize, shape: Q) -> Result<Q> {
        Ok(shape)
    }

    #[inline(always)]
    fn locate(&self, index: I, _: usize) -> usize {
        index.position(self)
    }

    fn alike_from(&self, _: usize) -> usize {
        usize::MAX
    }
}

/// An index gives the place along one axis, and its own place gives the rest.
#[derive(Clone, Copy)]
pub struct Along<R> {
    within: Anywhere<R>,
    axis: i64,
    from: Lines,
    to: Lines,
}

// SAFETY: both shapes have the same lines, and the index is checked.
unsafe impl<R: Rank, I: Position> Locator<I> for Along<R> {
    fn fit<Q: Rank>(&mut self, index_rank: usize, shape: Q) -> Result<Q> {
        let (to, axis) = (self.within.shape, shape::axis(self.axis, R::N)?);
        ensure!(
            index_rank == R::N,
            "indices along an axis of shape {to:?} need its rank, not {index_rank}: `unsqueeze` adds an axis"
        );
        let walk = Q::from_fn(|k| if k == axis { shape[k] } else { to.on(k) });
        ensure!(
            Q::N == R::N && shape::broadcasts_to(shape, walk),
            "cannot scatter shape {} along axis {axis} of shape {to:?}: the other axes differ",
            shape::Show(shape.as_ref())
        );
        shape::count(walk)?;
        [self.from, self.to] =
            [walk.as_ref(), to.as_ref()].map(|shape| Lines::along(shape, axis..axis + 1));
        Ok(walk)
    }

    #[inline(always)]
    fn locate(&self, index: I, position: usize) -> usize {
        self.to
            .position(self.from.line_of(position), checked(index, self.to.len, self.within.caller))
    }

    fn alike_from(&self, position: usize) -> usize {
        self.from.run_from(position)
    }
}

/// The slots of a table for the elements that a scatter reaches. Each element has one, unless the items are
/// far fewer. Those then claim slots by a hash, so that the work does not grow with the destination.
#[derive(Clone, Copy)]
pub struct Slots {
    /// How many there are.
    pub count: usize,
    /// 0, or what is shifted out of a hash.
    shift: usize,
    /// Where the claims are: 1 more than an element's position for each slot, or 0.
    pub claims: usize,
}

impl Slots {
    /// Those for so many items and elements.
    pub fn new(items: usize, elements: usize) -> Slots {
        match items.checked_mul(2).and_then(usize::checked_next_power_of_two) {
            Some(count) if count <= elements / 8 => Slots {
                count: count.max(2),
                shift: count.max(2).leading_zeros() as usize + 1,
                claims: 0,
            },
            _ => Slots { count: elements, shift: 0, claims: 0 },
        }
    }

    /// The memory of the claims.
    pub fn claim_bytes(&self) -> usize {
        if self.shift == 0 { 0 } else { self.count * size_of::<usize>() }
    }

    /// # Safety
    /// The claims have that slot, and are only used atomically.
    #[inline(always)]
    unsafe fn claim(&self, slot: usize) -> &AtomicUsize {
        // SAFETY: promised by the caller.
        unsafe { &*global(self.claims).cast::<AtomicUsize>().wrapping_add(slot) }
    }

    /// The slot of an element.
    ///
    /// # Safety
    /// The claims started as zeros, and are only used through this.
    #[inline(always)]
    pub unsafe fn of(&self, element: usize) -> usize {
        let (shift, own) = (fixed(self.shift) as u32, element.wrapping_add(1));
        if shift == 0 {
            return element;
        }
        let stir = |bits: usize| (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slot = stir(stir(own)).wrapping_shr(shift);
        for _ in 0..self.count {
            // SAFETY: the slot is below the count.
            let claim = unsafe { self.claim(slot) };
            let owner = match claim.load(Relaxed) {
                0 => claim
                    .compare_exchange(0, own, Relaxed, Relaxed)
                    .map_or_else(|other| other, |_| own),
                owner => owner,
            };
            if owner == own {
                return slot;
            }
            slot = slot.wrapping_add(1) & self.count.wrapping_sub(1);
        }
        // Only indices that change from pass to pass can fill the slots.
        slot
    }

    /// The element of a slot, if it has one.
    ///
    /// # Safety
    /// As for [`of`](Self::of), and there is such a slot.
    #[inline(always)]
    pub unsafe fn element(&self, slot: usize) -> Option<usize> {
        if fixed(self.shift) == 0 {
            Some(slot)
        } else {
            // SAFETY: promised by the caller.
            unsafe { self.claim(slot) }.load(Relaxed).checked_sub(1)
        }
    }
}
