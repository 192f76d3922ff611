//! Finding the bitcode of everything that goes into a link.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};

/// The files that a program is made from, mapped into memory.
#[derive(Default)]
pub struct Inputs {
    /// The crate being linked: what `-Csave-temps` left beside each object.
    saved: Vec<Mmap>,
    /// Libraries, whose objects have bitcode embedded.
    archives: Vec<Mmap>,
}

/// What rustc may save for an object, from the least optimised for the host to the most.
const SAVED: [&str; 4] = ["lto.input.bc", "no-opt.bc", "thin-lto-input.bc", "bc"];

/// Every symbol of a kernel holds this, in either of rustc's manglings.
const ENTRY_WORD: &str = "12kernel_entry";

fn map(path: &Path) -> Result<Mmap> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // SAFETY: Cargo holds the build directory's lock, and the toolchain does not change under a build.
    Ok(unsafe { Mmap::map(&file) }?)
}

impl Inputs {
    /// Adds a file from a linker's command line. Anything but Rust's objects and libraries is ignored.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".rlib") {
            self.archives.push(map(path)?);
        } else if name.ends_with(".rcgu.o")
            && let Some(saved) = saved_bitcode(path)
        {
            self.saved.push(map(&saved)?);
        }
        Ok(())
    }

    /// Adds a static library that rustc has just written, with its temporaries beside it.
    pub fn add_staticlib(&mut self, path: &Path) -> Result<()> {
        let archive = map(path)?;
        for member in ArchiveFile::parse(&*archive)?.members() {
            self.add(&path.with_file_name(&*String::from_utf8_lossy(member?.name())))?;
        }
        self.archives.push(archive);
        Ok(())
    }
}

fn saved_bitcode(object: &Path) -> Option<PathBuf> {
    SAVED.iter().map(|extension| object.with_extension(extension)).find(|path| path.exists())
}

/// One codegen unit.
pub struct Unit<'a> {
    pub bitcode: &'a [u8],
    /// What it defines for other units, if that is known without reading the bitcode.
    pub exports: Option<Vec<&'a str>>,
    pub may_have_entries: bool,
}

pub fn units(inputs: &Inputs) -> Result<Vec<Unit<'_>>> {
    let mut units: Vec<_> = inputs.saved.iter().map(|bitcode| bare(bitcode)).collect();
    for archive in &inputs.archives {
        for member in ArchiveFile::parse(&**archive)?.members() {
            let member = member?;
            // Its maths is for the host, and would hide our stand-ins.
            let is_builtins = member.name().starts_with(b"compiler_builtins-");
            if member.name().ends_with(b".rcgu.o") && !is_builtins {
                units.extend(embedded(member.data(&**archive)?)?);
            }
        }
    }
    Ok(units)
}

fn bare(bitcode: &[u8]) -> Unit<'_> {
    // Bitcode keeps its symbols as plain text.
    let may_have_entries = memchr::memmem::find(bitcode, ENTRY_WORD.as_bytes()).is_some();
    Unit { bitcode, exports: None, may_have_entries }
}

fn embedded(member: &[u8]) -> Result<Option<Unit<'_>>> {
    // Under `-Clinker-plugin-lto`, the object is bitcode itself.
    if member.starts_with(b"BC\xc0\xde") {
        return Ok(Some(bare(member)));
    }
    let object = object::File::parse(member)?;
    let Some(section) = object.section_by_name(".llvmbc") else { return Ok(None) };
    let (mut exports, mut may_have_entries) = (Vec::new(), false);
    for symbol in object.symbols().filter(|symbol| !symbol.is_undefined()) {
        let name = symbol.name()?;
        may_have_entries |= name.contains(ENTRY_WORD);
        exports.extend(symbol.is_global().then_some(name));
    }
    Ok(Some(Unit { bitcode: section.data()?, exports: Some(exports), may_have_entries }))
}
