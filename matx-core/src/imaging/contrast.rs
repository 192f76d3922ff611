//! What is made of the histogram of an image of bytes. The results are OpenCV's.

use super::{Image, image};
use crate::bins::bincount;
use crate::engine::{Check, Divisor};
use crate::error::Result;
use crate::math::fast::ROUNDER;
use crate::nodes::{gather, lookup, sized};
use crate::order::{Side, count_before};
use crate::reducers::{ArgExtreme, Sum};
use crate::stages::{Reduced, Scanned};
use crate::{Elementwise, Expr, Op, Operand, apply, ensure, from_fn, index};

/// The nearest byte to a number from 0 to 255, ties to even.
#[inline(always)]
fn byte(value: f32) -> u8 {
    (value + ROUNDER).to_bits() as u8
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
/// If the limit is negative or not finite, or there are no tiles, or more than pixels on a side, or over 2^20.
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
    ensure!(tiles[0] * tiles[1] <= 1 << 20, "{tiles:?} tiles are more than the limit of 2^20");
    // Unless the tiles fit both ways, OpenCV mirrors the image on both axes.
    let spare = usize::from((0..2).any(|k| shape[k] % tiles[k] != 0));
    let tile = [0, 1].map(|k| shape[k] / tiles[k] + spare);
    let tiled = gather(
        "tiles",
        (image,),
        [tiles[0], tiles[1], tile[0], tile[1]],
        #[inline(always)]
        move |(image,), place| {
            let at = |k: usize| {
                let (at, last) = (
                    place[k].wrapping_mul(tile[k]).wrapping_add(place[k + 2]) as u32,
                    shape[k].wrapping_sub(1) as u32,
                );
                last.abs_diff(at.abs_diff(last)).min(last) as usize
            };
            // SAFETY: neither is past the last.
            unsafe { image.eval_inside([at(0), at(1)], Check::NEW) }
        },
    );
    let (counts, area) = (bincount(tiled, 256)?.axes([2, 3]), (tile[0] * tile[1]) as i64);
    let limit =
        if clip_limit > 0.0 { ((clip_limit * area as f64 / 256.0) as i64).max(1) } else { area };
    let kept = Scanned::along(apply(move |count: i64| count.min(limit), counts).0, Sum, 2).0;
    let columns = Divisor::new(tiles[1] + 1);
    // For each cell between the middles of four tiles, what those make of each level.
    let cells = gather(
        "levels",
        (kept,),
        [(tiles[0] + 1) * (tiles[1] + 1) * 256],
        move |(kept,), [entry]| {
            let ((row, column), level) = (columns.div_rem(entry / 256), entry % 256);
            u32::from_le_bytes([[0, 0], [0, 1], [1, 0], [1, 1]].map(|[down, across]| {
                let upto = |level| {
                    kept.eval([
                        (row + down).clamp(1, tiles[0]) - 1,
                        (column + across).clamp(1, tiles[1]) - 1,
                        level,
                    ])
                };
                // What was clipped goes to all levels alike, and its remainder to evenly spaced ones.
                let clipped = area - upto(255);
                let rest = (clipped & 255) as u32;
                let extra = rest.min(level as u32 / (256 / rest.max(1)) + 1);
                byte(
                    (upto(level) + (clipped >> 8) * (level as i64 + 1) + i64::from(extra)) as f32
                        * (255.0 / area as f32),
                )
            }))
        },
    );
    let (scale, last) = (tile.map(|len| 1.0 / len as f32), tiles.map(|len| len as u32));
    let places = from_fn(
        shape,
        #[inline(always)]
        move |index| {
            let on = |k: usize| {
                let place = index[k] as i32 as f32 * scale[k] - 0.5;
                let nearest = place + ROUNDER;
                let is_above = nearest - ROUNDER > place;
                let cell = nearest
                    .to_bits()
                    .wrapping_sub(ROUNDER.to_bits())
                    .wrapping_add((!is_above).into());
                (cell.min(last[k]), place - (nearest - ROUNDER - f32::from(u8::from(is_above))))
            };
            [on(0), on(1)]
        },
    );
    let entries = apply!(
        move |level: u8, [(row, _), (column, _)]: [(u32, f32); 2]| (row
            .wrapping_mul(last[1] + 1)
            .wrapping_add(column)
            << 8)
            | u32::from(level),
        Expr(image),
        places
    );
    // SAFETY: the cell is clamped, and has a level for each byte.
    let corners = lookup(
        "clahe",
        cells.cached().0,
        entries.0,
        #[inline(always)]
        |cells, entry| unsafe { cells.eval_inside([entry as usize], Check::NEW) },
    );
    Ok(apply!(
        |corners: u32, [(_, down), (_, across)]: [(u32, f32); 2]| {
            let of = |corner: u32| (corners >> (8 * corner) & 255) as i32 as f32;
            let along = |left: u32| of(left) * (1.0 - across) + of(left + 1) * across;
            byte(along(0) * (1.0 - down) + along(2) * down)
        },
        corners,
        places
    ))
}
