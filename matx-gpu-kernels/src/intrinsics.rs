//! The few things that only a GPU can do. Names follow Rust-CUDA's `cuda_std` where it has one.

use matx_core::engine::map_words;
use matx_core::marker;

/// The threads in a warp.
pub const WARP_THREADS: usize = 32;

/// One thread's view of the machine. Kernels are generic over it, so tests can run them on a CPU.
///
/// # Safety
/// Each method does just what it says.
pub unsafe trait Thread: Copy {
    /// How often to look for what another block owes, before doing its work: about a millisecond.
    const PATIENCE: u32 = 2048;

    /// This thread's number within its block.
    fn thread_idx_x(self) -> usize;

    /// The same, in a kernel that chooses the size of its blocks.
    #[inline(always)]
    fn thread_idx_in_any_block(self) -> usize {
        self.thread_idx_x()
    }

    /// This block's number within the grid.
    fn block_idx_x(self) -> usize;

    /// Waits for every thread of the block that has not exited, and orders shared memory.
    fn sync_threads(self);

    /// The same, and gives the number of those threads.
    fn sync_threads_count(self) -> usize;

    /// Waits for every thread of the warp that has not exited, and orders shared memory among them.
    fn sync_warp(self);

    /// `value` as held by lane `source` of this warp. Every thread of the warp that has not exited calls it.
    fn warp_shuffle_idx(self, value: u32, source: usize) -> u32;

    /// A bit for each lane of this warp whose `predicate` holds. Every thread of the warp that has not exited calls it.
    fn warp_vote_ballot(self, predicate: bool) -> u32;

    /// A bit for each lane of this warp that has the same low byte. Every thread of the warp calls it.
    fn warp_match_byte(self, value: u32) -> u32;

    /// The block's shared memory, uninitialised, with room for `len` of `T`. Every call gives the
    /// same start. `len` must fold to a constant. If it is always 0, the memory has
    /// [`Kernel::shared_bytes`](crate::Kernel::shared_bytes).
    fn shared<T>(self, len: usize) -> *mut T;

    /// Starts to copy 16 bytes from the address `from` in global memory to so many bytes into the shared
    /// memory whose size the launch gives.
    ///
    /// # Safety
    /// Both are valid and aligned for those, and `to` is not used before [`finish_copies`](Self::finish_copies).
    unsafe fn start_copy(self, to: u32, from: usize);

    /// Waits for the copies that this thread has started.
    fn finish_copies(self);

    /// Asks for few enough registers that a multiprocessor holds so many blocks, a constant.
    #[inline(always)]
    fn leave_room_for(self, _blocks: usize) {}

    /// This thread's number within its warp.
    #[inline(always)]
    fn lane_id(self) -> usize {
        self.thread_idx_x() % WARP_THREADS
    }

    /// This warp's number within its block.
    #[inline(always)]
    fn warp_id(self) -> usize {
        self.thread_idx_x() / WARP_THREADS
    }
}

/// A thread of a real GPU. The device compiler turns a marker named `nvvm.*` into LLVM's intrinsic
/// of that name.
#[derive(Clone, Copy)]
pub struct Hardware(pub(crate) ());

const ALL_LANES: usize = 0xffff_ffff;

// SAFETY: each marker is the instruction of that name.
unsafe impl Thread for Hardware {
    #[inline(always)]
    fn thread_idx_x(self) -> usize {
        // SAFETY: it reads a register.
        unsafe { marker!(pure "nvvm.read.ptx.sreg.tid.x", 0) % crate::BLOCK_THREADS }
    }

    #[inline(always)]
    fn thread_idx_in_any_block(self) -> usize {
        // SAFETY: it reads a register, and only says how large a block may be.
        unsafe {
            marker!(ordered "any_block", 0);
            marker!(pure "nvvm.read.ptx.sreg.tid.x", 0) % matx_abi::MOST_BLOCK_THREADS
        }
    }

    #[inline(always)]
    fn block_idx_x(self) -> usize {
        // SAFETY: it reads a register.
        unsafe { marker!(pure "nvvm.read.ptx.sreg.ctaid.x", 0) }
    }

