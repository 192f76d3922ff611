//! Operators that move elements about in ways that strides cannot. All are lazy, and fuse.

mod join;
mod pad;
mod products;
#[doc(hidden)]
pub mod ragged;
mod resample;
mod roll;
mod take;
mod tile;

pub use join::{Members, Parts, concat, stack};
pub use pad::{Pad, pad};
pub use products::{kron, meshgrid, outer};
pub use resample::{downsample, repeat, upsample};
pub use roll::{fftshift, ifftshift, roll};
pub(crate) use take::from_either_end;
pub use take::{Position, take, take_along_axis};
pub use tile::tile;

/// The result of a mapping: an expression with the items of operand `$x`, and its rank or another.
macro_rules! mapped {
    ($x:ident) => { mapped!($x, $x::Shape) };
    ($x:ident, $rank:ty) => {
        $crate::error::Result<$crate::Expr<impl $crate::Op<Item = $x::Item, Rank = $rank>>>
    };
}
use mapped;
