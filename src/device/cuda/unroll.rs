//! Unrolling a loop in PTX, with no need to know where it ends.
//!
//! The whole body of the kernel is written out once for each round, over the same registers. At the mark, each
//! copy jumps to the same place in the next. All copies mean the same, so that is right for any number of
//! rounds. The driver then follows the constants through them, and drops what cannot be reached.

use std::fmt::Write;

/// The line at the start of the loop's body. The optimiser may have made several.
pub(super) const MARK: &str = "// round";

/// How LLVM starts a label.
const LABEL: &str = "$L_";

/// A module whose last function is the kernel, with its loop written out so many times.
pub(super) fn unrolled(ptx: &str, rounds: usize) -> String {
    // What comes before the first label is run once, and has the declarations.
    let start = [&format!("\n{LABEL}"), &format!("\n{MARK}")].map(|line| ptx.find(line)).into_iter().flatten().min();
    let (Some(start), Some(end)) = (start, ptx.rfind("\n}")) else { return ptx.into() };
    let (head, body) = (&ptx[..start], &ptx[start..end]);
    let mut text = head.replace(LABEL, &format!("{LABEL}0"));
    for copy in 0..=rounds {
        let own = body.replace(LABEL, &format!("{LABEL}{copy}"));
        for (k, piece) in own.split(MARK).enumerate() {
            // Writing to a string cannot fail.
            let _ = match k {
                0 => text.write_str(piece),
                _ => write!(text, "bra {LABEL}round{}_{k};\n{LABEL}round{copy}_{k}:{piece}", rounds.min(copy + 1)),
            };
        }
    }
    text + &ptx[end..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_copy_leads_to_the_next_and_the_last_to_itself() {
        let ptx = format!("{{\nbra $L__B1;\n$L__B1:\n{MARK}\n@%p bra $L__B1;\nret;\n}}\n");
        let copy = |own: usize, next: usize| {
            format!("\n$L_{own}_B1:\nbra $L_round{next}_1;\n$L_round{own}_1:\n@%p bra $L_{own}_B1;\nret;")
        };
        let expected = format!("{{\nbra $L_0_B1;{}{}{}\n}}\n", copy(0, 1), copy(1, 2), copy(2, 2));
        assert_eq!(unrolled(&ptx, 2), expected);
    }
}
