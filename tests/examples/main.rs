//! The examples, run as their users run them. Build them first, with `cargo matx build --examples`.

mod arrays;
mod others;
mod pictures;
mod signals;
mod windows;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// A built example.
fn example(name: &str) -> PathBuf {
    let path =
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.exists(), "{} is missing: run `cargo matx build --examples`", path.display());
    path
}

/// A folder in which examples run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, line: &str, input: &[u8]) -> Output {
        let mut words = line.split_whitespace();
        let mut command = Command::new(example(words.next().unwrap()));
        command
            .args(words)
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    /// What a command prints. It must succeed, and name the default device.
    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let output = self.run(line, &[]);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.contains(&format!("on {}", matx::Device::global().unwrap())), "{printed}");
        printed
    }

    /// A command must fail with these words, and leave no new file.
    #[track_caller]
    fn fails(&self, line: &str, words: &[&str]) {
        let files = || self.0.path().read_dir().unwrap().count();
        let (before, output) = (files(), self.run(line, &[]));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), files()), (Some(2), before), "{line}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
    }
}
