//! What the driver knows of somebody else's pointer.

use std::ops::Range;

use matx_core::ensure;

use super::driver::call;
use super::{Gpu, api};
use crate::error::Result;

/// `CUpointer_attribute`: the context, memory type, ordinal, and the allocation's start and size.
const ASKED: [u32; 5] = [1, 2, 9, 11, 12];

impl Gpu {
    /// Checks that these addresses lie within one allocation that this handle can use, and returns its start.
    pub fn check_memory(&self, span: Range<usize>) -> Result<usize> {
        let (_current, mut answers) = (self.enter()?, [0usize; 5]);
        let slots = answers.each_mut().map(std::ptr::from_mut);
        // SAFETY: no answer is larger than its slot. An unknown address gives zeros, not an error.
        unsafe { call!(cuPointerGetAttributes(5, ASKED.as_ptr(), slots.as_ptr(), span.start))? };
        let ([context, kind, ordinal, start, bytes], name) = (answers, self.name());
        let at = span.start;
        ensure!(kind == api::MEMORY_DEVICE as usize, "address {at:#x} is not device memory");
        ensure!(
            ordinal == self.ordinal as usize,
            "address {at:#x} is on cuda:{ordinal}, not on {name}"
        );
        // Memory from a pool belongs to no context.
        ensure!(
            context == 0 || context == self.context,
            "address {at:#x} belongs to another CUDA context than this handle's"
        );
        ensure!(
            span.end <= start + bytes,
            "the view spans {} bytes from {at:#x}, but its allocation ends after {}",
            span.len(),
            start + bytes - at
        );
        Ok(start)
    }
}
