//! Sizes past 32 bits. Those that run on the CPU too have only one such tensor at a time.

use matx::prelude::*;

use crate::support::{Result, table, tensor};

#[test]
#[ignore = "takes a minute on the CPU"]
fn indices_past_32_bits_reach_their_elements() -> Result {
    for len in [(1usize << 31) + 5, (1 << 32) + 5] {
        let mut a = Tensor::<u8, 1>::zeros([len])?;
        // No index that has lost its high bits has the same value.
        let (value, width) = (|k: usize| (k % 251) as u8, 251 * 64);
        let (pattern, rest) = (tensor([width], |[k]| !value(k)), len % width);
        let (rows, mut tail) = a.view_mut().split_at(0, len - rest)?;
        rows.reshape([len / width, width])?.assign(&pattern).run()?;
        tail.assign(pattern.slice(s![..rest])?).run()?;
        a.map_inplace(|x| !x).run()?;
        for first in [0, (1 << 31) - 3, len - 8] {
            assert_eq!(
                a.slice(s![first..first + 8])?.to_vec()?,
                table([8], |[k]| value(first + k))
            );
        }
        // In a dev build, the CPU would take minutes over every element.
        let step = if a.device().is_gpu() { 1 } else { 101 };
        let (count, sum) = (len.div_ceil(step), |count| {
            (0..count).map(|k| u64::from(value(k * step))).sum::<u64>()
        });
        assert_eq!(
            a.slice(s![..;step])?.sum().item()?,
            (count / 251) as u64 * sum(251) + sum(count % 251)
        );
    }

    let mut a = Tensor::<u8, 1>::zeros([(1 << 31) + 1])?;
    a.view_mut().slice(s![-1..])?.assign(1).run()?;
    assert_eq!((a.nonzero()?.to_vec()?, a.find(1)?), (vec![1 << 31], Some([1 << 31])));
    drop(a);

    // The output is tiny, and only the source needs wide offsets.
    let mut source = Tensor::<u8, 2>::zeros([32769, 65536])?;
    let marks = Tensor::from_vec([2, 2], vec![1, 2, 3, 4])?;
    source.view_mut().slice(s![..;32768, ..;65535])?.assign(&marks).run()?;
    assert_eq!(source.slice(s![..;32768, ..;65535])?.to_vec()?, [1, 2, 3, 4]);
    let (view, mut corners) = (source.view(), Tensor::zeros([2, 2])?);
    corners.assign(apply_idx(move |[i, j]| view[[i * 32768, j * 65535]])).run()?;
    assert_eq!(corners.to_vec()?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_bin_counts_past_32_bits() -> Result {
    let sevens = tensor([1], |_| 7u8);
    let counts = matx::bincount(sevens.broadcast_to([(1 << 32) + 5])?, 8)?;
    assert_eq!(counts.to_vec()?, [0, 0, 0, 0, 0, 0, 0, 4_294_967_301]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 48 GB"]
fn a_sort_has_more_than_2_32_items() -> Result {
    let len = (1usize << 32) + 5;
    let key = |k: usize| (k % 251) as u8;
    let x = matx::from_fn([len], move |[k]| key(k)).to_tensor_on(&Device::cuda(0)?)?;
    // The first keys have one item more than the others.
    let (few, more) = (len / 251, len % 251);
    let place = move |k: usize| match k.checked_sub(more * (few + 1)) {
        None => k / (few + 1) + k % (few + 1) * 251,
        Some(k) => more + k / few + k % few * 251,
    };
    assert!(x.sort(0).equals(matx::from_fn([len], move |[k]| key(place(k))))?);
    assert!(x.argsort(0).equals(matx::from_fn([len], move |[k]| place(k) as i64))?);
    assert_eq!(x.median().item()?, f64::from(key(place(len / 2))));
    Ok(())
}
