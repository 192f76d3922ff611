//! Sorting along an axis.

use core::marker::PhantomData;

use super::{Order, Ordered};
use crate::engine::{Hints, Lines, Measured};
use crate::error::Result;
use crate::shape::{self, Int};
use crate::stages::{Algorithms, Axes, Half, Halves, Pair, Stage, Staged, halves, input_is};
use crate::{Element, Expr, IntoOp, Op, Operand, Rank, ensure};

/// The items of `O` in order along an axis. It is lazy, and an operand like any other.
pub type Sort<O> = Expr<Staged<Sorted<O, <O as Op>::Rank>>>;

/// Where along an axis each item of a [`Sort`] was, as `i64`.
pub type ArgSort<O> = Expr<Staged<ArgSorted<O, <O as Op>::Rank>>>;

macro_rules! sorts {
    ($($stage:ident $algorithm:ident -> $item:ty;)*) => {$(
        /// The stage of a sort. If `Q` is not the rank of `O`, it is 1, and all items make one line.
        #[derive(Clone, Copy)]
        pub struct $stage<O, Q> {
            input: O,
            axes: Axes,
            is_descending: bool,
            rank: PhantomData<Q>,
        }

        impl<O: Op<Item: Ordered>> $stage<O, O::Rank> {
            /// One along an axis, from the least item up.
            pub fn along(input: O, axis: impl Int) -> Expr<Staged<Self>> {
                let axes = Axes::listed::<O::Rank>(&[axis]);
                Staged::new($stage { input, axes, is_descending: false, rank: PhantomData })
            }
        }

        impl<O: Op<Item: Ordered>> Expr<Staged<$stage<O, O::Rank>>> {
            /// Sorts from the greatest item down, so NaN comes first. Equal items still keep their order.
            pub fn descending(self) -> Self {
                self.0.with($stage { is_descending: true, ..self.0.stage() }, true)
            }
        }

        impl<O: Op<Item: Ordered>, Q: Rank> Stage for $stage<O, Q> {
            type Input = O;
            type Item = $item;
            type Rank = Q;
            const NAME: &'static str = stringify!($algorithm);
            const HINTS: Hints = Hints::CONSTANT;

            input_is!(input);

            fn shape(&self, from: O::Rank) -> Q {
                Q::from_fn(|k| if Q::N == O::Rank::N { from[k] } else { Lines::along(from.as_ref(), 0..O::Rank::N).len })
            }

            fn check(&self, _: O::Rank) -> Result<()> {
                self.axes.check::<O::Rank>(Self::NAME)
            }

            unsafe fn compute<A: Algorithms>(&self, input: Measured<O>, algorithms: A) -> core::result::Result<(), A::Error> {
                let order = Order { lines: self.axes.lines(input.shape, Self::NAME)?, is_descending: self.is_descending };
                // SAFETY: promised by the caller.
                unsafe { algorithms.$algorithm(input, order) }
            }
        }
    )*};
}
sorts! {
    Sorted sort -> O::Item;
    ArgSorted argsort -> i64;
}

impl<O: Op<Item: Ordered>> Sorted<O, [usize; 1]> {
    /// All items in one line, from the least up.
    pub fn flat(input: O) -> Expr<Staged<Self>> {
        Staged::new(Sorted {
            input,
            axes: Axes::all::<O::Rank>(),
            is_descending: false,
            rank: PhantomData,
        })
    }
}

/// The stages of [`sort_by_key`].
#[derive(Clone, Copy)]
pub struct ByKey<K: Op, V: Op> {
    keys: Measured<K>,
    values: Measured<V>,
    order: Order,
}

impl<K: Op<Item: Ordered>, V: Op<Item: Element>> ByKey<K, V> {
    fn halves(keys: K, values: V, axis: impl Int, is_descending: bool) -> Result<Halves<Self>> {
        let (keys, values) = (Measured::whole(keys)?, Measured::new(values)?);
        ensure!(
            shape::broadcasts_to(values.shape, keys.shape),
            "cannot sort values of shape {} by keys of shape {:?}",
            shape::Show(values.shape.as_ref()),
            keys.shape
        );
        let order = Order {
            lines: Axes::listed::<K::Rank>(&[axis]).lines(keys.shape, "sort")?,
            is_descending,
        };
        Ok(halves(ByKey { keys, values, order }, Measured::whole((keys.op, values.op))?))
    }
}

impl<K: Op<Item: Ordered>, V: Op<Item: Element>> Pair for ByKey<K, V> {
    type Input = (K, V);
    type First = K::Item;
    type Second = V::Item;
    type Rank = K::Rank;
    const NAMES: [&'static str; 2] = ["sorted keys", "sorted values"];

    fn shape(&self) -> K::Rank {
        self.keys.shape
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        half: Half,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.sort_by_key((self.keys, self.values), self.order, half) }
    }
}

/// The keys in order along an axis, and the values in the same order. Equal keys keep their order.
///
/// ```
/// use matx::prelude::*;
///
/// let depths = Tensor::from_vec([3], vec![2.5f32, 0.5, 1.5])?;
/// let colours = Tensor::from_vec([3], vec![[9u8, 0, 0], [0, 9, 0], [0, 0, 9]])?;
/// let (depths, colours) = matx::sort_by_key(&depths, &colours, 0)?.to_tensor()?; // one sort
/// assert_eq!(depths.to_vec()?, [0.5, 1.5, 2.5]);
/// assert_eq!(colours.to_vec()?, [[0, 9, 0], [0, 0, 9], [9, 0, 0]]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is no such axis, or the values do not broadcast to the shape of the keys.
pub fn sort_by_key<K: Operand<Item: Ordered>, T: Element, V: IntoOp<T>>(
    keys: K,
    values: V,
    axis: impl Int,
) -> Result<Halves<ByKey<K::Node, V::Op>>> {
    ByKey::halves(keys.node(), values.into_op(), axis, false)
}

/// [`sort_by_key`], from the greatest key down.
///
/// # Errors
/// As there.
pub fn sort_by_key_descending<K: Operand<Item: Ordered>, T: Element, V: IntoOp<T>>(
    keys: K,
    values: V,
    axis: impl Int,
) -> Result<Halves<ByKey<K::Node, V::Op>>> {
    ByKey::halves(keys.node(), values.into_op(), axis, true)
}
