//! The launches that make up a transform.

use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{Divisor, Sink};
use matx_core::fft::{Form, Inlet, Job, Outlet, Position, Precision, Sample, Turns};
use matx_core::stages::Table;
use matx_core::{Complex, Op, ShapeError};

use super::ends::{Between, Kept, Padded, Pending};
use super::kernel::Fourier;
use super::pass::{Aligned, Radices};
use super::program::{Program, step};
use super::real::{twiddle, unpick};
use super::route::{Leg, Need, Route, SECTOR_BYTES};
use super::seats::{Seats, Spread, Temporary};
use super::state::terms;
use super::{Fill, Supplies};
use crate::each::each;
use crate::grid::{Grid, element};

/// The lines of a transform, with nothing of its trees.
#[derive(Clone, Copy)]
struct Lines {
    need: Need,
    count: usize,
    /// How many of them the input interleaves.
    inner: usize,
    /// Whether the input, and the destination, are best reached across them.
    is_across: [bool; 2],
    is_halved: bool,
}

impl Lines {
    fn new<F: Form>(grid: &impl Grid, shape: &[usize], job: &Job, is_across: [bool; 2]) -> Lines {
        let is_halved = (F::In::IS_REAL || F::Out::IS_REAL) && job.len.is_multiple_of(2);
        let inner: usize = shape[job.axis + 1..].iter().product();
        let count = inner * shape[..job.axis].iter().product::<usize>();
        let (point_bytes, is_across) =
            (size_of::<Complex<F::Real>>(), is_across.map(|is| is && count > 1));
        let neighbours = if inner > 1 { inner } else { count };
        let abreast = if is_across.contains(&true) {
            (SECTOR_BYTES / point_bytes).min(neighbours)
        } else {
            1
        };
        let (len, most_shared_bytes) = (job.len >> u32::from(is_halved), grid.most_shared_bytes());
        Lines {
            need: Need { len, point_bytes, abreast, most_shared_bytes },
            count,
            inner,
            is_across,
            is_halved,
        }
    }
}

/// Whether a job over an input of this shape takes one launch, as one of a pair must.
pub fn fits_block<F: Form>(
    (grid, supplies): (&impl Grid, &mut impl Supplies),
    (shape, job): (&[usize], &Job),
    is_across: [bool; 2],
) -> bool {
    supplies.route(Lines::new::<F>(grid, shape, job, is_across).need).legs().len() == 1
}

/// Bluestein's chirp for `len` points, at a position of a circle of `period` on which it runs both ways from 0.
#[inline(always)]
fn chirp(position: usize, [len, period]: [usize; 2], turns: Turns) -> Complex<f64> {
    let k = position.min(period.wrapping_sub(position)) as u64;
    if k < len as u64 { turns.power(k.wrapping_mul(k)) } else { Complex::default() }
}

/// Queues a launch. The range is what it fills, unless that is the destination.
type Launch<'a, T, E> = &'a mut dyn FnMut(Program<T>, Option<Range<usize>>) -> Result<(), E>;

/// A transform that is being queued.
struct Builder<'a, T, G: Grid, S> {
    grid: &'a G,
    supplies: &'a mut S,
    launch: Launch<'a, T, G::Error>,
    lines: Lines,
    route: Route,
    /// The only transform and none, or a forward one and its inverse.
    jobs: (&'a Job, Option<&'a Job>),
    gives_reals: bool,
}

