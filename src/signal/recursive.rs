//! Filters with feedback, and the state that carries one from block to block.
//!
//! A filter is its numerator's weighted sum, plus the state over the first samples, and then a scan for each two poles.

use matx_core::fft::Sample;
use matx_core::nodes::gather;
use matx_core::stages::Scanned;
use matx_core::{Expr, Float, Op, Operand, Rank, Views, apply, ensure};

use super::poles::{Poles, factors};
use super::{Signals, coefficients, convolve};
use crate::algorithms::assign::{Destination, Evaluate};
use crate::device::Device;
use crate::error::Result;
use crate::tensor::TensorOf;

/// The most poles of [`lfilter`].
const MOST_POLES: usize = 64;

/// What a filter remembers from one block of signals to the next.
pub struct State<T: Sample, R: Rank> {
    /// For each section, SciPy's `zi`: the shape of the signals, with the section's order for their length. [`lfilter`]
    /// has one section. With none, the filter is at rest.
    pub delays: Vec<TensorOf<T::Wide, R>>,
}

impl<T: Sample, R: Rank> Default for State<T, R> {
    fn default() -> Self {
        State { delays: Vec::new() }
    }
}

/// A numerator, and a denominator that starts with 1.
struct Section {
    b: Vec<f64>,
    a: Vec<f64>,
}

type Delays<T, R> = TensorOf<<T as Sample>::Wide, R>;

impl Section {
    fn new(b: &[impl Into<f64> + Copy], a: &[impl Into<f64> + Copy]) -> Result<Section> {
        let (b, a): (Vec<f64>, Vec<f64>) =
            (b.iter().map(|&b| b.into()).collect(), a.iter().map(|&a| a.into()).collect());
        ensure!(
            !b.is_empty() && !a.is_empty(),
            "a filter's numerator or denominator cannot have a length of 0"
        );
        ensure!(a[0] != 0.0, "a filter cannot have the denominator {a:?}: it starts with 0");
        ensure!(
            a.len() <= MOST_POLES + 1,
            "a filter cannot have {} poles: it has at most {MOST_POLES}",
            a.len() - 1
        );
        for value in b.iter().chain(&a) {
            ensure!(
                (value / a[0]).is_finite(),
                "a filter cannot have the coefficient {value}, with a leading denominator of {}",
                a[0]
            );
        }
        let [b, a] = [&b, &a].map(|values| values.iter().map(|value| value / a[0]).collect());
        Ok(Section { b, a })
    }

    fn order(&self) -> usize {
        self.b.len().max(self.a.len()) - 1
    }

    /// The results of a short numerator and two poles. With an order of 0 for the `delays`, it starts at rest.
    fn scan<T: Sample, O: Op<Item: Sample<Wide = T::Wide>>>(
        x: Signals<O>,
        (b, poles): ([f64; 3], [f64; 2]),
        delays: &Delays<T, O::Rank>,
    ) -> Result<TensorOf<T, O::Rank>> {
        let sums = gather(
            "numerator",
            (x.op, delays.view()),
            x.shape,
            #[inline(always)]
            move |(x, delays), index: O::Rank| {
                let now = index[Signals::<O>::AXIS];
                let mut sum = Signals::padded(delays, index, now);
                for (k, weight) in b.into_iter().enumerate() {
                    let term = Signals::padded(x, index, now.wrapping_sub(k)).to_sample();
                    sum = if weight == 0.0 { sum } else { sum.plus_scaled(term, weight) };
                }
                sum
            },
        );
        Scanned::along(sums.0, Poles::<T>::new(poles), -1).to_tensor_on(delays.device())
    }

    /// The numerator, if it has no more than three coefficients.
    fn short_numerator(&self) -> Option<[f64; 3]> {
        (self.b.len() <= 3).then(|| std::array::from_fn(|k| self.b.get(k).copied().unwrap_or(0.0)))
    }

    /// The numerator's sums, with the delays added.
    fn feed_forward<T: Sample, O: Op<Item = T>>(
        &self,
        x: Signals<O>,
        delays: &Delays<T, O::Rank>,
    ) -> Result<TensorOf<T, O::Rank>> {
        let taps = Vec::from_iter(self.b.iter().map(|&b| T::Real::of(b)));
        let taps = coefficients(delays.device(), &taps)?;
        let mut sums = convolve::filter(x, Signals::of(&taps)?, false, 0..x.len)?;
        let first = 0..x.len.min(delays.shape()[Signals::<O>::AXIS]);
        let add = |sum: T, delay: T::Wide| (sum.to_sample::<T::Wide>() + delay).to_sample();
        sums.view_mut().narrow(-1, first.clone())?.update(add, delays.narrow(-1, first)?).run()?;
        Ok(sums)
    }

