//! Seeded data of several kinds, for work whose time could depend on it.

use anyhow::Result;
use matx::prelude::*;
use matx::{Rank, TensorOf, shape};
use rayon::prelude::*;

use super::harness::{bits, filled};

#[derive(Clone, Copy)]
pub enum Data {
    Uniform,
    Sorted,
    Equal,
    /// Each power of two is as likely as the next, so the least values are by far the commonest.
    Skewed,
}

/// So many numbers of one kind, each below `2^log2`.
#[derive(Clone, Copy)]
pub struct Numbers {
    data: Data,
    len: usize,
    log2: u32,
}

impl Data {
    pub fn numbers(self, shape: impl Rank, log2: u32) -> Numbers {
        Numbers { data: self, len: shape::count(shape).expect("it fits"), log2 }
    }
}

impl Numbers {
    pub fn at(self, k: usize) -> u32 {
        let uniform = bits(1, k) >> (32 - self.log2);
        match self.data {
            Data::Uniform => uniform,
            Data::Sorted => (((k as u64) << self.log2) / self.len as u64) as u32,
            Data::Equal => 0x5555_5555 >> (32 - self.log2),
            Data::Skewed => uniform >> (bits(2, k) % self.log2),
        }
    }

    /// The number as a fraction of the limit.
    pub fn unit(self, k: usize) -> f32 {
        self.at(k) as f32 / (1u64 << self.log2) as f32
    }

    pub fn units<R: Rank>(self, shape: R) -> Result<TensorOf<f32, R>> {
        filled(shape, move |k| self.unit(k))
    }

    pub fn tensor<T: Element, R: Rank>(
        self,
        shape: R,
        convert: impl Fn(u32) -> T + Copy + Send + Sync,
    ) -> Result<TensorOf<T, R>> {
        filled(shape, move |k| convert(self.at(k)))
    }

    /// All of them, in order, each with its position.
    pub fn ranked(self) -> Vec<(u32, u32)> {
        let mut all: Vec<_> =
            (0..self.len).into_par_iter().map(|k| (self.at(k), k as u32)).collect();
        all.par_sort_unstable();
        all
    }
}
