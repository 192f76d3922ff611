//! Conversions between integers and `f32`, as single instructions.
//!
//! LLVM spells out the clamping of Rust's `as`, and converts small integers on a unit that runs at an
//! eighth of the speed. Pixel code is mostly such conversions.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// The bits of 2²³. From there on, the low bits of a float count whole numbers.
pub const WHOLE: u32 = 0x4b00_0000;

/// The instruction that rounds and saturates a float to a byte.
pub const ROUND_TO_BYTE: &str = "cvt.rni.u8.f32";

pub fn cheapen(module: &Module) {
    for instruction in module.functions().into_iter().flat_map(Value::instructions) {
        let cheaper = match instruction.opcode() {
            Opcode::Call => to_integer(instruction),
            Opcode::UiToFp => to_float(instruction, Opcode::ZExt, 'u'),
            Opcode::SiToFp => to_float(instruction, Opcode::SExt, 's'),
            Opcode::BitCast => rounded_to_byte(instruction),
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

/// `(x.max(0.0).min(255.0) + 2²³).to_bits()`, which is how portable code rounds to a byte.
fn rounded_to_byte(cast: Value) -> Option<Value> {
    let beside = |value: Value, constant: f32| {
        (value.operand(1) == Type::float().real(constant.into())).then(|| value.operand(0))
    };
    let limited = |call: Value, names: [&str; 2], constant| {
        names.contains(&&*call.called_name()?).then(|| beside(call, constant))?
    };
    let sum = Some(cast.operand(0))
        .filter(|sum| cast.ty() == Type::int(32) && sum.opcode() == Opcode::FAdd)?;
    let below = limited(
        beside(sum, f32::from_bits(WHOLE))?,
        ["llvm.minnum.f32", "llvm.minimumnum.f32"],
        255.0,
    )?;
    let value = limited(below, ["llvm.maxnum.f32", "llvm.maximumnum.f32"], 0.0)?;
    let builder = Builder::before(cast);
    let byte = assembly(&builder, ROUND_TO_BYTE, value, Type::int(32));
    byte.set_range(256);
    Some(builder.binary(Opcode::Or, byte, Type::int(32).constant(WHOLE.into())))
}

/// One PTX instruction from a 32-bit register to another.
fn assembly(builder: &Builder, instruction: &str, operand: Value, result: Type) -> Value {
    let constraints = if result == Type::float() { "=f,r" } else { "=r,f" };
    builder.pure_assembly(&format!("{instruction} $0, $1;"), constraints, result, &[operand])
}
