//! A pass that transforms lines: into memory or into the assignment that reads them, and from a tree or from
//! the forward transform that a tree reads.

mod cpu;
mod supplies;

use std::ops::Range;

use matx_core::engine::{Assignment, Fusion, Measured, Sink};
use matx_core::fft::{Form, Given, Inlet, Job, Kind, Outlet, Sample};
use matx_core::stages::{Planner, Stage, Staged, TransformAlgorithms};
use matx_core::{Op, Rank};
use matx_gpu_kernels::fft as kernels;

use super::assign::assign_fed;
use super::pass::Pass;
use super::stages::prepare;
use crate::device::cpu::vectors;
use crate::error::{Error, Result};
use crate::plan::{Plan, Runner};
use cpu::Target;
use supplies::Supplies;

type Out<K> = <<K as Kind>::Form as Form>::Out;

impl TransformAlgorithms<Error> for Pass<'_, '_, '_> {
    unsafe fn transform<I: Op<Item: Sample>, K: Kind>(
        self,
        input: Measured<I>,
        job: Job,
    ) -> Result<()> {
        let sink = self.sink::<Out<K>, _>(job.results(input.shape()));
        let Pass { plan, runner, fills, .. } = self;
        // SAFETY: the tree is fed with the results, and the caller promises the rest.
        unsafe {
            let outlet = Outlet::new(Given::into(sink)?, job.to_axis);
            let target = Target::memory(&sink);
            Last::<K, _, _> { supplies: Supplies { plan, runner }, job, outlet, target, fills }
                .of(input)
        }
    }
}

/// Runs an assignment.
///
/// # Safety
/// As for [`assign::compute`](super::assign::compute), and it is prepared, and fused with a transform.
pub(super) unsafe fn assign<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    mut assignment: Assignment<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    let mut supplies = Supplies { plan, runner };
    assignment.source.prepare(&mut supplies)?;
    { assignment.source }.prepare(&mut Finder(Some(Reader { supplies, assignment, fills })))
}

/// Shows the first copy of the transform that is fused to its algorithm.
struct Finder<A>(Option<A>);

impl<A: TransformAlgorithms<Error>> Planner for Finder<A> {
    type Error = Error;
    const IS_THOROUGH: bool = false;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        match self.0.take_if(|_| stage.is_fused()) {
            // SAFETY: the tree that has fused it has the shape of its results.
            Some(algorithm) => unsafe { stage.compute_transform(algorithm) },
            None => Ok(()),
        }
    }
}

/// An assignment that reads a transform.
struct Reader<'p, 'a, 'run, D: Sink, O> {
    supplies: Supplies<'p, 'a, 'run>,
    assignment: Assignment<D, O>,
    fills: Range<usize>,
}

impl<D: Sink, O: Op<Item = D::Item>> TransformAlgorithms<Error> for Reader<'_, '_, '_, D, O> {
    unsafe fn transform<I: Op<Item: Sample>, K: Kind>(
        self,
        input: Measured<I>,
        job: Job,
    ) -> Result<()> {
        let Reader { supplies, mut assignment, fills } = self;
        let outlet = Outlet::new(assignment, job.to_axis);
        if !supplies.plan.is_gpu() {
            vectors::share(&mut assignment.source);
        }
        // One of another rank is never fused.
        let of = const {
            if I::Rank::N == D::Rank::N {
                Some(Last::<K, D, O>::of::<I> as unsafe fn(_, _) -> _)
            } else {
                None
            }
        };
        // SAFETY: the assignment reads these results, and on the CPU only those that it is given.
        unsafe {
            let target =
                Target::Tree(&|position, results| assign_fed(assignment, position, results));
            of.map_or(Ok(()), |of| of(Last { supplies, job, outlet, target, fills }, input))
        }
    }
}

/// The last transform of a pass, of kind `K`, and where its results go: a GPU's to the outlet, and the CPU's
/// to the target.
struct Last<'t, 'p, 'a, 'run, K: Kind, D: Sink, O> {
    supplies: Supplies<'p, 'a, 'run>,
    job: Job,
    outlet: Outlet<D, O>,
    target: Target<'t, Out<K>>,
    fills: Range<usize>,
}

