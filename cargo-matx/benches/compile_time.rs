//! What device code adds to a build: `cargo bench -p cargo-matx`.
//!
//! It times a rebuild after editing the closure of the `yuyv_to_rgb` example, and then programs
//! with more and more closures.

#[path = "../tests/builds/generator.rs"]
mod generator;
#[allow(dead_code)]
#[path = "../tests/builds/project.rs"]
mod project;

use std::fs;
use std::process::Command;
use std::time::Instant;

use project::{Project, Run, checkout};

fn seconds(mut command: Command) -> f64 {
    let start = Instant::now();
    command.succeeds();
    start.elapsed().as_secs_f64()
}

/// The median time of the plain build and of ours, after each edit that `write` makes.
fn rebuilds(project: &Project, words: &str, edits: usize, write: impl Fn(usize)) -> [f64; 2] {
    [Project::cargo, Project::matx].map(|tool| {
        let mut times: Vec<f64> = (0..=edits)
            .map(|edit| {
                write(edit);
                seconds(tool(project, words))
            })
            .skip(1)
            .collect();
        times.sort_by(f64::total_cmp);
        times[edits / 2]
    })
}

fn main() {
    let project = project::project();
    let example = |name: &str| fs::read_to_string(checkout().join("examples").join(name)).unwrap();
    let needs = "[dev-dependencies]\nanyhow = \"1\"\ntempfile = \"3\"\n\
                 matx-rs = { workspace = true, features = [\"image\", \"npy\"] }\n\
                 clap = { version = \"4\", features = [\"derive\"] }\n\
                 image = { version = \"0.25\", default-features = false, features = [\"png\"] }\n";
    project.edit("Cargo.toml", "[[bench]]", &format!("{needs}[[bench]]"));
    project.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
    project.write("examples/support/mod.rs", &example("support/mod.rs"));
    for profile in ["dev", "release"] {
        let source = example("yuyv_to_rgb.rs");
        assert!(source.contains("+ 0.5;"));
        let edit = |k| {
            project.write(
                "examples/yuyv.rs",
                &source.replace("+ 0.5;", &format!("+ 0.5{k}{};", std::process::id())),
            )
        };
        let [plain, ours] =
            rebuilds(&project, &format!("build --example yuyv --profile {profile}"), 5, edit);
        println!(
            "edit, {profile}: {ours:.2} s, against {plain:.2} s plain: {:.2} times",
            ours / plain
        );
    }
    for closures in [50, 100, 200] {
        let source = generator::program(1, closures);
        project.write("generated/src/main.rs", &source);
        project.matx("build -p generated").succeeds();
        // Only the kernels are compiled again: the host code is unchanged, and the cache is gone.
        let relink = |k| {
            let _ = fs::remove_dir_all(project.root.join("target/debug/matx"));
            project.write("generated/src/main.rs", &format!("{source}// {k}\n"));
        };
        let [plain, ours] = rebuilds(&project, "build -p generated", 1, relink);
        let each = 1e3 * (ours - plain) / closures as f64;
        println!("{closures} closures: {:.1} s for device code, {each:.0} ms each", ours - plain);
    }
}
