//! What lies outside an image.

use super::filter::LIMIT;
use crate::engine::Divisor;

/// A border chosen at run time, shown beside the pixels `abc`. The structs of the same names choose
/// one at compile time, which makes a smaller and faster kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border<P> {
    /// `xx abc xx`, OpenCV's `BORDER_CONSTANT`.
    Constant(P),
    /// `aa abc cc`, OpenCV's `BORDER_REPLICATE`.
    Clamp,
    /// `bc abc ab`, OpenCV's `BORDER_WRAP`.
    Wrap,
    /// `ba abc cb`, OpenCV's `BORDER_REFLECT`.
    Reflect,
    /// `cb abc ba`, OpenCV's `BORDER_REFLECT_101`.
    Mirror,
}

macro_rules! fixed {
    ($($name:ident)*) => {$(
        #[doc = concat!("[`Border::", stringify!($name), "`], fixed at compile time.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<P> From<$name> for Border<P> {
            #[inline(always)]
            fn from(_: $name) -> Border<P> {
                Border::$name
            }
        }
    )*};
}
fixed!(Clamp Wrap Reflect Mirror);

/// [`Border::Constant`], fixed at compile time but for its value.
#[derive(Clone, Copy, Debug)]
pub struct Constant<P>(pub P);

impl<P> From<Constant<P>> for Border<P> {
    #[inline(always)]
    fn from(Constant(pixel): Constant<P>) -> Border<P> {
        Border::Constant(pixel)
    }
}

/// An axis of 1 to [`LIMIT`] pixels.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    last: i32,
    period: Divisor,
    /// Whole periods, enough to make any position positive.
    lead: i32,
}

impl Axis {
    pub fn new<P>(len: usize, border: &Border<P>) -> Axis {
        let period = Divisor::new(match border {
            Border::Reflect => 2 * len,
            Border::Mirror => 2 * len - 2,
            _ => len,
        });
        Axis {
            last: len as i32 - 1,
            period,
            lead: (2 * LIMIT).next_multiple_of(period.get()) as i32,
        }
    }

    /// The pixel to read for a position, which is always on the axis, and whether that is inside.
    #[inline(always)]
    pub fn locate<P>(&self, position: i32, border: &Border<P>) -> (usize, bool) {
        let folded = match border {
            Border::Constant(_) | Border::Clamp => position,
            _ => {
                let at =
                    self.period.div_rem_narrow(position.wrapping_add(self.lead) as usize).1 as i32;
                let turn = self.period.get() as i32 - i32::from(matches!(border, Border::Reflect));
                if at <= self.last { at } else { turn.wrapping_sub(at) }
            }
        };
        (folded.min(self.last).max(0) as u32 as usize, position as u32 <= self.last as u32)
    }
}
