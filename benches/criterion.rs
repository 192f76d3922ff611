//! The standard workloads and the device's copy under criterion, timed by the device's own clock.
//! A workload's throughput over that of `copy` is its fraction of copy bandwidth.

mod workloads;

use criterion::{Criterion, Throughput};
use workloads::{STANDARD, Setup};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let device = matx::Device::global().expect("there is a default device");
    let mut group = criterion.benchmark_group(device.to_string());
    for (name, _, setup) in [("copy", 1.0, workloads::copy as Setup)].iter().chain(STANDARD) {
        let mut workload = setup().expect("the workload gives the right result");
        group.throughput(Throughput::BytesDecimal(workload.bytes as u64));
        group.bench_function(*name, |bencher| {
            bencher.iter_custom(|count| workload.time(count).expect("it runs"))
        });
    }
    group.finish();
    criterion.final_summary();
}
