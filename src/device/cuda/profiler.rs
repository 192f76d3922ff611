//! NVTX ranges, which name our launches in a profiler's timeline.

/// Runs `work` in a range named after the kernel with this type name, if a profiler is attached.
#[cfg(feature = "nvtx")]
pub(super) fn range<T>(kernel: &str, work: impl FnOnce() -> T) -> T {
    use std::sync::LazyLock;

    // NVTX finds a profiler by this variable. Asking first saves formatting a name for nobody.
    static ATTACHED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("NVTX_INJECTION64_PATH").is_some());
    let _range =
        ATTACHED.then(|| nvtx::range!("matx {}", matx_core::engine::without_paths(kernel)));
    work()
}

#[cfg(not(feature = "nvtx"))]
pub(super) fn range<T>(_: &str, work: impl FnOnce() -> T) -> T {
    work()
}
