//! Expressions and memory that are read by row-major position.

use core::marker::PhantomData;

use super::{
    Alone, Binder, Cursor, Home, Measured, Mode, Reads, Source, Strided, Unravel, fixed, global,
    reading,
};
use crate::error::Result;
use crate::stages::Place;
use crate::views::Layout;
use crate::{Element, Op, Rank, ViewOf, ensure};

/// A bound expression, read by position.
#[derive(Clone, Copy)]
pub struct Flat<O, R: Rank> {
    /// The expression.
    pub source: Source<O, R>,
    unravel: Unravel<R>,
    /// 1 if binding has merged all its axes.
    is_row: usize,
    /// The number of values.
    pub len: usize,
}

impl<O: Op, R: Rank> Flat<O, R> {
    /// Prepares `source`.
    pub fn new(source: Source<O, R>) -> Self {
        let len = source.shape.as_ref().iter().product();
        let is_row = usize::from(source.shape.as_ref().last().is_none_or(|&width| width == len));
        Flat { source, unravel: Unravel::new(source.shape), is_row, len }
    }

    /// Binds `op` to a shape that it broadcasts to.
    ///
    /// # Errors
    /// If it does not.
    pub fn bind(op: Measured<O>, shape: R) -> Result<(Self, Reads)> {
        let (source, reads) = Source::to(op, shape)?;
        let flat = Flat::new(source);
        if R::N < 2 || flat.is_row == 0 {
            return Ok((flat, reads));
        }
        // Rows of an odd width need not keep it from loading whole words.
        let mut binder = Binder::new(shape);
        binder.is_one_row = true;
        let (source, _) = Source::bind(op, binder, 0)?;
        ensure!(source.shape == flat.source.shape, "an operator changed its shape");
        Ok((Flat { source, ..flat }, reads))
    }

    #[inline(always)]
    fn is_row(&self) -> bool {
        R::N < 2 || fixed(self.is_row) != 0
    }

    #[inline(always)]
    fn index(&self, position: usize) -> R {
        if self.is_row() {
            R::ZERO.with(R::N.wrapping_sub(1), position)
        } else {
            self.unravel.index(position)
        }
    }

    /// The value at a position.
    ///
    /// # Safety
    /// The source is prepared, the position is below the length, and this runs at the home of the views.
    #[inline(always)]
    pub unsafe fn get(&self, position: usize) -> O::Item {
        // SAFETY: promised by the caller.
        unsafe { self.source.get(self.index(position)) }
    }

    /// Whether no packet of `M` that starts at a multiple of its length straddles two rows.
    #[inline(always)]
    pub fn has_packets<M: Mode>(&self) -> bool {
        self.is_row() || self.source.shape.on(R::N.wrapping_sub(1)).is_multiple_of(M::PACKET)
    }

    /// The function from a lane of the packet at `position` to its value.
    ///
    /// # Safety
    /// As for [`get`](Self::get), of each lane. It [has packets](Self::has_packets), and this is one.
    #[inline(always)]
    pub unsafe fn packet<M: Mode<Team = Alone>>(
        &self,
        position: usize,
    ) -> impl Fn(usize) -> O::Item {
        // SAFETY: promised by the caller.
        unsafe { self.source.lanes::<M>(Cursor::at(self.index(position))) }
    }
}

/// Where some packed elements start. A kernel that uses them fails if their tensor has.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packed<T> {
    address: usize,
    home: Home,
    /// It follows `home`, as [`reading`] needs.
    key: usize,
    element: PhantomData<T>,
}

impl<T: Element> Packed<T> {
    /// Scratch memory, which has no key.
    pub fn at(address: usize) -> Self {
        Packed { address, home: Home::HOST, key: 0, element: PhantomData }
    }

    /// So many of them, as an expression.
    ///
    /// # Safety
    /// They are valid, and are not written, whenever that is read.
    ///
    /// # Errors
    /// If they are too many.
    pub unsafe fn flat(
        self,
        len: usize,
    ) -> Result<Flat<ViewOf<'static, T, [usize; 1]>, [usize; 1]>> {
        let raw = Strided::new(Layout::packed(self.address, [len], size_of::<T>()), self.home)
            .with_key(self.key);
        // SAFETY: promised by the caller.
        let view = Measured::new(unsafe { ViewOf::from_strided(raw) })?;
        Ok(Flat::bind(view, [len])?.0)
    }

    /// That of the first.
    #[inline(always)]
    pub fn address(&self) -> usize {
        reading(self.address, self.key)
    }

    /// Element `k`.
    #[inline(always)]
    pub fn element(&self, k: usize) -> *mut T {
        global(self.address()).cast::<T>().wrapping_add(k)
    }
}

impl<T, R: Rank> From<Strided<T, R>> for Packed<T> {
    fn from(Strided { layout, home, key, .. }: Strided<T, R>) -> Self {
        Packed { address: layout.origin[0], home, key, element: PhantomData }
    }
}

impl<T> From<Place> for Packed<T> {
    fn from(Place { address, home, key, .. }: Place) -> Self {
        Packed { address, home, key, element: PhantomData }
    }
}
