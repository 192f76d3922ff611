//! Recording and replaying.

use matx::imaging::{Clamp, Nearest, Texture, resize};
use matx::prelude::*;

use crate::support::{Result, assert_error, own_device};

#[test]
fn a_graph_replays_runs_reductions_and_compactions_on_new_inputs() -> Result {
    let _alone = crate::CONTEXT.lock();
    let (device, len) = (own_device(), 100_000);
    let input = Tensor::<i64, 1>::zeros_on(&device, [len])?;
    let outputs = (
        Tensor::zeros_on(&device, [])?,
        Tensor::zeros_on(&device, [1, 2])?,
        Tensor::zeros_on(&device, [])?,
    );
    let mut graph = device.record((input, outputs), |(input, (total, found, count))| {
        let mut doubled = Tensor::<i64, 1>::zeros_on(input.device(), input.shape())?;
        doubled.update(|zero, x| zero + 2 * x, &*input).run()?;
        total.assign(doubled.sum()).run()?;
        doubled.nonzero_into(found, count)
    })?;
    for at in [5, 70_000] {
        graph.state_mut().0.assign(index(0).eq(at).cast::<i64>() * 21).run()?;
        graph.replay()?;
        let (total, found, count) = &graph.state().1;
        assert_eq!((total.item()?, count.item()?, found.to_vec()?[0]), (42, 1, at as i64));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_graph_uses_outlives_its_owner() -> Result {
    let _alone = crate::CONTEXT.lock();
    let device = Device::cuda(0)?;
    let input = Tensor::from_vec_on(&device, [64, 64], vec![5.0f32; 4096])?;
    let owned = Some((Texture::array(&input, Nearest, Clamp)?, input));
    let mut graph =
        device.record((Tensor::zeros_on(&device, [64, 64])?, owned), |(out, owned)| {
            let (texture, input) = owned.as_ref().unwrap();
            let captured = input.view();
            out.assign(resize(texture.sampler(), [64, 64])? + apply_idx(move |at| captured[at]))
                .run()
        })?;
    graph.state_mut().1 = None;
    device.synchronize()?;
    let others =
        [(); 8].map(|()| Tensor::from_vec_on(&device, [64, 64], vec![1.0f32; 4096]).unwrap());
    let _textures = others.each_ref().map(|other| Texture::array(other, Nearest, Clamp).unwrap());
    graph.replay()?;
    assert_eq!(graph.into_state().0.to_vec()?, [10.0; 4096]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn waiting_while_recording_is_an_error_that_leaves_the_device_usable() -> Result {
    let _alone = crate::CONTEXT.lock();
    let device = Device::cuda(0)?;
    let (a, words) =
        (Tensor::from_vec_on(&device, [2], vec![1i64, 2])?, ["while a graph is being recorded"]);
    assert_error(device.record((), |()| a.to_vec().map(drop)), &words);
    assert_error(device.record((), |()| a.sum().item().map(drop)), &words);
    assert_error(
        device.record((), |()| Tensor::from_vec_on(&device, [1], vec![1]).map(drop)),
        &words,
    );
    assert_error(
        device.record((), |()| device.record((), |()| Ok(())).map(drop)),
        &["already recording"],
    );
    assert_eq!(a.sum().item()?, 3);

    let mut graph = device.record(a, |a| a.map_inplace(|x| 1 / (x - 1)).run())?;
    graph.replay()?;
    assert_error(device.synchronize(), &["divide by zero", "graphs.rs"]);
    Ok(())
}
