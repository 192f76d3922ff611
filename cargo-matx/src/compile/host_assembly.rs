//! Single float instructions of x86-64 and Arm, which `libm` and `half` write as inline assembly.

use super::outline::Outliner;
use crate::llvm::{Opcode, Type, Value};

impl Outliner<'_, '_> {
    /// The same operation in IR, if `template` is one such instruction on scalars.
    pub fn float_instruction(&self, call: Value, template: &str) -> Option<Value> {
        let (name, registers) = template.split_once(' ')?;
        let registers: Vec<_> = registers.split(',').map(register).collect::<Option<_>>()?;
        let ([(0, size), sources @ ..], builder) = (&registers[..], &self.builder) else {
            return None;
        };
        let float = |size: &str| match (name, size) {
            (_, "h") => Some(Type::half()),
            (_, "s") | ("sqrtss", _) => Some(Type::float()),
            (_, "d") | ("sqrtsd", _) => Some(Type::double()),
            _ => None,
        };
        // `half` passes its values as integers.
        let fits = |held: Type, ty: Type| held == ty || ty == Type::half() && held == Type::int(16);
        let ty = float(size).filter(|&ty| fits(call.ty(), ty))?;

        // The one output is number 0, and the inputs follow. One of them may be tied to the output.
        let (constraints, arguments) = (call.callee().constraints(), call.arguments());
        let tied = constraints.split(',').position(|constraint| constraint == "0");
        let input = |&(number, size): &(usize, &str)| {
            let value = *arguments.get(if number == 0 { tied? } else { number } - 1)?;
            float(size)
                .filter(|&ty| fits(value.ty(), ty))
                .map(|ty| builder.cast(Opcode::BitCast, value, ty))
        };
        let inputs: Vec<_> = sources.iter().map(input).collect::<Option<_>>()?;

        let intrinsic = |name| Some(builder.call(self.module.intrinsic(name, &[ty])?, &inputs));
        let result = match (name, &inputs[..]) {
            ("fcvt", &[x]) if ty == Type::half() || x.ty() == Type::double() => {
                builder.cast(Opcode::FpTrunc, x, ty)
            }
            ("fcvt", &[x]) => builder.cast(Opcode::FpExt, x, ty),
            ("fadd", &[a, b]) => builder.binary(Opcode::FAdd, a, b),
            ("fsub", &[a, b]) => builder.binary(Opcode::FSub, a, b),
            ("fmul", &[a, b]) => builder.binary(Opcode::FMul, a, b),
            ("fdiv", &[a, b]) => builder.binary(Opcode::FDiv, a, b),
            ("fsqrt" | "sqrtss" | "sqrtsd", [_]) => intrinsic("llvm.sqrt")?,
            ("frintn", [_]) => intrinsic("llvm.roundeven")?,
            ("fmadd", [_, _, _]) => intrinsic("llvm.fma")?,
            _ => return None,
        };
        Some(builder.cast(Opcode::BitCast, result, call.ty()))
    }
}

/// The number and the size of an operand, as in `${1:s}`.
fn register(operand: &str) -> Option<(usize, &str)> {
    let inside = operand.trim().strip_prefix("${")?.strip_suffix('}')?;
    let (number, size) = inside.split_once(':').unwrap_or((inside, ""));
    Some((number.parse().ok()?, size))
}
