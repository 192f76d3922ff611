//! `.npy` files, made here byte by byte.

use matx::prelude::*;
use matx::{Complex, Rank, TensorOf, f16};
use tempfile::NamedTempFile;

use crate::support::{Result, assert_error, row, tensor};

fn file(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> NamedTempFile {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat())
        .unwrap();
    file
}

#[test]
fn either_byte_order_and_either_axis_order_are_read() -> Result {
    let big: Vec<u8> = (0..12i16).flat_map(i16::to_be_bytes).collect();
    let little: Vec<u8> = (0..12i16).flat_map(i16::to_le_bytes).collect();
    assert_eq!(
        Tensor::<i16, 1>::load_npy(file(">i2", false, "(12,)", &big))?.to_vec()?,
        (0..12).collect::<Vec<_>>()
    );
    let fortran = Tensor::<i16, 3>::load_npy(file("<i2", true, "(2, 3, 2)", &little))?;
    assert_eq!(
        (fortran.shape(), fortran.to_vec()?),
        ([2, 3, 2], vec![0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11])
    );
    assert!(Tensor::<bool, 0>::load_npy(file("|b1", false, "()", &[1]))?.item()?);
    assert_eq!(Tensor::<f64, 2>::load_npy(file("<f8", true, "(0, 3)", &[]))?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn what_is_saved_loads_again() -> Result {
    fn check<T: matx::npy::Npy + PartialEq + std::fmt::Debug, R: Rank>(
        tensor: TensorOf<T, R>,
    ) -> Result {
        let file = NamedTempFile::new()?;
        tensor.save_npy(&file)?;
        let loaded = TensorOf::<T, R>::load_npy(&file)?;
        assert_eq!((loaded.shape(), loaded.to_vec()?), (tensor.shape(), tensor.to_vec()?));
        Ok(())
    }
    check(tensor([3, 2], |[i, j]| (i * 2 + j) as f32))?;
    check(tensor([], |_| -5i64))?;
    check(tensor([2, 0], |_| true))?;
    check(row([f16::PI]))?;
    check(row([Complex::new(1.0f64, -2.0)]))
}

#[test]
fn bad_files_are_clear_errors() -> Result {
    let load = |file: &NamedTempFile| Tensor::<f32, 1>::load_npy(file);
    assert_error(load(&file("<i4", false, "(1,)", &[0; 4])), &["'<i4'", "f32"]);
    assert_error(load(&file("|O", false, "(1,)", &[0; 8])), &["'|O'"]);
    assert_error(load(&file("<f4", false, "(1, 1)", &[0; 4])), &["[1, 1]", "rank 1"]);
    assert_error(
        load(&file("<f4", false, "(3,)", &[0; 11])),
        &["truncated", "3 elements", "holds 2"],
    );
    assert_error(
        load(&file("<f4", false, "(1000000000000000,)", &[0; 4])),
        &["truncated", "holds 1"],
    );
    let huge = file("<f4", false, "(4294967296, 4294967296)", &[]);
    assert_error(Tensor::<f32, 2>::load_npy(&huge), &["overflows"]);
    for (bytes, words) in [
        (&b"\x93NUMPY\x01\x00\x76\x00{"[..], "truncated"),
        (b"", "not a valid .npy"),
        (b"1,2,3\n4,5,6\n", "not a valid .npy"),
    ] {
        std::fs::write(&huge, bytes)?;
        assert_error(load(&huge), &[words, &huge.path().to_string_lossy()]);
    }
    assert_error(Tensor::<f32, 1>::load_npy("no such file.npy"), &["cannot read no such file.npy"]);
    Ok(())
}
