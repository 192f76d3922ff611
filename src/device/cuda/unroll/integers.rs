//! What PTX's instructions do to integers and predicates that are known.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Arguments;

use smallvec::SmallVec;

/// A line that is one instruction.
pub(super) struct Instruction<'a> {
    /// Such as `@!%p1`, or nothing.
    pub guard: &'a str,
    name: &'a str,
    operands: SmallVec<[&'a str; 4]>,
}

impl<'a> Instruction<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.strip_suffix(';').filter(|line| !line.contains(';'))?;
        let (guard, rest) = if line.starts_with('@') { line.split_once(' ')? } else { ("", line) };
        let (name, operands) = rest.split_once(char::is_whitespace)?;
        Some(Instruction { guard, name, operands: operands.split(',').map(str::trim).collect() })
    }

    pub fn is_branch(&self) -> bool {
        ["bra", "bra.uni"].contains(&self.name)
    }

    pub fn is_taken(&self, known: &Known<'_>) -> Option<bool> {
        let Some(guard) = self.guard.strip_prefix('@') else { return Some(true) };
        known
            .value(guard.trim_start_matches('!'))
            .map(|value| (value != 0) != guard.starts_with('!'))
    }
}

/// An integer type or a predicate.
#[derive(Clone, Copy)]
struct Type {
    bits: u32,
    is_signed: bool,
}

impl Type {
    fn parse(name: &str) -> Option<Type> {
        let bits =
            if name == "pred" { 1 } else { name.strip_prefix(['b', 'u', 's'])?.parse().ok()? };
        (bits == 1 || (16..=64).contains(&bits))
            .then_some(Type { bits, is_signed: name.starts_with('s') })
    }

    /// What the low bits of a number stand for.
    fn of(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.is_signed { value << unused >> unused } else { value & ((1 << self.bits) - 1) }
    }
}

fn registers(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"%_".contains(letter))
        .filter(|word| word.starts_with('%'))
}

/// The registers that several blocks name. What is known of the others need not leave their block.
pub(super) fn lasting<'a>(blocks: &[Vec<&'a str>]) -> HashSet<&'a str> {
    let mut homes = HashMap::new();
    let uses = blocks.iter().enumerate().flat_map(|(k, block)| {
        block.iter().flat_map(|line| registers(line)).map(move |name| (name, k))
    });
    uses.filter(|&(name, k)| *homes.entry(name).or_insert(k) != k).map(|(name, _)| name).collect()
}

/// Writes a division of 32 bits by a constant without the instruction, which the driver would make twenty of.
fn divide([target, dividend]: [&str; 2], divisor: u64, write: &mut impl FnMut(Arguments<'_>)) {
    if divisor.is_power_of_two() {
        return write(format_args!("shr.u32 {target}, {dividend}, {};\n", divisor.ilog2()));
    }
    let reciprocal = u64::MAX / divisor + 1;
    write(format_args!(
        "{{ .reg .b64 %wide; cvt.u64.u32 %wide, {dividend}; mul.hi.u64 %wide, %wide, {reciprocal}; cvt.u32.u64 {target}, %wide; }}\n"
    ));
}

/// The registers whose values are known, whichever way a thread has come.
#[derive(Clone, Default)]
pub(super) struct Known<'a>(BTreeMap<&'a str, u64>);

