//! Removing what `-Csave-temps` leaves behind.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::Result;

/// Lasts as long as one run of rustc, and then tidies its output directory.
pub struct Litter {
    directory: PathBuf,
    /// What the names of this run's temporaries start with, if it keeps them for our sake.
    stem: Option<String>,
    /// The directory, locked jointly by every compiler at work in it.
    lock: File,
}

impl Litter {
    pub fn watch(directory: PathBuf, stem: Option<String>) -> Result<Litter> {
        fs::create_dir_all(&directory)?;
        let lock = File::open(&directory)?;
        // Where locks do not work, the scratch folders below are merely never removed.
        let _ = lock.lock_shared();
        Ok(Litter { directory, stem: stem.map(|stem| stem + "."), lock })
    }

    fn is_ours(&self, name: &str) -> bool {
        let is_temporary =
            name.contains(".rcgu.") && (name.ends_with(".bc") || name.ends_with(".o"));
        is_temporary && self.stem.as_ref().is_some_and(|stem| name.starts_with(stem))
    }
}

impl Drop for Litter {
    fn drop(&mut self) {
        // rustc's scratch folders do not say whose they are, so the last compiler out removes all.
        let is_last = self.lock.unlock().is_ok() && self.lock.try_lock().is_ok();
        for entry in self.directory.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let random_part = name.strip_prefix("rustc").or(name.strip_prefix("rmeta"));
            // Whatever cannot be removed does no harm.
            if self.is_ours(&name) {
                let _ = fs::remove_file(entry.path());
            } else if is_last
                && random_part.is_some_and(|part| part.len() == 6)
                && entry.path().is_dir()
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
