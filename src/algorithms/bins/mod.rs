//! Passes that send items to cells: those of histograms and of scatters.

mod cpu;
mod scatter;
mod ways;

pub use scatter::{Scatter, Scattering};

use matx_core::bins::{Aim, Merge, Summand, Sweep, Sweeper, Table, Word, rule};
use matx_core::engine::{Flat, Measured};
use matx_core::{Op, Rank};
use matx_gpu_kernels::each::clear;
use matx_gpu_kernels::grid::element;
use matx_gpu_kernels::sweep::sweep;

use super::pass::Pass;
use super::stages::flat;
use crate::device::buffer::layout_of;
use crate::device::cpu::{reader, vectors};
use crate::error::{Error, Result};
use crate::plan::{Plan, Runner};

/// A prepared input that is at the runner's home.
struct Input<'a, 'run, O, R: Rank>(Runner<'a, 'run>, Flat<O, R>);

impl<O: Op, R: Rank> Sweeper<O::Item> for Input<'_, '_, O, R> {
    type Error = Error;

    unsafe fn sweep<A: Aim<O::Item>, W: Word, F, const RULE: u8, const PLANES: usize>(
        &self,
        pass: Sweep<A, F, RULE, PLANES>,
    ) -> Result<()>
    where
        F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy + Send + Sync,
    {
        let Input(runner, mut flat) = *self;
        // SAFETY: promised by the caller.
        unsafe {
            match runner {
                _ if flat.len == 0 => Ok(()),
                Runner::Gpu(grid) => sweep(&grid, flat, pass),
                Runner::Cpu(host) => {
                    vectors::share(&mut flat.source);
                    host.perform(
                        || "binning loop".into(),
                        || cpu::sweep((&reader::positions(&flat.source), flat.len), pass),
                    )
                }
            }
        }
    }
}

/// A temporary table of zeros, with so many bytes more after its cells, into which `collect` then merges some items.
fn collected<'a>(
    plan: &mut Plan<'a>,
    (name, cell_bytes, more_bytes): (&str, usize, usize),
    [cells, items]: [usize; 2],
    collect: &mut dyn FnMut(Runner<'a, '_>, Table, usize) -> Result<()>,
) -> Result<Table> {
    let own = cells.saturating_mul(cell_bytes).div_ceil(8) + 1;
    let layout = layout_of::<u64>(own.saturating_add(more_bytes / 8))?;
    let place = plan.temporary(layout, true, &|| format!("the {name} of {cells} cells"))?;
    let table = Table { memory: place.into(), cells, items };
    plan.fill(place, layout.size(), &mut |_, runner| {
        if let Runner::Gpu(grid) = runner {
            // SAFETY: the temporary is new. On the CPU, it is zeros already.
            unsafe { clear(&grid, place.address, layout.size() / 8)? };
        }
        collect(runner, table, place.address + 8 * own)
    })?;
    Ok(table)
}

/// [`Algorithms::count`](matx_core::stages::Algorithms::count).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn count<O: Op, A: Aim<O::Item>>(
    Pass { plan, runner, address, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    aim: A,
) -> Result<()> {
    // SAFETY: the results are a plane of words, and the caller promises the rest.
    unsafe {
        let flat = flat(plan, input, input.shape())?;
        zero(runner, address, aim.cells())?;
        Input(runner, flat).sweep(Sweep::<_, _, { rule::COUNT }, 1>::new(
            aim,
            address,
            |_, _, _| [1u64],
        ))
    }
}

/// # Safety
/// There are so many 64-bit words at the runner's home, and nothing else uses them.
unsafe fn zero(runner: Runner<'_, '_>, address: usize, words: usize) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe { runner.each(("clearing", words), move |k| element::<u64>(address, k).write(0), 0..0) }
}

/// [`Algorithms::add_up`](matx_core::stages::Algorithms::add_up).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn add_up<O: Op, V: Summand, A: Aim<O::Item, Value = V>>(
    Pass { plan, runner, address, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    aim: A,
) -> Result<()> {
    // SAFETY: the table has the aim's cells, each of which has a result, and the caller promises the rest.
    unsafe {
        let flat = flat(plan, input, input.shape())?;
        let table = collected(
            plan,
            (V::Adder::NAME, V::Adder::CELL_BYTES, 0),
            [aim.cells(), flat.len],
            &mut |runner, table, _| V::Adder::collect(&Input(runner, flat), aim, table),
        )?;
        write_sums::<V>(runner, table, address)
    }
}

/// # Safety
/// The table has been collected, and there is room for a result for each cell.
unsafe fn write_sums<V: Summand>(
    runner: Runner<'_, '_>,
    table: Table,
    address: usize,
) -> Result<()> {
    // SAFETY: zeros are an element, and the caller promises the rest.
    unsafe {
        let zero = std::mem::zeroed::<V>();
        let write = move |cell| {
            element::<V>(address, cell)
                .write(V::Adder::finish(&table, cell, || zero).unwrap_or(zero))
        };
        runner.each(("finishing", table.cells), write, 0..0)
    }
}
