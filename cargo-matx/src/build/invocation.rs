//! What one call of rustc is asked to do.

use std::ffi::OsString;
use std::path::PathBuf;

/// rustc's arguments, with response files read.
pub struct Invocation(Vec<String>);

impl Invocation {
    pub fn new(arguments: &[OsString]) -> Invocation {
        let expand = |argument: &OsString| {
            let argument = argument.to_string_lossy();
            match argument.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok()) {
                Some(lines) => lines.lines().map(String::from).collect(),
                None => vec![argument.into_owned()],
            }
        };
        Invocation(arguments.iter().flat_map(expand).collect())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|argument| argument == flag)
    }

    /// The values of an option, written as `--name value`, `--name=value` or `-Xvalue`.
    fn values(&self, option: &str) -> impl DoubleEndedIterator<Item = &str> {
        let joined = if option.starts_with("--") { format!("{option}=") } else { option.into() };
        self.0.iter().enumerate().filter_map(move |(k, argument)| match argument == option {
            true => self.0.get(k + 1).map(String::as_str),
            false => argument.strip_prefix(&joined),
        })
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.values(option).next_back()
    }

    /// The value of a `-C` option, which is empty for a bare flag.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let settings = self.values("-C").chain(self.values("--codegen"));
        let mut settings = settings.map(|setting| setting.split_once('=').unwrap_or((setting, "")));
        settings.rfind(|(key, _)| key.replace('_', "-") == name).map(|(_, value)| value)
    }

    fn lists(&self, option: &str, item: &str) -> bool {
        self.values(option)
            .flat_map(|list| list.split(','))
            .any(|listed| listed.split('=').next() == Some(item))
    }

    pub fn makes(&self, crate_type: &str) -> bool {
        self.lists("--crate-type", crate_type)
    }

    /// Whether Cargo is compiling a crate, and not probing the compiler.
    pub fn is_for_a_crate(&self) -> bool {
        self.lists("--emit", "dep-info") && self.value("--out-dir").is_some()
    }

    /// Whether it generates code that may end up in the user's program.
    pub fn generates_program_code(&self) -> bool {
        let runs_at_build_time = self.makes("proc-macro")
            || self.value("--crate-name").is_some_and(|name| name.starts_with("build_script_"));
        self.lists("--emit", "link") && !runs_at_build_time
    }

    /// Whether it runs the linker.
    pub fn links(&self) -> bool {
        // Tests and benchmarks, with or without a harness, have no crate type.
        self.value("--crate-type").is_none()
            || ["bin", "cdylib", "dylib"].iter().any(|kind| self.makes(kind))
    }

    pub fn out_dir(&self) -> PathBuf {
        self.value("--out-dir").unwrap_or(".").into()
    }

    /// What the names of its outputs start with.
    pub fn stem(&self) -> String {
        format!(
            "{}{}",
            self.value("--crate-name").unwrap_or_default(),
            self.codegen("extra-filename").unwrap_or_default()
        )
    }
}
