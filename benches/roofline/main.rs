//! Every workload as a fraction of the device's copy bandwidth, measured in the same run.

mod launch;
mod rust_peers;
#[path = "../workloads/mod.rs"]
mod workloads;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use serde_json::json;
use workloads::{CLIFFS, STANDARD};

/// Runs and checks each workload on the default device, and prints a table.
#[derive(Parser)]
struct Options {
    /// Run only these workloads
    names: Vec<String>,
    /// Also run other shapes, layouts and types
    #[arg(long)]
    cliffs: bool,
    /// Write the device, the fractions and the launch ratio
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the bytes of each workload and the seconds of each program, for benches/peers
    #[arg(long, value_name = "FILE")]
    times: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let (options, device) = (Options::parse(), matx::Device::global()?);
    let mut copy = workloads::copy()?;
    let peak = copy.bytes as f64 / copy.seconds()?;
    drop(copy);
    println!("{device}: a copy moves {:.0} GB/s\n", peak / 1e9);
    println!(
        "{:28}{:>12}{:>8}{:>9}  {}",
        "workload",
        "µs",
        "GB/s",
        "of copy",
        if device.is_gpu() { "target" } else { "" }
    );

    let standard = STANDARD
        .iter()
        .map(|&(name, target, setup)| (name, (target > 0.0).then_some(target), setup));
    let cliffs = CLIFFS.iter().filter(|_| options.cliffs).map(|&(name, setup)| (name, None, setup));
    let is_chosen =
        |name: &str| options.names.is_empty() || options.names.iter().any(|chosen| chosen == name);
    let (mut fractions, mut times) = (BTreeMap::new(), Vec::new());
    for (name, target, setup) in standard.chain(cliffs).filter(|entry| is_chosen(entry.0)) {
        let mut workload = setup().with_context(|| format!("{name} failed its check"))?;
        let (bytes, seconds) = (workload.bytes as f64, workload.seconds()?);
        drop(workload);
        let (fraction, mut programs) =
            (bytes / seconds / peak, BTreeMap::from([("matx", seconds)]));
        print!("{name:28}{:12.1}{:8.0}{fraction:9.3}", seconds * 1e6, bytes / seconds / 1e9);
        if !device.is_gpu() {
            for (peer, mut workload) in rust_peers::of(name) {
                let theirs = *programs.entry(peer).or_insert(workload.seconds()?);
                print!("  {:.2} times {peer}", theirs / seconds);
            }
        } else if let Some(target) = target {
            print!("{target:8.3}{}", if fraction < target { "  missed" } else { "" });
        }
        println!();
        fractions.insert(name, fraction);
        times.push(json!({ "name": name, "bytes": bytes, "seconds": programs }));
    }

    let launch_ratio = device.is_gpu().then(|| launch::ratio(device)).transpose()?;
    let reports = [
        (
            options.json,
            json!({ "device": device.to_string(), "fractions": fractions, "launch_ratio": launch_ratio }),
        ),
        (options.times, json!({ "device": device.to_string(), "copy": peak, "workloads": times })),
    ];
    for (path, report) in reports {
        path.map(|path| std::fs::write(path, format!("{report:#}\n"))).transpose()?;
    }
    Ok(())
}
