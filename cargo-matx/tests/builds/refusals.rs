//! The words for code that a GPU cannot run, and for a failure of the compiler itself.

use std::fs;
use std::sync::LazyLock;

use crate::project::{Printed, Run, assert_has, checkout, project};

static PRINTED: LazyLock<[Printed; 2]> = LazyLock::new(|| {
    let project = project();
    [("dev", "debug"), ("release", "release")].map(|(profile, folder)| {
        let printed = project.matx(&format!("run --bin refusals --profile {profile}")).succeeds();
        project.keep(&format!("{folder}/refusals"), &format!("refusals-{profile}"));
        printed
    })
});

/// Checks, in dev and release, that the build warns in the words of the error, and that those
/// have `parts` and the line whose comment is `name`.
#[track_caller]
fn check(name: &str, parts: &[&str]) {
    let place = ["src/bin/refusals.rs", "careless/src/lib.rs"].into_iter().find_map(|file| {
        let source = fs::read_to_string(checkout().join("cargo-matx/tests/project").join(file));
        let line =
            source.unwrap().lines().position(|line| line.ends_with(&format!("// {name}")))?;
        Some(format!("{file}:{}", line + 1))
    });
    for printed in &*PRINTED {
        let mut sections = printed.out.split("== ");
        let words =
            sections.find_map(|section| section.strip_prefix(&format!("{name}\n"))).unwrap();
        assert_has(words, &["cannot run on a GPU", "help: ", place.as_ref().unwrap()]);
        assert_has(words, parts);
        assert_has(&printed.err, &[&format!("warning: {}", words.trim_end())]);
    }
}

macro_rules! cases {
    ($($test:ident: $name:literal => $parts:expr;)*) => {$(
        #[test]
        fn $test() {
            check($name, &$parts);
        }
    )*};
}

const HOST_MEMORY: [&str; 3] = ["captured reference, slice or pointer", "write `move`", "`view()`"];
const INDIRECT: [&str; 2] = ["function pointer or `dyn` trait", "generic parameter"];

cases! {
    a_forgotten_move: "forgotten move" => HOST_MEMORY;
    a_captured_reference: "reference" => HOST_MEMORY;
    a_captured_slice: "slice" => HOST_MEMORY;
    a_field_of_self: "field" => HOST_MEMORY;
    an_address_held_as_an_integer: "integer address" => HOST_MEMORY;
    references_in_an_array_in_a_dependency: "in a dependency" => HOST_MEMORY;
    allocation: "allocation" => ["allocates memory", "array of fixed size"];
    input_and_output: "I/O" => ["does I/O", "outside the closure"];
    a_function_pointer: "function pointer" => INDIRECT;
    a_dyn_call: "dyn" => INDIRECT;
    recursion: "recursion" => ["`refusals::ackermann`, which is recursive", "as a loop"];
    a_writable_static_with_its_call_chain: "static" => [
        "writable static `refusals::COUNTER`",
        "which calls `refusals::outer_helper`",
        "which calls `refusals::inner_helper`",
    ];
    a_thread_local: "thread-local" => ["thread-local `refusals::LOCAL", "capture that"];
    a_host_intrinsic: "intrinsic" => ["host intrinsic `llvm.x86.sse42.crc32", "portable code"];
    host_assembly: "assembly" => ["host assembly (`bswap", "portable Rust"];
    a_c_function: "foreign function" => ["`getpid`, which is not Rust code"];
}

#[test]
fn a_crash_in_llvm_is_our_bug_and_its_ir_is_saved() {
    let printed = project().matx("run --bin crash").succeeds();
    assert_has(&printed.err, &["This is a bug in matx", "LLVM ERROR"]);
    assert_has(&printed.out, &["[2, 1]: this expression has no GPU kernel", "other kernel: true"]);
    let saved = printed.err.split("saved in ").nth(1).unwrap().lines().next().unwrap();
    assert_has(&fs::read_to_string(saved).unwrap(), &["define", "nvptx64"]);
}
