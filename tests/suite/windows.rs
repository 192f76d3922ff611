//! Closures over windows.

use std::sync::atomic::{AtomicUsize, Ordering};

use matx::imaging::{
    Border, Clamp, Constant, Linear, Sampler, convolve, stencil, stencil_1d, stencil_3d,
    stencil_sized,
};
use matx::prelude::*;

use crate::pictures::{SHAPES, Shape, around, borders};
use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

/// A number that depends on each tap and on their order.
#[inline(always)]
fn digest(taps: impl IntoIterator<Item = u32>) -> u32 {
    taps.into_iter().fold(7, |hash: u32, tap| hash.wrapping_mul(31).wrapping_add(tap))
}

fn expected(
    value: impl Fn(Shape) -> u32,
    shape: Shape,
    border: Border<u32>,
    [size, anchor]: [Shape; 2],
) -> Vec<u32> {
    let offsets = table(size, |tap| [0, 1, 2].map(|k| tap[k] as isize - anchor[k] as isize));
    table(shape, |at| {
        digest(offsets.iter().map(|&offset| around(&value, shape, border, at, offset)))
    })
}

#[test]
fn each_border_and_anchor_gives_what_padding_first_would() -> Result {
    for (shape, border) in
        SHAPES.into_iter().flat_map(|shape| borders(9).map(|border| (shape, border)))
    {
        let x = tensor(shape, mix);
        let even =
            stencil(&x, border, |[[a, b, c, d], [e, f, g, h]]| digest([a, b, c, d, e, f, g, h]))?;
        assert_same(
            &even.to_vec()?,
            &expected(mix, shape, border, [[1, 2, 4], [0, 1, 2]]),
            (shape, border),
        );
        let lopsided = expected(mix, shape, border, [[1, 2, 4], [0, 0, 3]]);
        assert_same(&even.anchor([0, 3])?.to_vec()?, &lopsided, (shape, border));
    }
    Ok(())
}

#[test]
fn a_view_has_its_own_border_and_any_destination_takes_the_results() -> Result {
    let (byte, whole) = (|at| mix(at) as u8, [2, 140, 1603]);
    let (x, mut out) = (tensor(whole, byte), Tensor::<[u8; 3], 3>::zeros(whole)?);
    let three = |hash: u32| [hash as u8, (hash >> 8) as u8, (hash >> 16) as u8];
    for (first, step, width) in [(0, 1, 1600), (3, 1, 1599), (1602, -1, 70), (1, 2, 700)] {
        let (shape, place) =
            ([2, 138, width], |[d, i, j]: Shape| [d, i + 1, (first + step * j as isize) as usize]);
        let part = x.slice(s![.., 1..-1, first..;step])?.slice(s![.., .., ..width])?;
        let found = stencil(part, Border::Wrap, move |w: [[u8; 3]; 3]| {
            three(digest(w.as_flattened().iter().map(|&tap| tap.into())))
        })?;
        out.assign([0u8; 3]).run()?;
        out.view_mut()
            .slice(s![.., 1..-1, first..;step])?
            .slice(s![.., .., ..width])?
            .assign(found)
            .run()?;
        let (mut all, hashes) = (
            vec![[0; 3]; out.len()],
            expected(|at| byte(place(at)).into(), shape, Border::Wrap, [[1, 3, 3], [0, 1, 1]]),
        );
        table(shape, place)
            .into_iter()
            .zip(hashes)
            .for_each(|(at, hash)| all[matx::shape::ravel(at, whole)] = three(hash));
        assert_same(&out.to_vec()?, &all, (first, step));
    }
    Ok(())
}

