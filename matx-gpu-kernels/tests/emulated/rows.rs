//! The kernel that holds rows in teams.

use std::sync::atomic::Ordering;

use matx_core::engine::{Assignment, Fusion, Home, Measured, Strided};
use matx_core::reducers::Fold;
use matx_core::stages::Reduced;
use matx_core::views::Layout;
use matx_core::{Op, View, apply};
use matx_gpu_kernels::rows;

use crate::machine::Machine;
use crate::{Shape, address, values};

/// Each item's distance below the greatest of its row, and the sum of those distances, mixed.
fn by_rows(machine: &Machine, x: impl Op<Item = u32, Rank = Shape>) -> Vec<u32> {
    let below = Reduced::all(x, Fold(0, u32::max)).axis(2).keepdims() - x.expr();
    let tree = below ^ Reduced::all(below.0, Fold(0, u32::wrapping_add)).axis(2).keepdims();
    let (shape, len) = (x.size(), x.size().iter().product::<usize>());
    let mut target = vec![0u128; len.div_ceil(4)];
    let sink = Strided::<u32, _>::new(Layout::packed(address(&mut target), shape, 4), Home::HOST);
    let (assignment, reads) =
        Assignment::fusing(sink, Measured::new(tree.0).unwrap(), (Fusion::Rows, false)).unwrap();
    assert!(reads.fused);
    // SAFETY: every stage is fused, the rows fit the machine, and the layout lies within the vector.
    unsafe {
        rows::assign(machine, &assignment, reads, 0..0).unwrap();
        target.align_to::<u32>().1[..len].to_vec()
    }
}

#[test]
fn teams_of_each_size_reduce_their_rows_even_if_no_two_blocks_run_at_once() {
    for shape in [[3, 5, 3], [1, 9, 64], [1, 2, 1001], [1, 2, 8196], [1, 1, 17_001]] {
        let (values, machine) =
            (values(shape), Machine { more_multiprocessors: 2, ..Machine::default() });
        let expected = values.chunks(shape[2]).flat_map(|row| {
            let greatest = *row.iter().max().unwrap();
            let sum: u32 = row.iter().map(|x| greatest - x).sum();
            row.iter().map(move |x| (greatest - x) ^ sum)
        });
        let found = by_rows(&machine, View::from_slice(shape, &values).unwrap());
        assert!(found.into_iter().eq(expected), "{shape:?}");
        assert_eq!(machine.panics.into_inner(), 0);
    }
}

#[test]
fn a_thread_that_exits_leaves_its_team_no_hang() {
    let (shape, machine) =
        ([1, 1, 9000], Machine { more_multiprocessors: 2, ..Machine::default() });
    let values = values(shape);
    let exits = |x| if x == 5 { std::panic::resume_unwind(Box::new(())) } else { 0 };
    by_rows(&machine, apply(exits, View::from_slice(shape, &values).unwrap()).0);
    assert!(machine.panics.load(Ordering::Relaxed) > 0);
}
