//! Finding what a GPU cannot run. This looks at optimised code, so dead code is never held against
//! a kernel, and a `dyn` call that resolves at compile time is fine.

use super::{names, provenance};
use crate::llvm::{Kind, Module, Opcode, Target, Type, Value};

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
    QuadFloat,
}

pub struct Problem {
    pub cause: Cause,
    pub at: Value,
}

/// The intrinsics that speak of the host's processor, stack or runtime, without `llvm.`. The rest
/// are arithmetic and hints, to which LLVM adds in each version, and which it expands for any target.
const HOST_INTRINSICS: &[&str] = &[
    "aarch64.",
    "addressofreturnaddress",
    "arm.",
    "clear_cache",
    "eh.",
    "frameaddress",
    "get.",
    "read",
    "reset.",
    "returnaddress",
    "set.",
    "sponentry",
    "stack",
    "thread.pointer",
    "type.",
    "va_",
    "vscale",
    "write_register",
    "x86.",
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
    let is_quad = |value: Value| value.ty().scalar() == Type::quad();
    if is_quad(instruction) || instruction.operands().into_iter().any(is_quad) {
        return Some(Cause::QuadFloat);
    }
    if !matches!(instruction.opcode(), Opcode::Call | Opcode::CallBr) {
        // A pointer that is only stored, say for a panic's message, does no harm yet.
        let first = usize::from(instruction.opcode() == Opcode::Store);
        return instruction.operands().into_iter().skip(first).find_map(host_state);
    }
    let callee = instruction.callee();
    if let Some(template) = callee.as_assembly() {
        return Some(Cause::Assembly(template.lines().next().unwrap_or_default().trim().into()));
    }
    if callee.kind() != Kind::Function {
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
    name.starts_with("get.active.lane.mask")
        || !HOST_INTRINSICS.iter().any(|host| name.starts_with(host))
}

/// The static that an operand names, if outlining left it behind.
fn host_state(operand: Value) -> Option<Cause> {
    match operand.kind() {
        Kind::Expression => operand.operands().into_iter().find_map(host_state),
        Kind::Variable if operand.is_declaration() && operand.name() != names::LAUNCH_SHARED => {
            let name = operand.name();
            Some(match name.strip_prefix(names::THREAD_LOCAL) {
                Some(path) => Cause::ThreadLocal(path.split("::{").next().unwrap_or(path).into()),
                None => Cause::WritableStatic(name),
            })
        }
        _ => None,
    }
}
