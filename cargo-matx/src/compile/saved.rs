//! The bitcode of the crate being linked, which `-Csave-temps` leaves beside each of its objects.
//!
//! For an object that an incremental build reuses, rustc has only bitcode that was optimised for the
//! host: its vectors may not suit a GPU, and its symbols may not match the other objects'. So the
//! earlier form is kept from one build to the next, under the hash of its object.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use twox_hash::XxHash3_128;

/// What rustc may save for an object that it has just made, from the least optimised on.
const EARLY: [&str; 3] = ["lto.input.bc", "no-opt.bc", "thin-lto-input.bc"];

/// The best bitcode that there is for each object. `kept` is this crate's folder in the cache, if the
/// build is incremental and optimised.
pub fn bitcode_of(objects: &[PathBuf], kept: Option<&Path>) -> Result<Vec<Option<PathBuf>>> {
    let mut found = Vec::new();
    for object in objects {
        let beside =
            |extension| Some(object.with_extension(extension)).filter(|path| path.exists());
        let mut early = EARLY.into_iter().find_map(beside);
        if let Some(folder) = kept {
            let copy = folder.join(format!("{:032x}.bc", XxHash3_128::oneshot(&fs::read(object)?)));
            if let Some(new) = early {
                fs::create_dir_all(folder)?;
                // A build that is interrupted must not leave half a file under that name.
                let partial = copy.with_extension("partial");
                fs::copy(new, &partial)?;
                fs::rename(partial, &copy)?;
            }
            early = Some(copy).filter(|copy| copy.exists());
        }
        found.push(early.or_else(|| beside("bc")));
    }
    let used: HashSet<_> = found.iter().flatten().collect();
    let files = kept.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    files
        .map(|file| file.path())
        .filter(|file| !used.contains(file))
        .try_for_each(fs::remove_file)?;
    Ok(found)
}
