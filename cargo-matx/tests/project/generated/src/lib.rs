//! What generated programs share. The tests write `main.rs`.

#![allow(warnings)]

pub use std::array::from_fn;
pub use std::fmt::Debug;
pub use std::hint::black_box;

pub use matx::prelude::*;

#[derive(Clone, Copy, Debug, Element)]
pub struct Input { pub a: u64, pub b: i32, pub c: u8, pub x: f32, pub y: f64, pub z: f32 }

#[derive(Clone, Copy)]
pub struct Pair<T> { pub first: T, pub second: T }

/// The sign of a NaN, and its payload, are not specified.
pub fn bits(x: f64) -> u64 { if x.is_nan() { 1 } else { x.to_bits() } }

pub fn input(k: u64) -> Input {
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

/// A struct of any size, with padding and with fields of each alignment.
#[derive(Clone, Copy)]
pub struct Record<T, const N: usize> { pub tag: u8, pub items: [T; N], pub pair: Pair<u16>, pub wide: u128 }

#[derive(Clone, Copy)]
pub enum Shape<T, const N: usize> { Empty, One(T), Many([T; N]), Nested(Record<T, N>) }

/// What each closure captures.
#[derive(Clone, Copy)]
pub struct Captures<'a> {
    pub bytes: [u8; 37],
    pub words: [u32; 32],
    pub grid: [[i16; 5]; 7],
    pub records: [Record<f32, 6>; 3],
    pub longs: [u64; 128],
    pub view: View<'a, u32, 1>,
}

pub static TABLE: [u32; 32] = { let (mut table, mut k) = ([0; 32], 0); while k < 32 { table[k] = (k * k * 77) as u32; k += 1 } table };

/// Calls `check` with captures for the default device, and the same for the host.
pub fn with_captures(check: impl FnOnce([Captures; 2])) {
    let word = |k: usize| input(black_box(k as u64 + 5000)).a;
    let data: Vec<u32> = (0..61).map(|k| word(k + 300) as u32).collect();
    let record = |k: usize| Record {
        tag: k as u8,
        items: from_fn(|i| word(6 * k + i) as i16 as f32 / 8.0),
        pair: Pair { first: word(k) as u16, second: 9 },
        wide: (word(k) as u128) << 40,
    };
    let captures = |view| Captures {
        bytes: from_fn(|k| word(k) as u8),
        words: from_fn(|k| word(k + 40) as u32),
        grid: from_fn(|i| from_fn(|j| word(80 + 5 * i + j) as i16)),
        records: from_fn(record),
        longs: from_fn(|k| word(k + 120)),
        view,
    };
    let tensor = Tensor::from_vec([61], data.clone()).unwrap();
    check([captures(tensor.view()), captures(View::from_slice([61], &data).unwrap())]);
}

pub fn inputs<const R: usize>(shape: [usize; R]) -> (Vec<Input>, Tensor<Input, R>) where [usize; R]: matx::Rank {
    let inputs: Vec<_> = (0..shape.iter().product::<usize>() as u64).map(input).collect();
    (inputs.clone(), Tensor::from_vec(shape, inputs).unwrap())
}

/// Closures whose results go to one tensor. `f` is for the default device, and `on_host` for a loop.
pub fn check<F: Fn(Input) -> [u64; N] + Copy + Send + Sync, const N: usize>(first: usize, [f, on_host]: [F; 2]) {
    let (inputs, tensor) = inputs([4096]);
    let mut out = Tensor::zeros(tensor.shape()).unwrap();
    assert!(out.assign(apply(f, &tensor)).ptx().unwrap().contains(".entry"));
    out.assign(apply(f, &tensor)).run().unwrap();
    for (input, found) in inputs.into_iter().zip(out.to_vec().unwrap()) {
        for (k, expected) in on_host(input).into_iter().enumerate() {
            assert_eq!(found[k], expected, "closure {} of {input:?}", first + k);
        }
    }
}

pub trait Exact: Element + PartialEq + Debug {}
impl<T: Element + PartialEq + Debug> Exact for T {}

/// Closures whose results go to three tensors, of which one is walked backwards.
pub fn check_tuple<F, A: Exact, B: Exact, C: Exact>(first: usize, [f, on_host]: [F; 2])
where
    F: Fn(Input) -> (A, B, C) + Copy + Send + Sync,
{
    for width in [64, 61] {
        let (inputs, tensor) = inputs([33, width]);
        let shape = tensor.shape();
        let mut out = (Tensor::zeros(shape).unwrap(), Tensor::zeros(shape).unwrap(), Tensor::zeros(shape).unwrap());
        let mut flipped = out.2.view_mut().flip(0).unwrap();
        (&mut out.0, &mut out.1, &mut flipped).assign(apply(f, &tensor)).run().unwrap();
        let (a, b, c) = (out.0.to_vec().unwrap(), out.1.to_vec().unwrap(), out.2.flip(0).unwrap().to_vec().unwrap());
        for (k, input) in inputs.into_iter().enumerate() {
            assert_eq!((a[k], b[k], c[k]), on_host(input), "closures from {first} of {input:?}");
        }
    }
}

/// Reduces what a closure gives with `combine`, which is commutative, over each axis and over both.
pub fn check_reduce<F: Fn(Input) -> P + Copy + Send + Sync, P: Exact>(
    first: usize,
    [f, on_host]: [F; 2],
    (identity, combine): (P, impl Fn(P, P) -> P + Copy + Send + Sync),
) {
    for [rows, columns] in [[3, 5000], [700, 12], [67, 33]] {
        let (inputs, tensor) = inputs([rows, columns]);
        let items: Vec<P> = inputs.into_iter().map(on_host).collect();
        let fold = |start: usize, step, len| items[start..].iter().step_by(step).take(len).copied().fold(identity, combine);
        let reduction = || apply(f, &tensor).reduce(identity, combine);
        assert_eq!(reduction().item().unwrap(), fold(0, 1, items.len()), "closures from {first}");
        let across: Vec<_> = (0..columns).map(|j| fold(j, columns, rows)).collect();
        assert!(reduction().axis(0).to_vec().unwrap() == across, "closures from {first}, axis 0 of {rows}");
        let along: Vec<_> = (0..rows).map(|i| fold(i * columns, 1, columns)).collect();
        assert!(reduction().axis(1).to_vec().unwrap() == along, "closures from {first}, axis 1 of {rows}");
    }
}

/// Scans what a closure gives with `combine`, along each axis.
pub fn check_scan<F: Fn(Input) -> P + Copy + Send + Sync, P: Exact>(
    first: usize,
    [f, on_host]: [F; 2],
    (identity, combine): (P, impl Fn(P, P) -> P + Copy + Send + Sync),
) {
    for (axis, [rows, columns]) in [(1, [3, 5000]), (0, [700, 12]), (1, [67, 33])] {
        let (inputs, tensor) = inputs([rows, columns]);
        let mut totals: Vec<P> = inputs.into_iter().map(on_host).collect();
        for k in 0..totals.len() {
            let (at, step) = [(k / columns, columns), (k % columns, 1)][axis];
            totals[k] = combine(if at == 0 { identity } else { totals[k - step] }, totals[k]);
        }
        let found = apply(f, &tensor).scan(axis, identity, combine).to_vec().unwrap();
        assert!(found == totals, "closures from {first}, axis {axis} of {rows}");
    }
}
