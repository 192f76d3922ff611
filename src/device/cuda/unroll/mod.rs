//! Unrolling loops in PTX, with no need to know where they end, and keeping only what its constants reach.
//!
//! Each block of the kernel may have a copy for each round, over the same registers. At each mark, a copy goes on
//! to the next round's. All copies mean the same, and following the integers through them shows which are reached.
//! So a kernel is built with one copy of each loop's body, and runs with none of its loops.

mod integers;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use integers::{Instruction, Known};
use matx_abi::twin::UNROLL;

/// The most lines that are written out. Past that, some loop's end is not a constant.
const MOST_LINES: usize = 1 << 21;

fn is_mark(line: &str) -> bool {
    line.strip_prefix("// ") == Some(UNROLL)
}

/// How LLVM starts a label, and that of a block.
const LABEL: &str = "$L_";
const BLOCK_LABEL: &str = "$L__BB";

/// The copy of a block for a round: the round, and the block.
type Version = (usize, usize);

/// A kernel's body. A block ends before a label, and after a branch or a mark.
struct Body<'a> {
    blocks: Vec<Vec<&'a str>>,
    labels: HashMap<&'a str, usize>,
}

impl<'a> Body<'a> {
    fn new(text: &'a str) -> Self {
        let (mut blocks, mut labels) = (vec![Vec::new()], HashMap::new());
        for line in
            text.lines().map(str::trim).filter(|line| !line.starts_with("//") || is_mark(line))
        {
            if let Some(label) =
                line.strip_suffix(':').filter(|label| label.starts_with(BLOCK_LABEL))
            {
                labels.insert(label, blocks.len());
                blocks.push(Vec::new());
                continue;
            }
            blocks.last_mut().into_iter().for_each(|block| block.push(line));
            if is_mark(line) || line.contains("bra") && line.contains(BLOCK_LABEL) {
                blocks.push(Vec::new());
            }
        }
        Body { blocks, labels }
    }

    /// Goes through a version. `reach` is shown each that may follow, with what is known by then, and `write` each line.
    fn follow(
        &self,
        (round, block): Version,
        mut known: Known<'a>,
        reach: &mut impl FnMut(Version, &Known<'a>),
        write: &mut impl FnMut(std::fmt::Arguments<'_>),
    ) {
        let mut next = Some((round, block + 1)).filter(|next| next.1 < self.blocks.len());
        for &line in &self.blocks[block] {
            let targets =
                line.split([' ', '\t', ',', ';']).filter_map(|word| self.labels.get(word));
            match (targets.copied().next(), Instruction::parse(line)) {
                _ if is_mark(line) => next = Some((round + 1, block + 1)),
                _ if line == "ret;" => return write(format_args!("ret;\n")),
                (Some(target), Some(branch)) if branch.is_branch() => match branch.is_taken(&known)
                {
                    Some(true) => next = Some((round, target)),
                    Some(false) => {}
                    None => {
                        reach((round, target), &known);
                        write(format_args!("{} bra {LABEL}{round}_{target};\n", branch.guard));
                    }
                },
                // An entry of a table of jumps.
                (Some(target), _) => {
                    reach((round, target), &known);
                    write(format_args!("{LABEL}{round}_{target}{}\n", &line[line.len() - 1..]));
                }
                _ if line.contains(LABEL) => {
                    write(format_args!("{}\n", line.replace(LABEL, &format!("{LABEL}{round}"))))
                }
                (None, instruction) => known.run(line, instruction, write),
            }
        }
        if let Some(next @ (round, block)) = next {
            reach(next, &known);
            write(format_args!("bra {LABEL}{round}_{block};\n"));
        }
    }

    /// What is known at the start of each version that can be reached, unless those are too many.
    fn starts(&self) -> Option<BTreeMap<Version, Known<'a>>> {
        let (lasting, mut lines_left) = (integers::lasting(&self.blocks), MOST_LINES);
        let (mut starts, mut due) =
            (BTreeMap::from([((0, 0), Known::default())]), BTreeSet::from([(0, 0)]));
        while let Some(copy) = due.pop_first() {
            lines_left = lines_left.checked_sub(self.blocks[copy.1].len() + 1)?;
            let known = starts[&copy].clone();
            let mut reach = |next: Version, known: &Known<'a>| {
                let is_news =
                    starts.get_mut(&next).map(|start| start.meet(known)).unwrap_or_else(|| {
                        starts.insert(next, known.only(|register| lasting.contains(register)));
                        true
                    });
                due.extend(is_news.then_some(next));
            };
            self.follow(copy, known, &mut reach, &mut |_| ());
        }
        Some(starts)
    }
}

/// A module whose last function is the kernel, with its marked loops written out, if it has any and they end.
pub(super) fn unrolled(ptx: &str) -> Option<String> {
    use std::fmt::Write;

    let entry = ptx.find(".entry").filter(|_| ptx.contains(UNROLL))?;
    let (start, end) = (entry + ptx[entry..].find("\n{\n")? + 3, ptx.rfind("\n}")?);
    let (body, mut text) = (Body::new(&ptx[start..end]), String::from(&ptx[..start]));
    // Writing to a string cannot fail.
    for (copy @ (round, block), known) in body.starts()? {
        if copy != (0, 0) {
            let _ = writeln!(text, "{LABEL}{round}_{block}:");
        }
        body.follow(copy, known, &mut |_, _| (), &mut |line| _ = text.write_fmt(line));
    }
    Some(text + &ptx[end + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps of a kernel that stores `n % k` for each `k` from 1 to below `end`.
    fn steps(end: &str) -> Option<Vec<String>> {
        let ptx = format!(
            ".entry k()\n{{\nmov.u32 %r1, %tid.x;\nmov.b32 %r2, 1;\n$L__BB0_1:\n// {UNROLL}\nrem.u32 %r3, %r1, %r2;\n\
             st.shared.b32 [%r1], %r3;\nadd.s32 %r2, %r2, 1;\nsetp.lt.u32 %p1, %r2, {end};\n@%p1 bra $L__BB0_1;\nret;\n}}\n"
        );
        let is_step = |line: &&str| line.starts_with("rem") || line.starts_with('@');
        Some(unrolled(&ptx)?.lines().filter(is_step).map(Into::into).collect())
    }

    #[test]
    fn each_round_has_its_constants_unless_the_end_is_not_one() {
        assert_eq!(steps("4").unwrap(), [1, 2, 3].map(|k| format!("rem.u32 %r3, %r1, {k};")));
        assert_eq!(steps("%r1"), None);
    }
}
