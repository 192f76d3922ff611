//! Adding kernels to a static library, which rustc makes with no link step.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use object::read::archive::ArchiveFile;

use super::Job;
use crate::compile::{self, Inputs};

/// Rewrites `library` with its kernels, and returns the warnings.
pub fn add_kernels(library: &Path, job: &Job) -> Result<Vec<String>> {
    let inputs = Inputs::of_staticlib(library, &job.toolchain, job.kept.as_deref())?;
    let compiled = compile::compile_program(&inputs, &job.toolchain, &job.cache)?;
    drop(inputs);
    // A linker takes only the members that something refers to. So the table joins the member
    // that reads it, which is the one that has its section.
    let (archive, mut members, mut table) =
        (fs::read(library)?, Vec::new(), Some(compiled.table()));
    for member in ArchiveFile::parse(&*archive)?.members() {
        let member = member?;
        let mut content = member.data(&*archive)?.to_vec();
        table.take_if(|table| compile::put_table(&mut content, table).is_some());
        members.push(NewArchiveMember::new(
            content,
            &DEFAULT_OBJECT_READER,
            String::from_utf8_lossy(member.name()).into(),
        ));
    }
    if table.is_some() {
        ensure!(
            compiled.records.is_empty(),
            "{} has no machine code to hold the kernels: build it without `-Clinker-plugin-lto`",
            library.display()
        );
        return Ok(compiled.warnings);
    }
    let mut file = std::io::BufWriter::new(fs::File::create(library)?);
    write_archive_to_stream(&mut file, &members, ArchiveKind::Gnu, false, None)?;
    file.into_inner()?;
    Ok(compiled.warnings)
}
