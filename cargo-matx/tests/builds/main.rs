//! `cargo matx` in a user's project. The project is a copy of `tests/project`, under `target/tmp`.
//!
//! Its programs check their results on the default device, so those built here can be taken to a
//! machine with a GPU and run with `MATX_DEVICE=cuda`. They are kept in `target/tmp/programs`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod arm;
mod commands;
mod differential;
mod generator;
mod installed;
mod language;
mod modes;
mod project;
mod refusals;
mod toolchains;
