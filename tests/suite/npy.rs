//! `.npy` files, made here byte by byte.

use matx::prelude::*;
use matx::{Complex, Rank, TensorOf, f16};
use tempfile::NamedTempFile;

use crate::support::{Result, assert_error, row, tensor};

fn with_header(version: u8, header: &str, data: &[u8]) -> NamedTempFile {
    let len = (header.len() as u32).to_le_bytes();
    let start =
        [&b"\x93NUMPY"[..], &[version, 0], &len[..if version == 1 { 2 } else { 4 }]].concat();
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, [&start, header.as_bytes(), data].concat()).unwrap();
    file
}

fn file(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> NamedTempFile {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}");
    with_header(1, &format!("{header:117}\n"), data)
}

#[test]
fn whatever_numpy_loads_is_loaded() -> Result {
    assert_eq!(
        Tensor::<bool, 1>::load_npy(file("|b1", false, "(3,)", &[255, 0, 2]))?.to_vec()?,
        [true, false, true]
    );
    let data: Vec<u8> = (0..6).flat_map(|k| (k as f32).to_ne_bytes()).collect();
    let check = |file: NamedTempFile| -> Result {
        let loaded = Tensor::<f32, 2>::load_npy(file)?;
        assert_eq!((loaded.shape(), loaded.to_vec()?), ([2, 3], vec![0., 1., 2., 3., 4., 5.]));
        Ok(())
    };
    for descr in ["=f4", "|f4", "f4", "f", "<f", "float32", "single"] {
        check(file(descr, false, "(2L, 3L)", &data))?;
    }
    for (version, header) in [
        (2, "{\"shape\":(2,3),\"fortran_order\":False,\"descr\":\"<f4\"}"),
        (3, " {u'descr': u'<f4', # a note\r\n\t'fortran_order': (False), 'shape': ((2), +3)}\r\n"),
        (1, "{'descr': (('<f4', ()), 1), 'fortran_order': False, 'shape': (0x2, 0b1_1)}"),
        // As the first release wrote it.
        (
            1,
            "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3, ), }                                                        \n",
        ),
    ] {
        check(with_header(version, header, &[&data[..], b"more"].concat()))?;
    }
    let big = file(">c8", false, "(1,)", &[1f32.to_be_bytes(), 2f32.to_be_bytes()].concat());
    assert_eq!(Tensor::<Complex<f32>, 1>::load_npy(big)?.to_vec()?, [Complex::new(1.0, 2.0)]);
    Ok(())
}

#[test]
fn headers_that_are_deep_or_huge_are_refused() -> Result {
    let nested = |depth: usize| {
        let descr = format!("{}'<f4'{}", "[('a', ".repeat(depth), ")]".repeat(depth));
        Tensor::<f32, 1>::load_npy(with_header(
            1,
            &format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (1,)}}"),
            &[0; 4],
        ))
    };
    assert_error(nested(12), &["dtype [('a', [('a'", "f32"]);
    assert_error(nested(5000), &["nested more than 32"]);
    let file = NamedTempFile::new()?;
    std::fs::write(&file, b"\x93NUMPY\x02\x00\xff\xff\xff\xff{")?;
    assert_error(Tensor::<f32, 1>::load_npy(&file), &["4294967295 bytes"]);
    std::fs::write(&file, b"PK\x03\x04")?;
    assert_error(Tensor::<f32, 1>::load_npy(&file), &[".npz"]);
    Ok(())
}

#[test]
fn a_damaged_file_is_an_error_or_has_the_elements_that_it_claims() -> Result {
    let (file, mut random, mut loaded) =
        (file("<i2", true, "(2, 3, 2)", &[7; 24]), fastrand::Rng::with_seed(6), 0);
    let whole = std::fs::read(&file)?;
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        for _ in 0..random.u8(1..4) {
            let choices = [random.u8(..), *random.choice(b"0129(),'[{:L- #").unwrap()];
            bytes[random.usize(6..80)] = choices[random.usize(..2)];
        }
        bytes.truncate(random.usize(..4 * bytes.len()));
        std::fs::write(&file, &bytes)?;
        let Ok(reader) = matx::npy::Reader::open(&file) else { continue };
        let shape = reader.shape();
        if let Ok(values) = reader.read_vec::<i16>() {
            assert_eq!(values.len(), shape.iter().product::<usize>());
            loaded += 1;
        }
    }
    assert!(loaded > 20);
    Ok(())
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
