//! Reductions, scans and `cached()` as operands of everything.

use std::sync::atomic::{AtomicUsize, Ordering};

use matx::Visitor;
use matx::imaging::{Clamp, Nearest, Sampler, remap, resize};
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, row, second_handle, table, tensor};

/// `[[0, 1, 2], [10, 11, 12]]`
fn small() -> Tensor<f32, 2> {
    tensor([2, 3], |[i, j]| (10 * i + j) as f32)
}

/// Each item and the next of a vector, added. It shows its operand if `SHOWS`.
#[derive(Clone, Copy)]
struct Pairs<O, const SHOWS: bool>(O);

impl<O: Op<Item = f32, Rank = [usize; 1]>, const SHOWS: bool> Op for Pairs<O, SHOWS> {
    type Item = f32;
    type Rank = [usize; 1];

    fn size(&self) -> [usize; 1] {
        [self.0.size()[0] - 1]
    }

    fn eval(&self, [k]: [usize; 1]) -> f32 {
        self.0.eval([k]) + self.0.eval([k + 1])
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        if SHOWS {
            visitor.visit(&self.0);
        }
    }
}

#[test]
fn mappings_samplers_searches_and_operators_of_users_read_stages() -> Result {
    let (x, picks) = (small(), row([2i64, 0]));
    let (columns, sums) = (x.sum().axis(0), x.cumsum(1));
    assert_eq!((&x - x.mean()).to_vec()?, [-6., -5., -4., 4., 5., 6.]);
    assert_eq!(matx::take(columns, &picks, 0)?.to_vec()?, [14., 10.]);
    assert_eq!(matx::take(&x, x.argmax().axis(1), 1)?.to_vec()?, [2., 2., 12., 12.]);
    assert_eq!(matx::concat([columns, columns], 0)?.slice(s![2..4])?.to_vec()?, [14., 10.]);
    let (sampler, at) = (Sampler::new(sums, Nearest, Clamp)?, |at| matx::full([1, 1], at));
    assert_eq!(resize(sampler, [1, 3])?.to_vec()?, [10., 21., 33.]);
    assert_eq!(remap(sampler, at(2.0), at(0.0)).to_vec()?, [3.]);
    assert_eq!(Pairs::<_, true>(columns.0).expr().to_vec()?, [22., 26.]);
    assert_eq!(x.select(x.gt(x.mean()))?.to_vec()?, [10., 11., 12.]);
    assert_eq!(columns.find(12.0)?, Some([1]));
    Ok(())
}

#[test]
fn a_stage_that_the_run_cannot_reach_is_an_error() {
    let x = small();
    let columns = x.sum().axis(0).0;
    assert_error(Pairs::<_, false>(columns).expr().to_vec(), &["Op::operands"]);
    let captures = matx::from_fn([3], move |at| columns.eval(at));
    assert_error(captures.to_vec(), &["make it an operand"]);
}

#[test]
fn a_reduction_that_appears_three_times_is_computed_once() -> Result {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let x = tensor([50, 12], |[i, j]| (i + j) as i64);
    let total = x.sum();
    let tree = (&x - total) * total + total;
    assert_eq!(tree.describe()?.matches("temporary").count(), 1);
    assert_eq!(tree.to_vec()?[1], (1 - 18_000) * 18_000 + 18_000);

    // The CPU can count the calls, under each schedule.
    let x = x.to_device(&Device::cpu())?;
    let count = || (!matx_core::engine::on_gpu()).then(|| CALLS.fetch_add(1, Ordering::Relaxed));
    let counted = apply(move |x| (x, count()).0, &x);
    let calls = |result: matx::Result<Vec<i64>>| result.map(|_| CALLS.swap(0, Ordering::Relaxed));
    for axis in [0, 1] {
        let (sums, kept) = (counted.sum().axis(axis), counted.sum().axis(axis).keepdims());
        assert_eq!(calls((sums * sums + sums).to_vec())?, 600);
        assert_eq!(calls(((&x - kept) * kept + kept).to_vec())?, 600);
    }
    let cached = counted.cached();
    assert_eq!(calls((cached.flip(0)? + cached + cached.max()).to_vec())?, 600);
    Ok(())
}

#[test]
fn a_tuple_of_reductions_is_one_pass() -> Result {
    let x = tensor([300, 700], |[i, j]| ((i * 700 + j + 5) % 1000) as i32);
    assert_eq!((x.min(), x.max(), x.sum(), x.argmin()).item()?, (0, 999, 104_895_000, 995));
    let (mut least, mut sums) = (Tensor::zeros([700])?, Tensor::zeros([700])?);
    let both = (x.min().axis(0), x.sum().axis(0));
    let text = (&mut least, &mut sums).assign(both).describe()?;
    assert!(text.matches("reducing").count() == 1 && !text.contains("temporary"), "{text}");
    (&mut least, &mut sums).assign(both).run()?;
    assert_eq!((least.to_vec()?, sums.to_vec()?), (both.0.to_vec()?, both.1.to_vec()?));
    Ok(())
}

