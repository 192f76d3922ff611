//! Every workload as a fraction of the device's copy bandwidth, measured in the same run.

mod workloads;

use anyhow::Result;
use workloads::{SIDE, STANDARD, Workload};

fn seconds(workload: &mut Workload) -> Result<f64> {
    workload.time(3)?;
    let mut times = (0..15).map(|_| workload.time(4)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[7].as_secs_f64() / 4.0)
}

fn main() -> Result<()> {
    let mut copy = workloads::copy(SIDE)?;
    let peak = copy.bytes as f64 / seconds(&mut copy)?;
    println!("{} copy {:.0} GB/s", matx::Device::global()?, peak / 1e9);
    for (name, setup) in STANDARD {
        let mut workload = setup(SIDE)?;
        println!("{name:20} {:.3}", workload.bytes as f64 / seconds(&mut workload)? / peak);
    }
    Ok(())
}
