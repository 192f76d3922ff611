//! Leaving the marks in a kernel's PTX by which the library tailors it to a launch.
//!
//! See [`matx_abi::twin`]. A marker whose word cannot be traced to the parameter leaves none, which
//! costs only speed.

use std::collections::BTreeSet;

use matx_abi::twin::ON_AMPERE;

use super::names;
use super::specialise::parameter_offset;
use crate::llvm::{Builder, Module, Target, Type, Value};

/// Replaces the markers. Returns the offsets that the marks of twins name, and those of fixed words.
pub fn leave(module: &Module, target: &Target) -> [Vec<u64>; 2] {
    let (mut twins, mut fixed, half) = (BTreeSet::new(), BTreeSet::new(), Type::int(32));
    let mut mark = |name: &str, call: Value, word: Value, place: Option<i64>| {
        let Some((offset, place)) = parameter_offset(word, target).zip(place) else {
            return call.replace(call.operand(0));
        };
        let (builder, text) =
            (Builder::before(call), format!("mov.b32 $0, $1; // {name} {offset} {place}"));
        let operands = [builder.resize(call.operand(0), half)];
        if name == names::FIXED { &mut fixed } else { &mut twins }.insert(offset);
        let marked = if name == names::FIXED {
            builder.pure_assembly(&text, "=r,r", half, &operands)
        } else {
            builder.ordered_assembly(&text, "=r,r", half, &operands)
        };
        call.replace(builder.resize(marked, call.ty()));
    };
    for call in module.calls_of(names::FIXED) {
        mark(names::FIXED, call, call.operand(0), Some(0));
    }
    for name in [names::TWIN, names::HAS_TWIN] {
        for call in module.calls_of(name) {
            mark(name, call, call.operand(1), call.operand(2).as_int());
        }
    }
    for (name, pick) in [(names::LESSER, "min"), (names::GREATER, "max")] {
        let text = format!(
            "{{ .reg .pred %nan; setp.nan.f32 %nan, $1, $2; {pick}.f32 $0, $1, $2; \
             selp.b32 $0, 0x7fffffff, $0, %nan; }}{ON_AMPERE}{pick}.NaN.f32 $0, $1, $2;"
        );
        for call in module.calls_of(name) {
            let builder = Builder::before(call);
            let operands = [0, 1].map(|k| builder.resize(call.operand(k), half));
            let picked = builder.pure_assembly(&text, "=r,r,r", half, &operands);
            call.replace(builder.resize(picked, call.ty()));
        }
    }
    // The assembler moves nothing across an event for the profiler, which costs next to nothing.
    for (name, text) in [
        (names::FORGET, format!("// {}", names::FORGET)),
        (names::UNROLL, format!("// {}", names::UNROLL)),
        (names::ISSUE_LOADS, "pmevent 0;".into()),
    ] {
        for call in module.calls_of(name) {
            Builder::before(call).ordered_assembly(&text, "", Type::void(), &[]);
            call.replace(call.operand(0));
        }
    }
    [twins, fixed].map(Vec::from_iter)
}
