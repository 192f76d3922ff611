//! Transforms on the CPU, a strip of lines at a time. A strip stays in the cache from the tree before to the
//! tree after.

use std::any::TypeId;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::Range;

use matx_core::engine::{Lines, Source, Strided};
use matx_core::fft::{Form, Job, Sample};
use matx_core::{Complex, Op, Rank, shape};
use matx_cpu_fft::{Direction, Plan};

use crate::algorithms::stages::Pointer;
use crate::device::cpu::reader::{Positions, Reader, positions};
use crate::device::cpu::threads;
use crate::device::recent::Recent;
use crate::error::Result;

/// The points in a strip of rows, unless one has more.
const STRIP_LEN: usize = 1 << 11;
/// The bytes across a strip of columns, unless it would then have more than `WIDE_STRIP_LEN` points.
const STRIP_WIDTH_BYTES: usize = 256;
const WIDE_STRIP_LEN: usize = 1 << 17;
/// About the most memory that the plans which are kept take.
const MOST_PLAN_BYTES: usize = 256 << 20;

/// What does transforms of form `F` and of one length.
pub(super) struct Algorithm<F>(Plan, PhantomData<F>);

impl<F: Form> Algorithm<F> {
    pub fn new(len: usize, is_inverse: bool) -> Self {
        static PLANS: Recent<(usize, Direction, TypeId), Plan> = Recent::new();
        let direction = match (F::In::IS_REAL, F::Out::IS_REAL) {
            (true, _) => Direction::FromReal,
            (_, true) => Direction::ToReal,
            _ if is_inverse => Direction::Inverse,
            _ => Direction::Forward,
        };
        let Ok(plan) =
            PLANS.get((len, direction, TypeId::of::<F::Real>()), MOST_PLAN_BYTES, || {
                let plan = Plan::new::<F::Real>(len, direction);
                let bytes = plan.bytes();
                Ok::<_, Infallible>((plan, bytes))
            });
        Algorithm(plan, PhantomData)
    }

    /// Transforms some whole lines, with no scale.
    pub fn run(&self, input: &[F::In], output: &mut [F::Out], scratch: &mut Vec<Complex<F::Real>>) {
        // SAFETY: a sample is one real number or two.
        unsafe { self.0.run::<F::Real>(input.align_to().1, output.align_to_mut().1, scratch) }
    }
}

/// Where the results go.
pub(super) enum Target<'a, U> {
    /// To packed memory at this address.
    Packed(usize),
    /// To a function of some results, and the row-major position of the first.
    Tree(&'a (dyn Fn(usize, &[U]) + Sync)),
    /// To the memory with this origin, and this length and stride for each axis.
    Strided(usize, Vec<[usize; 2]>),
}

impl<U: Sample> Target<'_, U> {
    pub fn memory<R: Rank>(sink: &Strided<U, R>) -> Self {
        let layout = sink.layout;
        match sink.is_contiguous() {
            true => Target::Packed(layout.origin[0]),
            false => Target::Strided(
                layout.origin[0],
                (0..R::N).map(|k| [layout.shape[k], layout.strides[k][0]]).collect(),
            ),
        }
    }

    /// # Safety
    /// The positions are within it, and are this thread's alone.
    unsafe fn put(&self, mut position: usize, mut results: &[U]) {
        let at = std::ptr::with_exposed_provenance_mut::<U>;
        // SAFETY: promised by the caller.
        unsafe {
            match self {
                Target::Packed(address) => at(*address)
                    .add(position)
                    .copy_from_nonoverlapping(results.as_ptr(), results.len()),
                Target::Tree(assign) => assign(position, results),
                Target::Strided(origin, axes) => {
                    let [width, step] = axes[axes.len() - 1];
                    while !results.is_empty() {
                        let (_, first) = axes.iter().rfold(
                            (position, *origin),
                            |(rest, address), [len, stride]| {
                                (rest / len, address.wrapping_add(stride.wrapping_mul(rest % len)))
                            },
                        );
                        let (row, rest) =
                            results.split_at(results.len().min(width - position % width));
                        for (k, &result) in row.iter().enumerate() {
                            at(first.wrapping_add(k.wrapping_mul(step))).write(result);
                        }
                        (position, results) = (position + row.len(), rest);
                    }
                }
            }
        }
    }
}

