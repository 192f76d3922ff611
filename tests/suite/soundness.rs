//! What safe code gets when it goes wrong: an error, and a device that still works.

use std::cell::Cell;
use std::hint::black_box;

use matx::Error;
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, mix, table, tensor};

#[test]
fn a_bad_index_is_an_error_with_its_line_and_the_next_run_works() -> Result {
    let values = Tensor::from_vec([10], (0..10).collect())?;
    let (view, line) = (values.view(), line!() + 1);
    let gather = move |k: usize| view[[k]];
    for _ in 0..2 {
        let bad = Tensor::from_vec([3], vec![1, 20, 2])?;
        let place = format!("soundness.rs:{line}:");
        assert_error(
            apply(gather, &bad).to_vec(),
            &["index 20 is out of bounds for an axis of length 10", &place],
        );
        let good = Tensor::from_vec([2], vec![9, 2])?;
        assert_eq!(apply(gather, &good).to_vec()?, [9, 2]);
    }
    Ok(())
}

#[test]
fn each_kind_of_panic_has_its_message_and_line() -> Result {
    let first_line = line!() + 2;
    let f = |(kind, zero): (u32, i32)| match kind {
        0 => [1, 2, 3][(zero + 5) as usize],
        1 => 1 / zero,
        2 => 1i32.checked_div(zero).unwrap(),
        3 => 1i32.checked_rem(zero).expect("a remainder"),
        4 => panic!("plain words"),
        _ => 0,
    };
    let messages = [
        "the len is 3 but the index is 5",
        "divide by zero",
        "`None` value",
        "a remainder",
        "plain words",
    ];
    for (kind, message) in (0..).zip(messages) {
        // Every element panics, in many blocks or on many threads at once.
        let zeros = Tensor::<i32, 1>::zeros([300_000])?;
        assert_error(
            apply(f, (kind, &zeros)).to_vec(),
            &[message, &format!("soundness.rs:{}:", first_line + kind)],
        );
    }
    Ok(())
}

#[test]
fn running_out_of_memory_is_an_error_with_the_size() -> Result {
    let error = Tensor::<f32, 2>::zeros([1 << 23, 1 << 23]).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes == 1 << 48), "{error}");
    assert!(error.to_string().contains("281474976710656 bytes"));
    assert_error(Tensor::<u8, 2>::zeros([1 << 32, 1 << 32]), &["overflows"]);
    assert_error(Tensor::<f64, 1>::zeros([1 << 62]), &["overflows"]);
    assert_eq!((&Tensor::<f32, 1>::zeros([2])? + 1.0).to_vec()?, [1.0, 1.0]);
    Ok(())
}

#[test]
fn an_input_can_be_dropped_as_soon_as_its_work_is_queued() -> Result {
    let shape = [1 << 20];
    let mut out = Tensor::zeros(shape)?;
    let input = tensor(shape, mix);
    (0..20).try_for_each(|_| out.assign(&input ^ 5).run())?;
    drop(input);
    Tensor::<u32, 1>::zeros(shape)?.assign(u32::MAX).run()?;
    assert_same(&out.to_vec()?, &table(shape, |at| mix(at) ^ 5), "result");
    Ok(())
}

/// An operator that claims a larger size than its view has.
#[derive(Clone, Copy)]
struct Liar<'a>(View<'a, i32, 1>);

impl Op for Liar<'_> {
    type Item = i32;
    type Rank = [usize; 1];

    fn size(&self) -> [usize; 1] {
        [1000]
    }

    fn eval(&self, index: [usize; 1]) -> i32 {
        self.0.eval(index)
    }
}

#[test]
fn an_operator_with_a_wrong_size_cannot_read_past_its_view() -> Result {
    let small = Tensor::<i32, 1>::zeros([4])?;
    assert_error(Liar(small.view()).expr().to_vec(), &["out of bounds", "length 4"]);
    Ok(())
}

thread_local!(static ASKED: Cell<usize> = const { Cell::new(0) });

/// A ramp that is ten times longer each time that it is asked.
#[derive(Clone, Copy)]
struct Growing;

impl Op for Growing {
    type Item = i64;
    type Rank = [usize; 1];

    fn size(&self) -> [usize; 1] {
        if matx_core::engine::on_gpu() {
            [0]
        } else {
            [3 * 10usize.pow(ASKED.replace(ASKED.get() + 1) as u32)]
        }
    }

    fn eval(&self, [k]: [usize; 1]) -> i64 {
        k as i64
    }
}

#[test]
fn a_size_is_asked_for_once_a_run_and_kept() -> Result {
    let ways: [(fn() -> matx::Result<Vec<i64>>, &[i64]); 6] = [
        (|| Growing.expr().cumsum(0).to_vec(), &[0, 1, 3]),
        (|| Growing.expr().sum().axes([0; 0]).to_vec(), &[0, 1, 2]),
        (|| Growing.expr().sum().item().map(|sum| vec![sum]), &[3]),
        (|| (Growing.expr() * 2).to_vec(), &[0, 2, 4]),
        (|| Growing.expr().nonzero()?.to_vec(), &[1, 2]),
        (|| Growing.expr().select(true)?.to_vec(), &[0, 1, 2]),
    ];
    for (way, (run, expected)) in ways.into_iter().enumerate() {
        ASKED.set(0);
        assert_eq!((&run()?[..], ASKED.get()), (expected, 1), "way {way}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_view_is_never_read_from_the_other_side() -> Result {
    let (cpu, gpu, other) = (Device::cpu(), Device::cuda(0)?, Device::cuda(0)?);
    for (here, there) in [(&cpu, &gpu), (&gpu, &cpu), (&gpu, &other)] {
        let source = Tensor::from_vec_on(there, [4], vec![1, 2, 3, 4])?;
        let (view, mut out) = (source.view(), Tensor::zeros_on(here, [4])?);
        assert!(matches!(out.assign(&source).run(), Err(Error::WrongDevice { .. })));
        let captured = out.assign(apply_idx(move |at| view[at])).run().and_then(|()| out.to_vec());
        assert_error(captured, &["another device", "soundness.rs"]);
        out.assign(&source.to_device(here)?).run()?;
        assert_eq!(out.to_vec()?, [1, 2, 3, 4]);
    }
    let on_gpu = Tensor::<i32, 1>::zeros_on(&gpu, [1])?;
    let view = on_gpu.view();
    assert!(std::panic::catch_unwind(move || black_box(view[[0]])).is_err());
    Ok(())
}
