//! The host's time for a small `run()`, against the driver's own for an empty kernel.

use std::time::Instant;

use anyhow::{Context, Result};
use cudarc::driver::result;
use matx::prelude::*;

const EMPTY: &std::ffi::CStr = c".version 7.0\n.target sm_75\n.address_size 64\n\
    .visible .entry empty(.param .u64 a, .param .u64 b, .param .u64 c) { ret; }";

/// Few enough that the driver's queue never fills.
const BATCH: u32 = 200;

fn batch(device: &Device, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    (0..BATCH).try_for_each(|_| launch())?;
    Ok((start.elapsed() / BATCH).as_secs_f64())
}

/// Prints both times, and returns ours over the driver's.
pub fn ratio(device: &Device) -> Result<f64> {
    let (a, b, mut out) =
        (Tensor::<f32, 1>::zeros([1024])?, Tensor::zeros([1024])?, Tensor::zeros([1024])?);
    let (context, stream) =
        device.raw_context().zip(device.raw_stream()).context("it is no GPU")?;
    let (mut raw, mut ours, mut address) = (Vec::new(), Vec::new(), a.view().address());
    // SAFETY: the device keeps the context and the stream, and the kernel takes three words.
    unsafe {
        result::ctx::set_current(context.cast())?;
        let function = result::module::get_function(
            result::module::load_data(EMPTY.as_ptr().cast())?,
            c"empty".into(),
        )?;
        let mut parameters = [(&raw mut address).cast(); 3];
        for _ in 0..101 {
            result::ctx::set_current(context.cast())?;
            let launch = || {
                Ok(result::launch_kernel(
                    function,
                    (1, 1, 1),
                    (256, 1, 1),
                    0,
                    stream.cast(),
                    &mut parameters,
                )?)
            };
            raw.push(batch(device, launch)?);
            // A program that uses only matx has no current context, so each run must enter it.
            result::ctx::set_current(std::ptr::null_mut())?;
            ours.push(batch(device, || Ok(out.assign(&a + &b).run()?))?);
        }
    }
    let [raw, ours] =
        [raw, ours].map(|mut times| *times.select_nth_unstable_by(50, f64::total_cmp).1);
    println!(
        "\nrun() takes {:.2} µs and a raw launch {:.2} µs: {:.2} times (target 1.25)",
        ours * 1e6,
        raw * 1e6,
        ours / raw
    );
    Ok(ours / raw)
}
