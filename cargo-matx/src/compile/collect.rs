//! Finding the bitcode of everything that goes into a link.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};

use super::saved;
use crate::toolchain::Toolchain;

/// The files that a program is made from, mapped into memory.
pub struct Inputs {
    /// The crate being linked: what `-Csave-temps` left beside each object.
    saved: Vec<Mmap>,
    /// Libraries, whose objects have bitcode embedded.
    archives: Vec<Mmap>,
    /// The names of those libraries, and of the objects whose bitcode was saved.
    added: HashSet<String>,
}

/// Every symbol of a kernel holds this, in either of rustc's manglings.
const ENTRY_WORD: &str = "5entry12kernel_entry";

fn map(path: &Path) -> Result<Mmap> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // SAFETY: Cargo holds the build directory's lock, and the toolchain does not change under a build.
    Ok(unsafe { Mmap::map(&file) }?)
}

impl Inputs {
    /// From the files of a link. Anything but Rust's objects and libraries is ignored. `kept` is as
    /// for [`saved::bitcode_of`].
    pub fn of_link(
        files: &[PathBuf],
        toolchain: &Toolchain,
        kept: Option<&Path>,
    ) -> Result<Inputs> {
        let mut inputs = Inputs { saved: Vec::new(), archives: Vec::new(), added: HashSet::new() };
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The standard library is not among the files if it is linked dynamically.
        for library in files.iter().chain(&toolchain.standard_library) {
            if name(library).ends_with(".rlib") && inputs.added.insert(name(library)) {
                inputs.archives.push(map(library)?);
            }
        }
        let objects: Vec<_> =
            files.iter().filter(|file| name(file).ends_with(".rcgu.o")).cloned().collect();
        for (object, bitcode) in objects.iter().zip(saved::bitcode_of(&objects, kept)?) {
            match bitcode {
                Some(bitcode) => {
                    inputs.saved.push(map(&bitcode)?);
                    inputs.added.insert(name(object));
                }
                None => _ = embedded(&name(object), &map(object)?)?,
            }
        }
        Ok(inputs)
    }

    /// From a static library that rustc has just written, with the crate's own objects beside it.
    pub fn of_staticlib(path: &Path, toolchain: &Toolchain, kept: Option<&Path>) -> Result<Inputs> {
        let (archive, mut objects) = (map(path)?, Vec::new());
        for member in ArchiveFile::parse(&*archive)?.members() {
            objects.push(path.with_file_name(&*String::from_utf8_lossy(member?.name())));
        }
        objects.retain(|object| object.exists());
        let mut inputs = Inputs::of_link(&objects, toolchain, kept)?;
        inputs.archives.push(archive);
        Ok(inputs)
    }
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
            let name = String::from_utf8_lossy(member.name());
            // Its maths is for the host, and would hide our stand-ins.
            let is_builtins = name.starts_with("compiler_builtins-");
            if name.ends_with(".rcgu.o") && !is_builtins && !inputs.added.contains(&*name) {
                units.extend(embedded(&name, member.data(&**archive)?)?);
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

/// The unit in an object. It is an error if that has kernels and no bitcode.
fn embedded<'a>(name: &str, member: &'a [u8]) -> Result<Option<Unit<'a>>> {
    // Under `-Clinker-plugin-lto`, the object is bitcode itself.
    if member.starts_with(b"BC\xc0\xde") {
        return Ok(Some(bare(member)));
    }
    let object = object::File::parse(member)?;
    let (mut exports, mut may_have_entries) = (Vec::new(), false);
    for symbol in object.symbols().filter(|symbol| !symbol.is_undefined()) {
        let name = symbol.name()?;
        may_have_entries |= name.contains(ENTRY_WORD);
        exports.extend(symbol.is_global().then_some(name));
    }
    let Some(section) = object.section_by_name(".llvmbc") else {
        ensure!(
            !may_have_entries,
            "{name} has expressions, but its bitcode is missing, so they would have no kernels. \
             Check that no wrapper or cache around rustc drops `-Csave-temps` or `-Cembed-bitcode=yes`, \
             and run `cargo clean`"
        );
        return Ok(None);
    };
    Ok(Some(Unit { bitcode: section.data()?, exports: Some(exports), may_have_entries }))
}
