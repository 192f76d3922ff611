//! Division by a polynomial in the delay, two poles at a time, as a scan.

use std::marker::PhantomData;

use matx_core::fft::Sample;
use matx_core::reducers::Reducer;
use matx_core::{Complex, Element};

/// The recurrence `y[n] = u[n] - a1 y[n - 1] - a2 y[n - 2]`, for results of type `T`.
///
/// It works with numbers `p + q s`, where `s² = spread`, in which `t = centre + s` is a root of `t² + a1 t + a2`.
/// There it is the recurrence of one pole, `v[n] = (v[n - 1] + u[n]) t`, and `y` is the `q` of `v`.
#[derive(Clone, Copy)]
pub(super) struct Poles<T> {
    centre: f64,
    spread: f64,
    results: PhantomData<T>,
}

/// What some samples make of `v`: `v * decay + sum`.
#[derive(Clone, Copy, matx_macros::Element)]
#[repr(C)]
pub(super) struct Effect<W: Element> {
    decay: [f64; 2],
    sum: [W; 2],
}

impl<T: Sample> Poles<T> {
    pub fn new([a1, a2]: [f64; 2]) -> Self {
        let centre = -0.5 * a1;
        Poles { centre, spread: centre.mul_add(centre, -a2), results: PhantomData }
    }

    #[inline(always)]
    fn product<W: Sample<Real = f64>>(&self, [p, q]: [W; 2], by: [f64; 2]) -> [W; 2] {
        [p.scaled(by[0]).plus_scaled(q, self.spread * by[1]), q.scaled(by[0]).plus_scaled(p, by[1])]
    }

    /// A product of decays. One that would become subnormal, and so slow a CPU down, is 0.
    #[inline(always)]
    fn decay(&self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        let [p, q] = self.product(a, b);
        if p.abs() + q.abs() < 1e-100 { [0.0; 2] } else { [p, q] }
    }
}

impl<T: Sample> Reducer<T::Wide> for Poles<T> {
    type Partial = Effect<T::Wide>;
    type Output = T;
    const NAME: &'static str = "filter";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        Effect { decay: [1.0, 0.0], sum: Default::default() }
    }

    #[inline(always)]
    fn lift(&self, u: T::Wide, _: usize) -> Self::Partial {
        Effect { decay: [self.centre, 1.0], sum: [u.scaled(self.centre), u] }
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        // Silence stays silent, even if an unstable filter's decay has overflowed.
        let is_silent = a.sum.iter().all(|part| part.to_complex::<f64>() == Complex::ZERO);
        let [p, q] = if is_silent { a.sum } else { self.product(a.sum, b.decay) };
        Effect { decay: self.decay(a.decay, b.decay), sum: [p + b.sum[0], q + b.sum[1]] }
    }

    #[inline(always)]
    fn append(&self, (all, _): (Self::Partial, usize), u: T::Wide, _: usize) -> Self::Partial {
        let pole = [self.centre, 1.0];
        Effect { decay: self.decay(all.decay, pole), sum: self.product([all.sum[0] + u, all.sum[1]], pole) }
    }

    #[inline(always)]
    fn finish(&self, all: Self::Partial, _: usize) -> T {
        all.sum[1].to_sample()
    }
}

/// A root of a polynomial, from its highest power down, by Laguerre's method. From 0, it tends to find the least.
fn root(polynomial: &[f64]) -> Complex<f64> {
    let (degree, mut z, mut best) = ((polynomial.len() - 1) as f64, Complex::ZERO, (f64::INFINITY, Complex::ZERO));
    for round in 1..200 {
        let horner = |[p, slope, half_bend]: [Complex<f64>; 3], a: &f64| [p * z + a, slope * z + p, half_bend * z + slope];
        let [p, slope, half_bend] = polynomial.iter().fold([Complex::ZERO; 3], horner);
        let misfit = misfit(polynomial, z);
        if misfit < best.0 {
            best = (misfit, z);
        }
        if misfit < f64::EPSILON / 8.0 {
            break;
        }
        let g = slope / p;
        let spread = ((degree - 1.0) * ((degree - 1.0) * g * g - 2.0 * degree * half_bend / p)).sqrt();
        let step = degree / if (g + spread).norm() > (g - spread).norm() { g + spread } else { g - spread };
        // An odd step now and then breaks a cycle.
        let odd = Complex::from_polar(0.5, f64::from(round));
        z -= if !step.is_finite() { odd } else if round % 16 == 0 { step * odd } else { step };
    }
    best.1
}

/// By how much of themselves the coefficients must change for `z` to be a root.
fn misfit(polynomial: &[f64], z: Complex<f64>) -> f64 {
    let horner = |(p, bound): (Complex<f64>, f64), a: &f64| (p * z + a, bound * z.norm() + a.abs());
    let (p, bound) = polynomial.iter().fold((Complex::ZERO, 0.0), horner);
    p.norm() / bound.max(f64::MIN_POSITIVE)
}

/// The `[a1, a2]` of one or more real factors of a denominator that starts with 1.
///
/// Each is divided out before the next is sought. So their product is the denominator to within rounding, even
/// where poles lie too close together to be told apart.
pub(super) fn factors(denominator: &[f64]) -> Vec<[f64; 2]> {
    let mut rest = denominator[..=denominator.iter().rposition(|&a| a != 0.0).unwrap_or(0)].to_vec();
    let (mut factors, mut single) = (Vec::new(), None);
    while rest.len() > 3 {
        let z = root(&rest);
        let is_real = misfit(&rest, z.re.into()) <= 2.0 * misfit(&rest, z).max(f64::EPSILON);
        let [a1, a2] = if is_real { [-z.re, 0.0] } else { [-2.0 * z.re, z.norm_sqr()] };
        rest.truncate(rest.len() - if is_real { 1 } else { 2 });
        for k in 1..rest.len() {
            rest[k] -= a1 * rest[k - 1] + if k > 1 { a2 * rest[k - 2] } else { 0.0 };
        }
        match single.take_if(|_| is_real) {
            Some(other) => factors.push([a1 + other, a1 * other]),
            None if is_real => single = Some(a1),
            None => factors.push([a1, a2]),
        }
    }
    rest.resize(3, 0.0);
    match single {
        Some(other) if rest[2] == 0.0 => factors.push([rest[1] + other, rest[1] * other]),
        _ => factors.extend(single.map(|a1| [a1, 0.0]).into_iter().chain([[rest[1], rest[2]]])),
    }
    factors
}