impl<T: Precision, G: Grid, S: Supplies<Error = G::Error>> Builder<'_, T, G, S> {
    fn is_padded(&self) -> bool {
        self.route.len > self.lines.need.len
    }

    fn table<Name>(&mut self, numbers: [usize; 2], fill: Fill<'_, T>) -> Result<usize, G::Error> {
        self.supplies.table(Table::of::<(Name, T)>([numbers[0] as u64, numbers[1] as u64, 0]), fill)
    }

    fn twiddles(&mut self, radices: Radices) -> Result<usize, G::Error> {
        match radices.iter().len() {
            1 => Ok(0),
            _ => self.table::<Radices>([radices.0, 0], Fill::Entries(&mut radices.twiddles())),
        }
    }

    /// The steps before the first pass of all, and those after the last.
    fn outer_steps(&self) -> [usize; 2] {
        let (first, last) = (self.jobs.0, self.jobs.1.unwrap_or(self.jobs.0));
        let when = |holds: bool, steps: usize| if holds { steps } else { 0 };
        let both = when(self.lines.is_halved, step::HALVED) | when(self.is_padded(), step::PADDED);
        [
            // Weighing conjugates too.
            both | when(first.is_inverse != self.is_padded(), step::CONJUGATE_FIRST)
                | when(self.is_padded(), step::WEIGH_FIRST),
            both | when(self.is_padded(), step::WEIGH_LAST)
                | when(last.is_inverse, step::CONJUGATE_LAST)
                | when(self.scale() != 1.0, step::SCALE),
        ]
    }

    /// What the last results are multiplied by.
    fn scale(&self) -> f64 {
        let scale = self.jobs.1.unwrap_or(self.jobs.0).scale;
        if self.gives_reals && self.lines.is_halved { 2.0 * scale } else { scale }
    }

    /// A launch that transforms whole lines, with no other step.
    fn program(&mut self, leg: &Leg, seats: Seats) -> Result<Program<T>, G::Error> {
        let ((first, second), seats) = (
            self.jobs,
            seats.prefetching(self.grid.multiprocessors(), self.lines.need.point_bytes),
        );
        Ok(Program {
            steps: 0,
            seats,
            len: leg.len,
            line_len: self.lines.need.len,
            radices: [leg.radices, leg.radices.reversed()],
            twiddles: [self.twiddles(leg.radices)?, 0],
            spreads: [Spread::in_place(1, 0); 2],
            temporaries: Default::default(),
            weights: [0; 3],
            twist: Turns::default(),
            real: (0, Turns::of(first.len)),
            scales: [T::of(first.scale), T::of(self.scale())],
            registers: 16 * size_of::<T>(),
            names: [first.name, second.map_or("", |job| job.name)],
        })
    }

    /// All in one launch.
    fn in_block(&mut self, leg: &Leg) -> Result<(), G::Error> {
        let Lines { need, count, is_across, is_halved, .. } = self.lines;
        let mut program = self.program(leg, Seats::new(&need, leg, [count, 1, 1], is_across))?;
        let [first, last] = self.outer_steps();
        program.steps = first | last;
        if self.jobs.1.is_some() {
            program.steps |= if self.jobs.0.scale == 1.0 { 0 } else { step::SCALE_BETWEEN };
        }
        if self.jobs.1.is_some() || self.is_padded() {
            program.twiddles[1] = self.twiddles(leg.radices.reversed())?;
        }
        if leg.is_summed() {
            program.weights[1] =
                self.table::<Need>([leg.len, 0], Fill::Entries(&mut terms(leg.len)))?;
            program.steps |= step::SUM;
        }
        if is_halved {
            let turns = program.real.1;
            let mut twiddles = (0..need.len).map(|k| twiddle::<f64>(turns, k as u32).to_complex());
            program.real.0 = self.table::<Turns>([need.len, 0], Fill::Entries(&mut twiddles))?;
        }
        if self.is_padded() {
            let (lens, turns) = ([need.len, leg.len], Turns::of(2 * need.len));
            let circle = (0..leg.len).map(|k| chirp(k, lens, turns));
            let mut chirp = circle.clone().take(need.len).map(Sample::to_complex);
            let chirp = self.table::<Leg>([need.len, 0], Fill::Entries(&mut chirp))?;
            let filter =
                self.table::<Leg>(lens, Fill::Spectrum(&mut circle.map(|z| z / leg.len as f64)))?;
            program.weights = [chirp, filter, chirp];
            program.steps |= step::CONVOLVE;
        }
        (self.launch)(program, None)
    }

    /// The leg for half of the length, if columns are so long that a block would move single sectors.
    fn half(&mut self, leg: &Leg) -> Option<Leg> {
        let Lines { need, is_across, .. } = self.lines;
        let is_narrow = is_across[1] && need.abreast > 1 && need.most_lines(leg) < 2 * need.abreast;
        let suits =
            is_narrow && self.jobs.1.is_none() && !self.is_padded() && need.len.is_multiple_of(2);
        suits.then(|| self.supplies.route(Need { len: need.len / 2, ..need }).legs()[0])
    }

    /// Complex lines in one launch, with a block for their even results and another for the odd ones.
    fn folded(&mut self, half: &Leg) -> Result<(), G::Error> {
        let (Lines { need, count, is_across, .. }, [first, last]) =
            (self.lines, self.outer_steps());
        let mut seats = Seats::new(&need, half, [count, 1, 1], is_across);
        seats.is_folded = 1;
        let mut program = self.program(half, seats)?;
        program.steps = first | last | step::FOLD | step::TWIST;
        program.spreads = [Spread { run: 2, apart: 0, within: 0, step: 1 }, Spread::in_place(2, 0)];
        program.twist =
            if self.jobs.0.is_inverse { Turns::of(need.len).conj() } else { Turns::of(need.len) };
        (self.launch)(program, None)
    }

    fn temporary(
        &mut self,
        [count, inner]: [usize; 2],
        purpose: &'static str,
    ) -> Result<(Temporary, Range<usize>), G::Error> {
        let (len, has_rows) = (self.route.len, usize::from(inner == 1));
        let bytes = count.saturating_mul(len).saturating_mul(size_of::<Complex<T>>());
        let address = self.supplies.temporary(bytes, purpose)?;
        Ok((Temporary { address, len, inner, has_rows }, address..address + bytes))
    }

    /// A launch for each leg, from the input or from a temporary. The first deals the points to where the others
    /// can work on them in place, and takes the first `steps`. The last takes the others, and leaves the results
    /// in the temporary that is returned if those say so.
    fn in_legs(
        &mut self,
        (from, [count, inner]): (Temporary, [usize; 2]),
        steps: [usize; 2],
        adjust: impl Fn(&mut Program<T>),
    ) -> Result<Temporary, G::Error> {
        let (route, need) = (self.route, self.lines.need);
        let (temporary, bytes) = self.temporary([count, inner], "the lines of a long transform")?;
        let (legs, mut span) = (route.legs(), 1);
        for (k, leg) in legs.iter().enumerate() {
            let (parts, is_last) = (route.len / leg.len, k + 1 == legs.len());
            let seats = Seats::new(&need, leg, [count, parts, inner], [true, k > 0 || inner > 1]);
            let mut program = self.program(leg, seats)?;
            program.spreads = [Spread::in_place(span, leg.len); 2];
            program.temporaries = [temporary; 2];
            program.twist = Turns::of(span * leg.len);
            program.steps = if is_last { steps[1] } else { step::TO_TEMPORARY };
            if k == 0 {
                let run = legs.get(2).map_or(1, |third| third.len);
                let dealt = Spread { run, apart: leg.len, within: leg.len * legs[1].len, step: 1 };
                program.spreads = [Spread::in_place(parts, leg.len), dealt];
                program.temporaries[0] = from;
                program.steps |= steps[0];
            } else {
                program.steps |= step::FROM_TEMPORARY | step::TWIST;
            }
            adjust(&mut program);
            let fills = (program.steps & step::TO_TEMPORARY != 0).then(|| bytes.clone());
            (self.launch)(program, fills)?;
            span *= leg.len;
        }
        Ok(temporary)
    }

    /// A transform in several launches. With `keeps`, the results stay in the temporary that is returned.
    ///
    /// # Safety
    /// As for [`transform`].
    unsafe fn long(&mut self, keeps: bool) -> Result<Temporary, G::Error> {
        let (Lines { need, count, inner, .. }, [first, last]) = (self.lines, self.outer_steps());
        let (lines, last) = ([count, inner], last | if keeps { step::TO_TEMPORARY } else { 0 });
        if !self.is_padded() {
            return self.in_legs((Temporary::default(), lines), [first, last], |_| ());
        }
        // A long filter costs no more than one more line, and so is not worth the memory to keep it.
        let (lens, turns) = ([need.len, self.route.len], Turns::of(2 * need.len));
        let (circle, bytes) = self.temporary([1, 1], "Bluestein's chirp")?;
        let address = circle.address;
        // SAFETY: each point of the temporary is one thread's.
        unsafe {
            let work = move |k| {
                Aligned::<T>::write(element(address, k), chirp(k, lens, turns).to_complex())
            };
            each(self.grid, ("chirp", lens[1]), work, bytes)?;
        }
        let (from, to) = (step::FROM_TEMPORARY, step::TO_TEMPORARY);
        let scale = |program: &mut Program<T>| program.scales[1] = T::of(1.0 / lens[1] as f64);
        let filter = self.in_legs((circle, [1, 1]), [from, to | step::SCALE], scale)?;
        let weigh =
            |table: usize| move |program: &mut Program<T>| program.weights = [table, 0, address];
        let spectra = self.in_legs((Temporary::default(), lines), [first, to], weigh(address))?;
        self.in_legs((spectra, lines), [from | step::WEIGH_FIRST, last], weigh(filter.address))
    }
}

