//! Each way of building, and each kind of target, has its kernels.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::project::{FAT_LTO, Printed, Run, assert_has, command, project, script};

#[track_caller]
pub fn assert_kernels(printed: &Printed, present: bool) {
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
    let printed =
        project.matx("run --release").envs(settings.iter().copied()).builds_every_kernel();
    assert_kernels(&printed, true);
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
    let code = r#"case "$*" in *'--crate-name app '*) echo wrapped >&2;; esac; exec "$@""#;
    let wrapper = script(Path::new(env!("CARGO_TARGET_TMPDIR")).join("a wrapper"), code);
    let settings = [
        ("RUSTFLAGS", "-Ctarget-cpu=native --cfg user_flag"),
        ("RUSTC_WRAPPER", wrapper.to_str().unwrap()),
    ];
    let printed = check_release("native", &settings);
    assert_has(&printed.out, &["user flag true"]);
    assert_has(&printed.err, &["wrapped"]);
}

/// The mangling is the default from Rust 1.97 on. The other flags change what is linked.
#[test]
fn coverage_with_v0_symbols_and_a_shared_standard_library() {
    let project = project();
    let flags =
        "-Cinstrument-coverage -Csymbol-mangling-version=v0 -Cprefer-dynamic -Cembed-bitcode=no";
    // Build scripts write a profile too, and each runs in its own package's folder.
    let profile = project.root.join("target/coverage.profraw");
    let settings = [("RUSTFLAGS", flags), ("LLVM_PROFILE_FILE", profile.to_str().unwrap())];
    // The dependency's counters come optimised, and the program's do not.
    let mut run = project.matx("run --config profile.dev.package.upstream.opt-level=2");
    assert_kernels(&run.envs(settings).builds_every_kernel(), true);
    assert!(fs::metadata(&profile).unwrap().len() > 0);
}

#[test]
#[ignore = "needs sccache"]
fn a_static_library_built_twice_through_sccache() {
    let (project, cache) = (project(), tempfile::tempdir().unwrap());
    let sccache = crate::toolchains::installed("MATX_TEST_SCCACHE");
    let settings = [
        ("RUSTC_WRAPPER", sccache.clone()),
        ("SCCACHE_DIR", cache.path().join("cache")),
        ("SCCACHE_SERVER_UDS", cache.path().join("socket")),
        ("SCCACHE_IDLE_TIMEOUT", "60".into()),
    ];
    // sccache stores nothing that is linked.
    project.edit("clib/Cargo.toml", "\"cdylib\", ", "");
    let kernels = [(); 2].map(|()| {
        for source in ["upstream/src/lib.rs", "clib/src/lib.rs"] {
            fs::File::open(project.root.join(source))
                .unwrap()
                .set_modified(SystemTime::now())
                .unwrap();
        }
        project.matx("ptx --release -p clib").envs(settings.clone()).builds_every_kernel().out
    });
    let ask = |words| {
        command(sccache.to_str().unwrap(), &project.root, words).envs(settings.clone()).succeeds()
    };
    let statistics: serde_json::Value =
        serde_json::from_str(&ask("--show-stats --stats-format json").out).unwrap();
    ask("--stop-server");
    assert_eq!(
        statistics["stats"]["cache_hits"]["counts"]["Rust"], 1,
        "the dependency comes from the cache"
    );
    assert_has(&kernels[0], &["880003", "770001"]);
    assert!(kernels[0] == kernels[1]);
}

#[test]
fn a_wrapper_that_loses_the_bitcode_fails_the_build() {
    let project = project();
    let wrapper = script(project.root.join("lossy"), r#"exec "$@" -Csave-temps=no"#);
    project.matx("build --release --bin app").succeeds();
    project.edit("src/main.rs", "123_451", "123_461");
    project.edit("clib/src/lib.rs", "880_003", "880_009");
    project.edit("clib/Cargo.toml", "\"cdylib\", ", "");
    for words in ["build --release --bin app", "build --release -p clib"] {
        let printed = project.matx(words).env("RUSTC_WRAPPER", &wrapper).expecting(false);
        assert_has(&printed.err, &["has expressions, but its bitcode is missing"]);
    }
}

/// Such a build reuses objects, for which rustc has only the bitcode that it tuned to the host.
#[test]
fn an_incremental_optimised_build_takes_the_same_kernels_from_the_cache() {
    let project = project();
    let kernels = || {
        project
            .matx("ptx --bin app --config profile.dev.package.app.opt-level=3")
            .builds_every_kernel()
            .out
    };
    let cached = || project.root.join("target/debug/matx").read_dir().unwrap().count();
    let before = (kernels(), cached());
    project.edit("src/main.rs", "offset {OFFSET}", "the offset is {OFFSET}");
    assert!((kernels(), cached()) == before);
}

#[test]
fn an_installed_program() {
    let project = project();
    project
        .matx("install --debug --path . --bin app --root target/root --locked --force")
        .succeeds();
    let program = project.root.join("target/root/bin/app");
    assert_kernels(&command(program.to_str().unwrap(), &project.root, "").succeeds(), true);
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
            .env("LD_LIBRARY_PATH", "target/debug")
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
