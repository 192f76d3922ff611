//! The library's behaviour. Each test runs on the default device, which `MATX_DEVICE` chooses, and
//! is compared with plain Rust on the host.

mod assignment;
mod camera;
mod color;
mod compaction;
mod complex;
mod failure;
mod files;
mod filters;
mod formulas;
mod functions;
mod generators;
mod generic;
mod graphs;
mod kernels;
mod language;
mod large;
mod mappings;
mod model;
mod npy;
mod pictures;
mod printing;
mod ragged;
mod reductions;
mod sampling;
mod schedules;
mod search;
mod soundness;
mod stages;
mod support;
mod textures;
mod views;
mod windows;
