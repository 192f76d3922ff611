//! Video frames whose chroma is shared between pixels.
//!
//! Each plane is an operand, so it can have any pitch. Decoding repeats chroma, and encoding takes
//! the mean of the pixels that share it.

use super::pairs::Pairs;
use super::{ColorSpace, Image, image};
use crate::error::Result;
use crate::nodes::{gather, sized};
use crate::{Expr, Op, apply, ensure};

fn pairs<T, X: Image<T>>(frame: X) -> Result<Expr<Pairs<X::Node>>> {
    let (frame, [height, width]) = sized(frame)?;
    ensure!(width % 2 == 0, "a 4:2:2 frame needs an even width, but this one is {width}x{height}");
    Ok(Expr(Pairs(frame)))
}

/// Packed 4:2:2, with luma in byte `Y` of each pixel and chroma in the other.
fn from_packed<X: Image<[u8; 2]>, const Y: usize>(
    frame: X,
    space: ColorSpace,
) -> Result<image!([u8; 3])> {
    let decode = space.decoder();
    Ok(apply!(
        move |(own, [even, odd], _): ([u8; 2], [[u8; 2]; 2], bool)| decode([
            own[Y],
            even[1 - Y],
            odd[1 - Y]
        ]),
        pairs(frame)?
    ))
}

fn to_packed<X: Image<[u8; 3]>, const Y: usize>(
    rgb: X,
    space: ColorSpace,
) -> Result<image!([u8; 2])> {
    let (encode, encode_mean) = (space.encoder(), space.mean_encoder::<2>());
    Ok(apply!(
        move |(own, pair, is_odd)| {
            let [_, u, v] = encode_mean(sum::<u8, 2>(pair));
            let (luma, chroma) = (encode(own)[0], if is_odd { v } else { u });
            if Y == 0 { [luma, chroma] } else { [chroma, luma] }
        },
        pairs(rgb)?
    ))
}

#[inline(always)]
fn sum<C: Copy + Into<i32>, const N: usize>(pixels: [[C; 3]; N]) -> [i32; 3] {
    let channel =
        |k: usize| pixels.iter().fold(0i32, |sum, pixel| sum.wrapping_add(pixel[k].into()));
    [channel(0), channel(1), channel(2)]
}

/// A YUYV (YUY2) frame as `[r, g, b]`. Its pixels are `[y, u]` and `[y, v]` in turn.
///
/// ```
/// use matx::imaging::{ColorSpace, yuyv_to_rgb};
/// use matx::prelude::*;
///
/// let bytes = Tensor::from_vec([4], vec![16u8, 128, 235, 128])?;
/// let frame = bytes.view().pitched([1, 2], 4)?;
/// assert_eq!(yuyv_to_rgb(frame, ColorSpace::default())?.to_vec()?, [[0; 3], [255; 3]]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the width is odd.
pub fn yuyv_to_rgb<X: Image<[u8; 2]>>(frame: X, space: ColorSpace) -> Result<image!([u8; 3])> {
    from_packed::<X, 0>(frame, space)
}

/// A UYVY frame as `[r, g, b]`. Its pixels are `[u, y]` and `[v, y]` in turn.
///
/// # Errors
/// If the width is odd.
pub fn uyvy_to_rgb<X: Image<[u8; 2]>>(frame: X, space: ColorSpace) -> Result<image!([u8; 3])> {
    from_packed::<X, 1>(frame, space)
}

/// `[r, g, b]` pixels as a YUYV frame.
///
/// # Errors
/// If the width is odd.
pub fn rgb_to_yuyv<X: Image<[u8; 3]>>(rgb: X, space: ColorSpace) -> Result<image!([u8; 2])> {
    to_packed::<X, 0>(rgb, space)
}

/// `[r, g, b]` pixels as a UYVY frame.
///
/// # Errors
/// If the width is odd.
pub fn rgb_to_uyvy<X: Image<[u8; 3]>>(rgb: X, space: ColorSpace) -> Result<image!([u8; 2])> {
    to_packed::<X, 1>(rgb, space)
}

/// An NV12 frame as `[r, g, b]`. Its `[u, v]` plane has half the size of its luma, rounded up.
///
/// # Errors
/// If the planes' shapes do not match so.
pub fn nv12_to_rgb<Y: Image<u8>, C: Image<[u8; 2]>>(
    y: Y,
    uv: C,
    space: ColorSpace,
) -> Result<image!([u8; 3])> {
    from_planes(y, uv, space.decoder())
}

