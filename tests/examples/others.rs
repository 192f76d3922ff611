//! The examples that check their own results.

use std::process::Command;

use crate::{Folder, example};

#[test]
fn each_runs_and_says_what_it_found() {
    for (name, words) in [
        ("black_scholes", "priced with a closure"),
        ("custom_op", "[[1.0 1.0 1.0 1.0]"),
        ("preprocess", "both give the same"),
        ("embed_pipeline", "converted 60 frames"),
    ] {
        assert!(Folder::new().succeeds(name).contains(words), "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_c_program_calls_the_shared_library() {
    let folder = Folder::new();
    std::fs::write(folder.path("main.c"), include_str!("../../examples/c_library/main.c")).unwrap();
    let mut cc = Command::new("cc");
    assert!(
        cc.arg("main.c")
            .arg(example("libc_library.so"))
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    let printed = Command::new(folder.path("a.out")).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8_lossy(&printed),
        format!("1 4 9 on {}\n", matx::Device::global().unwrap())
    );
}
