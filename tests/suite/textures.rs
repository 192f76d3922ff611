//! Hardware textures, or on the CPU their imitation, against exact samplers.

use matx::imaging::*;
use matx::prelude::*;
use matx::{Rank, f16};

use crate::sampling::{FILTERS, points};
use crate::support::{Result, assert_error, mix, row, tensor};

fn pixel<P: Pixel>(seed: u32) -> P {
    P::from_channels(|k| Channel::from_f32((seed >> (8 * k) & 255) as f32))
}

fn assert_near<P: Pixel, const N: usize>(
    texture: TextureSampler<P, Filter, N>,
    (source, filter, border): (View<P, N>, Filter, Border<P>),
) -> Result
where
    [usize; N]: Rank,
{
    let (exact, mut points) = (Sampler::new(source, filter, border)?, points::<N>());
    if matches!(border, Border::Clamp | Border::Constant(_)) {
        points.extend([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2.5e38].map(|x| [x; N]));
    }
    let found = apply(move |at| [texture.sample(at), exact.sample(at)], &row(&points)).to_vec()?;
    // Neighbours differ by up to 255, and each axis may be off by 1/256 of that.
    let tolerance = if filter == Filter::Linear { N as f32 } else { 1e-3 };
    for ([found, expected], at) in found.into_iter().zip(points) {
        for (a, b) in (0..P::CHANNELS).map(|k| (found.channel(k), expected.channel(k))) {
            assert!(
                (a - b).abs() <= tolerance,
                "{} {filter:?} at {at:?}: {a}, not {b}",
                std::any::type_name::<P>()
            );
        }
    }
    Ok(())
}

fn settings<P: Pixel>() -> impl Iterator<Item = (Filter, Border<P>)> {
    let borders =
        [Border::Constant(pixel(0x1040_80f0)), Border::Clamp, Border::Wrap, Border::Reflect];
    FILTERS.into_iter().flat_map(move |filter| borders.map(|border| (filter, border)))
}

#[test]
fn arrays_of_each_type_and_rank_are_within_the_stated_tolerance() -> Result {
    fn check<P: Pixel, const N: usize>(shape: [usize; N]) -> Result
    where
        [usize; N]: Rank,
    {
        let source = tensor(shape, |at| pixel::<P>(mix(at)));
        settings().try_for_each(|(filter, border)| {
            assert_near(
                Texture::array(&source, filter, border)?.sampler(),
                (source.view(), filter, border),
            )
        })
    }
    check::<[u16; 2], 1>([5])?;
    check::<[u16; 2], 1>([1])?;
    check::<[u8; 3], 2>([6, 7])?;
    check::<f16, 2>([3, 5])?;
    check::<f32, 3>([3, 4, 5])
}

#[test]
fn pitched_memory_is_sampled_in_place() -> Result {
    let padded = tensor([6, 128], |at| pixel::<[u8; 4]>(mix(at)));
    let image = padded.slice(s![.., ..7])?;
    settings().try_for_each(|(filter, border)| {
        assert_near(Texture::pitched(image, filter, border)?.sampler(), (image, filter, border))
    })?;
    assert_error(Texture::pitched(image.t(), Linear, Clamp), &["[4, 512]"]);
    assert_error(Texture::pitched(image, Linear, Mirror), &["Mirror"]);
    assert_error(Texture::pitched(image, Linear, Clamp)?.update(image), &["write to its tensor"]);
    assert_error(
        Texture::pitched(tensor([2, 32], |_| [0u8; 3]).view(), Linear, Clamp),
        &["1, 2 or 4 channels"],
    );
    Ok(())
}

#[test]
fn a_texture_can_be_refilled_and_dropped_under_queued_work() -> Result {
    let mut outputs = Vec::new();
    for k in 0..20u8 {
        let mut texture = Texture::array(matx::full([64, 64], 0u8), Linear, Clamp)?;
        texture.update(matx::full([64, 64], k + 1))?;
        assert_error(texture.update(matx::full([64, 65], k)), &["[64, 64]", "[64, 65]"]);
        outputs.push(resize(texture.sampler(), [400, 400])?.to_tensor()?);
    }
    for (k, output) in (1..).zip(outputs) {
        assert!(output.to_vec()?.iter().all(|&x| x == k));
    }
    Ok(())
}

#[test]
fn linear_weights_have_eight_bits() -> Result {
    let texture = Texture::array(&row([0.0f32, 1000.0]), Linear, Clamp)?;
    let sampler = texture.sampler();
    assert_eq!(apply(move |x| sampler.sample([x]), &row([0.001, 0.25])).to_vec()?, [0.0, 250.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_devices_limits_are_errors_that_name_them() -> Result {
    let gpu = Device::cuda(0)?;
    let bytes = Tensor::<u8, 2>::zeros_on(&gpu, [4, 1 << 20])?;
    assert_error(Texture::array(&bytes, Linear, Clamp), &["width of 1048576", "limit of"]);
    assert_error(
        Texture::pitched(bytes.slice(s![.., 1..9])?, Linear, Clamp),
        &["address", "multiple of"],
    );
    assert_error(
        Texture::pitched(bytes.flatten()?.pitched::<u8>([4, 8], 9)?, Linear, Clamp),
        &["pitch of 9", "multiple of"],
    );

    let texture = Texture::array(bytes.slice(s![.., ..4])?, Linear, Clamp)?;
    let mut on_host = Tensor::zeros_on(&Device::cpu(), [4, 4])?;
    assert_error(on_host.assign(resize(texture.sampler(), [4, 4])?).run(), &["cuda:0"]);
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| texture
            .sampler()
            .sample([0.0; 2])))
        .is_err()
    );
    Ok(())
}
