//! The pass pipelines.

use anyhow::Result;

use crate::llvm::{Module, Target};

/// Inlines everything into the body and optimises it, with the markers still in place.
pub fn flatten(module: &Module, target: &Target) -> Result<()> {
    // Simplifying each function before it is inlined keeps 16 lanes of unoptimised code small.
    target.run(
        module,
        c"cgscc(devirt<4>(inline,function(sroa,early-cse,instsimplify,simplifycfg))),globaldce,default<O2>",
    )
}

/// Optimises with what lowering has revealed: address spaces, alignments and guessed values.
pub fn tighten(module: &Module, target: &Target) -> Result<()> {
    // `sink` moves the lanes' loads below their bounds checks, so that all are in flight at once.
    target.run(
        module,
        c"always-inline,function(infer-address-spaces),default<O2>,function(sink,infer-alignment),globaldce",
    )
}
