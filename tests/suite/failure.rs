//! An error belongs to the data that it spoilt. All of this is on the default device, beside the
//! other tests and their panics.

use matx::imaging::{Clamp, Nearest, Sampler, Texture, remap, resize};
use matx::prelude::*;
use matx::{Error, Pinned};

use crate::support::{Result, assert_error, assert_same, mix, row, second_handle, table, tensor};

const WORDS: [&str; 2] = ["index 9 is out of bounds for an axis of length 3", "failure.rs"];

/// Sets each element to `[10, 20, 30][index]`. The CPU says at once if that fails, and a GPU later.
#[track_caller]
fn look_up(mut into: matx::ViewMutOf<f32, impl matx::Rank>, index: usize) {
    let values = Tensor::from_vec_on(into.device(), [3], vec![10.0f32, 20., 30.]).unwrap();
    let (values, is_gpu) = (values.view(), into.device().is_gpu());
    let result = into.assign(apply(move |k| values[[k]], index)).run();
    assert_eq!(result.is_ok(), is_gpu || index < 3);
}

fn failed() -> Tensor<f32, 2> {
    let mut tensor = tensor([4, 128], |at| mix(at) as f32);
    look_up(tensor.view_mut(), 9);
    tensor
}

#[test]
fn threads_that_share_the_device_each_get_their_own_outcome() {
    let values = row([10, 20, 30]);
    let take = |k: i64| matx::take(&values, matx::full([1], k), 0)?.to_vec();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..2000).for_each(|_| assert_error(take(9), &WORDS)));
        scope.spawn(|| (0..2000).for_each(|_| assert_error(take(-7), &["index -7"])));
        scope.spawn(|| (0..2000).for_each(|_| assert_eq!(take(1), Ok(vec![20]))));
    });
}

#[test]
fn runs_that_are_queued_together_each_keep_their_own_error() -> Result {
    // More than a handle has slots for.
    let mut results: Vec<_> = (0..10_000).map(|_| Tensor::<f32, 1>::zeros([1]).unwrap()).collect();
    let (values, index) =
        (row([10.0f32, 20., 30.]), |k: usize| if k.is_multiple_of(7) { k + 3 } else { k % 3 });
    let values = values.view();
    for (k, result) in results.iter_mut().enumerate() {
        _ = result.assign(apply(move |k| values[[k]], index(k))).run();
    }
    for (k, result) in results.iter().enumerate().rev() {
        match k % 7 {
            0 => assert_error(result.to_vec(), &[&format!("index {} is", k + 3)]),
            _ => assert_eq!(result.to_vec()?, [10.0 * (k % 3 + 1) as f32]),
        }
    }
    Ok(())
}

#[test]
fn a_new_tensor_that_failed_never_shows_a_dropped_one() {
    drop(tensor([1000], |_| 777));
    let values = row([10, 20, 30]);
    let result = matx::take(&values, matx::full([1000], 9i64), 0).unwrap().to_tensor();
    let then = |read: fn(&Tensor<i32, 1>) -> matx::Result<Vec<i32>>| {
        result.as_ref().map_err(Error::clone).and_then(read)
    };
    for _ in 0..2 {
        assert_error(then(|tensor| tensor.to_vec()), &WORDS);
        assert_error(then(|tensor| (tensor + 1).to_vec()), &WORDS);
    }
}

#[test]
fn every_way_of_reading_a_failed_tensor_is_its_error_every_time() -> Result {
    let (bad, mut kept) = (failed(), [5.0; 512]);
    for _ in 0..2 {
        assert_error(bad.to_vec(), &WORDS);
        assert_error(bad.copy_to_slice(&mut kept), &WORDS);
        assert_error(bad.sum().item(), &WORDS);
        assert_error(bad.find(1.0), &WORDS);
        assert_error(bad.nonzero(), &WORDS);
        assert_error(bad.to_device(&Device::cpu()), &WORDS);
        assert_error(matx::interop::image::to_image::<image::Luma<f32>>(&bad), &WORDS);
        assert!(bad.to_string().contains(WORDS[0]));
    }
    assert_eq!(kept, [5.0; 512]);

    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, "old")?;
    assert_error(bad.save_npy(&file), &WORDS);
    assert_eq!(std::fs::read(&file)?, b"old");

    let mut on_cpu = Tensor::<f32, 1>::zeros_on(&Device::cpu(), [2])?;
    look_up(on_cpu.view_mut(), 9);
    assert_error(matx::interop::ndarray::to_array(on_cpu.view()), &WORDS);
    assert_error(matx::interop::ndarray::to_array_mut(on_cpu.view_mut()), &WORDS);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| on_cpu.view()[[0]])).is_err());
    Ok(())
}

