//! Reductions and scans: computations that fuse their input, but are not operands themselves.

use matx_core::engine::{Homes, Partition, Strided};
use matx_core::{Element, Op, Rank, ensure, shape};

use crate::algorithms::assign::parts_of;
use crate::algorithms::assign::{Assign, Root};
use crate::device::Device;
use crate::device::OnGpu;
use crate::error::Result;
use crate::tensor::TensorOf;

/// A [`Reduction`] or a [`Scan`]. It can become a tensor, or be assigned to a destination.
///
/// It is not an operand, since an expression that used it twice would compute it twice.
///
/// # Safety
/// `write` fills just the packed elements of the shape that `plan` gives. Only this crate can implement it.
pub unsafe trait Aggregate: Sized {
    /// The type of the results.
    type Item: Element;
    /// Their rank.
    type Rank: Rank;
    #[doc(hidden)]
    type Input: Op;

    /// Measures the input, once for a whole run.
    #[doc(hidden)]
    fn plan(&self) -> Result<Plan<Self::Input, Self::Rank>>;

    /// # Safety
    /// The input is that of a plan whose shape is not empty, on the GPU or else on the host. `address`
    /// has room there for the results, and nothing else uses that.
    #[doc(hidden)]
    unsafe fn write(
        &self,
        input: &Partition<Self::Input>,
        gpu: Option<&OnGpu>,
        address: usize,
    ) -> Result<()>;

    /// The shape of the results.
    ///
    /// # Errors
    /// If the input's shapes or the axes do not fit, or a result has no items and needs some.
    fn shape(&self) -> Result<Self::Rank> {
        Ok(self.plan()?.shape)
    }

    /// Computes a new tensor, on the device of the operands, or if there are none, the default one.
    ///
    /// # Errors
    /// As for [`shape`](Self::shape) and [`Assign::run`], or if memory runs out.
    fn to_tensor(self) -> Result<TensorOf<Self::Item, Self::Rank>> {
        let plan = self.plan()?;
        compute(&self, &plan, &Device::of(plan.homes)?)
    }

    /// Computes a new tensor on `device`, which must hold the operands.
    ///
    /// # Errors
    /// As for [`to_tensor`](Self::to_tensor).
    fn to_tensor_on(self, device: &Device) -> Result<TensorOf<Self::Item, Self::Rank>> {
        compute(&self, &self.plan()?, device)
    }

    /// Computes the results and brings them to the host, in row-major order.
    ///
    /// # Errors
    /// As for [`to_tensor`](Self::to_tensor) and [`TensorOf::to_vec`].
    fn to_vec(self) -> Result<Vec<Self::Item>> {
        self.to_tensor()?.to_vec()
    }
}

/// The input of an aggregate, where that lives, and the shape of the results.
pub struct Plan<O: Op, R> {
    pub(super) input: Partition<O>,
    pub(super) homes: Homes,
    pub(super) shape: R,
}

pub(super) fn compute<A: Aggregate>(
    aggregate: &A,
    plan: &Plan<A::Input, A::Rank>,
    device: &Device,
) -> Result<TensorOf<A::Item, A::Rank>> {
    device.check_holds(plan.homes)?;
    let tensor = TensorOf::unfilled(device, plan.shape)?;
    if !tensor.is_empty() {
        // SAFETY: the tensor is new, and has the shape.
        device.write(&|| tensor.whole(), plan.homes, |gpu| unsafe {
            aggregate.write(&plan.input, gpu, tensor.buffer.address)
        })?;
    }
    Ok(tensor)
}

/// An [`Aggregate`] as the source of an assignment.
pub struct Whole<A>(A);

impl<A: Aggregate> Root<A::Item, Whole<()>> for A {
    type Node = Whole<A>;

    fn into_root(self) -> Whole<A> {
        Whole(self)
    }
}

impl<R: Rank, A: Aggregate> Assign<'_, Strided<A::Item, R>, Whole<A>> {
    /// Computes the results into the destination. On a GPU it does not wait.
    ///
    /// A destination that has gaps, or another shape, is filled by way of a temporary tensor.
    ///
    /// # Errors
    /// As for [`Aggregate::to_tensor`], or if the results do not broadcast to the destination.
    pub fn run(self) -> Result<()> {
        let Assign { device, sink, op: Whole(source) } = self;
        let (plan, to, writes) = (source.plan()?, sink.layout.shape, || parts_of(&sink));
        ensure!(
            shape::broadcasts_to(plan.shape, to),
            "cannot assign shape {:?} to a destination of shape {to:?}",
            plan.shape
        );
        match shape::count(to)? {
            0 => device.check_holds(plan.homes),
            len if len == shape::count(plan.shape)? && sink.is_contiguous() => {
                // SAFETY: the destination is ours alone, and is packed.
                device.write(&writes, plan.homes, |gpu| unsafe {
                    source.write(&plan.input, gpu, sink.layout.origin[0])
                })
            }
            _ => match compute(&source, &plan, device) {
                Ok(results) => Assign::new(device, sink, results.view()).run(),
                Err(error) => device.write(&writes, plan.homes, |_| Err(error)),
            },
        }
    }
}
