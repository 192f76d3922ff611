//! A replay gives what calling its work would, on any device.

use matx::Pinned;
use matx::prelude::*;

use crate::support::{Result, assert_error, row};

#[test]
fn runs_reductions_and_compactions_are_replayed_on_new_inputs() -> Result {
    let input = Tensor::<i64, 1>::zeros([100_000])?;
    let outputs = (Tensor::zeros([])?, Tensor::zeros([1, 2])?, Tensor::zeros([])?);
    let mut graph =
        Device::global()?.record((input, outputs), |(input, (total, found, count))| {
            let mut doubled = Tensor::<i64, 1>::zeros(input.shape())?;
            doubled.update(|zero, x| zero + 2 * x, &*input).run()?;
            total.assign(doubled.sum()).run()?;
            doubled.nonzero_into(found, count)
        })?;
    for at in [5, 70_000, 99_999] {
        graph.state_mut().0.assign(index(0).eq(at).cast::<i64>() * 21).run()?;
        graph.replay()?;
        let (total, found, count) = &graph.state().1;
        assert_eq!((total.item()?, count.item()?, found.to_vec()?[0]), (42, 1, at as i64));
    }
    Ok(())
}

#[test]
fn tensors_of_the_state_can_be_swapped_rotated_and_replaced() -> Result {
    // Seven arrangements are more than a GPU keeps graphs for.
    for len in [2, 3, 7] {
        let state: Vec<_> = (0..len).map(|k| row([100 * k; 3])).collect();
        let mut graph = Device::global()?.record(state, |state| {
            let [now, next, ..] = &mut state[..] else { unreachable!() };
            next.assign(&*now + 2).run()?;
            next.map_inplace(|x| x - 1).run()?;
            state.rotate_left(1);
            Ok(())
        })?;
        assert_eq!(graph.state()[0].to_vec()?, [0; 3]);
        (0..15).try_for_each(|_| graph.replay())?;
        assert_eq!(graph.state()[0].to_vec()?, [15; 3]);
        *graph.state_mut() = vec![row([7, 8]), row([0, 0])];
        graph.replay()?;
        assert_eq!(graph.into_state()[0].to_vec()?, [8, 9]);
    }
    Ok(())
}

#[test]
fn the_work_may_count_branch_wait_and_make_new_tensors() -> Result {
    let mut calls = 0;
    let mut graph =
        Device::global()?.record((row([0, 10]), 1, Vec::new()), |(a, scale, seen)| {
            calls += 1;
            *a = (&(&*a + calls).to_tensor()? + *scale).to_tensor()?;
            if calls % 3 == 0 {
                seen.push(a.to_vec()?[0]);
                a.copy_from(&row([0, 10]))?;
            }
            *a = (&*a + 0).to_tensor()?;
            Ok(())
        })?;
    for scale in 0..10 {
        graph.state_mut().1 = 100 * scale;
        graph.replay()?;
    }
    let (a, _, seen) = graph.into_state();
    assert_eq!((a.to_vec()?, seen, calls), (vec![910, 920], vec![306, 1215, 2124], 10));
    Ok(())
}

#[test]
fn the_work_may_be_long_hand_tensors_to_other_threads_and_replay_another_graph() -> Result {
    let device = Device::global()?;
    let step = |a: &mut Tensor<i32, 1>| (0..3000).try_for_each(|_| a.map_inplace(|x| x + 1).run());
    let mut outer =
        device.record((device.record(row([0]), step)?, row([0i32])), |(inner, own)| {
            own.map_inplace(|x| x + 5).run()?;
            let seen = std::thread::scope(|scope| scope.spawn(|| own.to_vec()).join().unwrap())?;
            own.assign(seen[0] * 2).run().and(inner.replay())
        })?;
    (0..3).try_for_each(|_| outer.replay())?;
    let (mut inner, own) = outer.into_state();
    (0..4).try_for_each(|_| inner.replay())?;
    assert_eq!((inner.state().to_vec()?, own.to_vec()?), (vec![21_000], vec![70]));
    Ok(())
}

#[test]
fn each_replay_has_its_own_outcome() -> Result {
    let device = Device::global()?;
    let mut graph = device.record(
        [row([1i32]), row([0]), row([0]), row([0])],
        |[input, quotient, result, other]| {
            other.map_inplace(|x| x + 1).run()?;
            // The CPU says at once. A pipeline that goes on must get the same from both.
            _ = quotient.assign(60i32 / &*input).run();
            result.assign(&*quotient + 1).run()
        },
    )?;
    let divisors = [2, 0, 3, 0, 0, 4];
    let frames = divisors.map(|divisor| {
        let mut frame = Pinned::zeros(device, 1).unwrap();
        graph.state_mut()[0].assign(divisor).run().unwrap();
        assert_eq!(graph.replay().is_ok(), divisor != 0 || device.is_gpu());
        _ = graph.state()[2].download(&mut frame);
        frame
    });
    for (divisor, frame) in divisors.into_iter().zip(frames) {
        match divisor {
            0 => assert_error(frame.as_slice(), &["divide by zero"]),
            _ => assert_eq!(frame.as_slice()?, [60 / divisor + 1]),
        }
    }
    assert_eq!(graph.state()[3].to_vec()?, [6]);
    Ok(())
}

#[test]
fn runs_before_an_error_or_a_panic_in_the_work_are_made() -> Result {
    let mut graph = Device::global()?.record((row([0]), false), |(a, panics)| {
        (0..2).try_for_each(|_| a.map_inplace(|x| x + 1).run())?;
        assert!(!*panics);
        a.copy_from_slice(&[])
    })?;
    assert_error(graph.replay(), &["[1]"]);
    graph.state_mut().1 = true;
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| graph.replay())).is_err());
    assert_eq!(graph.state().0.to_vec()?, [4]);
    Ok(())
}
