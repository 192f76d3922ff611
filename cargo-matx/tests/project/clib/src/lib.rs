#[unsafe(no_mangle)]
pub extern "C" fn has_kernels() -> bool {
    upstream::check(880_003, |x| x ^ 880_003) && upstream::has_own_kernel()
}
