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
mod load;
mod tiles;

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{Access, Alone, Divisor, Mode, Reads, Sink, Source, fixed, global};
use matx_core::windows::{Job, Planes, Window, last_three, unit_bytes};
use matx_core::{Op, Rank, ShapeError, shape};

use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};
use finish::Finish;
use load::Load;
use tiles::{Need, Room, Tile, Tiles};

/// `GROUPS` packets of `PACKET` neighbours, as `L` says.
pub(crate) struct Block<L, const WORDS: bool = true>(PhantomData<L>);

pub(crate) trait Lengths {
    const PACKET: usize;
    const GROUPS: usize = 1;
}

// SAFETY: each packet here is a power of two, and `each` refuses more than 32 lanes.
unsafe impl<L: Lengths, const WORDS: bool> Mode for Block<L, WORDS> {
    const PACKET: usize = L::PACKET;
    const GROUPS: usize = L::GROUPS;
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    const IS_TAILORED: bool = true;
    const KEEPS_WORDS: bool = true;
    type Array<T: Copy> = [T; 32];
    type Team = Alone;
}

/// A small word of the parameter, to which the kernel is tailored.
#[inline(always)]
fn small(word: usize) -> u32 {
    fixed(word) as u32
}

/// Calls `work` with this thread's share of the numbers below `count`.
#[inline(always)]
pub(crate) fn share(thread: impl Thread, count: u32, mut work: impl FnMut(u32)) {
    let mut item = thread.thread_idx_x() as u32;
    while item < count {
        work(item);
        item = item.wrapping_add(BLOCK_THREADS as u32);
    }
}

/// The block's shared memory.
#[inline(always)]
pub(crate) fn shared(thread: impl Thread) -> *mut u8 {
    thread.shared::<u128>(0).cast()
}

/// Puts the weights of a window's first `columns`, and then those of its first `rows`, at `to`, for use after the
/// next barrier.
///
/// # Safety
/// There is room for them.
#[inline(always)]
unsafe fn weigh<W: Window>(
    thread: impl Thread,
    window: &W,
    [rows, columns]: [u32; 2],
    to: *mut W::Weight,
) {
    if const { size_of::<W::Weight>() > 0 } {
        share(thread, columns.wrapping_add(rows), |k| {
            let weight = window.weight(k < columns, k.checked_sub(columns).unwrap_or(k) as usize);
            // SAFETY: promised by the caller.
            unsafe { to.wrapping_add(k as usize).write(weight) };
        });
    }
}

/// What the last step reads, for a whole array.
#[derive(Clone, Copy, Default)]
struct Temporary {
    /// Or 0, if there is none.
    address: usize,
    pitches: [usize; 3],
    /// The slices of each array of a batch.
    depth: usize,
}

impl Temporary {
    #[inline(always)]
    fn at<P: Copy, R: Rank>(&self, tile: &Tile<R>, [slice, row, column]: [usize; 3]) -> Planes<P> {
        let slice = tile.batch.wrapping_mul(self.depth).wrapping_add(slice);
        Planes::new(global(self.address), self.pitches, false).down(slice, row).along(column, 1)
    }
}

/// The kernel that evaluates the input.
struct Tiled<O: Op, W, D: Sink> {
    load: Load<O>,
    tiles: Tiles<O::Rank>,
    room: Room,
    /// Those of the room.
    rows: Divisor,
    finish: Finish<O::Item, W, D>,
    /// 1 if the last step is left to [`Direct`].
    spills: usize,
    temporary: Temporary,
}

/// Whether a window of `T` is so little work that only memory matters. Then it is quickest to load through
/// registers, of which it needs few.
const fn is_light<T, W: Window>() -> bool {
    let is_word = size_of::<T>() == 4 && unit_bytes::<W::In>() == 4;
    is_word && W::FORM.is_unrolled() && W::FORM.axes < 3 && W::FORM.groups == 4
}

/// Whether some run may find no tile for a window of `T`.
const fn may_spill<T, W: Window>() -> bool {
    match W::FORM.size {
        Some([d, h, w]) => (d * 2 - 1) * (h * 2 + 2) * (w * 2 + 64) * size_of::<T>() > 32 << 10,
        None => true,
    }
}

