//! Projective maps of the plane.

use core::array::from_fn;

use crate::ensure;
use crate::error::Result;
use crate::math::fma;

/// A 3×3 matrix that takes `(x, y, 1)` of a source pixel to its place in the output, as in OpenCV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Homography(pub [[f64; 3]; 3]);

impl Homography {
    /// An anticlockwise turn about the centre of an image of this `[height, width]`.
    pub fn rotation(degrees: f64, [height, width]: [usize; 2]) -> Homography {
        let (mut sin, mut cos) = libm::sincos(libm::fmod(degrees, 360.0).to_radians());
        // Right angles are exact, so that they put pixels on pixels.
        if libm::fmod(degrees, 90.0) == 0.0 {
            (sin, cos) = (libm::round(sin), libm::round(cos));
        }
        let (x, y) = ((width as f64 - 1.0) / 2.0, (height as f64 - 1.0) / 2.0);
        Homography([
            [cos, sin, x - cos * x - sin * y],
            [-sin, cos, y + sin * x - cos * y],
            [0.0, 0.0, 1.0],
        ])
    }

    /// The map that undoes this one.
    ///
    /// # Errors
    /// If the matrix is singular, or not finite.
    pub fn inverse(self) -> Result<Homography> {
        let m = self.scaled();
        let products = |i: usize, j: usize| {
            let ([a, b], [c, d]) = ([(i + 1) % 3, (i + 2) % 3], [(j + 1) % 3, (j + 2) % 3]);
            [m[a][c] * m[b][d], -m[a][d] * m[b][c]]
        };
        let terms = [0, 1, 2].map(|j| products(0, j).map(|product| m[0][j] * product));
        let determinant: f64 = terms.as_flattened().iter().sum();
        // Rounding leaves a singular matrix with a determinant of about this size, rather than 0.
        let noise =
            8.0 * f64::EPSILON * terms.as_flattened().iter().map(|term| term.abs()).sum::<f64>();
        let is_finite = self.0.as_flattened().iter().all(|entry| entry.is_finite());
        ensure!(is_finite, "the matrix {:?} has an entry that is not finite", self.0);
        ensure!(
            determinant.abs() > noise,
            "the matrix {:?} is singular, so it has no inverse",
            self.0
        );
        let adjugate = from_fn(|i| from_fn(|j| products(j, i).iter().sum()));
        Ok(Homography(Homography(adjugate).scaled()))
    }

    /// The map from each output pixel to the point of the source that it shows.
    ///
    /// # Errors
    /// As for [`inverse`](Self::inverse).
    pub fn backward(self) -> Result<Projection> {
        Ok(Projection(self.inverse()?.0.map(|row| row.map(|entry| entry as f32))))
    }

    /// The same map, with the largest entry of the last row made 1.
    fn scaled(self) -> [[f64; 3]; 3] {
        let scale =
            self.0[2].into_iter().fold(0.0, |a: f64, b| if b.abs() > a.abs() { b } else { a });
        self.0.map(|row| row.map(|entry| entry / scale))
    }
}

/// A [`Homography`] that is ready for a closure to apply.
#[derive(Clone, Copy, Debug)]
pub struct Projection([[f32; 3]; 3]);

impl Projection {
    /// The point, as `[y, x]`, that the pixel at this index maps to.
    #[inline(always)]
    pub fn at(&self, [y, x]: [usize; 2]) -> [f32; 2] {
        self.perspective([y as i32, x as i32])
    }

    #[inline(always)]
    pub(super) fn perspective(&self, index: [i32; 2]) -> [f32; 2] {
        let ([y, x], scale) = (self.affine(index), reciprocal(self.row(2, index)));
        [y * scale, x * scale]
    }

    #[inline(always)]
    pub(super) fn affine(&self, index: [i32; 2]) -> [f32; 2] {
        [self.row(1, index), self.row(0, index)]
    }

    #[inline(always)]
    fn row(&self, k: usize, [y, x]: [i32; 2]) -> f32 {
        fma(self.0[k][0], x as f32, fma(self.0[k][1], y as f32, self.0[k][2]))
    }
}

/// `1 / x` within an ULP, by Newton's method. A GPU's division has a branch, which would keep the
/// loads of neighbouring pixels from overlapping. 0 gives a number too large to be on any image.
#[inline(always)]
pub(super) fn reciprocal(x: f32) -> f32 {
    let refine = |guess: f32| fma(guess, fma(-x, guess, 1.0), guess);
    refine(refine(refine(f32::from_bits(0x7ef3_11c7u32.wrapping_sub(x.to_bits())))))
}
