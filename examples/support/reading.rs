//! Reading a picture as its camera or editor saved it.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

/// The picture, the way up that its camera noted.
pub fn read_image(path: &Path) -> Result<DynamicImage> {
    read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Whether the picture's data has its end marker. The decoder would paint what is missing grey.
fn is_whole_jpeg(bytes: &[u8]) -> bool {
    let mut rest = &bytes[2..];
    // A segment before the picture's data may hold a whole thumbnail.
    while let [0xff, marker, high, low, ..] = *rest
        && marker != 0xda
    {
        let len = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(len..).unwrap_or_default();
    }
    rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

fn read(path: &Path) -> Result<DynamicImage> {
    let bytes = std::fs::read(path)?;
    let format = image::guess_format(&bytes).context("it is not a PNG or JPEG picture")?;
    ensure!(format != ImageFormat::Jpeg || is_whole_jpeg(&bytes), "it is truncated");
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (bytes, (width, height)) = (decoder.total_bytes(), decoder.dimensions());
    Limits::default()
        .reserve(bytes)
        .with_context(|| format!("its {width}x{height} pixels take {bytes} bytes"))?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder).context("it is truncated or damaged")?;
    picture.apply_orientation(orientation);
    Ok(picture)
}
