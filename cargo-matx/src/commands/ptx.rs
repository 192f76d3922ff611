//! `cargo matx ptx`

use std::ffi::OsString;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

pub fn run(
    file: Option<PathBuf>,
    split: Option<&Path>,
    arguments: &[OsString],
) -> Result<ExitCode> {
    let mut modules = Vec::new();
    for program in file.map_or_else(|| build(arguments), |file| Ok(vec![file]))? {
        modules.extend(
            kernels(&program).with_context(|| format!("cannot read {}", program.display()))?,
        );
    }
    ensure!(
        !modules.is_empty(),
        "there are no kernels: choose a program that runs an expression, built with `cargo matx`"
    );
    if let Some(folder) = split {
        fs::create_dir_all(folder)?;
        modules.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    } else if let Err(error) =
        modules.iter().try_for_each(|(_, text)| writeln!(std::io::stdout(), "{text}"))
    {
        ensure!(error.kind() == ErrorKind::BrokenPipe, error);
    }
    Ok(ExitCode::SUCCESS)
}

/// Builds, and returns the executables and the C libraries.
fn build(arguments: &[OsString]) -> Result<Vec<PathBuf>> {
    let command = ["build", "--message-format=json-render-diagnostics"].map(OsString::from);
    let mut cargo = super::cargo::with_device_code(&[&command, arguments].concat())?;
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");
    let mut programs = Vec::new();
    for message in
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>()
    {
        let message = message?;
        let files =
            message["filenames"].as_array().into_iter().flatten().filter_map(|file| file.as_str());
        let library = files.into_iter().find(|file| file.ends_with(".so") || file.ends_with(".a"));
        programs.extend(message["executable"].as_str().or(library).map(PathBuf::from));
    }
    Ok(programs)
}

/// A file name and the text for each variant of each kernel, and for each refusal.
fn kernels(program: &Path) -> Result<Vec<(String, String)>> {
    let content = fs::read(program)?;
    let objects: Vec<&[u8]> = match ArchiveFile::parse(&*content) {
        Ok(archive) => {
            archive.members().map(|member| member?.data(&*content)).collect::<Result<_, _>>()?
        }
        Err(_) => vec![&content],
    };
    let mut modules = Vec::new();
    for object in objects {
        let object = object::File::parse(object)?;
        let Some(section) = object.section_by_name(matx_abi::SECTION) else { continue };
        for kernel in matx_abi::decode(section.data()?)
            .context("it was built by another release of cargo-matx")?
        {
            let (key, name) = (kernel.key, kernel.name);
            for (k, variant) in kernel.variants.iter().enumerate() {
                let kind =
                    if variant.guards.is_empty() { "any layout" } else { "the usual layouts" };
                modules.push((
                    format!("{key:016x}-{k}.ptx"),
                    format!("// {name}\n// for {kind}\n{}", variant.ptx),
                ));
            }
            if !kernel.refusal.is_empty() {
                let refusal = kernel.refusal.replace('\n', "\n// ");
                modules.push((format!("{key:016x}.txt"), format!("// {name}\n// {refusal}\n")));
            }
        }
    }
    Ok(modules)
}
