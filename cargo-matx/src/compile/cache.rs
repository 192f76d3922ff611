//! The folder in which results are kept from one build to the next.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use twox_hash::XxHash3_128;

use crate::toolchain::Toolchain;

/// Each file is named by the hash of its input, of this compiler and of LLVM.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Cache {
    folder: PathBuf,
    seed: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, toolchain: &Toolchain) -> Result<Cache> {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let stamp = |path: &Path| {
            let file = fs::metadata(path).ok()?;
            Some((file.modified().ok()?, file.len()))
        };
        let programs =
            [&env::current_exe()?, &toolchain.llvm].map(|path| (stamp(path), path.clone()));
        Ok(Cache { folder, seed: XxHash3_128::oneshot(format!("{programs:?}").as_bytes()) as u64 })
    }

    /// A folder for one artifact's own files.
    pub fn folder_for(&self, stem: &str) -> PathBuf {
        self.folder.join(stem)
    }

    /// Where the result for `input` is, or is to go.
    pub fn file(&self, input: &[u8], extension: &str) -> PathBuf {
        let hash = XxHash3_128::oneshot_with_seed(self.seed, input);
        self.folder.join(format!("{hash:032x}.{extension}"))
    }
}