#[test]
fn windows_have_one_to_three_axes_of_a_batch() -> Result {
    for (shape, border) in
        [[1, 1, 9001], [3, 70, 5], [19, 34, 300]].into_iter().zip(borders(9).into_iter().step_by(2))
    {
        let x = tensor(shape, mix);
        let line = expected(mix, shape, border, [[1, 1, 5], [0, 0, 2]]);
        assert_same(
            &stencil_1d(&x, border, |taps: [u32; 5]| digest(taps))?.to_vec()?,
            &line,
            shape,
        );
        let volumes = stencil_3d(
            x.view().broadcast_to([2, shape[0], shape[1], shape[2]])?,
            border,
            |[[a, b], [c, d], [e, f]]: [[[u32; 1]; 2]; 3]| {
                digest([a[0], b[0], c[0], d[0], e[0], f[0]])
            },
        )?;
        assert_same(
            &volumes.to_vec()?,
            &expected(mix, shape, border, [[3, 2, 1], [1, 1, 0]]).repeat(2),
            shape,
        );
    }
    let signal = tensor([20_001], |[k]| mix([0, 0, k]));
    let found = stencil(&signal, Clamp, |[a, b, c]| digest([a, b, c]))?.to_vec()?;
    assert_same(
        &found,
        &expected(mix, [1, 1, 20_001], Border::Clamp, [[1, 1, 3], [0, 0, 1]]),
        "signal",
    );
    Ok(())
}

