//! Rows of different lengths.

use matx::prelude::*;
use matx::{RowSplits, dense_to_ragged, ragged_to_dense};

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

#[test]
fn values_may_be_vectors() -> Result {
    let (values, splits, fill) =
        (tensor([5, 2], |[i, _]| i as i32), row([0i64, 2, 5]), row([-1, -2]));
    let dense = ragged_to_dense(&values, &splits, 3, &fill)?;
    assert_eq!(
        (dense.shape()?, dense.to_vec()?),
        ([2, 3, 2], vec![0, 0, 1, 1, -1, -2, 2, 2, 3, 3, 4, 4])
    );
    assert!(dense_to_ragged(dense, &splits)?.equals(&values)?);
    assert_error(ragged_to_dense(&values, &splits, 3, &row([1, 2, 3])), &["[3]", "[2]"]);
    Ok(())
}

#[test]
fn random_rows_match_a_plain_loop_and_fuse() -> Result {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (rows, longest) = rng.choice([(0, 0), (5, 0), (3, 5000), (700, 9), (90, 96)]).unwrap();
        let mut splits = vec![0];
        (0..rows).for_each(|r| splits.push(splits[r] + rng.usize(..=longest)));
        let (values, on_device) = (tensor([splits[rows]], mix), row(&splits));
        for columns in [rng.usize(..=longest), longest] {
            let dense = ragged_to_dense(&values, &on_device, columns, 7)?;
            let value = |[r, c]: [usize; 2]| {
                if splits[r] + c < splits[r + 1] { mix([splits[r] + c]) } else { 7 }
            };
            assert_same(
                &(dense >> 1).to_vec()?,
                &table([rows, columns], |at| value(at) >> 1),
                seed,
            );
            match dense_to_ragged(dense, &on_device) {
                Ok(back) => assert_same(&back.to_vec()?, &values.to_vec()?, seed),
                Err(error) => assert!(
                    columns < longest && error.to_string().contains("further apart"),
                    "{error}"
                ),
            }
        }
    }
    Ok(())
}

#[test]
fn bad_splits_are_named() -> Result {
    let values = row([1, 2, 3]);
    for (splits, words) in [
        (&[0i64, 2, 5][..], "row split 2 is 5, but the splits must end at the 3 values"),
        (&[0, 2], "row split 1 is 2, but the splits must end at the 3 values"),
        (&[0, -1], "row split 1 is -1, less than the 0 before it"),
        (&[0, 2, 1, 3], "row split 2 is 1, less than the 2 before it"),
        (&[1, 3], "row split 0 is 1, but splits start at 0"),
        (&[], "no row splits"),
    ] {
        assert_error(ragged_to_dense(&values, &row(splits), 2, 0), &[words]);
    }
    assert_error(RowSplits::new(&row([0i64, 2]), 2)?.to_dense(&values, 2, 0), &["[3]", "the 2"]);
    Ok(())
}

#[test]
fn rows_of_any_lengths_are_reduced() -> Result {
    let uneven = |row: usize| [1, 3, 40, 700, 2][mix([row]) as usize % 5];
    let giant = |row: usize| if row == 7 { 140_001 } else { 1 };
    for lengths in [
        vec![],
        vec![1],
        table([300], |[row]| uneven(row)),
        table([20_000], |[row]| giant(row)),
        vec![9000; 3],
    ] {
        let splits = Vec::from_iter([0].into_iter().chain(
            lengths.iter().scan(0, |end, len| Some(*end + len).inspect(|&next| *end = next)),
        ));
        let (len, device_splits) = (splits[lengths.len()], row(&splits));
        let rows = matx::RowSplits::new(&device_splits, len)?;
        for width in [1, 3] {
            let value = |at: [usize; 2]| mix(at) as i32 % 500;
            let column =
                |[row, k]: [usize; 2]| (splits[row]..splits[row + 1]).map(move |at| value([at, k]));
            let (values, shape) = (tensor([len, width], value), [lengths.len(), width]);
            assert_same(
                &rows.sum(&values)?.to_vec()?,
                &table(shape, |at| column(at).map(i64::from).sum()),
                shape,
            );
            let first_least =
                |at| column(at).enumerate().min_by_key(|item| item.1).unwrap().0 as i64;
            assert_same(
                &rows.reduce_with(&values, matx::reducers::ArgExtreme::<false>)?.to_vec()?,
                &table(shape, first_least),
                shape,
            );
        }
    }
    let splits = row([0usize, 2, 2, 3]);
    let (rows, values) = (matx::RowSplits::new(&splits, 3)?, tensor([3, 1], |[k, _]| k as i32 + 1));
    assert_eq!(rows.sum(&values)?.to_vec()?, [3, 0, 3]);
    let zeros = row([0usize; 3]);
    assert_eq!(
        matx::RowSplits::new(&zeros, 0)?.sum(&tensor([0, 70], |_| 1))?.to_vec()?,
        [0i64; 140]
    );
    assert_error(rows.max(&values), &["max of row 1", "empty"]);
    assert_error(rows.sum(values.t()), &["[1, 3]", "the 3"]);
    Ok(())
}

#[test]
fn sparse_products_are_those_of_the_dense_matrix() -> Result {
    let (shape @ [height, width], len) = ([300, 70], 9000);
    let (at, value) = (
        |k: usize| [mix([k]) as usize % 200 * (k % 2), mix([k, 1]) as usize % width],
        |k: usize| (k % 7) as f32 - 3.0,
    );
    let [rows, columns] = [0, 1].map(|axis| tensor([len], |[k]| at(k)[axis] as i32));
    let values = tensor([len], |[k]| value(k));
    let matrix = matx::Csr::from_coordinates(shape, &rows, &columns, &values)?;
    let (x, mut expected) = (tensor([width, 2], |at| (mix(at) % 9) as f32), vec![0.0; 2 * height]);
    for (k, side) in (0..len).flat_map(|k| [(k, 0), (k, 1)]) {
        expected[2 * at(k)[0] + side] += value(k) * (mix([at(k)[1], side]) % 9) as f32;
    }
    assert_eq!(matrix.matmul(&x)?.to_vec()?, expected);
    assert_eq!(
        matrix.matvec(x.slice(s![.., 0])?)?.to_vec()?,
        Vec::from_iter(expected.into_iter().step_by(2))
    );
    assert_error(matrix.matmul(x.t()), &["[300, 70]", "[2, 70]"]);
    assert_error(
        matx::Csr::from_coordinates([300, 69], &rows, &columns, &values),
        &["column 69", "69 columns"],
    );
    assert_error(
        matx::Csr::new([1, 5], row([0, 1]), row([-1]), row([1.0f32])),
        &["entry 0", "column -1"],
    );
    Ok(())
}
