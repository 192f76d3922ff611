//! The intrinsics of LLVM that rustc emits only for unstable features. `methods` has the others.

#![feature(core_intrinsics, f16, f128, float_minimum_maximum, funnel_shifts, portable_simd, ptr_mask, uint_carryless_mul)]
#![allow(warnings)]

#[macro_use]
#[path = "../../methods/src/check.rs"]
mod check;

use std::intrinsics;
use std::simd::prelude::*;
use std::simd::{Select, StdFloat};

use matx::prelude::*;

fn main() {
    over_arrays!("vectors", [u8: 4, u8: 64, i16: 8, u32: 16, i64: 4], |a, b, k| [
        { let x = Simd::from(a); [x.reduce_sum(), x.reduce_product(), x.reduce_min(), x.reduce_max()] },
        { let x = Simd::from(a); [x.reduce_and(), x.reduce_or(), x.reduce_xor()] },
        { let m = Simd::from(a).simd_lt(b.into()); (m.any(), m.all(), m.to_bitmask(), m.first_set()) },
        (Simd::from(a).saturating_add(b.into()), Simd::from(a).saturating_sub(b.into()), Simd::from(a).abs_diff(b.into())),
        { let x = Simd::from(a); (x.count_ones(), x.leading_zeros(), x.trailing_zeros(), x.swap_bytes(), x.reverse_bits()) },
        { let (x, y) = (Simd::from(a), Simd::from(b) & Simd::splat(63) | Simd::splat(1)); (x / y, x % y, x << y, x >> y) },
        (Simd::from(a).reverse(), Simd::from(a).interleave(b.into()), Simd::from(a).rotate_elements_left::<3>()),
        Simd::<T, N>::gather_or_default(&a[..k % N], Simd::from(b).cast::<usize>() % Simd::splat(N)),
        { Simd::from(b).scatter(&mut a[..k % N], Simd::from(b).cast::<usize>() % Simd::splat(N)); a },
        Simd::<T, N>::load_or(&a[k % N..], b.into()),
        { Simd::from(b).store_select(&mut a[k % N..], Mask::from_bitmask(k as u64 * 77)); a },
    ]);
    over_arrays!("vectors", [f32: 4, f32: 32, f64: 8], |a, b, k| [
        { let x = Simd::from(a); [x.reduce_sum(), x.reduce_product(), x.reduce_min(), x.reduce_max()].map(bits) },
        { let x = Simd::from(a) / Simd::from(b); [x.floor(), x.ceil(), x.round(), x.trunc(), x.abs().sqrt()].map(|x| x.to_array().map(bits)) },
        { let (x, y) = (Simd::from(a), Simd::from(b)); [x % y, x.mul_add(y, x), x.simd_min(y), x.copysign(y)].map(|x| x.to_array().map(bits)) },
        (Simd::from(a).cast::<u8>(), Simd::from(a).cast::<i64>()),
        // The last digit of these may differ between devices.
        { let x = Simd::from(a.map(|x| x % 2.0)).abs() + Simd::splat(1.0); (x.sin() + x.cos() + x.exp() + x.exp2() + x.ln() + x.log2() + x.log10()).cast::<u8>() },
    ]);
    over_arrays!("scalars", [u8: 4, u32: 4, u64: 4, u128: 4], |a, b, k| [
        (a[0].funnel_shl(b[1], k as u32 % T::BITS), a[0].funnel_shr(b[1], k as u32 % T::BITS)),
        a[0].carryless_mul(b[1]),
        { let (x, y) = (a[0] as f32 / b[1] as f32, -(a[2] as f32)); [x.minimum(y), x.maximum(y)].map(bits) },
        { let (x, y) = (a[0] as f64 / b[1] as f64, -(a[2] as f64)); [x.minimum(y), x.maximum(y)].map(bits) },
        bits(intrinsics::fmuladdf32(a[0] as u8 as f32, b[1] as u8 as f32, 1.0)),
        { let (x, y) = (a[0] as f16, b[1] as u8 as f16); [x + y, x / y, x % y, x.sqrt(), (x / y).floor(), x.max(y), y.log2().round()].map(bits) },
        { let x = a[0] as u16 as f16 / 3.0; (x as u8, x as i64, x as u128) },
        { intrinsics::prefetch_read_data::<_, 3>(&a); intrinsics::likely(a[0] > 3) || intrinsics::is_val_statically_known(k) && false },
        // SAFETY: the mask keeps every bit of an aligned address.
        unsafe { *(&raw const a[k % N]).mask(!(align_of::<T>() - 1)) },
        if k > 1 << 40 { intrinsics::abort() } else if k > 1 << 39 { intrinsics::breakpoint() },
    ]);

    let mut out = Tensor::<f64, 1>::zeros([4]).unwrap();
    let quad = out.map_inplace(|x| (x as f128 * x as f128 + 0.1) as f64).ptx().unwrap_err();
    println!("{quad}\nall agree on {}", out.device());
}
