//! How a GPU reports a panic that no read has met. Each test has the default handle to itself.

use cudarc::driver::CudaContext;
use matx::interop::cudarc::{device, with_view, with_view_mut};
use matx::prelude::*;

use crate::process::alone;
use crate::support::{Result, assert_error, row};

const ON_GPU: &[(&str, &str)] = &[("MATX_DEVICE", "cuda")];

/// A tensor whose run fails with this index in its message.
fn failing(device: &Device, index: i64, len: usize) -> matx::Result<Tensor<i32, 1>> {
    let values = Tensor::from_vec_on(device, [3], vec![1, 2, 3])?;
    matx::take(&values, matx::full([len], index), 0)?.to_tensor()
}

#[test]
#[ignore = "needs a GPU"]
fn a_panic_is_announced_when_its_tensor_or_its_handle_goes_or_the_program_ends() -> Result {
    let said = alone(ON_GPU, || {
        let (device, other) = (Device::global()?, row([1]));
        assert!(failing(device, 10, 1)?.to_vec().is_err());

        let settled = failing(device, 11, 1)?;
        other.to_vec()?;
        eprintln!("waited");
        drop(settled);
        eprintln!("dropped the tensor");

        failing(&Device::cuda(0)?, 12, 1)?;
        eprintln!("dropped the handle");

        std::mem::forget(failing(device, 13, 1)?);
        Ok(())
    })?;
    let expected =
        ["waited", "index 11", "dropped the tensor", "index 12", "dropped the handle", "index 13"];
    assert!(
        said.lines().count() == 6
            && said.lines().zip(expected).all(|(line, words)| line.contains(words)),
        "{said}"
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn synchronize_reports_once_what_no_read_has() -> Result {
    let said = alone(ON_GPU, || {
        let device = Device::global()?;
        let (first, second) = (failing(device, 10, 1)?, failing(device, 11, 1)?);
        assert_error(device.synchronize(), &["index 10", "reports.rs"]);
        device.synchronize()?;
        assert_error(second.to_vec(), &["index 11"]);

        let _later = (&first + 1).to_tensor()?;
        assert_error(device.event()?.synchronize(), &["index 10"]);
        assert_error(failing(device, 12, 1)?.to_vec(), &["index 12"]);
        device.synchronize()?;

        // Another thread's wait hears of it, and so does this one's.
        let _third = failing(device, 13, 1)?;
        let elsewhere =
            || std::thread::scope(|scope| scope.spawn(|| device.synchronize()).join().unwrap());
        assert_error(elsewhere(), &["index 13"]);
        elsewhere()?;
        assert_error(device.synchronize(), &["index 13"]);
        Ok(device.synchronize()?)
    })?;
    assert_eq!(said, "");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn borrowed_memory_fails_until_that_is_reported_and_never_gets_a_dropped_tensor() -> Result {
    let stream = CudaContext::new(0)?.new_stream()?;
    let (device, len) = (device(&stream)?, 100_003);
    let (mut theirs, unrelated) = (stream.clone_htod(&vec![5; len])?, stream.clone_htod(&[6])?);
    let values = Tensor::from_vec_on(&device, [3], vec![1, 2, 3])?;
    let address = Tensor::from_vec_on(&device, [len], vec![777; len])?.view().address();
    let bad = matx::take(&values, matx::full([len], 9i64), 0)?.to_tensor()?;
    assert_eq!(bad.view().address(), address, "it has the dropped tensor's memory");

    with_view_mut(&device, &mut theirs, [len], |mut theirs| theirs.assign(&bad).run())?;
    assert!(stream.clone_dtoh(&theirs)?.iter().all(|&x| x == 0));
    assert_eq!(with_view(&device, &unrelated, [1], |view| view.to_vec())?, [6]);
    assert_error(with_view(&device, &theirs, [len], |view| view.to_vec()), &["index 9"]);
    stream.memcpy_htod(&vec![8; len], &mut theirs)?;
    assert_eq!(with_view(&device, &theirs, [len], |view| view.to_vec())?[0], 8);
    Ok(())
}
