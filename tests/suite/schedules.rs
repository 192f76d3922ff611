//! Trees with stages against plain loops, under each schedule and on either side of each threshold.

use std::collections::BTreeSet;

use fastrand::Rng;
use matx::prelude::*;
use matx::{Operand, Rank};

use crate::model::{Model, Rearrangement, for_random_views};
use crate::support::{Result, assert_same, mix, table, tensor};

/// A map that loses nothing of either argument.
fn stir(a: u32, b: u32) -> u32 {
    a.rotate_left(7).wrapping_add(b.wrapping_mul(0x9e37_79b9))
}

impl Model {
    /// The reduction along an axis, which is kept.
    fn reduce(&self, axis: usize, f: fn(u32, u32) -> u32) -> Model {
        let line = |at: [usize; 3]| (0..self.shape[axis]).map(move |k| self.at(at.with(axis, k)));
        Model::new(self.shape.with(axis, 1), |at| line(at).fold(0, f))
    }

    /// The same values without an axis of length 1.
    fn squeeze(self, axis: usize) -> Model<[usize; 2]> {
        let shape = [0, 1].map(|k| self.shape[k + usize::from(k >= axis)]);
        Model { shape, values: self.values }
    }

    fn scan(&self, axis: usize) -> Model {
        let (mut sums, stride) = (self.clone(), self.shape[axis + 1..].iter().product::<usize>());
        for k in (0..sums.values.len()).filter(|k| k / stride % self.shape[axis] > 0) {
            sums.values[k] = sums.values[k].wrapping_add(sums.values[k - stride]);
        }
        sums
    }

    /// [`stir`] of the two, broadcast.
    fn stir(&self, other: &Model) -> Model {
        let at = |of: &Model, at: [usize; 3]| of.at(Rank::from_fn(|k| at[k] % of.shape[k]));
        let len = |k: usize| if self.shape[k] == 1 { other.shape[k] } else { self.shape[k] };
        Model::new(Rank::from_fn(len), |index| stir(at(self, index), at(other, index)))
    }
}

/// The schedules that some runs have used.
#[derive(Default)]
struct Seen(BTreeSet<&'static str>);

impl Seen {
    /// Checks the values, and returns the schedule.
    #[track_caller]
    fn check<R: Rank>(
        &mut self,
        found: impl Operand<Item = u32, Shape = R> + Copy,
        expected: &Model<R>,
        seed: u64,
    ) -> &'static str {
        expected.check(found, seed);
        let text = found.describe().unwrap();
        let schedules =
            [("results each of", "shared"), ("temporary", "temporary"), ("  row ", "rows")];
        let schedule = schedules.iter().find(|known| text.contains(known.0));
        let schedule = schedule.map_or("loop", |known| known.1);
        self.0.insert(schedule);
        schedule
    }

    #[track_caller]
    fn assert_has(&self, schedules: &[&str]) {
        assert!(schedules.iter().all(|name| self.0.contains(name)), "only {:?} were used", self.0);
    }

    /// Two reductions in turn, the second of which reads the first, as in a softmax.
    fn in_turn(&mut self, x: View<u32, 3>, model: &Model, [a, b]: [usize; 2], seed: u64) -> &str {
        let once = apply!(stir, x, x.reduce(0, u32::max).axis(a).keepdims());
        let twice = apply!(stir, once, once.reduce(0, u32::wrapping_add).axis(b).keepdims());
        let once = model.stir(&model.reduce(a, u32::max));
        self.check(twice, &once.stir(&once.reduce(b, u32::wrapping_add)), seed)
    }

    /// [`Seen::in_turn`], ending with the second reduction, as in a cross-entropy.
    fn ending_in_rows(
        &mut self,
        x: View<u32, 3>,
        model: &Model,
        [a, b]: [usize; 2],
        seed: u64,
    ) -> &str {
        let once = apply!(stir, x, x.reduce(0, u32::max).axis(a).keepdims());
        let expected = model.stir(&model.reduce(a, u32::max)).reduce(b, u32::wrapping_add);
        self.check(once.reduce(0, u32::wrapping_add).axis(b), &expected.squeeze(b), seed)
    }

    /// A reduction of a broadcast pair, which a map reads, and then another reduction.
    fn nested(
        &mut self,
        [x, y]: [View<u32, 3>; 2],
        models: [&Model; 2],
        a: usize,
        seed: u64,
    ) -> &str {
        let inner = apply!(stir, x, y).reduce(0, u32::wrapping_add).axis(a);
        let expected = models[0].stir(models[1]).reduce(a, u32::wrapping_add);
        let greatest = expected.reduce(if a == 2 { 1 } else { 2 }, u32::max);
        let greatest = Model { shape: [greatest.values.len()], values: greatest.values };
        greatest.check(inner.reduce(0, u32::max).axis(1), seed);
        let mut expected = expected.squeeze(a);
        expected.values.iter_mut().for_each(|value| *value = !*value);
        self.check(!inner, &expected, seed)
    }
}