/// An operator that does not say what it reads.
#[derive(Clone, Copy)]
struct Secretive<'a>(View<'a, f32, 2>);

impl Op for Secretive<'_> {
    type Item = f32;
    type Rank = [usize; 2];

    fn size(&self) -> [usize; 2] {
        self.0.shape()
    }

    fn eval(&self, index: [usize; 2]) -> f32 {
        self.0[index]
    }
}

/// Each way of computing from `from`, into a destination that held `before`.
fn each_computation(
    from: &Tensor<f32, 2>,
    before: impl Fn() -> Tensor<f32, 2>,
    check: impl Fn(usize, matx::Result<Vec<f32>>),
) {
    type Way = fn(&mut Tensor<f32, 2>, &Tensor<f32, 2>, &Tensor<f32, 2>) -> matx::Result<()>;
    let ways: &[Way] = &[
        |to, from, other| to.assign(other + from).run(),
        |to, from, _| to.assign(from.t().reshape([4, 128])?).run(),
        |to, from, _| to.assign(from.view().reshape([4, 128])?).run(),
        |to, from, _| to.assign(Secretive(from.view()).expr()).run(),
        |to, from, _| {
            let captured = from.view();
            to.assign(apply_idx(move |at| captured[at])).run()
        },
        |to, from, other| {
            let captured = [other.view(), other.view(), from.view()];
            to.assign(apply_idx(move |[i, j]| captured[j % 3][[i, j]])).run()
        },
        |to, from, other| {
            to.assign(matx::concat([other.slice(s![..2])?, from.slice(s![2..])?], 0)?).run()
        },
        |to, from, other| to.assign(remap(Sampler::new(from, Nearest, Clamp)?, other, other)).run(),
        |to, from, _| {
            to.assign(resize(Texture::pitched(from.view(), Nearest, Clamp)?.sampler(), [4, 128])?)
                .run()
        },
        |to, from, other| {
            let mut texture = Texture::array(other.view(), Nearest, Clamp)?;
            _ = texture.update(from.view());
            to.assign(resize(texture.sampler(), [4, 128])?).run()
        },
        |to, from, _| to.assign(from.cumsum(1)).run(),
        |to, from, _| to.assign(from.sum()).run(),
        |to, from, _| to.copy_from(from),
        |to, from, other| {
            // There and back, with the first copy overwritten meanwhile.
            let mut there = Tensor::zeros_on(&second_handle(), [4, 128])?;
            _ = there.copy_from(from);
            let back = to.copy_from(&there);
            there.copy_from(other).and(back)
        },
        |to, from, _| {
            let mut staging = Pinned::zeros(from.device(), 512)?;
            _ = from.download(&mut staging);
            to.upload(&mut staging)
        },
    ];
    let other = tensor([4, 128], |[i, _]| i as f32);
    for (way, compute) in ways.iter().enumerate() {
        let mut to = before();
        let queued = compute(&mut to, from, &other);
        assert!(queued.is_ok() || !to.device().is_gpu(), "way {way}: {queued:?}");
        check(way, to.to_vec());
    }
}

#[test]
fn whatever_is_computed_from_a_failed_tensor_fails_and_other_work_does_not() {
    let (bad, good) = (failed(), || tensor([4, 128], |at| mix(at) as f32));
    each_computation(&bad, good, |way, result| {
        assert!(result.is_err(), "way {way}");
        assert_error(result, &WORDS);
    });
    each_computation(&good(), failed, |way, result| {
        assert!(result.is_ok(), "way {way}: {result:?}")
    });
}

