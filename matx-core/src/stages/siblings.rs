//! Several reductions as one, whose items and partial results are those of all of them.

use core::alloc::Layout;

use super::{Algorithms, Reduced, Stage, Staged};
use crate::engine::{Abreast, Check, Measured, Top, Tuned};
use crate::nodes::Scalar;
use crate::reducers::{Both, Nothing, Reducer};
use crate::{Element, Op, Rank};

/// What must be known of a reduction to tell whether it can share a pass.
pub struct Sibling<'a> {
    /// What its copies have in common.
    pub id: usize,
    /// Its name in a description.
    pub name: &'static str,
    /// The shape of its input.
    pub from: &'a [usize],
    /// A bit for each reduced axis.
    pub axes: usize,
    /// Its number of results, and the layout of each.
    pub results: (usize, Layout),
    /// Whether any bytes are a result.
    pub is_plain: bool,
    /// Whether its input is no more than loads and arithmetic.
    pub is_cheap: bool,
    /// Whether binding has fused it with what reads it.
    pub is_fused: bool,
}

/// A list of reductions: none, or a shorter list and one more.
pub trait Siblings: Copy {
    /// All their inputs.
    type Input: Op;
    /// All their reducers.
    type Reducer: Reducer<<Self::Input as Op>::Item>;
    /// The rank of the results of the last.
    type Rank: Rank;

    /// Shows `visit` each in turn.
    fn each<'a>(&'a self, visit: &mut impl FnMut(Sibling<'a>));

    /// Their inputs and reducers. Each writes its results to its own of `addresses`.
    fn joined(&self, addresses: &[usize]) -> (Self::Input, Self::Reducer);

    /// Has `algorithms` compute them all.
    ///
    /// # Safety
    /// None is fused, all have the same `from` and `axes`, and each address has room for the results,
    /// of which there is at least one.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute<A: Algorithms>(
        &self,
        addresses: &[usize],
        algorithms: A,
    ) -> Result<(), A::Error> {
        let ((input, reducer), mut last) = (self.joined(addresses), (&[][..], 0));
        self.each(&mut |sibling| last = (sibling.from, sibling.axes));
        let (from, axes) = last;
        // Each input was measured, with this shape. Any of their operators may be stretched.
        let input = Measured { op: input, shape: Rank::from_fn(|k| from[k]), units: !0 };
        let mask = <Self::Input as Op>::Rank::each(|k| axes >> k & 1 == 1);
        // SAFETY: promised by the caller.
        unsafe { algorithms.reduce::<Self::Rank, _, _>(input, mask, reducer) }
    }
}

impl Siblings for () {
    type Input = Scalar<()>;
    type Reducer = Nothing;
    type Rank = [usize; 0];

    fn each<'a>(&'a self, _: &mut impl FnMut(Sibling<'a>)) {}

    fn joined(&self, _: &[usize]) -> (Scalar<()>, Nothing) {
        (Scalar(()), Nothing)
    }
}

impl<L: Siblings, O: Op, F: Reducer<O::Item>, Q: Rank> Siblings for (L, Staged<Reduced<O, F, Q>>) {
    type Input = Tuned<(L::Input, O), Abreast>;
    type Reducer = Both<L::Reducer, F>;
    type Rank = Q;

    fn each<'a>(&'a self, visit: &mut impl FnMut(Sibling<'a>)) {
        let (before, last) = self;
        before.each(visit);
        visit(Sibling {
            id: last.id,
            name: <Reduced<O, F, Q> as Stage>::NAME,
            from: last.from.as_ref(),
            axes: last.stage.axes.bits,
            results: (last.size().as_ref().iter().product(), Layout::new::<F::Output>()),
            is_plain: F::Output::PLAIN,
            is_cheap: O::HINTS.is_cheap(),
            is_fused: last.is_fused(),
        });
    }

    fn joined(&self, addresses: &[usize]) -> (Self::Input, Self::Reducer) {
        let (&address, before) = addresses.split_last().expect("each has an address");
        let ((inputs, reducers), last) = (self.0.joined(before), self.1.stage);
        (Tuned::new((inputs, last.input)), Both::new(reducers, last.reducer, address))
    }
}

/// The reductions that the hints of `source` count as siblings, unless they lie too deep in it.
pub fn siblings_of<O: Op, R: Rank>(source: &crate::engine::Source<O, R>) -> impl Siblings {
    source.op.siblings::<Top>((), Check::NEW)
}
