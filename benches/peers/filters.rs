//! Our side of `agreement.py`: each filter on the pictures that it has saved.

#[allow(dead_code)]
#[path = "../workloads/harness.rs"]
mod harness;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use harness::Workload;
use matx::imaging::*;
use matx::prelude::*;

/// Writes the bytes of each result beside the pictures, and prints its name and its time in seconds.
#[derive(Parser)]
struct Options {
    /// Has the bytes of each row of each picture, as grey.npy, rgb.npy, deep.npy and float.npy
    folder: Option<PathBuf>,
    /// Run only the filters whose names have this
    #[arg(long, default_value = "")]
    only: String,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

const CAMERA: [[f64; 3]; 3] = [[900.0, 0.0, 250.3], [0.0, 910.0, 240.7], [0.0, 0.0, 1.0]];
const LENS: [f64; 14] =
    [-0.2, 0.05, 1e-3, -2e-3, 0.01, 0.02, 0.01, 3e-3, 1e-3, -1e-3, 2e-3, 1e-3, 0.01, -0.02];

fn main() -> Result<()> {
    let Options { folder: Some(folder), only, .. } = Options::parse() else { return Ok(()) };
    macro_rules! run {
        ($($picture:ident: $pixel:ty),* => $filters:tt) => {$(
            let bytes = Tensor::<u8, 2>::load_npy(folder.join(concat!(stringify!($picture), ".npy")))?;
            let picture = &*Box::leak(Box::new(bytes.view().reinterpret::<$pixel>()?.to_tensor()?));
            run!(@ picture, stringify!($picture), $filters);
        )*};
        (@ $picture:ident, $kind:expr, { $x:ident; $($name:literal $(for $k:ident in $ks:expr)? => $filter:expr;)* }) => {$(
            $(for $k in $ks)? {
                let (name, $x) = (format!(concat!("{}_", $name), $kind $(, $k)?), $picture);
                if name.contains(&only) {
                    let mut result = $filter?.to_tensor()?;
                    result.view().reinterpret::<u8>()?.to_tensor()?.save_npy(folder.join(format!("{name}.npy")))?;
                    let run = Box::new(move || result.assign($filter?).run());
                    println!("{name} {}", Workload { bytes: 0, run }.seconds()?);
                }
            }
        )*};
    }
    run!(grey: u8, rgb: [u8; 3], float: f32 => { x;
        "gaussian_{}" for sigma in [0.7, 3.0] => gaussian_blur(x, sigma, Mirror);
        "box_{}" for side in [3, 15] => box_blur(x, [side; 2], Mirror);
        "separable" => separable(x, [0.1, 0.2, 0.7], [-0.2, 0.1, 0.9, 0.3, -0.1], Reflect);
        "convolve" => convolve(x, [[0.1, -1.0, 0.0], [-1.0, 4.7, -0.9], [0.0, -1.0, 0.1]], Mirror);
        "sobel_{}" for side in [3, 7] => sobel(x, [0, 1], side, Mirror);
        "scharr" => scharr(x, [1, 0], Mirror);
        "laplacian_{}" for side in [1, 5] => laplacian(x, side, Mirror);
        "erode_{}" for side in [3, 15] => erode(x, [side; 2]);
        "dilate_ellipse" => dilate(x, Mask::ellipse([7, 7])?);
        "open" => open(x, [5, 5]);
        "close" => close(x, [5, 5]);
        "median_{}" for side in [3, 5, 9] => median_blur(x, side);
        "bilateral" => bilateral_filter(x, 9, 30.0, 3.0, Mirror);
        "integral" => integral(x);
        "pyr_down" => pyr_down(x);
        "pyr_up" => pyr_up(x, x.shape().map(|len| 2 * len));
        "area_{}" for parts in [50, 37, 8] =>
            resize(Sampler::new(x, Area, Clamp)?, x.shape().map(|len| len * parts / 100));
        "undistort" => undistort(Sampler::new(x, Linear, Clamp)?, CAMERA, &LENS);
    });
    run!(grey: u8, rgb: [u8; 3] => { x; "canny" => canny(x, 50.0, 150.0); });
    run!(grey: u8 => { x;
        "histogram" => matx::histogram(x, 256, 0..=256);
        "equalize" => equalize(x);
        "otsu" => otsu(x).map(|level| where_(x.gt(level), 255u8, 0));
        "clahe_{}" for tiles in [8, 7] => clahe(x, 2.0, [tiles; 2]);
        "threshold_mean" => adaptive_threshold(x, 11, 2.0);
        "threshold_gaussian" => adaptive_threshold_gaussian(x, 11, 2.0);
    });
    run!(grey: u8, deep: u16 => { x;
        "demosaic_{:?}" for pattern in [Bayer::Rggb, Bayer::Grbg, Bayer::Gbrg, Bayer::Bggr] => demosaic(x, pattern, Linear);
        "malvar" => demosaic(x, Bayer::Rggb, Malvar);
    });
    Ok(())
}
