//! `camera` and `heat`.

use image::{GrayImage, RgbImage};

use crate::Folder;

#[test]
fn camera_develops_its_own_frame_in_four_passes() {
    let folder = Folder::new();
    let printed = folder.succeeds("camera");
    assert_eq!(
        printed
            .lines()
            .filter(|line| line.contains("window") || line.contains("averaging"))
            .count(),
        4,
        "{printed}"
    );
    let picture = image::open(folder.path("camera.png")).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (1280, 720));
    // The second bar is yellow, and the sixth red.
    for (x, colour) in [(240, [208, 208, 24]), (880, [208, 24, 24])] {
        let found = picture[(x, 40)].0;
        assert!((0..3).all(|k| found[k].abs_diff(colour[k]) < 10), "{found:?}");
    }
}

#[test]
fn camera_follows_the_pattern_and_refuses_bad_input() {
    let folder = Folder::new();
    GrayImage::from_fn(12, 8, |x, y| [[20, 100, 100, 60][(y % 2 * 2 + x % 2) as usize]].into())
        .save(folder.path("raw.png"))
        .unwrap();
    folder.succeeds("camera raw.png --pattern bggr --red 2 --blue 1.5 --size 5x2");
    assert_eq!(
        image::open(folder.path("camera.png")).unwrap().into_rgb8(),
        RgbImage::from_pixel(5, 2, [120, 100, 30].into())
    );
    folder.fails("camera camera.png -o no.png", &["grey"]);
    folder.fails("camera raw.png --red 0 -o no.png", &["gain", "0"]);
    folder.fails("camera raw.png --k1 NaN -o no.png", &["NaN"]);
    folder.fails("camera raw.png --size 90000x90000 -o no.png", &["90000x90000"]);
}

#[test]
fn heat_spreads_and_is_kept() {
    let folder = Folder::new();
    let printed = folder.succeeds("heat --size 50x50 --steps 123");
    assert!(
        printed.contains("123 steps") && printed.contains("from 0.1600 to 0.1600"),
        "{printed}"
    );
    GrayImage::from_fn(3, 1, |x, _| [if x == 0 { 255 } else { 0 }].into())
        .save(folder.path("start.png"))
        .unwrap();
    folder.succeeds("heat start.png --steps 1");
    let picture = image::open(folder.path("heat.png")).unwrap().into_rgb8();
    assert_eq!(picture.into_raw(), [255, 255, 102, 153, 0, 0, 0, 0, 0]);
}
