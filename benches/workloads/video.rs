//! Colour conversion.

use anyhow::Result;
use matx::Tolerance;
use matx::imaging::{ColorSpace, nv12_to_rgb, yuyv_to_rgb};
use matx::prelude::*;

use super::harness::{Workload, bits, filled};

const ONE_LEVEL: Tolerance = Tolerance::new(0.0, 1.0);

/// BT.601's formulas for limited range.
fn reference(yuv: [u8; 3]) -> [u8; 3] {
    let [y, u, v] = yuv.map(f64::from);
    let (y, u, v) = ((y - 16.0) / 219.0, (u - 128.0) / 224.0, (v - 128.0) / 224.0);
    let (r, b) = (y + 1.402 * v, y + 1.772 * u);
    [r, (y - 0.299 * r - 0.114 * b) / 0.587, b].map(|level| (255.0 * level).round() as u8)
}

fn pair(k: usize) -> [u8; 4] {
    bits(1, k).to_le_bytes()
}

fn packed_pixel(k: usize) -> [u8; 3] {
    reference([2 * (k % 2), 1, 3].map(|byte| pair(k / 2)[byte]))
}

/// A closure over a captured frame, with its bounds checked.
fn decoder(pairs: View<[u8; 4], 2>) -> impl Fn(usize, usize) -> [u8; 3] + Copy + Send + Sync {
    move |i, j| {
        let [y0, u, y1, v] = pairs[[i, j / 2]];
        let y = 1.164_383 * (f32::from(if j % 2 == 0 { y0 } else { y1 }) - 16.0) + 0.5;
        let (u, v) = (f32::from(u) - 128.0, f32::from(v) - 128.0);
        [y + 1.596_027 * v, y - (0.391_762 * u + 0.812_968 * v), y + 2.017_232 * u]
            .map(|level| level as u8)
    }
}

pub fn yuyv_closure(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let frame = filled([height, width / 2], pair)?;
    Workload::checked(5 * height * width, shape, (ONE_LEVEL, packed_pixel), move |out| {
        out.assign(apply!(decoder(frame.view()), index(0), index(1))).run()
    })
}

pub fn yuyv_apply_idx(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let frame = filled([height, width / 2], pair)?;
    Workload::checked(5 * height * width, shape, (ONE_LEVEL, packed_pixel), move |out| {
        let decode = decoder(frame.view());
        out.assign(apply_idx(move |[i, j]| decode(i, j))).run()
    })
}

pub fn yuyv(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let frame = filled([height, width / 2], pair)?;
    Workload::checked(5 * height * width, shape, (ONE_LEVEL, packed_pixel), move |out| {
        out.assign(yuyv_to_rgb(frame.view().reinterpret()?, ColorSpace::default())?).run()
    })
}

pub fn nv12(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let (luma, chroma) = (|k| pair(k)[0], |k| [pair(k)[1], pair(k)[2]]);
    let (y, uv) = (filled(shape, luma)?, filled([height / 2, width / 2], chroma)?);
    let expected = |k: usize| {
        let [u, v] = chroma(k / width / 2 * (width / 2) + k % width / 2);
        reference([luma(k), u, v])
    };
    Workload::checked(9 * height * width / 2, shape, (ONE_LEVEL, expected), move |out| {
        out.assign(nv12_to_rgb(&y, &uv, ColorSpace::default())?).run()
    })
}
