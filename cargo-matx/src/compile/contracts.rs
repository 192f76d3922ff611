//! The standard library's debug checks of its own `unsafe` contracts, which kernels leave out.
//!
//! Safe code cannot fail them, and they compare the addresses of locals, which would keep those in
//! memory.

use super::names;
use crate::llvm::{Block, Type, Value};

/// Whether the function with this path is such a check.
pub fn is_check(path: &str) -> bool {
    path.ends_with("::precondition_check") && names::is_in(path, names::STANDARD)
}

/// If `branch` belongs to a check that the host's optimiser has inlined, makes its `copy` always pass.
///
/// That is how optimised dependencies arrive, and the units that an incremental build reuses.
pub fn skip_check(branch: Value, copy: Value) {
    if branch.successor_count() == 2
        && let Some(failing) = (0..2).find(|&k| reports_a_breach(branch.successor(k)))
    {
        // The first successor is taken on true.
        copy.set_condition(Type::int(1).constant(failing as u64));
    }
}

fn reports_a_breach(block: Block) -> bool {
    block.instructions().filter_map(Value::called_name).any(|symbol| {
        symbol.contains("panic_nounwind")
            && names::path(&symbol).starts_with("core::panicking::panic_nounwind")
    })
}
