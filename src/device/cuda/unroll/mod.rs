//! Unrolling a loop in PTX, with no need to know where it ends, and keeping only what its constants reach.
//!
//! Each block of the kernel may have a copy for each round, over the same registers. At the mark, a copy goes on
//! to the next round's. All copies mean the same, so that is right for any number of rounds. Following the
//! integers through them then leaves a tenth of the code. The driver would take seconds over the rest, and
//! would not fold its divisions.

mod integers;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use integers::{Instruction, Known};

/// The line at the start of the loop's body. The optimiser may have made several.
pub(super) const MARK: &str = "// round";

/// How LLVM starts a label, and that of a block.
const LABEL: &str = "$L_";
const BLOCK_LABEL: &str = "$L__BB";

/// The copy of a block for a round: the round, and the block.
type Version = (usize, usize);

/// A kernel's body. A block ends before a label, and after a branch or a mark.
struct Body<'a> {
    blocks: Vec<Vec<&'a str>>,
    labels: HashMap<&'a str, usize>,
    rounds: usize,
}

impl<'a> Body<'a> {
    fn new(text: &'a str, rounds: usize) -> Self {
        let (mut blocks, mut labels) = (vec![Vec::new()], HashMap::new());
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with("//") || *line == MARK) {
            if let Some(label) = line.strip_suffix(':').filter(|label| label.starts_with(BLOCK_LABEL)) {
                labels.insert(label, blocks.len());
                blocks.push(Vec::new());
                continue;
            }
            blocks.last_mut().into_iter().for_each(|block| block.push(line));
            if line == MARK || line.contains("bra") && line.contains(BLOCK_LABEL) {
                blocks.push(Vec::new());
            }
        }
        Body { blocks, labels, rounds }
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
            let targets = line.split([' ', '\t', ',', ';']).filter_map(|word| self.labels.get(word));
            match (targets.copied().next(), Instruction::parse(line)) {
                _ if line == MARK => next = Some((self.rounds.min(round + 1), block + 1)),
                _ if line == "ret;" => return write(format_args!("ret;\n")),
                (Some(target), Some(branch)) if branch.is_branch() => match branch.is_taken(&known) {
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
                _ if line.contains(LABEL) => write(format_args!("{}\n", line.replace(LABEL, &format!("{LABEL}{round}")))),
                (None, instruction) => known.run(line, instruction, write),
            }
        }
        if let Some(next @ (round, block)) = next {
            reach(next, &known);
            write(format_args!("bra {LABEL}{round}_{block};\n"));
        }
    }

    /// What is known at the start of each version that can be reached.
    fn starts(&self) -> BTreeMap<Version, Known<'a>> {
        let lasting = integers::lasting(&self.blocks);
        let (mut starts, mut due) = (BTreeMap::from([((0, 0), Known::default())]), BTreeSet::from([(0, 0)]));
        while let Some(copy) = due.pop_first() {
            let known = starts[&copy].clone();
            let mut reach = |next: Version, known: &Known<'a>| {
                let is_news = starts.get_mut(&next).map(|start| start.meet(known)).unwrap_or_else(|| {
                    starts.insert(next, known.only(|register| lasting.contains(register)));
                    true
                });
                due.extend(is_news.then_some(next));
            };
            self.follow(copy, known, &mut reach, &mut |_| ());
        }
        starts
    }
}

/// A module whose last function is the kernel, with its loop written out for so many rounds.
pub(super) fn unrolled(ptx: &str, rounds: usize) -> String {
    use std::fmt::Write;

    let start = ptx.find(".entry").and_then(|entry| Some(entry + ptx[entry..].find("\n{\n")? + 3));
    let (Some(start), Some(end)) = (start, ptx.rfind("\n}")) else { return ptx.into() };
    let (body, mut text) = (Body::new(&ptx[start..end], rounds), String::from(&ptx[..start]));
    // Writing to a string cannot fail.
    for (copy @ (round, block), known) in body.starts() {
        if copy != (0, 0) {
            let _ = writeln!(text, "{LABEL}{round}_{block}:");
        }
        body.follow(copy, known, &mut |_, _| (), &mut |line| _ = text.write_fmt(line));
    }
    text + &ptx[end + 1..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stores `n % 1`, `n % 2` and `n % 3`.
    fn stores(rounds: usize) -> Vec<String> {
        let ptx = format!(
            ".entry k()\n{{\nmov.u32 %r1, %tid.x;\nmov.b32 %r2, 1;\n$L__BB0_1:\n{MARK}\nrem.u32 %r3, %r1, %r2;\n\
             st.shared.b32 [%r1], %r3;\nadd.s32 %r2, %r2, 1;\nsetp.lt.u32 %p1, %r2, 4;\n@%p1 bra $L__BB0_1;\nret;\n}}\n"
        );
        let text = unrolled(&ptx, rounds);
        text.lines().filter(|line| line.starts_with("rem") || line.starts_with('@')).map(Into::into).collect()
    }

    #[test]
    fn each_round_has_its_constants_and_the_last_loops_if_it_must() {
        assert_eq!(stores(3), [1, 2, 3].map(|k| format!("rem.u32 %r3, %r1, {k};")));
        assert_eq!(stores(2), ["rem.u32 %r3, %r1, 1;", "rem.u32 %r3, %r1, %r2;", "@%p1 bra $L_2_1;"]);
    }
}
