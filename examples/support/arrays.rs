//! What the examples over `.npy` files share.

#![allow(dead_code, unused_macros, unused_imports, reason = "each example uses only some of it")]

use std::path::Path;

use anyhow::Result;
use matx::npy::Npy;
use matx::{Rank, TensorOf};

/// Evaluates `$body` with `$t` as the element type of a `matx::npy::Reader`.
macro_rules! with_type {
    ($reader:expr, $t:ident => $body:expr) => {
        $crate::arrays::with_type!(@ $reader, $t => $body, bool u8 i32 i64 f32 f64)
    };
    (@ $reader:expr, $t:ident => $body:expr, $($type:ty)*) => {
        $(if $reader.holds::<$type>() {
            type $t = $type;
            $body
        } else)* {
            anyhow::bail!("dtype {} is not bool, u8, i32, i64, f32 or f64", $reader.dtype())
        }
    };
}

/// Evaluates `$body` with `$r` as the rank of a `matx::npy::Reader`.
macro_rules! with_rank {
    ($reader:expr, $r:ident => $body:expr) => {
        $crate::arrays::with_rank!(@ $reader, $r => $body, 1 2 3)
    };
    (@ $reader:expr, $r:ident => $body:expr, $($rank:literal)*) => {
        match $reader.shape().len() {
            $($rank => {
                type $r = [usize; $rank];
                $body
            })*
            _ => anyhow::bail!("shape {:?} does not have rank 1, 2 or 3", $reader.shape()),
        }
    };
}
pub(crate) use {with_rank, with_type};

/// Writes a tensor's elements with this shape.
pub fn save<T: Npy>(path: &Path, shape: &[usize], tensor: &TensorOf<T, impl Rank>) -> Result<()> {
    let values = tensor.to_vec()?;
    crate::support::write_file(path, |file| Ok(matx::npy::write(file, shape, &values)?))
}
