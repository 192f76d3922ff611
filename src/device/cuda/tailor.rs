//! Fitting a kernel's PTX to the parameter of a launch, just before the driver compiles it.
//!
//! The device compiler cannot know which nodes of a tree are equal, nor which schedule a run will choose.
//! So it leaves [marks](matx_abi::twin), and these become constants and shared registers. The driver then
//! drops the code that they make dead. It would not find that by itself, as it never merges two loads.

use std::collections::BTreeSet;
use std::fmt::Write;

use matx_abi::Kernel;
use matx_abi::twin::{CLASSES, FIXED, FORGET, HAS_TWIN, LANE_SHIFT, SPREAD, STEADY, TWIN, UNIFORM};
use matx_gpu_kernels::entry::Block;
use smallvec::SmallVec;

use super::unroll;

/// The fewest blocks of a launch that is worth compiling for, unless it has equal nodes.
const FEWEST_BLOCKS: usize = 64;
/// The forms that a kernel may have, and that one which needs them may.
const MOST_FORMS: usize = 32;
const MOST_NEEDED_FORMS: usize = 512;

/// What a form of a kernel is tailored to.
#[derive(PartialEq, Eq)]
pub(super) struct Pattern {
    /// The words that its marks name: the fixed ones, and then the classes. Last come its registers, or 0.
    pub words: SmallVec<[u32; 64]>,
    /// Whether the plain form is several times as slow at any size, as that of a kernel that chooses its blocks is.
    is_needed: bool,
    is_large: bool,
}

impl Pattern {
    /// That of a launch whose parameter has these words, unless the plain kernel is as good.
    pub fn of(
        kernel: &Kernel<'_>,
        (blocks, block): (usize, Option<Block>),
        word: impl Fn(u64) -> u64,
    ) -> Option<Pattern> {
        if kernel.fixed.is_empty() && kernel.twins.iter().all(|&offset| word(offset) == 0) {
            return None;
        }
        let mut words: SmallVec<_> =
            kernel.fixed.iter().chain(&kernel.twins).map(|&offset| word(offset) as u32).collect();
        let (classes, mut members) = (&mut words[kernel.fixed.len()..], [0usize; CLASSES]);
        classes.iter().for_each(|&class| members[class as usize % CLASSES] += 1);
        for class in classes.iter_mut().filter(|class| members.get(**class as usize) == Some(&1)) {
            *class = 0;
        }
        let is_large = blocks >= FEWEST_BLOCKS;
        let has_twins = classes.iter().any(|&class| class != 0);
        if block.is_none() && !has_twins && (!is_large || kernel.fixed.is_empty()) {
            return None;
        }
        words.push(block.map_or(0, |block| block.registers as u32));
        Some(Pattern { words, is_needed: block.is_some(), is_large })
    }

