//! A GPU with no memory pools, which `MATX_POOLS=off` makes of any.

use cudarc::driver::{CudaContext, sys};
use matx::prelude::*;

use crate::process::alone;
use crate::support::{Result, assert_error};

fn is_from_a_pool(address: usize) -> Result<bool> {
    let (mut pool, which) = (0usize, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
    // SAFETY: the answer is a handle, which is one word.
    unsafe { sys::cuPointerGetAttribute((&raw mut pool).cast(), which, address as u64).result()? };
    Ok(pool != 0)
}

#[test]
#[ignore = "needs a GPU"]
fn without_pools_memory_is_reused_in_order_and_given_back() -> Result {
    alone(&[("MATX_POOLS", "off")], reuse_and_give_back).map(drop)
}

fn reuse_and_give_back() -> Result {
    let (device, context, len) = (Device::cuda(0)?, CudaContext::new(0)?, 1 << 24);

    // The second tensor takes the first's memory while a kernel is still to read that.
    let first = Tensor::from_vec_on(&device, [len], (0..len).collect())?;
    let (address, mut total) =
        (first.view().address(), Tensor::<usize, 1>::zeros_on(&device, [len])?);
    assert!(!is_from_a_pool(address)?);
    (0..100).try_for_each(|_| total.update(|old, x| old + x, &first).run())?;
    drop(first);
    let second = Tensor::<usize, 1>::zeros_on(&device, [len])?;
    assert_eq!((second.view().address(), second.max().item()?), (address, 0));
    assert!(total.to_vec()?.into_iter().eq((0..len).map(|k| 100 * k)));

    // These sizes add up to more than the GPU has, and none can take another's place.
    let (free, all) = context.mem_get_info()?;
    for part in 20..26 {
        Tensor::<u8, 1>::zeros_on(&device, [free / 100 * part])?;
    }
    let large = Tensor::<u8, 1>::zeros_on(&device, [all / 8])?;
    let address = large.view().address();
    drop(large);
    device.synchronize()?;
    // SAFETY: the view is not used.
    assert_error(unsafe { device.view(address as *const u8, [1], [1]) }, &["not device memory"]);

    assert_error(Tensor::<u8, 1>::zeros_on(&device, [2 * all]), &[&(2 * all).to_string()]);
    assert_eq!(total.max().item()?, 100 * (len - 1));
    Ok(())
}
