//! A GPU made of the host's threads: one for each thread of a block, which take the blocks in turn.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};

use matx_core::{Element, ShapeError};
use matx_gpu_kernels::entry::MOST_SHARED_BYTES;
use matx_gpu_kernels::grid::{Grid, element};
use matx_gpu_kernels::intrinsics::{Thread, WARP_THREADS};
use matx_gpu_kernels::{BLOCK_THREADS, Kernel};

/// A meeting of some threads, at which each learns the others' values. It waits for none that has left.
#[derive(Default)]
struct Meeting {
    state: Mutex<State>,
    done: Condvar,
}

#[derive(Default)]
struct State {
    left: usize,
    round: usize,
    brought: Vec<(usize, u32)>,
    last_brought: Vec<(usize, u32)>,
}

impl Meeting {
    fn close_if_full(&self, state: &mut State, members: usize) {
        if !state.brought.is_empty() && state.brought.len() + state.left == members {
            (state.last_brought, state.round) =
                (std::mem::take(&mut state.brought), state.round + 1);
            self.done.notify_all();
        }
    }

    fn attend(&self, members: usize, id: usize, value: u32) -> Vec<(usize, u32)> {
        let mut state = self.state.lock().unwrap();
        let round = state.round;
        state.brought.push((id, value));
        self.close_if_full(&mut state, members);
        self.done.wait_while(state, |state| state.round == round).unwrap().last_brought.clone()
    }

    fn leave(&self, members: usize) {
        let mut state = self.state.lock().unwrap();
        state.left += 1;
        self.close_if_full(&mut state, members);
    }
}

/// What memory holds before it is written, and what a lane that has exited gives.
const GARBAGE: u8 = 0xab;

struct Block {
    number: usize,
    barrier: Meeting,
    warps: [Meeting; BLOCK_THREADS / WARP_THREADS],
    shared: UnsafeCell<[u128; MOST_SHARED_BYTES / 16]>,
}

// SAFETY: kernels order their uses of shared memory by the barrier.
unsafe impl Sync for Block {}

#[derive(Clone, Copy)]
struct Emulated<'a>(&'a Block, usize);

impl Emulated<'_> {
    fn exchange(self, value: u32) -> Vec<(usize, u32)> {
        self.0.warps[self.warp_id()].attend(WARP_THREADS, self.lane_id(), value)
    }
}

// SAFETY: the meetings do what the instructions do.
unsafe impl Thread for Emulated<'_> {
    const PATIENCE: u32 = 2;

    fn thread_idx_x(self) -> usize {
        self.1
    }

    fn block_idx_x(self) -> usize {
        self.0.number
    }

    fn sync_threads(self) {
        self.0.barrier.attend(BLOCK_THREADS, self.1, 0);
    }

    fn sync_threads_count(self) -> usize {
        self.0.barrier.attend(BLOCK_THREADS, self.1, 0).len()
    }

    fn sync_warp(self) {
        self.exchange(0);
    }

    fn warp_shuffle_idx(self, value: u32, source: usize) -> u32 {
        let held = self.exchange(value).into_iter().find(|&(lane, _)| lane == source);
        held.map_or(u32::from_le_bytes([GARBAGE; 4]), |(_, value)| value)
    }

    fn warp_vote_ballot(self, predicate: bool) -> u32 {
        self.exchange(predicate.into()).into_iter().map(|(lane, vote)| vote << lane).sum()
    }

    fn warp_match_byte(self, value: u32) -> u32 {
        self.exchange(value)
            .into_iter()
            .map(|(lane, other)| u32::from(other as u8 == value as u8) << lane)
            .sum()
    }

    unsafe fn start_copy(self, to: u32, from: usize) {
        // SAFETY: promised by the caller. A misaligned address makes these panic.
        unsafe { *self.shared::<u128>(0).byte_add(to as usize) = *element::<u128>(from, 0) };
    }

    fn finish_copies(self) {}

    fn shared<T>(self, len: usize) -> *mut T {
        assert!(len * size_of::<T>() <= MOST_SHARED_BYTES);
        self.0.shared.get().cast()
    }
}

#[derive(Default)]
pub struct Machine {
    pub launches: AtomicUsize,
    /// The threads that have panicked, and so exited.
    pub panics: AtomicUsize,
    /// On a GPU, the zeroing after a panic races with the other threads' writes. Here it follows them,
    /// or with this comes before them.
    pub zeroes_first: bool,
    /// Those beyond the first that it claims to have. Its blocks still never run at once.
    pub more_multiprocessors: usize,
    /// A GPU promises no order, so without this the last block goes first.
    pub is_in_order: bool,
}

// SAFETY: it runs each thread of each block once, in memory of the size asked for.
unsafe impl Grid for Machine {
    type Error = ShapeError;
    type Scratch = Vec<u128>;

    fn multiprocessors(&self) -> usize {
        1 + self.more_multiprocessors
    }

    fn scratch<T: Element>(&self, len: usize) -> Result<(Vec<u128>, usize), ShapeError> {
        let fill = u128::from_le_bytes([if T::PLAIN { GARBAGE } else { 0 }; 16]);
        let mut memory = vec![fill; (len * size_of::<T>()).div_ceil(16)];
        let address = memory.as_mut_ptr().expose_provenance();
        Ok((memory, address))
    }

    unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        fills: Range<usize>,
    ) -> Result<(), ShapeError> {
        let panics = self.panics.load(Ordering::Relaxed);
        self.launches.fetch_add(1, Ordering::Relaxed);
        let shared = || UnsafeCell::new([u128::from_le_bytes([GARBAGE; 16]); _]);
        let block = |number| Block {
            number,
            barrier: Meeting::default(),
            warps: Default::default(),
            shared: shared(),
        };
        let number = |k| if self.is_in_order { k } else { blocks - 1 - k };
        let blocks: Vec<Block> = (0..blocks).map(number).map(block).collect();
        let work = |id: usize| {
            for block in &blocks {
                // SAFETY: promised by the caller.
                let run = AssertUnwindSafe(|| unsafe { kernel.run(Emulated(block, id)) });
                self.panics.fetch_add(catch_unwind(run).is_err().into(), Ordering::Relaxed);
                block.warps[id / WARP_THREADS].leave(WARP_THREADS);
                block.barrier.leave(BLOCK_THREADS);
            }
        };
        let zero_if = |is_due: bool| {
            if is_due && !fills.is_empty() {
                // SAFETY: promised by the caller.
                unsafe { element::<u8>(fills.start, 0).write_bytes(0, fills.len()) };
            }
        };
        zero_if(self.zeroes_first);
        std::thread::scope(|scope| {
            (0..BLOCK_THREADS).for_each(|id| _ = scope.spawn(move || work(id)))
        });
        zero_if(!self.zeroes_first && self.panics.load(Ordering::Relaxed) > panics);
        Ok(())
    }
}
