//! The PTX that expressions compile to. None of this needs a GPU.

use std::process::Command;

use matx::prelude::*;

use crate::support::Result;

/// Checks for 16-byte loads and stores, no calls, and no local memory.
#[track_caller]
fn assert_wide(ptx: &str, loads: usize) {
    let count = |operation: &str| {
        let is_wide = |line: &&str| line.contains(".v4.b32") || line.contains(".v2.b64");
        ptx.lines().filter(|line| line.trim_start().starts_with(operation)).filter(is_wide).count()
    };
    assert!(count("ld.global") >= loads && count("st.global") >= 1, "no wide access in\n{ptx}");
    assert!(!ptx.contains("call") && !ptx.contains(".local"), "a call or local memory in\n{ptx}");
}

#[test]
#[cfg_attr(not(matx_device_code), ignore = "needs `cargo matx`")]
fn contiguous_trees_have_wide_loads_no_calls_and_no_local_memory() -> Result {
    let (b, mut a) = (Tensor::<f32, 2>::zeros([64, 64])?, Tensor::zeros([64, 64])?);
    assert_wide(a.assign(&b * &b + &b * &b - 2.0).ptx()?, 4);
    assert_wide(a.assign(apply!(|x, i, j| x + (i + j) as f32, &b, index(0), index(1))).ptx()?, 1);
    assert_wide(a.assign(apply!(|x| if x > 0.0 { x.sqrt() } else { x.exp() }, &b)).ptx()?, 1);
    assert_wide(a.update(|old, x| old * 0.5 + x, &b).ptx()?, 2);

    let (grey, mut rgb) = (Tensor::<u8, 2>::zeros([64, 64])?, Tensor::zeros([64, 64])?);
    assert_wide(rgb.assign(apply!(|y| [y, y / 2, !y], &grey)).ptx()?, 1);
    let pairs = Tensor::<[u8; 4], 2>::zeros([64, 32])?;
    let pairs = pairs.view();
    let pick = move |i: usize, j: usize| {
        let [y0, u, y1, v] = pairs[[i, j / 2]];
        [if j.is_multiple_of(2) { y0 } else { y1 }, u, v]
    };
    assert_wide(rgb.assign(apply!(pick, index(0), index(1))).ptx()?, 0);
    // A pure gather takes four pixels at a time, which are three words.
    let ptx = rgb.assign(apply_idx(move |[i, j]| pick(i, j))).ptx()?;
    assert!(ptx.matches("st.global.b32").count() >= 3, "no whole words in\n{ptx}");
    assert!(!ptx.contains("call") && !ptx.contains(".local"), "a call or local memory in\n{ptx}");
    Ok(())
}

#[test]
#[cfg_attr(not(matx_device_code), ignore = "needs `cargo matx`")]
fn windows_keep_their_taps_in_registers() -> Result {
    use matx::imaging::{Mirror, gaussian_blur, median_blur};

    let (b, mut a) = (Tensor::<f32, 3>::zeros([1, 64, 64])?, Tensor::zeros([1, 64, 64])?);
    for sigma in [0.5, 3.0] {
        assert_wide(a.assign(gaussian_blur(&b, sigma, Mirror)?).ptx()?, 1);
    }
    assert_wide(a.assign(median_blur(&b, 5)?).ptx()?, 1);
    Ok(())
}

#[test]
#[cfg_attr(not(matx_device_code), ignore = "needs `cargo matx`")]
fn multiplies_and_adds_stay_unfused_and_keep_subnormals() -> Result {
    let (b, mut a) = (Tensor::<f32, 2>::zeros([64, 64])?, Tensor::zeros([64, 64])?);
    let ptx = a.assign(&b * &b + &b * &b - 2.0).ptx()?;
    assert!(ptx.contains("mul.rn.f32") && !ptx.contains("fma") && !ptx.contains(".ftz"), "{ptx}");
    Ok(())
}

#[test]
#[ignore = "needs ptxas and `cargo matx`"]
fn ptxas_accepts_every_kernel_of_this_suite() -> Result {
    use object::{Object, ObjectSection};
    use rayon::prelude::*;

    let program = std::fs::read(std::env::current_exe()?)?;
    let table =
        object::File::parse(&*program)?.section_by_name(matx_abi::SECTION).unwrap().data()?;
    let kernels = matx_abi::decode(table).unwrap();
    assert!(kernels.len() > 100);
    kernels.par_iter().try_for_each(|kernel| {
        assert_eq!(kernel.refusal, "", "{}", kernel.name);
        for variant in &kernel.variants {
            let source = tempfile::NamedTempFile::new()?;
            std::fs::write(&source, variant.ptx)?;
            // Acceptance does not depend on optimising, which takes most of the time.
            let ptxas = Command::new("ptxas")
                .args(["-arch=sm_75", "-O0", "-o", "/dev/null"])
                .arg(source.path())
                .output()?;
            assert!(
                ptxas.status.success(),
                "{}: {}",
                kernel.name,
                String::from_utf8_lossy(&ptxas.stderr)
            );
        }
        Ok(())
    })
}
