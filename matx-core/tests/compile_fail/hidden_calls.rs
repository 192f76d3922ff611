use matx_core::engine::{fault, frozen};

fn main() {
    matx_core::marker!(ordered "nvvm.exit", 0);
    frozen(std::mem::MaybeUninit::uninit());
    fault::bad_take(0, 0, None);
}
