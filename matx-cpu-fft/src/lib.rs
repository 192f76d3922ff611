//! The transforms of `rustfft` and `realfft`, behind functions that are not generic.
//!
//! Those crates are generic in their floats, so whichever crate names one compiles all of their algorithms.
//! This one does, once, and a program that calls it builds in no time. It serves the `matx` crate, and may change
//! in any release.

use std::any::{Any, TypeId};
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};

/// Which transform a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Of complex points.
    Forward,
    /// The same with positive exponents.
    Inverse,
    /// From real points to half of their frequencies.
    FromReal,
    /// Back from those.
    ToReal,
}

/// [`Plan::run`].
type Run<T> = Box<dyn Fn(&[T], &mut [T], &mut Vec<Complex<T>>) + Send + Sync>;

/// What does transforms of one length, direction and precision.
#[derive(Clone)]
pub struct Plan {
    run: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

impl Plan {
    /// One for a length that is not 0, in `f64` if that is `T`, and otherwise in `f32`.
    pub fn new<T: 'static>(len: usize, direction: Direction) -> Plan {
        plan(len, direction, TypeId::of::<T>() == TypeId::of::<f64>())
    }

    /// Roughly, the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Transforms some whole lines, with no scale. Complex numbers are given as their parts.
    ///
    /// # Panics
    /// If it is not for `T`, or the lengths do not fit.
    pub fn run<T: 'static>(&self, input: &[T], output: &mut [T], scratch: &mut Vec<Complex<T>>) {
        self.run.downcast_ref::<Run<T>>().expect("it is of this precision")(input, output, scratch);
    }
}

#[inline(never)]
fn plan(len: usize, direction: Direction, is_double: bool) -> Plan {
    if is_double { plan_in::<f64>(len, direction) } else { plan_in::<f32>(len, direction) }
}

/// The start of `scratch`, which grows if it must.
fn room<T: Pod>(scratch: &mut Vec<Complex<T>>, len: usize) -> &mut [Complex<T>] {
    scratch.resize(scratch.len().max(len), bytemuck::Zeroable::zeroed());
    &mut scratch[..len]
}

fn plan_in<T: FftNum + Pod>(len: usize, direction: Direction) -> Plan {
    let (half, is_odd) = (len / 2 + 1, len % 2 == 1);
    // `realfft` overwrites its input, so it is given a copy.
    let run: Run<T> = match direction {
        Direction::FromReal => {
            let fft = RealFftPlanner::new().plan_fft_forward(len);
            Box::new(move |input, output, scratch| {
                let (copy, scratch) =
                    room(scratch, half + fft.get_scratch_len()).split_at_mut(half);
                let copy = &mut cast_slice_mut(copy)[..len];
                for (line, results) in
                    input.chunks(len).zip(cast_slice_mut(output).chunks_mut(half))
                {
                    copy.copy_from_slice(line);
                    fft.process_with_scratch(copy, results, scratch).expect("the lengths fit");
                }
            })
        }
        Direction::ToReal => {
            let fft = RealFftPlanner::new().plan_fft_inverse(len);
            Box::new(move |input, output, scratch| {
                let (copy, scratch) =
                    room(scratch, half + fft.get_scratch_len()).split_at_mut(half);
                for (line, results) in cast_slice(input).chunks(half).zip(output.chunks_mut(len)) {
                    copy.copy_from_slice(line);
                    (copy[0].im, copy[if is_odd { 0 } else { half - 1 }].im) =
                        (T::zero(), T::zero());
                    fft.process_with_scratch(copy, results, scratch)
                        .expect("the lengths fit, and the ends are real");
                }
            })
        }
        Direction::Forward | Direction::Inverse => {
            let way = if direction == Direction::Forward {
                FftDirection::Forward
            } else {
                FftDirection::Inverse
            };
            let fft = FftPlanner::new().plan_fft(len, way);
            Box::new(move |input, output, scratch| {
                let scratch = room(scratch, fft.get_immutable_scratch_len());
                fft.process_immutable_with_scratch(
                    cast_slice(input),
                    cast_slice_mut(output),
                    scratch,
                );
            })
        }
    };
    // A length with large factors has the tables of a convolution several times as long.
    let is_smooth = [2, 3, 5, 7, 11].into_iter().fold(len, |mut rest, factor| {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    }) == 1;
    Plan {
        run: Arc::new(run),
        bytes: len * size_of::<Complex<T>>() * if is_smooth { 1 } else { 6 },
    }
}
