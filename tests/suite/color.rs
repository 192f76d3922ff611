//! Colour conversion and frame formats.

use matx::imaging::*;
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

const SPACES: [ColorSpace; 4] = [
    ColorSpace { matrix: Matrix::Bt601, range: Range::Limited },
    ColorSpace { matrix: Matrix::Bt709, range: Range::Limited },
    ColorSpace { matrix: Matrix::Bt601, range: Range::Full },
    ColorSpace { matrix: Matrix::Bt709, range: Range::Full },
];

#[test]
fn known_colours() -> Result {
    let decode =
        |yuv, space| yuv_to_rgb(&row([yuv]), SPACES[space as usize]).to_vec().map(|rgb| rgb[0]);
    assert_eq!((decode([16, 128, 128], 0)?, decode([235, 128, 128], 0)?), ([0; 3], [255; 3]));
    assert_eq!(decode([81, 90, 240], 0)?, [254, 0, 0]);
    assert_eq!(decode([63, 102, 240], 1)?, [255, 1, 0]);
    assert_eq!(decode([100, 128, 130], 2)?, [103, 99, 100]);
    assert_eq!(
        grey_to_rgb(rgb_to_grey(&row([[255, 0, 0], [255; 3]]), Matrix::Bt601)).to_vec()?,
        [[76; 3], [255; 3]]
    );
    Ok(())
}

#[test]
fn every_triple_is_within_half_a_level_of_the_standards() -> Result {
    let triples = matx::from_fn([1 << 24], |[k]| [k as u8, (k >> 8) as u8, (k >> 16) as u8]);
    for space in SPACES {
        let (kr, kb) =
            if space.matrix == Matrix::Bt601 { (0.299, 0.114) } else { (0.2126, 0.0722) };
        let (black, luma, chroma) =
            if space.range == Range::Limited { (16., 219., 224.) } else { (0., 255., 255.) };
        let error = move |triple: [u8; 3], rgb: [u8; 3], yuv: [u8; 3]| {
            let [a, b, c] = triple.map(f64::from);
            let (y, u, v) = ((a - black) / luma, (b - 128.0) / chroma, (c - 128.0) / chroma);
            let (red, blue) = (y + 2.0 * (1.0 - kr) * v, y + 2.0 * (1.0 - kb) * u);
            let decoded = [red, (y - kr * red - kb * blue) / (1.0 - kr - kb), blue]
                .map(|level| 255.0 * level);
            let y = (kr * a + (1.0 - kr - kb) * b + kb * c) / 255.0;
            let difference =
                |level: f64, k: f64| 128.0 + chroma * (level / 255.0 - y) / (2.0 - 2.0 * k);
            let encoded = [black + luma * y, difference(c, kb), difference(a, kr)];
            let off = |found: u8, exact: f64| (f64::from(found) - exact.clamp(0.0, 255.0)).abs();
            (0..3).fold(0.0, |worst: f64, k| {
                worst.max(off(rgb[k], decoded[k])).max(off(yuv[k], encoded[k]))
            })
        };
        let worst = apply!(error, triples, yuv_to_rgb(triples, space), rgb_to_yuv(triples, space))
            .max()
            .item()?;
        assert!((0.4..0.501).contains(&worst), "{space:?}: {worst}");
    }
    Ok(())
}

