//! What the examples share: reporting, and reading and writing files.

#![allow(dead_code, reason = "each example uses only some of it")]

pub mod reading;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use matx::Device;

/// Ends the program with its error, if any, on one line.
pub fn finish(result: Result<()>) -> ExitCode {
    let result = result.inspect_err(|error| eprintln!("error: {error:#}"));
    result.map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
}

/// Runs `work` twice, since the first run loads the kernel, and prints the device and the second time.
pub fn timed<T>(what: &str, work: impl FnMut() -> matx::Result<T>) -> Result<T> {
    timed_each(what, 1, work)
}

/// The same with the mean of so many runs after the first.
pub fn timed_each<T>(
    what: &str,
    runs: u32,
    mut work: impl FnMut() -> matx::Result<T>,
) -> Result<T> {
    let device = Device::global()?;
    work()?;
    let start = device.event()?;
    (1..runs).try_for_each(|_| work().map(drop))?;
    let result = work()?;
    let milliseconds = device.event()?.elapsed_since(&start)?.as_secs_f64() * 1e3 / f64::from(runs);
    println!("{what} on {device} in {milliseconds:.3} ms");
    Ok(result)
}

/// Writes a whole file. If that fails, there is no new file, and any old one is untouched.
pub fn write_file(
    path: &Path,
    bytes: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    matx::write_file(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// Writes a picture in the format that its name says.
pub fn write_image(path: &Path, picture: impl Into<image::DynamicImage>) -> Result<()> {
    write_file(path, |file| {
        Ok(picture.into().write_to(file, image::ImageFormat::from_path(path)?)?)
    })
}

/// `WxH`, as `[height, width]`.
pub fn parse_size(text: &str) -> Result<[usize; 2]> {
    let (width, height) = text.split_once(['x', 'X', '×']).context("write WIDTHxHEIGHT")?;
    let shape = [height.trim().parse::<u32>()?, width.trim().parse()?].map(|len| len as usize);
    ensure!(!shape.contains(&0), "a picture needs at least one pixel");
    Ok(shape)
}

/// Refuses an RGB picture that is past the `image` crate's limit.
pub fn check_size([height, width]: [usize; 2]) -> Result<()> {
    let bytes = (height as u64).saturating_mul(width as u64).saturating_mul(3);
    image::Limits::default()
        .reserve(bytes)
        .with_context(|| format!("{width}x{height} pixels take {bytes} bytes"))
}

/// Colour bars over a grey ramp, with a grid and a ring.
pub fn test_picture([height, width]: [usize; 2]) -> image::RgbImage {
    image::RgbImage::from_fn(width as u32, height as u32, |x, y| {
        let (u, v) = (x as f32 / width as f32, y as f32 / height as f32);
        let radius = ((u - 0.5) * width as f32 / height as f32).hypot(v - 0.5);
        let bar = [7, 6, 3, 2, 5, 4, 1, 0][(u * 8.0) as usize % 8];
        image::Rgb(match () {
            _ if (radius - 0.4).abs() < 0.006 => [255; 3],
            _ if x % 40 == 20 || y % 40 == 20 => [64; 3],
            _ if v > 0.75 => [(u * 255.0) as u8; 3],
            _ => [4, 2, 1].map(|bit| if bar & bit == 0 { 24 } else { 208 }),
        })
    })
}
