//! What a run provides to the stages of its tree, and how it reaches them.

use core::ptr;

use super::{Half, RowLengths, Stage, Staged};
use crate::bins::{Aim, Summand};
use crate::engine::{Check, Home, Lines, Measured, Partition};
use crate::fft::{self, Kind, Sample};
use crate::imaging::{Integrable, Pixel};
use crate::order::{Between, Order, Ordered};
use crate::reducers::Reducer;
use crate::windows::{Job, Window, WindowItem};
use crate::{Element, Op, Position, Rank, ShapeError, Visitor};

/// Is shown the stages of a tree, but not those within their inputs.
pub trait Planner {
    /// Why it failed.
    type Error: From<ShapeError>;
    /// Whether it is also shown stages that are read at other indices than the root's.
    const IS_THOROUGH: bool = true;

    /// Sees to one stage.
    ///
    /// # Errors
    /// If it cannot.
    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<(), Self::Error>;

    /// Puts the values of a window function in a GPU's memory, aligned to 16 bytes, and gives their address.
    /// A planner that computes nothing gives none.
    ///
    /// # Errors
    /// If it cannot.
    fn table<O: Op<Item: Element, Rank = [usize; 1]>>(
        &mut self,
        _function: O,
        _name: Table,
    ) -> Result<Option<usize>, Self::Error> {
        Ok(None)
    }
}

/// What tells a table from all others: a type, and some numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Table(core::any::TypeId, [u64; 3]);

impl Table {
    /// That of type `T`.
    pub fn of<T: ?Sized>(numbers: [u64; 3]) -> Table {
        Table(typeid::of::<T>(), numbers)
    }
}

/// The ways to compute each kind of stage. Each writes packed results to a place that it knows.
pub trait Algorithms:
    WindowAlgorithms + TransformAlgorithms<<Self as WindowAlgorithms>::Error>
{
    /// The values of `input`.
    ///
    /// # Safety
    /// The place has room for the results, of which there is at least one.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn evaluate<O: Op<Item: Element>>(self, input: Measured<O>) -> Result<(), Self::Error>;

    /// Its reduction over the axes of `mask`. `Q` is only of rank 0 if that is all of them.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate).
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn reduce<Q: Rank, O: Op, F: Reducer<O::Item>>(
        self,
        input: Measured<O>,
        mask: <O::Rank as Rank>::Of<bool>,
        reducer: F,
    ) -> Result<(), Self::Error>;

    /// Its running totals along an axis.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate).
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn scan<O: Op, F: Reducer<O::Item>>(
        self,
        input: Measured<O>,
        axis: usize,
        reducer: F,
    ) -> Result<(), Self::Error>;

    /// What [`Flooded`](super::Flooded) gives.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the cells are as that needs.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn flood<O: Op<Item = u32>>(self, cells: Measured<O>) -> Result<(), Self::Error>;

    /// Its [integral](crate::imaging::integral).
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and it has at least two axes.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn integral<O: Op<Item: Integrable>>(
        self,
        image: Measured<O>,
    ) -> Result<(), Self::Error>;

    /// The mean of the image under each pixel of one of this shape.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate). The image is not empty, and its pixels are just their channels.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn area<O: Op<Item: Pixel, Rank = [usize; 2]>>(
        self,
        image: Measured<O>,
        shape: [usize; 2],
    ) -> Result<(), Self::Error>;

    /// Its reduction over each row that `splits` marks on its first axis.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate).
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn ragged<O: Op, S: Op<Item: Position, Rank = [usize; 1]>, F: Reducer<O::Item>>(
        self,
        values: Measured<O>,
        splits: (Measured<S>, RowLengths),
        reducer: F,
    ) -> Result<(), Self::Error>;

    /// Its items in order.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the lines are its own.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn sort<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        order: Order,
    ) -> Result<(), Self::Error>;

    /// Where on its line each of those was.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the lines are its own.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn argsort<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        order: Order,
    ) -> Result<(), Self::Error>;

    /// The keys in order, and the values, broadcast to their shape, in the same order.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the lines are those of the keys.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn sort_by_key<K: Op<Item: Ordered>, V: Op<Item: Element>>(
        self,
        input: (Measured<K>, Measured<V>),
        order: Order,
        half: Half,
    ) -> Result<(), Self::Error>;

    /// The first `k` of its items in order, and where each was.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the lines are its own. Each has at least `k` items, and fewer than 2^32.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn top<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        first: (Order, usize),
        half: Half,
    ) -> Result<(), Self::Error>;

    /// The value between two neighbouring ranks of each line.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the lines are its own, with those ranks.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn quantile<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        lines: Lines,
        between: Between,
    ) -> Result<(), Self::Error>;

    /// How many items `aim` sends to each cell, as `i64`.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), with a result for each cell.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn count<O: Op, A: Aim<O::Item>>(
        self,
        input: Measured<O>,
        aim: A,
    ) -> Result<(), Self::Error>;

    /// The sum of the values that `aim` sends to each cell.
    ///
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), with a result for each cell.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn add_up<O: Op, A: Aim<O::Item, Value: Summand>>(
        self,
        input: Measured<O>,
        aim: A,
    ) -> Result<(), Self::Error>;
}

