//! Atomics whose old value nothing reads, as reductions, which the memory does not answer.
//!
//! The assembler does this by itself, but not in a kernel that has a fence, as any that can panic has.

use std::collections::HashMap;

pub fn reduce(ptx: &str) -> String {
    if !ptx.contains("\tatom.") {
        return ptx.into();
    }
    let mut mentions = HashMap::<_, usize>::new();
    let words = ptx.split(|c: char| !c.is_ascii_alphanumeric() && c != '%');
    words.for_each(|word| *mentions.entry(word).or_default() += 1);
    let reduction = |line: &str| {
        let (kind, operands) = line.strip_prefix("\tatom.")?.split_once(char::is_whitespace)?;
        let (result, rest) = operands.trim_start().split_once(", ")?;
        let plain = kind.trim_start_matches("relaxed.").trim_start_matches("sys.");
        let has_form = plain.starts_with("global.add.") || plain.starts_with("global.max.");
        (has_form && mentions[result] == 1).then(|| format!("\tred.{kind} \t{rest}"))
    };
    ptx.split_inclusive('\n').map(|line| reduction(line).unwrap_or_else(|| line.into())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_unread_value_is_dropped() {
        let add = "\tatom.relaxed.sys.global.add.u32 \t%r1, [%rd1], 1;\n";
        assert_eq!(super::reduce(add), "\tred.relaxed.sys.global.add.u32 \t[%rd1], 1;\n");
        assert!(
            super::reduce(&add.replace("relaxed.sys.", "")).starts_with("\tred.global.add.u32")
        );
        for kept in [
            format!("{add}\tmov.b32 \t%r2, %r1;\n"),
            add.replace("add.u", "exch.b"),
            add.replace("relaxed", "acquire"),
        ] {
            assert_eq!(super::reduce(&kept), kept);
        }
    }
}
