//! Reducers side by side, for reductions that share a pass.

use super::{Batch, Reducer};
use crate::Element;
use crate::engine::Check;

/// Reduces nothing. A list of reducers starts with it.
#[derive(Clone, Copy)]
pub struct Nothing;

impl Reducer<()> for Nothing {
    type Partial = [u8; 0];
    type Output = [u8; 0];
    const NAME: &'static str = "";

    #[inline(always)]
    fn identity(&self) -> [u8; 0] {
        []
    }

    #[inline(always)]
    fn lift(&self, (): (), _: usize) -> [u8; 0] {
        []
    }

    #[inline(always)]
    fn combine(&self, _: [u8; 0], _: [u8; 0]) -> [u8; 0] {
        []
    }

    #[inline(always)]
    fn finish(&self, _: [u8; 0], _: usize) -> [u8; 0] {
        []
    }
}

/// A list of reducers, and one more with the address of its results. It has no results of its own.
#[derive(Clone, Copy)]
pub struct Both<A, B>(A, B, usize);

impl<A, B> Both<A, B> {
    pub(crate) fn new(list: A, last: B, address: usize) -> Self {
        Both(list, last, address)
    }
}

/// The partial results of [`Both`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(A, B);

// SAFETY: both fields are elements.
unsafe impl<A: Element, B: Element> Element for Pair<A, B> {
    const PLAIN: bool =
        A::PLAIN && B::PLAIN && size_of::<Self>() == size_of::<A>() + size_of::<B>();
}

impl<T: Copy, U: Copy, A: Reducer<T>, B: Reducer<U>> Reducer<(T, U)> for Both<A, B> {
    type Partial = Pair<A::Partial, B::Partial>;
    type Output = [u8; 0];
    const NAME: &'static str = "reductions";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        Pair(self.0.identity(), self.1.identity())
    }

    #[inline(always)]
    fn lift(&self, (a, b): (T, U), position: usize) -> Self::Partial {
        Pair(self.0.lift(a, position), self.1.lift(b, position))
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        Pair(self.0.combine(a.0, b.0), self.1.combine(a.1, b.1))
    }

    #[inline(always)]
    fn append(
        &self,
        (all, count): (Self::Partial, usize),
        (a, b): (T, U),
        position: usize,
    ) -> Self::Partial {
        Pair(self.0.append((all.0, count), a, position), self.1.append((all.1, count), b, position))
    }

    #[inline(always)]
    fn finish(&self, _: Self::Partial, _: usize) -> [u8; 0] {
        []
    }

    #[inline(always)]
    fn of_batch<I: Batch>(
        &self,
        items: &I,
        part: impl Fn(I::Item) -> (T, U) + Copy,
    ) -> Self::Partial {
        Pair(
            self.0.of_batch(items, move |item| part(item).0),
            self.1.of_batch(items, move |item| part(item).1),
        )
    }

    #[inline(always)]
    unsafe fn write(
        &self,
        all: Self::Partial,
        count: usize,
        (address, k): (usize, usize),
        check: Check,
    ) {
        // SAFETY: whoever made this has promised each address the room.
        unsafe {
            self.0.write(all.0, count, (address, k), check);
            self.1.write(all.1, count, (self.2, k), check);
        }
    }
}
