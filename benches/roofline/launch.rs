//! The host's time for a small `run()`, against the driver's own for an empty kernel.

use std::time::Instant;

use anyhow::{Context, Result};
use cudarc::driver::result;
use matx::prelude::*;

const EMPTY: &std::ffi::CStr = c".version 7.0\n.target sm_75\n.address_size 64\n\
    .visible .entry empty(.param .u64 a, .param .u64 b, .param .u64 c) { ret; }";

/// Few enough that the driver's queue never fills.
const BATCH: u32 = 200;

/// The runs in a replay. It is odd, so that the two tensors change places.
const STEPS: u32 = 21;

fn batch(device: &Device, count: u32, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    (0..count).try_for_each(|_| launch())?;
    Ok((start.elapsed() / count).as_secs_f64())
}

/// Prints the times, and returns that of the dearer kind of run over the driver's.
pub fn ratio(device: &Device) -> Result<f64> {
    let (a, b, mut out) = (
        Tensor::<f32, 1>::zeros([1024])?,
        Tensor::<f32, 1>::zeros([1024])?,
        Tensor::zeros([1024])?,
    );
    let (context, stream) =
        device.raw_context().zip(device.raw_stream()).context("it is no GPU")?;
    let (mut times, mut address, lookup) =
        ([(); 5].map(|()| Vec::new()), a.view().address(), b.view());
    let record = |counts: bool| {
        device.record(
            ([Tensor::<f32, 1>::zeros([1024])?, Tensor::zeros([1024])?], 0.0),
            move |([now, next], time)| {
                *time += f32::from(counts);
                (0..STEPS).try_for_each(|_| {
                    next.assign(&*now + *time).run().map(|()| std::mem::swap(now, next))
                })
            },
        )
    };
    let mut graphs = [record(false)?, record(true)?];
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
            times[0].push(batch(device, BATCH, launch)?);
            // A program that uses only matx has no current context, so each run must enter it.
            result::ctx::set_current(std::ptr::null_mut())?;
            times[1].push(batch(device, BATCH, || Ok(out.assign(&a + &b).run()?))?);
            times[2].push(batch(device, BATCH, || {
                Ok(out.assign(apply(move |x| lookup[[x as usize]], &a)).run()?)
            })?);
            for (graph, times) in graphs.iter_mut().zip(&mut times[3..]) {
                times
                    .push(batch(device, BATCH / STEPS, || Ok(graph.replay()?))? / f64::from(STEPS));
            }
        }
    }
    let [raw, sure, risky, same, changed] =
        times.map(|mut times| *times.select_nth_unstable_by(50, f64::total_cmp).1);
    println!("\na raw launch takes {:.2} µs", raw * 1e6);
    for (what, seconds) in [
        ("run() (target 1.15)", sure),
        ("run() that can panic (target 1.15)", risky),
        ("a run in a replay", same),
        ("a run in a replay, with a new scalar", changed),
    ] {
        println!("{what:40}{:.2} µs, {:.2} times that", seconds * 1e6, seconds / raw);
    }
    Ok(sure.max(risky) / raw)
}
