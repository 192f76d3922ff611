//! Stores of a register's low bits.
//!
//! If such a register was last written by a float instruction, the assembler of CUDA 13.0's driver
//! converts its value instead of taking its bits: `x.to_bits() as u8` gives `x as u8`. A copy into an
//! integer register, which costs nothing, prevents that. This works on the PTX, because LLVM forms
//! these stores only as it selects instructions.

/// The width of each kind of register that LLVM names.
const REGISTERS: [(&str, u32); 3] = [("%rs", 16), ("%rd", 64), ("%r", 32)];

pub fn guard(ptx: &str) -> String {
    ptx.split_inclusive('\n').map(|line| guarded(line).unwrap_or_else(|| line.into())).collect()
}

fn guarded(line: &str) -> Option<String> {
    let (place, values) = line.trim().strip_prefix("st.")?.split_once("], ")?;
    let stored: u32 =
        place.split_whitespace().next()?.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (mut copies, mut operands) = (String::new(), String::new());
    for (k, part) in values.split_inclusive(['{', ' ']).enumerate() {
        let register = part.trim_end_matches([' ', ',', '}', ';']);
        match REGISTERS.iter().find(|(prefix, _)| register.starts_with(prefix)) {
            Some((_, width)) if *width > stored => {
                copies += &format!(".reg .u{width} bits{k}; mov.b{width} bits{k}, {register}; ");
                operands += &part.replace(register, &format!("bits{k}"));
            }
            _ => operands += part,
        }
    }
    (!copies.is_empty()).then(|| format!("\t{{ {copies}st.{place}], {operands} }}\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_stores_that_drop_bits_change() {
        let whole = "\tst.global.v2.b32 \t[%rd1], {%r1, %r2};\n\tst.local.b8 \t[%SP+1], 7;\n";
        assert_eq!(super::guard(whole), whole);
        assert_eq!(
            super::guard("\tst.global.b8 \t[%rd6+2], %r9;\n"),
            "\t{ .reg .u32 bits0; mov.b32 bits0, %r9; st.global.b8 \t[%rd6+2], bits0; }\n"
        );
        assert!(
            super::guard("\tst.v2.b8 \t[%rd1], {%rs1, %rs2};\n").ends_with("{bits1, bits2}; }\n")
        );
    }
}
