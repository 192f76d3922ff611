//! Checking an expression against the shape to compute, once per run.

use super::{Fusion, Measured};
use crate::error::Result;
use crate::op::{Op, Visitor};
use crate::rank::Rank;
use crate::shape;

/// Which memory a view's address refers to: the host's, or that of one GPU handle.
///
/// A view of a failed tensor on the host has that tensor's key, which is odd, for its home. No code
/// runs there, so the checks that keep devices apart also keep its elements from being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Home(pub usize);

impl Home {
    /// Ordinary memory, read by the CPU.
    pub const HOST: Home = Home(0);

    /// The key of the failed tensor that this stands for, if it does.
    pub fn failed_key(self) -> Option<usize> {
        (self.0 % 2 == 1).then_some(self.0)
    }
}

/// Where the views of an expression live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Homes {
    /// It has no views, except any that closures capture.
    #[default]
    Anywhere,
    /// All are in one place.
    One(Home),
    /// Two of them are apart, so it cannot run.
    Apart(Home, Home),
}

impl Homes {
    /// Adds the homes of another expression.
    #[must_use]
    pub fn and(self, other: Homes) -> Homes {
        match (self, other) {
            (Homes::One(a), Homes::One(b)) if a != b => Homes::Apart(a, b),
            (Homes::Anywhere, homes) | (Homes::One(_), homes @ Homes::Apart(..)) => homes,
            (homes, _) => homes,
        }
    }
}

/// What binding learned about how an expression reads memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reads {
    /// Where its views live.
    pub homes: Homes,
    /// Whether some view steps further along the rows being computed than across them.
    pub transposed: bool,
    /// Whether some node samples a hardware texture.
    pub textured: bool,
    /// Whether some node needs the true index, so that axes cannot be merged.
    pub indexed: bool,
    /// Whether some node needs each packet to start at an even column.
    pub paired: bool,
    /// Whether some view has the same elements all along an axis of the shape.
    pub broadcast: bool,
    /// Whether some stage is computed along with what reads it.
    pub fused: bool,
}

/// Seals the fast paths of [`Op`].
#[derive(Clone, Copy)]
pub struct Check(());

impl Check {
    pub(crate) const NEW: Check = Check(());
}

/// Binds each operand to its own shape, since the node above decides where it is read.
pub(crate) struct OwnShapes(Result<Homes>);

impl OwnShapes {
    pub fn of(op: &impl Op) -> Result<Homes> {
        let mut visitor = OwnShapes(Ok(Homes::Anywhere));
        op.operands(&mut visitor);
        visitor.0
    }
}

impl Visitor for OwnShapes {
    fn visit<O: Op>(&mut self, operand: &O) {
        let Ok(homes) = self.0 else { return };
        let mut binder = Binder::new(operand.size());
        self.0 = match { *operand }.bind(&mut binder) {
            Ok(()) => shape::count(binder.shape).map(|_| homes.and(binder.reads.homes)),
            // The operands' own disagreement is the clearer message.
            Err(error) => Err(Measured::new(*operand).err().unwrap_or(error)),
        };
    }
}

/// The shape being computed, and what its nodes have said so far.
pub struct Binder<R> {
    pub(crate) shape: R,
    pub(crate) reads: Reads,
    /// Whether every view so far is packed or constant along the innermost long axis.
    pub(crate) has_packed_rows: bool,
    /// Every view so far is evenly spaced over the axes from this one on.
    pub(crate) flat_from: usize,
    /// Whether the tree is known to broadcast to the shape, so that no size need be asked again.
    pub(crate) is_measured: bool,
    /// Which stages are to be computed along with what reads them.
    pub(crate) fusion: Fusion,
    /// Whether that is on the CPU.
    pub(crate) is_on_host: bool,
    /// The ids of those that have been so far.
    pub(crate) fused: alloc::vec::Vec<usize>,
    /// Whether a packet may start at any column.
    pub(crate) is_shifted: bool,
    /// Whether all axes are known to merge, so that only the first row is read.
    pub(crate) is_one_row: bool,
    /// Whether the mode [reads tables](super::Mode::READS_TABLES).
    pub(crate) reads_tables: bool,
}

impl<R: Rank> Binder<R> {
    pub(crate) fn new(shape: R) -> Self {
        Binder {
            shape,
            reads: Reads::default(),
            has_packed_rows: true,
            flat_from: 0,
            is_measured: false,
            fusion: Fusion::None,
            is_on_host: false,
            is_shifted: false,
            is_one_row: false,
            reads_tables: false,
            fused: alloc::vec::Vec::new(),
        }
    }

    /// One that fuses the stages that it can.
    pub(crate) fn fusing(shape: R, (fusion, is_on_host): (Fusion, bool)) -> Self {
        let reads_tables = fusion == Fusion::Transform;
        Binder { fusion, is_on_host, reads_tables, ..Binder::new(shape) }
    }

    pub(crate) fn check(&self, size: &[usize]) -> Result<()> {
        shape::check_broadcasts_to(size, self.shape.as_ref())
    }

    /// Binds a node that computes its value from the index.
    pub(crate) fn computed(&mut self, op: &impl Op) -> Result<()> {
        self.reads.homes = self.reads.homes.and(OwnShapes::of(op)?);
        self.reads.indexed = true;
        if self.is_measured { Ok(()) } else { self.check(op.size().as_ref()) }
    }

    /// Binds a view, and rewrites its byte strides for the shape that [`Self::merged`] returns.
    pub(crate) fn view(
        &mut self,
        home: Option<Home>,
        size: &[usize],
        strides: &mut [usize],
    ) -> Result<()> {
        self.check(size)?;
        self.reads.homes = self.reads.homes.and(home.map_or(Homes::Anywhere, Homes::One));
        let skipped = R::N - size.len();
        let all = R::from_fn(|k| match k.checked_sub(skipped) {
            Some(own) if size[own] != 1 => strides[own],
            _ => 0,
        });
        strides.copy_from_slice(&all.as_ref()[skipped..]);

        let mut long_axes = (0..R::N).rev().filter(|&k| self.shape[k] != 1);
        let Some(inner) = long_axes.next() else { return Ok(()) };
        if let Some(last) = strides.last_mut() {
            // Merging moves the innermost long axis to the end, where the index was always 0.
            *last = all[inner];
        }
        let mut span = all[inner].wrapping_mul(self.shape[inner]);
        for k in long_axes {
            if all[k] != span {
                self.flat_from = self.flat_from.max(k + 1);
            }
            span = span.wrapping_mul(self.shape[k]);
            self.reads.broadcast |= all[k] == 0;
            let distance = |axis: usize| (all[axis] as isize).unsigned_abs();
            self.reads.transposed |= all[k] != 0 && distance(k) < distance(inner);
        }
        Ok(())
    }

    /// The shape with as many trailing axes as possible merged into the last, but none before
    /// `first`. The others become 1.
    pub(crate) fn merged(&self, first: usize) -> R {
        let mut shape = self.shape;
        if self.reads.indexed || self.reads.fused || R::N == 0 {
            return shape;
        }
        let last = R::N - 1;
        for k in (self.flat_from.max(first)..last).rev() {
            // Longer rows would need 64-bit indices on a GPU.
            if shape[last] > 1 && shape[last] * shape[k] > super::NARROW {
                break;
            }
            shape[last] *= core::mem::replace(&mut shape[k], 1);
        }
        shape
    }
}
