//! The table in an object file.

use anyhow::Result;
use object::read::elf::{ElfFile64, FileHeader};
use object::write::Object;
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, LittleEndian, SectionFlags, SectionKind, elf,
};

/// An object whose only content is `table`, in the section that the library reads.
pub fn table_object(table: &[u8], architecture: Architecture) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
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

/// If this is the object in which the library opens the table's section, puts `table` in there.
pub fn put_table(object: &mut Vec<u8>, table: &[u8]) -> Option<()> {
    type Header = elf::SectionHeader64<LittleEndian>;
    let file = ElfFile64::<LittleEndian>::parse(&**object).ok()?;
    let (index, _) =
        file.elf_section_table().section_by_name(LittleEndian, matx_abi::SECTION.as_bytes())?;
    let place = file.elf_header().e_shoff(LittleEndian) as usize + index.0 * size_of::<Header>();
    // The section moves to the end of the file. It still starts with the library's one zero byte.
    let start = object.len() as u64;
    let (header, _) = object::from_bytes_mut::<Header>(&mut object[place..]).ok()?;
    header.sh_offset.set(LittleEndian, start);
    header.sh_size.set(LittleEndian, 1 + table.len() as u64);
    object.push(0);
    object.extend(table);
    Some(())
}
