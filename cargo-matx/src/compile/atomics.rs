//! Atomics on a thread's own stack, as plain loads and stores. A GPU has atomics only for global and
//! shared memory, and faults on any other.

use anyhow::Result;

use super::provenance;
use crate::llvm::{Builder, Linkage, Module, Opcode, Target, Type, Value};

/// Returns whether there were any. Each becomes a call, which is still to be inlined.
pub fn lower_private(module: &Module, target: &Target) -> Result<bool> {
    let mut any = false;
    for atomic in module.functions().into_iter().flat_map(Value::instructions) {
        let pointer = match atomic.opcode() {
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg if atomic.is_atomic() => {
                atomic.operand(0)
            }
            Opcode::Store if atomic.is_atomic() => atomic.operand(1),
            _ => continue,
        };
        if provenance::roots(pointer).into_iter().any(provenance::is_device_memory) {
            continue;
        }
        // LLVM's pass does a whole function, so the instruction gets one to itself.
        let operands = atomic.operands();
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let function = module.add_function("plain", atomic.ty().function(&types));
        function.set_linkage(Linkage::Internal);
        function.add_flags(&["alwaysinline", "nounwind"]);
        let (builder, copy) = (Builder::at_end(function.append_block()), atomic.duplicate());
        (0..operands.len()).for_each(|k| copy.set_operand(k, function.parameter(k)));
        copy.set_location(None);
        builder.insert(copy);
        match copy.ty() == Type::void() {
            true => builder.return_void(),
            false => builder.return_value(copy),
        };
        target.run_on(function, c"lower-atomic")?;
        atomic.replace(Builder::before(atomic).call(function, &operands));
        any = true;
    }
    Ok(any)
}
