//! Adding kernels to a static library, which rustc makes with no link step.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use object::Object;
use object::read::archive::ArchiveFile;

use super::cache_beside;
use crate::compile::{self, Inputs};
use crate::toolchain::Toolchain;

/// Rewrites `library` with its kernels, and returns the warnings.
pub fn add_kernels(library: &Path, toolchain: &Toolchain, scratch: &Path) -> Result<Vec<String>> {
    let mut inputs = Inputs::default();
    inputs.add_staticlib(library)?;
    let compiled =
        compile::compile_program(&inputs, &toolchain.llvm_for(None)?, &cache_beside(library))?;
    drop(inputs);
    if compiled.table.is_empty() {
        return Ok(compiled.warnings);
    }
    // A linker takes only the members that something refers to. So the table joins the member
    // that reads it, which is the one with the empty section.
    let (archive, mut members, mut table) = (fs::read(library)?, Vec::new(), Some(&compiled.table));
    for member in ArchiveFile::parse(&*archive)?.members() {
        let member = member?;
        let mut content = member.data(&*archive)?.to_vec();
        let reads_table = object::File::parse(&*content)
            .is_ok_and(|object| object.section_by_name(matx_abi::SECTION).is_some());
        if let Some(table) = table.take_if(|_| reads_table) {
            content = merged(&content, &compile::table_object(table)?, toolchain, scratch)?;
        }
        members.push(NewArchiveMember::new(
            content,
            &DEFAULT_OBJECT_READER,
            String::from_utf8_lossy(member.name()).into(),
        ));
    }
    ensure!(table.is_none(), "no object in {} reads the table of kernels", library.display());
    let mut file = std::io::BufWriter::new(fs::File::create(library)?);
    write_archive_to_stream(&mut file, &members, ArchiveKind::Gnu, false, None)?;
    file.into_inner()?;
    Ok(compiled.warnings)
}

fn merged(first: &[u8], second: &[u8], toolchain: &Toolchain, scratch: &Path) -> Result<Vec<u8>> {
    let [a, b, both] = ["a.o", "b.o", "both.o"].map(|name| scratch.join(name));
    fs::write(&a, first)?;
    fs::write(&b, second)?;
    let lld = Command::new(toolchain.tool("rust-lld"))
        .args(["-flavor", "gnu", "-r", "-o"])
        .args([&both, &a, &b])
        .output();
    let lld = lld.context("cannot run rust-lld")?;
    ensure!(lld.status.success(), "rust-lld failed: {}", String::from_utf8_lossy(&lld.stderr));
    Ok(fs::read(both)?)
}
