//! The last check, and PTX.

use anyhow::{Result, bail, ensure};

use super::validate;
use crate::llvm::{Module, Target, Value};

pub fn emit(module: Module, target: &Target) -> Result<String> {
    // Optimising can bring in intrinsics of its own, and nothing may be left for a linker to find.
    let code = module.functions().into_iter().flat_map(Value::instructions);
    if let Some(cause) = code.into_iter().find_map(validate::forbidden) {
        bail!("optimising added code that a GPU cannot run: {cause:?}");
    }
    for global in module.functions().into_iter().chain(module.variables()) {
        let name = global.name();
        ensure!(!global.is_declaration() || name.starts_with("llvm."), "`{name}` is left undefined");
    }
    module.verify()?;
    target.emit(module)
}
