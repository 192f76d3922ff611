//! What one thread does with a strip. The parts of an element stay side by side, each as a lane of its own.

use std::mem::MaybeUninit;
use std::ops::Range;

use matx_core::windows::{Job, Planes, Window, unit_bytes, with_last};
use matx_core::{Element, Rank, shape};

use super::runs::{self, Row};
use super::{Pass, Target};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[allow(dead_code, reason = "it is read as planes")] MaybeUninit<[u8; 64]>);

/// Zeroed planes.
struct Rows<P> {
    _memory: Vec<Line>,
    planes: Planes<P>,
}

impl<P: Copy> Rows<P> {
    /// With room for so many slices, rows and columns.
    fn new([depth, height, width]: [usize; 3]) -> Self {
        // With an odd number of lines, the rows are spread over the cache's sets.
        let row = (width * unit_bytes::<P>()).next_multiple_of(64) | 64;
        let pitches = [depth * height * row, height * row, row];
        let lines = size_of::<P>() / unit_bytes::<P>() * pitches[0] / 64;
        let mut memory = vec![Line(MaybeUninit::zeroed()); lines];
        Rows { planes: Planes::new(memory.as_mut_ptr().cast(), pitches, false), _memory: memory }
    }
}

/// What one thread keeps.
pub(super) struct Worker<'a, T, U, W: Window, R: Rank> {
    pass: &'a Pass<'a, T, U, W, R>,
    /// For each slice, the rows of the latest windows.
    ring: Rows<W::Tap>,
    /// A row before the first pass, dealt out into as many as its windows are apart.
    widened: Rows<W::Tap>,
    items: [Vec<T>; 2],
    results: Vec<U>,
    ahead: *const T,
}

impl<'a, T: Copy, U: Element, W: Window, R: Rank> Worker<'a, T, U, W, R> {
    const PARTS: usize = Job::<T, U, W>::PARTS;
    const STEP: usize = W::FORM.step;

    pub fn new(pass: &'a Pass<'a, T, U, W, R>) -> Self {
        let ([slices, _, width], size) = (pass.tile, pass.job.window.size());
        let lanes = (width * Self::PARTS).next_multiple_of(runs::len::<W>());
        let reached = lanes + size[2] * Self::PARTS;
        let [ring, widened] = if W::FORM.is_separable { [lanes, reached] } else { [reached, 0] };
        Worker {
            pass,
            ring: Rows::new([slices + size[0] - 1, size[1], ring]),
            widened: Rows::new([1, Self::STEP, widened]),
            items: Default::default(),
            results: Vec::new(),
            ahead: std::ptr::null(),
        }
    }

    /// Computes the results from `first` to `end` of one array.
    ///
    /// # Safety
    /// They are within one strip, and nothing else uses their places.
    pub unsafe fn walk(&mut self, outer: R, first: [usize; 3], end: [usize; 3]) {
        let (Job { window, anchor, .. }, width) = (self.pass.job, end[2] - first[2]);
        let (size, mut loaded) = (window.size(), 0);
        let origin = <[usize; 3]>::each(|k| {
            (first[k] * [1, Self::STEP, Self::STEP][k]) as isize - anchor[k] as isize
        });
        let (middle, rows) = (self.middle(width), self.pass.job.edges.lens[1] as isize);
        let is_inside = |top: isize| top >= 0 && top + size[1] as isize <= rows;
        for row in 0..end[1] - first[1] {
            // SAFETY: the ring has room for the rows of each slice's windows, and what is read of them is loaded
            // first. The windows of the middle are within the input, unless their rows are not.
            unsafe {
                while loaded < row * Self::STEP + size[1] {
                    for slice in 0..end[0] - first[0] + size[0] - 1 {
                        let [d, i, j] =
                            [origin[0] + slice as isize, origin[1] + loaded as isize, origin[2]];
                        let to = self.ring.planes.down(slice, loaded % size[1]);
                        match middle
                            .clone()
                            .filter(|_| is_inside(i) && is_inside(i + 1 - size[1] as isize))
                        {
                            Some(Range { start, end }) => {
                                self.load(outer, [d, i, j], start, to);
                                self.load(
                                    outer,
                                    [d, i, j + end as isize],
                                    width - end,
                                    to.along(end * Self::PARTS, 1),
                                );
                            }
                            None => self.load(outer, [d, i, j], width, to),
                        }
                    }
                    loaded += 1;
                }
                for slice in 0..end[0] - first[0] {
                    let ring = self
                        .ring
                        .planes
                        .down(slice, 0)
                        .in_ring(row * Self::STEP % size[1], size[1]);
                    let index = |column: usize| {
                        with_last(outer, [first[0] + slice, first[1] + row, first[2] + column])
                    };
                    let top = origin[1] + row as isize;
                    let Some(Range { start, end }) = middle.clone().filter(|_| is_inside(top))
                    else {
                        self.finish(index(0), width, ring);
                        continue;
                    };
                    let (input, left) = (self.pass.input, (origin[2] + start as isize) as usize);
                    let corner =
                        input.address(with_last(outer, [first[0] + slice, top as usize, left]));
                    self.finish(index(0), start, ring);
                    self.ahead =
                        corner.wrapping_byte_add(input.pitch_bytes().wrapping_mul(size[1]));
                    let view =
                        Planes::new(corner.cast_mut().cast(), [0, 0, input.pitch_bytes()], false);
                    self.finish(index(start), end - start, view);
                    self.finish(index(end), width - end, ring.along(end * Self::PARTS, 1));
                }
            }
        }
    }

