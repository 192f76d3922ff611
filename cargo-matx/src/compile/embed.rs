//! The table as an object file.

use anyhow::Result;
use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind, elf};

/// An object whose only content is `table`, in the section that the library reads.
pub fn table_object(table: &[u8]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    // No symbol refers to the section, so it must ask to survive `--gc-sections`. GNU ld honours
    // that only in objects marked as GNU's.
    object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
    let section =
        object.add_section(Vec::new(), matx_abi::SECTION.into(), SectionKind::ReadOnlyData);
    object.section_mut(section).flags =
        SectionFlags::Elf { sh_flags: (elf::SHF_ALLOC | elf::SHF_GNU_RETAIN).into() };
    object.append_section_data(section, table, 1);
    // Without this note, the program would get an executable stack.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    Ok(object.write()?)
}