#[test]
fn a_reduction_of_rows_shares_their_team_with_those_inside_it() -> Result {
    for width in [5, 1000, 20_001] {
        let outliers = [0, width / 2, width - 1];
        let x = tensor([3, width], |[i, j]| if j == outliers[i] { -9 } else { 1 + j as i32 % 2 });
        let closeness = |offset: i32| 100 / (&x - x.min().axis(1).keepdims() + offset);
        let found = closeness(1).argmax().axis(1);
        assert!(!found.describe()?.contains("temporary"));
        assert_eq!(found.to_vec()?, outliers.map(|j| j as i64));
        assert_error(closeness(0).argmax().axis(1).to_vec(), &["by zero"]);
    }
    Ok(())
}

#[test]
fn destinations_may_be_strided_broadcast_or_updated() -> Result {
    let (x, mut out) = (small(), Tensor::<f32, 2>::zeros([3, 2])?);
    out.view_mut().t().assign(x.cumsum(1)).run()?;
    assert_eq!(out.to_vec()?, [0., 10., 1., 21., 3., 33.]);
    out.assign(x.max().axis(1)).run()?;
    assert_eq!(out.to_vec()?, [2., 12., 2., 12., 2., 12.]);
    out.view_mut().t().update(|old, x| old + x, &x - x.mean().axis(1).keepdims()).run()?;
    assert_eq!(out.to_vec()?, [1., 11., 2., 12., 3., 13.]);
    Ok(())
}

#[test]
fn bad_axes_shapes_and_devices_are_errors_wherever_the_stage_is() -> Result {
    let (x, empty) = (small(), Tensor::<f32, 2>::zeros([2, 0])?);
    assert_error((&x - x.mean().axis(2).keepdims()).to_vec(), &["axis 2", "rank 2"]);
    assert_error((&x - x.mean().axis(1)).to_vec(), &["[2, 3]", "[2]"]);
    assert_error((&x - (&x + x.t()).sum()).to_vec(), &["[2, 3]", "[3, 2]"]);
    assert_error((&x - empty.max()).to_vec(), &["no items"]);
    assert_eq!((&x + empty.sum().axis(1).keepdims()).to_vec()?, x.to_vec()?);
    if x.device().is_gpu() {
        assert_error((&x - x.to_device(&second_handle())?.mean()).to_vec(), &["device"]);
    }
    Ok(())
}

#[test]
fn a_temporary_that_does_not_fit_is_an_error_with_its_size() {
    let everywhere = matx::full([1 << 25, 1 << 25], 1u8).cached();
    assert_error(everywhere.slice(s![0, ..2]).unwrap().to_vec(), &["1125899906842624 bytes"]);
}

#[test]
fn a_panic_in_a_stage_is_an_error_under_each_schedule() -> Result {
    // The teams are part of a warp, a block, and several blocks.
    for shape in [[300, 8], [5, 4096], [3, 100_000]] {
        let x = tensor(shape, |at| i32::from(at != [2, 5]));
        let risky = 7 / &x;
        assert_error((&x - risky.max().axis(1).keepdims()).to_vec(), &["by zero"]);
        assert_error((&x - risky.max().axis(0)).to_vec(), &["by zero"]);
        assert_error((risky.max().axis(1) + 1).to_vec(), &["by zero"]);
        assert_error((risky.cummax(1) + 1).to_vec(), &["by zero"]);
        assert_eq!((&x - x.max().axis(1).keepdims()).sum().item()?, -1);
    }
    Ok(())
}

#[test]
fn graphs_replay_stages_on_new_inputs() -> Result {
    let state = (Tensor::<i32, 2>::zeros([4, 50_000])?, Tensor::zeros([4, 50_000])?);
    let mut graph = Device::global()?.record(state, |(x, y)| {
        y.assign(&*x - x.max().axis(1).keepdims()).run()?;
        y.update(|old, x| old + x, x.cummax(1) + x.max().axis(0)).run()
    })?;
    for at in [5, 20_000, 49_999, 0] {
        graph.state_mut().0.assign(index(1).eq(at).cast::<i32>()).run()?;
        graph.replay()?;
        let expected = table([4, 50_000], |[_, j]| 2 * i32::from(j == at) - i32::from(j < at));
        assert_same(&graph.state().1.to_vec()?, &expected, at);
    }
    Ok(())
}
