//! The passes that resize by area.

use matx_core::engine::{Measured, Source, Strided};
use matx_core::imaging::{Averaging, Channel, Pixel, Span, Spans};
use matx_core::math::fma;
use matx_core::views::Layout;
use matx_core::{Op, View};
use matx_gpu_kernels::area::{LARGEST_FACTOR, average};

use super::pass::Pass;
use super::stages::prepare;
use crate::device::buffer::layout_of;
use crate::device::cpu::reader::RowReader;
use crate::device::cpu::{threads, vectors};
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::area`](matx_core::stages::Algorithms::area).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn area<O: Op<Item: Pixel, Rank = [usize; 2]>>(
    pass: Pass<'_, '_, '_>,
    image: Measured<O>,
    shape: [usize; 2],
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe { to_pixels::<O, O::Item>(pass, image, shape) }
}

/// The same for results of type `P`. A large factor goes by way of a multiple of the shape, in floats, whose
/// pixels each lie within one result.
///
/// # Safety
/// As for [`area`], and `P` has as many channels as the image.
unsafe fn to_pixels<O: Op<Item: Pixel, Rank = [usize; 2]>, P: Pixel>(
    pass: Pass<'_, '_, '_>,
    image: Measured<O>,
    shape: [usize; 2],
) -> Result<()> {
    let from = image.shape();
    let is_partial = (0..2).any(|k| from[k] > LARGEST_FACTOR * shape[k]);
    let to = [0, 1].map(|k| {
        shape[k] * if is_partial { from[k].div_ceil(LARGEST_FACTOR / 4 * shape[k]) } else { 1 }
    });
    let (mut source, mut address, mut fills) =
        (Source::unmerged(image, false)?.0, pass.address, pass.fills.clone());
    // SAFETY: the image is prepared first, a temporary has room for its floats, and the caller promises the rest.
    unsafe {
        prepare(pass.plan, &mut source)?;
        if is_partial {
            let layout = layout_of::<P::Float>(to[0] * to[1])?;
            address =
                pass.plan.temporary(layout, true, &|| format!("partial means: {to:?}"))?.address;
            fills = address..address + layout.size();
        }
        let spans = [0, 1].map(|k| Spans::new(from[k], to[k]));
        let averaging = Averaging { spans, address, is_partial: is_partial.into() };
        match pass.runner {
            Runner::Gpu(grid) => average::<_, O, P>(&grid, source, averaging, fills)?,
            Runner::Cpu(host) => {
                vectors::share(&mut source);
                host.perform(
                    || "averaging loop".into(),
                    || on_cpu::<_, P>(&RowReader::new(&source), averaging),
                )?;
            }
        }
        if !is_partial {
            return Ok(());
        }
        let means =
            Strided::new(Layout::packed(address, to, size_of::<P::Float>()), pass.plan.home());
        to_pixels::<_, P>(pass, Measured::whole(View::<P::Float, 2>::from_strided(means))?, shape)
    }
}

/// One pass, with the same sums as a GPU's.
///
/// # Safety
/// The image is prepared and is just its channels, and nothing else uses the results.
unsafe fn on_cpu<T: Pixel, P: Pixel>(
    image: &RowReader<'_, T, [usize; 2]>,
    pass: Averaging,
) -> Result<()> {
    let [down, along] = pass.spans;
    let spans: Vec<Span> = (0..along.to()).map(|column| along.of(column)).collect();
    let pixels = (along.from * down.from / down.to()).max(along.from + along.to());
    threads::split(down.to(), threads::grain(false).div_ceil(pixels), &|rows| {
        let (mut sums, mut buffer) = (vec![0.0; along.from * T::CHANNELS], Vec::new());
        for row in rows {
            let span = down.of(row);
            for k in 0..span.len {
                // SAFETY: the row is within the image, and its pixels are just their channels.
                let channels = unsafe {
                    let pixels =
                        image.row([span.first + k as usize, 0], 0..along.from, &mut buffer);
                    std::slice::from_raw_parts(pixels.as_ptr().cast::<T::Channel>(), sums.len())
                };
                add_row(&mut sums, k == 0, span.weight(k), channels);
            }
            if along.from == 2 * along.to() && pass.is_partial == 0 {
                let results = std::ptr::with_exposed_provenance_mut::<P>(pass.address)
                    .wrapping_add(row * along.to());
                // SAFETY: this row of results is this thread's alone.
                unsafe { halve::<P>(&sums, spans[0].weight(0), results.cast()) };
                continue;
            }
            vectors::fused(
                (&*sums, &*spans),
                #[inline(always)]
                move |(sums, spans)| {
                    for (column, span) in spans.iter().enumerate() {
                        // SAFETY: a span is within the row, and this row of results is this thread's alone.
                        unsafe {
                            let pixel =
                                |k: u32| sums.as_ptr().add((span.first + k as usize) * T::CHANNELS);
                            pass.write::<P>(
                                [row, column],
                                span.sums::<P, _>(pixel, |pixel, c| *pixel.add(c)),
                            );
                        }
                    }
                },
            );
        }
    })
}

fn add_row<C: Channel>(sums: &mut [f32], is_first: bool, weight: f32, channels: &[C]) {
    vectors::widest(
        sums,
        #[inline(always)]
        move |sums| {
            for (sum, channel) in sums.iter_mut().zip(channels) {
                *sum = fma(weight, channel.to_f32(), if is_first { 0.0 } else { *sum });
            }
        },
    );
}

/// The commonest factor, in vectors.
///
/// # Safety
/// There is room for half as many results as sums.
unsafe fn halve<P: Pixel>(sums: &[f32], weight: f32, results: *mut P::Channel) {
    vectors::widest(
        sums,
        #[inline(always)]
        move |sums| {
            for pixel in 0..sums.len() / (2 * P::CHANNELS) {
                // SAFETY: both pixels are among the sums, and the caller promises the rest.
                matx_core::repeat!(P::CHANNELS, |c| unsafe {
                    let tap = |k: usize| *sums.get_unchecked((2 * pixel + k) * P::CHANNELS + c);
                    let mean = fma(weight, tap(1), fma(weight, tap(0), 0.0));
                    results.add(pixel * P::CHANNELS + c).write(Channel::from_f32(mean));
                });
            }
        },
    );
}
