//! Layouts that come from outside, and so must be checked: pitches and arbitrary strides.

use core::ops::Range;

use super::Layout;
use crate::element::Element;
use crate::engine::{Home, Strided};
use crate::error::Result;
use crate::rank::Rank;
use crate::{ensure, shape};

impl<T: Element, R: Rank> Strided<T, R> {
    /// Describes memory, and returns the addresses that it spans.
    ///
    /// # Errors
    /// If an element would be misaligned, or lie at or past either end of the address space.
    pub fn checked(
        first: usize,
        shape: R,
        byte_strides: R::Of<isize>,
        home: Home,
    ) -> Result<(Self, Range<usize>)> {
        let strides = R::each(|k| [byte_strides[k] as usize]);
        let raw = Strided::new(Layout { origin: [first], shape, strides }, home);
        if shape::count(shape)? == 0 {
            return Ok((raw, 0..0));
        }
        let reach = |k: usize| byte_strides[k] as i128 * (shape[k] - 1) as i128;
        let start = first as i128 + (0..R::N).map(|k| reach(k).min(0)).sum::<i128>();
        let end = (first as i128 + size_of::<T>() as i128)
            + (0..R::N).map(|k| reach(k).max(0)).sum::<i128>();
        let byte_strides = byte_strides.as_ref();
        ensure!(
            start > 0 && end <= usize::MAX as i128 && end - start <= isize::MAX as i128,
            "shape {shape:?} with byte strides {byte_strides:?} cannot start at address {first:#x}"
        );
        let bits = (0..R::N).filter(|&k| shape[k] > 1).fold(first, |bits, k| bits | strides[k][0]);
        ensure!(
            bits.is_multiple_of(align_of::<T>()),
            "address {first:#x} and byte strides {byte_strides:?} must be multiples of {}, the alignment of `{}`",
            align_of::<T>(),
            core::any::type_name::<T>()
        );
        Ok((raw, start as usize..end as usize))
    }

    /// Checks that each axis steps over all those with shorter strides, so that no elements overlap.
    ///
    /// # Errors
    /// If one does not.
    pub fn check_distinct(&self) -> Result<()> {
        let (shape, strides) = (self.layout.shape, self.layout.byte_strides());
        let mut order = shape::all_axes::<R>();
        order.as_mut().sort_unstable_by_key(|&k| strides[k].unsigned_abs());
        let mut span = size_of::<T>();
        for &k in order.as_ref().iter().filter(|&&k| shape[k] > 1 && !shape.as_ref().contains(&0)) {
            ensure!(
                strides[k].unsigned_abs() >= span,
                "shape {shape:?} with byte strides {:?} has elements that overlap, so it cannot be written",
                strides.as_ref()
            );
            span += strides[k].unsigned_abs() * (shape[k] - 1);
        }
        Ok(())
    }
}

impl<T: Element> Strided<T, [usize; 2]> {
    /// The byte strides of an image with this pitch.
    ///
    /// # Errors
    /// If the pitch is shorter than a row, or too long.
    pub fn pitch_strides([_, width]: [usize; 2], pitch_bytes: usize) -> Result<[isize; 2]> {
        let row_bytes = width.saturating_mul(size_of::<T>());
        ensure!(
            (row_bytes..=isize::MAX as usize).contains(&pitch_bytes),
            "a pitch of {pitch_bytes} bytes does not fit rows of {width} elements, which have {row_bytes} bytes"
        );
        Ok([pitch_bytes as isize, size_of::<T>() as isize])
    }
}

impl<T: Element> Strided<T, [usize; 1]> {
    /// The image that starts at the first of these bytes.
    ///
    /// # Errors
    /// If the bytes are too few, have gaps or are misaligned, or the pitch is shorter than a row.
    pub fn pitched<U: Element>(
        self,
        shape: [usize; 2],
        pitch_bytes: usize,
    ) -> Result<Strided<U, [usize; 2]>> {
        const { assert!(U::PLAIN, "only plain types can be read from bytes") };
        let Layout { origin: [first], shape: [bytes], .. } = self.reinterpret::<u8>()?.layout;
        ensure!(self.is_contiguous(), "an image's bytes must be contiguous");
        let strides = Strided::<U, _>::pitch_strides(shape, pitch_bytes)?;
        let (image, span) = Strided::checked(first, shape, strides, self.home)?;
        ensure!(
            span.len() <= bytes,
            "shape {shape:?} with a pitch of {pitch_bytes} bytes needs {} bytes, but there are {bytes}",
            span.len()
        );
        Ok(image.with_key(self.key))
    }
}