/// An axis, most often the last.
fn axis(rng: &mut Rng) -> usize {
    rng.usize(..5).min(2)
}

fn packed(shape: [usize; 3]) -> (Tensor<u32, 3>, Model) {
    (tensor(shape, mix), Model::new(shape, mix))
}

#[test]
fn random_reductions_in_turn() {
    let (mut seen, mut ending) = (Seen::default(), Seen::default());
    for_random_views(300, |view, model, rng, seed| {
        seen.in_turn(view, model, [axis(rng), axis(rng)], seed);
        ending.ending_in_rows(view, model, [axis(rng), axis(rng)], seed);
    });
    seen.assert_has(&["rows", "temporary"]);
    ending.assert_has(&["rows", "temporary"]);
}

#[test]
fn random_reductions_of_reductions() {
    let mut seen = Seen::default();
    for_random_views(300, |view, model, rng, seed| {
        let (other, plain) = packed(model.shape.map(|len| match rng.bool() {
            true => 1,
            false if len == 1 => 6,
            false => len,
        }));
        seen.nested([view, other.view()], [model, &plain], axis(rng), seed);
    });
    seen.assert_has(&["loop", "temporary"]);
}

#[test]
fn random_reductions_side_by_side() {
    let mut seen = Seen::default();
    for_random_views(200, |x, model, rng, seed| {
        let a = rng.usize(..3);
        let b = if rng.bool() { a } else { rng.usize(..3) };
        let sums = x.reduce(0, u32::wrapping_add).axis(a).keepdims();
        let found = apply!(stir, apply!(stir, x, sums), x.reduce(0, u32::max).axis(b).keepdims());
        let expected = model.stir(&model.reduce(a, u32::wrapping_add));
        seen.check(found, &expected.stir(&model.reduce(b, u32::max)), seed);
    });
    seen.assert_has(&["rows", "shared", "temporary"]);
}

#[test]
fn random_views_of_scans_and_of_cached_maps() {
    for_random_views(200, |x, model, rng, seed| {
        let (a, b, step) = (axis(rng), axis(rng), Rearrangement::random(rng, model.shape));
        let found = step.of(apply!(stir, x.scan(a, 0, u32::wrapping_add), x), true).cached();
        let expected = step.of_model(&model.scan(a).stir(model), true);
        let found = apply!(stir, found, found.reduce(0, u32::max).axis(b).keepdims());
        expected.stir(&expected.reduce(b, u32::max)).check(found, seed);
    });
}

#[test]
fn rows_on_either_side_of_each_size_of_team() {
    let (mut seen, longest) = (Seen::default(), 1 << 18);
    for edge in [4, 32, 128, 1024, 8192, 3 * 8192, longest] {
        for (rows, width) in [(3, edge - 1), (1, edge), (2, edge + 1), (2, edge + 4)] {
            let (x, model) = packed([1, rows, width]);
            let schedule = seen.in_turn(x.view(), &model, [2, 2], 0).to_owned();
            assert_eq!(seen.ending_in_rows(x.view(), &model, [2, 2], 0), schedule, "{width}");
            // A smaller GPU holds shorter rows.
            assert!(schedule == "rows" || edge == longest, "{width} takes {schedule}");
            assert!(schedule == "temporary" || width <= longest, "{width} takes {schedule}");
        }
    }
    // With many rows, each thread holds more of one.
    for shape in [[7, 1500, 10], [1, 4100, 64], [3, 101, 1000], [1, 70, 4096], [1, 40, 9001]] {
        let (x, model) = packed(shape);
        assert_eq!(seen.in_turn(x.view(), &model, [2, 2], 0), "rows");
        assert_eq!(seen.ending_in_rows(x.view(), &model, [2, 2], 0), "rows");
    }
}

