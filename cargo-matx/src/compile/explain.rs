//! Words for a refusal: what, where, through which calls, and what to do.

use std::fmt::Write;

use super::names;
use super::validate::{Cause, Problem};
use crate::llvm::Frame;

const OURS: &[&str] = &["matx::", "matx_core::", "matx_gpu_kernels::"];

/// The most frames shown of one call chain.
const MAX_FRAMES: usize = 8;

/// What the code does, and the remedy.
fn words(cause: &Cause) -> (String, &'static str) {
    let outside = "do that outside the closure, and capture the result by value";
    match cause {
        Cause::HostPointer => (
            "reads host memory through a captured reference, slice or pointer".into(),
            "write `move` before the closure and capture values: copy fields and small arrays into \
             locals first, and put larger data in a tensor and capture its `view()`",
        ),
        Cause::IndirectCall => (
            "calls through a function pointer or `dyn` trait".into(),
            "call the function by name, take it as a generic parameter, or `match` on an enum",
        ),
        Cause::Recursion(path) => {
            (format!("calls `{path}`, which is recursive"), "write it as a loop")
        }
        Cause::Allocation => (
            "allocates memory".into(),
            "use an array of fixed size instead of `Vec`, `Box` or `String`, and `sort_unstable` instead of `sort`",
        ),
        Cause::Formatting => ("formats text".into(), outside),
        Cause::HostService(path) => {
            (format!("does I/O or uses the operating system, through `{path}`"), outside)
        }
        Cause::ForeignFunction(path) => (
            format!("calls `{path}`, which is not Rust code that `cargo matx` has built"),
            "use a Rust version of it",
        ),
        Cause::WritableStatic(path) => (
            format!("uses the writable static `{path}`"),
            "read it into a local and capture that, or make it a `const`",
        ),
        Cause::ThreadLocal(path) => {
            (format!("uses the thread-local `{path}`"), "read it into a local and capture that")
        }
        Cause::Intrinsic(name) => (
            format!("uses the host intrinsic `{name}`"),
            "use portable code, such as a crate's scalar types or its feature that turns SIMD off",
        ),
        Cause::QuadFloat => ("computes with `f128`".into(), "use `f64`"),
        Cause::Assembly(text) => (format!("uses host assembly (`{text}`)"), "use portable Rust"),
    }
}

/// The frames from the user's outermost one on, without our own.
fn chain(problem: &Problem) -> Vec<Frame> {
    let frames =
        problem.at.frames().into_iter().filter(|frame| !names::is_in(&frame.function, OURS));
    frames.skip_while(|frame| names::is_in(&frame.function, names::STANDARD)).collect()
}

/// Every problem of the kernel called `name`, each once.
pub fn explain(problems: &[Problem], name: &str) -> String {
    let mut found: Vec<_> =
        problems.iter().map(|problem| (&problem.cause, chain(problem))).collect();
    // Optimising loses some lines, and moves some instructions out of the function that they were in.
    let is_placed = |chain: &[Frame]| chain.first().is_some_and(|frame| frame.line > 0);
    let placed: Vec<_> =
        found.iter().filter(|(_, chain)| is_placed(chain)).map(|entry| entry.0).collect();
    found.retain(|(cause, chain)| is_placed(chain) || !placed.contains(cause));
    // Reading a `dyn` value's table, or what was allocated, follows from the problem that is named.
    if found.iter().any(|(cause, _)| {
        matches!(cause, Cause::IndirectCall | Cause::ThreadLocal(_) | Cause::WritableStatic(_))
    }) {
        found.retain(|(cause, _)| **cause != Cause::HostPointer);
    }
    let line = |chain: &[Frame]| chain.first().map(|frame| (frame.file.clone(), frame.line));
    found.sort_by_key(|(cause, chain)| {
        (line(chain), words(cause).0, chain.first().map(|frame| frame.column))
    });
    found.dedup_by(|a, b| a.0 == b.0 && line(&a.1) == line(&b.1));

    let mut text = String::from("this expression cannot run on a GPU");
    // Writing to a string cannot fail.
    let mut say = |words: std::fmt::Arguments| _ = text.write_fmt(words);
    for (cause, chain) in &found {
        let (what, remedy) = words(cause);
        say(format_args!("\n  it {what}"));
        match chain.first() {
            Some(Frame { file, line, column, .. }) => {
                say(format_args!("\n    --> {file}:{line}:{column}"))
            }
            None => say(format_args!("\n    --> somewhere in {name}")),
        }
        for (depth, Frame { function, file, line, .. }) in chain.iter().take(MAX_FRAMES).enumerate()
        {
            say(format_args!(
                "\n      {} `{function}` at {file}:{line}",
                if depth == 0 { "in" } else { "which calls" }
            ));
        }
        say(format_args!("\n    help: {remedy}"));
    }
    text + "\n  It still runs on the CPU. On a GPU, running it returns this error."
}
