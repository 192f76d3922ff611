//! A host program that owns its streams and its pitched frames, and has matx convert them there.
//!
//! Two lanes take turns, so that one frame uploads while the other converts and downloads. The host
//! here uses `cudarc`; only its raw handles reach matx. With no GPU, the same lanes run on the CPU.

mod support;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, PinnedHostSlice};
use matx::Pinned;
use matx::imaging::{ColorSpace, yuyv_to_rgb};
use matx::prelude::*;

const SHAPE: [usize; 2] = [1080, 1920];
const PITCH_BYTES: usize = 4096;
const FRAME_BYTES: usize = SHAPE[0] * PITCH_BYTES;
const FRAMES: usize = 60;

/// The host program's own side of a lane.
enum Camera {
    Gpu { stream: Arc<CudaStream>, staging: PinnedHostSlice<u8>, frame: CudaSlice<u8> },
    Cpu(Vec<u8>),
}

impl Camera {
    fn open() -> Result<(Camera, Device)> {
        if !Device::global()?.is_gpu() {
            return Ok((Camera::Cpu(vec![0; FRAME_BYTES]), Device::cpu()));
        }
        let context = CudaContext::new(0)?;
        let stream = context.new_stream()?;
        // SAFETY: each frame overwrites the staging memory, and a `Lane` drops its device first.
        let (staging, device) = unsafe {
            (
                context.alloc_pinned(FRAME_BYTES)?,
                Device::from_raw(context.cu_ctx().cast(), stream.cu_stream().cast())?,
            )
        };
        Ok((Camera::Gpu { frame: stream.alloc_zeros(FRAME_BYTES)?, stream, staging }, device))
    }

    /// Queues a grey frame of this level, and returns its address.
    fn capture(&mut self, level: u8) -> Result<usize> {
        let expose = |bytes: &mut [u8]| bytes.as_chunks_mut().0.fill([level, 128]);
        match self {
            Camera::Gpu { stream, staging, frame } => {
                expose(staging.as_mut_slice()?);
                stream.memcpy_htod(staging, frame)?;
                Ok(frame.device_ptr(stream).0 as usize)
            }
            Camera::Cpu(frame) => {
                expose(frame);
                Ok(frame.as_ptr().expose_provenance())
            }
        }
    }
}

struct Lane {
    rgb: Tensor<[u8; 3], 2>,
    result: Pinned<[u8; 3]>,
    camera: Camera,
}

impl Lane {
    fn new() -> Result<Lane> {
        let (camera, device) = Camera::open()?;
        let rgb = Tensor::zeros_on(&device, SHAPE)?;
        Ok(Lane { result: Pinned::zeros(&device, rgb.len())?, rgb, camera })
    }

    /// Queues the upload, the conversion and the download, and waits for none of them.
    fn start(&mut self, level: u8) -> Result<()> {
        let (address, device) = (self.camera.capture(level)?, self.rgb.device().clone());
        // SAFETY: the camera outlives the work, and writes the frame only on this device's stream.
        let frame = unsafe { device.view_pitched(address as *const [u8; 2], SHAPE, PITCH_BYTES)? };
        self.rgb.assign(yuyv_to_rgb(frame, ColorSpace::default())?).run()?;
        Ok(self.rgb.download(&mut self.result)?)
    }
}

fn run() -> Result<()> {
    let (mut lanes, start) = ([Lane::new()?, Lane::new()?], Instant::now());
    let level = |frame: usize| (16 + 3 * frame) as u8;
    for frame in 0..FRAMES + 2 {
        let lane = &mut lanes[frame % 2];
        if let Some(earlier) = frame.checked_sub(2) {
            let (found, expected) = (
                lane.result.as_slice()?,
                ColorSpace::default().decoder()([level(earlier), 128, 128]),
            );
            ensure!(
                [found[0], found[found.len() - 1]] == [expected; 2],
                "frame {earlier} is wrong"
            );
        }
        if frame < FRAMES {
            lane.start(level(frame))?;
        }
    }
    println!("converted {FRAMES} frames on {} in {:.1?}", lanes[0].rgb.device(), start.elapsed());
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::finish(run())
}
