//! Seeded programs of varied closures, none of which can panic.

use fastrand::Rng;

const INTEGERS: [&str; 11] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "u128", "i128"];
const FLOATS: [&str; 2] = ["f32", "f64"];

const PRELUDE: &str = "#![allow(warnings)]\nuse generated::*;\n";

/// The most bytes in a local array or struct, and in a partial result.
const LOCAL_BYTES: usize = 1024;
const PARTIAL_BYTES: usize = 128;

/// A program that checks at least `closures` closures, several in each expression.
pub fn program(seed: u64, closures: usize) -> String {
    let (mut generator, mut text, mut calls) =
        (Generator(Rng::with_seed(seed)), PRELUDE.to_owned(), String::new());
    let mut first = 0;
    for group in 0.. {
        let (count, check, result, more) = match group % 16 {
            1 | 9 => (3, "check_tuple", generator.tuple(), String::new()),
            3 => generator.aggregate("check_reduce", true),
            5 => generator.aggregate("check_scan", false),
            _ => (
                10,
                "check",
                "[f0(v), f1(v), f2(v), f3(v), f4(v), f5(v), f6(v), f7(v), f8(v), f9(v)]".into(),
                String::new(),
            ),
        };
        text += &format!(
            "\nfn group{first}(captures: [Captures; 2]) {{\n    {check}({first}, captures.map(|s| {{\n"
        );
        for k in 0..count {
            text += &format!("        let f{k} = move |v: Input| {};\n", generator.result());
        }
        text += &format!("        move |v: Input| {result}\n    }}){more});\n}}\n");
        calls += &format!("    with_captures(group{first});\n");
        first += count;
        if first >= closures {
            break;
        }
    }
    let report = format!("println!(\"{first} closures agree on {{}}\", Device::global().unwrap())");
    format!("{text}\nfn main() {{\n{calls}    {report};\n}}\n")
}

fn bytes(ty: &str) -> usize {
    ty[1..].parse::<usize>().unwrap_or(64) / 8
}

struct Generator(Rng);

