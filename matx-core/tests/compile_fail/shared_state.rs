#![allow(unused)]

use matx::prelude::*;

fn count_calls(mut x: Tensor<u32, 1>) -> matx::Result<()> {
    let mut calls = 0;
    x.map_inplace(move |old| {
        calls += 1;
        old
    })
    .run()
}

fn main() {}
