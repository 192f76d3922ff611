//! Where a handle's device memory comes from. Allocating and freeing are ordered on its stream.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use super::driver::{Owned, call, functions, get, log_failure, outside_capture, own};
use super::{Gpu, api};
use crate::device::lock;
use crate::error::{Error, Result};

/// One part in this many of the GPU's memory is kept for reuse across waits. The rest goes back to
/// the driver, for whoever else is using the GPU.
const KEPT_PART: usize = 16;

/// The variable that, set to `off`, makes every GPU act as one with no memory pools.
const POOLS: &str = "MATX_POOLS";

pub(super) enum Allocator {
    /// A pool of the driver's. It is our own, since the default pool's settings are the host program's.
    Pool(Owned),
    /// For a GPU with no pools, as vGPU guests and some Jetsons are.
    Blocks { kept_bytes: usize, blocks: Mutex<Blocks> },
}

/// Plain allocations. One that is freed can be given out again at once, because the stream puts the
/// new owner's work after the old one's. It goes back to the driver only after a wait.
#[derive(Default)]
pub(super) struct Blocks {
    /// With their sizes, by address.
    used: HashMap<usize, (Owned, usize)>,
    /// By size and address.
    free: BTreeMap<(usize, usize), Owned>,
    free_bytes: usize,
}

impl Allocator {
    /// # Safety
    /// `context` is current, and outlives the result.
    pub unsafe fn new(context: usize, device: i32, has_pools: bool) -> Result<Allocator> {
        // SAFETY: it takes no pointer of ours.
        let kept_bytes =
            unsafe { get!(cuDeviceTotalMem_v2(device)) }.map(|bytes: usize| bytes / KEPT_PART)?;
        let is_wanted = match std::env::var_os(POOLS).unwrap_or_default() {
            setting if setting.is_empty() || setting == "on" => true,
            setting if setting == "off" => false,
            setting => {
                return Err(Error::Unavailable(format!(
                    "{POOLS}={}: write on or off",
                    setting.display()
                )));
            }
        };
        if !has_pools || !is_wanted {
            return Ok(Allocator::Blocks { kept_bytes, blocks: Mutex::default() });
        }
        // Pinned, on a device.
        let properties = api::PoolProperties {
            allocation_type: 1,
            location_type: 1,
            location: device,
            ..Default::default()
        };
        // SAFETY: promised by the caller.
        unsafe {
            let pool = own!(context, cuMemPoolCreate(&properties), cuMemPoolDestroy)?;
            call!(cuMemPoolSetAttribute(
                pool.handle,
                api::POOL_RELEASE_THRESHOLD,
                &(kept_bytes as u64)
            ))?;
            Ok(Allocator::Pool(pool))
        }
    }
}

/// The size of the block for so many bytes. Near sizes share one, and waste an eighth or 2 MiB at most.
fn block_bytes(bytes: usize) -> usize {
    let eighth: usize = 1 << bytes.max(1).ilog2() >> 3;
    bytes.next_multiple_of(eighth.clamp(256, 2 << 20))
}

/// The context is current for each of these, and unless it says otherwise the stream is not being captured.
impl Gpu {
    pub(super) fn take_memory(&self, bytes: usize) -> Result<usize> {
        let blocks = match &self.allocator {
            Allocator::Blocks { blocks, .. } => blocks,
            Allocator::Pool(pool) => {
                // SAFETY: the pool and the stream are live.
                return outside_capture(|| unsafe {
                    // A failed attempt can leave the pool holding all the memory that it did get.
                    get!(cuMemAllocFromPoolAsync(bytes, pool.handle, self.stream))
                        .inspect_err(|_| log_failure(call!(cuMemPoolTrimTo(pool.handle, 0))))
                });
            }
        };
        let bytes = block_bytes(bytes);
        let reused = {
            let mut blocks = lock(blocks);
            let block =
                blocks.free.extract_if((bytes, 0)..=(bytes, usize::MAX), |_, _| true).next();
            block.map(|(_, block)| block).inspect(|_| blocks.free_bytes -= bytes)
        };
        let block = reused.map_or_else(|| self.new_block(bytes), Ok)?;
        let address = block.handle;
        lock(blocks).used.insert(address, (block, bytes));
        Ok(address)
    }

