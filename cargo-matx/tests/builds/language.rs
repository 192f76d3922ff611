//! Any pure Rust has a kernel: the methods of `core`, LLVM's intrinsics, and long expressions.

use crate::project::{Run, assert_has, project, script};

fn check_methods(name: &str, profile: &str, flags: &str, runs_here: bool) {
    let project = project();
    let verb = if runs_here { "run" } else { "build" };
    let mut matx = project.matx(&format!("{verb} -p methods --profile {profile}"));
    // With a target named, build scripts do not get the flags, and so run on any processor.
    let target = if flags.is_empty() { "" } else { "x86_64-unknown-linux-gnu" };
    let printed = matx
        .args((!flags.is_empty()).then(|| format!("--target={target}")))
        .env("RUSTFLAGS", flags)
        .builds_every_kernel();
    assert_eq!(printed.out.contains("all agree"), runs_here);
    let folder = if profile == "dev" { "debug" } else { profile };
    project.keep(&format!("./{target}/{folder}/methods"), &format!("methods-{name}"));
}

#[test]
fn methods_of_core_in_dev() {
    check_methods("dev", "dev", "", true);
}

#[test]
#[ignore = "takes minutes"]
fn methods_of_core_for_each_level_of_x86_64() {
    check_methods("baseline", "release", "", true);
    check_methods("v3", "release", "-Ctarget-cpu=x86-64-v3", is_x86_feature_detected!("avx2"));
    check_methods("v4", "release", "-Ctarget-cpu=x86-64-v4", is_x86_feature_detected!("avx512vl"));
}

#[test]
fn intrinsics_of_unstable_features() {
    let project = project();
    // For Cargo itself, the variable would have every dependency built again.
    let unlock =
        r#"case "$*" in *'--crate-name intrinsics '*) export RUSTC_BOOTSTRAP=1;; esac; exec "$@""#;
    let mut run = project.matx("run -p intrinsics");
    let printed = run.env("RUSTC_WRAPPER", script(project.root.join("unlock"), unlock)).succeeds();
    assert_has(
        &printed.out,
        &["computes with `f128`", "intrinsics/src/main.rs:", "use `f64`", "all agree"],
    );
    project.keep("debug/intrinsics", "intrinsics");
}

#[test]
#[ignore = "takes minutes"]
fn a_hundred_operations_build_in_both_profiles() {
    let project = project();
    for (profile, folder) in [("dev", "debug"), ("release", "release")] {
        let printed =
            project.matx(&format!("run -p long --profile {profile}")).builds_every_kernel();
        assert_has(&printed.out, &["all agree"]);
        project.keep(&format!("{folder}/long"), &format!("long-{profile}"));
    }
}
