//! What is known of an expression from its type alone.

use super::packet_len;

/// What executors may assume of an operator. Their loads rely on it, so only this crate can name it.
#[derive(Clone, Copy)]
pub struct Hints {
    /// The bytes that `lanes` loads ahead for one value.
    pub loaded_bytes: usize,
    /// The fewest neighbours with which each view loads whole 16-byte words: a power of two.
    pub packet: usize,
    /// Whether an `index` operand is among the leaves.
    pub has_index: bool,
    /// Whether some leaf computes its value from the whole index.
    pub computed: bool,
}

impl Hints {
    /// Of one value everywhere.
    pub(crate) const CONSTANT: Hints =
        Hints { loaded_bytes: 0, packet: 1, has_index: false, computed: false };
    /// Of any function of the index.
    pub(crate) const COMPUTED: Hints = Hints { computed: true, ..Hints::CONSTANT };

    /// Of a view of `T`.
    pub(crate) const fn view<T>() -> Hints {
        Hints {
            loaded_bytes: size_of::<T>(),
            packet: packet_len(size_of::<T>()),
            ..Hints::CONSTANT
        }
    }

    /// Of two operators that are read side by side.
    pub(crate) const fn and(self, other: Hints) -> Hints {
        Hints {
            loaded_bytes: self.loaded_bytes + other.loaded_bytes,
            packet: 1 << (self.packet | other.packet).ilog2(),
            has_index: self.has_index || other.has_index,
            computed: self.computed || other.computed,
        }
    }
}
