//! DLPack's ownership rules. `examples/python/check.py` has the round trips through other libraries.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use matx::interop::dlpack::{
    DlTensor, Dlpack, Imported, Legacy, Managed, Versioned, device_of, export,
};
use matx::prelude::*;

use crate::support::{Result, assert_error, second_handle};

#[test]
fn an_export_keeps_its_address_and_outlives_its_tensor() -> Result {
    fn check<M: Managed>() -> Result {
        let device = Device::global()?;
        let tensor = Tensor::from_vec_on(device, [2, 3], vec![1, 2, 3, 4, 5, 6])?;
        let address = tensor.view().address();
        // SAFETY: the export is taken over once, on its own device.
        let mut imported = unsafe { Imported::new(device, export::<M, _, _>(tensor, None)?)? };
        imported.view_mut::<i32, 2>()?.map_inplace(|x| -x).run()?;
        let view = imported.view::<i32, 2>()?;
        assert_eq!((view.address(), view.t().to_vec()?), (address, vec![-1, -4, -2, -5, -3, -6]));
        assert_error(imported.view::<u32, 2>(), &["u32"]);
        assert_error(imported.view::<i32, 1>(), &["[2, 3]", "rank 1"]);
        Ok(())
    }
    check::<Versioned>().and(check::<Legacy>())
}

#[test]
fn a_producers_deleter_runs_once_and_only_after_the_work() -> Result {
    static DELETED: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn delete(_: *mut Versioned) {
        DELETED.fetch_add(1, Ordering::Relaxed);
    }
    // On a shared handle, the deleter might be under way on another test's thread.
    let (device, mut shape) = (&second_handle(), [2i64, 2]);
    let owner = Tensor::from_vec_on(device, [5], vec![0, 1, 2, 3, 4])?;
    let description = DlTensor {
        data: owner.view().address() as *mut _,
        device: device_of(device),
        ndim: 2,
        dtype: i32::DTYPE,
        shape: shape.as_mut_ptr(),
        strides: std::ptr::null_mut(),
        byte_offset: 4,
    };
    let mut managed = Versioned { flags: 1, ..Versioned::new(description, delete) };
    // SAFETY: the tensor, its shape and its owner outlive each import.
    let import = |managed: &mut Versioned| unsafe { Imported::new(device, NonNull::from(managed)) };

    let mut imported = import(&mut managed)?;
    assert_error(imported.view_mut::<i32, 2>(), &["read-only"]);
    let copy = imported.view::<i32, 2>()?.t().to_tensor()?;
    assert_eq!(DELETED.load(Ordering::Relaxed), 0);
    drop(imported);
    assert_eq!(copy.to_vec()?, [1, 3, 2, 4]);
    assert_eq!(DELETED.load(Ordering::Relaxed), 1);

    managed.dl_tensor.device.id = 77;
    assert_error(import(&mut managed), &["77"]);
    managed.version = [2, 0];
    assert_error(import(&mut managed), &["version 2"]);
    assert_eq!(DELETED.load(Ordering::Relaxed), 3);
    Ok(())
}