impl<K: Kind, D: Sink, O: Op<Item = D::Item>> Last<'_, '_, '_, '_, K, D, O> {
    /// Runs the pass.
    ///
    /// # Safety
    /// As for [`TransformAlgorithms::transform`], and the outlet's tree is prepared.
    unsafe fn of<I: Op<Item: Sample>>(mut self, input: Measured<I>) -> Result<()> {
        let pair = const {
            match K::IS_INVERSE && I::HINTS.transforms > 0 {
                true => Some(Self::of_pair::<I> as unsafe fn(&mut Self, _) -> _),
                false => None,
            }
        };
        // SAFETY: the input is prepared first, and the caller promises the rest.
        unsafe {
            if pair.map_or(Ok(false), |pair| pair(&mut self, input))? {
                return Ok(());
            }
            let inlet = self.supplies.inlet(input, &self.job)?;
            let Last { supplies, job, outlet, target, fills } = &mut self;
            match supplies.runner {
                Runner::Gpu(grid) => kernels::transform::<K::Form, K::Form, _, _, _, _, _>(
                    (&grid, supplies),
                    (job, None),
                    (inlet, ()),
                    (*outlet, fills.clone()),
                ),
                Runner::Cpu(host) => host.perform(
                    || format!("{} loop", job.name),
                    || cpu::transform::<K::Form, _>(&inlet.source, job, target),
                ),
            }
        }
    }

    /// The same along with a forward transform that the input reads, if that suits. Returns whether it does.
    ///
    /// # Safety
    /// As there.
    unsafe fn of_pair<I: Op<Item: Sample>>(&mut self, input: Measured<I>) -> Result<bool> {
        let plan = &mut *self.supplies.plan;
        let (mut between, reads) =
            Inlet::bind(input, self.job.axis, (Fusion::Transform, !plan.is_gpu()))?;
        if !reads.fused || !plan.allows(Fusion::Transform, &between.source) {
            return Ok(false);
        }
        let mut has_run = false;
        let pair = Pair { last: self, between, has_run: &mut has_run };
        between.source.prepare(&mut Finder(Some(pair))).map(|()| has_run)
    }
}

/// An inverse, and the tree that leads to it from a transform.
struct Pair<'l, L, I: Op> {
    last: &'l mut L,
    between: Inlet<I, I::Rank>,
    has_run: &'l mut bool,
}

impl<K: Kind, D: Sink, O: Op<Item = D::Item>, B: Op<Item: Sample>> TransformAlgorithms<Error>
    for Pair<'_, Last<'_, '_, '_, '_, K, D, O>, B>
{
    unsafe fn transform<I: Op<Item: Sample>, J: Kind>(
        self,
        input: Measured<I>,
        job: Job,
    ) -> Result<()> {
        let run = const {
            let is_undone = !J::IS_INVERSE
                && <J::Form as Form>::In::IS_REAL == Out::<K>::IS_REAL
                && size_of::<Out<J>>() == size_of::<<K::Form as Form>::In>();
            if is_undone && I::Rank::N == B::Rank::N {
                Some(Self::run::<I, J::Form> as unsafe fn(_, _, _) -> _)
            } else {
                None
            }
        };
        // SAFETY: promised by the caller.
        run.filter(|_| self.last.job.undoes::<K::Form>(&job))
            .map_or(Ok(()), |run| unsafe { run(self, input, job) })
    }
}

impl<K: Kind, D: Sink, O: Op<Item = D::Item>, B: Op<Item: Sample>>
    Pair<'_, Last<'_, '_, '_, '_, K, D, O>, B>
{
    /// Runs both in one pass, unless their lines are too long for that, or on the CPU are not rows.
    ///
    /// # Safety
    /// As for [`Last::of`], and the inverse undoes this job.
    unsafe fn run<I: Op<Item: Sample>, F: Form>(
        self,
        input: Measured<I>,
        first: Job,
    ) -> Result<()> {
        let Pair { last: Last { supplies, job, outlet, target, fills }, mut between, has_run } =
            self;
        // SAFETY: the trees are prepared first, and the caller promises the rest.
        unsafe {
            let inlet = supplies.inlet(input, &first)?;
            let (lines, is_across) =
                ((inlet.source.shape.as_ref(), &first), [inlet.is_across, outlet.tree.is_across]);
            *has_run = match supplies.runner {
                Runner::Gpu(grid) => kernels::fits_block::<F>((&grid, supplies), lines, is_across),
                Runner::Cpu(_) => inlet.has_rows(),
            };
            if !*has_run {
                return Ok(());
            }
            prepare(supplies.plan, &mut between.source)?;
            between.source.prepare(supplies)?;
            match supplies.runner {
                Runner::Gpu(grid) => kernels::transform::<F, K::Form, _, _, _, _, _>(
                    (&grid, supplies),
                    (&first, Some(job)),
                    (inlet, between),
                    (*outlet, fills.clone()),
                ),
                Runner::Cpu(host) => host.perform(
                    || format!("{} and {} loop", first.name, job.name),
                    || {
                        cpu::pair::<F, K::Form, _, _>(
                            (&inlet.source, &first),
                            (&between.source, job),
                            target,
                        )
                    },
                ),
            }
        }
    }
}
