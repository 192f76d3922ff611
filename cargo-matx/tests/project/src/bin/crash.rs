//! LLVM's PTX printer aborts on constants that point to each other.

struct Link(u32, [&'static Link; 2]);

static FIRST: Link = Link(1, [&FIRST, &SECOND]);
static SECOND: Link = Link(2, [&SECOND, &FIRST]);

fn main() {
    use matx::prelude::*;
    let mut out = Tensor::<u32, 1>::from_vec_on(&Device::cpu(), [2], vec![1, 3]).unwrap();
    let follow = |x: u32| FIRST.1[x as usize % 2].1[x as usize / 2 % 2].0;
    out.map_inplace(follow).run().unwrap();
    println!("{:?}: {}", out.to_vec().unwrap(), out.map_inplace(follow).ptx().unwrap_err());
    println!("other kernel: {}", upstream::has_own_kernel());
}
