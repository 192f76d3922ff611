//! Converts YUYV (YUY2) video to RGB, with the conversion written as a closure.

mod support;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use matx::imaging::{ColorSpace, Matrix, Range, rgb_to_yuyv};
use matx::interop::image::{from_image, to_image};
use matx::prelude::*;

/// `frame` has a `[y0, u, y1, v]` for each pair of pixels.
fn convert(
    rgb: &mut Tensor<[u8; 3], 2>,
    frame: View<[u8; 4], 2>,
    space: ColorSpace,
) -> matx::Result<()> {
    let [kr, kg, kb] = space.matrix.weights().map(|weight| weight as f32);
    let [black, luma_levels, chroma_levels] = space.range.levels().map(|levels| levels as f32);
    let (gain, rv, bu) = (
        255.0 / luma_levels,
        510.0 * (1.0 - kr) / chroma_levels,
        510.0 * (1.0 - kb) / chroma_levels,
    );
    let (gu, gv) = (bu * kb / kg, rv * kr / kg);

    rgb.assign(apply!(
        move |i, j| {
            let [y0, u, y1, v] = frame[[i, j / 2]].map(f32::from);
            let y = gain * (if j % 2 == 0 { y0 } else { y1 } - black) + 0.5;
            let (u, v) = (u - 128.0, v - 128.0);
            [y + rv * v, y - (gu * u + gv * v), y + bu * u].map(|level| level as u8)
        },
        index(0),
        index(1),
    ))
    .run()
}

/// Converts YUYV (YUY2) video to RGB.
#[derive(Parser)]
struct Options {
    /// Raw frames, or - for standard input. Without it, a test picture is used
    #[arg(requires = "size")]
    input: Option<PathBuf>,
    /// The size of a frame
    #[arg(long, value_name = "WxH", value_parser = support::parse_size)]
    size: Option<[usize; 2]>,
    /// The bytes from one row to the next, if rows are padded
    #[arg(long, value_name = "BYTES", requires = "input")]
    pitch: Option<u32>,
    #[arg(long, default_value = "limited")]
    range: RangeName,
    #[arg(long, default_value = "601")]
    matrix: MatrixName,
    /// A picture of the first frame, or - for all frames as raw rgb24 on standard output
    #[arg(short, long, default_value = "rgb.png")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum RangeName {
    Limited,
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum MatrixName {
    #[value(name = "601")]
    Bt601,
    #[value(name = "709")]
    Bt709,
}

/// Whole frames from a file or a pipe.
struct Frames {
    source: Box<dyn Read>,
    frame_bytes: u64,
    description: String,
    count: u64,
}

impl Frames {
    fn check(&self, bytes: u64) -> Result<()> {
        let Frames { frame_bytes, description, .. } = self;
        ensure!(
            bytes > 0 && bytes.is_multiple_of(*frame_bytes),
            "the input is truncated or has another size: it has {bytes} bytes, and {description} has {frame_bytes}"
        );
        Ok(())
    }

    fn next(&mut self, frame: &mut Vec<u8>) -> Result<bool> {
        frame.clear();
        let read = self
            .source
            .by_ref()
            .take(self.frame_bytes)
            .read_to_end(frame)
            .context("cannot read the input")?;
        self.check(self.count * self.frame_bytes + read as u64)?;
        self.count += u64::from(read > 0);
        Ok(read > 0)
    }
}

fn run(options: Options) -> Result<()> {
    let space = ColorSpace {
        matrix: [Matrix::Bt601, Matrix::Bt709][options.matrix as usize],
        range: [Range::Limited, Range::Full][options.range as usize],
    };
    let (device, [height, width]) = (Device::global()?, options.size.unwrap_or([720, 1280]));
    ensure!(width % 2 == 0, "YUYV needs an even width, but the size is {width}x{height}");
    let pitch = options.pitch.map_or(2 * width, |pitch| pitch as usize);
    ensure!(
        pitch >= 2 * width,
        "a pitch of {pitch} bytes is less than the {} in a row of {width} pixels",
        2 * width
    );

    let frame_bytes = (pitch as u64).saturating_mul(height as u64);
    let needed = frame_bytes.saturating_add((3 * width as u64).saturating_mul(height as u64));
    let description = format!("a frame of {width}x{height} with a pitch of {pitch}");

    let mut frames = Frames {
        source: Box::new(io::stdin()),
        frame_bytes,
        description: description.clone(),
        count: 0,
    };
    let check_limit = || {
        let reserved = image::Limits::default().reserve(needed);
        reserved.with_context(|| format!("{description} takes {needed} bytes to convert"))
    };
    match &options.input {
        Some(path) if path == Path::new("-") => {}
        Some(path) => {
            let file =
                File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let about = file.metadata()?;
            about.is_file().then(|| frames.check(about.len())).transpose()?;
            frames.source = Box::new(file);
        }
        None => {
            check_limit()?;
            let picture = from_image(device, &support::test_picture([height, width]))?;
            frames.source =
                Box::new(io::Cursor::new(rgb_to_yuyv(&picture, space)?.to_vec()?.into_flattened()));
        }
    }

    check_limit()?;
    let mut host = Vec::new();
    frames.next(&mut host)?;
    let (mut bytes, mut rgb) =
        (Tensor::from_vec([host.len()], host.clone())?, Tensor::zeros([height, width])?);
    if options.output != Path::new("-") {
        let frame = bytes.view().pitched([height, width / 2], pitch)?;
        support::timed(&format!("converted {width}x{height}"), || convert(&mut rgb, frame, space))?;
        while frames.next(&mut host)? {}
        if frames.count > 1 {
            println!("the picture is the first of {} frames: `-o -` writes them all", frames.count);
        }
        return support::write_image(&options.output, to_image::<image::Rgb<u8>>(&rgb)?);
    }

    let (start, mut reported, mut pixels) = (Instant::now(), 0, vec![[0; 3]; rgb.len()]);
    loop {
        convert(&mut rgb, bytes.view().pitched([height, width / 2], pitch)?, space)?;
        rgb.copy_to_slice(&mut pixels)?;
        let mut out = io::stdout().lock();
        out.write_all(pixels.as_flattened())
            .and_then(|()| out.flush())
            .context("cannot write the output")?;
        let (count, seconds, has_more) = (frames.count, start.elapsed(), frames.next(&mut host)?);
        if std::mem::replace(&mut reported, seconds.as_secs()) < seconds.as_secs() || !has_more {
            eprintln!("converted {count} frames on {device} in {seconds:.1?}");
        }
        if !has_more {
            return Ok(());
        }
        bytes.copy_from_slice(&host)?;
    }
}

fn main() -> std::process::ExitCode {
    support::finish(run(Options::parse()))
}
