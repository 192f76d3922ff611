//! Building for `aarch64-unknown-linux-gnu`, across from x86-64. The programs run under qemu.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

use matx_abi::{Kernel, Variant};
use object::{Object, ObjectSection};

use crate::differential::generate;
use crate::modes::assert_kernels;
use crate::project::{Project, Run, assert_has, command, project};
use crate::toolchains::on_rust_1_94;

const ARM: &str = "aarch64-unknown-linux-gnu";

fn for_arm(project: &Project, words: &str) -> std::process::Command {
    let mut matx = project.matx(&format!("{words} --release --target {ARM}"));
    on_rust_1_94(&mut matx).envs([
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"),
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
        ("MATX_DEVICE", "cpu"),
    ]);
    matx
}

#[test]
#[ignore = "needs Rust 1.94 for Arm, a cross linker and qemu"]
fn programs_doctests_and_static_libraries() {
    let project = project();
    assert_kernels(&for_arm(&project, "run").builds_every_kernel(), true);
    assert_eq!(for_arm(&project, "test --doc").succeeds().out.matches("... ok").count(), 2);
    for_arm(&project, "build -p clib").builds_every_kernel();
    let words = format!("clib/main.c target/{ARM}/release/libclib.a -lm -o target/arm");
    command("aarch64-linux-gnu-gcc", &project.root, &words).succeeds();
    command("qemu-aarch64", &project.root, "-L /usr/aarch64-linux-gnu target/arm")
        .env("MATX_DEVICE", "cpu")
        .succeeds();
}

/// Types have the same layout on both targets, so an x86-64 program can run the kernels made for Arm.
#[test]
#[ignore = "needs Rust 1.94 for Arm, a cross linker and qemu"]
fn its_kernels_run_in_an_x86_program() {
    let project = project();
    // The same programs as for LLVM 21.
    generate(&project, 21);
    for package in ["generated", "methods"] {
        // Jetson Orin's processor, for which `half` uses assembly.
        let mut run = for_arm(&project, &format!("run -p {package}"));
        run.env("RUSTFLAGS", "-Ctarget-cpu=cortex-a78ae");
        assert_has(&run.builds_every_kernel().out, &["agree on"]);
        on_rust_1_94(&mut project.matx(&format!("build --release -p {package}")))
            .builds_every_kernel();
        let read = |folder: &str| {
            fs::read(project.root.join("target").join(folder).join(package)).unwrap()
        };
        let kept = project.keep(&format!("release/{package}"), &format!("{package}-arm"));
        fs::write(&kept, transplanted(&read(&format!("{ARM}/release")), read("release"))).unwrap();
        assert_has(
            &command(kept.to_str().unwrap(), &project.root, "").succeeds().out,
            &["agree on"],
        );
    }
}

fn table(program: &[u8]) -> Range<usize> {
    let file = object::File::parse(program).unwrap();
    let (start, len) = file.section_by_name(matx_abi::SECTION).unwrap().file_range().unwrap();
    start as usize..(start + len) as usize
}

/// `host` with the kernels of `donor`. Their keys differ, so they are paired by name.
fn transplanted(donor: &[u8], mut host: Vec<u8>) -> Vec<u8> {
    let (place, mut new) = (table(&host), Vec::new());
    let own = matx_abi::decode(&host[place.clone()]).unwrap();
    let mut keys: HashMap<_, _> = own.iter().map(|kernel| (kernel.name, kernel.key)).collect();
    assert_eq!(keys.len(), own.len(), "two kernels have one name");
    for kernel in matx_abi::decode(&donor[table(donor)]).unwrap() {
        // A kernel that panics reports its key. Dropping the indentation makes room.
        let key = keys.remove(kernel.name).expect(kernel.name);
        let [old, own] = [kernel.key, key].map(|key| (key as i64).to_string());
        let texts: Vec<_> = kernel
            .variants
            .iter()
            .map(|variant| {
                variant.ptx.replace(&old, &own).replace("\n\t", "\n").replace(" \t", " ")
            })
            .collect();
        let variants = kernel
            .variants
            .iter()
            .zip(&texts)
            .map(|(variant, ptx)| Variant { guards: variant.guards.clone(), ptx });
        let variants = variants.collect();
        matx_abi::encode(&Kernel { key, variants, ..kernel }, &mut new);
    }
    assert!(keys.is_empty() && new.len() <= place.len());
    new.resize(place.len(), 0);
    host[place].copy_from_slice(&new);
    host
}