    /// Its results, in `f64` from end to end.
    fn wide<W: Sample<Wide = W>, R: Rank>(
        &self,
        x: &TensorOf<W, R>,
        delays: &TensorOf<W, R>,
    ) -> Result<TensorOf<W, R>> {
        let (x, factors, one) = (Signals::of(x)?, factors(&self.a), [1.0, 0.0, 0.0]);
        let (mut y, rest) = match self.short_numerator() {
            Some(b) => (Self::scan(x, (b, factors[0]), delays)?, &factors[1..]),
            None => (self.feed_forward(x, delays)?, &factors[..]),
        };
        for &poles in rest {
            y = Self::scan(
                Signals::of(&y)?,
                (one, poles),
                &at_rest::<W, _>(y.device(), x.resized(0))?,
            )?;
        }
        Ok(y)
    }

    /// The delays after the samples `x` have given `y`.
    fn later<T: Sample, O: Op<Item = T>>(
        &self,
        (x, y): (Signals<O>, &TensorOf<T, O::Rank>),
        delays: &Delays<T, O::Rank>,
    ) -> Result<Delays<T, O::Rank>> {
        let (len, order, at) =
            (x.len, self.order(), |values: &[f64], k: usize| values.get(k).copied().unwrap_or(0.0));
        let both = Vec::from_iter((0..=order).flat_map(|k| [at(&self.b, k), -at(&self.a, k)]));
        let both = coefficients(y.device(), &both)?;
        let inputs = (x.op, y.view(), delays.view(), both.reshape([order + 1, 2])?);
        let later = gather(
            "delays",
            inputs,
            delays.shape(),
            move |(x, y, delays, both), index: O::Rank| {
                let (axis, k) = (Signals::<O>::AXIS, index[Signals::<O>::AXIS]);
                let term = |sum: T::Wide, ago: usize| {
                    let ([b, a], then) = (
                        [0, 1].map(|side| both.eval([k + ago, side])),
                        index.with(axis, len - ago),
                    );
                    let sum = sum.plus_scaled(x.eval(then).to_sample(), b);
                    if a == 0.0 { sum } else { sum.plus_scaled(y.eval(then).to_sample(), a) }
                };
                (1..len.min(order - k) + 1).fold(Signals::padded(delays, index, k + len), term)
            },
        );
        later.to_tensor()
    }
}

fn at_rest<T: Sample, R: Rank>(device: &Device, shape: R) -> Result<Delays<T, R>> {
    TensorOf::zeros_on(device, shape)
}

/// The delays of each section. They are those of `state`, or are kept in `resting`.
fn delays<'a, T: Sample, O: Op>(
    (x, sections): (Signals<O>, &[Section]),
    state: &'a State<T, O::Rank>,
    resting: &'a mut Vec<Delays<T, O::Rank>>,
) -> Result<&'a [Delays<T, O::Rank>]> {
    let shapes = Vec::from_iter(sections.iter().map(|section| x.resized(section.order())));
    if state.delays.is_empty() {
        let device = x.device()?;
        *resting = shapes
            .into_iter()
            .map(|shape| at_rest::<T, _>(&device, shape))
            .collect::<Result<_>>()?;
        return Ok(resting);
    }
    let found = Vec::from_iter(state.delays.iter().map(TensorOf::shape));
    ensure!(
        found == shapes,
        "the state has delays of the shapes {found:?}, but this filter of {:?} needs {shapes:?}",
        x.shape
    );
    Ok(&state.delays)
}

/// Runs sections in turn, in `f64` from end to end, and gives their later delays if the state `is_carried`.
fn cascade<T: Sample, O: Op<Item = T>>(
    (x, sections): (Signals<O>, &[Section]),
    delays: &[Delays<T, O::Rank>],
    is_carried: bool,
) -> Result<(TensorOf<T, O::Rank>, Vec<Delays<T, O::Rank>>)> {
    let (mut x, mut later) =
        (apply(T::to_sample::<T::Wide>, Expr(x.op)).to_tensor_on(delays[0].device())?, Vec::new());
    for (section, delays) in sections.iter().zip(delays) {
        let y = section.wide(&x, delays)?;
        if is_carried {
            later.push(section.later((Signals::of(&x)?, &y), delays)?);
        }
        x = y;
    }
    Ok((apply(T::Wide::to_sample::<T>, &x).to_tensor()?, later))
}

