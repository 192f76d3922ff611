//! The median of a square.

use core::marker::PhantomData;

use num_traits::{One, WrappingAdd};

use super::channels::{Truncated, channelwise, check_odd, held, released};
use super::{Border, Channel, Pixel, images};
use crate::engine::{Access, Lanes, Mode, fixed};
use crate::error::Result;
use crate::windows::{Either, Fixed, Form, Neighbourhood, OfWindow, Plain, Plane, Taps, sweep};
use crate::{Operand, repeat};

/// Puts each pair of variables in order, one pair after another.
macro_rules! compare {
    ($($low:ident $high:ident),*) => {$(
        #[allow(unused_variables)]
        let ($low, $high) = ($low.min($high), $low.max($high));
    )*};
}

#[inline(always)]
fn sorted_three<K: Copy + Ord>([a, b, c]: [K; 3]) -> [K; 3] {
    compare!(a b, b c, a b);
    [a, b, c]
}

#[inline(always)]
fn sorted_five<K: Copy + Ord>([a, b, c, d, e]: [K; 5]) -> [K; 5] {
    compare!(a b, d e, c e, c d, b e, a d, a c, b d, b c);
    [a, b, c, d, e]
}

/// Batcher's merge of two sorted runs.
#[inline(always)]
fn merged<K: Copy + Ord>([a, b, c, d, e]: [K; 5], [f, g, h, i, j]: [K; 5]) -> [K; 10] {
    compare!(a f, e j, e f, c h, c e, h f, b g, d i, d g, b c, d e, g h, i f);
    [a, b, c, d, e, g, h, i, f, j]
}

/// The middle six of such a merge.
#[inline(always)]
fn middle<K: Copy + Ord>(
    [a, b, c, d, e, f, g, h, i, j]: [K; 10],
    [k, l, m, n, o, p, q, r, s, t]: [K; 10],
) -> [K; 6] {
    compare!(a q, b r, c s, d t, c k, d l, e m, f n, g o, h p, i q, j r);
    compare!(b f, g k, h l, i m, j n, o s, f h, i k, j l, m o, h i, j k, l m);
    [h, i, j, k, l, m]
}

/// A square whose median has a network. Each sorts its columns first, since a GPU's thread shares that among
/// neighbours.
trait Square<C>: Copy {
    /// The median of the keys. Any one column can be left until last: the first if `skips_first`.
    fn median<K: Copy + Ord>(self, key: impl Fn(C) -> K, skips_first: bool) -> K;
}

impl<C: Copy> Square<C> for [[C; 3]; 3] {
    #[inline(always)]
    fn median<K: Copy + Ord>(self, key: impl Fn(C) -> K, _: bool) -> K {
        macro_rules! column {
            ($j:literal) => {
                sorted_three([key(self[0][$j]), key(self[1][$j]), key(self[2][$j])])
            };
        }
        let (a, b, c) = (column!(0), column!(1), column!(2));
        let middle = sorted_three([a[1], b[1], c[1]])[1];
        sorted_three([a[0].max(b[0]).max(c[0]), middle, a[2].min(b[2]).min(c[2])])[1]
    }
}

impl<C: Copy> Square<C> for [[C; 5]; 5] {
    #[inline(always)]
    fn median<K: Copy + Ord>(self, key: impl Fn(C) -> K, skips_first: bool) -> K {
        macro_rules! column {
            ($j:literal) => {{
                let j = if skips_first { ($j + 1) % 5 } else { $j };
                sorted_five([
                    key(self[0][j]),
                    key(self[1][j]),
                    key(self[2][j]),
                    key(self[3][j]),
                    key(self[4][j]),
                ])
            }};
        }
        let four = middle(merged(column!(0), column!(1)), merged(column!(2), column!(3)));
        // The median is the greatest of the ways to take 12 keys off the fronts of both, and then the lesser next.
        let (last, mut median) = (column!(4), four[0]);
        repeat!(5, |k| median = median.max(four[1 + k].min(last[4 - k])));
        median
    }
}

#[derive(Clone, Copy)]
struct Network;