    /// Whether it is worth one more form, beside those that a kernel has. `misses` counts the launches that went without.
    pub fn is_worth_a_form<'a>(
        &self,
        forms: impl ExactSizeIterator<Item = &'a Pattern>,
        misses: &mut usize,
    ) -> bool {
        *misses += 1;
        match (self.is_needed, forms.len()) {
            (false, count) => count < MOST_FORMS,
            (true, MOST_NEEDED_FORMS..) => false,
            // A sweep through many lengths should not wait for each, but one that keeps coming is soon met.
            _ => {
                self.is_large
                    || misses.is_multiple_of(64)
                    || forms.filter(|form| !form.is_large).count() < MOST_FORMS
            }
        }
    }

    /// The PTX of one of the kernel's variants, for launches with this pattern.
    ///
    /// Each class has a register for each place, and a flag that says whether that is filled. So whichever
    /// node comes first fills it, and the driver, which follows the flags, is left with no copies.
    pub fn apply(&self, kernel: &Kernel<'_>, ptx: &str) -> String {
        let (fixed, classes) = self.words.split_at(kernel.fixed.len());
        let most_registers = classes[kernel.twins.len()];
        let word = |offsets: &[u64], words: &[u32], offset| {
            words[offsets.binary_search(&offset).expect("it is listed")] as usize
        };
        let register = |mark: &Mark| {
            let class = word(&kernel.twins, classes, mark.offset);
            let place = match class {
                _ if class & UNIFORM != 0 => mark.place % 4,
                _ if class & SPREAD != 0 => mark.place % (1 << LANE_SHIFT),
                _ => mark.place,
            };
            (class != 0).then_some((class, place))
        };
        let marks = ptx.lines().filter_map(Mark::parse).filter(Mark::is_of_class);
        let registers: BTreeSet<_> = marks.filter_map(|mark| register(&mark)).collect();
        let each = |line: fn(usize, usize) -> String, is_chosen: fn(usize) -> bool| -> String {
            registers
                .iter()
                .filter(|(class, _)| is_chosen(*class))
                .map(|&(class, place)| line(class, place))
                .collect()
        };
        let declared = each(
            |c, p| {
                format!(
                    ".reg .b32 %twin{c}_{p};\n.reg .pred %has{c}_{p};\nmov.b32 %twin{c}_{p}, 0;\nmov.pred %has{c}_{p}, 0;\n"
                )
            },
            |_| true,
        );
        let forgotten =
            each(|c, p| format!("mov.pred %has{c}_{p}, 0;\n"), |class| class & STEADY == 0);

        let (mut text, mut is_in_entry) = (String::with_capacity(2 * ptx.len()), false);
        for line in ptx.lines() {
            is_in_entry |= line.contains(".entry");
            // Writing to a string cannot fail.
            let _ = match Mark::parse(line)
                .map(|mark| (mark.is_of_class().then(|| register(&mark)).flatten(), mark))
            {
                Some((_, Mark { name: FIXED, result, offset, .. })) => {
                    writeln!(text, "mov.b32 {result}, {};", word(&kernel.fixed, fixed, offset))
                }
                Some((Some((c, p)), Mark { name: HAS_TWIN, result, .. })) => {
                    writeln!(text, "selp.b32 {result}, 1, 0, %has{c}_{p};")
                }
                Some((Some((c, p)), Mark { name: TWIN, result, value, .. })) => {
                    writeln!(
                        text,
                        "selp.b32 %twin{c}_{p}, %twin{c}_{p}, {value}, %has{c}_{p};\nmov.pred %has{c}_{p}, 1;\nmov.b32 {result}, %twin{c}_{p};"
                    )
                }
                _ if most_registers > 0 && line.starts_with(".maxntid") => {
                    writeln!(text, ".maxnreg {most_registers}")
                }
                _ if line.ends_with(FORGET) => text.write_str(&forgotten),
                _ if line == "{" && std::mem::take(&mut is_in_entry) => {
                    write!(text, "{{\n{declared}")
                }
                _ => writeln!(text, "{line}"),
            };
        }
        unroll::unrolled(&text).unwrap_or(text)
    }
}

struct Mark<'a> {
    name: &'a str,
    result: &'a str,
    value: &'a str,
    offset: u64,
    place: usize,
}

impl<'a> Mark<'a> {
    fn is_of_class(&self) -> bool {
        [TWIN, HAS_TWIN].contains(&self.name)
    }

    fn parse(line: &'a str) -> Option<Self> {
        let (code, comment) = line.trim_start().strip_prefix("mov.b32 ")?.split_once("; // ")?;
        let ((result, value), mut words) = (code.split_once(", ")?, comment.split(' '));
        let (name, offset, place) =
            (words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Mark { name, result, value, offset, place })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel() -> Kernel<'static> {
        Kernel { fixed: vec![0], twins: vec![8, 16, 24], ..Kernel::default() }
    }

    #[test]
    fn only_equal_nodes_or_a_large_grid_are_worth_a_form() {
        let of = |blocks, words: [u64; 4]| {
            Pattern::of(&kernel(), (blocks, None), |at| words[at as usize / 8])
        };
        assert!(of(FEWEST_BLOCKS - 1, [7, 1, 2, 0]).is_none());
        assert!(of(1, [7, 1, 2, 1]).is_some());
        assert!(of(FEWEST_BLOCKS, [7, 1, 2, 0]) == of(FEWEST_BLOCKS, [7, 0, 0, 3]));
        assert!(of(FEWEST_BLOCKS, [7, 0, 0, 0]) != of(FEWEST_BLOCKS, [6, 0, 0, 0]));
    }

    #[test]
    fn marks_become_constants_and_the_registers_of_their_class() {
        let ptx = format!(
            ".entry k()\n{{\nmov.b32 %r1, %r0; // {FIXED} 0 0\nmov.b32 %r3, %r2; // {TWIN} 8 5\n\
             mov.b32 %r5, %r4; // {TWIN} 16 5\nmov.b32 %r6, 0; // {HAS_TWIN} 24 5\n// {FORGET}\n}}"
        );
        let pattern =
            Pattern::of(&kernel(), (1, None), |at| [7, 1, 2, 1][at as usize / 8]).unwrap();
        let text = pattern.apply(&kernel(), &ptx);
        for line in ["%r1, 7;", "%r3, %twin1_5;", "%r5, %r4;", "%r6, 1, 0, %has1_5;"] {
            assert!(text.contains(line), "no `{line}` in\n{text}");
        }
        assert!(text.ends_with("mov.pred %has1_5, 0;\n}\n"), "{text}");
    }
}