    // The host optimiser may copy a barrier or a shuffle into both arms of a branch. These forms,
    // unlike the aligned ones, let the threads of a warp arrive at different copies.
    #[inline(always)]
    fn sync_threads(self) {
        // SAFETY: only kernels have a `Hardware`, and all their threads arrive or exit.
        unsafe { marker!(ordered "nvvm.barrier.cta.sync.all", 0) };
    }

    #[inline(always)]
    fn sync_threads_count(self) -> usize {
        // SAFETY: as for the barrier.
        unsafe { marker!(ordered "count_threads", 0) }
    }

    #[inline(always)]
    fn sync_warp(self) {
        // SAFETY: as for the barrier.
        unsafe { marker!(ordered "nvvm.bar.warp.sync", ALL_LANES) };
    }

    #[inline(always)]
    fn warp_shuffle_idx(self, value: u32, source: usize) -> u32 {
        // SAFETY: as for the barrier.
        unsafe {
            marker!(ordered "nvvm.shfl.sync.idx.i32", ALL_LANES, v = value as usize, s = source, c = 31)
                as u32
        }
    }

    #[inline(always)]
    fn warp_vote_ballot(self, predicate: bool) -> u32 {
        // SAFETY: as for the barrier.
        unsafe {
            marker!(ordered "nvvm.vote.ballot.sync", ALL_LANES, p = usize::from(predicate)) as u32
        }
    }

    #[inline(always)]
    fn warp_match_byte(self, value: u32) -> u32 {
        // SAFETY: as for the barrier.
        unsafe { marker!(ordered "match_byte", value as usize) as u32 }
    }

    #[inline(always)]
    unsafe fn start_copy(self, to: u32, from: usize) {
        // SAFETY: promised by the caller.
        unsafe { marker!(ordered "start_copy", to as usize, f = from) };
    }

    #[inline(always)]
    fn finish_copies(self) {
        // SAFETY: it only waits.
        unsafe { marker!(ordered "finish_copies", 0) };
    }

    #[inline(always)]
    fn leave_room_for(self, blocks: usize) {
        // SAFETY: it does nothing.
        unsafe { marker!(ordered "room", blocks) };
    }

    #[inline(always)]
    fn shared<T>(self, len: usize) -> *mut T {
        // SAFETY: it only gives a raw pointer.
        core::ptr::with_exposed_provenance_mut(unsafe {
            marker!(pure "shared", size_of::<T>().wrapping_mul(len), a = align_of::<T>())
        })
    }
}

/// `value`, of which the optimiser then knows nothing. So what was computed from it takes up no registers meanwhile.
#[inline(always)]
pub(crate) fn afresh<T: Copy>(value: T) -> T {
    // SAFETY: the marker gives its operand, so these are the value's own words.
    unsafe {
        map_words(
            value,
            #[inline(always)]
            |word, _| marker!(ordered "afresh", word as usize) as u32,
        )
        .assume_init()
    }
}

/// Starts the body of a loop that tailoring writes out, so that what changes from one round to the next is a constant
/// in each. All threads must go round equally often, by what is then a constant.
#[inline(always)]
pub(crate) fn unroll() {
    // SAFETY: the copies all mean the same.
    unsafe { marker!(ordered "unroll", 0) };
}

/// Starts to bring the sector of an address of global memory into the L2 cache.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: it reads nothing, and on the CPU does nothing.
    unsafe { marker!(ordered "prefetch", address) };
}

/// One channel of a texture at `[x, y]`, or at `[x, y, z]` if it is `solid`.
///
/// # Safety
/// This runs on a GPU, where `texture` is a live texture object with that many axes.
#[inline(always)]
pub unsafe fn tex(texture: usize, channel: usize, at: [f32; 3], solid: bool) -> f32 {
    let [x, y, z] = [at[0].to_bits() as usize, at[1].to_bits() as usize, at[2].to_bits() as usize];
    // SAFETY: promised by the caller.
    f32::from_bits(unsafe {
        match solid {
            false => {
                marker!(pure "nvvm.tex.unified.2d.v4f32.f32", channel, t = texture, u = x, v = y)
            }
            true => {
                marker!(pure "nvvm.tex.unified.3d.v4f32.f32", channel, t = texture, u = x, v = y, w = z)
            }
        }
    } as u32)
}
