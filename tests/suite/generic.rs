//! Users' own functions, generic in an operand, an element or a rank, and complex with real.

use matx::prelude::*;
use matx::{Complex, Float, IntoOp, Rank, TensorOf, f16, hamming, hann, uniform};

use crate::support::{Result, row, tensor};

fn unit<E: Op<Item = u8>>(x: Expr<E>) -> Expr<impl Op<Item = f32, Rank = E::Rank>> {
    x.cast::<f32>() / 255.0
}

fn twice<R: Rank>(x: &TensorOf<f32, R>) -> matx::Result<TensorOf<f32, R>> {
    (x + x * 1.0).to_tensor()
}

fn blend<A, B>(a: Expr<A>, b: Expr<B>) -> Expr<impl Op<Item = f32, Rank = A::Rank>>
where
    A: Op<Item = f32>,
    B: Op<Item = f32, Rank = A::Rank>,
{
    where_(a.lt(b), 0.25 * a + b * 0.75, -a.abs())
}

fn energy<T: Float, R: Rank>(x: &TensorOf<T, R>) -> matx::Result<T> {
    ((x * x).abs().sqrt().maximum(T::zero()) * x * T::of(0.5)).sum().item()
}

fn plus(a: &Tensor<f32, 1>, b: impl IntoOp<f32>) -> matx::Result<f32> {
    (a + b).sum().item()
}

#[test]
fn helpers_need_no_bounds_on_ranks() -> Result {
    assert_eq!(unit(row([0u8, 255]).view().expr()).to_vec()?, [0.0, 1.0]);
    assert_eq!(twice(&tensor([1, 2], |[_, j]| j as f32))?.to_vec()?, [0.0, 2.0]);
    let x = row([4.0f32, -8.0]);
    assert_eq!(blend(x.view().expr(), &x * 2.0).to_vec()?, [7.0, -8.0]);
    assert_eq!((energy(&x)?, plus(&x, 1.0)?), (-24.0, -2.0));
    assert_eq!(energy(&row([f16::from_f32(2.0)]))?.to_f32(), 2.0);
    Ok(())
}

#[test]
fn a_real_operand_scales_both_parts() -> Result {
    let c = Complex::<f32>::new;
    let (z, x) = (row([c(2.0, 4.0), c(f32::INFINITY, 1.0)]), row([2.0f32, 0.5]));
    let doubled = [c(4.0, 8.0), c(f32::INFINITY, 2.0)];
    assert_eq!((&z * 2.0f32).to_vec()?, doubled);
    assert_eq!((2.0 * &z).to_vec()?, doubled);
    assert_eq!((&z / &x).to_vec()?, [c(1.0, 2.0), c(f32::INFINITY, 2.0)]);
    assert_eq!((&x * z.conj()).to_vec()?, [c(4.0, -8.0), c(f32::INFINITY, -0.5)]);
    assert_eq!((&z * hamming(1)).to_vec()?, z.to_vec()?);
    assert_eq!((&x - &z + 1.0).to_vec()?, [c(1.0, -4.0), c(f32::NEG_INFINITY, -1.0)]);
    assert_eq!((&x / c(0.0, 1.0) + c(0.0, 1.0) * &x).to_vec()?, [c(0.0, 0.0); 2]);
    Ok(())
}

#[test]
fn generators_and_literals_take_the_type_beside_them() -> Result {
    let x = row([1.0f32, 2.0, 3.0]);
    assert_eq!((&x * hann(3) + uniform([3], 1) * 0.0 + matx::ones([3])).to_vec()?, [1.0, 3.0, 1.0]);
    assert_eq!((2.0 * &x).sum().item()?.sqrt(), 12f32.sqrt());
    assert_eq!((&row([1u8, 200]) + 1).sum().item()?.pow(1), 203);
    Ok(())
}