#[test]
fn failure_follows_the_order_of_the_work() -> Result {
    let (mut a, mut early, mut late) =
        (tensor([9], |_| 1.0), Tensor::zeros([9])?, Tensor::zeros([9])?);
    let mut between = Tensor::zeros([9])?;
    early.assign(&a + 1.0).run()?;
    look_up(a.view_mut(), 9);
    _ = between.assign(&a + 1.0).run();
    look_up(a.view_mut(), 2);
    late.assign(&a + 1.0).run()?;
    drop(a);
    assert_error(between.to_vec(), &WORDS);
    assert_eq!((early.to_vec()?, late.to_vec()?), (vec![2.0; 9], vec![31.0; 9]));
    Ok(())
}

#[test]
fn a_tensor_is_mended_once_all_that_failed_is_overwritten() -> Result {
    let mut a = failed();
    _ = a.map_inplace(|x| x * 0.0).run();
    assert_error(a.assign(matx::zeros([5])).run(), &["[5]"]);
    look_up(a.view_mut().slice(s![..3])?, 0);
    look_up(a.view_mut().slice(s![3.., ..;2])?, 1);
    assert_error(a.to_vec(), &WORDS);
    look_up(a.view_mut().slice(s![3.., 1..;2])?, 2);
    let expected = table([4, 128], |[i, j]| if i < 3 { 10.0 } else { [20.0, 30.0][j % 2] });
    assert_same(&a.to_vec()?, &expected, "mended");

    // Only a block fails, so only that need be done again.
    look_up(a.view_mut().slice(s![1..3, 5..9])?, 9);
    assert_error(a.to_vec(), &WORDS);
    look_up(a.view_mut().slice(s![1..3, 5..9])?.t(), 0);
    assert_same(&a.to_vec()?, &expected, "block");

    let mut b = failed();
    b.copy_from_slice(&expected)?;
    assert_same(&b.to_vec()?, &expected, "copied");
    Ok(())
}

#[test]
fn every_destination_of_a_run_fails() -> Result {
    let (bad, good) = (failed(), tensor([4, 128], |[i, j]| f32::from(i == 2 && j == 7)));
    let (mut a, mut b) = (Tensor::zeros([4, 128])?, Tensor::zeros([4, 128])?);
    let (mut found, mut count) = (Tensor::zeros([2, 1])?, Tensor::zeros([])?);
    for from in [&bad, &good] {
        _ = (&mut a, &mut b).assign((from, from)).run();
        _ = from.nonzero_into(&mut found, &mut count);
        let errors = [a.to_vec().err(), b.to_vec().err(), found.to_vec().err(), count.item().err()];
        assert_eq!(errors.to_vec(), vec![from.to_vec().err(); 4]);
    }
    assert_eq!((found.to_vec()?, count.item()?), (vec![2, 7], 1));
    assert_error(bad.select(good.gt(0.0)).and_then(|selected| selected.to_vec()), &WORDS);
    Ok(())
}

#[test]
fn pinned_memory_has_the_outcome_of_its_own_download() -> Result {
    let mut a = Tensor::zeros([2])?;
    let mut frames = [9, 1, 9].map(|index| {
        let mut frame = Pinned::zeros(a.device(), 2).unwrap();
        look_up(a.view_mut(), index);
        _ = a.download(&mut frame);
        frame
    });
    look_up(a.view_mut(), 0);
    for _ in 0..2 {
        assert_eq!(frames[1].as_slice()?, [20.0; 2]);
        assert_error(frames[0].as_slice(), &WORDS);
        assert_error(frames[2].as_mut_slice(), &WORDS);
    }
    a.download(&mut frames[0])?;
    frames[2].copy_from_slice(&[1.0, 2.0])?;
    assert_eq!([frames[0].as_slice()?, frames[2].as_slice()?], [[10.0; 2], [1.0, 2.0]]);
    Ok(())
}

#[test]
fn a_failed_tensor_cannot_be_exported() {
    use matx::interop::dlpack::{Versioned, export};
    // SAFETY: no stream is named.
    assert_error(unsafe { export::<Versioned, _, _>(failed(), Some(-1)) }, &WORDS);
}
