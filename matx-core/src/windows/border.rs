//! What lies outside an array.

use crate::engine::Divisor;

/// A border chosen at run time, shown beside the pixels `abc`. The structs of the same names choose
/// one at compile time, which makes a sampler's kernel smaller and faster.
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

impl<P> Border<P> {
    /// After how many positions it repeats an axis of this length, if it does.
    pub(crate) fn period(&self, len: usize) -> usize {
        match self {
            Border::Reflect => len.saturating_mul(2),
            Border::Mirror => len.saturating_sub(1).saturating_mul(2),
            _ => len,
        }
    }
}

/// A border around three axes, none of them empty.
#[derive(Clone, Copy)]
pub struct Edges<T> {
    border: Border<T>,
    /// The length of each axis.
    pub lens: [usize; 3],
    periods: [Divisor; 3],
}

impl<T: Copy> Edges<T> {
    /// Prepares the border for axes of these lengths.
    pub fn new(border: Border<T>, lens: [usize; 3]) -> Self {
        Edges { border, lens, periods: lens.map(|len| Divisor::new(border.period(len))) }
    }

    /// Where on an axis the element of a position is, or else the constant that stands there.
    ///
    /// # Errors
    /// That constant.
    #[inline(always)]
    pub fn locate(&self, axis: usize, position: isize) -> Result<usize, T> {
        let (len, period) = (self.lens[axis], &self.periods[axis]);
        let last = len.wrapping_sub(1);
        match self.border {
            _ if (position as usize) < len => Ok(position as usize),
            Border::Constant(fill) => Err(fill),
            Border::Clamp => Ok(if position < 0 { 0 } else { last }),
            border => {
                // A position before the start is counted back from the end of a period.
                let (is_before, end) = (position < 0, period.get().wrapping_sub(1));
                let at = period.div_rem(if is_before { !position } else { position } as usize).1;
                let at = if is_before { end.wrapping_sub(at) } else { at };
                let turn = end.wrapping_add(matches!(border, Border::Mirror).into());
                Ok(if at <= last { at } else { turn.wrapping_sub(at) })
            }
        }
    }
}
