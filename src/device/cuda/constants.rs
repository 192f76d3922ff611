//! Tables of constants that a handle keeps from one run to the next.

use std::sync::{Arc, Weak};

use matx_core::stages::Table;

use super::{Gpu, Release, Resource};
use crate::device::recent::Recent;
use crate::error::Result;

/// The most that a handle keeps.
const MOST_BYTES: usize = 32 << 20;

pub(super) type Constants = Recent<Table, Arc<Constant>>;

/// One table. Dropping it frees that after the work that is queued, and once no graph uses it.
pub(crate) struct Constant {
    pub address: usize,
    bytes: usize,
    gpu: Weak<Gpu>,
}

impl Constant {
    fn release(&self, gpu: &Gpu) {
        gpu.release(Release {
            words: self.address..=self.address + self.bytes - 1,
            key: 0,
            what: Resource::Memory,
        });
    }
}

impl Drop for Constant {
    fn drop(&mut self) {
        // A handle that is being dropped releases its own.
        self.gpu.upgrade().inspect(|gpu| self.release(gpu));
    }
}

impl Gpu {
    /// The table of this name. If it is not kept, `make` gives its bytes, of which there is at least one.
    pub fn constant(
        &self,
        name: Table,
        make: &mut dyn FnMut() -> Vec<u8>,
    ) -> Result<Arc<Constant>> {
        self.constants.get(name, MOST_BYTES, || {
            let (contents, _current) = (make(), self.enter()?);
            let bytes = contents.len();
            let address =
                self.take_memory_now(bytes, &contents).map_err(|error| self.sized(error, bytes))?;
            Ok((Arc::new(Constant { address, bytes, gpu: self.this.clone() }), bytes))
        })
    }

    pub(super) fn release_constants(&mut self) {
        self.constants.take().for_each(|constant| constant.release(self));
    }
}