    /// Memory with these contents and then zeros, which is ready at once, even while the stream is being
    /// captured. From the pool, it would exist only while the graph ran.
    pub(super) fn take_memory_now(&self, bytes: usize, contents: &[u8]) -> Result<usize> {
        let bytes = block_bytes(bytes);
        // SAFETY: the block has this size, and the stream is done with it before either is dropped.
        let block = outside_capture(|| unsafe {
            let block = own!(self.context, cuMemAlloc_v2(bytes), cuMemFree_v2)?;
            let stream =
                own!(self.context, cuStreamCreate(api::STREAM_NON_BLOCKING), cuStreamDestroy_v2)?;
            call!(cuMemsetD8Async(block.handle, 0, bytes, stream.handle))?;
            if !contents.is_empty() {
                let from = contents.as_ptr().expose_provenance();
                call!(cuMemcpyAsync(block.handle, from, contents.len(), stream.handle))?;
            }
            call!(cuStreamSynchronize(stream.handle)).map(|()| block)
        })?;
        let address = block.handle;
        match &self.allocator {
            // The driver frees such memory in stream order too.
            Allocator::Pool(_) => std::mem::forget(block),
            Allocator::Blocks { blocks, .. } => {
                _ = lock(blocks).used.insert(address, (block, bytes))
            }
        }
        Ok(address)
    }

    fn new_block(&self, bytes: usize) -> Result<Owned> {
        let allocate = || {
            // SAFETY: the handle keeps the block, and drops it before the context.
            outside_capture(|| unsafe { own!(self.context, cuMemAlloc_v2(bytes), cuMemFree_v2) })
        };
        self.trim_memory(false)?;
        match allocate() {
            Err(Error::Driver { code: api::OUT_OF_MEMORY, .. }) => {
                self.trim_memory(true).and_then(|()| allocate())
            }
            result => result,
        }
    }

    /// # Safety
    /// The memory was taken from here, and nothing will be put on the stream that uses it.
    pub(super) unsafe fn give_back_memory(&self, address: usize) -> Result<()> {
        let Allocator::Blocks { blocks, .. } = &self.allocator else {
            // SAFETY: the stream is live, and the caller promises the rest.
            return outside_capture(|| unsafe { call!(cuMemFreeAsync(address, self.stream)) });
        };
        let mut blocks = lock(blocks);
        let (block, bytes) = blocks.used.remove(&address).expect("it was taken");
        blocks.free.insert((bytes, address), block);
        blocks.free_bytes += bytes;
        Ok(())
    }

    /// What frees memory with no word to the stream, if the allocator will not as it goes.
    ///
    /// # Safety
    /// The memory was taken from here, and nothing uses it once the result is dropped.
    pub(super) unsafe fn disown_memory(&self, address: usize) -> Option<Owned> {
        // SAFETY: promised by the caller.
        let owner = || unsafe {
            Owned::new(self.context, address, ("cuMemFree_v2", functions().cuMemFree_v2))
        };
        matches!(self.allocator, Allocator::Pool(_)).then(owner)
    }

    /// Returns to the driver the free blocks beyond those that are kept, or `all`. If there are any,
    /// it waits for the stream. A pool does this by itself.
    pub(super) fn trim_memory(&self, all: bool) -> Result<()> {
        let Allocator::Blocks { kept_bytes, blocks } = &self.allocator else { return Ok(()) };
        let (kept_bytes, mut blocks, mut surplus) =
            (if all { 0 } else { *kept_bytes }, lock(blocks), Vec::new());
        if blocks.free_bytes <= kept_bytes {
            return Ok(());
        }
        while blocks.free_bytes > kept_bytes
            && let Some(((bytes, _), block)) = blocks.free.pop_last()
        {
            blocks.free_bytes -= bytes;
            surplus.push(block);
        }
        drop(blocks);
        // SAFETY: the stream is live. The blocks are dropped after this, when nothing uses them.
        outside_capture(|| unsafe { call!(cuStreamSynchronize(self.stream)) })
    }
}

#[cfg(test)]
mod tests {
    use super::block_bytes;

    #[test]
    fn blocks_hold_their_bytes_and_waste_little() {
        for bytes in (0..62).flat_map(|shift| [1 << shift, (1 << shift) + 1, (3 << shift) / 2]) {
            let waste = block_bytes(bytes).checked_sub(bytes).unwrap();
            assert!(waste <= (bytes / 8).clamp(255, 2 << 20), "{bytes}");
        }
        assert_eq!(block_bytes(1_000_000), block_bytes(1_010_000));
    }
}
