//! Between RGB and YUV, one 8-bit pixel at a time.

use crate::{Expr, Op, Operand, apply};

/// Which standard's weights make luma from red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matrix {
    /// ITU-R BT.601: standard definition, most cameras, and JPEG.
    #[default]
    Bt601,
    /// ITU-R BT.709: high definition.
    Bt709,
}

impl Matrix {
    /// The weights of red, green and blue.
    pub fn weights(self) -> [f64; 3] {
        match self {
            Matrix::Bt601 => [0.299, 0.587, 0.114],
            Matrix::Bt709 => [0.2126, 0.7152, 0.0722],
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
        let ([kr, kg, kb], [black, luma, chroma]) = (self.matrix.weights(), self.range.levels());
        let (y, rv, bu) = (255.0 / luma, 510.0 * (1.0 - kr) / chroma, 510.0 * (1.0 - kb) / chroma);
        let (gu, gv) = (-bu * kb / kg, -rv * kr / kg);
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
        let ([kr, kg, kb], [black, luma, chroma]) = (self.matrix.weights(), self.range.levels());
        let row = |weights: [f64; 3], scale: f64, offset: f64| {
            (
                weights.map(|weight| fixed(weight * scale / 255.0 / f64::from(COUNT))),
                fixed(offset + 0.5),
            )
        };
        let rows = [
            row([kr, kg, kb], luma, black),
            row([-kr, -kg, 1.0 - kb], chroma / (2.0 - 2.0 * kb), 128.0),
            row([1.0 - kr, -kg, -kb], chroma / (2.0 - 2.0 * kr), 128.0),
        ];
        #[inline(always)]
        move |[r, g, b]| {
            let dot = |([x, y, z], offset): ([i32; 3], i32)| {
                level(term(x, r, term(y, g, term(z, b, offset))))
            };
            [dot(rows[0]), dot(rows[1]), dot(rows[2])]
        }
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
