//! `yuyv_to_rgb` and `image_warp`.

use std::fs;

use image::{DynamicImage, Rgba, RgbaImage};

use crate::Folder;

const FRAME: [u8; 16] = [16, 128, 235, 128, 81, 90, 81, 240, 63, 102, 63, 240, 100, 128, 100, 130];

fn rgb(folder: &Folder) -> Vec<[u8; 3]> {
    image::open(folder.path("rgb.png")).unwrap().into_rgb8().pixels().map(|pixel| pixel.0).collect()
}

#[test]
fn with_no_input_each_makes_a_test_picture() {
    let folder = Folder::new();
    for (name, file, size) in
        [("yuyv_to_rgb", "rgb.png", (1280, 720)), ("image_warp", "warped.png", (640, 480))]
    {
        assert!(folder.succeeds(name).contains(" ms"));
        assert_eq!(image::image_dimensions(folder.path(file)).unwrap(), size);
    }
}

#[test]
fn yuyv_follows_the_range_the_matrix_and_the_pitch() {
    let folder = Folder::new();
    fs::write(folder.path("packed"), FRAME).unwrap();
    fs::write(folder.path("padded"), [&FRAME[..8], &[0xff; 7], &FRAME[8..], &[0xff; 7]].concat())
        .unwrap();
    folder.succeeds("yuyv_to_rgb packed --size 4x2");
    let packed = rgb(&folder);
    assert_eq!(packed[..3], [[0; 3], [255; 3], [254, 0, 0]]);
    folder.succeeds("yuyv_to_rgb padded --size 4x2 --pitch 15");
    assert_eq!(rgb(&folder), packed);
    folder.succeeds("yuyv_to_rgb packed --size 4x2 --matrix 709");
    assert_eq!(rgb(&folder)[4], [255, 1, 0]);
    folder.succeeds("yuyv_to_rgb packed --size 4x2 --range full");
    assert_eq!(rgb(&folder)[7], [103, 99, 100]);
}

#[test]
fn yuyv_streams_frames_through_pipes() {
    let (folder, line) = (Folder::new(), "yuyv_to_rgb - --size 2x1 -o -");
    let output = folder.run(line, &FRAME[..8].repeat(500));
    assert_eq!(output.stdout, [0, 0, 0, 255, 255, 255, 254, 0, 0, 254, 0, 0].repeat(500));
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("1000 frames")
    );

    let output = folder.run(line, &FRAME[..7]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 6));
    assert!(String::from_utf8_lossy(&output.stderr).contains("7 bytes"));
}

#[test]
fn yuyv_refuses_bad_input() {
    let folder = Folder::new();
    fs::write(folder.path("frame"), FRAME).unwrap();
    folder.fails("yuyv_to_rgb missing --size 4x2", &["cannot open missing"]);
    folder.fails("yuyv_to_rgb frame --size 3x2", &["even width", "3x2"]);
    folder.fails("yuyv_to_rgb frame --size 6x1", &["truncated", "16 bytes", "has 12"]);
    folder.fails("yuyv_to_rgb frame --size 4000000000x4000000000", &["16 bytes"]);
    folder.fails("yuyv_to_rgb --size 40000x40000", &["8000000000 bytes"]);
    folder.fails("yuyv_to_rgb - --size 40000x40000", &["8000000000 bytes"]);
    folder.fails("yuyv_to_rgb - --size 4x2", &["0 bytes"]);
    folder.fails("yuyv_to_rgb frame --size 4x2 --pitch 7", &["pitch of 7"]);
    folder.fails("yuyv_to_rgb frame --size 4x2 -o nowhere/out.png", &["cannot write"]);
    folder.fails("yuyv_to_rgb frame", &["--size"]);
}

fn noise(width: u32, height: u32) -> DynamicImage {
    let mut rng = fastrand::Rng::with_seed(3);
    RgbaImage::from_fn(width, height, |_, _| Rgba(rng.u32(..).to_le_bytes())).into()
}

#[test]
fn a_quarter_turn_is_exact_and_keeps_the_channels() {
    let (folder, square) = (Folder::new(), noise(33, 33));
    let kinds =
        [square.to_luma8().into(), square.to_rgb8().into(), square.to_luma16().into(), square];
    for (picture, options) in
        kinds.iter().zip(["", "--filter cubic", "--filter nearest --texture", "--texture"])
    {
        picture.save(folder.path("in.png")).unwrap();
        folder.succeeds(&format!("image_warp in.png --rotate -90 {options}"));
        assert!(image::open(folder.path("warped.png")).unwrap() == picture.rotate90(), "{options}");
    }
}

#[test]
fn a_shift_shows_each_border() {
    let folder = Folder::new();
    image::GrayImage::from_raw(4, 1, vec![10, 20, 30, 40])
        .unwrap()
        .save(folder.path("in.png"))
        .unwrap();
    for (border, start) in
        [("constant", [0, 0]), ("clamp", [10, 10]), ("wrap", [30, 40]), ("reflect", [20, 10])]
    {
        for texture in ["", "--texture"] {
            folder.succeeds(&format!(
                "image_warp in.png --homography -1,0,-2,0,-1,0,0,0,-1 --border {border} {texture}"
            ));
            assert_eq!(
                image::open(folder.path("warped.png")).unwrap().as_bytes(),
                [start, [10, 20]].concat()
            );
        }
    }
}

#[test]
fn image_warp_refuses_bad_input() {
    let folder = Folder::new();
    for name in ["in.png", "in.jpg"] {
        noise(64, 48).to_rgb8().save(folder.path(name)).unwrap();
        let bytes = fs::read(folder.path(name)).unwrap();
        // The content tells the format, not the name.
        fs::write(folder.path("whole.png"), &bytes).unwrap();
        folder.succeeds("image_warp whole.png -o out.png");
        fs::write(folder.path("cut"), &bytes[..bytes.len() * 2 / 3]).unwrap();
        folder.fails("image_warp cut", &["cannot read cut", "truncated"]);
    }
    // A JPEG's header has no checksum to mend.
    let mut huge = fs::read(folder.path("in.jpg")).unwrap();
    let size = huge.windows(4).position(|bytes| bytes == [0, 48, 0, 64]).unwrap();
    huge[size..size + 4].copy_from_slice(&[0x3f, 0xff, 0x3f, 0xff]);
    fs::write(folder.path("huge"), huge).unwrap();
    folder.fails("image_warp huge", &["16383x16383", "805208067 bytes"]);
    folder.fails("image_warp missing.png", &["cannot read missing.png"]);
    folder.fails("image_warp in.png --homography 1,2,3,2,4,6,0,0,1", &["singular"]);
    folder.fails("image_warp in.png --homography 1,2,3", &["9 numbers"]);
    folder.fails("image_warp in.png --rotate nan", &["not finite"]);
    folder.fails("image_warp in.png -o out.xyz", &["cannot write out.xyz"]);
}
