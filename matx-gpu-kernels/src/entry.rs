//! How a kernel type becomes known to the device compiler.

use core::fmt;
use core::hash::{Hash, Hasher};

use matx_core::engine::without_paths;
use matx_core::marker;

use crate::intrinsics::{Hardware, Thread};

/// The shared memory that every GPU from compute capability 7.5 on can give a block.
pub const MOST_SHARED_BYTES: usize = 64 << 10;

/// The blocks of a kernel that chooses its own.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// At most [`MOST_BLOCK_THREADS`](matx_abi::MOST_BLOCK_THREADS).
    pub threads: usize,
    /// The most that each may use. Those of all its warps together are at most 65,536.
    pub registers: usize,
}

/// A kernel: its one parameter, and what each thread does with it.
pub trait Kernel: Sync {
    /// Does one thread's work.
    ///
    /// # Safety
    /// Every thread of the grid that the kernel was made for calls this once, at the home of the
    /// memory that it names.
    unsafe fn run(&self, thread: impl Thread);

    /// The form of its blocks, if they are not the usual. It then counts threads by
    /// [`Thread::thread_idx_in_any_block`].
    fn block(&self) -> Option<Block> {
        None
    }

    /// The shared memory of each block, if that is not a constant. It is at most
    /// [`Grid::most_shared_bytes`](crate::grid::Grid::most_shared_bytes).
    fn shared_bytes(&self) -> usize {
        0
    }

    /// Says what it does, in a few words.
    ///
    /// # Errors
    /// If `f` fails.
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_paths(
            core::any::type_name::<Self>().split('<').next().unwrap_or_default(),
        ))
    }
}

/// The function that the device compiler looks for, by this name, and retargets.
///
/// It takes a pointer because the host's calling convention would reshape a small struct.
///
/// # Safety
/// It must never be called on the host. Taking its address is what keeps it in the program.
#[inline(never)]
pub unsafe fn kernel_entry<K: Kernel>(kernel: *const K) {
    let name = core::any::type_name::<K>();
    // SAFETY: the marker describes `K`. The launch passes one, and starts the grid that it was made for.
    unsafe {
        marker!(
            ordered "entry",
            key::<K>() as usize,
            size = size_of::<K>(),
            align = align_of::<K>(),
            name = name.as_ptr().expose_provenance()
        );
        (*kernel).run(Hardware(()));
    }
}

/// The number under which the table lists kernel `K`. It folds to a constant.
#[inline(always)]
pub fn key<K>() -> u64 {
    /// A type id is a hash already, so this only folds its bytes together.
    struct Fold(u64);

    impl Hasher for Fold {
        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.0 = self.0.rotate_left(8) ^ u64::from(byte));
        }

        #[inline(always)]
        fn write_u64(&mut self, word: u64) {
            self.0 = self.0.rotate_left(1) ^ word;
        }

        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut fold = Fold(0);
    typeid::of::<K>().hash(&mut fold);
    fold.finish()
}
