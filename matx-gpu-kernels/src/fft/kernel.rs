//! The one kernel of a transform. A launch says which of its steps are taken, and tailoring drops the others.

use core::fmt;
use core::marker::PhantomData;
use core::num::Wrapping;

use matx_core::engine::{Sink, fixed};
use matx_core::fft::{Form, Position, Precision, Sample, product};
use matx_core::{Complex, Float, Op};

use super::butterflies::{Points, SLOTS, butterflies};
use super::ends::{Between, Kept, Padded, Pending, from_half};
use super::pass::{Aligned, Pass, Slot, Small, ZERO, decided, entry, small, sum};
use super::program::{Program, step};
use super::real::unpick;
use super::state::State;
use crate::Kernel;
use crate::entry::Block;
use crate::intrinsics::{Thread, prefetch, unroll};

/// A transform from the form `F` to the form `G`, which differ only for a pair of real ones.
pub(super) struct Fourier<F: Form, G, I: Op, B, D: Sink, O> {
    pub program: Program<F::Real>,
    pub input: Padded<I, I::Rank>,
    pub between: B,
    pub output: Kept<D, O>,
    pub last: PhantomData<G>,
}

impl<F: Form, G: Form, I: Op<Item: Sample>, B: Between, D: Sink, O: Op<Item = D::Item>>
    Fourier<F, G, I, B, D, O>
{
    /// Fills the points for the first pass.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn load(&self, State { points, pass, seat, .. }: &mut State<F::Real, impl Thread>) {
        let (program, input) = (&self.program, &self.input);
        let (stretch, is_halved) = (program.spreads[0].of(seat), program.has(step::HALVED));
        // SAFETY: each position is within the line.
        unsafe {
            if !B::EXISTS && program.has(step::FROM_TEMPORARY) {
                pass.each(seat.member, points, |slot, point| {
                    *point =
                        Aligned::read(program.temporaries[0].point(seat, stretch.position(&slot)));
                });
            } else {
                let start = input.start(seat.line);
                program.map((pass, seat, &stretch), points, |position, _| {
                    if const { F::In::IS_REAL } {
                        input.real_point(start, position, is_halved)
                    } else if const { F::Out::IS_REAL } {
                        let at = (position, fixed(program.line_len), is_halved);
                        from_half(
                            at,
                            |k, _| input.item(start, k),
                            || program.real_twiddle(position, true),
                        )
                    } else if !B::EXISTS && program.has(step::FOLD) {
                        let later = Position {
                            constant: position.constant.wrapping_add(fixed(program.len)),
                            ..position
                        };
                        let sign = F::Real::of(if seat.part == ZERO { 1.0 } else { -1.0 });
                        input.item(start, position).plus_scaled(input.item(start, later), sign)
                    } else {
                        input.item(start, position)
                    }
                });
            }
        }
        if !B::EXISTS && program.has(step::TWIST) {
            // A butterfly's points are evenly spaced, so each four share a turn, and differ by the same three.
            let turn = |position: Small| {
                program.twist.power::<F::Real>((stretch.phase * position).0.into())
            };
            let (mut shared, mut steps) = (Complex::default(), [Complex::default(); 3]);
            pass.each(seat.member, points, |slot, point| {
                if program.has(step::FOLD) && stretch.phase == ZERO {
                    return;
                }
                if decided(slot.rank.0 % 4 == 0) {
                    shared = turn(slot.position());
                    *point = product(*point, shared);
                } else {
                    let step = if decided(slot.rank.0 < 4) { turn(slot.offset) } else { steps[0] };
                    (*point, steps) =
                        (product(*point, product(shared, step)), [steps[1], steps[2], step]);
                }
            });
        }
    }

    /// Has the cache fetch what a later block will load. A block that fills a multiprocessor would leave memory idle
    /// while it computes.
    #[inline(always)]
    fn prefetch(&self, State { thread, pass, .. }: &State<F::Real, impl Thread>) {
        let (program, input) = (&self.program, &self.input);
        let Some(seat) = program.seats.next(*thread) else { return };
        let (stretch, start) = (program.spreads[0].of(&seat), input.start(seat.line));
        pass.each(seat.member, &mut [(); SLOTS], |slot, ()| {
            let mut position = stretch.position(&slot);
            if program.has(step::FOLD) {
                position.own =
                    position.own.wrapping_add((seat.part * small(program.len)).0 as usize);
            }
            if program.has(step::FROM_TEMPORARY) {
                prefetch(program.temporaries[0].point::<Complex<F::Real>>(&seat, position).addr());
            } else if let Some(address) = input.address(start, position) {
                prefetch(address);
            }
        });
    }

    /// Goes from the results of a forward transform to the points of the inverse. Returns false if a thread has
    /// panicked.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn turn_round(&self, state: &mut State<F::Real, impl Thread>) -> bool {
        let (program, len) = (&self.program, fixed(self.program.line_len));
        let is_halved = const { F::In::IS_REAL } && program.has(step::HALVED);
        if is_halved && !state.show(&program.seats, len, false) {
            return false;
        }
        let (start, mut points) = (self.between.start(state.seat.line), state.points);
        let apply = |position: Position, z: Complex<F::Real>| {
            let z = if program.has(step::SCALE_BETWEEN) { z.scaled(program.scales[0]) } else { z };
            // SAFETY: that is the result at that position.
            unsafe { self.between.apply(start, position, z) }
        };
        let stretch = program.spreads[1].of(&state.seat);
        state.pass.each(state.seat.member, &mut points, |slot, point| {
            // The tree is shown no result that is not its own.
            *point = match program.locate(&stretch, &slot) {
                // SAFETY: the line has been shown, and the position is within it.
                Some((position, true)) if const { F::In::IS_REAL } => unsafe {
                    let is_mirrored = position.mirrored(len).get() < position.get();
                    let mut both = ([if is_mirrored { point.conj() } else { *point }; 2], *point);
                    if is_halved {
                        let twiddle = program.real_twiddle(position, false);
                        both =
                            (unpick([*point, state.mirror(len, &slot, *point)], twiddle), twiddle);
                    }
                    let frequency = |k, is_mirror| apply(k, both.0[usize::from(is_mirror)]);
                    from_half((position, len, is_halved), frequency, || both.1)
                },
                Some((position, true)) => apply(position, *point),
                _ => Complex::default(),
            };
        });
        state.points = points;
        true
    }

    /// Stores the results.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn store(&self, state: &mut State<F::Real, impl Thread>) {
        let (program, len) = (&self.program, fixed(self.program.line_len));
        let stretch = program.spreads[1].of(&state.seat);
        if !B::EXISTS && program.has(step::TO_TEMPORARY) {
            return state.pass.each(state.seat.member, &mut state.points, |slot, point| {
                if slot.is_own & state.seat.is_own {
                    let place = program.temporaries[1].point(&state.seat, stretch.position(&slot));
                    // SAFETY: each point has a place of its own.
                    unsafe { Aligned::write(place, *point) };
                }
            });
        }
        let is_halved = const { G::In::IS_REAL || G::Out::IS_REAL } && program.has(step::HALVED);
        // A point of the lower half then gives the results of its mirror image too.
        let unpicks = const { G::In::IS_REAL } && is_halved;
        if unpicks && !state.show(&program.seats, len, true) || !state.seat.is_own {
            return;
        }
        let (line, mut slots) = (
            (self.output.start(state.seat.line), is_halved),
            [(state.points[0], Pending::uninit()); SLOTS],
        );
        matx_core::repeat!(SLOTS, |k| slots[k].0 = state.points[k]);
        let positions = |slot: &Slot| {
            let (position, is_inside) = program.locate(&stretch, slot)?;
            let ([least, most], middle) = (slot.bounds, Wrapping(len as u32) >> 1);
            let is_lower =
                decided(least <= middle) & (decided(most <= middle) | (position.get() <= middle.0));
            (slot.is_own & is_inside & (!unpicks | is_lower)).then_some(match unpicks {
                true => [position, position.mirrored(len)],
                false => [position.spread(is_halved, 0), position.spread(true, 1)],
            })
        };
        // SAFETY: the upper half has been shown if it is read, and each result is one thread's.
        unsafe {
            state.pass.each(
                state.seat.member,
                &mut slots,
                |slot, &mut (point, ref mut pending)| {
                    let Some(positions) = positions(&slot) else { return };
                    let mut results = [point, Complex::from(point.im)];
                    if unpicks {
                        let mirror = state.mirror(len, &slot, point);
                        results =
                            unpick([point, mirror], program.real_twiddle(positions[0], false));
                    }
                    let results =
                        [G::Out::from_complex(results[0]), G::Out::from_complex(results[1])];
                    self.output.step::<G, false>(line, (positions, results), pending);
                },
            );
            state.pass.each(state.seat.member, &mut slots, |slot, (_, pending)| {
                let Some(positions) = positions(&slot) else { return };
                self.output.step::<G, true>(line, (positions, Default::default()), pending);
            });
        }
    }
}