/// Cuts a strip of lines into bands of neighbours, and calls `visit` with each run of neighbouring positions
/// among the first `len` of those. It is given the run, its first line and its first place on that line, and
/// the lines that it goes across.
fn each_run(
    lines: &Lines,
    strip: Range<usize>,
    len: usize,
    mut visit: impl FnMut(Range<usize>, [usize; 2], usize),
) {
    let (inner, mut line) = (lines.step(), strip.start);
    while line < strip.end {
        let (width, first) =
            ((inner - line % inner).min(strip.end - line), lines.position(line, 0));
        if width == inner {
            visit(first..first + len * width, [line - strip.start, 0], width);
        } else {
            for (k, start) in (0..len).map(|k| (k, first + k * inner)) {
                visit(start..start + width, [line - strip.start, k], width);
            }
        }
        line += width;
    }
}

/// One job over an input of items `T`.
struct Transform<'a, F, T> {
    algorithm: Algorithm<F>,
    job: Job,
    lines: Lines,
    read: Positions<'a, T>,
    /// The address of the input, if it is packed rows of just what the algorithm takes.
    packed: Option<usize>,
}

/// One thread's memory.
struct Buffers<F: Form, T> {
    items: Vec<T>,
    input: Vec<F::In>,
    scratch: Vec<Complex<F::Real>>,
}

impl<F: Form, T> Default for Buffers<F, T> {
    fn default() -> Self {
        Buffers { items: Vec::new(), input: Vec::new(), scratch: Vec::new() }
    }
}

impl<'a, F: Form, T: Sample> Transform<'a, F, T> {
    fn new(shape: &[usize], job: &Job, read: Positions<'a, T>) -> Self {
        let (algorithm, lines) =
            (Algorithm::new(job.len, job.is_inverse), Lines::along(shape, job.axis..job.axis + 1));
        Transform { algorithm, job: *job, lines, read, packed: None }
    }

    /// One that may read the memory of a source where it is.
    fn of<O: Op<Item = T>>(source: &Source<O, O::Rank>, job: &Job, read: Positions<'a, T>) -> Self {
        let packed =
            source.memory().filter(Strided::is_contiguous).map(|memory| memory.layout.origin[0]);
        Transform { packed, ..Self::new(source.shape.as_ref(), job, read) }
    }

    /// Fills `results` with all of those of a strip, line by line.
    ///
    /// # Safety
    /// The strip is among the lines, and `packed` is as it says.
    unsafe fn strip(
        &self,
        strip: Range<usize>,
        results: &mut [F::Out],
        buffers: &mut Buffers<F, T>,
    ) {
        let (Buffers { items, input, scratch }, taken) = (buffers, F::taken(self.job.len));
        let (whole, is_as_taken) = (
            strip.start * taken..strip.end * taken,
            self.lines.are_rows() && self.lines.len == taken,
        );
        // SAFETY: the items are of the type that it takes, and the caller promises the rest.
        let input = unsafe {
            let is_same = TypeId::of::<T>() == TypeId::of::<F::In>();
            match self.packed {
                Some(address) if is_as_taken && is_same => std::slice::from_raw_parts(
                    std::ptr::with_exposed_provenance::<F::In>(address).add(whole.start),
                    whole.len(),
                ),
                _ if is_as_taken && is_same => {
                    (self.read)(whole, items);
                    items.align_to().1
                }
                _ => {
                    // The padding stays zero from one strip to the next.
                    input.resize(whole.len(), F::In::default());
                    each_run(
                        &self.lines,
                        strip,
                        self.lines.len.min(taken),
                        |run, [line, k], width| {
                            (self.read)(run, items);
                            let input = &mut input[line * taken + k..];
                            if width == 1 {
                                input
                                    .iter_mut()
                                    .zip(&*items)
                                    .for_each(|(to, item)| *to = item.to_sample());
                                return;
                            }
                            for (k, row) in items.chunks(width).enumerate() {
                                row.iter().enumerate().for_each(|(line, item)| {
                                    input[line * taken + k] = item.to_sample()
                                });
                            }
                        },
                    );
                    input
                }
            }
        };
        self.algorithm.run(input, results, scratch);
        if self.job.scale != 1.0 {
            let scale = matx_core::Float::of(self.job.scale);
            results.iter_mut().for_each(|result| *result = result.scaled(scale));
        }
    }

