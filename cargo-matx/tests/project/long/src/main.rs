//! Expressions a hundred operations deep, under rustc's usual recursion limit.

use matx::prelude::*;

macro_rules! five_times {
    ($($step:stmt;)*) => { $($step)* $($step)* $($step)* $($step)* $($step)* };
}

fn main() -> matx::Result<()> {
    let b = Tensor::from_vec([1000], (0..1000i64).collect())?;
    let mut a = Tensor::zeros([1000])?;

    let sum = b.view();
    five_times! {
        let sum = sum + &b + &b + &b + &b + &b + &b + &b + &b + &b + &b;
        let sum = sum + &b + &b + &b + &b + &b + &b + &b + &b + &b + &b;
    }
    assert!(a.assign(sum).ptx()?.contains(".entry"));
    a.assign(sum).run()?;
    assert!(a.to_vec()?.into_iter().eq((0..1000).map(|x| 101 * x)));

    // Reductions that could share a pass, deeper than the search for such goes.
    let scaled = (&b - b.min()) * b.max().keepdims();
    five_times! {
        let scaled = scaled + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1;
        let scaled = scaled + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1;
    }
    assert_eq!(scaled.to_vec()?[2], 2 * 999 + 95);

    // Every kind of node, with the tree on either side.
    let (mixed, plain) = (b.view(), (0..1000i64).collect::<Vec<_>>());
    five_times! {
        let mixed = (7 - (-mixed).maximum(-900).cast::<i32>()).abs().cast::<i64>();
        let mixed = apply!(|x, k| x ^ k as i64, apply(|x| x * 3, mixed), index(0)).clamp(5, 2000);
        let mixed = !(9 * matx::where_(b.lt(800), mixed, 4) % 1009) + 1100;
        let mixed = (1 + (2 + (3 + (4 + (5 + mixed))))) >> 1;
        let plain: Vec<_> = (0..).zip(plain).map(|(k, x)| {
            let x = ((7 - (-x).max(-900)).abs() * 3 ^ k).clamp(5, 2000);
            (15 + !(9 * if k < 800 { x } else { 4 } % 1009) + 1100) >> 1
        }).collect();
    }
    assert_eq!(mixed.sum().item()?, plain.iter().sum::<i64>());
    println!("all agree on {}", a.device());
    Ok(())
}
