//! Undoing a lens's distortion, by OpenCV's model.

use core::array::from_fn;

use super::homography::reciprocal;
use super::resampled::resampled;
use super::{Homography, Sample};
use crate::error::Result;
use crate::math::fma;
use crate::{Expr, Op, ensure};

/// From the plane of the lens to a sensor that is tilted by these angles about x and y.
fn tilt(about_x: f64, about_y: f64) -> [[f64; 3]; 3] {
    let ((sx, cx), (sy, cy)) = (libm::sincos(about_x), libm::sincos(about_y));
    [[cx, 0.0, 0.0], [-sx * sy, cy, 0.0], [sy, -cy * sx, cy * cx]]
}

/// OpenCV's `undistort`: the picture that the camera would have taken through a perfect lens.
///
/// `camera` is the matrix `[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]`, and `coefficients` are the first 4, 5, 8, 12 or
/// 14 of `k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, τx, τy`, both as OpenCV's calibration gives them.
///
/// ```
/// use matx::imaging::{Constant, Linear, Sampler, undistort};
/// use matx::prelude::*;
///
/// let picture = matx::full([48, 64], 200u8).to_tensor()?;
/// let camera = [[50.0, 0.0, 31.5], [0.0, 50.0, 23.5], [0.0, 0.0, 1.0]];
/// let flat = undistort(Sampler::new(&picture, Linear, Constant(0))?, camera, &[0.3, 0.0, 0.0, 0.0])?.to_vec()?;
/// assert_eq!([flat[0], flat[24 * 64 + 32]], [0, 200]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is another number of coefficients, one is not finite, or the matrix is singular.
pub fn undistort<S: Sample<2>>(
    source: S,
    camera: [[f64; 3]; 3],
    coefficients: &[f64],
) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; 2]> + use<S>>> {
    undistort_to(source, camera, coefficients, camera, source.shape())
}

/// [`undistort`] as another camera would see it, in a picture of this `[height, width]`.
///
/// # Errors
/// As there, or if an axis is longer than 2²⁴.
pub fn undistort_to<S: Sample<2>>(
    source: S,
    camera: [[f64; 3]; 3],
    coefficients: &[f64],
    new_camera: [[f64; 3]; 3],
    shape: [usize; 2],
) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; 2]> + use<S>>> {
    ensure!(
        matches!(coefficients.len(), 4 | 5 | 8 | 12 | 14)
            && coefficients.iter().all(|k| k.is_finite()),
        "a lens has 4, 5, 8, 12 or 14 finite coefficients, not {coefficients:?}"
    );
    Homography(camera).inverse()?;
    let all: [f64; 14] = from_fn(|k| coefficients.get(k).copied().unwrap_or(0.0));
    let [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, ..] = all.map(|k| k as f32);
    let (tilt, narrowed) =
        (tilt(all[12], all[13]), |rows: [[f64; 3]; 3]| rows.map(|row| row.map(|k| k as f32)));
    let sensor =
        narrowed(from_fn(|i| from_fn(|j| (0..3).map(|k| camera[i][k] * tilt[k][j]).sum())));
    let rays = Homography(new_camera).backward()?;
    resampled(
        "undistort",
        source,
        shape,
        #[inline(always)]
        move |index| {
            let [y, x] = rays.affine(index);
            let (r, twice_xy) = (fma(x, x, y * y), 2.0 * x * y);
            let cubic = |a: f32, b: f32, c: f32| fma(fma(fma(c, r, b), r, a), r, 1.0);
            let (above, below) = (cubic(k1, k2, k3), cubic(k4, k5, k6));
            // Keeping the denominator as a third coordinate leaves one division.
            let bent = |at: f32, p: f32, q: f32, prism: f32| {
                fma(at, above, below * fma(p, twice_xy, fma(q, fma(2.0 * at, at, r), prism * r)))
            };
            let (x, y) = (bent(x, p1, p2, fma(s2, r, s1)), bent(y, p2, p1, fma(s4, r, s3)));
            let row = |k: usize| fma(sensor[k][0], x, fma(sensor[k][1], y, sensor[k][2] * below));
            let scale = reciprocal(row(2));
            [row(1) * scale, row(0) * scale]
        },
    )
}
