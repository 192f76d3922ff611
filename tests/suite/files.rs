//! Saving over what is there already.

#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;

use matx::prelude::*;

use crate::support::{Result, assert_error, row};

fn loaded(path: impl AsRef<Path>) -> Vec<u8> {
    Tensor::<u8, 1>::load_npy(path).unwrap().to_vec().unwrap()
}

#[test]
fn the_old_file_is_whole_until_the_new_one_is() -> Result {
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    for name in ["plain", "linked"] {
        fs::write(path(name), "old")?;
    }
    fs::hard_link(path("linked"), path("link"))?;
    for name in ["plain", "linked", "new"] {
        let before = fs::read(path(name)).ok();
        let written = matx::write_file(path(name), |file| {
            file.write_all(&[0; 100_000]).and_then(|()| file.flush())?;
            // This is what a kill would leave.
            assert_eq!(fs::read(path(name)).ok(), before);
            Err(io::Error::other("no room"))
        });
        assert_error(written, &["no room"]);
        assert_eq!(fs::read(path(name)).ok(), before);
    }
    assert_eq!(folder.path().read_dir()?.count(), 3);
    Ok(())
}

#[test]
fn links_and_permissions_keep_working() -> Result {
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    symlink("data", path("soft"))?;
    File::create(path("usual"))?;
    row([1u8]).save_npy(path("soft"))?;
    assert_eq!((loaded(path("data")), mode("data")), (vec![1], mode("usual")));

    fs::set_permissions(path("data"), Permissions::from_mode(0o640))?;
    row([2u8; 3]).save_npy(path("soft"))?;
    assert_eq!(
        (loaded(path("data")), mode("data"), path("soft").is_symlink()),
        (vec![2; 3], 0o640, true)
    );

    fs::hard_link(path("data"), path("hard"))?;
    for len in [500, 2] {
        row(vec![3u8; len]).save_npy(path("hard"))?;
        assert_eq!(
            (loaded(path("data")), fs::metadata(path("data"))?.len()),
            (vec![3; len], 128 + len as u64)
        );
    }
    assert_error(row([0u8]).save_npy(folder.path()), &["cannot write", "directory"]);
    assert_eq!(folder.path().read_dir()?.count(), 4);
    Ok(())
}

#[test]
fn a_file_keeps_just_its_own_access_list_and_is_still_replaced_in_one_step() -> Result {
    // In Linux's format: its owner may read and write, and user 1234 and its group may read.
    let entries = [(1, 6, !0), (2, 4, 1234), (4, 4, !0), (16, 4, !0), (32, 0, !0)];
    let words = entries.iter().flat_map(|&(tag, rights, id)| [tag | rights << 16, id]);
    let list: Vec<u8> = [2u32].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    fs::write(path("listed"), "old")?;
    fs::write(path("plain"), "old")?;
    xattr::set(path("listed"), "system.posix_acl_access", &list)?;
    // A new file in the folder now inherits a list.
    xattr::set(&folder, "system.posix_acl_default", &list)?;
    for (name, expected) in [("listed", Some(list)), ("plain", None)] {
        let old = File::open(path(name))?;
        row([1u8]).save_npy(path(name))?;
        assert_eq!((loaded(path(name)), io::read_to_string(old)?), (vec![1], "old".into()));
        assert_eq!(xattr::get(path(name), "system.posix_acl_access")?, expected, "{name}");
    }
    Ok(())
}

#[test]
fn pipes_and_open_files_are_written_through() -> Result {
    let folder = tempfile::tempdir()?;
    let (pipe, values) =
        (folder.path().join("pipe"), (0..1_000_000).map(|k| (k % 251) as u8).collect::<Vec<_>>());
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status()?.success());
    std::thread::scope(|scope| {
        scope.spawn(|| row(&values).save_npy(&pipe).unwrap());
        assert!(loaded(&pipe) == values);
    });
    assert!(fs::metadata(&pipe)?.file_type().is_fifo());

    // As `/dev/stdout` is, when a shell or a parent has pointed it at a file.
    let mut open = tempfile::NamedTempFile::new_in(&folder)?;
    row([7u8]).save_npy(format!("/dev/fd/{}", open.as_file().as_raw_fd()))?;
    assert_eq!(open.read_to_end(&mut Vec::new())?, 129);
    Ok(())
}
