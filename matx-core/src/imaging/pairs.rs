//! Each element together with the other one of its pair of columns.

use crate::engine::{
    Binder, ByLane, Check, Cursor, Depth, Fusion, Hints, Lanes, Mode, Single, Top,
};
use crate::error::Result;
use crate::{Op, Rank, Visitor, ensure};

/// Its items are this column's, those of the even and the odd column, and whether this is the odd one.
/// Unlike a gather, it loads its input in wide packets.
#[derive(Clone, Copy)]
pub(super) struct Pairs<O>(pub O);

impl<O: Op<Rank = [usize; 2]>> Op for Pairs<O> {
    type Item = (O::Item, [O::Item; 2], bool);
    type Rank = [usize; 2];
    const HINTS: Hints = Hints { is_stage: false, siblings: 0, ..O::HINTS };

    #[inline(always)]
    fn size(&self) -> [usize; 2] {
        self.0.size()
    }

    #[inline(always)]
    fn eval(&self, [i, j]: [usize; 2]) -> Self::Item {
        let pair = [self.0.eval([i, j & !1]), self.0.eval([i, j | 1])];
        (if j % 2 == 1 { pair[1] } else { pair[0] }, pair, j % 2 == 1)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.0);
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        // `lanes` relies on this. Rows that are merged are then of even length too.
        let width = binder.shape.on(R::N.wrapping_sub(1));
        ensure!(
            R::N > 0 && width % 2 == 0,
            "cannot pair the {width} columns of shape {:?}",
            binder.shape
        );
        binder.reads.paired = true;
        // A partner's lane is evaluated by itself, with no team.
        let fusion = core::mem::replace(&mut binder.fusion, Fusion::None);
        self.0.bind(binder).map(|()| binder.fusion = fusion)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = Self::Item> {
        let last = R::N.wrapping_sub(1);
        // SAFETY: the input is bound, a row holds both columns of each pair, and the caller asks
        // only for lanes of `M`.
        unsafe {
            let own = Lanes::<O::Item, M>::of(self.0.lanes::<R, M, Top>(cursor));
            let [even, odd] = if const { M::PACKET > 1 } {
                own.paired()
            } else {
                [0, 1].map(|parity| {
                    Lanes::from_fn(|lane| {
                        let index = cursor.index(lane);
                        let partner = Cursor::at(index.with(last, index.on(last) & !1 | parity));
                        self.0.lanes::<R, Single, Top>(partner).at(0)
                    })
                })
            };
            #[inline(always)]
            move |lane| {
                (
                    own.get(lane),
                    [even.get(lane), odd.get(lane)],
                    cursor.index(lane).on(last) % 2 == 1,
                )
            }
        }
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("pairs")
    }
}
