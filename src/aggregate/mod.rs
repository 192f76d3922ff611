//! Reductions and scans: computations that fuse their input, but are not operands themselves.

mod methods;
mod reduction;
mod scan;

use matx_core::engine::{Homes, Strided};
use matx_core::{Element, Rank, ensure, shape};

pub use methods::Reduce;
pub use reduction::Reduction;
pub use scan::Scan;

use crate::{Assign, Device, Result, Root, TensorOf};

/// A [`Reduction`] or a [`Scan`]. It can become a tensor, or be assigned to a destination.
///
/// It is not an operand, since an expression that used it twice would compute it twice.
///
/// # Safety
/// `write` fills just the packed elements of the shape that `check` gives.
pub unsafe trait Aggregate: Sized {
    /// The type of the results.
    type Item: Element;
    /// Their rank.
    type Rank: Rank;

    /// The shape of the results, and where the input lives.
    #[doc(hidden)]
    fn check(&self) -> Result<(Self::Rank, Homes)>;

    /// # Safety
    /// `check` has given a shape that is not empty, and homes that `device` holds. `address` has
    /// room there for the results, and nothing else uses that.
    #[doc(hidden)]
    unsafe fn write(&self, device: &Device, address: usize) -> Result<()>;

    /// The shape of the results.
    ///
    /// # Errors
    /// If the input's shapes or the axes do not fit, or a result has no items and needs some.
    fn shape(&self) -> Result<Self::Rank> {
        Ok(self.check()?.0)
    }

    /// Computes a new tensor, on the device of the operands, or if there are none, the default one.
    ///
    /// # Errors
    /// As for [`shape`](Self::shape) and [`Assign::run`], or if memory runs out.
    fn to_tensor(self) -> Result<TensorOf<Self::Item, Self::Rank>> {
        let device = Device::of(self.check()?.1)?;
        self.to_tensor_on(&device)
    }

    /// Computes a new tensor on `device`, which must hold the operands.
    ///
    /// # Errors
    /// As for [`to_tensor`](Self::to_tensor).
    fn to_tensor_on(self, device: &Device) -> Result<TensorOf<Self::Item, Self::Rank>> {
        let (shape, homes) = self.check()?;
        device.check_holds(homes)?;
        let tensor = TensorOf::unfilled(device, shape)?;
        if !tensor.is_empty() {
            // SAFETY: the tensor is new, and has the shape.
            unsafe { self.write(device, tensor.buffer.address)? };
        }
        Ok(tensor)
    }

    /// Computes the results and brings them to the host, in row-major order.
    ///
    /// # Errors
    /// As for [`to_tensor`](Self::to_tensor) and [`TensorOf::to_vec`].
    fn to_vec(self) -> Result<Vec<Self::Item>> {
        self.to_tensor()?.to_vec()
    }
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
        let (Assign { device, sink, op: Whole(source) }, to) = (&self, self.sink.layout.shape);
        let (from, homes) = source.check()?;
        device.check_holds(homes)?;
        ensure!(
            shape::broadcasts_to(from, to),
            "cannot assign shape {from:?} to a destination of shape {to:?}"
        );
        match shape::count(to)? {
            0 => Ok(()),
            // SAFETY: the destination is ours alone, and is packed.
            len if len == shape::count(from)? && sink.is_contiguous() => unsafe {
                source.write(device, sink.layout.origin[0])
            },
            _ => {
                let results = self.op.0.to_tensor_on(self.device)?;
                Assign::new(self.device, self.sink, results.view()).run()
            }
        }
    }
}
