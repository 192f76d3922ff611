//! Borrowing memory.

use cudarc::driver::{CudaContext, DevicePtr};
use matx::Pinned;
use matx::interop::ndarray::{from_array, from_array_mut, to_array, to_array_mut};
use matx::prelude::*;

use crate::support::{Result, assert_error, second_handle, tensor};

#[test]
fn raw_memory_is_read_and_written_through_pitches_and_strides() -> Result {
    let (owner, device) = (tensor([12], |[k]| k as u16), Device::global()?);
    let first = owner.view().address() as *mut u16;
    // SAFETY: `owner` outlives the work, which is all on its stream.
    unsafe {
        assert_eq!(
            device.view(first.wrapping_add(11), [2, 2], [-2, -8])?.to_vec()?,
            [11, 7, 10, 6]
        );
        device.view_pitched_mut(first, [2, 2], 12)?.assign(99).run()?;
        assert_eq!(device.view_pitched(first, [2, 3], 12)?.to_vec()?, [99, 99, 2, 99, 99, 8]);

        assert_error(device.view(std::ptr::null::<u16>(), [1], [2]), &["address 0x0"]);
        assert_error(device.view(first, [2], [3]), &["[3]", "alignment"]);
        assert_error(device.view(first, [1 << 40], [1 << 40]), &["cannot start at"]);
        assert_error(device.view_pitched(first, [2, 4], 6), &["pitch of 6", "8 bytes"]);
        assert_error(device.view_mut(first, [2, 3], [4, 2]), &["overlap"]);
        assert_error(device.view_mut(first, [2], [0]), &["overlap"]);
        assert_eq!(device.view(std::ptr::null::<u16>(), [0], [2])?.shape(), [0]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_is_asked_about_foreign_pointers() -> Result {
    let (device, context) = (Device::cuda(0)?, CudaContext::new(0)?);
    let (stream, on_host) = (context.default_stream(), [0u8; 4]);
    let theirs = stream.alloc_zeros::<u8>(1 << 22)?;
    let first = theirs.device_ptr(&stream).0 as *const u8;
    // SAFETY: no view is used.
    unsafe {
        assert_eq!(device.view(first, [1 << 22], [1])?.address(), first as usize);
        assert_error(device.view(first, [1 << 23], [1]), &["8388608 bytes", "ends after"]);
        assert_error(device.view(on_host.as_ptr(), [4], [1]), &["not device memory"]);
    }
    Ok(())
}

#[test]
fn pinned_copies_are_ordered_across_handles() -> Result {
    let (first, second, len) = (Device::global()?.clone(), second_handle(), 1 << 22);
    let (mut a, mut b) =
        (Tensor::<u32, 1>::zeros_on(&first, [len])?, Tensor::zeros_on(&second, [len])?);
    let mut staging = Pinned::zeros(&first, len)?;
    for round in 0..5 {
        staging.as_mut_slice()?.fill(round);
        a.upload(&mut staging)?;
        (0..10).try_for_each(|_| a.map_inplace(|x| x + 1).run())?;
        a.download(&mut staging)?;
        b.upload(&mut staging)?;
        a.copy_from(&b)?;
        b.assign(0).run()?;
        a.download(&mut staging)?;
        assert!(staging.as_slice()?.iter().all(|&x| x == round + 10) && staging.is_idle()?);
    }
    assert_error(a.upload(&mut Pinned::zeros(&first, 3)?), &["4194304", "3"]);
    Ok(())
}

#[test]
fn ndarray_views_cross_both_ways_with_no_copy() -> Result {
    let mut array = ndarray::Array::from_shape_fn([4, 6], |(i, j)| (10 * i + j) as i32);
    let theirs = array.slice(ndarray::s![..;-1, 1..;2]).reversed_axes();
    let ours = from_array(theirs)?;
    assert_eq!(
        (ours.address(), ours.to_vec()?),
        (theirs.as_ptr() as usize, theirs.iter().copied().collect())
    );
    assert_eq!((to_array(ours)?, to_array(ours)?.as_ptr()), (theirs, theirs.as_ptr()));
    assert_eq!(to_array(ours.slice(s![..0])?)?.shape(), [0, 4]);
    assert_eq!(
        to_array(ours.slice(s![0])?.broadcast_to([2, 4])?)?,
        ndarray::arr2(&[[31, 21, 11, 1]; 2])
    );

    let mut ours = from_array_mut(array.slice_mut(ndarray::s![1..3, ..;-5]))?;
    ours.map_inplace(|x| -x).run()?;
    to_array_mut(ours)?[[0, 0]] = 7;
    assert_eq!((array[[1, 5]], array[[2, 0]], array[[0, 5]]), (7, -20, 5));
    assert_error(
        to_array(View::from_slice([9], &[0u8; 9])?.pitched::<[u8; 2]>([2, 2], 5)?),
        &["[5, 2]"],
    );
    Ok(())
}