impl<O: Op<Item: Send + Sync>, W: Window, D: Sink<Rank = O::Rank>> Kernel for Tiled<O, W, D> {
    fn shared_bytes(&self) -> usize {
        self.room.bytes
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.spills == 1 { "gathering" } else { "window" };
        write!(f, "{what} kernel of {}, in tiles of {:?}", W::NAME, self.tiles.size())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        if const { is_light::<O::Item, W>() } {
            thread.leave_room_for(5);
        }
        let (tile, window) = (self.tiles.locate(thread), &self.finish.window);
        let (raw, mid) = (self.room.raw.at::<W::In>(thread), self.room.mid.at::<W::Tap>(thread));
        let ([_, height, width], columns) = (window.size(), shared(thread).cast::<W::Weight>());
        let rows = columns.wrapping_add(small(width) as usize);
        let spills = const { may_spill::<O::Item, W>() } && small(self.spills) == 1;
        // SAFETY: the room has a place for each step's results, and a barrier comes before each step that
        // reads those of other threads.
        unsafe {
            let (skew, rows_loaded) = self.load.run::<W>(thread, &tile, &self.room.raw);
            weigh(thread, window, [if spills { 0 } else { small(height) }, small(width)], columns);
            thread.finish_copies();
            // A thread that has panicked has left its elements unwritten.
            if thread.sync_threads_count() < BLOCK_THREADS {
                return;
            }
            let (planes, skew) = if const { W::FORM.is_separable } {
                let from = (raw, skew, columns.cast_const());
                across::run::<O::Item, W, _>(
                    thread,
                    window,
                    &tile,
                    (&self.rows, rows_loaded),
                    from,
                    mid,
                );
                thread.sync_threads();
                (mid, 0)
            } else {
                (self.room.raw.at(thread), skew)
            };
            if spills {
                return self.spill(thread, &tile, planes.along(skew as usize, 1));
            }
            self.finish.run::<true>(thread, &tile, planes, skew, rows);
        }
    }
}

impl<O: Op, W: Window, D: Sink> Tiled<O, W, D> {
    /// Copies a tile to the temporary.
    ///
    /// # Safety
    /// `from` holds it.
    #[inline(always)]
    unsafe fn spill(&self, thread: impl Thread, tile: &Tile<O::Rank>, from: Planes<W::Tap>) {
        let to = self.temporary.at::<W::Tap, _>(tile, tile.first);
        tile.each(thread, [1, 1], |[slice, row, column]| {
            let (slice, row, column) = (slice as usize, row as usize, column as usize);
            let mut part = 0;
            while part < Finish::<O::Item, W, D>::PARTS {
                // SAFETY: the place is within the tile, which is this block's alone.
                unsafe {
                    let tap: W::Tap = from.part(part).down(slice, row).get(column, false);
                    to.part(part).down(slice, row).put(column, tap);
                }
                part = part.wrapping_add(1);
            }
        });
    }
}

/// The kernel that reads the temporary.
struct Direct<T, W, D: Sink> {
    tiles: Tiles<D::Rank>,
    finish: Finish<T, W, D>,
    temporary: Temporary,
}

impl<T: Copy, W: Window, D: Sink> Kernel for Direct<T, W, D> {
    fn shared_bytes(&self) -> usize {
        size_of::<W::Weight>() * self.finish.window.size()[1]
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "window kernel of {}, from the temporary", W::NAME)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (tile, weights) = (self.tiles.locate(thread), shared(thread).cast::<W::Weight>());
        let [slice, row, column] = tile.first;
        let planes = self.temporary.at(&tile, [slice, row.wrapping_mul(W::FORM.step), 0]);
        // SAFETY: the temporary holds the windows of every result.
        unsafe {
            weigh(thread, &self.finish.window, [small(self.finish.window.size()[1]), 0], weights);
            thread.sync_threads();
            let planes = planes.along(column, Finish::<T, W, D>::PACKET);
            self.finish.run::<false>(thread, &tile, planes, 0, weights);
        }
    }
}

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
    for axis in 0..kept {
        need.results[axis] = (need.results[axis] - 1) * need.step[axis] + size[axis];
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
