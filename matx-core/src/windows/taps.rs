//! The windows of the results that one thread computes at once.

use core::marker::PhantomData;

use super::Planes;
use crate::engine::Mode;

/// The windows of the lanes of `M`, whose elements are of type `T`. A packet's are neighbours along a row.
pub struct Taps<T, M> {
    /// Where the first starts, less `skew`.
    pub planes: Planes<T>,
    /// The columns from there to its first element.
    pub skew: usize,
    /// The rows, and the columns, from one window to the next.
    pub step: [usize; 2],
    /// The columns from one tap of a window to the next.
    pub spacing: usize,
    /// The columns from each group of lanes to the next, a multiple of a packet, unless it is the next row's.
    pub abreast: Option<usize>,
    /// Whether `planes` is on a multiple of four columns, all four of which can be read if one can.
    pub by_words: bool,
    /// Whether [`CHUNK`](super::CHUNK) more rows and columns can be read, whatever numbers they hold.
    pub has_slack: bool,
    /// Whether the first result's row and column are odd.
    pub is_odd: [bool; 2],
    /// How the lanes lie.
    pub mode: PhantomData<M>,
}

impl<T, M> Clone for Taps<T, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, M> Copy for Taps<T, M> {}

impl<T: Copy, M: Mode> Taps<T, M> {
    /// Those whose first starts at `planes`, with no promise beyond the windows themselves.
    #[inline(always)]
    pub fn new(planes: Planes<T>, step: [usize; 2], is_odd: [bool; 2]) -> Self {
        let (by_words, has_slack, mode) = (false, false, PhantomData);
        Taps { planes, skew: 0, step, spacing: 1, abreast: None, by_words, has_slack, is_odd, mode }
    }

    /// The start of a row of a lane's group, and the column there at which the lane's window starts.
    #[inline(always)]
    pub(crate) fn row(&self, lane: usize, slice: usize, row: usize) -> (Planes<T>, usize) {
        let (group, within) = (lane / M::PACKET, lane % M::PACKET);
        let planes = match self.abreast {
            Some(apart) => self.planes.down(slice, row).along(group.wrapping_mul(apart), M::PACKET),
            None => self.planes.down(slice, row.wrapping_add(group.wrapping_mul(self.step[0]))),
        };
        (planes, within.wrapping_mul(self.step[1]).wrapping_add(self.skew))
    }

    /// An element of a lane's window, by its slice, row and column.
    ///
    /// # Safety
    /// The lane is one of `M`, and the element is within the window.
    #[inline(always)]
    pub(crate) unsafe fn get(&self, lane: usize, [slice, row, column]: [usize; 3]) -> T {
        let (planes, first) = self.row(lane, slice, row);
        // SAFETY: whoever passes taps to a window has filled them.
        unsafe { planes.get(first.wrapping_add(column.wrapping_mul(self.spacing)), self.by_words) }
    }

    /// Whether the row and the column of a lane's result are odd.
    #[inline(always)]
    pub(crate) fn is_odd(&self, lane: usize) -> [bool; 2] {
        let (group, within) = (lane / M::PACKET, lane % M::PACKET);
        [self.is_odd[0] ^ (group as u8 & 1 == 1), self.is_odd[1] ^ (within as u8 & 1 == 1)]
    }
}
