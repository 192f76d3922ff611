//! Arrays and slices.

pub fn check_all() {
    over_arrays!("searching", [u8: 4, u8: 25, u8: 64, i16: 33, u32: 16, i64: 9], |a, b, k| [
        a.contains(&b[k % N]),
        a.binary_search(&b[0]),
        a.binary_search_by_key(&(b[1] / 2), |x| x / 2),
        a.partition_point(|&x| x < b[2]),
        (a.is_sorted(), a.is_sorted_by_key(|x| !x)),
        (a == b, a[..k % N] != b[..k % N]),
        (a.cmp(&b), a[k % N..].partial_cmp(&b[1..])),
        (a.starts_with(&b[..3]), a.ends_with(&b[k % N..])),
        a.strip_prefix(&b[..k % 4]).and_then(|rest| rest.strip_suffix(&b[N - 1..])),
        (a.first(), a.last(), a.get(k % 70), a.get(k % 5..k % 9)),
        (a.split_first(), a.split_last().map(|(last, _)| last)),
        (a.first_chunk::<3>(), a.split_last_chunk::<2>().map(|(_, end)| end)),
        a.split_at_checked(k % 70),
        a.split(|&x| x == b[0]).map(<[T]>::len).max(),
        a.rsplitn(3, |&x| x & 3 == 0).last(),
        a.split_inclusive(|&x| x & 1 == 0).nth(1),
        a.chunk_by(|x, y| x <= y).count(),
        a.windows(k % 3 + 1).filter(|w| w[0] < w[w.len() - 1]).count(),
        a.array_windows().filter(|[x, y]| x < y).count(),
        (a.chunks(k % 7 + 1).last(), a.rchunks(3).nth(k % 3), a.chunks_exact(3).remainder()),
        a.as_chunks::<3>().0.iter().max(),
    ]);
    over_arrays!("changing", [u8: 7, u8: 64, u16: 25, i32: 48, u128: 5], |a, b, k| [
        { a.reverse(); a[k % N..].reverse(); a },
        { a.rotate_left(k % N); a },
        { a.rotate_right(3); a },
        { a.swap(k % N, 1); a[..k % N].fill(b[0]); a },
        { let mut next = b[0]; a.fill_with(|| { next = next.wrapping_mul(3); next }); a },
        { a.copy_within(..k % N, 1); a },
        { a[..k % N].copy_from_slice(&b[N - k % N..]); a },
        { a[k % N..].swap_with_slice(&mut b[k % N..]); std::mem::swap(&mut a, &mut b); a },
        { let (x, y) = a.split_at_mut(N / 2); x.clone_from_slice(&y[..N / 2]); a },
        { if let Ok([x, y]) = a.get_disjoint_mut([k % N, k / 3 % N]) { std::mem::swap(x, y) } a },
        { a.chunks_mut(k % 5 + 1).for_each(<[T]>::reverse); a },
        { a.each_mut().into_iter().zip(b).for_each(|(x, y)| *x ^= y); a },
        a.map(|x| x.wrapping_mul(x) >> 1),
        std::array::from_fn::<_, N, _>(|i| a[(i + k) % N].max(b[i])),
        [a, b].as_flattened()[k % (2 * N)],
        <[T; 3]>::try_from(&a[k % 2..4]).ok(),
        *[&a, &b][k % 2],
    ]);
    over_arrays!("sorting", [u8: 4, u8: 25, u8: 49, i16: 9, u32: 20, i64: 64], |a, b, k| [
        { a.sort_unstable(); a },
        { a[..k % N].sort_unstable_by_key(|x| x / 4); a },
        { a.sort_by_key(|x| x / 4); a },
        { a.select_nth_unstable(N / 2); a },
        *a.select_nth_unstable_by(k % N, |x, y| y.cmp(x)).1,
    ]);
    over_arrays!("sorting", [f32: 25, f64: 36], |a, b, k| [
        { a.sort_unstable_by(T::total_cmp); a.map(bits) },
        bits(*a.select_nth_unstable_by(N / 2, |x, y| x.partial_cmp(y).unwrap()).1),
    ]);
    over_arrays!("text", [u8: 8, u8: 40, u8: 64], |a, b, k| [
        (a.is_ascii(), a.eq_ignore_ascii_case(&b), a.trim_ascii()),
        { a.make_ascii_uppercase(); a },
        a.escape_ascii().count(),
        a.utf8_chunks().count(),
        std::ffi::CStr::from_bytes_until_nul(&a).map(|text| text.count_bytes()).ok(),
        str::from_utf8(&a).map(|text| text.chars().count()).map_err(|error| error.valid_up_to()),
        str::from_utf8(&a).map(|text| (text.find('d'), text.contains("de"), text.rfind("a"))).ok(),
        str::from_utf8(&a[..k % 4]).ok().and_then(|text| text.trim().parse::<u16>().ok()),
        (char::from(a[0]).is_alphabetic(), char::from(a[1]).to_digit(16), char::from_u32(k as u32 * 41)),
    ]);
}
