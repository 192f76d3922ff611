//! Stencils and filters, each checked against its definition.

#[path = "../../examples/camera/develop.rs"]
mod develop;

use std::fmt::Debug;

use anyhow::Result;
use matx::Tolerance;
use matx::imaging::{
    self, Area, Bayer, Channel, Clamp, Linear, Mirror, Pixel, Sampler, resize, stencil, stencil_3d,
};
use matx::math::Close;
use matx::prelude::*;

use super::harness::{Workload, bits, filled, random, unit};

pub trait Checked: Pixel + Close + Debug {}

impl<P: Pixel + Close + Debug> Checked for P {}

/// The shape of an image, and the columns that follow each row in memory.
#[derive(Clone, Copy)]
pub struct Frame(pub [usize; 2], pub usize);

pub fn pixel<P: Pixel>(k: usize) -> P {
    P::from_channels(|channel| Channel::from_f32(bits(1, k).to_le_bytes()[channel].into()))
}

/// A channel at an offset from some pixel.
type Near<'a> = &'a dyn Fn(isize, isize) -> f64;

/// Times `job`, whose results `expected` gives from the pixels near each, and from its index and its channel. The
/// border is repeated, or with `mirrors` mirrored.
fn filter<P: Pixel, Q: Checked>(
    Frame(shape @ [height, width], gap): Frame,
    mirrors: bool,
    expected: impl Fn(Near, [usize; 3]) -> f64,
    job: impl Fn(ViewMut<Q, 2>, View<P, 2>) -> matx::Result<()> + 'static,
) -> Result<Workload> {
    let (pitched, pitch) = ([height, width + gap], width + gap);
    let fold = move |at: isize, len: usize| match (mirrors, len as isize - 1) {
        (true, last) => (last - (last - at.abs()).abs()) as usize,
        (false, last) => at.clamp(0, last) as usize,
    };
    let reference = |k: usize| {
        let [i, j] = [k / pitch, k % pitch];
        Q::from_channels(|channel| {
            let near = |di: isize, dj: isize| {
                let at = fold(i as isize + di, height) * pitch + fold(j as isize + dj, width);
                f64::from(pixel::<P>(at).channel(channel % P::CHANNELS).to_f32())
            };
            Channel::from_f32(if j < width { expected(&near, [i, j, channel]) as f32 } else { 0.0 })
        })
    };
    let (image, bytes) =
        (filled(pitched, pixel::<P>)?, shape[0] * shape[1] * (size_of::<P>() + size_of::<Q>()));
    let tolerance = Tolerance::new(1e-3, if Q::Channel::MAX.is_some() { 1.0 } else { 1e-3 });
    Workload::checked(bytes, pitched, (tolerance, reference), move |out| {
        job(out.view_mut().slice(s![.., ..width])?, image.slice(s![.., ..width])?)
    })
}

fn square(side: usize, near: Near) -> impl Iterator<Item = ([isize; 2], f64)> {
    let reach = move || -(side as isize / 2)..=side as isize / 2;
    reach().flat_map(move |i| reach().map(move |j| ([i, j], near(i, j))))
}

fn five_points(near: Near) -> f64 {
    0.25 * (near(-1, 0) + near(0, -1) + near(0, 1) + near(1, 0))
}

pub fn jacobi(frame: Frame) -> Result<Workload> {
    filter::<f32, f32>(
        frame,
        false,
        |near, _| five_points(near),
        |mut next, u| {
            next.assign(stencil(u, Clamp, |[[_, n, _], [w, _, e], [_, s, _]]| {
                0.25 * (n + w + e + s)
            })?)
            .run()
        },
    )
}

/// The same inside, written with slices and operators.
pub fn jacobi_slices(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let (u, inner) = (random(shape, 1)?, [height - 2, width - 2]);
    let expected = move |k: usize| {
        let at = (k / inner[1] + 1) * width + k % inner[1] + 1;
        0.25 * [at - width, at - 1, at + 1, at + width].map(|at| unit(1, at)).iter().sum::<f32>()
    };
    Workload::checked(8 * u.len(), inner, (Tolerance::new(1e-6, 0.0), expected), move |next| {
        let (n, w) = (u.slice(s![..-2, 1..-1])?, u.slice(s![1..-1, ..-2])?);
        next.assign(0.25 * (n + w + u.slice(s![1..-1, 2..])? + u.slice(s![2.., 1..-1])?)).run()
    })
}

/// A step whose window is an operand.
pub fn heat(frame: Frame) -> Result<Workload> {
    filter::<f32, f32>(
        frame,
        false,
        |near, _| 0.2 * near(0, 0) + 0.8 * five_points(near),
        |mut next, u| {
            let curve =
                stencil(u, Clamp, |[[_, n, _], [w, c, e], [_, s, _]]| n + w + e + s - 4.0 * c)?;
            next.assign(u + 0.2 * curve).run()
        },
    )
}

pub fn sobel_magnitude(frame: Frame) -> Result<Workload> {
    let expected = |near: Near, _| {
        let along = |k: usize| {
            square(3, near).map(|(at, x)| x * (at[k] * (2 - at[1 - k].abs())) as f64).sum::<f64>()
        };
        along(0).hypot(along(1))
    };
    filter::<f32, f32>(frame, false, expected, |mut out, image| {
        let magnitude = stencil(image, Clamp, |[[a, b, c], [d, _, f], [g, h, i]]| {
            let (dx, dy) =
                (c + 2.0 * f + i - (a + 2.0 * d + g), g + 2.0 * h + i - (a + 2.0 * b + c));
            (dx * dx + dy * dy).sqrt()
        });
        out.assign(magnitude?).run()
    })
}

