//! Drawing power.

use image::RgbImage;
use matx::Result;
use matx::imaging::Pixel;
use matx::interop::image::to_image;
use matx::prelude::*;

/// A picture that is white at the greatest power, and goes through yellow and red to black so many decibels below.
pub fn draw(
    power: Expr<impl Op<Item = f32, Rank = [usize; 2]>>,
    decibels: f32,
) -> Result<RgbImage> {
    let colour = move |power: f32, greatest: f32| {
        let t = (1.0 + 10.0 * (power / greatest).log10() / decibels).max(0.0);
        <[u8; 3]>::from_float(
            [2.0 * t, 2.5 * t - 1.2, (4.0 * t - 3.0).max(t.min(0.6 - t))].map(|part| 255.0 * part),
        )
    };
    to_image(&apply!(colour, power, power.max()).to_tensor()?)
}
