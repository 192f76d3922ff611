//! Comparisons of signed bytes, which LLVM 21 gets wrong if it takes both out of vectors: it extends
//! them with zeros.
//!
//! The backend makes such vectors itself, and what it then emits is also how it rightly compares
//! unsigned bytes. So a kernel that has those instructions is emitted again, with its bytes hidden.

use std::collections::HashSet;

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode, Target, Type, Value};

/// The version of LLVM that has the fault.
pub const FAULTY_LLVM: u32 = 21;

/// Whether two bytes that were extended with zeros are compared as signed numbers.
pub fn may_be_wrong(ptx: &str) -> bool {
    let (mut bytes, mut compared) = (HashSet::new(), Vec::new());
    for line in ptx.lines() {
        let words: Vec<_> =
            line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["prmt.b32", byte, _, "0", selector] if selector.starts_with("0x777") => {
                _ = bytes.insert(byte)
            }
            [operation, _, a, b]
                if operation.starts_with("setp.") && operation.ends_with(".s32") =>
            {
                compared.push([a, b])
            }
            _ => {}
        }
    }
    compared.iter().any(|pair| pair.iter().all(|register| bytes.contains(register)))
}

/// Takes vectors apart, and passes each byte that may come out of one through a move of our own.
pub fn hide(module: &Module, target: &Target) -> Result<()> {
    target.run(module, c"function(scalarizer<load-store>)")?;
    let is_source = |value: &Value| {
        value.ty() == Type::int(8)
            && matches!(value.opcode(), Opcode::Load | Opcode::ExtractElement)
    };
    for byte in module.functions().into_iter().flat_map(Value::instructions).filter(is_source) {
        let (users, builder) =
            (byte.users(), Builder::before(byte.next().expect("a block ends in a terminator")));
        let wide = builder.resize(byte, Type::int(16));
        let hidden = builder.resize(
            builder.pure_assembly("mov.b16 $0, $1;", "=h,h", wide.ty(), &[wide]),
            byte.ty(),
        );
        users.into_iter().for_each(|user| user.replace_operand(byte, hidden));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_signed_comparison_of_two_unsigned_bytes_is_suspect() {
        let suspect = |selector: &str, comparison: &str| {
            super::may_be_wrong(&format!(
                "\tprmt.b32 \t%r1, %r9, 0, 0x7772U;\n\tprmt.b32 \t%r2, %r9, 0, {selector};\n\t{comparison} \t%p1, %r1, %r2;\n"
            ))
        };
        assert!(suspect("0x7770U", "setp.gt.s32"));
        assert!(!suspect("0x7770U", "setp.gt.u32") && !suspect("0x8880U", "setp.gt.s32"));
    }
}
