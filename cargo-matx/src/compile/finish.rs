//! The last check, and PTX.

use anyhow::{Result, bail, ensure};

use super::validate::{self, Cause};
use super::{names, signed_bytes, spaces};
use crate::llvm::{self, Module, Target, Value};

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
            !global.is_declaration() || name.starts_with("llvm.") || name == names::FENCE,
            "`{name}` is left undefined"
        );
    }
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
