//! The last check, and PTX.

use anyhow::{Result, bail, ensure};

use super::validate::{self, Cause};
use super::{names, provenance, signed_bytes, spaces};
use crate::llvm::{self, Builder, Kind, Module, Opcode, Target, Type, Value};

pub fn emit(module: Module, target: &Target) -> Result<String> {
    module.calls_of(names::FENCE).into_iter().for_each(|call| call.replace(call.ty().zero()));
    // Optimising can bring in intrinsics of its own, and nothing may be left for a linker to find.
    let code = module.functions().into_iter().flat_map(Value::instructions);
    // The only assembly left is our own.
    if let Some(cause) =
        code.filter_map(validate::forbidden).find(|cause| !matches!(cause, Cause::Assembly(_)))
    {
        bail!("optimising added code that a GPU cannot run: {cause:?}");
    }
    for global in module.functions().into_iter().chain(module.variables()) {
        let name = global.name();
        ensure!(
            !global.is_declaration()
                || name.starts_with("llvm.")
                || [names::FENCE, names::LAUNCH_SHARED].contains(&&*name),
            "`{name}` is left undefined"
        );
    }
    compare_as_numbers(&module);
    module.verify()?;
    let spare = (llvm::version()[0] == signed_bytes::FAULTY_LLVM).then(|| module.duplicate());
    let mut ptx = target.emit(module)?;
    if let Some(module) = spare.filter(|_| signed_bytes::may_be_wrong(&ptx)) {
        signed_bytes::hide(&module, target)?;
        ptx = target.emit(module)?;
    }
    spaces::check(&ptx)?;
    Ok(ptx)
}

/// NVPTX crashes if an address in the parameter is compared, as a slice's iterator does, and is otherwise
/// only read through.
fn compare_as_numbers(module: &Module) {
    let is_in_parameter = |value: Value| {
        value.ty().is_pointer()
            && provenance::roots(value).iter().any(|root| root.kind() == Kind::Argument)
    };
    let code = module
        .function(matx_abi::KERNEL_NAME.to_str().unwrap_or_default())
        .into_iter()
        .flat_map(Value::instructions);
    for compare in code
        .filter(|at| at.opcode() == Opcode::ICmp && at.operands().into_iter().any(is_in_parameter))
    {
        for k in 0..2 {
            compare.set_operand(
                k,
                Builder::before(compare).cast(Opcode::PtrToInt, compare.operand(k), Type::int(64)),
            );
        }
    }
}
