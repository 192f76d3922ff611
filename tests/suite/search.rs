//! Searches and comparisons.

use matx::prelude::*;
use matx::{Tolerance, assert_close, shape};

use crate::model::for_random_views;
use crate::support::{Result, row, tensor};

#[test]
fn find_gives_the_first_in_row_major_order() {
    for_random_views(200, |view, model, rng, seed| {
        let (modulus, value) = (rng.choice([3, 500, 1 << 30]).unwrap(), rng.u32(..3));
        let expected = model.values.iter().position(|x| x % modulus == value);
        assert_eq!(
            (view % modulus).find(value).unwrap(),
            expected.map(|k| shape::unravel(k, model.shape)),
            "seed {seed}"
        );
        assert!(view.equals(&view.to_tensor().unwrap()).unwrap(), "seed {seed}");
    });
}

#[test]
fn one_difference_is_found_wherever_it_is() -> Result {
    let len = 1_000_003;
    let zeros = Tensor::<u8, 1>::zeros([len])?;
    for at in [0, 15, 16, 8191, 500_000, len - 1] {
        let other = tensor([len], |[k]| u8::from(k == at || k > at + 70_000));
        assert!(zeros.not_equals(&other)? && other.contains(1)? && !other.contains(2)?);
        assert_eq!(other.find(1)?, Some([at]));
    }
    Ok(())
}

#[test]
fn shapes_nan_and_tolerances() -> Result {
    let zeros = Tensor::<f32, 2>::zeros([2, 3])?;
    assert!(!zeros.equals(zeros.t())? && !zeros.equals(zeros.slice(s![..1])?)?);
    assert!(zeros.not_equals(zeros.flatten()?)?);
    let odd = row([1.0, f32::NAN, f32::INFINITY]);
    assert!(!odd.equals(&odd)? && !odd.allclose(&odd, Tolerance::default())?);
    assert!(odd.allclose(&odd, Tolerance::EXACT.equal_nan())?);
    let close = |a: f32, b: f32| row([a]).allclose(&row([b]), Tolerance::new(0.1, 0.5));
    assert!(close(11.4, 10.0)? && !close(11.6, 10.0)? && !close(1e38, f32::INFINITY)?);
    assert!(!row([u64::MAX]).allclose(&row([u64::MAX - 1]), Tolerance::EXACT)?);
    Ok(())
}

#[test]
#[should_panic(expected = "2 of 4 items differ, the first at [1]: 2.0 and 2.5")]
fn assert_close_shows_the_first_mismatch_and_the_count() {
    assert_close!(&row([1.0f32, 2., 3., 4.]), &row([1.0, 2.5, 3., 0.]));
}

/// Its iterator compares addresses within the kernel's parameter, which NVPTX cannot do as they are.
#[test]
fn a_stack_of_single_values_is_searched() -> Result {
    let [a, b, c] = [4, 5, 6].map(|value| tensor([], |_| value));
    assert_eq!(matx::stack([&a, &b, &c], 0)?.find(6)?, Some([2]));
    Ok(())
}
