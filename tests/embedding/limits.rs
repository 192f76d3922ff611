//! Processes with little memory, with a limit on files, or that fork.

#![cfg(target_os = "linux")]

use std::io::Write;

use matx::Pinned;
use matx::prelude::*;

use crate::process::alone;
use crate::support::{Result, assert_error};

/// A driver reserves more addresses than any limit here allows.
const ON_CPU: &[(&str, &str)] = &[("MATX_DEVICE", "cpu"), ("RAYON_NUM_THREADS", "2")];

fn limit(resource: libc::__rlimit_resource_t, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the pointer is to a local.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

#[test]
fn too_little_memory_is_an_error_with_the_size() -> Result {
    let body = || {
        limit(libc::RLIMIT_AS, 3 << 30);
        let everywhere = matx::full([1 << 20, 1 << 20], 1u8);
        assert_error(everywhere.nonzero(), &["out of memory", "137438953472 bytes"]);
        assert_error(everywhere.select(true), &["137438953472 bytes"]);
        assert_error(everywhere.cumsum(0).to_tensor(), &["8796093022208 bytes"]);

        let picture = Tensor::<u8, 2>::zeros([40_000, 40_000])?;
        assert_error(
            matx::interop::image::to_image::<image::Luma<u8>>(&picture),
            &["1600000000 bytes"],
        );
        assert_error(picture.to_vec(), &["1600000000 bytes"]);
        assert_error(Pinned::<u8>::zeros(picture.device(), picture.len()), &["1600000000 bytes"]);

        // The file has holes. In Fortran order it needs room twice, which the tensor leaves no longer.
        let mut file = tempfile::NamedTempFile::new()?;
        let header = "{'descr': '|u1', 'fortran_order': True, 'shape': (30000, 30000)}";
        file.write_all(
            &[b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat(),
        )?;
        file.as_file().set_len(1_000_000_000)?;
        assert_error(Tensor::<u8, 2>::load_npy(&file), &["900000000 bytes"]);
        Ok(())
    };
    alone(ON_CPU, body).map(drop)
}

#[test]
fn a_save_that_meets_a_limit_leaves_the_old_file() -> Result {
    let body = || {
        let folder = tempfile::tempdir()?;
        let (path, large) = (folder.path().join("a.npy"), Tensor::<u8, 1>::zeros([100_000])?);
        Tensor::from_vec([2], vec![1u8, 2])?.save_npy(&path)?;
        limit(libc::RLIMIT_FSIZE, 8192);
        // SAFETY: the signal is only ignored, so that writing fails instead.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        assert_error(large.save_npy(&path), &["cannot write", "too large"]);
        assert_eq!(
            (Tensor::<u8, 1>::load_npy(&path)?.to_vec()?, folder.path().read_dir()?.count()),
            (vec![1, 2], 1)
        );
        Ok(())
    };
    alone(&[], body).map(drop)
}

/// Has a forked child call `work`. One that hangs is ended by an alarm.
fn in_a_fork(work: impl FnOnce() -> Result) {
    // SAFETY: the child never returns from here.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work().unwrap()));
            libc::exit(worked.is_err().into());
        }
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}

#[test]
fn a_forked_child_finishes_its_cpu_work() -> Result {
    let body = || {
        let (len, total) = (4_000_000, 7_999_998_000_000i64);
        let ramp = Tensor::from_vec_on(&Device::cpu(), [len], (0..len as i64).collect())?;
        let work = || {
            assert_eq!((ramp.sum().item()?, ramp.cumsum(0).to_vec()?[len - 1]), (total, total));
            assert_eq!((&ramp % 2).nonzero()?.shape(), [1, len / 2]);
            Ok(())
        };
        work()?;
        in_a_fork(|| work().map(|()| in_a_fork(work)));
        work()
    };
    alone(&[], body).map(drop)
}

#[test]
#[ignore = "needs a GPU"]
fn a_forked_child_gets_an_error_from_a_gpu() -> Result {
    let body = || {
        let (a, words) = (Tensor::from_vec([2], vec![1, 2])?, ["forked"]);
        let mut inherited = Some(((&a + 1).to_tensor()?, Pinned::<i32>::zeros(a.device(), 2)?));
        in_a_fork(|| {
            let (mut b, pinned) = inherited.take().unwrap();
            assert_error(b.assign(&a + 1).run(), &words);
            assert_error(a.to_vec(), &words);
            assert_error(pinned.as_slice(), &words);
            assert_error(Tensor::<u8, 1>::zeros([1]), &words);
            assert_error(Device::cuda(0), &words);
            Ok(())
        });
        assert_eq!(inherited.unwrap().0.to_vec()?, [2, 3]);
        Ok(())
    };
    alone(&[("MATX_DEVICE", "cuda")], body).map(drop)
}
