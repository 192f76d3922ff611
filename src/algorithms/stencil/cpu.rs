//! Windows on the CPU. A thread walks down a strip of columns, and keeps the rows that its windows span.

use std::mem::MaybeUninit;

use matx_core::engine::{Alone, Cursor, HOST_RUN, Home, Mode, Single, Sink, Strided};
use matx_core::views::Layout;
use matx_core::windows::{Job, Planes, Taps, Window, last_three, unit_bytes, with_last};
use matx_core::{Element, Rank, shape};

use crate::device::cpu::reader::RowReader;
use crate::device::cpu::threads;
use crate::device::cpu::vectors::{self, Run};
use crate::error::Result;

/// Where results go.
pub(super) enum Target<'a, U, R: Rank> {
    Memory(Strided<U, R>),
    /// A function of some neighbours in a row, and of the row-major position of the first.
    Consumer(&'a (dyn Fn(usize, &[U]) + Sync)),
}

/// The bytes of a strip's rows that should stay in a core's own cache.
const RING_BYTES: usize = 32 << 10;
/// The fewest bytes of a row of a strip. Memory is slow to start on each.
const ROW_BYTES: usize = 8 << 10;

/// Puts the results of a job in `target`.
///
/// # Safety
/// The input is prepared and not empty. The target has the shape of the results, and nothing else uses it.
pub(super) unsafe fn stencil<T: Copy + Send + Sync, U: Element, W: Window, R: Rank>(
    input: &RowReader<'_, T, R>,
    job: &Job<T, U, W>,
    target: &Target<'_, U, R>,
) -> Result<()> {
    let (shape, size) = (W::FORM.results(input.shape), job.window.size());
    let [depth, height, width] = last_three(shape);
    let tap_bytes = (Job::<T, U, W>::PARTS * size_of::<W::Tap>()).max(1);
    let wanted = (RING_BYTES / (size[0] * size[1])).max(ROW_BYTES / size[0]) / tap_bytes;
    let strips = (width / wanted.max(8 * size[2]).max(HOST_RUN)).max(1);
    // Each slice that is computed along with others saves evaluating those around it again.
    let slices = (8 * (size[0] - 1)).clamp(1, depth);
    let tile = [slices, 1, width.div_ceil(strips).next_multiple_of(HOST_RUN)];
    let arrays = shape::count(shape)? / (depth * height * width);
    let grid = [arrays, depth.div_ceil(tile[0]), width.div_ceil(tile[2]), height];
    let weights = [1, 2].map(|axis| {
        let len = if W::FORM.is_separable { size[axis] } else { 0 };
        (0..len).map(|k| job.window.weight(axis == 2, k)).collect()
    });
    let pass = Pass { input, job, target, shape, tile, weights };

    let (rows, row_taps) =
        (shape::count(grid)?, tile[0] * tile[2].min(width) * (size[1] + size[2]));
    // A part starts by loading rows that are another's.
    let grain =
        (threads::grain(false) * 6 / row_taps).max((8 * size[1] - 8).min(rows / 64)).max(size[1]);
    threads::split(rows, grain, &|mut part| {
        let mut worker = Worker::new(&pass);
        while !part.is_empty() {
            let [array, slab, strip, top] = shape::unravel(part.start, grid);
            let (bottom, first) =
                (height.min(top + part.len()), [slab * tile[0], top, strip * tile[2]]);
            let outer = shape::unravel(array, with_last(shape, [1; 3]));
            let end = [depth.min(first[0] + tile[0]), bottom, width.min(first[2] + tile[2])];
            // SAFETY: the results are within the shape and this thread's alone, and the caller promises the rest.
            unsafe { worker.walk(outer, first, end) };
            part.start += bottom - top;
        }
    })
}