    /// The columns of a strip whose windows can be read where they are, if the input is memory that is laid out
    /// as a plane is. The ring then takes only the rest.
    fn middle(&self, width: usize) -> Option<Range<usize>> {
        let (input, run) = (self.pass.input, runs::len::<W>());
        let is_plane = const {
            !W::FORM.is_separable && W::FORM.axes < 3 && size_of::<W::In>() == unit_bytes::<W::In>()
        };
        let margin = self.pass.job.window.size()[2].next_multiple_of(run);
        (is_plane
            && input.is_packed()
            && input.pitch_bytes().is_multiple_of(16)
            && width >= 8 * margin)
            .then(|| margin..(width - margin) / run * run)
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
                    self.ahead = items.as_ptr().wrapping_byte_add(input.pitch_bytes());
                    runs::spread::<T, W>(items, raw, before);
                    for column in (0..before).chain(before + items.len()..len) {
                        let item = match edges.locate(2, left + column as isize) {
                            Ok(at) if inside.contains(&at) => items[at - inside.start],
                            Ok(at) => input.row(index, at..at + 1, spare)[0],
                            Err(fill) => fill,
                        };
                        runs::put::<T, W>(raw, column, item);
                    }
                }
                Err(fill) => (0..len).for_each(|column| runs::put::<T, W>(raw, column, fill)),
            }
            if const { W::FORM.is_separable } {
                runs::across::<T, W>(&job.window, raw, &weights[1], width * Self::PARTS, to);
            }
        }
    }

    /// Computes `width` results from `index` on, whose windows are in `planes`.
    ///
    /// # Safety
    /// As for [`walk`](Self::walk).
    unsafe fn finish(&mut self, index: R, width: usize, planes: Planes<W::Tap>) {
        let (Pass { job, target, shape, weights, .. }, last) = (self.pass, R::N - 1);
        let (lanes, run) = (width * Self::PARTS, runs::len::<W>());
        let direct = match target {
            Target::Memory(memory)
                if lanes >= run && memory.layout.strides[last] == [size_of::<U>()] =>
            {
                Some(std::ptr::with_exposed_provenance_mut(memory.layout.locate(index)[0]))
            }
            _ => None,
        };
        let to: *mut U = direct.unwrap_or_else(|| {
            self.results.reserve(if W::FORM.is_total { width.max(run) } else { width });
            self.results.as_mut_ptr()
        });
        let row = Row::<T, W> {
            window: &job.window,
            planes,
            weights: &weights[0],
            first: [index.on(last.wrapping_sub(1)), index[last]],
            to: to.cast(),
            ahead: self.ahead,
        };
        // SAFETY: there is room for the results, or for a run if that is more. A window that is total takes
        // the zeros and the stale numbers past those.
        unsafe {
            row.compute(lanes);
            let results = std::slice::from_raw_parts(to, width);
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
