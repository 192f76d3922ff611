//! Integers, floats, cells and hints.

use std::cell::{Cell, OnceCell, RefCell};
use std::hint;
use std::num::{NonZero, Saturating, Wrapping};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::*;
use std::time::Duration;

use matx::f16;

pub fn check_all() {
    over_arrays!("integers", [u8: 4, i8: 4, u16: 4, i32: 4, u64: 4, i64: 4, u128: 4, i128: 4], |a, b, k| [
        (a[0].count_ones(), a[0].leading_zeros(), a[0].trailing_zeros(), a[1].leading_ones(), a[1].trailing_ones()),
        (a[0].rotate_left(k as u32), a[0].rotate_right(3), a[0].swap_bytes(), a[0].reverse_bits()),
        (a[0].checked_add(b[1]), a[0].checked_sub(b[1]), a[0].checked_mul(b[1]), a[0].checked_neg()),
        (a[0].checked_div(b[1]), a[0].checked_rem(b[1]), a[0].checked_div_euclid(b[2]), a[0].checked_rem_euclid(b[2])),
        (a[0].saturating_add(b[1]), a[0].saturating_sub(b[1]), a[0].saturating_mul(b[1]), a[0].saturating_pow(k as u32 % 5)),
        (a[0].overflowing_add(b[1]), a[0].overflowing_sub(b[1]), a[0].overflowing_mul(b[1]), a[0].overflowing_pow(3)),
        (a[0].checked_shl(k as u32 % 140), a[0].wrapping_shr(k as u32), a[0].unbounded_shl(k as u32 % 140)),
        (a[0].checked_ilog2(), a[0].checked_ilog10(), a[0].checked_ilog(b[1]), a[0].max(0).isqrt()),
        (a[0].abs_diff(b[1]), a[0].midpoint(b[1]), a[0] / 7, a[0] % 10, a[0].rem_euclid(3)),
        (T::from_be_bytes(a[0].to_le_bytes()), u16::try_from(a[0]).ok(), bits(a[0] as f32), bits(a[0] as f64)),
        (NonZero::new(a[0]).map(|x| x.trailing_zeros()), Wrapping(a[0]) * Wrapping(b[1]), Saturating(a[0]) - Saturating(b[1])),
    ]);
    over_arrays!("unsigned", [u8: 4, u32: 4, u64: 4, u128: 4], |a, b, k| [
        (a[0].is_power_of_two(), a[0].checked_next_power_of_two(), a[0].is_multiple_of(b[1])),
        (a[0].div_ceil(b[1] | 1), a[0].checked_next_multiple_of(b[1])),
        (a[0].carrying_add(b[1], k % 2 == 0), a[0].borrowing_sub(b[1], k % 2 == 0), a[0].carrying_mul(b[1], a[2])),
    ]);
    over_arrays!("cells", [u32: 4, u32: 32], |a, b, k| [
        { let cells = Cell::from_mut(&mut a[..]).as_slice_of_cells(); cells[k % N].swap(&cells[1]); a },
        { let (cell, once) = (RefCell::new(a), OnceCell::new()); cell.borrow_mut()[k % N] = *once.get_or_init(|| b[0]); cell.into_inner() },
        {
            let atomics = a.map(AtomicU32::new);
            atomics[k % N].fetch_max(b[1], SeqCst);
            atomics[1].store(atomics[k / 2 % N].load(Acquire), Release);
            (atomics[k / 3 % N].compare_exchange(b[2], 7, AcqRel, Relaxed), atomics.map(AtomicU32::into_inner))
        },
        { hint::spin_loop(); hint::select_unpredictable(k % 2 == 0, hint::black_box(&a), &b)[k % N] },
        Duration::from_millis(a[0].into()).saturating_mul(b[1]).as_nanos(),
    ]);
    over_arrays!("lanes", [u8: 64, i16: 32, u32: 16, i64: 8], |a, b, k| [
        a.map(|x| x.count_ones() + x.leading_zeros() * 3 + x.trailing_zeros() * 5),
        a.map(|x| x.rotate_left(k as u32).swap_bytes() ^ x.reverse_bits()),
        std::array::from_fn::<_, N, _>(|i| a[i].saturating_sub(b[i]).midpoint(a[i].saturating_add(b[i]))),
        std::array::from_fn::<_, N, _>(|i| (a[i].cmp(&b[i]), a[i].overflowing_mul(b[i]))),
        std::array::from_fn::<_, N, _>(|i| ((a[i] as i128 * b[i] as i128) >> T::BITS) as T / 3),
    ]);
    // `half` and `libm` use the host's instructions where they can.
    over_arrays!("halves", [i16: 4], |a, b, k| [
        { let [x, y] = [a[0], b[1]].map(|x| f16::from_f32(x as f32 / 7.0)); [x + y, x - y, x * y, x / y].map(bits) },
        (bits(f16::from_f64(a[0] as f64 / 8.0)), bits(f16::from_bits(a[1] as u16).to_f32())),
        { let x = a[0] as f32 / 6.0; [libm::sqrtf(x), libm::rintf(x), libm::fmaf(x, 0.3, b[1].into())].map(bits) },
        { let x = a[0] as f64 / 6.0; [libm::sqrt(x), libm::rint(x), libm::fma(x, 0.3, b[1].into())].map(bits) },
    ]);
    over_arrays!("reals", [f32: 4, f64: 4], |a, b, k| [
        { let x = a[0] / b[1] * 1.5; [x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract()].map(bits) },
        { let x = a[0] / b[1]; [x.abs(), x.signum(), x.copysign(a[2]), x.recip(), x.sqrt(), x.powi(k as i32 % 9 - 4)].map(bits) },
        { let x = a[0] / b[1]; [x.next_up(), x.next_down(), x.midpoint(a[2]), x.clamp(-1.0, 2.0), x.to_degrees()].map(bits) },
        [a[0].div_euclid(b[1]), a[0].rem_euclid(b[1]), a[0].mul_add(a[1], a[2]), a[0].max(b[1]), a[0].min(b[1])].map(bits),
        { let x = a[0] / b[1]; (x.classify() as u8, x.is_finite(), x.is_normal(), x.is_subnormal(), x as u16, x as i32, x as u128) },
    ]);
}
