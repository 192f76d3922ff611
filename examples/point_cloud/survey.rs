//! The work on the device. Each scatter crops the points as it reads them, and nothing waits.

use matx::prelude::*;

pub type Point = [f32; 3];

/// A box, and cubes that cover it from its low corner. Its third axis points up.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub low: Point,
    pub high: Point,
    /// The side of a cube.
    pub voxel: f32,
    pub shape: [usize; 3],
}

impl Grid {
    /// The voxel of a point, and whether the box has it.
    fn locate(self, point: Point) -> ([u32; 3], bool) {
        let voxel = |k: usize| {
            (((point[k] - self.low[k]) / self.voxel) as u32).min(self.shape[k] as u32 - 1)
        };
        ([0, 1, 2].map(voxel), (0..3).all(|k| (self.low[k]..=self.high[k]).contains(&point[k])))
    }
}

/// The mean of the points in each voxel, or NaN where there are none.
pub fn voxel_means(points: &Tensor<Point, 1>, grid: Grid) -> matx::Result<Tensor<Point, 3>> {
    let mut sums = Tensor::<[f32; 4], 3>::zeros(grid.shape)?;
    sums.scatter_add(
        apply(move |point| grid.locate(point).0, points),
        apply(|[x, y, z]: Point| [x, y, z, 1.0], points),
    )
    .mask(apply(move |point| grid.locate(point).1, points))
    .run()?;
    apply(|[x, y, z, count]: [f32; 4]| [x / count, y / count, z / count], &sums).to_tensor()
}

/// How far the nearest point of the box is at each pixel of a camera that looks down on it from the front, or
/// infinity where there is none.
pub fn depths(
    points: &Tensor<Point, 1>,
    grid: Grid,
    shape: [usize; 2],
) -> matx::Result<Tensor<f32, 2>> {
    let ([height, width], sides) =
        (shape.map(|len| len as f32), grid.shape.map(|len| len as f32 * grid.voxel));
    let size = sides.into_iter().fold(0.0, f32::max);
    let eye = [0, 1, 2].map(|k| grid.low[k] + sides[k] / 2.0 + size * [0.0, -1.0, 0.75][k]);
    let seen = apply(
        move |point: Point| {
            let [x, y, z] = [0, 1, 2].map(|k| point[k] - eye[k]);
            let depth = 0.8 * y - 0.6 * z;
            let (row, column) = (
                height / 2.0 - width * (0.6 * y + 0.8 * z) / depth,
                width / 2.0 + width * x / depth,
            );
            let is_seen = grid.locate(point).1
                && (0.0..height).contains(&row)
                && (0.0..width).contains(&column);
            ([row as u32, column as u32], depth, is_seen)
        },
        points,
    );
    let mut image = matx::full(shape, f32::INFINITY).to_tensor()?;
    image
        .scatter_min(apply(|(pixel, ..)| pixel, seen), apply(|(_, depth, _)| depth, seen))
        .mask(apply(|(.., is_seen)| is_seen, seen))
        .run()?;
    Ok(image)
}
