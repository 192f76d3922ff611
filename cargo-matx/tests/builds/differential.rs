//! Generated closures give the same bits in a kernel as in a plain loop. Without a GPU, this checks
//! that each compiles to a kernel.
//!
//! `MATX_TEST_SEED` and `MATX_TEST_CLOSURES` choose other and larger programs.

use crate::generator;
use crate::project::{FAT_LTO, Project, Run, assert_has, project};

/// Writes the program. Each way of building takes another `salt`, and so has other closures.
pub fn generate(project: &Project, salt: u64) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (seed, closures) = (setting("MATX_TEST_SEED", 7), setting("MATX_TEST_CLOSURES", 100));
    project
        .write("generated/src/main.rs", &generator::program(seed * 100 + salt, closures as usize));
}

fn check(name: &str, salt: u64, profile: &str, settings: &[(&str, &str)]) {
    let project = project();
    generate(&project, salt);
    let mut run = project.matx(&format!("run -p generated --profile {profile}"));
    assert_has(&run.envs(settings.iter().copied()).builds_every_kernel().out, &["closures agree"]);
    let folder = if profile == "dev" { "debug" } else { profile };
    project.keep(&format!("{folder}/generated"), &format!("differential-{name}"));
}

#[test]
fn dev() {
    check("dev", 0, "dev", &[]);
}

#[test]
fn release() {
    check("release", 1, "release", &[]);
}

#[test]
fn fat_lto() {
    check("fat-lto", 2, "release", &FAT_LTO);
}
