//! Iterators, `Option`, `Result` and `cmp`.

use std::cmp::{self, Reverse};
use std::iter;

pub fn check_all() {
    over_arrays!("consumers", [u8: 9, u8: 25, i8: 64, u16: 32, i32: 49, u64: 17], |a, b, k| [
        a.iter().position(|&x| x == b[k % N]),
        a.iter().rposition(|&x| x < b[0]),
        a[k % N..].iter().position(|&x| x > 100),
        iter::zip(a, b).position(|(x, y)| x != y),
        (a.iter().find(|&&x| x > b[1]), a.iter().rfind(|&&x| x & 1 == 0)),
        a.iter().find_map(|x| x.checked_sub(b[2])),
        (a.iter().any(|&x| x == 0), a.iter().all(|&x| x < 101)),
        a.iter().filter(|&&x| x > b[0]).count(),
        (a.iter().min(), a.into_iter().max()),
        (a.iter().enumerate().max_by_key(|p| p.1), a.iter().min_by(|x, y| y.cmp(x))),
        a.iter().map(|&x| x as u32 & 0xffff).sum::<u32>(),
        iter::zip(a, b).map(|(x, y)| x.abs_diff(y) as u32 & 0xffff).sum::<u32>(),
        iter::zip(a, b).fold(0i32, |s, (x, y)| s.wrapping_add((x as i32).wrapping_mul(y as i32))),
        a.iter().map(|&x| std::num::Wrapping(x | 1)).product::<std::num::Wrapping<T>>(),
        (a.into_iter().reduce(|x, y| x ^ y), a.iter().rfold(0, |x, y| x | y), a.iter().fold(!0, |x, y| x & y)),
        a.iter().try_fold(0 as T, |s, &x| s.checked_add(x)),
        a.iter().map(|&x| x.checked_sub(2).map(|x| x as i128)).sum::<Option<i128>>(),
        (a.iter().eq(&b), a.iter().cmp(b.iter().rev()), a.iter().le(&b), a.iter().is_sorted()),
        { let mut last = N; for i in 0..N { if a[i] > b[0] { last = i } } last },
        { let mut last = b[0]; for i in 0..N { if a[i] > b[i] { last = a[i] } } last },
        { let mut bins = [0u8; 16]; a.iter().for_each(|&x| bins[x as usize % 16] += 1); bins },
        { for i in 0..N { if a[i] > 3 { b[i] = a[i].saturating_add(b[i]) } } b },
        { for i in 0..N { b[i] = a[b[i] as usize % N] } b },
    ]);
    over_arrays!("adapters", [u8: 4, u8: 64, i32: 25], |a, b, k| [
        a.iter().step_by(k % 5 + 1).last(),
        a.iter().chain(&b).nth(k % 140),
        a.iter().rev().skip(k % 7).take(3).copied().max(),
        a.iter().skip_while(|&&x| x < 50).take_while(|&&x| x != b[0]).count(),
        a.iter().map_while(|x| x.checked_mul(2)).last(),
        a.iter().scan(0 as T, |s, &x| { *s = s.wrapping_add(x); Some(*s) }).min(),
        a.iter().flat_map(|&x| [x, !x]).nth(k % 9),
        [a, b].into_iter().flatten().filter_map(|x| x.checked_rem(b[0])).max(),
        a.iter().cycle().skip(k % 99).next(),
        { let mut items = a.iter().peekable(); while items.next_if(|&&x| x < 60).is_some() {} items.next() },
        iter::successors(Some(a[0]), |&x| (x > 1).then(|| x / 2)).count(),
        iter::once(a[0]).chain(iter::repeat_n(b[0], k % 4)).fuse().last(),
        (0..=k % N).rev().map(|i| a[i]).fold(0 as T, |s, x| s.rotate_left(1) ^ x),
    ]);
    over_arrays!("floats", [f32: 4, f32: 25, f32: 64, f64: 33], |a, b, k| [
        bits(a.iter().sum::<T>()),
        bits(a.iter().product::<T>()),
        bits(a.into_iter().fold(T::MIN, T::max) + 0.0),
        bits(a.into_iter().reduce(T::min).unwrap() + 0.0),
        a.iter().position(|&x| x > b[0]),
        a.iter().max_by(|x, y| x.total_cmp(y)).map(|&x| bits(x)),
        a.partial_cmp(&b),
        a.map(|x| (x * 0.37).round() as u8),
        a.map(|x| (x as i64, x as i128)),
        std::array::from_fn::<_, N, _>(|i| bits(a[i].mul_add(0.3, b[i]).abs().sqrt() % 7.0)),
    ]);
    over_arrays!("choices", [u8: 4, i64: 4], |a, b, k| [
        (cmp::min(a, b), cmp::max_by_key(a, b, |x| x[1]), cmp::min_by(a[0], b[1], |x, y| y.cmp(x))),
        (a[0].clamp(3, 90), Reverse(a[0]).cmp(&Reverse(b[1])), (a[0], b[1]) < (a[2], b[3])),
        a[0].cmp(&a[1]).then_with(|| b[2].cmp(&b[3])).reverse(),
        a[0].checked_sub(a[1]).zip(b[0].checked_mul(3)).filter(|p| p.0 > 1).unzip(),
        a[0].checked_add(a[1]).xor(a[2].checked_div(a[3])).or(b.get(k % 6).copied()),
        a[0].checked_neg().map_or_else(|| a[1], |x| x / 2),
        a.get(k % 6).max(b.get(k % 5)).is_some_and(|&x| x > 2),
        { let mut o = a[0].checked_mul(a[1]); (o.take_if(|x| *x > 9), *o.get_or_insert(b[0]), o.replace(1)) },
        i8::try_from(a[0]).map_err(|_| b[0]).and_then(|x| x.checked_abs().ok_or(b[1])),
        (Some(a[0].checked_pow(2).ok_or(())).transpose(), Some(a.get(k % 5)).flatten()),
        ((a[0]..a[1]).contains(&a[2]), (a[0]..=a[1]).nth(k % 9), matches!(a, [0, ..] | [.., 1..=3])),
    ]);
}