#[test]
fn loops_on_either_side_of_each_limit() {
    let mut seen = Seen::default();
    let mut schedule = |left, right| {
        let ((x, a), (y, b)) = (packed(left), packed(right));
        seen.nested([x.view(), y.view()], [&a, &b], 2, 0).to_owned()
    };
    for (items, expected) in [(15, "loop"), (16, "loop"), (17, "temporary"), (24, "temporary")] {
        assert_eq!(schedule([9, 5, items], [9, 5, items]), expected, "{items}");
    }
    for (items, expected) in [(63, "loop"), (65, "temporary"), (256, "loop"), (520, "temporary")] {
        assert_eq!(schedule([9, 1, items], [1, 5, items]), expected, "{items} of a broadcast");
    }
    // With enough results, a GPU gives each thread several whole.
    for (points, centres, items) in
        [(32_767, 3, 4), (32_768, 32, 3), (32_771, 33, 4), (33_000, 2, 20)]
    {
        assert_eq!(schedule([points, 1, items], [1, centres, items]), "loop");
    }
}

#[test]
fn the_nearest_centre_takes_no_temporary() -> Result {
    for (n, k, d) in [(500, 7, 3), (40_001, 19, 16)] {
        let value = |at| (mix(at) % 16) as f32;
        let (points, centres) =
            (tensor([n, 1, d], value), tensor([1, k, d], |[_, j, c]| value([j, 9, c])));
        let apart = &points - &centres;
        let nearest = (apart * apart).sum().axis(2).argmin().axis(1);
        let distance = |i, j| {
            (0..d).map(|c| (value([i, 0, c]) - value([j, 9, c])).powi(2) as u32).sum::<u32>()
        };
        let expected = table([n], |[i]| (0..k).min_by_key(|&j| distance(i, j)).unwrap() as i64);
        assert_same(&nearest.to_vec()?, &expected, n);
        assert!(!nearest.describe()?.contains("temporary"));
    }
    Ok(())
}

#[test]
fn equal_subtrees_are_shared_and_those_that_only_look_alike_are_not() -> Result {
    // Sharing starts at a size that differs between devices.
    for len in [2047, 2048, (1 << 19) - 1, (1 << 19) + 5] {
        let (x, y) = (tensor([len], mix), tensor([len], |[k]| mix([k, 1])));
        let (views, values) = ([x.view(), y.view(), x.flip(0)?], [x.to_vec()?, y.to_vec()?]);
        let at = |view: usize, k: usize| values[view % 2][if view == 2 { len - 1 - k } else { k }];
        for (other, scalar, salt) in [(0, 3, 5), (1, 3, 5), (2, 3, 5), (0, 4, 5), (0, 3, 6)] {
            let part = |view: usize, scalar: u32, salt: u32| {
                apply!(move |x| stir(x, salt), views[view] ^ scalar)
            };
            let (a, b) = (part(0, 3, 5), part(other, scalar, salt));
            let expected = table([len], |[k]| {
                let (a, b) = (stir(at(0, k) ^ 3, 5), stir(at(other, k) ^ scalar, salt));
                stir(stir(a, b), a & b)
            });
            let found = apply!(stir, apply!(stir, a, b), a & b).to_vec()?;
            assert_same(&found, &expected, (len, other, scalar, salt));
        }
    }
    Ok(())
}

#[test]
fn float_sums_are_accurate_and_repeatable_under_each_schedule() -> Result {
    for (rows, width) in [(300, 16), (40, 4096), (3, 200_000), (1, 3_000_000)] {
        let x = tensor([rows, width], |at| 1000.0 + (mix(at) % 1024) as f32 / 1000.0);
        let (values, sums) = (x.to_vec()?, x.sum().axis(1));
        let by_rows = || (&x * 0.0 + sums.keepdims()).to_tensor()?.slice(s![.., 0])?.to_vec();
        let last = || x.cumsum(1).slice(s![.., -1])?.to_vec();
        for run in [&by_rows as &dyn Fn() -> _, &|| (sums + 0.0).to_vec(), &last] {
            let found = run()?;
            assert_same(&run()?, &found, width);
            for (&found, row) in found.iter().zip(values.chunks(width)) {
                let exact: f64 = row.iter().map(|&x| f64::from(x)).sum();
                assert!(
                    (f64::from(found) / exact - 1.0).abs() < 2e-6,
                    "{width}: {found} for {exact}"
                );
            }
        }
    }
    Ok(())
}
