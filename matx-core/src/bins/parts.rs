//! Elements that are a few numbers side by side.

use num_complex::Complex;

use crate::Element;
use crate::order::Ordered;

/// A number, a complex number, or an array of numbers such as a pixel. Each part is taken by itself.
///
/// # Safety
/// It is laid out as an array of `COUNT` parts, and so is `Of<U>`, of `U`.
pub unsafe trait Parts: Element {
    /// One of the numbers.
    type Part: Ordered;
    /// As many of `U`.
    type Of<U: Ordered>: Parts<Part = U>;
    /// How many there are.
    const COUNT: usize;

    /// One of them.
    ///
    /// # Safety
    /// `k` is below the count.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn part(self, k: usize) -> Self::Part {
        // SAFETY: promised by the caller and the trait.
        unsafe { (&raw const self).cast::<Self::Part>().wrapping_add(k).read() }
    }

    /// The one that has `part(k)` for each `k` below the count.
    #[doc(hidden)]
    #[inline(always)]
    fn from_parts(mut part: impl FnMut(usize) -> Self::Part) -> Self {
        let mut whole = core::mem::MaybeUninit::<Self>::uninit();
        // SAFETY: it is its parts, and each is written.
        unsafe {
            crate::repeat!(Self::COUNT, |k| whole
                .as_mut_ptr()
                .cast::<Self::Part>()
                .wrapping_add(k)
                .write(part(k)));
            whole.assume_init()
        }
    }
}

// SAFETY: it is its one part.
unsafe impl<T: Ordered> Parts for T {
    type Part = T;
    type Of<U: Ordered> = U;
    const COUNT: usize = 1;
}

// SAFETY: it is such an array.
unsafe impl<T: Ordered, const N: usize> Parts for [T; N] {
    type Part = T;
    type Of<U: Ordered> = [U; N];
    const COUNT: usize = N;
}

// SAFETY: `Complex<T>` is `repr(C)` with two fields of type `T`.
unsafe impl<T: Ordered> Parts for Complex<T> {
    type Part = T;
    type Of<U: Ordered> = [U; 2];
    const COUNT: usize = 2;
}