impl<'a> Known<'a> {
    pub fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Known(
            self.0
                .iter()
                .map(|(&name, &value)| (name, value))
                .filter(|own| is_kept(own.0))
                .collect(),
        )
    }

    /// Forgets what another way does not agree on, and returns whether there was any.
    pub fn meet(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.0.retain(|name, value| other.0.get(name) == Some(value));
        self.0.len() < before
    }

    fn value(&self, operand: &str) -> Option<i128> {
        // A leading 0 would mean another base.
        let literal =
            || operand.parse().ok().filter(|_| operand == "0" || !operand.starts_with('0'));
        self.0.get(operand).map(|&value| value.into()).or_else(literal)
    }

    /// The type of an instruction's result, and its value if that is known, if it is one of those that are followed.
    fn result(
        &self,
        Instruction { name, operands, .. }: &Instruction<'_>,
    ) -> Option<(Type, Option<i128>)> {
        let parts: SmallVec<[&str; 4]> = name.split('.').collect();
        let (last, operation) = parts.split_last()?;
        let (from, predicate) = (Type::parse(last)?, Type::parse("pred")?);
        let raw = |k: usize| self.value(operands.get(k)?);
        let [a, b, c] = [1, 2, 3].map(|k| raw(k).map(|value| from.of(value)));
        let both = |f: fn(i128, i128) -> Option<i128>| f(a?, b?);
        let either = |value: i128| (a == Some(value) || b == Some(value)).then_some(value);
        let product = either(0).or(both(|a, b| Some(a.wrapping_mul(b))));
        let shift = raw(2).map(|by| (by as u32).min(from.bits));
        let value = match operation {
            ["mov"] => a,
            ["not"] => a.map(|a| !a),
            ["neg"] => a.map(|a| -a),
            ["add"] => both(i128::checked_add),
            ["sub"] => both(i128::checked_sub),
            ["div"] => both(i128::checked_div),
            ["rem"] => both(i128::checked_rem),
            ["min"] => both(|a, b| Some(a.min(b))),
            ["max"] => both(|a, b| Some(a.max(b))),
            ["and"] => either(0).or(both(|a, b| Some(a & b))),
            ["or"] => either(from.of(-1)).or(both(|a, b| Some(a | b))),
            ["xor"] => both(|a, b| Some(a ^ b)),
            ["shl"] => a.zip(shift).map(|(a, by)| a << by),
            ["shr"] => a.zip(shift).map(|(a, by)| a >> by),
            ["bfe"] if !from.is_signed => both(|a, at| Some(a >> (at & 255).min(64)))
                .zip(c)
                .map(|(a, len)| a & !(-1 << (len & 255).min(64))),
            ["mul", "lo"] => product,
            ["mad", "lo"] => product.zip(c).map(|(product, c)| product.wrapping_add(c)),
            ["mul", "wide"] => return Some((Type { bits: 2 * from.bits, ..from }, product)),
            ["selp"] => raw(3).map_or(a.filter(|_| a == b), |picks| if picks != 0 { a } else { b }),
            ["cvt", to] => return Some((Type::parse(to)?, a)),
            ["setp", test] => {
                let order = a.zip(b).map(|(a, b)| a.cmp(&b));
                let holds = match *test {
                    "eq" => order.map(std::cmp::Ordering::is_eq),
                    "ne" => order.map(std::cmp::Ordering::is_ne),
                    "lt" => order.map(std::cmp::Ordering::is_lt),
                    "le" => order.map(std::cmp::Ordering::is_le),
                    "gt" => order.map(std::cmp::Ordering::is_gt),
                    "ge" => order.map(std::cmp::Ordering::is_ge),
                    _ => return None,
                };
                return Some((predicate, holds.map(i128::from)));
            }
            _ => return None,
        };
        Some((from, value))
    }

    /// Takes a line into account, and writes it with what is known put in.
    pub fn run(
        &mut self,
        line: &'a str,
        instruction: Option<Instruction<'a>>,
        write: &mut impl FnMut(Arguments<'_>),
    ) {
        let is_simple = |own: &Instruction<'_>| own.guard.is_empty() && !line.contains(['{', '|']);
        let Some(instruction) = instruction.filter(is_simple) else {
            // It may write any register that it names.
            registers(line).for_each(|name| _ = self.0.remove(name));
            return write(format_args!("{line}\n"));
        };
        let (Instruction { name, operands, .. }, result) =
            (&instruction, self.result(&instruction));
        let target = operands[0];
        let choice = name.strip_prefix("selp").zip(operands.get(3).and_then(|own| self.value(own)));
        match (result, choice) {
            (Some((Type { bits, .. }, Some(value))), _) => {
                let value = Type { bits, is_signed: false }.of(value) as u64;
                self.0.insert(target, value);
                return match bits {
                    1 => write(format_args!("mov.pred {target}, {value};\n")),
                    _ => write(format_args!("mov.b{bits} {target}, {value};\n")),
                };
            }
            (_, Some((ty, picks))) => {
                write(format_args!(
                    "mov{ty} {target}, {};\n",
                    operands[if picks != 0 { 1 } else { 2 }]
                ));
            }
            _ if *name == "div.u32"
                && self.value(operands[2]).is_some_and(|divisor| divisor > 0) =>
            {
                divide([target, operands[1]], self.value(operands[2]).unwrap_or(1) as u64, write);
            }
            (Some(_), _) if !name.starts_with("cvt") => {
                write(format_args!("{name} {target}"));
                for operand in &operands[1..] {
                    match self.0.get(operand) {
                        Some(value) => write(format_args!(", {value}")),
                        None => write(format_args!(", {operand}")),
                    }
                }
                write(format_args!(";\n"));
            }
            _ => write(format_args!("{line}\n")),
        }
        self.0.remove(target);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_wrap_extend_and_compare_as_their_types_say() {
        let (mut known, mut text) = (Known::default(), String::new());
        let lines = [
            ("mov.b32 %a, -2;", Some(0xffff_fffe)),
            ("add.s32 %b, %a, 5;", Some(3)),
            ("setp.lt.s32 %p, %a, %b;", Some(1)),
            ("setp.lt.u32 %p, %a, %b;", Some(0)),
            ("shr.s32 %c, %a, 40;", Some(0xffff_ffff)),
            ("shr.u32 %c, %a, 31;", Some(1)),
            ("bfe.u32 %c, %a, 0, 3;", Some(6)),
            ("cvt.s64.s32 %d, %a;", Some(u64::MAX - 1)),
            ("cvt.u16.u32 %e, %a;", Some(0xfffe)),
            ("mul.wide.u32 %d, %a, %b;", Some(0x2_ffff_fffa)),
            ("div.u32 %c, %a, 0;", None),
            ("and.pred %q, %p, %unknown;", Some(0)),
            ("selp.b32 %c, %unknown, %b, %p;", Some(3)),
            ("add.sat.s32 %c, %b, 1;", None),
            ("mov.b32 %c, 0f3F800000;", None),
            ("@%unknown mov.b32 %b, 1;", None),
            ("mov.b64 {%c, %a}, %d;", None),
        ];
        for (line, expected) in lines {
            known.run(line, Instruction::parse(line), &mut |line| text += &line.to_string());
            let target = registers(line).find(|&name| name != "%unknown").unwrap();
            assert_eq!(known.0.get(target).copied(), expected, "{line}");
        }
        assert!(
            !known.0.contains_key("%a") && text.contains("div.u32 %c, 4294967294, 0;"),
            "{text}"
        );
    }
}
