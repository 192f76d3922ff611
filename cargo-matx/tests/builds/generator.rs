//! Seeded programs of varied closures, none of which can panic.

use fastrand::Rng;

const INTEGERS: [&str; 11] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "u128", "i128"];
const FLOATS: [&str; 2] = ["f32", "f64"];

const PRELUDE: &str = r#"#![allow(warnings)]
use matx::prelude::*;

#[derive(Clone, Copy, Debug, Element)]
struct Input { a: u64, b: i32, c: u8, x: f32, y: f64, z: f32 }

#[derive(Clone, Copy)]
struct Pair<T> { first: T, second: T }

/// The sign of a NaN, and its payload, are not specified.
fn bits(x: f64) -> u64 { if x.is_nan() { 1 } else { x.to_bits() } }

fn input(k: u64) -> Input {
    let word = |salt: u64| {
        let hash = |x: u64| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let word = hash(hash(hash(k * 8 + salt + 1)));
        [0, 1, u64::MAX, 1 << 63, 1 << 31, word >> 57].get((word >> 40) as usize % 24).copied().unwrap_or(word)
    };
    let special = [0.0, -0.0, f32::NAN, f32::INFINITY, -2.5, 1e-42, 255.5, -2147483904.0];
    let z = special.get(word(5) as usize % 24).copied().unwrap_or(word(5) as i16 as f32 / 64.0);
    let y = if k % 2 == 0 { f64::from_bits(word(4)) } else { word(4) as i32 as f64 / 999.0 };
    Input { a: word(0), b: word(1) as i32, c: word(2) as u8, x: f32::from_bits(word(3) as u32), y, z }
}

fn check<const N: usize>(first: usize, f: impl Fn(Input) -> [u64; N] + Copy + Send + Sync) {
    let inputs: Vec<_> = (0..4096).map(input).collect();
    let tensor = Tensor::from_vec([inputs.len()], inputs.clone()).unwrap();
    let mut out = Tensor::zeros(tensor.shape()).unwrap();
    assert!(out.assign(apply(f, &tensor)).ptx().unwrap().contains(".entry"));
    out.assign(apply(f, &tensor)).run().unwrap();
    for (input, found) in inputs.into_iter().zip(out.to_vec().unwrap()) {
        for (k, expected) in f(input).into_iter().enumerate() {
            assert_eq!(found[k], expected, "closure {} of {input:?}", first + k);
        }
    }
}
"#;

/// A program that checks `closures` closures, `per_kernel` in each expression.
pub fn program(closures: usize, per_kernel: usize) -> String {
    let (mut generator, mut text, mut calls) =
        (Generator(Rng::with_seed(7)), PRELUDE.to_owned(), String::new());
    for first in (0..closures).step_by(per_kernel) {
        text += &format!("\nfn group{first}() {{\n");
        let mut results = String::new();
        for k in first..closures.min(first + per_kernel) {
            text += &format!("    let f{k} = |v: Input| {};\n", generator.result());
            results += &format!("f{k}(v), ");
        }
        text += &format!("    check({first}, move |v| [{results}]);\n}}\n");
        calls += &format!("    group{first}();\n");
    }
    let report =
        format!("println!(\"{closures} closures agree on {{}}\", Device::global().unwrap())");
    format!("{text}\nfn main() {{\n{calls}    {report};\n}}\n")
}

struct Generator(Rng);

impl Generator {
    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from[self.0.usize(..from.len())]
    }

    fn any_type(&mut self) -> &'static str {
        if self.0.u8(..3) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    fn result(&mut self) -> String {
        let ty = self.any_type();
        let value = self.value(ty, 3);
        match FLOATS.contains(&ty) {
            true => format!("bits({value} as f64)"),
            false => format!("{{ let r = {value} as u128; (r ^ r >> 64) as u64 }}"),
        }
    }

    /// An expression of type `ty`, which needs no parentheses around it.
    fn value(&mut self, ty: &str, depth: u32) -> String {
        if depth == 0 {
            return format!("(v.{} as {ty})", self.pick(&["a", "b", "c", "x", "y", "z"]));
        }
        let templates: &[&str] = match self.0.u8(..5) {
            0 | 1 => &[
                "O as T",
                "O as T",
                "if C { A } else { A }",
                "match v.c % 5 { 0 => A, 1 | 3 => A, _ => K }",
                "[A, A, K][v.c as usize % 3]",
                "{ let p = Pair { first: A, second: A }; if p.first < p.second { p.second } else { p.first } }",
                "{ let mut t = [K; 4]; t[v.a as usize % 4] = A; t[v.c as usize % 4] }",
                "Some(A).filter(|_| C).unwrap_or(K)",
            ],
            _ if FLOATS.contains(&ty) => &[
                "A + A",
                "A - A",
                "A * A + A",
                "A / A",
                "A % A",
                "A.mul_add(A, K)",
                "A.abs().sqrt()",
                "A.floor()",
                "A.ceil()",
                "A.round()",
                "A.trunc()",
                "A.round_ties_even()",
                "-A",
                "A.fract()",
                "A.clamp(-3.5, 900.0)",
                "A.rem_euclid(K)",
                "A.max(K) + 0.0",
                "{ let mut s = A; for k in 0..v.c % 6 { s = s * 0.75 + k as T; } s }",
                "[A, A, K].iter().map(|t| t * t).sum::<T>()",
            ],
            _ => &[
                "A.wrapping_add(A)",
                "A.wrapping_sub(A)",
                "A.wrapping_mul(A)",
                "A.saturating_add(A)",
                "A.saturating_sub(A)",
                "A.saturating_mul(A)",
                "A.checked_div(A).unwrap_or(K)",
                "A.checked_rem(A).unwrap_or(K)",
                "A / 7",
                "A.rem_euclid(10)",
                "A ^ A",
                "A & !A",
                "A | K",
                "A.wrapping_shl(v.c as u32)",
                "A.wrapping_shr(v.b as u32)",
                "A.rotate_left(v.c as u32)",
                "bits(v.y * A as f64) as T",
                "A.count_ones() as T",
                "A.leading_zeros() as T",
                "A.trailing_zeros() as T",
                "A.swap_bytes()",
                "A.reverse_bits()",
                "A.min(A)",
                "A.abs_diff(A) as T",
                "A.overflowing_mul(A).1 as T",
                "A.wrapping_pow(v.c as u32 % 5)",
                "A.cmp(&A) as T",
                "{ let (mut s, mut n) = (A, 0 as T); while s != 0 && n < 40 { s /= 3; n += 1; } n }",
                "A.to_le_bytes().iter().fold(K, |s, &t| s.wrapping_mul(31) ^ t as T)",
            ],
        };
        let template = self.pick(templates);
        // A capital on its own is a blank: an operand, a constant, the type, a condition, or a
        // value of another type.
        let words = template.split_inclusive(|c: char| !c.is_alphanumeric());
        let filled = words.map(|word| {
            let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let other = self.any_type();
            let text = match name {
                "A" => self.value(ty, depth - 1),
                "K" => format!("{}{ty}", self.0.u8(1..128)),
                "T" => ty.into(),
                "O" => self.value(other, depth - 1),
                "C" => {
                    let comparison = self.pick(&["<", "<=", "==", "!=", ">"]);
                    format!(
                        "{} {comparison} {}",
                        self.value(other, depth - 1),
                        self.value(other, 0)
                    )
                }
                _ => name.into(),
            };
            text + &word[name.len()..]
        });
        format!("({})", filled.collect::<String>())
    }
}