impl<C: Channel, const N: usize> OfWindow<[[C; N]; N]> for Network
where
    [[C; N]; N]: Square<C>,
{
    type Output = C;
    const NAME: &'static str = "median_blur";
    const MOST_GROUPS: usize = if N > 3 { 1 } else { 4 };

    #[inline(always)]
    fn call<M: Mode>(&self, square: [[C; N]; N], is_odd: [bool; 2]) -> C {
        C::from_key(if const { matches!(M::ACCESS, Access::Host) } {
            square.median(
                #[inline(always)]
                |channel| channel.key(true),
                false,
            )
        } else {
            // Each pair of neighbours then shares the order of the four columns that both have.
            let skips_first = M::PACKET > 1 && !is_odd[1];
            released(square.median(
                #[inline(always)]
                |channel| held::<_, u32>(channel.key(true)),
                skips_first,
            ))
        })
    }
}

/// Any size: each bit of the median, from the highest, by counting the keys below it.
#[derive(Clone, Copy)]
struct Counted<C>(usize, PhantomData<C>);

impl<C: Channel> Neighbourhood for Counted<C> {
    type In = C;
    type Out = C;
    const NAME: &'static str = "median_blur";
    const FORM: Form = Form::SIZED;

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        [1, self.0, self.0]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<C, M>) -> Lanes<C, M> {
        // SAFETY: promised by the caller.
        unsafe {
            if const { matches!(M::ACCESS, Access::Host) } {
                self.counting::<C::Key, M>(taps)
            } else {
                self.counting::<u32, M>(taps)
            }
        }
    }
}

impl<C: Channel> Counted<C> {
    /// With keys and counts in an `R`.
    ///
    /// # Safety
    /// As for [`Neighbourhood::lanes`].
    #[inline(always)]
    unsafe fn counting<R: Truncated + WrappingAdd, M: Mode>(
        &self,
        taps: Taps<C, M>,
    ) -> Lanes<C, M> {
        let (side, zero) = (fixed(self.0), R::zero());
        let half = (side.wrapping_mul(side) / 2) as u16;
        let (mut found, mut bit) = (
            Lanes::<_, M>::from_fn(
                #[inline(always)]
                |_| zero,
            ),
            R::one() << (8 * size_of::<C>() - 1),
        );
        // SAFETY: each place is within the window, and the lanes are those of `M`.
        unsafe {
            while bit != zero {
                found.update(
                    #[inline(always)]
                    |_, found| found | bit,
                );
                let mut below = Lanes::<u16, M>::from_fn(
                    #[inline(always)]
                    |_| 0,
                );
                sweep(
                    [side, 1],
                    #[inline(always)]
                    |row, _| {
                        // A row has at most 255, so a count is no wider than a key.
                        let mut in_row = Lanes::<_, M>::from_fn(
                            #[inline(always)]
                            |_| zero,
                        );
                        sweep(
                            [1, side],
                            #[inline(always)]
                            |_, column| {
                                in_row.update(
                                    #[inline(always)]
                                    |lane, count| {
                                        let is_below =
                                            taps.get(lane, [0, row, column]).key(true).into()
                                                < found.get(lane).into();
                                        count.wrapping_add(&if is_below {
                                            One::one()
                                        } else {
                                            zero
                                        })
                                    },
                                );
                            },
                        );
                        below.update(
                            #[inline(always)]
                            |lane, count| count.wrapping_add(in_row.get(lane).into() as u16),
                        );
                    },
                );
                found.update(
                    #[inline(always)]
                    |lane, found| if below.get(lane) > half { found ^ bit } else { found },
                );
                bit = bit >> 1;
            }
            Lanes::from_fn(
                #[inline(always)]
                |lane| C::from_key(released(found.get(lane))),
            )
        }
    }
}

/// OpenCV's `medianBlur`: the median of each channel over a square of `size`, with the edges repeated. NaN counts
/// as the greatest value, so a few are removed like any other specks.
///
/// ```
/// use matx::imaging::median_blur;
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 3], vec![1u8, 9, 5, 7, 3, 2])?;
/// assert_eq!(median_blur(&x, 5)?.to_vec()?, [3, 5, 5, 5, 3, 3]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the size is even, or over 255.
pub fn median_blur<P: Pixel, X: Operand<Item = P>>(image: X, size: usize) -> Result<images!(P, X)> {
    check_odd("median_blur", size)?;
    let windows = match size {
        3 => Either::First(Fixed::<P::Channel, Plane<3, 3>, _>::new(Network)),
        5 => Either::Second(Either::First(Fixed::<P::Channel, Plane<5, 5>, _>::new(Network))),
        _ => Either::Second(Either::Second(Plain(Counted::<P::Channel>(size, PhantomData)))),
    };
    // SAFETY: each window is from one channel to another.
    unsafe { channelwise::<P, P, _, _>(image.node(), Border::Clamp, windows) }
}
