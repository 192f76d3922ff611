//! What one run knows of its stages: how often each is used, and the temporaries that hold their results.

mod listing;
mod runner;
mod uses;

use std::alloc::Layout;
use std::sync::Arc;

pub(crate) use listing::{Capacity, Listing};
use matx_core::engine::{Fusion, Home, Homes, Measured, Source};
use matx_core::stages::{Place, Table};
use matx_core::{Element, Op, Rank};
pub(crate) use runner::{Host, Launcher, Runner};
use smallvec::SmallVec;
use uses::Uses;

use crate::device::Device;
use crate::device::buffer::Buffer;
use crate::device::cpu::scope::{Entered, Scope};
use crate::device::cuda::Constant;
use crate::device::failure::{Part, Parts};
use crate::error::Result;

/// The state of one run. Dropping it frees the temporaries, after the work that is queued.
pub(crate) struct Plan<'a> {
    device: &'a Device,
    /// If there is one, nothing is run or allocated, and it is told what would be.
    listing: Option<&'a Listing>,
    uses: Uses,
    places: SmallVec<[(usize, Place); 4]>,
    /// The stages that are to write a destination themselves, and its address until that is taken.
    destinations: SmallVec<[(usize, Option<usize>); 2]>,
    scope: Option<(Scope, Entered)>,
    temporaries: SmallVec<[Buffer; 2]>,
    /// The tables that it uses, which the handle might meanwhile forget.
    constants: Vec<Arc<Constant>>,
}

impl<'a> Plan<'a> {
    /// One for a run on `device`, or with a listing, for saying what that would do.
    #[inline]
    pub fn new(device: &'a Device, listing: Option<&'a Listing>) -> Self {
        let (uses, places, destinations, temporaries, constants) = Default::default();
        Plan { device, listing, uses, places, destinations, scope: None, temporaries, constants }
    }

    /// Counts the stages of an expression that the run will evaluate.
    pub fn survey<O: Op>(&mut self, op: &Measured<O>) {
        self.uses.count(op);
    }

    /// Whether the run is on a GPU, or is listed as if it were.
    pub fn is_gpu(&self) -> bool {
        self.listing.map_or(self.device.is_gpu(), Listing::is_for_gpu)
    }

    /// That of its device.
    pub fn home(&self) -> Home {
        self.device.home()
    }

    /// [`Device::check_holds`].
    pub fn check_holds(&self, homes: Homes) -> Result<()> {
        self.device.check_holds(homes)
    }

    /// How often the run reads a stage.
    pub fn uses(&self, id: usize) -> usize {
        self.uses.of(id)
    }

    /// Whether the stages that binding has fused in this way are computed only there, and only once.
    pub fn allows<O: Op, R: Rank>(&self, fusion: Fusion, source: &Source<O, R>) -> bool {
        let fused = Uses::of_fused(source);
        fused
            .iter()
            .all(|(id, count)| count == self.uses.of(id) && (count == 1 || fusion != Fusion::Loops))
    }

    /// Where the results of a stage are, if they have been computed.
    pub fn place_of(&self, id: usize) -> Option<Place> {
        self.places.iter().find(|known| known.0 == id).map(|known| known.1)
    }

    /// Takes note of where the results of a stage are.
    pub fn note(&mut self, id: usize, place: Place) {
        self.places.push((id, place));
    }

    /// Takes note that each of some stages is to write its results to an address.
    pub fn direct(&mut self, stages: impl Iterator<Item = (usize, usize)>) {
        self.destinations.extend(stages.map(|(id, address)| (id, Some(address))));
    }

    /// That address, for whoever will write it, unless it has been taken.
    pub fn take_destination(&mut self, id: usize) -> Option<usize> {
        self.destinations.iter_mut().find(|known| known.0 == id)?.1.take()
    }

    /// Memory for the rest of the run, which is zeroed unless it is for `plain` elements. A listing is told
    /// what `describe` says of it.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn temporary(
        &mut self,
        layout: Layout,
        plain: bool,
        describe: &dyn Fn() -> String,
    ) -> Result<Place> {
        let home = self.home();
        if let Some(listing) = self.listing {
            return Ok(Place {
                address: listing.temporary(layout, describe()),
                home,
                key: 0,
                scope: 1,
            });
        }
        let buffer = Buffer::with_layout(self.device, layout, !plain)?;
        let scope = match self.device.is_gpu() {
            true => 1,
            false => {
                self.scope
                    .get_or_insert_with(|| {
                        let scope = Scope::unique();
                        (scope, scope.enter())
                    })
                    .0
                    .0
            }
        };
        let place = Place { address: buffer.address, home, key: buffer.key, scope };
        self.temporaries.push(buffer);
        Ok(place)
    }

    /// The address of a table that a GPU keeps. If it is new, `make` gives its entries: at least one.
    ///
    /// # Errors
    /// If memory runs out.
    #[cfg_attr(not(feature = "fft"), allow(dead_code, reason = "only transforms use it"))]
    pub fn constant<T: Element>(
        &mut self,
        name: Table,
        mut make: impl FnMut() -> Vec<T>,
    ) -> Result<usize> {
        let Some(gpu) = self.device.gpu().filter(|_| self.listing.is_none()) else {
            return Ok(256);
        };
        assert!(T::PLAIN);
        let constant = gpu.constant(name, &mut || {
            let entries = make();
            // SAFETY: plain elements are just their bytes.
            unsafe { entries.align_to::<u8>().1.to_vec() }
        })?;
        let address = constant.address;
        self.constants.push(constant);
        Ok(address)
    }

    /// The address of a [`temporary`](Self::temporary) of so many bytes, which starts on a line of the cache.
    pub fn bytes(
        &mut self,
        bytes: usize,
        is_plain: bool,
        what: &dyn Fn() -> String,
    ) -> Result<usize> {
        let layout = Layout::from_size_align(bytes, 128).map_err(|_| {
            matx_core::ShapeError::new(format_args!("a temporary of {bytes} bytes is too large"))
        })?;
        Ok(self.temporary(layout, is_plain, what)?.address)
    }

    /// [`Device::write`]. `work` may compute stages, and then queues the passes that overwrite `writes`.
    #[inline]
    pub fn write<T>(
        &mut self,
        writes: &dyn Fn() -> Parts,
        homes: Homes,
        work: impl FnOnce(&mut Self, Runner<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let device = self.device;
        match self.listing {
            None => device.write(writes, homes, |gpu| work(self, Runner::new(gpu))),
            Some(listing) => {
                device.check_holds(homes).and_then(|()| work(self, Runner::listed(listing)))
            }
        }
    }

    /// The same for so many bytes of a temporary. They fail like a tensor, and so fail what reads them.
    pub fn fill(
        &mut self,
        place: Place,
        bytes: usize,
        work: &mut dyn FnMut(&mut Self, Runner<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        let writes =
            || smallvec::smallvec![Part::packed(place.key, place.address..place.address + bytes)];
        self.write(&writes, Homes::Anywhere, work)
    }
}