#[test]
fn packed_frames_with_any_pitch() -> Result {
    let (space, byte) = (SPACES[1], |i: usize, k: usize| mix([i, k]) as u8);
    for (height, width, pitch) in
        [(2, 4, 8), (2, 4, 16), (5, 96, 192), (5, 70, 143), (3, 130, 272), (1, 2, 4)]
    {
        let bytes = tensor([height * pitch], |[k]| {
            if k % pitch < 2 * width { byte(k / pitch, k % pitch) } else { 0xff }
        });
        let frame = bytes.view().pitched([height, width], pitch)?;
        let expected = |y: usize| {
            table([height, width], |[i, j]| {
                space.decoder()(
                    [2 * j + y, j / 2 * 4 + 1 - y, j / 2 * 4 + 3 - y].map(|k| byte(i, k)),
                )
            })
        };
        assert_same(&yuyv_to_rgb(frame, space)?.to_vec()?, &expected(0), (width, pitch));
        assert_same(&uyvy_to_rgb(frame, space)?.to_vec()?, &expected(1), (width, pitch));
        assert_same(&yuyv_to_rgb(frame, space)?.t().t().to_vec()?, &expected(0), (width, pitch));
    }
    assert_error(yuyv_to_rgb(&Tensor::zeros([2, 5])?, space), &["even width", "5x2"]);
    Ok(())
}

#[test]
fn planar_frames_with_a_pitch_for_each_plane() -> Result {
    let (space, byte) = (SPACES[0], |plane: usize, [i, j]: [usize; 2]| mix([plane, i, j]) as u8);
    let [y, u, v] = [0, 1, 2].map(|plane| tensor([7, 80 + 16 * plane], |at| byte(plane, at)));
    let uv = tensor([7, 50], |at| [byte(1, at), byte(2, at)]);
    for (height, width) in [(6usize, 64usize), (7, 69)] {
        let (y, half) =
            (y.slice(s![..height, ..width])?, s![..height.div_ceil(2), ..width.div_ceil(2)]);
        let expected = table([height, width], |[i, j]| {
            space.decoder()([byte(0, [i, j]), byte(1, [i / 2, j / 2]), byte(2, [i / 2, j / 2])])
        });
        assert_same(&nv12_to_rgb(y, uv.slice(half)?, space)?.to_vec()?, &expected, "nv12");
        assert_same(
            &i420_to_rgb(y, u.slice(half)?, v.slice(half)?, space)?.to_vec()?,
            &expected,
            "i420",
        );
    }
    assert_error(nv12_to_rgb(&y, &uv, space), &["[7, 80]", "[4, 40]", "[7, 50]"]);
    Ok(())
}

#[test]
fn encoding_takes_the_mean_of_the_pixels_that_share_chroma() -> Result {
    // Levels are multiples of 4, so that their means are whole.
    let (space, pixel) =
        (SPACES[2], |at: [usize; 2]| [0, 8, 16].map(|shift| (mix(at) >> shift) as u8 & !3));
    let mean = |places: &[[usize; 2]]| {
        space.encoder()([0, 1, 2].map(|k| {
            (places.iter().map(|&at| pixel(at)[k] as usize).sum::<usize>() / places.len()) as u8
        }))
    };
    let near = |found: &[u8], expected: &[u8]| {
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1)
    };
    let rgb = tensor([5, 66], pixel);
    let packed =
        table([5, 66], |[i, j]| [mean(&[[i, j]])[0], mean(&[[i, j & !1], [i, j | 1]])[1 + j % 2]]);
    assert!(near(rgb_to_yuyv(&rgb, space)?.to_vec()?.as_flattened(), packed.as_flattened()));
    let swapped: Vec<_> = packed.iter().flat_map(|&[y, c]| [c, y]).collect();
    assert!(near(rgb_to_uyvy(&rgb, space)?.to_vec()?.as_flattened(), &swapped));

    let chroma =
        table([3, 33], |[i, j]| mean(&table([2, 2], |[a, b]| [(2 * i + a).min(4), 2 * j + b])));
    let plane = |k: usize| chroma.iter().map(|yuv| yuv[k]).collect::<Vec<_>>();
    let (y, u, v) = rgb_to_i420(&rgb, space)?;
    assert_eq!(y.to_vec()?, table([5, 66], |at| mean(&[at])[0]));
    assert!(near(&u.to_vec()?, &plane(1)) && near(&v.to_vec()?, &plane(2)));
    Ok(())
}
