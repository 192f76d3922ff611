//! The examples over signals.

use std::f32::consts::TAU;

use hound::{SampleFormat, WavSpec, WavWriter};
use matx::Complex;
use matx::npy::Npy;

use crate::Folder;

fn save<T: Npy>(folder: &Folder, name: &str, shape: &[usize], values: impl Iterator<Item = T>) {
    let mut file = std::fs::File::create(folder.path(name)).unwrap();
    matx::npy::write(&mut file, shape, &Vec::from_iter(values)).unwrap();
}

#[test]
fn radar_finds_what_was_planted() {
    let folder = Folder::new();
    assert!(folder.succeeds("radar").contains("those are the 4 that were planted"));
    assert_eq!(image::image_dimensions(folder.path("radar.png")).unwrap(), (769, 64));

    let echo = |k: usize| {
        Complex::cis(std::f64::consts::TAU * 5.0 * (k / 100) as f64 / 16.0)
            * f64::from(k % 100 == 40)
    };
    save(
        &folder,
        "echoes.npy",
        &[16, 100],
        (0..1600).map(|k| echo(k) + 1e-3 * (k * k % 97) as f64),
    );
    save(&folder, "pulse.npy", &[1], [Complex::<f32>::I].into_iter());
    assert!(folder.succeeds("radar echoes.npy --pulse pulse.npy").contains("range 40, Doppler 5,"));
    folder.fails("radar echoes.npy -o new.png", &["100 samples", "pulse of 256"]);
    folder.fails("radar pulse.npy -o new.png", &["[1, 1, 1]", "three pulses"]);
}

#[test]
fn spectrogram_draws_a_tone_in_its_row_however_it_was_saved() {
    let (folder, tone) = (Folder::new(), |k: usize| Complex::cis(TAU * (k % 8) as f32 / 8.0));
    let brightest = |input: &str| {
        folder.succeeds(&format!("spectrogram {input} --len 64 --hop 32"));
        let picture = image::open(folder.path("spectrogram.png")).unwrap().into_luma8();
        (picture.dimensions(), (0..picture.height()).max_by_key(|&y| picture[(3, y)].0).unwrap())
    };
    for (channels, bits_per_sample) in [(1, 8), (2, 16), (3, 24), (1, 32)] {
        let sample_format =
            if bits_per_sample == 32 { SampleFormat::Float } else { SampleFormat::Int };
        let spec = WavSpec { channels, sample_rate: 8000, bits_per_sample, sample_format };
        let mut wav = WavWriter::create(folder.path("TONE.WAV"), spec).unwrap();
        // The channels of a pair cancel, if they are mixed.
        for sample in (0..640).flat_map(|k| (0..channels).map(move |c| tone(k + 4 * c as usize).re))
        {
            match sample_format {
                SampleFormat::Float => wav.write_sample(sample).unwrap(),
                SampleFormat::Int => wav.write_sample((100.0 * sample) as i32).unwrap(),
            }
        }
        wav.finalize().unwrap();
        assert_eq!(brightest("TONE.WAV"), ((19, 33), 24), "{spec:?}");
    }
    save(&folder, "levels.npy", &[640], (0..640).map(|k| (1e4 * tone(k).re) as i16));
    assert_eq!(brightest("levels.npy"), ((19, 33), 24));
    save(&folder, "iq.npy", &[640], (0..640).map(|k| tone(k).conj()));
    assert_eq!(brightest("iq.npy"), ((19, 64), 39));

    let whole = std::fs::read(folder.path("TONE.WAV")).unwrap();
    std::fs::write(folder.path("cut.wav"), &whole[..1001]).unwrap();
    folder.fails("spectrogram cut.wav -o new.png", &["cut.wav", "truncated"]);
    folder.fails("spectrogram iq.npy -o new.png", &["length of 640", "1024"]);
    folder.fails("spectrogram iq.npy --hop 0 -o new.png", &["hop of 0"]);
    assert!(folder.succeeds("spectrogram").contains("200000 samples"));
}
