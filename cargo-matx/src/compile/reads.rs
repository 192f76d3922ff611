//! Finding what a kernel reads: which tensors, so that their failure can be passed on to what it writes,
//! and which bytes of its parameter.
//!
//! A closure's captured views are opaque to the host. Here, the key of each is traced to its place
//! in the parameter.

use std::collections::BTreeSet;

use super::{names, provenance};
use crate::llvm::{Kind, Module, Opcode, Target, Value};

const KEY_BYTES: u64 = 8;

/// Removes the markers, and returns the offsets of their keys in a parameter of `size` bytes.
pub fn take(module: &Module, target: &Target, size: u64) -> Vec<u64> {
    let mut offsets = BTreeSet::new();
    for call in module.calls_of(names::READING) {
        for key in choices(call.operand(1)).into_iter().filter(|key| !key.is_constant()) {
            let is_load = key.opcode() == Opcode::Load;
            match is_load.then(|| places(key.operand(0), target, 0)).flatten() {
                Some(places) => offsets.extend(places),
                // A view that is picked by an index may be anywhere. The launch tells which words are keys.
                None => {
                    let step =
                        if is_load { u64::from(key.alignment()).min(KEY_BYTES) } else { KEY_BYTES };
                    offsets.extend((0..size).step_by(step as usize));
                }
            }
        }
        call.replace(call.operand(0));
    }
    // Each follows a home.
    offsets
        .into_iter()
        .filter(|offset| (KEY_BYTES..=size.saturating_sub(KEY_BYTES)).contains(offset))
        .collect()
}

/// The values that `value` is one of.
fn choices(value: Value) -> Vec<Value> {
    provenance::leaves(value, |value| match value.opcode() {
        Opcode::Freeze => 0..1,
        Opcode::Phi => 0..value.operand_count(),
        Opcode::Select => 1..3,
        _ => 0..0,
    })
}

/// The offsets in the parameter that a pointer may have, if they are a few constants.
fn places(pointer: Value, target: &Target, depth: usize) -> Option<Vec<u64>> {
    let (base, offset) = provenance::base_and_offset(pointer, target);
    let starts = match base.opcode() {
        // A pointer that steps round a loop never ends in the parameter.
        Opcode::Phi | Opcode::Select if depth < 3 => {
            let each = choices(base).into_iter().map(|choice| places(choice, target, depth + 1));
            each.collect::<Option<Vec<_>>>()?.concat()
        }
        _ => (base.kind() == Kind::Argument).then(|| vec![0])?,
    };
    Some(starts.into_iter().map(|start| start.wrapping_add_signed(offset)).collect())
}

/// For each word of a parameter of `size` bytes, the bytes that the kernel loads. It is empty if that is
/// not known.
pub fn loaded_bytes(module: &Module, target: &Target, size: u64) -> Vec<u64> {
    let mut bytes = vec![0u8; (size as usize).next_multiple_of(8)];
    let mut pointers = Vec::from_iter(module.function(names::BODY).map(|body| body.parameter(0)));
    while let Some(pointer) = pointers.pop() {
        let (base, offset) = provenance::base_and_offset(pointer, target);
        for user in pointer.users() {
            let loaded = || {
                offset as usize
                    ..(offset as usize).saturating_add(target.size_of(user.ty()) as usize)
            };
            match user.opcode() {
                Opcode::Gep => pointers.push(user),
                Opcode::Load if base.kind() == Kind::Argument && loaded().end <= bytes.len() => {
                    bytes[loaded()].fill(0xff)
                }
                _ => return Vec::new(),
            }
        }
    }
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}
