//! The memory that a GPU's sort of long lines goes through. The results lend it theirs.

use std::alloc::Layout;

use matx_core::engine::{Measured, Packed, Strided};
use matx_core::order::Order;
use matx_core::{Element, Op, Rank, views};
use matx_gpu_kernels::grid::filled;
use matx_gpu_kernels::order::radix::{self, Cargo, Digits, Route, Station};

use crate::algorithms::assign::{self, Bound};
use crate::device::buffer::layout_of;
use crate::error::Result;
use crate::plan::{Launcher, Plan, Runner};

/// A sort that is being set up.
pub(super) struct Long<'p, 'a, 'run> {
    plan: &'p mut Plan<'a>,
    grid: Launcher<'a, 'run>,
    order: Order,
    passes: usize,
    /// The address and the bytes of what is left of each result, which the second station may use. Keys and cargo have one each, or share one.
    rooms: Vec<(usize, usize)>,
    /// 0 for what has no memory yet.
    stations: [Station; 2],
}

impl<'p, 'a, 'run> Long<'p, 'a, 'run> {
    /// One of so many passes. A room with address 0 is none.
    pub fn new(
        plan: &'p mut Plan<'a>,
        grid: Launcher<'a, 'run>,
        order: Order,
        rooms: &[(usize, usize)],
        passes: usize,
    ) -> Self {
        Long { plan, grid, order, passes, rooms: rooms.to_vec(), stations: [[0; 2]; 2] }
    }

    fn temporary<T: Element>(&mut self, what: &str) -> Result<usize> {
        Ok(self
            .plan
            .temporary(layout_of::<T>(self.order.lines.items())?, T::PLAIN, &|| {
                format!("{what} of a sort")
            })?
            .address)
    }

    /// Where a station has its keys if `part` is 0, and otherwise their cargo.
    pub fn station<T: Element>(&mut self, station: usize, part: usize) -> Result<usize> {
        if self.stations[station][part] == 0 {
            let (layout, room) =
                (layout_of::<T>(self.order.lines.items())?, part.min(self.rooms.len() - 1));
            let lent = if station == 1 { lend(&mut self.rooms[room], layout) } else { None };
            self.stations[station][part] = match lent {
                Some(address) => address,
                None if size_of::<T>() == 0 => align_of::<T>(),
                None => self.temporary::<T>(["keys", "cargo"][part])?,
            };
        }
        Ok(self.stations[station][part])
    }

    /// The lines of the keys or of their cargo, one after another: where they are, or else computed into a station.
    ///
    /// # Safety
    /// The GPU holds the views, and the lines are those of `shape`.
    pub unsafe fn source<O: Op<Item: Element>, R: Rank>(
        &mut self,
        part: usize,
        input: Measured<O>,
        shape: R,
    ) -> Result<Packed<O::Item>> {
        let lines = self.order.lines;
        let is_ready = |memory: &Strided<_, O::Rank>| {
            memory.is_contiguous()
                && memory.layout.shape.as_ref() == shape.as_ref()
                && lines.are_rows()
        };
        if let Some(memory) = input.unbound().memory().filter(is_ready) {
            return Ok(memory.into());
        }
        let address = self.station::<O::Item>(Route::<(), ()>::spare(self.passes), part)?;
        let mut layout = views::Layout::packed(address, shape, size_of::<O::Item>());
        for k in usize::from(lines.axes[0])..R::N {
            let [stride] = layout.strides[k];
            layout.strides[k] =
                [if lines.has_axis(k) { stride / lines.step() } else { stride * lines.len }];
        }
        let bound = Bound::new(Strided::new(layout, self.plan.home()), input)?;
        // SAFETY: the layout covers the station, which nothing else uses yet.
        unsafe {
            assign::compute(
                self.plan,
                Runner::Gpu(self.grid),
                bound,
                filled::<O::Item>(address, lines.items()),
            )?
        };
        Ok(Packed::at(address))
    }

    /// Queues the passes. A result whose address is 0 is not wanted.
    ///
    /// # Safety
    /// The source is this sort's, and is all that `C` reads. The results are those of the rooms.
    pub unsafe fn sort<D: Digits, C: Cargo>(
        mut self,
        (items, values): (Packed<D::Item>, Option<Packed<C::Value>>),
        mut end: Station,
    ) -> Result<()> {
        for station in 0..(D::COUNT - 1).min(2) {
            self.station::<D::Item>(station, 0)?;
            self.station::<C::Value>(station, 1)?;
        }
        // What is not wanted goes where it would have been lent from.
        if end[0] == 0 && C::made(0).is_none() {
            end[0] = self.station::<D::Item>(1, 0)?;
        }
        if end[1] == 0 {
            end[1] = self.station::<C::Value>(1, 1)?;
        }
        let route = Route {
            source: (items, values.unwrap_or(Packed::at(align_of::<C::Value>()))),
            stations: self.stations,
            end,
        };
        // SAFETY: the stations are apart, and the caller promises the rest.
        unsafe { radix::sort::<_, D, C>(&self.grid, self.order, route) }
    }
}

/// Takes some memory from the start of a room, if that has it.
fn lend((address, bytes): &mut (usize, usize), layout: Layout) -> Option<usize> {
    let fits = *address != 0 && layout.size() <= *bytes && address.is_multiple_of(layout.align());
    fits.then(|| {
        *bytes -= layout.size();
        std::mem::replace(address, *address + layout.size())
    })
}
