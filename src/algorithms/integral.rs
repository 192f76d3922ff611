//! The passes of an integral image: two scans on a GPU, and on the CPU one pass over the results.

use std::ptr::with_exposed_provenance_mut;

use matx_core::engine::{Measured, Source};
use matx_core::imaging::{Integrable, integral_shape};
use matx_core::nodes::gather;
use matx_core::reducers::{Fold, Ring};
use matx_core::stages::Scanned;
use matx_core::{Op, Rank, shape};

use super::pass::Pass;
use super::scan::scan;
use super::stages::prepare;
use crate::device::cpu::reader::RowReader;
use crate::device::cpu::{threads, vectors};
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::integral`](matx_core::stages::Algorithms::integral).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn integral<P: Integrable, O: Op<Item = P>>(
    pass: Pass<'_, '_, '_>,
    image: Measured<O>,
) -> Result<()> {
    let (shape, rows) = (integral_shape(image.shape()), O::Rank::N - 2);
    // SAFETY: the image is prepared first, and the caller promises the rest.
    unsafe {
        if let Runner::Cpu(host) = pass.runner {
            let (mut source, _) = Source::unmerged(image, false)?;
            prepare(pass.plan, &mut source)?;
            vectors::share(&mut source);
            return host.perform(
                || "integrating loop".into(),
                || on_cpu(&RowReader::new(&source), pass.address),
            );
        }
        let padded = gather("zeros before", (image.op(),), shape, |(image,), index: O::Rank| {
            let rows = O::Rank::N - 2;
            if index[rows] == 0 || index[rows + 1] == 0 {
                return P::Total::ZERO;
            }
            image.eval(Rank::from_fn(|k| index[k].wrapping_sub((k >= rows).into()))).total()
        });
        let sum = Fold(P::Total::ZERO, P::Total::plus);
        scan(pass, Measured::whole(Scanned::along(padded.0, sum, -1).0)?, rows, sum)
    }
}

/// The rows that a thread takes at once. They are fixed, so that floats round alike on any number of threads.
const BAND: usize = 128;

/// The sums of each band's columns give the row of results below it, and then each band can start from that above.
///
/// # Safety
/// The image is prepared, and there is room for its packed results at `address`.
unsafe fn on_cpu<P: Integrable, R: Rank>(
    image: &RowReader<'_, P, R>,
    address: usize,
) -> Result<()> {
    let (last, shape) = (R::N - 1, image.shape);
    let (height, width, outer) =
        (shape[last - 1], shape[last], shape.with(last, 1).with(last - 1, 1));
    let (arrays, bands) = (shape::count(outer)?, height.div_ceil(BAND).max(1));
    let index = |array: usize, row: usize| shape::unravel(array, outer).with(last - 1, row);
    let results = |array: usize, row: usize| {
        with_exposed_provenance_mut::<P::Total>(address)
            .wrapping_add((array * (height + 1) + row) * (width + 1))
    };
    let each_band = |visit: &(dyn Fn(usize, std::ops::Range<usize>, &mut Vec<P>) + Sync)| {
        threads::split(
            arrays * bands,
            threads::grain(false).div_ceil(height.min(BAND) * width + 1),
            &|part| {
                let mut buffer = Vec::new();
                part.for_each(|k| {
                    visit(
                        k / bands,
                        k % bands * BAND..height.min((k % bands + 1) * BAND),
                        &mut buffer,
                    )
                });
            },
        )
    };
    // SAFETY: each row is within the image or the results, and is written by one thread, before it is read.
    unsafe {
        each_band(&|array, rows, buffer| {
            if rows.end < height {
                let mut sums = vec![P::Total::ZERO; width + 1];
                rows.clone().for_each(|row| {
                    add(&mut sums[1..], image.row(index(array, row), 0..width, buffer))
                });
                results(array, rows.end).copy_from_nonoverlapping(sums.as_ptr(), width + 1);
            }
        })?;
        for array in 0..arrays {
            (0..=width).for_each(|column| results(array, 0).add(column).write(P::Total::ZERO));
            for row in (BAND..height).step_by(BAND) {
                let below = results(array, row);
                next_row(results(array, row - BAND), |column| *below.add(column + 1), width, below);
            }
        }
        each_band(&|array, rows, buffer| {
            for row in rows.start..rows.end - usize::from(rows.end < height) {
                let pixels = image.row(index(array, row), 0..width, buffer);
                next_row(
                    results(array, row),
                    |column| pixels.get_unchecked(column).total(),
                    width,
                    results(array, row + 1),
                );
            }
        })
    }
}

fn add<P: Integrable>(sums: &mut [P::Total], pixels: &[P]) {
    vectors::widest(
        sums,
        #[inline(always)]
        move |sums| {
            for (sum, pixel) in sums.iter_mut().zip(pixels) {
                *sum = sum.plus(pixel.total());
            }
        },
    );
}

/// Writes a row of results, from the row above and what each column adds.
///
/// # Safety
/// Both have `width + 1`, and nothing else writes them.
#[inline(always)]
unsafe fn next_row<T: Ring>(above: *const T, added: impl Fn(usize) -> T, width: usize, to: *mut T) {
    let mut sum = T::ZERO;
    // SAFETY: promised by the caller.
    unsafe {
        to.write(sum);
        for column in 0..width {
            sum = sum.plus(added(column));
            to.add(column + 1).write(sum.plus(*above.add(column + 1)));
        }
    }
}
