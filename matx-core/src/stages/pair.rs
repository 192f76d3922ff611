//! Two stages that one algorithm computes together.

use super::staged::new_id;
use super::{Algorithms, Stage, Staged};
use crate::engine::{Hints, Measured};
use crate::{Element, Expr, Op, Rank};

/// What two stages of one shape compute from one input.
pub trait Pair: Copy + Send + Sync {
    /// A node that has all that they read.
    type Input: Op;
    /// The type of the first's results.
    type First: Element;
    /// That of the second's.
    type Second: Element;
    /// Their rank.
    type Rank: Rank;
    /// Their names in a description.
    const NAMES: [&'static str; 2];

    /// Their shape.
    fn shape(&self) -> Self::Rank;

    /// [`Stage::compute`], of both.
    ///
    /// # Safety
    /// As there.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn compute<A: Algorithms>(&self, half: Half, algorithms: A) -> Result<(), A::Error>;
}

/// Which stage of a pair a run has come to first.
#[derive(Clone, Copy)]
pub struct Half {
    /// Whether it is the second.
    pub is_second: bool,
    /// The id of the other.
    pub other: usize,
}

macro_rules! halves {
    ($($name:ident $k:literal)*) => {$(
        /// One stage of a [`Pair`].
        #[derive(Clone, Copy)]
        pub struct $name<P: Pair> {
            input: P::Input,
            pair: P,
            other: usize,
        }

        impl<P: Pair> Stage for $name<P> {
            type Input = P::Input;
            type Item = P::$name;
            type Rank = P::Rank;
            const NAME: &'static str = P::NAMES[$k];
            const HINTS: Hints = Hints::CONSTANT;

            super::input_is!(input);

            fn shape(&self, _: <P::Input as Op>::Rank) -> P::Rank {
                self.pair.shape()
            }

            unsafe fn compute<A: Algorithms>(&self, _: Measured<P::Input>, algorithms: A) -> Result<(), A::Error> {
                // SAFETY: promised by the caller.
                unsafe { self.pair.compute(Half { is_second: $k == 1, other: self.other }, algorithms) }
            }
        }
    )*};
}
halves!(First 0 Second 1);

/// Two operands. A run that reads both computes them once.
pub type Halves<P> = (Expr<Staged<First<P>>>, Expr<Staged<Second<P>>>);

pub(crate) fn halves<P: Pair>(
    pair: P,
    Measured { op: input, shape, units }: Measured<P::Input>,
) -> Halves<P> {
    let ids = [new_id(), new_id()];
    (
        Staged::of(First { input, pair, other: ids[1] }, ids[0], shape, Some(units)),
        Staged::of(Second { input, pair, other: ids[0] }, ids[1], shape, Some(units)),
    )
}
