//! Computing a subtree once, however often a tree holds a copy of it.
//!
//! Copies have one type, but so may subtrees of other tensors, and only a run can tell. So a run
//! gives equal nodes one class, and the first of a class to be evaluated leaves its lanes for the
//! rest. The CPU keeps those in a [`Memo`]. A GPU keeps them in registers, which the kernel is
//! tailored to name when it is loaded.

use alloc::vec::Vec;
use core::any::TypeId;
use core::mem::MaybeUninit;
use core::ops::Range;

use matx_abi::twin::{CLASSES, LANE_SHIFT, SPREAD, STEADY, UNIFORM};

use super::{Access, Cursor, HOST_RUN, Lanes, Mode, map_words};
use crate::marker;

/// The axes along which a kernel's thread moves, as a bit for each from the last.
#[derive(Clone, Copy)]
pub struct Motion {
    /// From one round of its loop to the next.
    pub rounds: u32,
    /// From one of its lanes to the next.
    pub lanes: u32,
}

impl Motion {
    /// Of a thread of which nothing is known.
    pub const ANY: Motion = Motion { rounds: !0, lanes: !0 };
    /// Of one whose lanes all lie in one row.
    pub const ALONG_ROW: Motion = Motion { rounds: !0, lanes: 1 };
}

/// The nodes of a tree that have been seen so far, with equal ones listed once.
pub struct Twins {
    nodes: Vec<Node>,
    bytes: Vec<u8>,
    classes: usize,
    /// Nodes in different loops are evaluated at different indices.
    pub(crate) scope: usize,
    scopes: usize,
    pub(crate) motion: Motion,
}

struct Node {
    kind: (TypeId, usize),
    bytes: Range<usize>,
    class: usize,
    /// The axes along which its value may change, as a bit for each from the last.
    moving: u32,
}

impl Twins {
    pub(crate) fn new(motion: Motion) -> Twins {
        let (nodes, bytes) = (Vec::with_capacity(64), Vec::with_capacity(2048));
        Twins { nodes, bytes, classes: 0, scope: 0, scopes: 0, motion }
    }

    /// The number of a node of type `N`, with this data of its own and operands of these numbers. Its value
    /// changes with theirs, and along the axes `moving`.
    ///
    /// Equal bytes are equal data. Copies may differ in their padding, which costs only speed.
    pub(crate) fn number<N, T: Copy>(
        &mut self,
        data: &T,
        operands: &[usize],
        moving: u32,
    ) -> usize {
        let (start, kind) = (self.bytes.len(), (typeid::of::<N>(), self.scope));
        self.bytes.reserve(size_of::<T>());
        // SAFETY: there is room. The copy passes through assembly, which may have written it, before
        // its padding is taken as numbers.
        unsafe {
            let copy = self.bytes.as_mut_ptr().add(start);
            copy.cast::<T>().write_unaligned(*data);
            marker!(ordered "freeze", copy.expose_provenance());
            self.bytes.set_len(start + size_of::<T>());
        }
        self.bytes.extend(operands.iter().flat_map(|&number| (number as u32).to_ne_bytes()));
        let is_same = |node: &Node| {
            node.kind == kind && self.bytes[node.bytes.clone()] == self.bytes[start..]
        };
        if let Some(number) = self.nodes.iter().position(is_same) {
            self.bytes.truncate(start);
            return number;
        }
        let moving =
            operands.iter().fold(moving, |bits, &operand| bits | self.nodes[operand].moving);
        self.nodes.push(Node { kind, bytes: start..self.bytes.len(), class: 0, moving });
        self.nodes.len() - 1
    }

    /// The class of the nodes with this number, or 0 if there are too many.
    pub(crate) fn class(&mut self, number: usize) -> usize {
        if self.nodes[number].class == 0 && self.classes + 1 < CLASSES {
            self.classes += 1;
            self.nodes[number].class = self.classes;
        }
        let Node { class, moving, .. } = self.nodes[number];
        let flag =
            |flag, axes: u32| if class != 0 && axes != !0 && axes & moving == 0 { flag } else { 0 };
        match self.scope {
            0 => class | flag(UNIFORM, self.motion.lanes),
            _ => class | flag(STEADY, self.motion.rounds) | flag(SPREAD, self.motion.lanes),
        }
    }

    /// Has `number` go through the nodes of an inner loop.
    pub(crate) fn within_loop(&mut self, motion: Motion, number: impl FnOnce(&mut Twins)) {
        let outer = (self.scope, self.motion);
        self.scopes += 1;
        (self.scope, self.motion) = (self.scopes, motion);
        number(self);
        (self.scope, self.motion) = outer;
    }
}

/// The most bytes that a [`Memo`] holds for each lane.
pub(crate) const MEMO_LANE_BYTES: usize = 512;

