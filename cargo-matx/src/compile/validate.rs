//! Finding what a GPU cannot run. This looks at optimised code, so dead code is never held against
//! a kernel, and a `dyn` call that resolves at compile time is fine.

use super::{names, provenance};
use crate::llvm::{Kind, Module, Opcode, Target, Value};

/// Why an instruction is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    HostPointer,
    IndirectCall,
    Recursion(String),
    Allocation,
    Formatting,
    HostService(String),
    ForeignFunction(String),
    WritableStatic(String),
    ThreadLocal(String),
    Intrinsic(String),
    Assembly(String),
}

pub struct Problem {
    pub cause: Cause,
    pub at: Value,
}

/// The intrinsics that NVPTX compiles with the host's meaning, without `llvm.` and their types.
const INTRINSICS: &[&str] = &[
    "abs",
    "assume",
    "bitreverse",
    "bswap",
    "ceil",
    "copysign",
    "ctlz",
    "ctpop",
    "cttz",
    "expect",
    "experimental.noalias.scope.decl",
    "fabs",
    "floor",
    "fma",
    "fptosi.sat",
    "fptoui.sat",
    "fshl",
    "fshr",
    "is.constant",
    "is.fpclass",
    "lifetime",
    "masked.gather",
    "masked.load",
    "masked.scatter",
    "masked.store",
    "maximum",
    "maximumnum",
    "maxnum",
    "memcpy",
    "memmove",
    "memset",
    "minimum",
    "minimumnum",
    "minnum",
    "nearbyint",
    "nvvm",
    "ptrmask",
    "rint",
    "round",
    "roundeven",
    "sadd",
    "scmp",
    "smax",
    "smin",
    "smul",
    "sqrt",
    "sshl",
    "ssub",
    "trunc",
    "uadd",
    "ucmp",
    "umax",
    "umin",
    "umul",
    "ushl",
    "usub",
    "vector.reduce",
];

pub fn problems(module: &Module, target: &Target) -> Vec<Problem> {
    let mut problems = Vec::new();
    for function in module.functions() {
        let code = function.instructions();
        problems
            .extend(code.iter().filter_map(|&at| forbidden(at).map(|cause| Problem { cause, at })));
        if function.name() == names::BODY {
            let unsafe_accesses = provenance::host_accesses(&code, target);
            problems.extend(
                unsafe_accesses.into_iter().map(|at| Problem { cause: Cause::HostPointer, at }),
            );
        }
    }
    problems
}

/// What is wrong with an instruction on its own.
pub fn forbidden(instruction: Value) -> Option<Cause> {
    if !matches!(instruction.opcode(), Opcode::CALL | Opcode::CALL_BR) {
        // A pointer that is only stored, say for a panic's message, does no harm yet.
        let first = usize::from(instruction.opcode() == Opcode::STORE);
        return instruction.operands().into_iter().skip(first).find_map(host_state);
    }
    let callee = instruction.callee();
    if let Some(template) = callee.as_assembly() {
        return Some(Cause::Assembly(template.lines().next().unwrap_or_default().trim().into()));
    }
    if callee.kind() != Kind::FUNCTION {
        return Some(Cause::IndirectCall);
    }
    let path = names::path(&callee.name());
    Some(match path.strip_prefix("llvm.") {
        Some(name) if is_supported(name) => {
            return instruction.arguments().into_iter().find_map(host_state);
        }
        Some(_) => Cause::Intrinsic(path),
        None if path.starts_with("matx.")
            || !callee.is_declaration() && names::may_stay_a_call(&path) =>
        {
            return None;
        }
        // Everything else has been inlined.
        None if !callee.is_declaration() => Cause::Recursion(path),
        None if names::is_in(&path, names::ALLOCATOR) => Cause::Allocation,
        None if names::formats(&path) => Cause::Formatting,
        None if names::is_in(&path, names::STANDARD) => Cause::HostService(path),
        None => Cause::ForeignFunction(path),
    })
}

fn is_supported(name: &str) -> bool {
    INTRINSICS.iter().any(|known| {
        name.strip_prefix(known).is_some_and(|rest| rest.starts_with('.') || rest.is_empty())
    })
}

/// The static that an operand names, if outlining left it behind.
fn host_state(operand: Value) -> Option<Cause> {
    match operand.kind() {
        Kind::EXPRESSION => operand.operands().into_iter().find_map(host_state),
        Kind::VARIABLE if operand.is_declaration() => {
            let name = operand.name();
            Some(match name.strip_prefix(names::THREAD_LOCAL) {
                Some(path) => Cause::ThreadLocal(path.split("::{").next().unwrap_or(path).into()),
                None => Cause::WritableStatic(name),
            })
        }
        _ => None,
    }
}
