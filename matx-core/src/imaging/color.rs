//! Between RGB and YUV, one pixel at a time.

use super::Channel;
use crate::math::fma;
use crate::{Expr, Op, Operand, apply};

/// Which standard's weights make luma from red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matrix {
    /// ITU-R BT.601: standard definition, most cameras, and JPEG.
    #[default]
    Bt601,
    /// ITU-R BT.709: high definition.
    Bt709,
    /// ITU-R BT.2020, with luminance that is not constant: ultra-high definition and HDR.
    Bt2020,
}

impl Matrix {
    /// The weights of red, green and blue.
    pub fn weights(self) -> [f64; 3] {
        match self {
            Matrix::Bt601 => [0.299, 0.587, 0.114],
            Matrix::Bt709 => [0.2126, 0.7152, 0.0722],
            Matrix::Bt2020 => [0.2627, 0.678, 0.0593],
        }
    }
}

/// Which levels YUV uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Range {
    /// Luma from 16 to 235, and chroma from 16 to 240.
    #[default]
    Limited,
    /// Both from 0 to 255.
    Full,
}

impl Range {
    /// The level of black, the levels from there to white, and the levels that chroma spans.
    pub fn levels(self) -> [f64; 3] {
        match self {
            Range::Limited => [16.0, 219.0, 224.0],
            Range::Full => [0.0, 255.0, 255.0],
        }
    }
}

/// What YUV values mean. The default is limited-range BT.601, which cameras and ffmpeg write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColorSpace {
    /// The weights.
    pub matrix: Matrix,
    /// The levels.
    pub range: Range,
}

/// The bits after the point in a coefficient. Integers give the same levels on every device.
const POINT: u32 = 20;

fn fixed(coefficient: f64) -> i32 {
    libm::round(coefficient * f64::from(1 << POINT)) as i32
}

#[inline(always)]
fn term(coefficient: i32, level: impl Into<i32>, sum: i32) -> i32 {
    coefficient.wrapping_mul(level.into()).wrapping_add(sum)
}

#[inline(always)]
fn level(sum: i32) -> u8 {
    (sum >> POINT).clamp(0, 255) as u8
}

impl ColorSpace {
    /// The function from `[y, u, v]` to `[r, g, b]`, rounded and limited, for closures to call.
    pub fn decoder(self) -> impl Fn([u8; 3]) -> [u8; 3] + Copy + Send + Sync + use<> {
        let [black, y, rv, gu, gv, bu] = self.gains(255.0, self.range.levels());
        let [r0, g0, b0] = [rv, gu + gv, bu].map(|chroma| fixed(0.5 - y * black - 128.0 * chroma));
        let [ky, rv, gu, gv, bu] = [y, rv, gu, gv, bu].map(fixed);
        #[inline(always)]
        move |[y, u, v]| {
            let [r, g, b] = [term(rv, v, r0), term(gu, u, term(gv, v, g0)), term(bu, u, b0)];
            [level(term(ky, y, r)), level(term(ky, y, g)), level(term(ky, y, b))]
        }
    }

    /// The function from `[r, g, b]` to `[y, u, v]`, for closures to call.
    pub fn encoder(self) -> impl Fn([u8; 3]) -> [u8; 3] + Copy + Send + Sync + use<> {
        let of_sums = self.mean_encoder::<1>();
        #[inline(always)]
        move |[r, g, b]| of_sums([r.into(), g.into(), b.into()])
    }

    /// The function from the sum of `COUNT` pixels to the YUV of their mean.
    pub(super) fn mean_encoder<const COUNT: u8>(
        self,
    ) -> impl Fn([i32; 3]) -> [u8; 3] + Copy + Send + Sync + use<COUNT> {
        let rows = self.rows(255.0 * f64::from(COUNT), self.range.levels(), 128.0);
        let rows = rows.map(|(weights, offset)| (weights.map(fixed), fixed(offset + 0.5)));
        #[inline(always)]
        move |[r, g, b]| {
            let dot = |([x, y, z], offset): ([i32; 3], i32)| {
                level(term(x, r, term(y, g, term(z, b, offset))))
            };
            [dot(rows[0]), dot(rows[1]), dot(rows[2])]
        }
    }
}

impl ColorSpace {
    /// [`Range::levels`] of 10 bits.
    fn deep_levels(self) -> [f64; 3] {
        match self.range {
            Range::Limited => self.range.levels().map(|level| 4.0 * level),
            Range::Full => [0.0, 1023.0, 1023.0],
        }
    }

