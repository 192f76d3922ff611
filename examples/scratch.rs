//! x
use matx::prelude::*;
fn main() -> matx::Result<()> {
    let b = Tensor::from_vec([2, 4], vec![1.0f32, 2., 3., 4., 5., 6., 7., 8.])?;
    let mut a = Tensor::<f32, 2>::zeros([2, 4])?;
    a.assign(apply!(|x, i, j| x + (i + j) as f32, &b, index(0), index(1))).run()?;
    println!("{:?}", a.to_vec()?);
    a.assign(&b * &b + &b * &b - 2.0).run()?;
    println!("{:?}", a.to_vec()?);
    let src = b.view();
    a.assign(apply_idx(move |[i, j]| src[[i, 3 - j]].sin())).run()?;
    println!("{:?}", a.to_vec()?);
    a.assign(apply_idx(|[i, j]| src[[i, 3 - j]])).run()?;
    Ok(())
}
