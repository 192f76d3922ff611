//! The pass pipelines.

use anyhow::Result;

use super::{atomics, names, recursion};
use crate::llvm::{Builder, Module, Opcode, Target, Type, Value};

/// Inlines everything into the body and optimises it, with the markers still in place.
pub fn flatten(module: &Module, target: &Target) -> Result<()> {
    // Simplifying each function before it is inlined keeps 32 lanes of unoptimised code small. `memcpyopt`
    // drops the copies of unused fields, which pile up with each level of a tree. So would `instcombine`, but
    // kernels are slower if it runs this early.
    let passes =
        c"cgscc(devirt<4>(inline,function(sroa,early-cse,instsimplify,simplifycfg,memcpyopt))),\
        globaldce,default<O2>";
    target.run(module, passes)?;
    // Only now is it known which recursive calls are ever made, and which memory each atomic is in.
    if recursion::remove(module, target)? | atomics::lower_private(module, target)? {
        target.run(module, passes)?;
    }
    Ok(())
}

/// Optimises with what lowering has revealed: address spaces, alignments and guessed values.
pub fn tighten(module: &Module, target: &Target) -> Result<()> {
    target.run(module, c"always-inline,globaldce")?;
    infer_address_spaces(module, target)?;
    // `sink` moves the lanes' loads below their bounds checks, so that all are in flight at once.
    target.run(module, c"default<O2>,function(sink,infer-alignment),globaldce")
}

/// Tells each access which memory it is in, unless that is the stack.
///
/// LLVM would cast each stack slot to the local space. But the optimiser may go on to replace a slot
/// by the parameter or the constant that it is a copy of, and would leave the cast on that. So the
/// slots are hidden meanwhile, and the backend casts them when all optimising is done.
fn infer_address_spaces(module: &Module, target: &Target) -> Result<()> {
    let hide = module.declare(names::HIDE, Type::pointer().function(&[Type::pointer()]), &[]);
    let code = module.functions().into_iter().flat_map(Value::instructions);
    for slot in code.filter(|instruction| instruction.opcode() == Opcode::Alloca) {
        let after = slot.next().expect("a block ends in a terminator");
        let hidden = Builder::before(after).call(hide, &[slot.ty().poison()]);
        slot.replace_uses(hidden);
        hidden.set_operand(0, slot);
    }
    target.run(module, c"function(infer-address-spaces)")?;
    module.calls_of(names::HIDE).into_iter().for_each(|hidden| hidden.replace(hidden.operand(0)));
    Ok(())
}
