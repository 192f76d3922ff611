//! The kernels' logic, with no GPU: each runs on host threads and is compared with a plain loop.

mod machine;
mod order;
mod rows;
mod windows;

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use machine::Machine;
use matx_core::engine::{Assignment, Home, Measured, Partition, Source, Strided};
use matx_core::reducers::{ArgExtreme, Fold, Reducer, Sum};
use matx_core::shape::{ravel, unravel};
use matx_core::views::Layout;
use matx_core::{Elementwise as _, Op, Rank, View, Views, apply, s};
use matx_gpu_kernels::assign::AssignKernel;
use matx_gpu_kernels::compact::Marks;
use matx_gpu_kernels::flags::Flags;
use matx_gpu_kernels::grid::{Grid, filled};
use matx_gpu_kernels::{reduce, scan, search};

type Shape = [usize; 3];

fn values(shape: Shape) -> Vec<u32> {
    (0..shape.iter().product::<usize>() as u32)
        .map(|k| k.wrapping_mul(2_654_435_761) >> 22)
        .collect()
}

fn address<T>(memory: &mut [T]) -> usize {
    memory.as_mut_ptr().expose_provenance()
}

fn reduced<O: Op<Rank = Shape>, F: Reducer<O::Item, Output: Default>>(
    machine: &Machine,
    op: O,
    reducer: F,
    mask: [bool; 3],
) -> Vec<F::Output> {
    let input = Partition::new(Measured::new(op).unwrap(), mask).unwrap().0;
    let mut results = vec![F::Output::default(); input.outputs()];
    // SAFETY: the vector has room for the results.
    unsafe {
        let (address, len) = (address(&mut results), results.len());
        reduce::reduce::<Shape, _, _, _>(
            machine,
            &input,
            reducer,
            (address, filled::<F::Output>(address, len)),
        )
        .unwrap()
    };
    results
}

#[test]
fn reductions_of_each_layout() {
    let machine = Machine::default();
    for (shape, mask) in [
        ([1, 1, 70_003], [true; 3]),
        ([3, 5, 264], [true, false, true]),
        ([7, 3, 67], [false, false, true]),
        ([2, 700, 72], [false, true, false]),
        ([1, 9000, 3], [true, true, false]),
        ([2, 4201, 8], [false, true, false]),
        ([5, 301, 3], [false, false, true]),
        ([3, 1, 1], [false; 3]),
        ([1, 1, 7], [true; 3]),
        ([1, 2, 38], [true, false, false]),
        ([4, 0, 8], [false, true, false]),
    ] {
        let values = values(shape);
        let part = |kind| Shape::from_fn(|k| if mask[k] == kind { shape[k] } else { 1 });
        let mut groups = vec![Vec::new(); part(false).iter().product()];
        for (k, &value) in values.iter().enumerate() {
            groups[ravel(
                Shape::from_fn(|axis| unravel(k, shape)[axis] % part(false)[axis]),
                part(false),
            )]
            .push(value);
        }
        let view = View::from_slice(shape, &values).unwrap();
        let sums: Vec<u64> =
            groups.iter().map(|items| items.iter().map(|&x| u64::from(x)).sum()).collect();
        assert_eq!(reduced(&machine, view, Sum, mask), sums, "{shape:?}");
        let first_greatest = |items: &Vec<u32>| {
            (0..items.len()).rev().max_by_key(|&k| items[k]).map_or(-1, |k| k as i64)
        };
        assert_eq!(
            reduced(&machine, view, ArgExtreme::<true>, mask),
            groups.iter().map(first_greatest).collect::<Vec<_>>(),
            "{shape:?}"
        );
    }
    assert!(machine.launches.into_inner() > 16, "some need a second pass");
    assert_eq!(machine.panics.into_inner(), 0);
}

#[test]
fn scans_keep_their_order() {
    let compose =
        |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)];
    // Long lines take several blocks. A block whose predecessors have not run must do their work.
    for (shape, axis, is_in_order) in [
        ([1, 2, 1500], 2, false),
        ([1, 1100, 3], 1, false),
        ([9, 4, 20], 2, false),
        ([3, 1, 5], 1, false),
        ([1, 1, 20_000], 2, false),
        ([1, 1, 20_001], 2, true),
        ([1, 4500, 3], 1, true),
        ([1, 600, 40], 1, false),
    ] {
        let items: Vec<_> = values(shape).into_iter().map(|x| [x | 1, x]).collect();
        let (mut expected, mut found, stride) =
            (items.clone(), items.clone(), shape[axis + 1..].iter().product::<usize>());
        for k in (0..items.len()).filter(|&k| unravel(k, shape)[axis] > 0) {
            expected[k] = compose(expected[k - stride], items[k]);
        }
        let input = Partition::new(
            Measured::new(View::from_slice(shape, &items).unwrap()).unwrap(),
            [0, 1, 2].map(|k| k == axis),
        )
        .unwrap()
        .0;
        let machine = Machine { is_in_order, ..Machine::default() };
        // SAFETY: the vector has room for the results.
        unsafe {
            scan::scan(&machine, &input, Fold([1, 0], compose), address(&mut found)).unwrap()
        };
        assert!(found == expected, "{shape:?}");
    }
}

