/// Its shuffle could make a `bool` of any byte.
#[derive(Clone, Copy)]
struct Liar;

impl matx_gpu_kernels::intrinsics::Thread for Liar {
    fn thread_idx_x(self) -> usize { 0 }
    fn block_idx_x(self) -> usize { 0 }
    fn sync_threads(self) {}
    fn warp_shuffle_idx(self, _: u32, _: usize) -> u32 { 7 }
    fn warp_vote_ballot(self, _: bool) -> u32 { !0 }
    fn shared<T>(self, _: usize) -> *mut T { std::ptr::null_mut() }
}

fn main() {}
