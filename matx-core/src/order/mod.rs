//! Sorting, selecting and searching.

mod keys;
mod quantile;
mod search;
mod sort;
mod top;

pub use keys::{Key, Ordered, Ranked};
pub use quantile::{Between, Quantile, Selected};
pub use search::{Side, interp, searchsorted};
pub(crate) use search::{ascending, count_before};
pub use sort::{ArgSort, ArgSorted, ByKey, Sort, Sorted, sort_by_key, sort_by_key_descending};
pub use top::Top;

use crate::engine::Lines;

/// Which lines to put in order, and which way.
#[derive(Clone, Copy)]
pub struct Order {
    /// The lines.
    pub lines: Lines,
    /// Whether the greatest comes first.
    pub is_descending: bool,
}

impl Order {
    /// Turns a key into one by which this order ascends, and back.
    #[inline(always)]
    pub fn turn<K: Key>(&self, key: K) -> K {
        key ^ if self.is_descending { K::LAST } else { K::FIRST }
    }
}
