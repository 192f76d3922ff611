//! The counters of `-Cinstrument-coverage` and `-Cprofile-generate`, which kernels leave out. They
//! are in the host's memory, so only what runs on the CPU is counted.

use super::provenance;
use crate::llvm::{Kind, Module, Opcode, Type, Value};

/// Whether a function of this name is the profiling runtime's.
pub fn is_runtime(symbol: &str) -> bool {
    symbol.starts_with("__llvm_profile_")
}

fn is_counter(value: Value) -> bool {
    value.kind() == Kind::Variable && value.name().starts_with("__profc_")
}

/// Removes each access to a counter. One that is read is zero.
pub fn remove(module: &Module) {
    if !module.variables().into_iter().any(is_counter) {
        return;
    }
    for access in module.functions().into_iter().flat_map(Value::instructions) {
        let pointer = match access.opcode() {
            Opcode::Load | Opcode::AtomicRmw => access.operand(0),
            Opcode::Store => access.operand(1),
            _ => continue,
        };
        if provenance::roots(pointer).into_iter().all(is_counter) {
            match access.ty() == Type::void() {
                true => access.erase(),
                false => access.replace(access.ty().zero()),
            }
        }
    }
}
