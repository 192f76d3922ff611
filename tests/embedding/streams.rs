//! Running on the host program's contexts and streams.

use cudarc::driver::{CudaContext, result};
use matx::interop::cudarc::{device, with_view, with_view_mut};
use matx::prelude::*;

use crate::support::{Result, assert_error};

#[test]
#[ignore = "needs a GPU"]
fn cudarc_shares_its_stream_and_buffers() -> Result {
    let context = CudaContext::new(0)?;
    for stream in [context.new_stream()?, context.default_stream()] {
        let (device, input) = (device(&stream)?, stream.clone_htod(&[1.0f32, 2., 3., 4., 5., 6.])?);
        let mut output = stream.alloc_zeros::<f32>(6)?;
        with_view(&device, &input, [2, 3], |x| {
            with_view_mut(&device, &mut output, [3, 2], |mut y| y.assign(x.t() * 2.0).run())
        })?;
        assert_eq!(stream.clone_dtoh(&output)?, [2., 8., 4., 10., 6., 12.]);
        assert_error(with_view(&device, &input, [7], |_| Ok(())), &["[7]", "6"]);
        assert_error(with_view(&Device::cuda(0)?, &input, [6], |_| Ok(())), &["not on the stream"]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_threads_current_context_is_left_as_it_was() -> Result {
    let (primary, own) = (Device::cuda(0)?, CudaContext::new_non_primary(0, 0)?);
    let stream = own.new_stream()?;
    let work = |device: &Device| -> Result {
        let before = result::ctx::get_current()?;
        assert_eq!((&Tensor::from_vec_on(device, [2], vec![1i32, 2])? * 3).sum().item()?, 9);
        assert_eq!(result::ctx::get_current()?, before);
        Ok(())
    };
    let theirs = device(&stream)?;
    [&primary, &theirs].into_iter().try_for_each(work)?;
    std::thread::scope(|scope| {
        scope.spawn(|| [&primary, &theirs].into_iter().try_for_each(work)).join().unwrap()
    })?;

    // SAFETY: the handles are live, and the memory is not used.
    unsafe {
        assert_error(
            Device::from_raw(primary.raw_context().unwrap(), stream.cu_stream().cast()),
            &["not of context"],
        );
        assert_error(
            Device::from_raw(own.cu_ctx().cast(), std::ptr::without_provenance_mut(2)),
            &["per-thread"],
        );
        own.bind_to_thread()?;
        let memory = result::malloc_sync(64)?;
        assert_error(primary.view(memory as *const u8, [64], [1]), &["another CUDA context"]);
        result::free_sync(memory)?;
    }
    Ok(())
}

/// Each further GPU is tried too. With only one, the second context takes the same path.
#[test]
#[ignore = "needs a GPU"]
fn copies_between_contexts_are_in_order_with_both_streams() -> Result {
    let (first, len) = (Device::cuda(0)?, 1 << 24);
    let mut others = vec![device(&CudaContext::new_non_primary(0, 0)?.new_stream()?)?];
    others.extend((1..).map_while(|ordinal| Device::cuda(ordinal).ok()));
    for second in others {
        assert_ne!(first.raw_context(), second.raw_context());
        let mut here = Tensor::<usize, 1>::zeros_on(&first, [len])?;
        here.assign(index(0)).run()?;
        for _ in 0..4 {
            here.map_inplace(|x| x + 1).run()?;
            let mut there = here.to_device(&second)?;
            here.assign(0).run()?;
            there.map_inplace(|x| x + 1).run()?;
            here.copy_from(&there)?;
        }
        assert!(here.to_vec()?.into_iter().eq(8..len + 8));
    }
    Ok(())
}
