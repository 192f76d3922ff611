//! What the tests share.

use std::fmt::Debug;

use matx::prelude::*;
use matx::{Rank, TensorOf, shape};

pub type Result<T = ()> = anyhow::Result<T>;

/// Another handle of the default device's kind, for what takes two.
pub fn second_handle() -> Device {
    if Device::global().unwrap().is_gpu() { Device::cuda(0).unwrap() } else { Device::cpu() }
}

/// The value of `f` at each index, in row-major order.
pub fn table<T, R: Rank>(shape: R, mut f: impl FnMut(R) -> T) -> Vec<T> {
    (0..shape::count(shape).unwrap()).map(|k| f(shape::unravel(k, shape))).collect()
}

/// A tensor with the value of `f` at each index.
pub fn tensor<T: Element, R: Rank>(shape: R, f: impl FnMut(R) -> T) -> TensorOf<T, R> {
    TensorOf::from_vec(shape, table(shape, f)).unwrap()
}

/// A tensor of rank 1.
pub fn row<T: Element>(values: impl AsRef<[T]>) -> Tensor<T, 1> {
    Tensor::from_vec([values.as_ref().len()], values.as_ref().to_vec()).unwrap()
}

/// A number that differs from index to index, with no pattern that a wrong index could share.
pub fn mix<R: Rank>(index: R) -> u32 {
    let folded = index.as_ref().iter().fold(17u64, |hash, &k| {
        (hash ^ k as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    });
    (folded >> 20) as u32
}

/// Fails at the first difference, without printing whole arrays.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], context: impl Debug) {
    assert_eq!(found.len(), expected.len(), "lengths differ for {context:?}");
    if let Some(k) = (0..found.len()).find(|&k| found[k] != expected[k]) {
        panic!("element {k} is {:?}, not {:?}, for {context:?}", found[k], expected[k]);
    }
}

/// Fails unless `result` is an error whose message has all these parts.
#[track_caller]
pub fn assert_error<T, E: ToString>(result: std::result::Result<T, E>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "`{message}` lacks some of {parts:?}");
}
