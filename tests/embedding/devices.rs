//! Choosing the default device on machines that lack something. Each case is a new process.

use std::process::Command;

use matx::Device;

const CHILD: &str = "MATX_TEST_CHILD";

/// What `Device::global` gives in this environment. The test `name` calls this first.
fn default_device(name: &str, environment: &[(&str, &str)]) -> String {
    if std::env::var_os(CHILD).is_some() {
        let answer = Device::global().map_or_else(|error| error.to_string(), ToString::to_string);
        std::fs::write(std::env::var_os(CHILD).unwrap(), answer).unwrap();
        std::process::exit(0);
    }
    let (answer, mut command) =
        (tempfile::NamedTempFile::new().unwrap(), Command::new(std::env::current_exe().unwrap()));
    command.args([name, "--include-ignored"]).env(CHILD, answer.path()).env_remove("MATX_DEVICE");
    assert!(command.envs(environment.iter().copied()).output().unwrap().status.success());
    std::fs::read_to_string(answer).unwrap()
}

#[test]
fn a_bad_name_is_an_error_and_never_a_fallback() {
    let named = |name| default_device("a_bad_name_is_an_error", &[("MATX_DEVICE", name)]);
    assert_eq!(named(" CPU "), "cpu");
    for name in ["gpu", "cuda:", "cuda:-1"] {
        assert!(named(name).contains("write cpu, cuda or cuda:N"), "{name}");
    }
    assert!(named("cuda:99").starts_with("MATX_DEVICE=cuda:99: "));
}

#[test]
fn no_driver_or_no_visible_gpu_gives_the_cpu_unless_a_gpu_is_asked_for() {
    let (name, hidden) = ("no_driver_or_no_visible_gpu", ("CUDA_VISIBLE_DEVICES", ""));
    assert_eq!(default_device(name, &[hidden]), "cpu");
    let error = default_device(name, &[hidden, ("MATX_DEVICE", "cuda")]);
    assert!(error.contains("no NVIDIA driver") || error.contains("sees no GPU"), "{error}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_stub_driver_gives_the_cpu_unless_a_gpu_is_asked_for() {
    let name = "a_stub_driver_gives_the_cpu";
    default_device(name, &[("MATX_DEVICE", "cpu")]);
    let functions = include_str!("../../src/device/cuda/api.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("    cu")?.split_once('('));
    let functions: Vec<_> =
        functions.map(|(name, _)| format!("int cu{name}() {{ return 34; }}\n")).collect();
    for (count, words) in [(functions.len(), "toolkit's stub"), (1, "has no cuDriverGetVersion")] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("stub.c"), functions[..count].concat()).unwrap();
        let built = Command::new("cc")
            .args(["-shared", "-fPIC", "stub.c", "-o", "libcuda.so.1"])
            .current_dir(&folder)
            .status();
        assert!(built.unwrap().success());
        let path = ("LD_LIBRARY_PATH", folder.path().to_str().unwrap());
        assert_eq!(default_device(name, &[path]), "cpu");
        let error = default_device(name, &[path, ("MATX_DEVICE", "cuda")]);
        assert!(error.contains(words), "{error}");
    }
}
