//! Generated closures give the same bits in a kernel as in a plain loop. Without a GPU, this checks
//! that each compiles to a kernel.

use crate::generator;
use crate::project::{FAT_LTO, Run, assert_has, project};

const CLOSURES: usize = 300;

fn check(name: &str, profile: &str, settings: &[(&str, &str)]) {
    let project = project();
    project.write("src/bin/differential.rs", &generator::program(CLOSURES, 10));
    let mut run = project.matx(&format!("run --bin differential --profile {profile}"));
    let printed = run.envs(settings.iter().copied()).succeeds();
    assert_has(&printed.out, &[&format!("{CLOSURES} closures agree")]);
    let folder = if profile == "dev" { "debug" } else { profile };
    project.keep(&format!("{folder}/differential"), &format!("differential-{name}"));
}

#[test]
fn dev() {
    check("dev", "dev", &[]);
}

#[test]
fn release() {
    check("release", "release", &[]);
}

#[test]
fn fat_lto() {
    check("fat-lto", "release", &FAT_LTO);
}