    /// The function from `[y, u, v]`, in the high 10 bits of each, to `[r, g, b]` of 16 bits.
    pub(super) fn deep_decoder(self) -> impl Fn([u16; 3]) -> [u16; 3] + Copy + Send + Sync + use<> {
        let [black, y, rv, gu, gv, bu] =
            self.gains(65535.0, self.deep_levels()).map(|gain| gain as f32);
        #[inline(always)]
        move |[luma, u, v]| {
            let level = |word: u16, zero: f32| (word >> 6).to_f32() - zero;
            let (luma, u, v) = (y * level(luma, black), level(u, 512.0), level(v, 512.0));
            [
                u16::from_f32(fma(rv, v, luma)),
                u16::from_f32(fma(gu, u, fma(gv, v, luma))),
                u16::from_f32(fma(bu, u, luma)),
            ]
        }
    }

    /// The function from the sum of `count` pixels of 16 bits to the YUV of their mean, in the high 10 bits.
    pub(super) fn deep_encoder(
        self,
        count: u8,
    ) -> impl Fn([i32; 3]) -> [u16; 3] + Copy + Send + Sync + use<> {
        let rows = self.rows(65535.0 * f64::from(count), self.deep_levels(), 512.0);
        let rows =
            rows.map(|(weights, offset)| (weights.map(|weight| weight as f32), offset as f32));
        #[inline(always)]
        move |[r, g, b]| {
            let dot = |([x, y, z], offset): ([f32; 3], f32)| {
                u16::from_f32(fma(x, r as f32, fma(y, g as f32, fma(z, b as f32, offset))))
                    .min(1023)
                    << 6
            };
            [dot(rows[0]), dot(rows[1]), dot(rows[2])]
        }
    }

    /// The level of black, and what a level of luma adds to each of RGB from 0 to `white`, one of `v` to red, one
    /// of each to green, and one of `u` to blue.
    fn gains(self, white: f64, [black, luma, chroma]: [f64; 3]) -> [f64; 6] {
        let [kr, kg, kb] = self.matrix.weights();
        let (rv, bu) = (2.0 * white * (1.0 - kr) / chroma, 2.0 * white * (1.0 - kb) / chroma);
        [black, white / luma, rv, -bu * kb / kg, -rv * kr / kg, bu]
    }

    /// For each of YUV, the weights of RGB from 0 to `white`, and what is added. Chroma is about `middle`.
    fn rows(
        self,
        white: f64,
        [black, luma, chroma]: [f64; 3],
        middle: f64,
    ) -> [([f64; 3], f64); 3] {
        let [kr, kg, kb] = self.matrix.weights();
        let row = |weights: [f64; 3], scale: f64, offset| {
            (weights.map(|weight| weight * scale / white), offset)
        };
        [
            row([kr, kg, kb], luma, black),
            row([-kr, -kg, 1.0 - kb], chroma / (2.0 - 2.0 * kb), middle),
            row([1.0 - kr, -kg, -kb], chroma / (2.0 - 2.0 * kr), middle),
        ]
    }
}

macro_rules! conversions {
    ($($(#[$doc:meta])* $name:ident($x:ident: $from:ty $(, $setting:ident: $type:ty)?) -> $to:ty = $function:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<X: Operand<Item = $from>>($x: X $(, $setting: $type)?) -> Expr<impl Op<Item = $to, Rank = X::Shape>> {
            apply($function, $x.node().expr())
        }
    )*};
}

conversions! {
    /// `[y, u, v]` pixels as `[r, g, b]`.
    yuv_to_rgb(yuv: [u8; 3], space: ColorSpace) -> [u8; 3] = space.decoder();
    /// `[r, g, b]` pixels as `[y, u, v]`.
    rgb_to_yuv(rgb: [u8; 3], space: ColorSpace) -> [u8; 3] = space.encoder();
    /// The full-range luma of `[r, g, b]` pixels. OpenCV's grey is that of BT.601.
    rgb_to_grey(rgb: [u8; 3], matrix: Matrix) -> u8 = {
        let encode = ColorSpace { matrix, range: Range::Full }.encoder();
        move |pixel| encode(pixel)[0]
    };
    /// Grey levels as `[r, g, b]`.
    grey_to_rgb(grey: u8) -> [u8; 3] = |level| [level; 3];
}
