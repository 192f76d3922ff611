//! A reduction along a row that a team of threads holds.

use super::Reduced;
use crate::engine::{ByLane, Cursor, Mode, OnePacket, RowTeam, Top};
use crate::reducers::Reducer;
use crate::{Op, Rank};

impl<O: Op, F: Reducer<O::Item>, Q: Rank> Reduced<O, F, Q> {
    /// The result for the cursor's row, which has this length.
    ///
    /// # Safety
    /// As for `Stage::fused_lanes`. To stand in, `ordinal` is that of the stage's first copy.
    #[inline(always)]
    pub(super) unsafe fn row<R: Rank, M: Mode>(
        &self,
        len: usize,
        ordinal: usize,
        cursor: Cursor<R, M>,
    ) -> F::Output {
        let (reducer, identity, team) = (self.reducer, self.reducer.identity(), cursor.team);
        // SAFETY: every thread evaluates the same stages, which the hints count, and the team asks only
        // for columns of this row.
        let total = unsafe {
            if const { M::STANDS_IN } {
                team.known_total(ordinal, identity)
            } else {
                team.total(
                    ordinal,
                    self.own_total(cursor),
                    (identity, |a, b| reducer.combine(a, b)),
                    |column| {
                        let start = cursor.start.with(R::N.wrapping_sub(1), column);
                        self.own_total(Cursor::<R, OnePacket<M>>::in_team(
                            team,
                            start,
                            R::ZERO,
                            0,
                            cursor.index_bits,
                        ))
                    },
                )
            }
        };
        reducer.finish(total, len)
    }

    /// The total of the cursor's groups that count, each by itself and then all in order.
    ///
    /// # Safety
    /// As for `Op::lanes`.
    #[inline(always)]
    unsafe fn own_total<R: Rank, M: Mode>(&self, cursor: Cursor<R, M>) -> F::Partial {
        // SAFETY: the input is bound to the same shape.
        let (reducer, items) = (self.reducer, unsafe { self.input.lanes::<R, M, Top>(cursor) });
        let [mut total, mut packet] = [reducer.identity(); 2];
        M::each(|lane| {
            let (group, within) = (lane / M::PACKET, lane % M::PACKET);
            if !cursor.team.has_group(group) {
                return;
            }
            let (item, position) = (items.at(lane), cursor.index(lane).on(R::N.wrapping_sub(1)));
            packet = if within == 0 {
                reducer.lift(item, position)
            } else {
                reducer.append((packet, within), item, position)
            };
            if within + 1 == M::PACKET && (M::STANDS_IN || cursor.team.counts(group)) {
                total = if group == 0 { packet } else { reducer.combine(total, packet) };
            }
        });
        total
    }
}