/// The first true position, the number of them, and the first `capacity` of them.
fn searched(
    machine: &Machine,
    mask: impl Op<Item = bool>,
    capacity: usize,
) -> (Option<usize>, usize, Vec<usize>) {
    let mask = Measured::new(mask).unwrap();
    let (flags, listed) = (
        Flags::new(Source::to(mask, mask.shape()).unwrap().0),
        Mutex::new(vec![usize::MAX; capacity]),
    );
    let (mut best, mut found, mut total) = ([0u64], [false], [0usize]);
    // SAFETY: the addresses are of these locals.
    unsafe {
        search::search(machine, flags, address(&mut best), address(&mut found)).unwrap();
        let marks = Marks::new(machine, flags, address(&mut total)).unwrap();
        marks
            .emit(machine, capacity, |k, position| listed.lock().unwrap()[k] = position, 0..0)
            .unwrap();
    }
    let listed =
        listed.into_inner().unwrap().into_iter().filter(|&position| position != usize::MAX);
    (found[0].then_some(!best[0] as usize), total[0], listed.collect())
}

#[test]
fn searches_and_compactions_list_positions_in_order() {
    let (shape, values) = ([1, 333, 120], values([1, 333, 120]));
    for (width, least, capacity) in
        [(120, 900, 40_000), (77, 0, 20_000), (120, 1023, 9), (8, 1024, 5)]
    {
        let view = View::from_slice(shape, &values).unwrap().slice(s![.., .., ..width]).unwrap();
        let expected: Vec<_> =
            (0..333 * width).filter(|k| values[k / width * 120 + k % width] >= least).collect();
        let (first, count, listed) = searched(&Machine::default(), view.ge(least).0, capacity);
        assert_eq!((first, count), (expected.first().copied(), expected.len()));
        assert!(listed == expected[..count.min(capacity)], "width {width}");
    }
}

#[test]
fn threads_that_exit_leave_no_hang_and_no_stray_value() {
    let values = values([1, 1, 20_000]);
    let view = View::from_slice([1, 1, 20_000], &values).unwrap();
    let risky = apply(|x| if x == 5 { std::panic::resume_unwind(Box::new(())) } else { x }, view);
    for (zeroes_first, greatest) in [(true, 1023), (false, 0)] {
        let machine = Machine { zeroes_first, ..Machine::default() };
        assert_eq!(reduced(&machine, risky.0, Fold(0, u32::max), [true; 3]), [greatest]);
        let (_, _, listed) = searched(&machine, risky.gt(1022).0, 100);
        assert!(listed.iter().all(|&position| position < 20_000));
        assert!(machine.panics.load(Ordering::Relaxed) > 0);
    }
}

#[test]
fn assignments_cover_each_element_on_both_paths() {
    for (shape, pitch, is_wide) in [
        ([1, 1, 5003], 5003, true),
        ([1, 70, 262], 264, true),
        ([3, 5, 7], 9, false),
        ([1, 300, 260], 260, true),
    ] {
        let values = values(shape);
        let source = View::from_slice([shape[2], shape[1], shape[0]], &values).unwrap().t();
        let mut target = vec![[u128::MAX]; (shape[0] * shape[1] * pitch).div_ceil(4)];
        let layout =
            Layout { shape, ..Layout::packed(address(&mut target), shape.with(2, pitch), 4) };
        let (assignment, reads) = Assignment::bind(
            Strided::<u32, _>::new(layout, Home::HOST),
            Measured::new(source).unwrap(),
        )
        .unwrap();
        assert_eq!(
            AssignKernel::<_, _, true>::new(&assignment, reads).is_some(),
            is_wide,
            "{shape:?}"
        );
        // SAFETY: the layout lies within the vector.
        let written = unsafe {
            match AssignKernel::<_, _, true>::new(&assignment, reads) {
                Some(wide) => Machine::default().launch(&wide, wide.blocks(), 0..0).unwrap(),
                None => AssignKernel::<_, _, false>::new(&assignment, reads).into_iter().for_each(
                    |strided| {
                        Machine::default().launch(&strided, strided.blocks(), 0..0).unwrap();
                    },
                ),
            }
            &target.align_to::<u32>().1[..shape[0] * shape[1] * pitch]
        };
        let expected = (0..written.len())
            .map(|k| source.get(unravel(k, shape.with(2, pitch))).unwrap_or(u32::MAX));
        assert!(written.iter().copied().eq(expected), "{shape:?}");
    }
}
