//! LLVM's PTX printer aborts on constants that point to each other.

struct Link(u32, [&'static Link; 2]);

static FIRST: Link = Link(1, [&SECOND; 2]);
static SECOND: Link = Link(2, [&FIRST; 2]);

fn main() {
    use matx::prelude::*;
    let mut out = Tensor::<u32, 1>::from_vec_on(&Device::cpu(), [2], vec![3, 4]).unwrap();
    let follow = |x: u32| (0..x).fold(&FIRST, |link, k| link.1[(x ^ k) as usize % 2]).0;
    out.map_inplace(follow).run().unwrap();
    println!("{:?}: {}", out.to_vec().unwrap(), out.map_inplace(follow).ptx().unwrap_err());
    println!("other kernel: {}", upstream::has_own_kernel());
}
