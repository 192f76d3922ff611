//! Taking part in a Cargo build: as the wrapper around rustc, and as the linker of final artifacts.

mod invocation;
pub mod linker;
mod litter;
mod staticlib;
pub mod wrapper;

/// The wrapper that was configured before ours, such as sccache.
pub const INNER_WRAPPER: &str = "MATX_RUSTC_WRAPPER";

/// The linker that ours hands over to. Without it, that is `cc`.
pub const INNER_LINKER: &str = "MATX_LINKER";

/// The file in which the linker leaves warnings for the wrapper, since rustc hides its output.
const REPORT: &str = "MATX_REPORT";

/// The flag that tells every crate that the program will have device code.
const DEVICE_CODE_CFG: [&str; 2] = ["--cfg=matx_device_code", "--check-cfg=cfg(matx_device_code)"];

/// What makes rustc keep a final artifact's bitcode, with source lines, and hand it to `linker`.
pub fn rustdoc_flags(linker: &str) -> Vec<String> {
    // Given `-Csave-temps` itself, rustdoc never removes its temporary folders. It hands flags to
    // rustc in a file with one a line, so there the second line is a flag of its own.
    let save_temps = "-Cmetadata=matx\n-Csave-temps";
    // Merged doctests are a library, which a small runner links, so they embed their bitcode.
    let flags = [save_temps, "-Cembed-bitcode=yes", "-Cdebuginfo=line-tables-only"];
    flags.into_iter().map(String::from).chain([format!("-Clinker={linker}")]).collect()
}

/// Where compiled kernels are kept: beside `deps`, for a file in there or in `examples`.
fn cache_beside(artifact: &std::path::Path) -> std::path::PathBuf {
    artifact.ancestors().nth(2).unwrap_or(artifact).join("matx")
}
