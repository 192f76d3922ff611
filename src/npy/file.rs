//! Writing a file so that a failure loses nothing.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Writes a whole file. If `fill` fails or the program is killed, any old file is as it was, and
/// there is no new one.
///
/// The bytes go to a file beside the target, which then takes its name, permissions and owner.
/// Symbolic links are followed, and pipes and devices are written directly. Where a new file could
/// not stand for the old, as when that has other hard links or its folder is read-only, the complete
/// bytes are then copied over it, and only a kill during that copy can leave it partly written.
///
/// ```
/// use std::io::Write;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.txt");
/// matx::write_file(&path, |file| file.write_all(b"whole"))?;
/// assert!(matx::write_file(&path, |_| Err(std::io::Error::other("no"))).is_err());
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// If `fill` fails, or the file cannot be written.
pub fn write_file<E: From<io::Error>>(
    path: impl AsRef<Path>,
    fill: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
) -> Result<(), E> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        fill(&mut writer).and_then(|()| Ok(writer.flush()?))
    };
    // Opening it changes nothing, and shows that it may be written.
    let old = match OpenOptions::new().write(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened.and_then(|file| Ok((file.metadata()?, file)))?),
    };
    let target = through_links(path.as_ref())?;
    let Some((about, mut old)) = old else {
        let new = beside(&target, None)?;
        fill(new.as_file())?;
        return Ok(new.persist(target).map(drop).map_err(io::Error::from)?);
    };
    if !about.is_file() {
        return fill(&old);
    }
    let (can_replace, mut new) = match beside(&target, Some(&about)) {
        Ok(new) => (take_place(new.as_file(), &old, &about), new),
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            return Err(error.into());
        }
        Err(_) => (false, NamedTempFile::new()?),
    };
    fill(new.as_file())?;
    if can_replace {
        // Otherwise a power cut could leave the name on bytes that never reached the disk.
        new.as_file().sync_data()?;
        match new.persist(&target) {
            Ok(_) => return Ok(()),
            // A file that is mounted, as into a container, cannot be renamed over.
            Err(refused) => new = refused.file,
        }
    }
    Ok(copy_over(new.as_file_mut(), &mut old, about.len())?)
}

/// The name that `path` leads to, which need not exist. Links to open files are left as they are.
fn through_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    // Opening it has failed already if the links make a loop.
    for _ in 0..64 {
        let folder = path.parent().map_or(Ok(path.clone()), fs::canonicalize)?;
        match fs::read_link(&path) {
            Ok(next) if !folder.starts_with("/proc") => path = folder.join(next),
            _ => break,
        }
    }
    Ok(path)
}

/// A new file in the folder of `target`. If it is to replace one, nobody else can open it yet.
fn beside(target: &Path, old: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let (builder, folder) = (tempfile::Builder::new(), target.parent().unwrap_or(target));
    match old {
        Some(_) => builder.tempfile_in(folder),
        None => builder.make_in(folder, |name| File::create_new(name)),
    }
}

/// Gives `new` the owner and the permissions of an old file. Returns whether it can then stand for that.
fn take_place(new: &File, old: &File, about: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if about.nlink() != 1 || fchown(new, Some(about.uid()), Some(about.gid())).is_err() {
            return false;
        }
    }
    copy_access_list(new, old).is_ok() && new.set_permissions(about.permissions()).is_ok()
}

/// Gives `new` the permissions that `old` has beyond its mode, in the place of any from its folder.
fn copy_access_list(_new: &File, _old: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use xattr::FileExt;
        let name = "system.posix_acl_access";
        let list = |file: &File| match file.get_xattr(name) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            list => list,
        };
        match (list(_old)?, list(_new)?) {
            (Some(list), _) => _new.set_xattr(name, &list)?,
            (None, Some(_)) => _new.remove_xattr(name)?,
            (None, None) => {}
        }
    }
    Ok(())
}

/// Makes `old` a copy of `new`. What lies past its end comes first, so that a full disk loses nothing.
fn copy_over(new: &mut File, old: &mut File, old_len: u64) -> io::Result<()> {
    let mut copy = |start: u64, len: u64| {
        new.seek(io::SeekFrom::Start(start))?;
        old.seek(io::SeekFrom::Start(start))?;
        io::copy(&mut io::Read::take(&*new, len), old)
    };
    let grown = copy(old_len, u64::MAX);
    let len = grown.and_then(|grown| Ok(grown + copy(0, old_len)?));
    old.set_len(*len.as_ref().unwrap_or(&old_len)).and(len.map(drop))
}
