//! Conversions between integers and `f32`, as single instructions.
//!
//! LLVM spells out the clamping of Rust's `as`, and converts small integers on a unit that runs at an
//! eighth of the speed. Pixel code is mostly such conversions.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

pub fn cheapen(module: &Module) {
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let cheaper = match instruction.opcode() {
            Opcode::CALL => to_integer(instruction),
            Opcode::UI_TO_FP => to_float(instruction, Opcode::ZEXT, 'u'),
            Opcode::SI_TO_FP => to_float(instruction, Opcode::SEXT, 's'),
            _ => None,
        };
        cheaper.inspect(|&cheaper| instruction.replace(cheaper));
    }
}

/// PTX's own conversion saturates and, from `f32` to 32 bits or fewer, turns NaN into 0.
fn to_integer(call: Value) -> Option<Value> {
    let bits = call.ty().bits().filter(|bits| [8, 16, 32].contains(bits))?;
    let sign = match call.called_name()?.strip_suffix(&format!(".sat.i{bits}.f32"))? {
        "llvm.fptoui" => 'u',
        "llvm.fptosi" => 's',
        _ => return None,
    };
    let builder = Builder::before(call);
    let wide =
        assembly(&builder, &format!("cvt.rzi.{sign}{bits}.f32"), call.operand(0), Type::int(32));
    if sign == 'u' && bits < 32 {
        // Saves masking when the result is packed with others.
        wide.set_range(1 << bits);
    }
    Some(builder.resize(wide, call.ty()))
}

fn to_float(cast: Value, extension: Opcode, sign: char) -> Option<Value> {
    let small = cast.operand(0);
    (cast.ty() == Type::float() && matches!(small.ty().bits()?, 8 | 16)).then(|| {
        let builder = Builder::before(cast);
        let wide = builder.cast(extension, small, Type::int(32));
        assembly(&builder, &format!("cvt.rn.f32.{sign}32"), wide, Type::float())
    })
}

/// One PTX instruction from a 32-bit register to another.
fn assembly(builder: &Builder, instruction: &str, operand: Value, result: Type) -> Value {
    let constraints = if result == Type::float() { "=f,r" } else { "=r,f" };
    builder.pure_assembly(&format!("{instruction} $0, $1;"), constraints, result, &[operand])
}
