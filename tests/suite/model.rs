//! Arrays as plain vectors, and random views with the arrays that they should equal.

use fastrand::Rng;
use matx::prelude::*;
use matx::{Operand, Rank, shape};

use crate::support::{assert_same, mix, table, tensor};

/// An array that every operation copies.
#[derive(Clone, Debug)]
pub struct Model<R = [usize; 3]> {
    pub shape: R,
    pub values: Vec<u32>,
}

impl<R: Rank> Model<R> {
    pub fn new(shape: R, f: impl FnMut(R) -> u32) -> Self {
        Model { shape, values: table(shape, f) }
    }

    pub fn at(&self, index: R) -> u32 {
        assert!((0..R::N).all(|k| index[k] < self.shape[k]));
        self.values[shape::ravel(index, self.shape)]
    }

    /// The array of this shape that reads this one at `from(index)`.
    pub fn read<Q: Rank>(&self, shape: Q, from: impl Fn(Q) -> R) -> Model<Q> {
        Model::new(shape, |index| self.at(from(index)))
    }

    /// Fails unless `found` has this shape and these values.
    #[track_caller]
    pub fn check(&self, found: impl Operand<Item = u32, Shape = R>, seed: u64) {
        let found = found.to_tensor().unwrap();
        assert_eq!(found.shape(), self.shape, "seed {seed}");
        assert_same(&found.to_vec().unwrap(), &self.values, (seed, self.shape));
    }
}

/// A step that keeps rank 3, and in which no two indices share an element.
#[derive(Clone, Copy, Debug)]
pub struct Rearrangement {
    order: [usize; 3],
    flipped: usize,
    /// A start, a length and a step for each axis.
    parts: [(usize, usize, usize); 3],
}

impl Rearrangement {
    pub fn random(rng: &mut Rng, shape: [usize; 3]) -> Self {
        let mut order = [0, 1, 2];
        if rng.u8(..3) == 0 {
            rng.shuffle(&mut order);
        }
        let parts = order.map(|k| match rng.u8(..3) {
            0 => {
                let (start, step) =
                    (rng.usize(..=shape[k] / 3), rng.usize(1..=3).min(rng.usize(1..=3)));
                (start, (shape[k] - start).div_ceil(step).saturating_sub(rng.usize(..2)), step)
            }
            _ => (0, shape[k], 1),
        });
        Rearrangement { order, flipped: rng.usize(..3), parts }
    }

    pub fn of<V>(
        self,
        view: V,
        flips: bool,
    ) -> <<V::View<[usize; 3]> as Views>::View<[usize; 3]> as Views>::View<[usize; 3]>
    where
        V: Views<
                Rank = [usize; 3],
                View<[usize; 3]>: Views<
                    Rank = [usize; 3],
                    View<[usize; 3]>: Views<Rank = [usize; 3]>,
                >,
            >,
    {
        let [a, b, c] = self.parts.map(|(start, len, step)| (start..start + len * step, step));
        let part = view.permute(self.order).unwrap().slice(s![a.0;a.1, b.0;b.1, c.0;c.1]).unwrap();
        let [a, b, c] = [0, 1, 2].map(|k| if flips && k == self.flipped { -1 } else { 1 });
        part.slice(s![..;a, ..;b, ..;c]).unwrap()
    }

    pub fn of_model(self, model: &Model, flips: bool) -> Model {
        model.read(self.parts.map(|part| part.1), |index| {
            let mut from = [0; 3];
            for (k, (start, len, step)) in self.parts.into_iter().enumerate() {
                let at = if flips && k == self.flipped { len - 1 - index[k] } else { index[k] };
                from[self.order[k]] = start + at * step;
            }
            from
        })
    }
}

/// Calls `check` with a view and its model for each seed. The views may be empty, odd, misaligned,
/// reversed, transposed, overlapping or broadcast, and some are packed and large.
pub fn for_random_views(seeds: u64, mut check: impl FnMut(View<u32, 3>, &Model, &mut Rng, u64)) {
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let mut shape = [0; 3].map(|_| rng.choice([1, 2, 3, 4, 5, 8, 17]).unwrap());
        shape[rng.usize(..3).max(rng.usize(..3))] =
            rng.choice([0, 7, 32, 64, 100, 259, 1024]).unwrap();
        let (source, mut model) = (tensor(shape, mix), Model::new(shape, mix));
        let mut view = source.view();
        for _ in 0..rng.usize(..4) {
            let (axis, len) = (rng.usize(..3), model.shape);
            (view, model) = match rng.u8(..6) {
                0 if len.contains(&1) => {
                    let wider = len.map(|len| if len == 1 { 4 } else { len });
                    (
                        view.broadcast_to(wider).unwrap(),
                        model.read(wider, |at| Rank::from_fn(|k| at[k] % len[k])),
                    )
                }
                1 if len[0] > 0 && axis > 0 && len[axis] > 3 => {
                    let windows = view.windows(axis, 4, 3).unwrap().slice(s![0]).unwrap();
                    let from =
                        |[j, k, w]: [usize; 3]| [0, j, k].with(axis, 3 * [0, j, k][axis] + w);
                    let starts = len.with(axis, (len[axis] - 4) / 3 + 1);
                    (windows, model.read([starts[1], starts[2], 4], from))
                }
                2 if rng.bool() => {
                    let diagonal = view.diagonal(1).unwrap().unsqueeze(1).unwrap();
                    let shape = [len[0], 1, len[1].min(len[2].saturating_sub(1))];
                    (diagonal, model.read(shape, |[i, _, k]| [i, k, k + 1]))
                }
                _ => {
                    let (step, flips) = (Rearrangement::random(&mut rng, len), rng.bool());
                    (step.of(view, flips), step.of_model(&model, flips))
                }
            };
        }
        check(view, &model, &mut rng, seed);
    }
}