/// Filters each signal, from rest: `a[0] y[n] = Σ b[k] x[n - k] - Σ a[k] y[n - k]`, with `k` from 1 in the last sum.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::lfilter;
///
/// let x = Tensor::from_vec([4], vec![1.0f32, 0., 0., 4.])?;
/// assert_eq!(lfilter(&[1.0], &[1.0, -0.5], &x)?.to_vec()?, [1., 0.5, 0.25, 4.125]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If `b` or `a` is empty or not finite, `a` starts with 0 or has over 64 poles, or as for
/// [`to_tensor`](Evaluate::to_tensor).
pub fn lfilter<T: Sample, X: Operand<Item = T>>(
    b: &[impl Into<f64> + Copy],
    a: &[impl Into<f64> + Copy],
    x: X,
) -> Result<TensorOf<T, X::Shape>> {
    let (x, section) = (Signals::of(x)?, Section::new(b, a)?);
    let rest = at_rest::<T, _>(&x.device()?, x.resized(0))?;
    match (section.short_numerator(), &factors(&section.a)[..]) {
        _ if x.len == 0 => Expr(x.op).to_tensor(),
        (_, [[0.0, 0.0]]) => section.feed_forward(x, &rest),
        (Some(b), &[poles]) => Section::scan(x, (b, poles), &rest),
        _ => Ok(cascade((x, &[section]), &[rest], false)?.0),
    }
}

/// [`lfilter`] of the next block of some signals. The blocks together give what the whole would.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{State, lfilter_with};
///
/// let (x, mut state) = (Tensor::from_vec([4], vec![1.0f32, 0., 0., 4.])?, State::default());
/// assert_eq!(lfilter_with(&[1.0], &[1.0, -0.5], x.slice(s![..2])?, &mut state)?.to_vec()?, [1., 0.5]);
/// assert_eq!(lfilter_with(&[1.0], &[1.0, -0.5], x.slice(s![2..])?, &mut state)?.to_vec()?, [0.25, 4.125]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As there, or if the state is for another order or batch. The state is then unchanged.
pub fn lfilter_with<T: Sample, X: Operand<Item = T>>(
    b: &[impl Into<f64> + Copy],
    a: &[impl Into<f64> + Copy],
    x: X,
    state: &mut State<T, X::Shape>,
) -> Result<TensorOf<T, X::Shape>> {
    carried(Signals::of(x)?, &[Section::new(b, a)?], state)
}

fn carried<T: Sample, O: Op<Item = T>>(
    x: Signals<O>,
    sections: &[Section],
    state: &mut State<T, O::Rank>,
) -> Result<TensorOf<T, O::Rank>> {
    let mut resting = Vec::new();
    let (y, later) = match (sections, delays((x, sections), state, &mut resting)?) {
        _ if x.len == 0 => return Expr(x.op).to_tensor(),
        ([section], [delays]) if section.a[1..].iter().all(|&a| a == 0.0) => {
            let y = section.feed_forward(x, delays)?;
            let later = section.later((x, &y), delays)?;
            (y, vec![later])
        }
        // Poles near the unit circle would magnify the rounding of delays that were worked out from `f32`.
        (_, delays) => cascade((x, sections), delays, true)?,
    };
    state.delays = later;
    Ok(y)
}

fn sections(rows: &[[f64; 6]]) -> Result<Vec<Section>> {
    ensure!(!rows.is_empty(), "a filter cannot have 0 sections");
    rows.iter().map(|row| Section::new(&row[..3], &row[3..])).collect()
}

/// [`lfilter`] by each of some sections `[b0, b1, b2, a0, a1, a2]` in turn. A filter of high order keeps its
/// accuracy only in this form.
///
/// # Errors
/// As there, or if there are none.
pub fn sosfilt<T: Sample, X: Operand<Item = T>>(
    sos: &[[f64; 6]],
    x: X,
) -> Result<TensorOf<T, X::Shape>> {
    let (x, sections) = (Signals::of(x)?, sections(sos)?);
    let rest = at_rest::<T, _>(&x.device()?, x.resized(0))?;
    let biquad = |Section { b, a }: &Section| ([b[0], b[1], b[2]], [a[1], a[2]]);
    let first = Section::scan(x, biquad(&sections[0]), &rest)?;
    sections[1..].iter().try_fold(first, |y: TensorOf<T, _>, section| {
        Section::scan(Signals::of(&y)?, biquad(section), &rest)
    })
}

/// [`sosfilt`] of the next block of some signals.
///
/// # Errors
/// As there, and as for [`lfilter_with`].
pub fn sosfilt_with<T: Sample, X: Operand<Item = T>>(
    sos: &[[f64; 6]],
    x: X,
    state: &mut State<T, X::Shape>,
) -> Result<TensorOf<T, X::Shape>> {
    carried(Signals::of(x)?, &sections(sos)?, state)
}