/// The lanes of the costly nodes of one run on the CPU.
#[repr(C)]
pub struct Memo {
    bytes: MaybeUninit<[[u128; HOST_RUN]; MEMO_LANE_BYTES / 16]>,
    used: usize,
    /// A bit for each class that has an offset.
    filled: u64,
    offsets: MaybeUninit<[u16; CLASSES]>,
}

impl Default for Memo {
    #[inline(always)]
    fn default() -> Memo {
        Memo { bytes: MaybeUninit::uninit(), used: 0, filled: 0, offsets: MaybeUninit::uninit() }
    }
}

/// Starts an evaluation, in which no class has a value yet, unless it is [`STEADY`].
///
/// # Safety
/// On the CPU, the cursor has a memo of which nothing is still to be read.
#[inline(always)]
pub(crate) unsafe fn forget<R, M: Mode>(cursor: &Cursor<R, M>) {
    // SAFETY: promised by the caller. On a GPU it only makes later values be computed again.
    unsafe {
        if const { matches!(M::ACCESS, Access::Host) } {
            ((*cursor.memo).used, (*cursor.memo).filled) = (0, 0);
        } else {
            marker!(ordered "forget", 0);
        }
    }
}

/// Where the CPU keeps the lanes of a node of this class. The first of a class has `value` fill them.
///
/// # Safety
/// The memo has room for all the tree's costly nodes, and the nodes of a class are equal.
#[inline(always)]
pub(crate) unsafe fn memoised<T: Copy, M: Mode>(
    memo: *mut Memo,
    class: usize,
    value: impl Fn(usize) -> T,
) -> *const T {
    // SAFETY: promised by the caller. An offset is read only once it is written.
    unsafe {
        let offset = (&raw mut (*memo).offsets).cast::<u16>().add(class % CLASSES);
        if class == 0 || (*memo).filled >> (class % CLASSES) & 1 == 0 {
            let mut lanes = Lanes::<T, M>::uninit();
            lanes.fill(value);
            offset.write((*memo).used as u16);
            let room = memo.cast::<u8>().add((*memo).used);
            room.copy_from_nonoverlapping(lanes.at(0).cast(), M::LANES * size_of::<T>());
            (*memo).used += M::LANES * size_of::<T>();
            (*memo).filled |= 1 << (class % CLASSES);
        }
        memo.cast::<u8>().add(offset.read().into()).cast()
    }
}

/// On a GPU, what `compute` gave the first node of this class for this lane. `outer` is the lane of the
/// consumer, within a stage's loop. With no class, it only computes.
///
/// # Safety
/// The nodes of a class are equal, and have been given the same cursor since the last [`forget`].
#[inline(always)]
pub(crate) unsafe fn twin<T: Copy>(
    class: Option<usize>,
    (outer, lane): (usize, usize),
    compute: impl FnOnce() -> T,
) -> T {
    let place = outer.wrapping_shl(LANE_SHIFT) | lane.wrapping_mul(4);
    let (is_shared, class) =
        (class.is_some() && size_of::<T>() <= 16 && super::on_gpu(), class.unwrap_or(0));
    // SAFETY: a place that is filled has the word of an equal value, and ignores the one it is given.
    unsafe {
        let is_filled = is_shared && marker!(ordered "has_twin", 0, c = class, p = place) != 0;
        let value = if is_filled { MaybeUninit::zeroed() } else { MaybeUninit::new(compute()) };
        if is_shared { loaded_twin(class, (outer, lane), value) } else { value }.assume_init()
    }
}

/// [`twin`] for a value that is only loaded. The driver drops a load that is unused, so it needs no branch.
///
/// # Safety
/// As there.
#[inline(always)]
pub(crate) unsafe fn loaded_twin<T: Copy>(
    class: usize,
    (outer, lane): (usize, usize),
    value: T,
) -> T {
    if size_of::<T>() > 16 || !super::on_gpu() {
        return value;
    }
    let place = outer.wrapping_shl(LANE_SHIFT) | lane.wrapping_mul(4);
    // SAFETY: each word becomes that of an equal value.
    unsafe {
        map_words(
            value,
            #[inline(always)]
            |word, k| marker!(ordered "twin", word as usize, c = class, p = place | k) as u32,
        )
        .assume_init()
    }
}

/// Whether a `T` surely holds no pointer, whose origin the device compiler could not trace through [`twin`].
#[inline(always)]
pub(crate) fn is_data<T>() -> bool {
    let wide = [
        TypeId::of::<f64>(),
        TypeId::of::<i64>(),
        TypeId::of::<u64>(),
        TypeId::of::<num_complex::Complex<f64>>(),
    ];
    let id = typeid::of::<T>();
    align_of::<T>() < align_of::<usize>()
        || (id == wide[0]) | (id == wide[1]) | (id == wide[2]) | (id == wide[3])
}
