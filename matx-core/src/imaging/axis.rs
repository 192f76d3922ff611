//! A sampler's border, in 32 bits and with no branch.

use super::Border;
use super::filter::LIMIT;
use crate::engine::Divisor;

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
        let period = Divisor::new(border.period(len));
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
