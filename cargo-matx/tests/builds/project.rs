//! A user's project, and running commands in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-matx");

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Project {
    pub root: PathBuf,
}

/// The one project. Tests take turns with it, so that each way of building compiles the
/// dependencies once. Runs of these tests side by side each need their own `MATX_TEST_PROJECT`.
pub fn project() -> MutexGuard<'static, Project> {
    static PROJECT: LazyLock<Mutex<Project>> = LazyLock::new(|| {
        let name =
            format!("a user's project{}", std::env::var("MATX_TEST_PROJECT").unwrap_or_default());
        Mutex::new(Project { root: Path::new(env!("CARGO_TARGET_TMPDIR")).join(name) })
    });
    let project = PROJECT.lock().unwrap_or_else(PoisonError::into_inner);
    project.restore(&checkout().join("cargo-matx/tests/project"), Path::new(""));
    let _ = fs::remove_dir_all(project.root.join(".cargo"));
    if !project.root.join("Cargo.lock").exists() {
        project.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
    }
    project
}

impl Project {
    /// Copies the sources. Their manifests have another name, or Cargo would take them for packages.
    fn restore(&self, from: &Path, to: &Path) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let name = to.join(entry.file_name());
            if entry.path().is_dir() {
                self.restore(&entry.path(), &name);
                continue;
            }
            let mut text = fs::read_to_string(entry.path()).unwrap();
            if name == Path::new("manifest.toml") {
                let path = toml_edit::Value::from(checkout().to_str().unwrap());
                text += &format!(
                    "dependencies.matx-rs = {{ path = {path}, default-features = false }}\n"
                );
            }
            let is_manifest = name.ends_with("manifest.toml");
            self.write(if is_manifest { to.join("Cargo.toml") } else { name }, &text);
        }
    }

    /// Writes a file unless it already has this text, which would make Cargo rebuild.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) {
        let path = self.root.join(name);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.root.join(name)).unwrap();
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, &text.replace(old, new));
    }

    /// `cargo matx` with these words.
    pub fn matx(&self, words: &str) -> Command {
        command(TOOL, &self.root, &format!("matx {words}"))
    }

    /// Plain `cargo` with these words.
    pub fn cargo(&self, words: &str) -> Command {
        command(env!("CARGO"), &self.root, words)
    }

    /// Keeps a copy of a file in the build directory, to be run on a GPU.
    pub fn keep(&self, built: &str, name: &str) -> PathBuf {
        let folder = self.root.with_file_name("programs");
        fs::create_dir_all(&folder).unwrap();
        fs::copy(self.root.join("target").join(built), folder.join(name)).unwrap();
        folder.join(name)
    }
}

/// A command that inherits nothing from the Cargo that is running these tests.
pub fn command(program: &str, folder: &Path, words: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).args(words.split_whitespace());
    for (name, _) in std::env::vars() {
        let prefixes =
            ["CARGO_PROFILE_", "CARGO_ENCODED_", "CARGO_BUILD_", "CARGO_TARGET_", "RUSTC_"];
        if prefixes.iter().any(|prefix| name.starts_with(prefix))
            || name.ends_with("FLAGS")
            || name == "CARGO_INCREMENTAL"
        {
            command.env_remove(name);
        }
    }
    command.env("CARGO_TERM_COLOR", "never");
    command
}

/// Writes a shell script, and returns its path.
pub fn script(path: PathBuf, code: &str) -> PathBuf {
    // A file that this process had open for writing could be held open by another test's child.
    let write = r##"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""##;
    Command::new("sh").args(["-c", write, "sh"]).arg(&path).arg(code).succeeds();
    path
}

/// What a command printed.
pub struct Printed {
    pub out: String,
    pub err: String,
}

pub trait Run {
    /// Runs it, and fails unless it ends as `succeeds` says.
    fn expecting(&mut self, succeeds: bool) -> Printed;

    #[track_caller]
    fn succeeds(&mut self) -> Printed {
        self.expecting(true)
    }

    /// Runs a build, and fails if that warns, as it does of any kernel that it does not make.
    #[track_caller]
    fn builds_every_kernel(&mut self) -> Printed {
        let printed = self.succeeds();
        assert!(!printed.err.contains("warning"), "{}", printed.err);
        printed
    }
}

impl Run for Command {
    #[track_caller]
    fn expecting(&mut self, succeeds: bool) -> Printed {
        let output = self.output().unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.success(), succeeds, "{self:?}\n{out}\n{err}");
        Printed { out, err }
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

/// The settings of a release build with fat LTO, in which panics abort.
pub const FAT_LTO: [(&str, &str); 2] =
    [("CARGO_PROFILE_RELEASE_LTO", "fat"), ("CARGO_PROFILE_RELEASE_PANIC", "abort")];