/// What all threads share.
struct Pass<'a, T, U, W: Window, R: Rank> {
    input: &'a RowReader<'a, T, R>,
    job: &'a Job<T, U, W>,
    target: &'a Target<'a, U, R>,
    /// That of the results.
    shape: R,
    /// The most slices and columns of a strip.
    tile: [usize; 3],
    /// Those of the rows, and those of the columns.
    weights: [Vec<W::Weight>; 2],
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[allow(dead_code, reason = "it is read as planes")] MaybeUninit<[u8; 64]>);

/// Zeroed planes.
struct Rows<P> {
    _memory: Vec<Line>,
    planes: Planes<P>,
}

impl<P: Copy> Rows<P> {
    /// With room for `parts` of `P` at each of so many slices, rows and columns.
    fn new(parts: usize, [depth, height, width]: [usize; 3]) -> Self {
        // With an odd number of lines, the rows are spread over the cache's sets.
        let row = (width * unit_bytes::<P>()).next_multiple_of(64) | 64;
        let pitches = [depth * height * row, height * row, row];
        let lines = parts * size_of::<P>() / unit_bytes::<P>() * pitches[0] / 64;
        let mut memory = vec![Line(MaybeUninit::zeroed()); lines];
        Rows { planes: Planes::new(memory.as_mut_ptr().cast(), pitches, false), _memory: memory }
    }
}

/// What one thread keeps.
struct Worker<'a, T, U, W: Window, R: Rank> {
    pass: &'a Pass<'a, T, U, W, R>,
    /// For each slice, the rows of the latest windows.
    ring: Rows<W::Tap>,
    /// A row before the first pass.
    widened: Rows<W::Tap>,
    items: [Vec<T>; 2],
    results: Vec<U>,
}

impl<'a, T: Copy, U: Element, W: Window, R: Rank> Worker<'a, T, U, W, R> {
    const PARTS: usize = Job::<T, U, W>::PARTS;
    const STEP: usize = W::FORM.step;

    fn new(pass: &'a Pass<'a, T, U, W, R>) -> Self {
        let ([slices, _, width], size) = (pass.tile, pass.job.window.size());
        let columns = width * Self::STEP + size[2];
        let [ring, widened] = if W::FORM.is_separable { [width, columns] } else { [columns, 0] };
        Worker {
            pass,
            ring: Rows::new(Self::PARTS, [slices + size[0] - 1, size[1], ring]),
            widened: Rows::new(Self::PARTS, [1, 1, widened]),
            items: Default::default(),
            results: Vec::new(),
        }
    }

    /// Computes the results from `first` to `end` of one array.
    ///
    /// # Safety
    /// They are within one strip, and nothing else uses their places.
    unsafe fn walk(&mut self, outer: R, first: [usize; 3], end: [usize; 3]) {
        let (Job { window, anchor, .. }, width) = (self.pass.job, end[2] - first[2]);
        let (size, mut loaded) = (window.size(), 0);
        let origin = <[usize; 3]>::each(|k| {
            (first[k] * [1, Self::STEP, Self::STEP][k]) as isize - anchor[k] as isize
        });
        for row in 0..end[1] - first[1] {
            // SAFETY: the ring has room for the rows of each slice's windows, and they are loaded first.
            unsafe {
                while loaded < row * Self::STEP + size[1] {
                    for slice in 0..end[0] - first[0] + size[0] - 1 {
                        let at =
                            [origin[0] + slice as isize, origin[1] + loaded as isize, origin[2]];
                        self.load(outer, at, width, self.ring.planes.down(slice, loaded % size[1]));
                    }
                    loaded += 1;
                }
                for slice in 0..end[0] - first[0] {
                    let planes = self
                        .ring
                        .planes
                        .down(slice, 0)
                        .in_ring(row * Self::STEP % size[1], size[1]);
                    self.finish(
                        with_last(outer, [first[0] + slice, first[1] + row, first[2]]),
                        width,
                        planes,
                    );
                }
            }
        }
    }

