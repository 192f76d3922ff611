//! Every element of one array with every element of another.

use core::ops::Mul;

use super::mapped;
use crate::engine::Divisor;
use crate::error::Result;
use crate::nodes::{Broadcast, Remap, gather, sized};
use crate::rank::Plus;
use crate::{Expr, Op, OpOf, Operand, Rank, Views, shape};

/// The product of each item of `a` with each of `b`. It has the axes of `a`, then those of `b`.
///
/// ```
/// use matx::prelude::*;
///
/// let (a, b) = (Tensor::from_vec([2], vec![1, 10])?, Tensor::from_vec([2], vec![2, 3])?);
/// assert_eq!(matx::outer(&a, &b)?.shape()?, [2, 2]);
/// assert_eq!(matx::kron(&a, &b)?.to_vec()?, [2, 3, 20, 30]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the result has too many axes or elements.
pub fn outer<A, B>(a: A, b: B) -> mapped!(A, Plus<A::Shape, B::Shape>)
where
    A: Operand<Item: Mul<Output = A::Item>>,
    B: Operand<Item = A::Item>,
{
    let ((a, first), (b, second)) = (sized(a)?, sized(b)?);
    Ok(gather("outer", (a, b), shape::join(first, second)?, |(a, b), index| {
        a.eval(Rank::from_fn(|k| index[k])) * b.eval(Rank::from_fn(|k| index[A::Shape::N + k]))
    }))
}

/// The Kronecker product of arrays of one rank: a copy of `b` for each item of `a`, scaled by it.
///
/// # Errors
/// If the result has too many elements.
pub fn kron<A, B>(a: A, b: B) -> mapped!(A)
where
    A: Operand<Item: Mul<Output = A::Item>>,
    B: Operand<Item = A::Item, Shape = A::Shape>,
{
    let ((a, copies), (b, block)) = (sized(a)?, sized(b)?);
    let shape = A::Shape::from_fn(|k| shape::saturated(copies[k] as u128 * block[k] as u128));
    shape::count(shape)?;
    let block = A::Shape::each(|k| Divisor::new(block[k]));
    Ok(gather("kron", (a, b), shape, move |(a, b), index| {
        let parts = A::Shape::each(|k| block[k].div_rem(index[k]));
        a.eval(Rank::from_fn(|k| parts[k].0)) * b.eval(Rank::from_fn(|k| parts[k].1))
    }))
}

type Grid<O> = Expr<Broadcast<O, [usize; 2]>>;

/// The coordinates of a grid with a column for each of `x` and a row for each of `y`.
///
/// ```
/// use matx::prelude::*;
///
/// let (x, y) = matx::meshgrid(matx::arange(0, 3, 1)?, matx::arange(10, 30, 10)?)?;
/// assert_eq!((x + y).to_vec()?, [10, 11, 12, 20, 21, 22]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the grid has too many elements.
pub fn meshgrid<X, Y>(x: X, y: Y) -> Result<(Grid<OpOf<X>>, Grid<Remap<OpOf<Y>, [usize; 2]>>)>
where
    X: Operand<Shape = [usize; 1]>,
    Y: Operand<Shape = [usize; 1]>,
{
    let ((x, [columns]), (y, [rows])) = (sized(x)?, sized(y)?);
    let shape = [rows, columns];
    Ok((Expr(x).broadcast_to(shape)?, Expr(y).unsqueeze(1)?.broadcast_to(shape)?))
}