pub fn gaussian<P: Checked>(frame: Frame, side: usize) -> Result<Workload> {
    let sigma = side as f64 / 6.0;
    let expected = move |near: Near, _| {
        let weight = |[i, j]: [isize; 2]| ((i * i + j * j) as f64 / (-2.0 * sigma * sigma)).exp();
        let (sum, total) = square(side, near)
            .fold((0.0, 0.0), |(sum, total), (at, x)| (sum + weight(at) * x, total + weight(at)));
        sum / total
    };
    filter::<P, P>(frame, true, expected, move |mut out, image| {
        out.assign(imaging::gaussian_blur_sized(image, [side; 2], [sigma; 2], Mirror)?).run()
    })
}

pub fn box_blur<P: Checked>(frame: Frame, side: usize) -> Result<Workload> {
    let expected = move |near: Near, _| {
        square(side, near).map(|tap| tap.1).sum::<f64>() / (side * side) as f64
    };
    filter::<P, P>(frame, true, expected, move |mut out, image| {
        out.assign(imaging::box_blur(image, [side; 2], Mirror)?).run()
    })
}

pub fn erode<P: Checked>(frame: Frame, side: usize) -> Result<Workload> {
    let expected =
        move |near: Near, _| square(side, near).map(|tap| tap.1).fold(f64::MAX, f64::min);
    filter::<P, P>(frame, false, expected, move |mut out, image| {
        out.assign(imaging::erode(image, [side; 2])?).run()
    })
}

pub fn median<P: Checked>(frame: Frame, side: usize) -> Result<Workload> {
    let expected = move |near: Near, _| {
        let mut taps: Vec<f64> = square(side, near).map(|tap| tap.1).collect();
        *taps.select_nth_unstable_by(side * side / 2, f64::total_cmp).1
    };
    filter::<P, P>(frame, false, expected, move |mut out, image| {
        out.assign(imaging::median_blur(image, side)?).run()
    })
}

pub fn demosaic(frame: Frame) -> Result<Workload> {
    // The mean of the nearest pixels of each colour.
    let expected = |near: Near, [i, j, channel]: [usize; 3]| {
        let colour = |[di, dj]: [isize; 2]| {
            ((i as isize + di) & 1) as usize + ((j as isize + dj) & 1) as usize
        };
        let taps: Vec<f64> =
            square(3, near).filter(|tap| colour(tap.0) == channel).map(|tap| tap.1).collect();
        if colour([0, 0]) == channel {
            near(0, 0)
        } else {
            taps.iter().sum::<f64>() / taps.len() as f64
        }
    };
    filter::<u8, [u8; 3]>(frame, true, expected, |mut out, raw| {
        out.assign(imaging::demosaic(raw, Bayer::Rggb, Linear)?).run()
    })
}

/// Seven points of a volume.
pub fn jacobi_3d(shape @ [depth, height, width]: [usize; 3]) -> Result<Workload> {
    let u = random(shape, 1)?;
    let expected = move |k: usize| {
        let axes = [
            (k / width / height, depth, height * width),
            (k / width % height, height, width),
            (k % width, width, 1),
        ];
        let pair = |(at, len, step): (usize, usize, usize)| {
            unit(1, k - step * usize::from(at > 0)) + unit(1, k + step * usize::from(at + 1 < len))
        };
        axes.map(pair).iter().sum::<f32>() * (1.0 / 6.0)
    };
    Workload::checked(8 * u.len(), shape, (Tolerance::new(1e-5, 0.0), expected), move |next| {
        let mean = |[a, b, c]: [[[f32; 3]; 3]; 3]| {
            (a[1][1] + b[0][1] + b[1][0] + b[1][2] + b[2][1] + c[1][1]) * (1.0 / 6.0)
        };
        next.assign(stencil_3d(&u, Clamp, mean)?).run()
    })
}

pub fn shrink<P: Checked>(from: [usize; 2], to: [usize; 2]) -> Result<Workload> {
    let image = filled(from, pixel::<P>)?;
    let covered = move |axis: usize, at: usize| {
        let (start, end) = (at * from[axis], (at + 1) * from[axis]);
        let share = move |k: usize| {
            (end.min((k + 1) * to[axis]) - start.max(k * to[axis])) as f64 / from[axis] as f64
        };
        (start / to[axis]..end.div_ceil(to[axis])).map(move |k| (k, share(k)))
    };
    let expected = move |k: usize| {
        P::from_channels(|channel| {
            let value = |at: usize| f64::from(pixel::<P>(at).channel(channel).to_f32());
            let row = |i: usize| {
                covered(1, k % to[1])
                    .map(|(j, weight)| weight * value(i * from[1] + j))
                    .sum::<f64>()
            };
            Channel::from_f32(
                covered(0, k / to[1]).map(|(i, weight)| weight * row(i)).sum::<f64>() as f32
            )
        })
    };
    Workload::checked(
        size_of::<P>() * (image.len() + to[0] * to[1]),
        to,
        (Tolerance::new(0.0, 1.0), expected),
        move |out| out.assign(resize(Sampler::new(&image, Area, Clamp)?, to)?).run(),
    )
}

/// The example's pipeline, on a 4K frame of one colour with a little noise.
pub fn camera() -> Result<Workload> {
    let raw = filled([2160, 3840], |k| 99 + (bits(1, k) % 3) as u8)?;
    let camera = develop::Camera { pattern: Bayer::Rggb, gains: [1.8, 1.0, 1.0, 1.5], k1: -0.2 };
    let expected = (Tolerance::new(0.0, 2.0), |_| [180u8, 100, 150]);
    Workload::checked(raw.len() + 3 * 720 * 1280, [720, 1280], expected, move |out| {
        out.assign(develop::develop(&raw, camera, [720, 1280])?).run()
    })
}
