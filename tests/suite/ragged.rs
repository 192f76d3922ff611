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