/// Queues the kernels of one transform, of form `F`, or of a forward one and the inverse of form `G` that
/// `between` leads to.
///
/// # Safety
/// The trees are prepared, are bound for these jobs, have results, and are at home on the grid. A pair
/// [fits a block](fits_block). Nothing else uses the destination, and the bytes to fill lie within it.
///
/// # Errors
/// If memory runs out, or a kernel cannot be started.
pub unsafe fn transform<
    F: Form,
    G: Form,
    I,
    B: Between,
    D: Sink,
    O: Op<Item = D::Item>,
    E: From<ShapeError>,
>(
    (grid, supplies): (&impl Grid<Error = E>, &mut impl Supplies<Error = E>),
    jobs: (&Job, Option<&Job>),
    (inlet, between): (Inlet<I, I::Rank>, B),
    (outlet, fills): (Outlet<D, O>, Range<usize>),
) -> Result<(), E>
where
    I: Op<Item: Sample>,
{
    let (job, last) = (jobs.0, jobs.1.unwrap_or(jobs.0));
    let is_across = [inlet.is_across, outlet.tree.is_across];
    let lines = Lines::new::<F>(grid, inlet.source.shape.as_ref(), job, is_across);
    let computed = if lines.is_halved { G::given(job.len) } else { job.len };
    let (input, output) =
        (Padded::new(inlet, F::taken(job.len)), Kept::new(outlet, last.first, computed));
    let launch = &mut |program: Program<F::Real>, own_fills: Option<Range<usize>>| {
        let kernel =
            Fourier::<F, G, I, B, D, O> { program, input, between, output, last: PhantomData };
        // SAFETY: the program is for these lines, and the caller promises the rest.
        unsafe { grid.launch(&kernel, program.seats.blocks(), own_fills.unwrap_or(fills.clone())) }
    };
    let (route, gives_reals) = (supplies.route(lines.need), G::Out::IS_REAL);
    let mut builder = Builder { grid, supplies, launch, lines, route, jobs, gives_reals };
    if let [leg] = route.legs() {
        let half = if F::In::IS_REAL || F::Out::IS_REAL { None } else { builder.half(leg) };
        return match half {
            Some(half) => builder.folded(&half),
            None => builder.in_block(leg),
        };
    }
    let unpick = const {
        if G::In::IS_REAL {
            Some(unpick_long::<G, _, D, O> as unsafe fn(_, _, _, _) -> _)
        } else {
            None
        }
    };
    let unpick = unpick.filter(|_| lines.is_halved);
    // SAFETY: promised by the caller.
    unsafe {
        let results = builder.long(unpick.is_some())?;
        unpick.map_or(Ok(()), |unpick| unpick(grid, (lines, results), output, fills))
    }
}