#[test]
fn a_size_may_be_known_only_at_run_time_and_be_larger_than_any_tile() -> Result {
    let cases = [
        ([2, 40, 300], [1, 2, 7]),
        ([4, 6, 9], [3, 11, 1]),
        ([1, 3, 5], [1, 255, 255]),
        ([2, 2, 66], [2, 3, 2047]),
    ];
    for ((shape, size), border) in cases.into_iter().zip(borders(9).into_iter().rev()) {
        let x = tensor(shape, mix);
        let found =
            stencil_sized(&x, size, border, |window| digest(window.iter()) ^ window.at([0; 3]))?;
        let anchor = size.map(|len| len / 2);
        let firsts =
            table(shape, |at| around(mix, shape, border, at, anchor.map(|k| -(k as isize))));
        let all: Vec<u32> = expected(mix, shape, border, [size, anchor])
            .iter()
            .zip(firsts)
            .map(|(a, b)| a ^ b)
            .collect();
        assert_same(&found.to_vec()?, &all, size);
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Padded(bool, f64);

#[test]
fn a_tuple_of_expressions_goes_in_and_any_element_comes_out() -> Result {
    let (x, scales) = (tensor([70, 300], mix), tensor([300], |[j]| j as f64));
    let input = (apply!(|x, i| (x as usize + i).is_multiple_of(3), &x, index(0)), &scales * 2.0);
    let found = stencil(input, Constant((true, -1.0)), |[[above], [own]]| {
        Padded(above.0 ^ own.0, above.1 + own.1)
    })?;
    let flag = |[i, j]: [usize; 2]| (mix([i, j]) as usize + i).is_multiple_of(3);
    let all = table([70, 300], |[i, j]| match i {
        0 => Padded(!flag([i, j]), 2.0 * j as f64 - 1.0),
        _ => Padded(flag([i - 1, j]) ^ flag([i, j]), 4.0 * j as f64),
    });
    assert_same(&found.to_vec()?, &all, "tuple");
    Ok(())
}

#[test]
fn what_reads_a_window_joins_its_pass_and_a_window_of_one_is_staged() -> Result {
    let shape = [2, 45, 333];
    let (x, size) = (tensor(shape, mix), [[1, 1, 3], [0, 0, 1]]);
    let (inner, first) = (
        stencil(&x, Clamp, |[[a, b, c]]| digest([a, b, c]))?,
        expected(mix, shape, Border::Clamp, size),
    );
    let joined = (inner & &x) | (inner ^ x.max().axis(0).cached());
    assert!(!joined.describe()?.contains("bytes: stencil"), "{}", joined.describe()?);
    let all = table(shape, |at @ [_, i, j]| {
        let value = first[matx::shape::ravel(at, shape)];
        value & mix(at) | value ^ mix([0, i, j]).max(mix([1, i, j]))
    });
    assert_same(&joined.to_vec()?, &all, "joined");

    // The inner one is kept, and the outer one joins what reads it.
    let twice = stencil(inner, Clamp, |[[a, b, c]]| digest([a, b, c]))? ^ inner;
    assert_eq!(twice.describe()?.matches("bytes: stencil").count(), 1, "{}", twice.describe()?);
    let second = expected(|at| first[matx::shape::ravel(at, shape)], shape, Border::Clamp, size);
    assert_same(
        &twice.to_vec()?,
        &second.iter().zip(&first).map(|(a, b)| a ^ b).collect::<Vec<_>>(),
        "twice",
    );
    Ok(())
}

#[test]
fn a_costly_input_is_evaluated_about_once() -> Result {
    // It is counted on the CPU alone.
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let x = Tensor::<u32, 2>::zeros_on(&Device::cpu(), [600, 500])?;
    let counted = apply(
        |x| {
            x + u32::from(
                matx_core::engine::on_gpu() || CALLS.fetch_add(1, Ordering::Relaxed) < usize::MAX,
            )
        },
        &x,
    );
    let sums = stencil(counted, Clamp, |w: [[u32; 5]; 5]| w.as_flattened().iter().sum::<u32>())?;
    assert_eq!(sums.to_vec()?, [25; 300_000]);
    assert!((300_000..450_000).contains(&CALLS.load(Ordering::Relaxed)), "{CALLS:?}");
    Ok(())
}

#[test]
fn only_windows_that_exist_are_seen_and_a_panic_is_an_error() -> Result {
    let run = |x: &Tensor<u8, 2>| {
        let input = apply(|x| if x == 7 { panic!("a seven") } else { x }, x);
        stencil(input, Clamp, |[[a, b], [_, d]]| 6 / a + 6 / b + 6 / d)?.to_vec()
    };
    for shape in [[1, 1], [5, 63], [67, 131]] {
        assert!(run(&tensor(shape, |_| 2))?.iter().all(|&sum| sum == 9));
        assert_error(
            run(&tensor(shape, |at| if at == [shape[0] / 2, 0] { 0 } else { 2 })),
            &["divide by zero", "windows.rs"],
        );
        assert_error(
            run(&tensor(shape, |at| if at == [0, shape[1] / 2] { 7 } else { 2 })),
            &["a seven"],
        );
    }
    assert_eq!(run(&tensor([0, 4], |_| 0))?, [0u8; 0]);
    Ok(())
}

#[test]
fn a_closure_can_capture_a_convolution() -> Result {
    let x = tensor([3, 4], |[i, j]| (10 * i + j * j) as f32);
    let source = Sampler::new(convolve(&x, [[-1.0, 0.0, 1.0]], Clamp)?, Linear, Clamp)?;
    assert_eq!(
        matx::from_fn([3], move |[j]| source.pixel([1.0, j as f32 + 0.5])).to_vec()?,
        [2.5, 6.0, 6.5]
    );
    Ok(())
}

#[test]
fn bad_windows_are_errors_that_name_the_value() {
    let x = row([1u8, 2]);
    let sized = |size: [usize; 2]| {
        stencil_sized(x.view().unsqueeze(0)?, size, Clamp, |w| w.at([0, 0])).map(drop)
    };
    assert_error(sized([0, 3]), &["[0, 3]", "from 1 to 2047"]);
    assert_error(sized([1, usize::MAX]), &["2047"]);
    assert_error(sized([257, 256]), &["[257, 256]", "65536"]);
    assert_error(stencil(&x, Clamp, |[a, _]| a).unwrap().anchor([2]), &["[2]", "anchor"]);
    assert_error(stencil(&x, Clamp, |[a, _]| a).unwrap().anchor([0, 0]), &["[0, 0]", "anchor"]);
    assert_error(stencil((&x, &row([1u8; 3])), Clamp, |[(a, _)]| a), &["[2]", "[3]"]);
}
