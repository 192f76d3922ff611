//! Complex division and functions over the whole range of floats, against the C library's.

use matx::Complex;
use matx::math::{Analytic, divide};
use matx::prelude::*;

use crate::support::{Result, row};

type Wide = Complex<f64>;

/// The precision and the range of a type's parts.
#[derive(Clone, Copy)]
struct Format {
    epsilon: f64,
    least: f64,
    most: f64,
    round: fn(f64) -> f64,
}

const SINGLE: Format = Format {
    epsilon: f32::EPSILON as f64,
    least: 1.401_298_464_324_817e-45,
    most: f32::MAX as f64,
    round: |x| f64::from(x as f32),
};
const DOUBLE: Format =
    Format { epsilon: f64::EPSILON, least: 5e-324, most: f64::MAX, round: |x| x };

impl Format {
    /// Every pair of special values, then random points: anywhere, near 1, and where `exp` overflows.
    fn points(self) -> Vec<Wide> {
        let count =
            std::env::var("MATX_TEST_POINTS").map_or(30_000, |count| count.parse().unwrap());
        let sizes = [
            0.0,
            self.least,
            self.epsilon,
            0.5,
            1.0 - self.epsilon,
            1.0,
            2.0,
            50.0,
            3000.0,
            self.most,
            f64::INFINITY,
        ];
        let specials: Vec<_> = sizes.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]).collect();
        let mut random = fastrand::Rng::with_seed(5);
        let mut part = || {
            let size = match random.u8(..5) {
                0 | 1 => (self.least.log2()
                    + random.f64() * (self.most.log2() - self.least.log2()))
                .exp2(),
                2 => 1.0 + (random.f64() - 0.5) * self.epsilon.powf(random.f64()),
                3 => 2.2 * random.f64() * self.most.ln(),
                _ => 4.0 * random.f64(),
            };
            (self.round)(if random.bool() { size } else { -size })
        };
        let pairs =
            specials.iter().flat_map(|&re| specials.iter().map(move |&im| Wide::new(re, im)));
        pairs.chain((0..count).map(|_| Wide::new(part(), part()))).collect()
    }

    /// How far a part is from the right one, in epsilons of `size`. Special values must be the same.
    fn error(self, found: f64, exact: f64, size: f64) -> f64 {
        if found.is_nan() || exact.is_nan() {
            return if found.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
        }
        let [found, exact, size] = [found, exact, size].map(|x| x.clamp(-self.most, self.most));
        (found - exact).abs() / (size.abs() * self.epsilon).max(self.least)
    }
}

macro_rules! functions {
    ($($name:ident $theirs:ident)*) => {
        unsafe extern "C" {
            $(safe fn $theirs(z: Wide) -> Wide;)*
        }

        const FUNCTIONS: [(&str, extern "C" fn(Wide) -> Wide); 15] = [$((stringify!($name), $theirs)),*];

        fn ours<T: Analytic>(function: usize, z: T) -> T {
            let mut numbers = 0..;
            $(if numbers.next() == Some(function) {
                return z.$name();
            })*
            z
        }
    };
}
functions!(sqrt csqrt exp cexp ln clog sin csin cos ccos tan ctan asin casin acos cacos atan catan
    sinh csinh cosh ccosh tanh ctanh asinh casinh acosh cacosh atanh catanh);

