//! What is made of the histogram of an image of bytes. The results are OpenCV's.

use super::{Image, image};
use crate::bins::bincount;
use crate::engine::Check;
use crate::error::Result;
use crate::nodes::{gather, lookup, sized};
use crate::order::{Side, count_before};
use crate::reducers::{ArgExtreme, Sum};
use crate::stages::{Reduced, Scanned};
use crate::{Elementwise, Expr, Op, Operand, apply, ensure, index};

/// The nearest byte to a number from 0 to 255, ties to even.
#[inline(always)]
fn byte(value: f32) -> u8 {
    (value + (3 << 22) as f32).to_bits() as u8
}

/// Spreads the levels so that each is about as common as the next.
///
/// ```
/// use matx::prelude::*;
///
/// let dull = Tensor::from_vec([2, 2], vec![100u8, 101, 102, 103])?;
/// assert_eq!(matx::imaging::equalize(&dull)?.to_vec()?, [0, 85, 170, 255]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the image has no shape of its own.
pub fn equalize<X: Operand<Item = u8>>(
    image: X,
) -> Result<Expr<impl Op<Item = u8, Rank = X::Shape>>> {
    let image = image.node();
    let running = Scanned::along(bincount(Expr(image), 256)?.0, Sum, 0).0;
    let levels = gather("levels", (running,), [256], |(running,), [level]| {
        let darkest = running.eval([count_before(running, 0, Side::Right).min(255)]);
        match running.eval([255]).wrapping_sub(darkest) {
            0 => level as u8,
            rest => byte(
                running.eval([level]).wrapping_sub(darkest).max(0) as f32 * (255.0 / rest as f32),
            ),
        }
    });
    // SAFETY: there is a level for each byte.
    Ok(lookup(
        "equalize",
        levels.cached().0,
        image,
        #[inline(always)]
        |levels, level| unsafe { levels.eval_inside([level.into()], Check::NEW) },
    ))
}

/// Otsu's threshold: the level that best parts the pixels above it from the rest. It is lazy, and has rank 0.
///
/// ```
/// use matx::prelude::*;
///
/// let page = Tensor::from_vec([2, 2], vec![20u8, 30, 200, 220])?;
/// assert_eq!(page.gt(matx::imaging::otsu(&page)?).to_vec()?, [false, false, true, true]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the image has no shape of its own.
pub fn otsu<X: Operand<Item = u8>>(
    image: X,
) -> Result<Expr<impl Op<Item = u8, Rank = [usize; 0]>>> {
    let moments = apply(
        |(count, level): (i64, usize)| [count, count.wrapping_mul(level as i64)],
        (bincount(image, 256)?, index(0)),
    );
    let spreads =
        gather("spreads", (Scanned::along(moments.0, Sum, 0).0,), [256], |(running,), [level]| {
            let ([below, part], [all, sum]) =
                (running.eval([level]).map(|n| n as f64), running.eval([255]).map(|n| n as f64));
            let apart = part / below - (sum - part) / (all - below);
            let is_parted = below.min(all - below) >= all * f64::from(f32::EPSILON) && all > 0.0;
            if is_parted { below * (all - below) * apart * apart } else { 0.0 }
        });
    Ok(Reduced::all(spreads.0, ArgExtreme::<true>).cast())
}

/// Equalises each of `tiles` rows and columns of tiles, and blends between them. No level may be more than
/// `clip_limit` times as common in a tile as the mean. A limit of 0 is none; 2 and `[8, 8]` are usual.
///
/// ```
/// use matx::prelude::*;
///
/// let dull = matx::from_fn([64, 64], |[y, x]| (100 + (x + y) / 8) as u8);
/// let clear = matx::imaging::clahe(dull, 4.0, [2, 2])?;
/// assert!(clear.cast::<f32>().std().item()? > 2.0 * dull.cast::<f32>().std().item()?);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the limit is negative or not finite, or there are no tiles, or more than pixels on a side.
pub fn clahe<X: Image<u8>>(image: X, clip_limit: f64, tiles: [usize; 2]) -> Result<image!(u8)> {
    let (image, shape) = sized(image)?;
    ensure!(
        clip_limit >= 0.0 && clip_limit.is_finite(),
        "the clip limit must be finite and not negative, not {clip_limit}"
    );
    ensure!(
        (0..2).all(|k| (1..=shape[k]).contains(&tiles[k])),
        "cannot cut shape {shape:?} into {tiles:?} tiles"
    );
    ensure!(
        shape.iter().all(|&len| len <= 1 << 22),
        "cannot equalise shape {shape:?} in tiles: the limit is 2^22 a side"
    );
    // Unless the tiles fit both ways, OpenCV mirrors the image on both axes.
    let spare = usize::from((0..2).any(|k| shape[k] % tiles[k] != 0));
    let tile = [0, 1].map(|k| shape[k] / tiles[k] + spare);
    let tiled = gather(
        "tiles",
        (image,),
        [tiles[0], tiles[1], tile[0], tile[1]],
        #[inline(always)]
        move |(image,), place| {
            image.eval([0, 1].map(|k| {
                let at = place[k].wrapping_mul(tile[k]).wrapping_add(place[k + 2]);
                at.min(shape[k].wrapping_sub(1).wrapping_mul(2).abs_diff(at))
                    .min(shape[k].wrapping_sub(1))
            }))
        },
    );
    let (counts, area) = (bincount(tiled, 256)?.axes([2, 3]), (tile[0] * tile[1]) as i64);
    let limit =
        if clip_limit > 0.0 { ((clip_limit * area as f64 / 256.0) as i64).max(1) } else { area };
    let kept = Scanned::along(apply(move |count: i64| count.min(limit), counts).0, Sum, 2).0;
    let levels = gather(
        "levels",
        (kept,),
        [tiles[0], tiles[1], 256],
        move |(kept,), [row, column, level]| {
            // What was clipped goes to all levels alike, and its remainder to evenly spaced ones.
            let (clipped, upto) = (area.wrapping_sub(kept.eval([row, column, 255])), level as i64);
            let rest = (clipped & 255) as u32;
            let extra = rest.min(level as u32 / (256 / rest.max(1)) + 1);
            let sum =
                kept.eval([row, column, level]) + (clipped >> 8) * (upto + 1) + i64::from(extra);
            f32::from(byte(sum as f32 * (255.0 / area as f32)))
        },
    );
    let (scale, last) = (tile.map(|len| 1.0 / len as f32), tiles.map(|len| len as i32 - 1));
    let pixels = (image, index(-2).0, index(-1).0);
    let blended = lookup(
        "clahe",
        levels.cached().0,
        pixels,
        #[inline(always)]
        move |levels, (level, y, x)| {
            let [(top, bottom, down), (left, right, across)] = [(0, y), (1, x)].map(|(k, at)| {
                let place = at as i32 as f32 * scale[k] - 0.5;
                let before = libm::floorf(place);
                let tile = |tile: i32| tile.min(last[k]).max(0) as usize;
                (tile(before as i32), tile((before as i32).wrapping_add(1)), place - before)
            });
            // SAFETY: the tiles are clamped, and each has a level for each byte.
            let of = |row, column| unsafe {
                levels.eval_inside([row, column, level.into()], Check::NEW)
            };
            let along = |row| of(row, left) * (1.0 - across) + of(row, right) * across;
            byte(along(top) * (1.0 - down) + along(bottom) * down)
        },
    );
    Ok(blended)
}
