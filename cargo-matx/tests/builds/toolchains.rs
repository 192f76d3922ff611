//! Each LLVM and each Rust, and what happens with one that does not work.
//!
//! The ignored tests need what `.ci/run` installs and names in `MATX_TEST_*`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::differential::generate;
use crate::modes::assert_kernels;
use crate::project::{Run, TOOL, assert_has, command, project, script};

pub fn installed(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

/// Makes a command use Rust 1.94, which has LLVM 21.
pub fn on_rust_1_94(command: &mut Command) -> &mut Command {
    let programs = installed("MATX_TEST_RUST_1_94").join("bin");
    command
        .envs(["CARGO", "RUSTC", "RUSTDOC"].map(|name| (name, programs.join(name.to_lowercase()))))
}

/// Builds programs with every kind of kernel, and checks that `llvm` built them.
fn check(llvm: u32, choose: impl Fn(&mut Command) -> &mut Command) {
    let project = project();
    let matx = |words| choose(&mut project.matx(words)).builds_every_kernel();
    assert_has(&matx("doctor").out, &[&format!("ok       LLVM: LLVM {llvm}.")]);
    assert_kernels(&matx("run --release"), true);
    generate(&project, llvm.into());
    for (package, words) in
        [("generated", "run --release -p generated"), ("methods", "run --release -p methods")]
    {
        assert_has(&matx(words).out, &["agree on"]);
        project.keep(&format!("release/{package}"), &format!("{package}-llvm-{llvm}"));
    }
    let refusals = choose(&mut project.matx("run --release --bin refusals")).succeeds();
    assert_has(&refusals.out, &["which calls `refusals::inner_helper` at src/bin/refusals.rs:"]);
}

#[test]
#[ignore = "needs Rust 1.94"]
fn llvm_21() {
    check(21, on_rust_1_94);
}

#[test]
#[ignore = "needs LLVM 23"]
fn llvm_23() {
    check(23, |command| command.env("MATX_LLVM", installed("MATX_TEST_LLVM_23")));
}

/// Later releases default to what these flags choose.
#[test]
#[ignore = "needs a nightly toolchain"]
fn nightly() {
    let project = project();
    let matx = |words: &str| {
        let mut matx = project.matx(&format!(
            "{words} --target-dir target/nightly -Zbuild-dir-new-layout -Zno-embed-metadata"
        ));
        matx.env("RUSTUP_TOOLCHAIN", "nightly").env_remove("CARGO").succeeds()
    };
    assert_kernels(&matx("run"), true);
    assert_eq!(matx("test --doc").out.matches("... ok").count(), 2);
    project.keep("nightly/debug/app", "nightly");
}

/// A project with two programs that do not use matx, and so build at once.
struct Hello(tempfile::TempDir);

impl Hello {
    fn new() -> Hello {
        let folder = tempfile::tempdir().unwrap();
        command(env!("CARGO"), folder.path(), "init --name hello --vcs none").succeeds();
        fs::create_dir(folder.path().join("src/bin")).unwrap();
        fs::write(folder.path().join("src/bin/other.rs"), "fn main() {}").unwrap();
        Hello(folder)
    }

    fn matx(&self, words: &str, variable: &str, file: &Path) -> Command {
        let mut tool = command(TOOL, self.0.path(), &format!("matx {words}"));
        tool.env(variable, file);
        tool
    }

    /// The libLLVM that `doctor` names.
    fn llvm(&self, rustc: &Path) -> PathBuf {
        let printed = self.matx("doctor", "RUSTC", rustc).env_remove("MATX_LLVM").succeeds().out;
        printed
            .split_once(" in ")
            .unwrap()
            .1
            .split_once(" compiled a test kernel")
            .unwrap()
            .0
            .into()
    }

    /// Builds a shared library from C.
    fn library(&self, name: &str, source: &str, needs: Option<&Path>) -> PathBuf {
        fs::write(self.0.path().join("library.c"), source).unwrap();
        let mut cc = command(
            "cc",
            self.0.path(),
            &format!("-shared -fPIC library.c -Wl,--no-as-needed -o {name}"),
        );
        if let Some(needs) = needs {
            cc.arg(needs).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(needs.parent().unwrap());
        }
        cc.succeeds();
        self.0.path().join(name)
    }
}

#[test]
fn of_several_in_a_sysroot_the_llvm_is_the_one_that_rustc_loads() {
    let hello = Hello::new();
    let real = command("rustc", hello.0.path(), "--print=sysroot").succeeds().out;
    let (real, libraries) =
        (Path::new(real.trim_end()).join("lib"), hello.0.path().join("sysroot/lib"));
    fs::create_dir_all(&libraries).unwrap();
    std::os::unix::fs::symlink(real.join("rustlib"), libraries.join("rustlib")).unwrap();
    for name in ["libLLVM.so.19.1", "libLLVM.so.22.1", "libLLVM.so.99.1"] {
        fs::write(libraries.join(name), "").unwrap();
    }
    let rustc =
        script(hello.0.path().join("rustc"), r#"exec rustc --sysroot "${0%/*}/sysroot" "$@""#);
    assert_eq!(hello.llvm(&rustc).parent(), Some(&*real.canonicalize().unwrap()));
}

#[test]
fn a_toolchain_with_no_llvm_builds_for_the_cpu_and_says_so() {
    let hello = Hello::new();
    let rustc = script(hello.0.path().join("rustc"), r#"unset LD_DEBUG; exec rustc "$@""#);
    let printed = hello.matx("run --bin hello", "RUSTC", &rustc).env_remove("MATX_LLVM").succeeds();
    assert_has(&printed.out, &["Hello"]);
    assert_has(
        &printed.err,
        &["building for the CPU only", "loads no libLLVM", "rustup", "MATX_LLVM"],
    );
    let doctor = hello.matx("doctor", "RUSTC", &rustc).env_remove("MATX_LLVM").expecting(false);
    assert_has(&doctor.out, &["missing  LLVM", "rustup"]);
}

#[test]
fn an_untested_llvm_is_used_only_if_it_compiles_the_canary() {
    let hello = Hello::new();
    let real = hello.llvm(Path::new("rustc"));
    let version = |major| {
        format!("void LLVMGetVersion(int *a, int *b, int *c) {{ *a = {major}; *b = *c = 0; }}\n")
    };
    let has_table = || {
        fs::read(hello.0.path().join("target/debug/hello"))
            .unwrap()
            .windows(12)
            .any(|name| name == b"matx_kernels")
    };

    let sound = hello.library("sound.so", &version(99), Some(&real));
    assert_has(
        &hello.matx("doctor", "MATX_LLVM", &sound).succeeds().out,
        &["ok       LLVM: LLVM 99.0.0"],
    );
    for (name, source, words) in [
        ("wrong.so", version(99) + "void LLVMSetFunctionCallConv() {}", "the PTX has no `.entry"),
        ("aborts.so", version(99) + "void LLVMRunPasses() { __builtin_abort(); }", "SIGABRT"),
        ("old.so", version(20), "too old"),
    ] {
        hello.matx("build", "MATX_LLVM", &sound).builds_every_kernel();
        assert!(has_table());
        let unsound = hello.library(name, &source, Some(&real));
        let printed = hello.matx("build", "MATX_LLVM", &unsound).succeeds();
        assert_has(
            &printed.err,
            &[words, "works with LLVM 21 to 23", "Install a newer cargo-matx"],
        );
        assert_eq!(printed.err.matches("building for the CPU only").count(), 1, "{}", printed.err);
        assert!(!has_table());
        assert_has(
            &hello.matx("doctor", "MATX_LLVM", &unsound).expecting(false).out,
            &["missing  LLVM", words],
        );
    }
}

#[test]
fn doctor_does_not_pass_a_gpu_that_gives_wrong_answers() {
    let hello = Hello::new();
    let idle = "cuInit cuDeviceGetName cuDevicePrimaryCtxRetain cuCtxSetCurrent cuModuleLoadData \
                cuModuleGetFunction cuMemAlloc_v2 cuLaunchKernel cuMemcpyDtoH_v2";
    let source =
        idle.split(' ').map(|name| format!("int {name}() {{ return 0; }}\n")).collect::<String>()
            + "int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
           int cuDeviceGet(int *device, int ordinal) { return ordinal; }
           int cuDeviceComputeCapability(int *major, int *minor) { *major = 9; return 0; }";
    hello.library("libcuda.so.1", &source, None);
    let printed = hello.matx("doctor", "LD_LIBRARY_PATH", hello.0.path()).expecting(false);
    assert_has(&printed.out, &["ok       driver", "missing  GPU", "its answers are wrong"]);
}
