//! A separable window of up to 5×5, whose folds a GPU's thread does both of in its registers.

use core::hint::select_unpredictable as pick;
use core::mem::MaybeUninit;

use super::{Fold, Folds, Form, Neighbourhood, Plain, Taps, inlined};
use crate::engine::{Lanes, Mode, fixed};
use crate::repeat;

/// The side of the square that holds the window.
const SIDE: usize = 5;

/// [`Folds`] within a square whose middle is their anchor. A kernel is tailored to which taps count.
#[derive(Clone, Copy)]
pub struct Small<F: Folds> {
    folds: F,
    /// For the rows and for the columns, a bit for each that counts.
    counted: [usize; 2],
    weights: [[F::Weight; SIDE]; 2],
}

impl<F: Folds> Small<F> {
    /// The folds with this anchor, if they fit.
    pub(super) fn new(folds: F, anchor: [usize; 2]) -> Option<Plain<Self>> {
        let size = folds.size();
        if (0..2).any(|k| anchor[k].max(size[k] - 1 - anchor[k]) > SIDE / 2) {
            return None;
        }
        let weight = |k: usize, at: usize| {
            folds.weight(k == 1, (at + anchor[k]).saturating_sub(SIDE / 2).min(size[k] - 1))
        };
        let weights = [0, 1].map(|k| core::array::from_fn(|at| weight(k, at)));
        let counted = [0, 1].map(|k| ((1 << size[k]) - 1) << (SIDE / 2 - anchor[k]));
        Some(Plain(Small { folds, counted, weights }))
    }

    /// The fold along an axis, whose `counted` bits are these.
    #[inline(always)]
    fn fold(&self, axis: usize, counted: u32, tap: impl Fn(usize) -> F::Mid) -> F::Mid {
        let mut so_far = F::FoldOnGpu::empty();
        repeat!(SIDE, |k| {
            let (weight, tap) = (self.weights[axis % 2][k % SIDE], tap(k));
            let starts = counted & !u32::MAX.wrapping_shl(k as u32) == 0;
            let next =
                pick(starts, F::FoldOnGpu::empty().with(weight, tap), so_far.with(weight, tap));
            so_far = pick(counted.wrapping_shr(k as u32) & 1 == 1, next, so_far);
        });
        so_far.total()
    }
}

impl<F: Folds> Neighbourhood for Small<F> {
    type In = F::In;
    type Out = F::Out;
    const NAME: &'static str = F::NAME;
    /// With narrow elements it is the instructions that take the time, and more rows share more of them.
    const FORM: Form = Form {
        groups: if size_of::<F::In>() < 4 { 8 } else { 4 },
        ..Form::fixed(2, [1, SIDE, SIDE], 1)
    };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        [1, SIDE, SIDE]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<F::In, M>) -> Lanes<F::Out, M> {
        let (rows, columns) = (fixed(self.counted[0]) as u32, fixed(self.counted[1]) as u32);
        let mut across = [const { MaybeUninit::<F::Mid>::uninit() }; 64];
        // SAFETY: each group is a row below the last, so these rows are all within some window. Each fold is
        // written before it is read.
        unsafe {
            let mut fold_across = inlined(
                #[inline(never)]
                |k: usize| {
                    let (row, lane) = (k / M::PACKET, k % M::PACKET);
                    across[k % 64].write(
                        self.fold(1, columns, |column| F::widen(taps.get(lane, [0, row, column]))),
                    );
                },
            );
            repeat!((M::GROUPS + SIDE - 1) * M::PACKET, |k| fold_across(k));
            Lanes::from_fn(|lane| {
                let tap = |row: usize| {
                    across[row.wrapping_mul(M::PACKET).wrapping_add(lane) % 64].assume_init()
                };
                self.folds.finish(self.fold(0, rows, tap))
            })
        }
    }
}
