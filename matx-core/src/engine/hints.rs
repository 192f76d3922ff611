//! What is known of an expression from its type alone.

use super::twins::MEMO_LANE_BYTES;
use super::{Fusion, packet_len};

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
    /// The views among the leaves.
    pub(crate) views: usize,
    /// A bit for each kind of costly function.
    pub(crate) costly_kinds: u64,
    /// The bytes that those return, for one value.
    pub(crate) costly_bytes: usize,
    /// Whether some subtree may well appear twice.
    pub repeats: bool,
    /// Whether it is a stage, or a tuple of stages.
    pub is_stage: bool,
    /// The stages that a team for each row could compute.
    pub row_stages: usize,
    /// The largest partial result of those, in bytes.
    pub row_bytes: usize,
    /// Whether some stage could be a loop in the thread that reads it.
    pub has_loops: bool,
    /// The windows among the leaves.
    pub windows: usize,
    /// The Fourier transforms among them.
    pub transforms: usize,
    /// Whether some leaf is a stage.
    pub(crate) has_stages: bool,
    /// The reductions among the leaves that have no stages among theirs, and so could share a pass.
    pub siblings: usize,
    /// At least the bytes of all their partial results.
    pub sibling_bytes: usize,
    /// How the kernel that evaluates it treats its stages. Only a root says.
    pub fusion: Fusion,
}

pub(crate) const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Hints {
    /// Of one value everywhere.
    pub(crate) const CONSTANT: Hints = Hints {
        loaded_bytes: 0,
        packet: 1,
        has_index: false,
        computed: false,
        views: 0,
        costly_kinds: 0,
        costly_bytes: 0,
        repeats: false,
        is_stage: false,
        row_stages: 0,
        row_bytes: 0,
        has_loops: false,
        windows: 0,
        transforms: 0,
        has_stages: false,
        siblings: 0,
        sibling_bytes: 0,
        fusion: Fusion::None,
    };
    /// Of any function of the index.
    pub(crate) const COMPUTED: Hints = Hints { computed: true, ..Hints::CONSTANT };
    /// Of a tuple with no members.
    pub(crate) const EMPTY: Hints = Hints { is_stage: true, ..Hints::CONSTANT };

    /// Of a view of `T`.
    pub(crate) const fn view<T>() -> Hints {
        Hints {
            loaded_bytes: size_of::<T>(),
            packet: packet_len(size_of::<T>()),
            views: 1,
            ..Hints::CONSTANT
        }
    }

    /// Of two operators that are read side by side.
    pub(crate) const fn and(self, other: Hints) -> Hints {
        let views = self.views + other.views;
        // A lone closure of many views is most likely of as many tensors.
        let repeats_views = views >= 6 && larger(self.views, other.views) + 1 < views;
        Hints {
            loaded_bytes: self.loaded_bytes + other.loaded_bytes,
            packet: 1 << (self.packet | other.packet).ilog2(),
            has_index: self.has_index || other.has_index,
            computed: self.computed || other.computed,
            views,
            costly_kinds: self.costly_kinds | other.costly_kinds,
            costly_bytes: self.costly_bytes + other.costly_bytes,
            repeats: self.repeats
                || other.repeats
                || repeats_views
                || self.costly_kinds & other.costly_kinds != 0,
            is_stage: self.is_stage && other.is_stage,
            row_stages: self.row_stages + other.row_stages,
            row_bytes: larger(self.row_bytes, other.row_bytes),
            has_loops: self.has_loops || other.has_loops,
            windows: self.windows + other.windows,
            transforms: self.transforms + other.transforms,
            has_stages: self.has_stages || other.has_stages,
            siblings: self.siblings + other.siblings,
            sibling_bytes: self.sibling_bytes + other.sibling_bytes,
            fusion: Fusion::None,
        }
    }

    /// Of the function `F` of these operands.
    pub(crate) const fn under<T, F: crate::nodes::Function<T>>(mut self) -> Hints {
        self.is_stage = false;
        if F::IS_COSTLY {
            let (mut name, mut kind) = (F::NAME.as_bytes(), 0);
            while let [letter, rest @ ..] = name {
                (name, kind) = (rest, (kind * 31 + *letter as u32) % 61);
            }
            self.costly_kinds |= 1 << kind;
            self.costly_bytes += size_of::<F::Output>();
        }
        self
    }

    /// `loaded_bytes`, less what is likely to be loaded only once for several views.
    pub const fn distinct_bytes(self) -> usize {
        let likely = larger(32, self.loaded_bytes / 4);
        if self.repeats && likely < self.loaded_bytes { likely } else { self.loaded_bytes }
    }

    /// Whether it may repeat a subtree, and the CPU has room to keep the values of all its costly ones.
    pub const fn fits_memo(self) -> bool {
        self.repeats && self.costly_bytes <= MEMO_LANE_BYTES
    }

    /// Whether evaluating it is no more than loads and arithmetic.
    pub const fn is_cheap(self) -> bool {
        self.costly_kinds == 0 && !self.computed
    }
}