    /// Puts what the last pass reads of one row, for `width` results, in `to`.
    ///
    /// # Safety
    /// That has room.
    unsafe fn load(
        &mut self,
        outer: R,
        [slice, row, left]: [isize; 3],
        width: usize,
        to: Planes<W::Tap>,
    ) {
        let (Pass { input, job, weights, .. }, [buffer, spare]) = (self.pass, &mut self.items);
        let (edges, len) = (&job.edges, (width - 1) * Self::STEP + job.window.size()[2]);
        let raw = if W::FORM.is_separable { self.widened.planes } else { to };
        // SAFETY: the border keeps each index within the input, and each column is below `len`.
        unsafe {
            match edges.locate(0, slice).and_then(|slice| Ok([slice, edges.locate(1, row)?, 0])) {
                Ok(at) => {
                    let (index, before) = (with_last(outer, at), (-left).max(0) as usize);
                    let inside =
                        left.max(0) as usize..edges.lens[2].min((left + len as isize) as usize);
                    let items = input.row(index, inside.clone(), buffer);
                    spread::<T, W>(items, raw.along(before, 1));
                    for column in (0..before).chain(before + items.len()..len) {
                        let item = match edges.locate(2, left + column as isize) {
                            Ok(at) if inside.contains(&at) => items[at - inside.start],
                            Ok(at) => input.row(index, at..at + 1, spare)[0],
                            Err(fill) => fill,
                        };
                        put::<T, W>(raw, column, item);
                    }
                }
                Err(fill) => (0..len).for_each(|column| put::<T, W>(raw, column, fill)),
            }
            if const { W::FORM.is_separable } {
                for part in 0..Self::PARTS {
                    across(&job.window, raw.part(part), &weights[1], width, to.part(part));
                }
            }
        }
    }

    /// Computes `width` results from `index` on, whose windows are in `planes`.
    ///
    /// # Safety
    /// As for [`walk`](Self::walk).
    unsafe fn finish(&mut self, index: R, width: usize, planes: Planes<W::Tap>) {
        let (Pass { job, target, shape, weights, .. }, last) = (self.pass, R::N - 1);
        let direct = match target {
            Target::Memory(memory)
                if width >= HOST_RUN && memory.layout.strides[last] == [size_of::<U>()] =>
            {
                Some(std::ptr::with_exposed_provenance_mut(memory.layout.locate(index)[0]))
            }
            _ => None,
        };
        let row = Row::<T, U, W> {
            window: &job.window,
            planes,
            weights: &weights[0],
            first: [index.on(last.wrapping_sub(1)), index[last]],
            to: direct.unwrap_or_else(|| {
                self.results.reserve(width.max(HOST_RUN));
                self.results.as_mut_ptr()
            }),
            input: std::marker::PhantomData,
        };
        let narrow = const { if W::FORM.is_total { Row::<T, U, W>::runs } else { Row::singles } };
        // SAFETY: there is room for the results, or for a run if that is more. A window that is total takes
        // the zeros and the stale numbers past those.
        unsafe {
            if width >= HOST_RUN {
                row.runs(width)
            } else {
                narrow(&row, width)
            }
            let results = std::slice::from_raw_parts(row.to, width);
            match target {
                _ if direct.is_some() => {}
                Target::Consumer(consume) => consume(shape::ravel(index, *shape), results),
                Target::Memory(memory) => {
                    let ([first], [stride]) =
                        (memory.layout.locate(index), memory.layout.strides[last]);
                    for (k, &result) in results.iter().enumerate() {
                        let address = first.wrapping_add(k.wrapping_mul(stride));
                        std::ptr::with_exposed_provenance_mut::<U>(address).write(result);
                    }
                }
            }
        }
    }
}

/// Puts each part of an item in its planes, widened.
///
/// # Safety
/// They have room.
#[inline(always)]
unsafe fn put<T: Copy, W: Window>(to: Planes<W::Tap>, column: usize, item: T) {
    // SAFETY: an item is made of the window's elements, and the caller promises the rest.
    matx_core::repeat!(Job::<T, (), W>::PARTS, |part| unsafe {
        to.part(part)
            .put(column, W::widen((&raw const item).cast::<W::In>().add(part).read_unaligned()));
    });
}

