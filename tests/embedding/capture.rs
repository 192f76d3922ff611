//! The host program's own captures of a handle's stream. Each test has a process to itself, since
//! in the strictest mode a capture forbids things to every thread.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaGraph, CudaStream, sys};
use matx::Pinned;
use matx::imaging::{Clamp, Nearest, Texture, resize};
use matx::interop::cudarc::device;
use matx::interop::dlpack::{Managed, Versioned, export};
use matx::prelude::*;

use crate::process::alone;
use crate::support::{Result, assert_error};

fn on_a_stream(body: impl FnOnce(&Arc<CudaStream>, Device) -> Result) -> Result {
    let said = alone(&[], || {
        let stream = CudaContext::new(0)?.new_stream()?;
        body(&stream, device(&stream)?)
    })?;
    assert_eq!(said, "");
    Ok(())
}

fn capture(stream: &Arc<CudaStream>, work: impl FnOnce() -> Result) -> Result<CudaGraph> {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    work()?;
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    Ok(stream.end_capture(flags)?.unwrap())
}

fn ramp(device: &Device, first: usize) -> Tensor<f32, 2> {
    Tensor::from_vec_on(device, [64, 64], (first..first + 4096).map(|k| k as f32).collect())
        .unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn runs_new_tensors_and_replays_join_the_capture() -> Result {
    on_a_stream(|stream, device| {
        let (a, mut total) =
            (Tensor::<i64, 1>::zeros_on(&device, [1 << 20])?, Tensor::zeros_on(&device, [])?);
        let mut steps =
            device.record(a, |a| (0..3).try_for_each(|_| a.map_inplace(|x| x + 1).run()))?;
        let mut made = None;
        // These kernels are loaded during the capture, and the reduction needs scratch memory.
        let graph = capture(stream, || {
            steps.replay()?;
            Ok(total.assign(made.insert((steps.state() * 2).to_tensor()?).sum()).run()?)
        })?;
        let made = made.unwrap();
        assert_eq!((total.item()?, made.max().item()?), (0, 0));
        graph.launch()?;
        graph.launch()?;
        assert_eq!((total.item()?, made.min().item()?), (12 << 20, 12));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_graph_uses_outlives_its_owner() -> Result {
    on_a_stream(|stream, device| {
        let (mut out, during, after) = (ramp(&device, 0), ramp(&device, 1), ramp(&device, 2));
        let (texture, unused) =
            (Texture::array(&ramp(&device, 3), Nearest, Clamp)?, ramp(&device, 4));
        let graph = capture(stream, || {
            let captured = during.view();
            out.assign(
                resize(texture.sampler(), [64, 64])? + apply_idx(move |at| captured[at]) + &after,
            )
            .run()?;
            drop((during, texture, unused));
            Ok(())
        })?;
        drop(after);
        device.synchronize()?;
        let others = [(); 8].map(|()| ramp(&device, 9999));
        let _textures =
            others.each_ref().map(|other| Texture::array(other, Nearest, Clamp).unwrap());
        graph.launch()?;
        assert!(out.to_vec()?.into_iter().eq((0..4096).map(|k| (3 * k + 6) as f32)));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_keeps_its_handle_and_gives_memory_back_when_it_goes() -> Result {
    on_a_stream(|stream, device| {
        let (mut large, other) = (Tensor::<u8, 1>::zeros_on(&device, [1 << 28])?, Device::cuda(0)?);
        let address = large.view().address() as *const u8;
        // SAFETY: the view is not used.
        let is_allocated = || unsafe { other.view(address, [1], [1]) }.is_ok();
        let graph = capture(stream, move || Ok(large.assign(7).run().map(|()| drop(device))?))?;
        graph.launch()?;
        stream.synchronize()?;
        assert!(is_allocated());
        drop(graph);
        // The driver tells of that from a thread of its own.
        let has_come_back = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            !is_allocated()
        };
        assert!((0..400).any(has_come_back));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn dropping_an_export_spoils_no_capture() -> Result {
    on_a_stream(|stream, device| {
        let other = Device::cuda(0)?;
        let mut a = ramp(&device, 0);
        // One is of the stream that is captured, and one of a handle that knows nothing of it.
        // SAFETY: no stream is named, and each is deleted once.
        let exports = [&device, &other]
            .map(|on| unsafe { export::<Versioned, _, _>(ramp(on, 0), Some(-1)).unwrap() });
        let graph = capture(stream, || {
            // SAFETY: as above.
            exports.into_iter().for_each(|managed| unsafe { Versioned::delete(managed.as_ptr()) });
            drop(Tensor::<u8, 1>::zeros_on(&other, [9])?);
            Ok(a.map_inplace(|x| x + 1.0).run()?)
        })?;
        graph.launch()?;
        assert_eq!(a.to_vec()?[0], 1.0);
        Ok(other.synchronize()?)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn what_cannot_be_captured_is_an_error_that_spoils_nothing() -> Result {
    on_a_stream(|stream, device| {
        let (mut a, mut pinned) = (ramp(&device, 0), Pinned::zeros(&device, 4096)?);
        let graph = capture(stream, || {
            let words = ["while its stream is being captured"];
            assert_error(a.to_vec(), &words);
            assert_error(a.sum().item(), &words);
            assert_error(a.download(&mut pinned), &words);
            assert_error(a.copy_from_slice(&[0.0; 4096]), &words);
            assert_error(device.synchronize(), &words);
            Ok(a.map_inplace(|x| x + 1.0).run()?)
        })?;
        graph.launch()?;
        assert_eq!(a.to_vec()?[0], 1.0);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_that_panics_fails_what_it_writes_and_the_next_mends_that() -> Result {
    on_a_stream(|stream, device| {
        let [mut input, mut quotient, mut result, unrelated] =
            [(); 4].map(|()| Tensor::<i32, 1>::zeros_on(&device, [9]).unwrap());
        let graph = capture(stream, || {
            quotient.assign(60 / &input).run()?;
            Ok(result.assign(&quotient ^ 1).run()?)
        })?;
        for divisor in [2, 0, 0, 3] {
            input.assign(divisor).run()?;
            graph.launch()?;
            let later = (&result ^ 1).to_tensor()?;
            assert_eq!(unrelated.to_vec()?, [0; 9]);
            match divisor {
                0 => [result.to_vec(), later.to_vec()]
                    .into_iter()
                    .for_each(|read| assert_error(read, &["by zero"])),
                _ => assert_eq!(later.to_vec()?, [60 / divisor; 9]),
            }
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_transforms_tables_and_a_filters_coefficients_need_no_copy() -> Result {
    on_a_stream(|stream, device| {
        let (x, mut made) = (Tensor::from_vec_on(&device, [1, 101], vec![2.0f32; 101])?, None);
        let spectra = || matx::fft::rfft(&matx::signal::resample_poly(&x, 20, 1)?, 1)?.to_tensor();
        let graph = capture(stream, || Ok(spectra().map(|spectra| made = Some(spectra))?))?;
        graph.launch()?;
        let found = made.unwrap().to_vec()?;
        assert!(found[0].re > 4000.0 && found == spectra()?.to_vec()?);
        Ok(())
    })
}
