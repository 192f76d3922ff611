//! Floats to and from the bytes of a word, in fewer instructions than shifts and masks take.
//!
//! This runs after the last optimisation, when loads and stores of bytes have become words.

use super::cheapen::{ROUND_TO_BYTE, WHOLE};
use crate::llvm::{Builder, Module, Opcode, Type, Value};

pub fn permute(module: &Module) {
    let code = module.functions().into_iter().flat_map(Value::instructions);
    for or in code.filter(|or| or.opcode() == Opcode::Or && or.ty() == Type::int(32)) {
        // What this leaves unused goes when instructions are selected.
        unpacked(or).or_else(|| packed(or)).inspect(|&cheaper| or.replace_uses(cheaper));
    }
}

/// The other operand of such an instruction with one of these constants, and that constant.
fn beside(value: Value, opcode: Opcode, constants: &[i64]) -> Option<(Value, i64)> {
    let constant = (value.opcode() == opcode).then(|| value.operand(1).as_int())??;
    constants.contains(&constant).then(|| (value.operand(0), constant))
}

/// `word >> 8 * k & 0xff | WHOLE`, which is how portable code starts to convert a packed byte.
fn unpacked(or: Value) -> Option<Value> {
    let (shifted, _) = beside(beside(or, Opcode::Or, &[WHOLE.into()])?.0, Opcode::And, &[0xff])?;
    let (word, shift) = beside(shifted, Opcode::LShr, &[8, 16]).unwrap_or((shifted, 0));
    let text = format!("prmt.b32 $0, {WHOLE}, $1, {};", 0x3214 + shift / 8);
    Some(Builder::before(or).pure_assembly(&text, "=r,r", or.ty(), &[word]))
}

/// Four floats, each rounded to a byte of one word.
///
/// Truncating casts are left alone. Packing those lets ptxas move apart the stores of a 48-byte
/// packet, whose half sectors then no longer merge, and that costs more than it saves.
fn packed(or: Value) -> Option<Value> {
    let (mut floats, mut unvisited) = ([None; 4], vec![or]);
    while let Some(value) = unvisited.pop() {
        if value.opcode() == Opcode::Or {
            unvisited.extend(value.operands());
            continue;
        }
        let (call, shift) = beside(value, Opcode::Shl, &[8, 16, 24]).unwrap_or((value, 0));
        let text = (call.opcode() == Opcode::Call).then(|| call.callee().as_assembly())??;
        let is_new = text.starts_with(ROUND_TO_BYTE)
            && floats[shift as usize / 8].replace(call.operand(0)).is_none();
        is_new.then_some(())?;
    }
    let floats: Vec<Value> = floats.into_iter().collect::<Option<_>>()?;
    let text = "{ .reg .s32 a, b, c, d, high; \
        cvt.rni.s32.f32 a, $1; cvt.rni.s32.f32 b, $2; cvt.rni.s32.f32 c, $3; cvt.rni.s32.f32 d, $4; \
        cvt.pack.sat.u8.s32.b32 high, d, c, 0; cvt.pack.sat.u8.s32.b32 $0, b, a, high; }";
    Some(Builder::before(or).pure_assembly(text, "=r,f,f,f,f", or.ty(), &floats))
}
