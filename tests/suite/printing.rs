//! Tensors and expressions as text.

use matx::prelude::*;

use crate::support::{Result, row, tensor};

#[test]
fn tensors_print_as_in_numpy() -> Result {
    assert_eq!(tensor([], |_| 5).to_string(), "5");
    assert_eq!(tensor([0, 3], |_| 5).to_string(), "[]");
    assert_eq!(
        tensor([2, 2], |[i, j]| 50 * i as i32 - j as i32).to_string(),
        "[[ 0 -1]\n [50 49]]"
    );
    assert_eq!(tensor([2, 1, 2], |[i, _, k]| (i + k) as i32).to_string(), "[[[0 1]]\n\n [[1 2]]]");
    assert_eq!(row([1.5f32, -20.25]).to_string(), "[  1.5  -20.25]");
    assert_eq!(format!("{:.1}", row([1.0f32, 0.26])), "[1.0 0.3]");
    assert_eq!(row([matx::Complex::new(1.0f32, -2.0)]).to_string(), "[1-2i]");
    assert!(row([1000; 40]).to_string().lines().all(|line| line.len() <= 75));
    Ok(())
}

#[test]
fn large_tensors_are_elided() {
    let text = tensor([100, 100], |[i, j]| (100 * i + j) as i32).to_string();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[0], "[[   0    1    2 ...   97   98   99]");
    assert_eq!((lines.len(), lines[3]), (7, " ..."));
    assert_eq!(lines[6], " [9900 9901 9902 ... 9997 9998 9999]]");
}

#[test]
fn an_assignment_describes_its_tree_shape_and_path() -> Result {
    let (b, mut a) = (Tensor::<f32, 2>::zeros([4, 64])?, Tensor::zeros([4, 64])?);
    let text = a.assign(matx::roll(&b, 1, 0)?.exp() + 1.0).describe()?;
    let tree = "add: f32 [4, 64]\n  exp: f32 [4, 64]\n    roll: f32 [4, 64]\n      view: f32 [4, 64]\n  scalar: f32 []\n";
    assert!(text.starts_with(tree), "{text}");
    assert!(
        text.contains(if a.device().is_gpu() { "wide kernel" } else { "64 elements a step" }),
        "{text}"
    );
    Ok(())
}