/// Replaces each point by `f` of it.
#[inline(always)]
fn update<T: Precision>(points: &mut Points<T>, f: impl Fn(Complex<T>) -> Complex<T>) {
    matx_core::repeat!(SLOTS, |k| points[k] = f(points[k]));
}

impl<F: Form, G: Form, I: Op<Item: Sample>, B: Between, D: Sink, O: Op<Item = D::Item>> Kernel
    for Fourier<F, G, I, B, D, O>
{
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Program { names: [first, second], len, radices, .. } = self.program;
        let and = if B::EXISTS { " and " } else { "" };
        let how = if self.program.has(step::PADDED) { "Bluestein's convolution, " } else { "" };
        write!(f, "{first}{and}{second} kernel: {how}{len} points as")?;
        if self.program.has(step::SUM) {
            return f.write_str(" sums");
        }
        radices[0]
            .iter()
            .enumerate()
            .try_for_each(|(k, radix)| write!(f, "{}{radix}", if k == 0 { " " } else { "×" }))
    }

    fn block(&self) -> Option<Block> {
        Some(self.program.seats.block(self.program.registers))
    }

    fn shared_bytes(&self) -> usize {
        self.program.seats.room() * size_of::<Complex<F::Real>>()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let program = &self.program;
        let first_pass = |is_back: bool| {
            let radices = [small(program.radices[0].0), small(program.radices[1].0)];
            Pass::first(small(program.len), if is_back { radices[1] } else { radices[0] })
        };
        let (points, seat) = ([Complex::default(); SLOTS], program.seats.take(thread, true));
        let mut state =
            State { thread, points, pass: first_pass(false), seat, has_used_room: false };
        let later_seat = program.seats.take(thread, false);
        let (mut is_inverse_of_pair, mut is_back) = (false, false);
        // SAFETY: the tables and the room have what the program says, and a barrier parts each write of the
        // room from the reads before it and after it.
        unsafe {
            self.load(&mut state);
            loop {
                if program.has(step::CONJUGATE_FIRST) != is_inverse_of_pair {
                    update(&mut state.points, |z| z.conj());
                }
                if program.has(step::WEIGH_FIRST) {
                    let stretch = program.spreads[0].of(&state.seat);
                    program.weigh(
                        program.weights[0],
                        (&state.pass, &state.seat, &stretch),
                        &mut state.points,
                    );
                }
                if program.has(step::SUM) {
                    if !state.show(&program.seats, fixed(program.len), false) {
                        return;
                    }
                    state.sum(program.weights[1]);
                }
                let mut is_convolved = !program.has(step::CONVOLVE);
                loop {
                    unroll();
                    butterflies(state.pass.radix.0, &mut state.points);
                    if !state.pass.is_last() {
                        let write = |state: &State<_, _>| {
                            state.pass.write(state.seat.member, state.room(), state.points)
                        };
                        let is_first = !state.has_used_room;
                        if !state.trade(&program.seats, write) {
                            return;
                        }
                        if const { !B::EXISTS && !F::In::IS_REAL && !F::Out::IS_REAL } && is_first {
                            self.prefetch(&state);
                        }
                        let (before, twiddles) = (
                            state.pass,
                            if is_back { program.twiddles[1] } else { program.twiddles[0] },
                        );
                        (state.pass, state.seat) = (before.next(), later_seat);
                        let tables = (state.room(), twiddles);
                        state.pass.read((&before, state.seat.member), tables, &mut state.points);
                        continue;
                    }
                    is_back = !is_back;
                    if core::mem::replace(&mut is_convolved, true) {
                        break;
                    }
                    state.pass.each(state.seat.member, &mut state.points, |slot, point| {
                        let weight = Aligned::read(entry(
                            program.weights[1],
                            sum(slot.butterfly, slot.offset),
                        ));
                        *point = product(point.conj(), weight);
                    });
                    state.pass = first_pass(is_back);
                }
                if program.has(step::WEIGH_LAST) {
                    let stretch = program.spreads[1].of(&state.seat);
                    program.weigh(
                        program.weights[2],
                        (&state.pass, &state.seat, &stretch),
                        &mut state.points,
                    );
                }
                if !B::EXISTS || core::mem::replace(&mut is_inverse_of_pair, true) {
                    break;
                }
                if !self.turn_round(&mut state) {
                    return;
                }
                state.pass = first_pass(is_back);
            }
            if program.has(step::CONJUGATE_LAST) {
                update(&mut state.points, |z| z.conj());
            }
            if program.has(step::SCALE) {
                update(&mut state.points, |z| z.scaled(program.scales[1]));
            }
            self.store(&mut state);
        }
    }
}