    /// Puts all of the results, which have these lines, in the target.
    ///
    /// # Safety
    /// The target has those, and nothing else uses it.
    unsafe fn run(&self, to: Lines, target: &Target<'_, F::Out>) -> Result<()> {
        let (Job { len, first, kept, .. }, given) = (self.job, F::given(self.job.len));
        let (is_as_given, mut height) = (to.are_rows() && kept == given, STRIP_LEN.div_ceil(len));
        if !self.lines.are_rows() || !to.are_rows() {
            height = height.max((STRIP_WIDTH_BYTES / size_of::<F::In>()).min(WIDE_STRIP_LEN / len));
        }
        let grain = (threads::grain(true) / len).max(1).next_multiple_of(height);
        threads::split(to.count, grain, &|part| {
            let (mut buffers, mut results, mut run) = (Buffers::default(), Vec::new(), Vec::new());
            // SAFETY: each strip is one thread's, and the caller promises the rest.
            threads::pieces(part, height).for_each(|strip| unsafe {
                if let (Target::Packed(address), true) = (target, is_as_given) {
                    let first = std::ptr::with_exposed_provenance_mut::<F::Out>(*address)
                        .add(strip.start * given);
                    let results = std::slice::from_raw_parts_mut(first, strip.len() * given);
                    return self.strip(strip, results, &mut buffers);
                }
                results.resize(strip.len() * given, F::Out::default());
                self.strip(strip.clone(), &mut results, &mut buffers);
                if is_as_given {
                    return target.put(strip.start * given, &results);
                }
                each_run(&to, strip, kept, |positions, [line, k], width| {
                    let results = &results[line * given + first + k..];
                    if width == 1 {
                        return target.put(positions.start, &results[..positions.len()]);
                    }
                    run.clear();
                    for k in 0..positions.len() / width {
                        run.extend((0..width).map(|line| results[line * given + k]));
                    }
                    target.put(positions.start, &run);
                });
            });
        })
    }
}

fn result_lines(from: impl Rank, job: &Job) -> Lines {
    Lines::along(job.results(from).as_ref(), job.to_axis..job.to_axis + 1)
}

/// Runs a job.
///
/// # Safety
/// The source is prepared, has no axes merged, and is on the host. The target has the shape of the results, and
/// nothing else uses it.
pub(super) unsafe fn transform<F: Form, O: Op<Item: Sample>>(
    source: &Source<O, O::Rank>,
    job: &Job,
    target: &Target<'_, F::Out>,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe {
        Transform::<F, _>::of(source, job, &positions(source))
            .run(result_lines(source.shape, job), target)
    }
}

/// Runs a job along rows, and the one that undoes it, which reads it through the tree `between`.
///
/// # Safety
/// As for [`transform`], of both sources.
pub(super) unsafe fn pair<F: Form, G: Form, O: Op<Item: Sample>, B: Op<Item: Sample>>(
    (source, first): (&Source<O, O::Rank>, &Job),
    (between, second): (&Source<B, B::Rank>, &Job),
    target: &Target<'_, G::Out>,
) -> Result<()> {
    // SAFETY: the second asks for whole rows, whose results the tree is then shown. The caller promises the rest.
    unsafe {
        let read = positions(source);
        let forward = Transform::<F, _>::of(source, first, &read);
        let read = |positions: Range<usize>, items: &mut Vec<B::Item>| {
            let (mut between, mut results) = (*between, vec![F::Out::default(); positions.len()]);
            let rows = positions.start / first.kept..positions.end.div_ceil(first.kept);
            assert!(
                positions.end <= shape::count(between.shape).unwrap_or(0)
                    && rows.len() * first.kept == results.len()
            );
            forward.strip(rows, &mut results, &mut Buffers::default());
            // Pointing cannot fail.
            let _ = between.prepare(&mut Pointer(
                results.as_ptr().wrapping_sub(positions.start).expose_provenance(),
            ));
            between.read(Rank::ZERO, between.shape, positions, items);
        };
        Transform::<G, _>::new(between.shape.as_ref(), second, &read)
            .run(result_lines(between.shape, second), target)
    }
}