/// Unpicks the results of a long transform of real points, whose mirror images were in other blocks.
///
/// # Safety
/// As for [`transform`], and the temporary has those.
unsafe fn unpick_long<F: Form, G: Grid, D: Sink, O: Op<Item = D::Item>>(
    grid: &G,
    (Lines { need: Need { len, .. }, count, inner, .. }, results): (Lines, Temporary),
    output: Kept<D, O>,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let (turns, lower, inner) =
        (Turns::of(2 * len), Divisor::new(len / 2 + 1), Divisor::new(inner));
    // SAFETY: each pair of results is one thread's, and the caller promises the rest.
    let work = move |item: usize| unsafe {
        let (rest, within) = inner.div_rem(item);
        let (outer, k) = lower.div_rem(rest);
        let positions = [k, len.wrapping_sub(k)].map(Position::at);
        let point = |position| Aligned::<F::Real>::read(results.at((outer, within), position));
        let [low, high] = unpick(
            [point(positions[0]), point(positions[usize::from(k > 0)])],
            twiddle(turns, k as u32),
        );
        let both = (positions, [F::Out::from_complex(low), F::Out::from_complex(high)]);
        let line = (output.start(outer.wrapping_mul(inner.get()).wrapping_add(within)), true);
        let mut pending = Pending::uninit();
        output.step::<F, false>(line, both, &mut pending);
        output.step::<F, true>(line, both, &mut pending);
    };
    // SAFETY: as above.
    unsafe { each(grid, ("unpicking", count * lower.get()), work, fills) }
}