fn check_functions<T>(format: Format, narrow: fn(Wide) -> T, widen: fn(T) -> Wide) -> Result
where
    T: Analytic + Element,
{
    let points = format.points();
    let input = row(points.iter().copied().map(narrow).collect::<Vec<_>>());
    for (function, (name, theirs)) in FUNCTIONS.into_iter().enumerate() {
        let mut worst = 0f64;
        for (&z, found) in points.iter().zip(apply(move |z| ours(function, z), &input).to_vec()?) {
            let (found, exact, host) = (widen(found), theirs(z), widen(ours(function, narrow(z))));
            let context = || format!("{name}({z:e}) is {found:e}, not {exact:e}");
            // The sign of a NaN may differ between devices, and a result may take its own from that.
            let bits = |of: Wide| {
                [of.re, of.im].map(|x| (!x.is_nan()).then(|| x.to_bits() << u32::from(z.is_nan())))
            };
            assert_eq!(bits(found), bits(host), "on the host, {}", context());
            // C99 leaves some signs open where the input has no angle or no size.
            let has_signs = !z.is_nan()
                && (z.is_finite() || !exact.is_nan() && ![1, 5, 11].contains(&function));
            for (found, exact) in [(found.re, exact.re), (found.im, exact.im)] {
                let error = format.error(found.abs(), exact.abs(), exact);
                let is_signed_alike =
                    exact.is_nan() || found.is_sign_negative() == exact.is_sign_negative();
                assert!(error <= 6.0 && (is_signed_alike || !has_signs), "{}: {error}", context());
                worst = worst.max(error);
            }
        }
        println!("{name}: {worst:.2}");
    }
    Ok(())
}

#[test]
fn functions_of_f32_are_within_their_stated_error_and_have_the_special_values_of_c99() -> Result {
    check_functions(
        SINGLE,
        |z| Complex::new(z.re as f32, z.im as f32),
        |z| Wide::new(z.re.into(), z.im.into()),
    )
}

#[test]
fn functions_of_f64_are_within_their_stated_error_and_have_the_special_values_of_c99() -> Result {
    check_functions(DOUBLE, |z| z, |z| z)
}

#[test]
fn quotients_are_within_their_stated_error_at_any_exponents() -> Result {
    let points: Vec<_> =
        SINGLE.points().into_iter().filter(|z| z.is_finite() && z.norm() > 0.0).collect();
    let (wide, mut worst) = (row(&points), [0f64; 2]);
    let narrow = wide.cast::<Complex<f32>>().to_tensor()?;
    let single = (&narrow / narrow.flip(0)?).cast::<Wide>().to_vec()?;
    // The plain formula holds in `f64` for these, and scaling by a power of two changes no digit.
    for scale in [2f64.powi(890), 2f64.powi(-920)].map(Wide::from) {
        let double = ((&wide * scale) / (wide.flip(0)? * scale)).to_vec()?;
        for (k, (z, w)) in points.iter().zip(points.iter().rev()).enumerate() {
            let exact = z / w;
            for (worst, (format, found)) in
                worst.iter_mut().zip([(SINGLE, single[k]), (DOUBLE, double[k])])
            {
                *worst = worst
                    .max(format.error(found.re, exact.re, exact.norm()))
                    .max(format.error(found.im, exact.im, exact.norm()));
                assert!(*worst <= 3.0, "{z:e} / {w:e} is {found:e}, not {exact:e}: {worst}");
            }
        }
    }
    println!("division: {worst:.2?}");
    assert!((&narrow / &narrow).equals(matx::ones(narrow.shape()))?);
    Ok(())
}

#[test]
fn division_and_functions_have_their_well_known_values() -> Result {
    let (z, inf) = (Complex::<f32>::new, f32::INFINITY);
    for (above, below, expected) in [
        (z(3e-24, 4e-24), z(3e-24, 4e-24), z(1.0, 0.0)),
        (z(1e19, 0.0), z(2e19, 0.0), z(0.5, 0.0)),
        (z(1.0, -1.0), z(0.0, 0.0), z(inf, -inf)),
        (z(inf, f32::NAN), z(1.0, 1.0), z(inf, -inf)),
        (z(3e38, 3e38), z(inf, inf), z(0.0, 0.0)),
    ] {
        assert_eq!(
            ((&row([above]) / below).to_vec()?[0], divide(above, below)),
            (expected, expected)
        );
    }
    assert_eq!(row([z(0.0, 2f32.powi(100))]).recip().to_vec()?, [z(0.0, -2f32.powi(-100))]);
    assert_eq!(row([z(50.0, 1.0)]).tanh().re().to_vec()?, [1.0]);
    assert!((row([z(-3000.0, 0.0)]).asinh().to_vec()?[0] + 8.699_514).norm() < 1.1e-6);
    Ok(())
}