/// A P010 frame as `[r, g, b]` of 16 bits. It is NV12 with 10 bits, at the top of each `u16`.
///
/// ```
/// use matx::imaging::{ColorSpace, p010_to_rgb};
/// use matx::prelude::*;
///
/// let y = Tensor::from_vec([1, 2], vec![64u16 << 6, 940 << 6])?;
/// let uv = Tensor::from_vec([1, 1], vec![[512u16 << 6; 2]])?;
/// assert_eq!(p010_to_rgb(&y, &uv, ColorSpace::default())?.to_vec()?, [[0; 3], [65535; 3]]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As for [`nv12_to_rgb`].
pub fn p010_to_rgb<Y: Image<u16>, C: Image<[u16; 2]>>(
    y: Y,
    uv: C,
    space: ColorSpace,
) -> Result<image!([u16; 3])> {
    from_planes(y, uv, space.deep_decoder())
}

fn from_planes<T: Copy, Y: Image<T>, C: Image<[T; 2]>>(
    y: Y,
    uv: C,
    decode: impl Fn([T; 3]) -> [T; 3] + Copy + Send + Sync,
) -> Result<image!([T; 3])> {
    let ((y, shape), (uv, found)) = (sized(y)?, sized(uv)?);
    let half = shape.map(|len| len.div_ceil(2));
    ensure!(
        found == half,
        "4:2:0 luma of shape {shape:?} needs chroma of shape {half:?}, not {found:?}"
    );
    let chroma = gather(
        "chroma",
        (uv,),
        shape,
        #[inline(always)]
        |(uv,), [i, j]| uv.eval([i / 2, j / 2]),
    );
    Ok(apply!(move |y, [u, v]: [T; 2]| decode([y, u, v]), Expr(y), chroma))
}

/// An I420 frame as `[r, g, b]`. Its `u` and `v` planes have half the size of its luma, rounded up.
///
/// # Errors
/// If the planes' shapes do not match so.
pub fn i420_to_rgb<Y: Image<u8>, U: Image<u8>, V: Image<u8>>(
    y: Y,
    u: U,
    v: V,
    space: ColorSpace,
) -> Result<image!([u8; 3])> {
    let ((u, shape), (v, other)) = (sized(u)?, sized(v)?);
    ensure!(shape == other, "chroma planes of shapes {shape:?} and {other:?} differ");
    nv12_to_rgb(y, gather("planes", (u, v), shape, |(u, v), at| [u.eval(at), v.eval(at)]), space)
}

/// `[r, g, b]` pixels as the luma plane and the `[u, v]` plane of an NV12 frame.
///
/// # Errors
/// If the image has no shape.
pub fn rgb_to_nv12<X: Image<[u8; 3]>>(
    rgb: X,
    space: ColorSpace,
) -> Result<(image!(u8), image!([u8; 2]))> {
    to_planes(rgb, space.mean_encoder::<1>(), space.mean_encoder::<4>())
}

/// `[r, g, b]` pixels of 16 bits as the luma plane and the `[u, v]` plane of a P010 frame.
///
/// # Errors
/// If the image has no shape.
pub fn rgb_to_p010<X: Image<[u16; 3]>>(
    rgb: X,
    space: ColorSpace,
) -> Result<(image!(u16), image!([u16; 2]))> {
    to_planes(rgb, space.deep_encoder(1), space.deep_encoder(4))
}

/// The two functions take one pixel, and the sum of four.
fn to_planes<T: Copy + Into<i32>, X: Image<[T; 3]>>(
    rgb: X,
    encode: impl Fn([i32; 3]) -> [T; 3] + Copy + Send + Sync,
    encode_mean: impl Fn([i32; 3]) -> [T; 3] + Copy + Send + Sync,
) -> Result<(image!(T), image!([T; 2]))> {
    let (rgb, [height, width]) = sized(rgb)?;
    let chroma =
        gather("chroma", (rgb,), [height.div_ceil(2), width.div_ceil(2)], move |(rgb,), [i, j]| {
            let at = |di: usize, dj: usize| {
                rgb.eval([(2 * i + di).min(height - 1), (2 * j + dj).min(width - 1)])
            };
            let [_, u, v] = encode_mean(sum([at(0, 0), at(0, 1), at(1, 0), at(1, 1)]));
            [u, v]
        });
    Ok((apply!(move |pixel| encode(sum([pixel]))[0], Expr(rgb)), chroma))
}

/// `[r, g, b]` pixels as the three planes of an I420 frame.
///
/// # Errors
/// If the image has no shape.
pub fn rgb_to_i420<X: Image<[u8; 3]>>(
    rgb: X,
    space: ColorSpace,
) -> Result<(image!(u8), image!(u8), image!(u8))> {
    let (y, uv) = rgb_to_nv12(rgb, space)?;
    Ok((y, apply(|[u, _]: [u8; 2]| u, uv), apply(|[_, v]: [u8; 2]| v, uv)))
}
