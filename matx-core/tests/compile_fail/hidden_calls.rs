use matx::engine::{fault, frozen};

fn main() {
    matx::marker!(ordered "nvvm.exit", 0);
    frozen(std::mem::MaybeUninit::uninit());
    fault::bad_take(0, 0, None);
}
