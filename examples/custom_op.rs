//! An operator of your own: a size, and a value at each index. It then fuses like any other.

use matx::prelude::*;

/// The five-point Laplacian of the inner elements of a matrix.
#[derive(Clone, Copy)]
struct Laplacian<O>(O);

impl<O: Op<Item = f32, Rank = [usize; 2]>> Op for Laplacian<O> {
    type Item = f32;
    type Rank = [usize; 2];

    fn size(&self) -> [usize; 2] {
        self.0.size().map(|len| len.saturating_sub(2))
    }

    fn eval(&self, [i, j]: [usize; 2]) -> f32 {
        let at = |di, dj| self.0.eval([i + di, j + dj]);
        at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4.0 * at(1, 1)
    }

    /// With this, the operand may hold reductions, which a run then computes first.
    fn operands(&self, visitor: &mut impl matx::Visitor) {
        visitor.visit(&self.0);
    }
}

fn main() -> matx::Result<()> {
    let bowl = matx::from_fn([5, 6], |[y, x]| (x * x + y * y) as f32).to_tensor()?;
    let curvature = Laplacian(bowl.view()).expr() * 0.25;
    println!("{bowl}\n\n{curvature:?}\n\n{}", curvature.display()?);
    println!("\nits mean, on {}, is {}", bowl.device(), curvature.mean().item()?);
    Ok(())
}
