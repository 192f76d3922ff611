//! Each way of building, and each kind of target, has its kernels.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::project::{FAT_LTO, Printed, Run, assert_has, command, project};

#[track_caller]
fn assert_kernels(printed: &Printed, present: bool) {
    let lines = [
        "own kernel",
        "calls a dependency",
        "in a dependency",
        "half floats",
        "one function twice",
    ];
    for line in lines {
        assert_has(&printed.out, &[&format!("{line}: {present}")]);
    }
}

#[track_caller]
fn check_release(name: &str, settings: &[(&str, &str)]) -> Printed {
    let project = project();
    let printed = project.matx("run --release").envs(settings.iter().copied()).succeeds();
    assert_kernels(&printed, true);
    assert!(!printed.err.contains("warning"), "{}", printed.err);
    project.keep("release/app", name);
    printed
}

#[test]
fn dev_in_a_path_with_spaces() {
    let project = project();
    assert!(project.root.to_string_lossy().contains(' '));
    assert_kernels(&project.matx("run").succeeds(), true);
    project.keep("debug/app", "dev");
}

#[test]
fn dev_with_an_optimised_dependency() {
    let run = "run --config profile.dev.package.upstream.opt-level=1";
    assert_kernels(&project().matx(run).succeeds(), true);
}

#[test]
fn release() {
    check_release("release", &[]);
}

#[test]
fn fat_lto_with_aborting_panics() {
    check_release("fat-lto", &FAT_LTO);
}

#[test]
fn thin_lto_optimised_for_size_and_stripped() {
    let settings = [
        ("CARGO_PROFILE_RELEASE_LTO", "thin"),
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "z"),
        ("CARGO_PROFILE_RELEASE_STRIP", "symbols"),
    ];
    check_release("thin-lto", &settings);
}

#[test]
fn native_code_with_the_users_flags_and_wrapper() {
    let wrapper = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a wrapper");
    let script =
        "#!/bin/sh\ncase \"$*\" in *'--crate-name app '*) echo wrapped >&2;; esac\nexec \"$@\"\n";
    fs::write(&wrapper, script).unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = [
        ("RUSTFLAGS", "-Ctarget-cpu=native --cfg user_flag"),
        ("RUSTC_WRAPPER", wrapper.to_str().unwrap()),
    ];
    let printed = check_release("native", &settings);
    assert_has(&printed.out, &["user flag true"]);
    assert_has(&printed.err, &["wrapped"]);
}

#[test]
#[ignore = "needs a nightly toolchain"]
fn nightly() {
    let project = project();
    let mut run = project.matx("run --target-dir target/nightly");
    assert_kernels(&run.env("RUSTUP_TOOLCHAIN", "nightly").env_remove("CARGO").succeeds(), true);
    let mut doctests = project.matx("test --doc --target-dir target/nightly");
    assert_eq!(
        doctests
            .env("RUSTUP_TOOLCHAIN", "nightly")
            .env_remove("CARGO")
            .succeeds()
            .out
            .matches("... ok")
            .count(),
        2
    );
    project.keep("nightly/debug/app", "nightly");
}

#[test]
fn an_edited_constant_reaches_the_kernel() {
    let project = project();
    project.matx("run").succeeds();
    project.edit("src/main.rs", "123_451", "123_457");
    let printed = project.matx("run").succeeds();
    assert_has(&printed.out, &["own kernel: true", "offset 123457"]);

    // The program's own code is the same, and only the function that it calls has changed.
    project.edit("upstream/src/lib.rs", "770_001", "770_003");
    let printed = project.matx("run").succeeds();
    assert_has(&printed.out, &["calls a dependency: false", "in a dependency: true"]);
}

#[test]
fn switching_between_plain_and_device_builds() {
    let project = project();
    for _ in 0..2 {
        assert_kernels(&project.matx("run").succeeds(), true);
        assert_kernels(&project.cargo("run").env("MATX_DEVICE", "cpu").succeeds(), false);
    }
    project.keep("debug/app", "plain");
}

#[test]
fn tests_benches_and_doctests() {
    let project = project();
    assert_has(&project.matx("test --test check").succeeds().out, &["1 passed"]);
    let bench = project.matx("bench --profile dev --bench speed").succeeds();
    assert_has(&bench.out, &["bench kernel: true"]);
    assert_eq!(project.matx("test --doc").succeeds().out.matches("... ok").count(), 2);
}

#[test]
fn shared_and_static_libraries() {
    let project = project();
    project.matx("build -p clib").succeeds();
    for (library, program) in [("libclib.so", "shared"), ("libclib.a", "static")] {
        let words = format!("clib/main.c target/debug/{library} -lm -o target/{program}");
        command("cc", &project.root, &words).succeeds();
        command(project.root.join("target").join(program).to_str().unwrap(), &project.root, "")
            .succeeds();
    }
    project.keep("static", "static");
}

#[test]
fn no_temporaries_are_left() {
    fn files(folder: &Path) -> Vec<PathBuf> {
        let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
    }
    let project = project();
    let scratch = tempfile::tempdir().unwrap();
    project.edit("src/main.rs", "123_451", "123_459");
    project.matx("run").env("TMPDIR", scratch.path()).succeeds();
    project.matx("test --doc").env("TMPDIR", scratch.path()).succeeds();
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0, "{:?}", files(scratch.path()));
    let outputs = files(&project.root.join("target/debug/deps"));
    let is_litter = |path: &&PathBuf| path.extension().is_some_and(|end| end == "bc" || end == "o");
    assert_eq!(outputs.iter().find(is_litter), None);
    assert!(outputs.iter().all(|path| path.parent().unwrap().ends_with("deps")));
}

#[test]
fn a_toolchain_with_no_llvm_builds_for_the_cpu_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let rustc = folder.path().join("rustc");
    let script = "#!/bin/sh\ncase \"$1\" in --print=sysroot) echo /opt/rust; echo x86_64-unknown-linux-gnu;;\n\
                  *) exec rustc \"$@\";; esac\n";
    fs::write(&rustc, script).unwrap();
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    let tool = |words| {
        let mut tool = command(crate::project::TOOL, folder.path(), words);
        tool.env("RUSTC", &rustc);
        tool
    };
    command(env!("CARGO"), folder.path(), "init --name hello --vcs none").succeeds();
    let printed = tool("matx run").succeeds();
    assert_has(&printed.out, &["Hello"]);
    assert_has(&printed.err, &["building for the CPU only", "/opt/rust has no libLLVM", "rustup"]);
    assert_has(&tool("matx doctor").expecting(false).out, &["missing  LLVM", "rustup"]);
}
