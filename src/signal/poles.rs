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
    // A run is the recurrence itself, in `f64`.
    const IS_EXACT: bool = true;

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
        let [p, q] = all.sum;
        let sum = [
            u.scaled(self.centre).plus_scaled(q, self.spread).plus_scaled(p, self.centre),
            (p + u).plus_scaled(q, self.centre),
        ];
        Effect { decay: self.decay(all.decay, [self.centre, 1.0]), sum }
    }

    #[inline(always)]
    fn finish(&self, all: Self::Partial, _: usize) -> T {
        all.sum[1].to_sample()
    }
}

/// A polynomial, from its highest power down, with its slope and half of its second derivative.
fn at(polynomial: &[f64], z: Complex<f64>) -> [Complex<f64>; 3] {
    polynomial.iter().fold([Complex::ZERO; 3], |[p, slope, half_bend], a| {
        [p * z + a, slope * z + p, half_bend * z + slope]
    })
}

/// A root near `z`, by Laguerre's method. Each step is halved until it goes downhill, so none can cycle.
fn root(polynomial: &[f64], mut z: Complex<f64>) -> Complex<f64> {
    let degree = (polynomial.len() - 1) as f64;
    for _ in 0..200 {
        let [p, slope, half_bend] = at(polynomial, z);
        let g = slope / p;
        let spread =
            ((degree - 1.0) * ((degree - 1.0) * g * g - 2.0 * degree * half_bend / p)).sqrt();
        let step = degree
            / if (g + spread).norm() > (g - spread).norm() { g + spread } else { g - spread };
        match (0..64)
            .map(|k| z - step * 0.5f64.powi(k))
            .find(|&next| at(polynomial, next)[0].norm() < p.norm())
        {
            Some(next) => z = next,
            None => break,
        }
    }
    z
}

/// By how much of themselves the coefficients must change for `z` to be a root.
fn misfit(polynomial: &[f64], z: Complex<f64>) -> f64 {
    let bound = polynomial.iter().fold(0.0, |bound, a| bound * z.norm() + a.abs());
    at(polynomial, z)[0].norm() / bound.max(f64::MIN_POSITIVE)
}

/// The `[a1, a2]` of one or more real factors of a denominator that starts with 1.
///
/// Each is divided out before the next is sought. So their product is the denominator to within rounding, even
/// where poles lie too close together to be told apart.
pub(super) fn factors(denominator: &[f64]) -> Vec<[f64; 2]> {
    let mut rest =
        denominator[..=denominator.iter().rposition(|&a| a != 0.0).unwrap_or(0)].to_vec();
    let (mut factors, mut single) = (Vec::new(), None);
    while rest.len() > 3 {
        // Poles that are taken from all round the circle keep the gain of the first few, and their rounding, small.
        let radius = rest[rest.len() - 1].abs().powf(1.0 / (rest.len() - 1) as f64).min(1.0);
        let roots = [0.0, 1.0, 2.0].map(|k| {
            root(&rest, Complex::from_polar(radius / (1.0 + k), 1.2 * rest.len() as f64 + k))
        });
        let is_inside = |z: &Complex<f64>| z.norm() <= 1.0 && misfit(&rest, *z) < 1e-14;
        let remainder = |z: &Complex<f64>| at(&rest, *z)[0].norm();
        let least = roots.into_iter().min_by(|a, b| remainder(a).total_cmp(&remainder(b)));
        let z = roots.into_iter().find(is_inside).or(least).unwrap_or_default();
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

#[cfg(test)]
mod tests {
    use super::factors;

    fn product(factors: &[[f64; 2]], len: usize) -> Vec<f64> {
        let mut product = Vec::from_iter((0..len).map(|k| f64::from(k == 0)));
        for (&[a1, a2], k) in
            factors.iter().flat_map(|factor| (1..len).rev().map(move |k| (factor, k)))
        {
            product[k] += a1 * product[k - 1] + if k > 1 { a2 * product[k - 2] } else { 0.0 };
        }
        product
    }

    #[test]
    fn the_factors_make_up_the_denominator() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..3000 {
            let (count, angles, radius) =
                (1 + round % 32, [3.2, 0.3, 0.0][round % 3], [1.0, 0.9, 1.05, 0.5, 1.0][round % 5]);
            let mut factor = |_| {
                let r = radius * (1.0 - random.f64().powi(4) * f64::from(round % 7 > 0));
                if random.bool() {
                    [-2.0 * r * (angles * random.f64()).cos(), r * r]
                } else {
                    [r * random.f64_inclusive().round(), 0.0]
                }
            };
            let mut a = product(&Vec::from_iter((0..count).map(&mut factor)), 2 * count + 1);
            if round % 11 == 0 {
                a[1..].fill(0.0);
                a[2 * count - round % 2] = random.f64() - 0.5;
            }
            let (found, size) =
                (product(&factors(&a), a.len()), a.iter().map(|a| a.abs()).sum::<f64>());
            let error =
                found.iter().zip(&a).map(|(found, a)| (found - a).abs()).sum::<f64>() / size;
            assert!(error < 1e-11, "an error of {error:e} for {a:?}");
        }
    }
}
