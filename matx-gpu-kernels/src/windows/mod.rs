//! The kernels of a window.
//!
//! A block evaluates a tile of the input into shared memory, with the border and the elements that its
//! windows reach. A separable window then folds that along rows. Last, each thread computes a small block
//! of results.
//!
//! If no worthwhile tile fits, the same kernel instead writes what the last step would read to a temporary,
//! for the whole array, and a second kernel does that step from there.

mod across;
mod finish;
mod kernels;
mod load;
mod loading;
mod tiles;

use core::ops::Range;

use matx_core::engine::{Divisor, Reads, Sink, Source};
use matx_core::windows::{Job, Window, last_three, unit_bytes};
use matx_core::{Op, ShapeError, shape};

use crate::grid::Grid;
use finish::Finish;
use kernels::{Direct, Temporary, Tiled, may_spill};
use load::Load;
use tiles::{Need, Room, Tiles};

/// Gives memory of so many bytes for the rest of a run, which is zeroed unless the items are plain.
pub type Allocate<'a, E> = &'a mut dyn FnMut(usize) -> Result<usize, E>;

/// Queues the kernels that put the results of `job` over a source in a sink. `is_plain` says whether
/// any bytes are a tap.
///
/// # Safety
/// The source is prepared, with no axes merged, and is not empty. The sink has the shape of the results,
/// nothing else uses it, the bytes to fill lie within it, and both are at home on the grid.
///
/// # Errors
/// If memory runs out, or a kernel cannot be started.
pub unsafe fn stencil<G: Grid, O, W: Window, D: Sink<Rank = O::Rank>>(
    grid: &G,
    input: (Source<O, O::Rank>, Reads),
    job: Job<O::Item, D::Item, W>,
    output: (D, Range<usize>),
    is_plain: bool,
    allocate: Allocate<'_, G::Error>,
) -> Result<(), G::Error>
where
    O: Op<Item: Send + Sync>,
{
    let in_one_pass = const {
        match W::FORM.is_separable && W::FORM.step == 1 {
            true => Some(
                in_tiles as unsafe fn(&G, _, Job<_, _, W::Small>, (D, _), _, Allocate<'_, _>) -> _,
            ),
            false => None,
        }
    };
    // SAFETY: promised by the caller.
    unsafe {
        match in_one_pass.and_then(|launch| Some((launch, job.small()?))) {
            Some((launch, small)) => launch(grid, input, small, output, is_plain, allocate),
            None => in_tiles(grid, input, job, output, is_plain, allocate),
        }
    }
}

/// # Safety
/// As for [`stencil`].
unsafe fn in_tiles<G: Grid, O: Op<Item: Send + Sync>, W: Window, D: Sink<Rank = O::Rank>>(
    grid: &G,
    (source, reads): (Source<O, O::Rank>, Reads),
    job: Job<O::Item, D::Item, W>,
    (sink, fills): (D, Range<usize>),
    is_plain: bool,
    allocate: Allocate<'_, G::Error>,
) -> Result<(), G::Error> {
    let (shape, size, step) = (sink.shape(), job.window.size(), W::FORM.step);
    let (finish, skew) = (Finish::new(job.window, sink), Load::<O>::skew::<W>(job.anchor[2]));
    let parts = Finish::<O::Item, W, D>::PARTS;
    let words = |bytes: usize, unit: usize| [bytes / unit, unit];
    let tap = words(parts * size_of::<W::Tap>(), unit_bytes::<W::Tap>());
    let mut need = Need {
        results: last_three(shape),
        arrays: shape::count(shape)? / last_three(shape).iter().product::<usize>(),
        size,
        step: [1, step, step],
        skew,
        packet: Load::<O>::grain::<W>(),
        raw: words(size_of::<O::Item>(), unit_bytes::<W::In>()),
        mid: W::FORM.is_separable.then_some(tap),
        weight_bytes: size_of::<W::Weight>() * (size[1] + size[2]),
        smallest: finish.smallest_tile(),
        multiprocessors: grid.multiprocessors(),
    };
    let launch = |need: &Need, (size, room): ([usize; 3], Room), temporary: Temporary, fills| {
        let load = Load::new((source, reads), job.edges, job.anchor, need, size);
        let (tiles, spills) =
            (Tiles::new(shape, need.results, size), usize::from(temporary.depth > 0));
        // SAFETY: promised by the caller, and the temporary has room for `need.results`.
        unsafe {
            grid.launch(
                &Tiled {
                    load,
                    tiles,
                    room,
                    rows: Divisor::new(room.rows),
                    finish,
                    spills,
                    temporary,
                },
                tiles.blocks(),
                fills,
            )
        }
    };
    let direct = const {
        match may_spill::<O::Item, W>() {
            true => Some(direct as unsafe fn(&G, Finish<O::Item, W, D>, &Need, _, _) -> _),
            false => None,
        }
    };
    let (tile, whole) = (need.tile(), need);
    let Some(direct) = direct.filter(|_| tile.is_none_or(|tile| need.is_wasteful(tile.0))) else {
        return launch(&need, tile.expect("the window is small"), Temporary::default(), fills);
    };

    let kept = if W::FORM.is_separable { 2 } else { 3 };
    for (axis, len) in size.into_iter().enumerate().take(kept) {
        need.results[axis] = (need.results[axis] - 1) * need.step[axis] + len;
        (need.size[axis], need.step[axis]) = (1, 1);
    }
    (need.smallest, need.weight_bytes) = ([1; 3], size_of::<W::Weight>() * size[2]);
    let [depth, height, width] = need.results;
    let row = (width * tap[1]).next_multiple_of(128);
    let plane = shape::count([need.arrays, depth, height, row])?;
    let too_large = || ShapeError::new(format_args!("the size of a window's temporary overflows"));
    let address = allocate(plane.checked_mul(tap[0]).ok_or_else(too_large)?)?;
    let temporary = Temporary { address, pitches: [plane, height * row, row], depth };
    let spilled = address..address + if is_plain { plane * tap[0] } else { 0 };
    launch(&need, need.tile().expect("a row of the largest window fits"), temporary, spilled)?;
    // SAFETY: the temporary has been filled, and the caller promises the rest.
    unsafe { direct(grid, finish, &whole, temporary, fills) }
}

/// Queues [`Direct`].
///
/// # Safety
/// As for [`stencil`].
unsafe fn direct<G: Grid, T: Copy, W: Window, D: Sink>(
    grid: &G,
    finish: Finish<T, W, D>,
    need: &Need,
    temporary: Temporary,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let lanes = Finish::<T, W, D>::PACKET * Finish::<T, W, D>::GROUPS;
    let tiles = Tiles::new(finish.sink.shape(), need.results, need.cached_tile(lanes));
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&Direct { tiles, finish, temporary }, tiles.blocks(), fills) }
}
