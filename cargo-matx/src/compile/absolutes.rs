//! The absolute value of the least integer, which wraps in Rust.
//!
//! The assembler takes the result of PTX's `abs` to be positive, so `i32::MIN.unsigned_abs() as f32`
//! comes out negative. This works on the PTX, because LLVM also forms `abs` as it selects instructions.

pub fn wrap(ptx: &str) -> String {
    ptx.split_inclusive('\n').map(|line| wrapping(line).unwrap_or_else(|| line.into())).collect()
}

fn wrapping(line: &str) -> Option<String> {
    let (bits, operands) = line.trim().strip_prefix("abs.s")?.split_once(char::is_whitespace)?;
    let (result, value) = operands.trim().strip_suffix(';')?.split_once(", ")?;
    Some(format!(
        "\t{{ .reg .s{bits} minus; neg.s{bits} minus, {value}; max.s{bits} {result}, {value}, minus; }}\n"
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_integers_change() {
        assert_eq!(
            super::wrap("\tabs.f32 \t%r2, %r1;\n\tabs.s16 \t%rs2, %rs1;\n"),
            "\tabs.f32 \t%r2, %r1;\n\t{ .reg .s16 minus; neg.s16 minus, %rs1; max.s16 %rs2, %rs1, minus; }\n"
        );
    }
}
