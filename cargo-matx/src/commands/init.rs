//! `cargo matx init`

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_config2::Config;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::cargo;
use crate::build::{INNER_WRAPPER, rustdoc_flags};
use crate::toolchain::TARGETS;

pub fn run() -> Result<ExitCode> {
    let folder = workspace_root()?.join(".cargo");
    // Cargo reads the old name if both exist.
    let path = Some(folder.join("config"))
        .filter(|old| old.is_file())
        .unwrap_or(folder.join("config.toml"));
    let old = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let new = configured(&old).with_context(|| format!("{} was left as it is", path.display()))?;
    if new == old {
        println!("{} already sets up GPU code.", path.display());
        return Ok(ExitCode::SUCCESS);
    }
    fs::create_dir_all(&folder)?;
    replace(&path, &new).with_context(|| format!("cannot write {}", path.display()))?;
    println!("Updated {}: plain `cargo` commands now include GPU code.", path.display());
    Ok(ExitCode::SUCCESS)
}

fn workspace_root() -> Result<PathBuf> {
    let output = cargo::plain()
        .args(["locate-project", "--workspace", "--message-format=plain"])
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
    );
    Ok(Path::new(String::from_utf8(output.stdout)?.trim_end()).with_file_name(""))
}

/// Replaces a file whole or not at all, keeping its permissions and any link to it.
fn replace(path: &Path, text: &str) -> Result<()> {
    let Ok(path) = path.canonicalize() else { return Ok(fs::write(path, text)?) };
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(path)?;
    Ok(())
}

/// How the configuration names this program: plainly if it is on the path, so that the file can be shared.
fn own_name() -> Result<String> {
    let this = env::current_exe()?;
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path)
        .any(|folder| folder.join("cargo-matx").canonicalize().is_ok_and(|found| found == this));
    Ok(if on_path {
        "cargo-matx".into()
    } else {
        this.to_str().context("this program's path is not UTF-8")?.into()
    })
}

fn configured(text: &str) -> Result<String> {
    let (mut document, name) = (text.parse::<DocumentMut>()?, own_name()?);
    // Only files count: this shell's variables are not the project's settings.
    let files_only = cargo_config2::ResolveOptions::default().env(Vec::<(String, String)>::new());
    let config = Config::load_with_options(env::current_dir()?, files_only)?;
    if let Some(wrapper) = cargo::inner_wrapper(&config) {
        let wrapper = wrapper.to_str().context("the wrapper's path is not UTF-8")?;
        set(table(document.as_table_mut(), &["env"])?, INNER_WRAPPER, wrapper.into());
    }
    set(table(document.as_table_mut(), &["build"])?, "rustc-wrapper", name.as_str().into());

    for (target, _) in TARGETS {
        // Flags for a target hide those under `build`, so ours join whichever are in force.
        let for_target =
            document.get("target").and_then(|targets| targets.get(target)?.get("rustdocflags"));
        let place: &[&str] = match config.build.rustdocflags.is_some() && for_target.is_none() {
            true => &["build"],
            false => &["target", target],
        };
        add_rustdoc_flags(table(document.as_table_mut(), place)?, &name)?;
    }
    let new = document.to_string();
    Ok(if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new })
}

fn add_rustdoc_flags(section: &mut dyn TableLike, linker: &str) -> Result<()> {
    let mut flags: Array = match section.get("rustdocflags") {
        None => Array::new(),
        Some(Item::Value(Value::String(words))) => words.value().split_whitespace().collect(),
        Some(Item::Value(Value::Array(array))) => array.clone(),
        Some(_) => bail!("`rustdocflags` is neither a string nor an array"),
    };
    for flag in rustdoc_flags(linker) {
        if !flags.iter().any(|held| held.as_str() == Some(&flag)) {
            // JSON's escapes are TOML's too, and keep a newline safe from changes of line ending.
            flags.push(serde_json::to_string(&flag)?.parse::<Value>()?);
        }
    }
    set(section, "rustdocflags", flags.into());
    Ok(())
}

/// The table at this path, which is made if it is missing.
fn table<'a>(root: &'a mut dyn TableLike, path: &[&str]) -> Result<&'a mut dyn TableLike> {
    path.iter().try_fold(root, |parent, &name| {
        if !parent.contains_key(name) {
            let mut new = Table::new();
            new.set_implicit(true);
            parent.insert(name, Item::Table(new));
        }
        parent
            .get_mut(name)
            .and_then(Item::as_table_like_mut)
            .with_context(|| format!("`{name}` is not a table"))
    })
}

/// Sets a value, keeping the comments around any old one.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, Item::Value(value)),
    }
}