/// The way to compute a window, whose results may go anywhere.
pub trait WindowAlgorithms {
    /// Why it failed.
    type Error: From<ShapeError>;

    /// The results of a job over `input`.
    ///
    /// # Safety
    /// As for [`Algorithms::evaluate`].
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn stencil<O: Op<Item: WindowItem>, U: Element, W: Window>(
        self,
        input: Measured<O>,
        job: Job<O::Item, U, W>,
    ) -> Result<(), Self::Error>;
}

/// The way to compute a Fourier transform, whose results may go anywhere.
pub trait TransformAlgorithms<E: From<ShapeError>>: Sized {
    /// The results of a job along the lines of `input`.
    ///
    /// # Safety
    /// As for [`Algorithms::evaluate`], and the job is of that kind and for that shape.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn transform<O: Op<Item: Sample>, K: Kind>(
        self,
        _input: Measured<O>,
        job: fft::Job,
    ) -> Result<(), E> {
        Err(ShapeError::new(format_args!("`{}` needs the feature `fft`", job.name)).into())
    }
}

/// Computes some rows' results of a stage that is fused by rows, on the CPU.
pub trait RowAlgorithms {
    /// Why one failed.
    type Error;

    /// The reduction of each row.
    ///
    /// # Safety
    /// The input is prepared, and has the rows.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn reduce<O: Op, F: Reducer<O::Item>>(
        self,
        input: &Partition<O>,
        reducer: F,
    ) -> Result<(), Self::Error>;
}

/// Where a stage's packed results are.
#[derive(Clone, Copy)]
pub struct Place {
    /// That of the first.
    pub address: usize,
    /// Whose memory that is.
    pub home: Home,
    /// What its device knows it by.
    pub key: usize,
    /// Not 0. On the CPU, what [`SCOPE`] holds on the threads that may read them.
    pub scope: usize,
}

#[cfg(feature = "std")]
std::thread_local! {
    /// The run that this thread works for. A user's operator could keep a copy of a prepared stage, and
    /// must not read through it once the run has freed the results.
    pub static SCOPE: core::cell::Cell<usize> = const { core::cell::Cell::new(0) };
}

/// Prepares those operands of `op` that are its fields, which is all that an operator of the user's
/// need say. It is only ever asked while it is unprepared.
pub(crate) fn prepare_operands<O: Op, P: Planner>(
    op: &mut O,
    planner: &mut P,
) -> Result<(), P::Error> {
    if const { !P::IS_THOROUGH } {
        return Ok(());
    }
    let original = *op;
    let mut fields =
        Fields { original: ptr::from_ref(&original).addr(), op, planner, result: Ok(()) };
    original.operands(&mut fields);
    fields.result
}

struct Fields<'a, O, P: Planner> {
    /// The address of the copy whose operands are shown.
    original: usize,
    op: &'a mut O,
    planner: &'a mut P,
    result: Result<(), P::Error>,
}

impl<O, P: Planner> Visitor for Fields<'_, O, P> {
    fn visit<X: Op>(&mut self, operand: &X) {
        let offset = ptr::from_ref(operand).addr().wrapping_sub(self.original);
        if self.result.is_err()
            || size_of::<O>().checked_sub(size_of::<X>()).is_none_or(|last| offset > last)
        {
            return;
        }
        let mut prepared = *operand;
        self.result = prepared.prepare(self.planner, Check::NEW);
        // SAFETY: the original has an `X` at this offset, so its copy has, and that is ours to change.
        unsafe { ptr::from_mut(self.op).byte_add(offset).cast::<X>().write(prepared) };
    }
}