impl Generator {
    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from[self.0.usize(..from.len())]
    }

    fn any_type(&mut self) -> &'static str {
        if self.0.u8(..3) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    /// A length for an array of `ty`. Short ones are as likely as long ones.
    fn length(&mut self, ty: &str, most_bytes: usize) -> usize {
        let most = [most_bytes, most_bytes / 2, most_bytes / 8][self.0.usize(..3)] / bytes(ty);
        if self.0.bool() { most.max(2) } else { self.0.usize(2..=most.max(2)) }
    }

    /// Three results of different types, from closures 0 to 2.
    fn tuple(&mut self) -> String {
        let parts = [0, 1, 2].map(|k| {
            let ty = self.pick(&INTEGERS);
            match self.0.u8(..3) {
                0 => format!("f{k}(v) as {ty}"),
                1 => format!("f{k}(v) % 3 == 0"),
                _ => {
                    let len = self.length(ty, 256);
                    format!("{{ let r = f{k}(v); from_fn::<{ty}, {len}, _>(|i| r.rotate_left(i as u32) as {ty}) }}")
                }
            }
        });
        format!("({})", parts.join(", "))
    }

    /// A reduction or a scan of arrays that come from closure 0.
    fn aggregate(
        &mut self,
        check: &'static str,
        commutes: bool,
    ) -> (usize, &'static str, String, String) {
        let ty = self.pick(&INTEGERS);
        let len = self.length(ty, PARTIAL_BYTES);
        let item = self.pick(&[
            "{ let r = f0(v); from_fn::<T, N, _>(|i| (r as usize % N == i) as T) }",
            "{ let r = f0(v); from_fn::<T, N, _>(|i| r.rotate_left(i as u32 * 5) as T) }",
            "{ let mut t = [1 as T; N]; t[v.c as usize % N] = f0(v) as T; t }",
        ]);
        // Each is an identity and an associative closure. The last two do not commute.
        let folds = [
            "[0; N], |a: [T; N], b: [T; N]| from_fn(|i| a[i].wrapping_add(b[i]))",
            "[T::MAX; N], |a: [T; N], b: [T; N]| from_fn(|i| a[i].min(b[i]))",
            "[T::MIN; N], |a: [T; N], b: [T; N]| a.max(b)",
            "[0; N], |mut a: [T; N], b: [T; N]| { a.iter_mut().zip(b).for_each(|(x, y)| *x ^= y); a }",
            "[0; N], |a: [T; N], b: [T; N]| if b == [0; N] { a } else { b }",
            "[0; N], |a: [T; N], b: [T; N]| from_fn(|i| if a[i] != 0 { a[i] } else { b[i] })",
        ];
        let fold = self.pick(&folds[..if commutes { 4 } else { 6 }]);
        (1, check, self.fill(item, ty, len, 0), format!(", {}", self.fill(fold, ty, len, 0)))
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
            let leaf = match self.0.u8(..4) {
                0 => self.pick(&[
                    "s.bytes[I % 37]",
                    "s.words[I % 32]",
                    "s.grid[I % 7][I % 5]",
                    "s.records[I % 3].items[I % 6]",
                    "s.records[I % 3].wide",
                    "s.longs[I % 128]",
                    "s.view[[I % 61]]",
                ]),
                _ => self.pick(&["v.a", "v.b", "v.c", "v.x", "v.y", "v.z"]),
            };
            return self.fill(&format!("{leaf} as T"), ty, 0, 0);
        }
        let templates: &[&str] = match self.0.u8(..13) {
            // Locals that are indexed at run time.
            0 => &[
                "{ let mut t = [K; N]; t[I % N] = A; t[I % N] = L; t[I % N] }",
                "{ let x = A; let t: [T; N] = from_fn(|i| if i % 3 == 0 { x } else { i as T }); t[I % N] }",
                "{ let mut t = [L; N]; let u = t; t[I % N] = A; (if C { t } else { u })[I % N] }",
                "{ let mut t = [K; N]; t[I % N] = A; t.rotate_left(I % N); t[..I % N].reverse(); t[I % N] }",
                "{ let mut r = Record { tag: v.c, items: [L; N], pair: s.records[1].pair, wide: 7 }; \
                 r.items[I % N] = A; let q = black_box(r); if q.tag < 99 { q.items[I % N] } else { q.pair.first as T } }",
                "{ let mut t = [K; N]; t[I % N] = A; \
                 let e = match v.c % 4 { 0 => Shape::Empty, 1 => Shape::One(L), 2 => Shape::Many(t), \
                 _ => Shape::Nested(Record { tag: 1, items: t, pair: s.records[0].pair, wide: 3 }) }; \
                 match e { Shape::Empty => K, Shape::One(x) => x, \
                 Shape::Many(items) | Shape::Nested(Record { items, .. }) => items[I % N] } }",
            ],
            // Addresses in the parameter, in constants and on the stack, side by side.
            1 => &[
                "{ let t = s.words; t[I % 32] as T }",
                "{ let (t, mut u) = (s.words, s.words); u[I % 32] = O as u32; (if C { t } else { u })[I % 32] as T }",
                "{ let (t, mut u) = (TABLE, [5; 32]); u[I % 32] = O as u32; (if C { &t } else { &u })[I % 32] as T }",
                "{ let u = [O as u32; 32]; [&s.words, &TABLE, &u][I % 3][I % 32] as T }",
                "{ let mut t = s.longs; t[I % 128] ^= O as u64; t.swap(I % 128, 3); t[I % 128] as T }",
                "{ let mut r = s.records[I % 3]; r.items[I % 6] = O as f32; (if C { r } else { s.records[2] }).items[I % 6] as T }",
                "{ let u = [O as u8; 9]; let t: &[u8] = if C { &s.bytes[I % 30..] } else { &u }; \
                 t.iter().fold(0u32, |sum, &x| sum.rotate_left(3) ^ x as u32) as T }",
                "s.grid.iter().max_by_key(|row| row[I % 5] ^ v.b as i16).unwrap()[I % 5] as T",
                "{ let found: Result<&u32, usize> = s.words.iter().find(|&&x| x % 16 == v.c as u32).ok_or(v.c as usize * 3); \
                 found.map_or_else(|e| e as T, |&x| x as T) }",
            ],
            2..=5 => &[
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
        let (template, len) = (self.pick(templates), self.length(ty, LOCAL_BYTES));
        self.fill(template, ty, len, depth)
    }

    /// Fills in the blanks, each of which is a capital on its own: an operand, a leaf, a constant,
    /// the type, the length, an index, a condition, or a value of another type.
    fn fill(&mut self, template: &str, ty: &str, len: usize, depth: u32) -> String {
        let words = template.split_inclusive(|c: char| !c.is_alphanumeric());
        let filled = words.map(|word| {
            let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let other = self.any_type();
            let text = match name {
                "A" => self.value(ty, depth - 1),
                "K" => format!("{}{ty}", self.0.u8(1..128)),
                "L" => self.value(ty, 0),
                "N" => len.to_string(),
                "I" => {
                    format!("(v.{} as usize >> {})", self.pick(&["a", "b", "c"]), self.0.u8(..3))
                }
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
