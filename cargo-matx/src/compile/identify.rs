//! Reading which kernel a module holds, from the marker that optimising has made constant.

use anyhow::{Context, Result};

use super::{constants, names};
use crate::llvm::Module;

pub struct Identity {
    pub key: u64,
    /// Of the parameter.
    pub size: u64,
    pub align: u64,
    pub name: String,
}

/// Reads the entry marker, and removes it.
pub fn identify(module: &Module) -> Result<Identity> {
    let marker = module.calls_of(names::ENTRY).pop().context("the kernel has no entry marker")?;
    let number = |k| {
        marker.operand(k).as_int().map(|n| n as u64).context("the kernel's type id did not fold")
    };
    let name = constants::text(marker.operand(3)).unwrap_or_default();
    let identity = Identity { key: number(0)?, size: number(1)?, align: number(2)?, name };
    marker.replace(marker.ty().zero());
    Ok(identity)
}
