//! The examples over `.npy` files.

use std::fs::File;

use matx::npy::{self, Npy, Reader};

use crate::Folder;

impl Folder {
    fn save<T: Npy>(&self, name: &str, shape: &[usize], values: &[T]) {
        npy::write(File::create(self.path(name)).unwrap(), shape, values).unwrap();
    }

    /// The shape and the values that a command writes.
    #[track_caller]
    fn result<T: Npy>(&self, line: &str) -> (Vec<usize>, Vec<T>) {
        self.succeeds(&format!("{line} -o out"));
        let reader = Reader::open(self.path("out")).unwrap();
        (reader.shape(), reader.read_vec().unwrap())
    }
}

#[test]
fn nonzero() {
    let folder = Folder::new();
    folder.save("line", &[4], &[1e-50, 0.0, -0.0, f64::NAN]);
    assert_eq!(folder.result("nonzero line"), (vec![1, 2], vec![0i64, 3]));
    folder.save("cube", &[2, 1, 2], &[false, true, true, false]);
    assert_eq!(folder.result("nonzero cube"), (vec![3, 2], vec![0i64, 1, 0, 0, 1, 0]));
    folder.save("short", &[1], &[1i16]);
    folder.fails("nonzero short -o new", &["'<i2'"]);
}

#[test]
fn ragged_to_dense() {
    let folder = Folder::new();
    folder.save("values", &[3, 2], &[1, 2, 3, 4, 5, 6]);
    folder.save("splits", &[3], &[0, 1, 3]);
    let line = "ragged_to_dense values splits --columns 2 --fill -1";
    assert_eq!(folder.result(line), (vec![2, 2, 2], vec![1, 2, -1, -1, 3, 4, 5, 6]));
    folder.fails("ragged_to_dense values splits --columns 2 --fill 0.5 -o new", &["0.5", "'<i4'"]);
    folder.save("splits", &[4], &[0i64, 2, 1, 3]);
    folder.fails(&format!("{line} -o new"), &["row split 2 is 1"]);
}

#[test]
fn reduce() {
    let folder = Folder::new();
    folder.save("in", &[2, 3], &[200u8, 255, 0, 100, 1, 7]);
    assert_eq!(folder.result("reduce sum in"), (vec![], vec![563u64]));
    assert_eq!(folder.result("reduce mean in --axis 0"), (vec![3], vec![150.0, 128.0, 3.5]));
    assert_eq!(folder.result("reduce min in --axis -1"), (vec![2], vec![0u8, 1]));
    assert_eq!(folder.result("reduce argmax in"), (vec![], vec![1i64]));
    folder.fails("reduce max in --axis 2 -o new", &["axis 2", "rank 2"]);
    folder.save::<f32>("empty", &[0], &[]);
    folder.fails("reduce max empty -o new", &["no items"]);
}

#[test]
fn compare() {
    let folder = Folder::new();
    folder.save("a", &[2, 3], &[1.0f32, 2., 3., 4., 5., 6.]);
    folder.save("b", &[2, 3], &[1.0f32, 2., 3., 4., 0., 0.]);
    folder.save("c", &[3, 2], &[1.0f32, 2., 3., 4., 5., 6.]);
    assert!(folder.succeeds("compare a a").ends_with("equal\n"));
    for (other, words) in [("b", "at [1, 1]: 5.0 and 0.0"), ("c", "[2, 3] and [3, 2]")] {
        let output = folder.run(&format!("compare a {other}"), &[]);
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stdout).contains(words),
            "{output:?}"
        );
    }
    folder.fails("compare a missing", &["missing"]);
}

#[test]
fn kmeans() {
    let folder = Folder::new();
    folder.save("points", &[5, 2], &[0, 0, 1000, 500, 2, 0, 1002, 504, 1, 3]);
    let (shape, centres) = folder.result::<f32>("kmeans points -k 2 --labels labels");
    let labels: Vec<i64> = Reader::open(folder.path("labels")).unwrap().read_vec().unwrap();
    let found: Vec<_> = labels.iter().map(|&k| &centres[2 * k as usize..][..2]).collect();
    let (near, far) = ([1.0, 1.0], [1001.0, 502.0]);
    assert_eq!((shape, found), (vec![2, 2], vec![&near[..], &far, &near, &far, &near]));

    // Each of the 16 coordinates of a blob has a variance of 1.
    let printed = folder.succeeds("kmeans -k 3");
    let spread: f32 = printed.split_whitespace().last().unwrap().parse().unwrap();
    assert!(printed.contains("settled") && (spread - 4.0).abs() < 0.02, "{printed}");

    folder.save("same", &[3, 1], &[7.0f32; 3]);
    assert_eq!(folder.result("kmeans same -k 2"), (vec![2, 1], vec![7.0f32; 2]));
    folder.fails("kmeans points -k 6 -o new", &["6 clusters", "5 points"]);
    folder.save("holes", &[2, 1], &[1.0, f64::NAN]);
    folder.fails("kmeans holes -k 1 -o new", &["point 1", "NaN"]);
    folder.save("line", &[2], &[1.0f32, 2.0]);
    folder.fails("kmeans line -k 1 -o new", &["rank"]);
}

#[test]
fn point_cloud() {
    let folder = Folder::new();
    let points = [
        [0.0, 0.0, 0.0, 9.0],
        [0.5, 0.25, 0.0, 9.0],
        [3.0, 1.0, 2.0, 9.0],
        [f64::NAN, 0.0, 0.0, 9.0],
        [-7.0, 0.0, 0.0, 9.0],
    ];
    folder.save("points", &[5, 4], points.as_flattened());
    let printed = folder
        .succeeds("point_cloud points --crop -1,0,0,3,1,2 --voxel 1 --size 40x30 --means means");
    let means: Vec<f32> = Reader::open(folder.path("means")).unwrap().read_vec().unwrap();
    assert_eq!(means, [0.25, 0.125, 0.0, 3.0, 1.0, 2.0], "{printed}");
    let picture = image::open(folder.path("point_cloud.png")).unwrap().into_rgb8();
    let lit = Vec::from_iter(
        picture.enumerate_pixels().filter(|pixel| pixel.2.0 != [0; 3]).map(|pixel| pixel.0 / 40),
    );
    assert_eq!((picture.dimensions(), lit.len(), lit.iter().sum::<u32>()), ((80, 30), 5, 2));

    assert!(folder.succeeds("point_cloud points -o all.png").contains("4 voxels"));
    folder.fails("point_cloud points --voxel 0.0001 -o new.png", &["voxels are over"]);
    folder.fails("point_cloud points --voxel 0 -o new.png", &["voxel of 0"]);
    folder.save("flat", &[1, 2], &[1.0f32, 2.0]);
    folder.fails("point_cloud flat -o new.png", &["[1, 2]"]);
    folder.save("none", &[0, 3], &[0.0f32; 0]);
    folder.fails("point_cloud none -o new.png", &["no point"]);
}
