//! Which pixels of a window count.

use core::fmt;

use crate::ensure;
use crate::error::Result;

/// The longest side. An expression holds a copy of the mask.
const LONGEST: usize = 101;

/// A shape for [`erode`](super::erode) and its kin: OpenCV's structuring element, of up to 101×101.
///
/// ```
/// use matx::imaging::Mask;
///
/// assert_eq!(Mask::new([[0, 1, 0], [1, 1, 1], [0, 1, 0]])?, Mask::cross([3, 3])?);
/// assert!(Mask::new([[0, 0]]).is_err());
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mask {
    size: [usize; 2],
    bits: [u32; (LONGEST * LONGEST).div_ceil(32)],
}

impl Mask {
    /// The pixels of a rectangle of `[height, width]` for which `has` holds.
    ///
    /// # Errors
    /// If there are none, or a side is over 101.
    pub fn from_fn(size: [usize; 2], mut has: impl FnMut([usize; 2]) -> bool) -> Result<Mask> {
        ensure!(
            size.iter().all(|&len| len <= LONGEST),
            "a mask of size {size:?} has a side of over {LONGEST}"
        );
        let mut bits = [0; _];
        for k in 0..size[0] * size[1] {
            bits[k / 32] |= u32::from(has([k / size[1], k % size[1]])) << (k % 32);
        }
        ensure!(bits != [0; _], "the mask of size {size:?} is empty");
        Ok(Mask { size, bits })
    }

    /// The pixels that are not 0 or `false`.
    ///
    /// # Errors
    /// As for [`from_fn`](Self::from_fn).
    pub fn new<T: Default + PartialEq, const H: usize, const W: usize>(
        rows: [[T; W]; H],
    ) -> Result<Mask> {
        Mask::from_fn([H, W], |[i, j]| rows[i][j] != T::default())
    }

    /// OpenCV's `MORPH_CROSS`.
    ///
    /// # Errors
    /// As for [`from_fn`](Self::from_fn).
    pub fn cross(size: [usize; 2]) -> Result<Mask> {
        Mask::from_fn(size, |[i, j]| i == size[0] / 2 || j == size[1] / 2)
    }

    /// OpenCV's `MORPH_ELLIPSE`, but for one of a single row, which is whole here.
    ///
    /// # Errors
    /// As for [`from_fn`](Self::from_fn).
    pub fn ellipse(size: [usize; 2]) -> Result<Mask> {
        let [down, across] = size.map(|len| (len / 2) as f64);
        Mask::from_fn(size, |[i, j]| {
            let height = (i as f64 - down) / down.max(1.0);
            (j as f64 - across).abs() <= libm::rint(across * libm::sqrt(1.0 - height * height))
        })
    }

    /// Its `[height, width]`.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Whether it has the pixel at an index within its size.
    #[inline(always)]
    pub(super) fn has(&self, [row, column]: [usize; 2]) -> bool {
        let k = (row as u32).wrapping_mul(self.size[1] as u32).wrapping_add(column as u32);
        self.bits.get(k as usize / 32).is_some_and(|word| word >> (k % 32) & 1 == 1)
    }
}

/// A line of `#` and `.` for each row.
impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..self.size[0]).try_for_each(|i| {
            (0..self.size[1])
                .try_for_each(|j| f.write_str(if self.has([i, j]) { "#" } else { "." }))?;
            writeln!(f)
        })
    }
}
