//! The threads whose lanes together cover a row.

use crate::Element;

/// What a thread knows of the others that share its row.
///
/// The kernel is tailored to how many groups of lanes they have, so `has_group` and `is_full` are constants
/// by the time that the driver compiles it. That drops what such a branch skips, but not a division that
/// is only unused.
pub trait RowTeam: Copy {
    /// Whether this group counts for any member, as the first does.
    #[inline(always)]
    fn has_group(self, _group: usize) -> bool {
        true
    }

    /// Whether it is known to count for every member.
    #[inline(always)]
    fn is_full(self, _group: usize) -> bool {
        false
    }

    /// Whether it is one of the row's, and no repeat of another.
    #[inline(always)]
    fn counts(self, _group: usize) -> bool {
        true
    }

    /// Combines a value from each member, and gives all of them the result. For a member that is late, it
    /// combines in order the values that `packet` gives for the first column of each of its groups.
    ///
    /// # Safety
    /// Every thread of the block that has not exited calls this, once for each `stage`. That is below
    /// the tree's `row_stages`, and a `T` has at most its `row_bytes`.
    unsafe fn total<T: Element>(
        self,
        _stage: usize,
        _value: T,
        _: (T, impl Fn(T, T) -> T),
        _packet: impl Fn(usize) -> T,
    ) -> T {
        unreachable!("its threads have no way to meet")
    }

    /// Within such a `packet`, what `total` gave for an earlier stage.
    ///
    /// # Safety
    /// It gave a `T`.
    unsafe fn known_total<T: Element>(self, _stage: usize, _identity: T) -> T {
        unreachable!("its threads have no way to meet")
    }
}

/// A thread that needs no other.
#[derive(Clone, Copy)]
pub struct Alone;

impl RowTeam for Alone {}
