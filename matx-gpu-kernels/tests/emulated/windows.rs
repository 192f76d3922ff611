//! The kernels of windows and of floods.

use std::sync::atomic::Ordering;

use matx_core::engine::{Home, Measured, Source, Strided};
use matx_core::imaging::{Border, box_blur};
use matx_core::stages::{Forest, Planner, Stage, Staged, WindowAlgorithms};
use matx_core::views::Layout;
use matx_core::windows::{Job, Window, WindowItem, stencil};
use matx_core::{Element, Op, ShapeError, View, apply};
use matx_gpu_kernels::{flood, windows};

use crate::machine::Machine;
use crate::{Shape, address, values};

/// Runs the window at the root of a tree, into packed memory at an address.
struct Onto<'a>(&'a Machine, usize);

impl Planner for Onto<'_> {
    type Error = ShapeError;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<(), ShapeError> {
        // SAFETY: there is room for the results.
        unsafe { stage.compute_windows(Onto(self.0, self.1)) }
    }
}

impl WindowAlgorithms for Onto<'_> {
    type Error = ShapeError;

    unsafe fn stencil<O: Op<Item: WindowItem>, U: Element, W: Window>(
        self,
        input: Measured<O>,
        job: Job<O::Item, U, W>,
    ) -> Result<(), ShapeError> {
        let sink =
            Strided::<U, _>::new(Layout::packed(self.1, input.shape(), size_of::<U>()), Home::HOST);
        let mut temporary = Vec::new();
        let allocate = &mut |bytes: usize| {
            temporary = vec![0u128; bytes / 16];
            Ok(address(&mut temporary))
        };
        // SAFETY: the input has no stages, and the caller promises the rest.
        unsafe {
            windows::stencil(
                self.0,
                Source::unmerged(input, job.is_shifted())?,
                job,
                (sink, 0..0),
                true,
                allocate,
            )
        }
    }
}

fn run<T: Element>(machine: &Machine, tree: impl Op<Item = T, Rank = Shape>) -> Vec<T> {
    let len = tree.size().iter().product::<usize>();
    let mut target = vec![0u128; (len * size_of::<T>()).div_ceil(16)];
    Measured::new(tree).unwrap().survey(&mut Onto(machine, address(&mut target))).unwrap();
    // SAFETY: the results have been written there.
    unsafe { std::slice::from_raw_parts(target.as_ptr().cast::<T>(), len).to_vec() }
}

#[test]
fn a_separable_window_is_right_in_registers_in_shared_memory_and_through_a_temporary() {
    let cases = [
        ([1, 70, 800], [3, 4], 1),
        ([2, 33, 131], [5, 5], 1),
        ([1, 40, 144], [9, 18], 1),
        ([2, 9, 37], [901, 7], 2),
    ];
    for (shape @ [_, height, width], size, launches) in cases {
        let (pixels, machine): (Vec<[u8; 3]>, _) =
            (values(shape).iter().map(|&x| [x as u8, 3, !x as u8]).collect(), Machine::default());
        let found = run(
            &machine,
            box_blur(View::from_slice(shape, &pixels).unwrap(), size, Border::Wrap).unwrap().0,
        );
        for (k, found) in found.into_iter().enumerate() {
            let wrapped = |at: usize, axis: usize, len: usize| {
                (0..size[axis]).map(move |tap| (at + tap + 901 * len - size[axis] / 2) % len)
            };
            let row = |i: usize| {
                wrapped(k % width, 1, width)
                    .map(|j| {
                        f64::from(pixels[(k / width / height * height + i) * width + j][k % 3])
                    })
                    .sum::<f64>()
            };
            let mean = wrapped(k / width % height, 0, height).map(row).sum::<f64>()
                / (size[0] * size[1]) as f64;
            assert!((f64::from(found[k % 3]) - mean).abs() < 0.501, "{k} of {shape:?}");
        }
        assert_eq!((machine.launches.into_inner(), machine.panics.into_inner()), (launches, 0));
    }
}

#[test]
fn a_block_computes_nothing_once_a_thread_has_left_its_elements_unwritten() {
    let (shape, machine) = ([1, 8, 64], Machine::default());
    let values: Vec<u32> = (0..512).collect();
    let exits = |x| if x == 77 { std::panic::resume_unwind(Box::new(())) } else { x };
    let input = apply(exits, View::from_slice(shape, &values).unwrap());
    assert_eq!(
        run(&machine, stencil(input, Border::Clamp, |[[a, b]]| a | b | 1).unwrap().0),
        [0; 512]
    );
    assert_eq!(machine.panics.load(Ordering::Relaxed), 1);
}

#[test]
fn a_flood_reaches_what_a_search_does() {
    let shape @ [_, height, width] = [3, 50, 61];
    let kind = |x: u32| {
        [Forest::SOURCE, Forest::OPEN, Forest::WALL]
            [usize::from(x % 500 > 1) + usize::from(x % 500 > 200)]
    };
    let states = std::iter::successors(Some(1u64), |state| {
        Some(state.wrapping_mul(6_364_136_223_846_793_005) + 1)
    });
    let mut cells: Vec<u32> =
        states.skip(1).map(|state| kind((state >> 40) as u32)).take(3 * 50 * 61).collect();
    let (mut expected, mut stack) = (
        vec![0u8; cells.len()],
        Vec::from_iter((0..cells.len()).filter(|&k| cells[k] == Forest::SOURCE)),
    );
    while let Some(k) = stack.pop() {
        if cells[k] != Forest::WALL && std::mem::replace(&mut expected[k], 255) == 0 {
            let near = |at: usize, len: usize| at.saturating_sub(1)..len.min(at + 2);
            let first = k / width / height * height;
            stack.extend(
                near(k / width % height, height)
                    .flat_map(|i| near(k % width, width).map(move |j| (first + i) * width + j)),
            );
        }
    }
    let (mut found, forest) =
        (vec![9u8; cells.len()], Forest::new(cells.as_mut_ptr().expose_provenance(), shape));
    // SAFETY: both have that length.
    unsafe {
        flood::flood(
            &Machine::default(),
            forest,
            found.len(),
            found.as_mut_ptr().expose_provenance(),
        )
    }
    .unwrap();
    assert!(found == expected);
    let reached = found.iter().filter(|&&level| level > 0).count();
    assert!((100..3500).contains(&reached), "{reached}");
}
