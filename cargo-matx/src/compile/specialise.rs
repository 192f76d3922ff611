//! Building a second variant of a kernel, for the layouts that the library guesses are usual.
//!
//! A closure's captured views are opaque to the host. Here, each guess about one is traced to its
//! place in the parameter, so that a launch can check it there.

use matx_abi::Guard;

use super::{names, provenance};
use crate::llvm::{Builder, Module, Opcode, Target, Type, Value};

/// The variants in the order to try them. The last assumes nothing.
pub fn variants<'a>(general: Module<'a>, target: &Target) -> Vec<(Vec<Guard>, Module<'a>)> {
    let special = general.duplicate();
    let (mut guards, word) = (Vec::new(), Type::int(64));
    for call in special.calls_of(names::SPECULATE) {
        let mut value = call.operand(0);
        if let Some(guard) = guard(call, target) {
            let builder = Builder::before(call);
            let unknown = builder.binary(Opcode::And, value, word.constant(!guard.mask));
            value = builder.binary(Opcode::Or, unknown, word.constant(guard.bits));
            guards.push(guard);
        }
        call.replace(value);
    }
    for call in general.calls_of(names::SPECULATE) {
        call.replace(call.operand(0));
    }
    guards.sort();
    guards.dedup();
    let special = (!guards.is_empty()).then_some((guards, special));
    special.into_iter().chain([(Vec::new(), general)]).collect()
}

/// The guard for a guess about a word that comes straight from the parameter.
fn guard(call: Value, target: &Target) -> Option<Guard> {
    let (value, mask, bits) =
        (call.operand(0), call.operand(1).as_int()?, call.operand(2).as_int()?);
    let offset = parameter_offset(value, target).filter(|_| mask != 0)?;
    Some(Guard { offset, mask: mask as u64, bits: bits as u64 })
}

/// Where a word is in the parameter, if it comes straight from there.
pub fn parameter_offset(value: Value, target: &Target) -> Option<u64> {
    if value.opcode() != Opcode::Load {
        return None;
    }
    let (base, offset) = provenance::base_and_offset(value.operand(0), target);
    let function = value.block().function();
    offset
        .try_into()
        .ok()
        .filter(|_| function.name() == names::BODY && base == function.parameter(0))
}