/// [`put`] of each.
///
/// # Safety
/// As there.
unsafe fn spread<T: Copy, W: Window>(items: &[T], to: Planes<W::Tap>) {
    vectors::widest(
        items,
        #[inline(always)]
        move |items| {
            for (column, &item) in items.iter().enumerate() {
                // SAFETY: promised by the caller.
                unsafe { put::<T, W>(to, column, item) };
            }
        },
    );
}

/// The first pass over one part of a row, for whole runs that cover `width` results.
///
/// # Safety
/// Both have room for those.
unsafe fn across<W: Window>(
    window: &W,
    from: Planes<W::Tap>,
    weights: &[W::Weight],
    width: usize,
    to: Planes<W::Tap>,
) {
    vectors::widest(
        (window, weights),
        #[inline(always)]
        move |(window, weights)| {
            for run in 0..width.div_ceil(HOST_RUN) {
                let taps = Taps::new(
                    from.along(run * HOST_RUN * W::FORM.step, 1),
                    [1, W::FORM.step],
                    [false; 2],
                );
                // SAFETY: promised by the caller.
                unsafe {
                    let folded = window.across::<_, Run<false>>(
                        taps,
                        0,
                        weights.as_ptr(),
                        #[inline(always)]
                        |tap| tap,
                    );
                    let to = to.along(run * HOST_RUN, 1);
                    Run::<false>::each(
                        #[inline(always)]
                        |lane| to.put(lane, folded.get(lane)),
                    );
                }
            }
        },
    );
}

/// A row of results.
struct Row<'a, T, U, W: Window> {
    window: &'a W,
    planes: Planes<W::Tap>,
    weights: &'a [W::Weight],
    /// The row and the column of the first.
    first: [usize; 2],
    to: *mut U,
    input: std::marker::PhantomData<T>,
}

impl<T: Copy, U: Element, W: Window> Row<'_, T, U, W> {
    /// Computes the lanes of `M` from a column on.
    ///
    /// # Safety
    /// The planes hold their windows, and there is room for them.
    #[inline(always)]
    unsafe fn compute<M: Mode<Team = Alone>>(&self, column: usize) {
        let is_odd = [self.first[0] % 2 == 1, (self.first[1] + column) % 2 == 1];
        // After a first pass, the columns are those of the results.
        let taps = Taps::<_, M>::new(self.planes.along(column, 1), [1; 2], is_odd);
        let layout = Layout::packed(self.to.expose_provenance(), [0], size_of::<U>());
        // SAFETY: promised by the caller.
        unsafe {
            let results = Job::<T, U, W>::results(self.window, taps, self.weights.as_ptr());
            Strided::<U, _>::new(layout, Home::HOST).store(Cursor::<_, M>::at([column]), results);
        }
    }

    /// Computes `width` in runs, or one whole run if that is more. The last overlaps the one before it.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute).
    unsafe fn runs(&self, width: usize) {
        vectors::widest(
            self,
            #[inline(always)]
            move |row| {
                // A local copy cannot be overwritten by the stores, so its fields stay in registers.
                let row = Row { ..*row };
                for run in 0..width.div_ceil(HOST_RUN) {
                    let column = (run * HOST_RUN).min(width.saturating_sub(HOST_RUN));
                    // SAFETY: promised by the caller.
                    unsafe { row.compute::<Run<false>>(column) };
                }
            },
        );
    }

    /// Computes `width`, one at a time.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute).
    unsafe fn singles(&self, width: usize) {
        vectors::fused(
            self,
            #[inline(always)]
            // SAFETY: promised by the caller.
            move |row| (0..width).for_each(|column| unsafe { row.compute::<Single>(column) }),
        );
    }
}
