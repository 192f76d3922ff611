//! The table as bytes. Reading borrows the text, so a program never copies PTX that it does not run.

use alloc::vec::Vec;

use crate::{Guard, Kernel, Site, Variant};

/// Starts each record. Releases do not read each other's records.
const STAMP: &str = concat!("matx ", env!("CARGO_PKG_VERSION"));

/// Appends one kernel to a table.
pub fn encode(kernel: &Kernel<'_>, table: &mut Vec<u8>) {
    STAMP.put(table);
    kernel.put(table);
}

/// Reads a table, or returns `None` if it is damaged or from another release.
pub fn decode(mut table: &[u8]) -> Option<Vec<Kernel<'_>>> {
    let mut kernels = Vec::new();
    // The library's own empty section, and the linker's padding, are zeros. A stamp never starts so.
    while let Some(start) = table.iter().position(|&byte| byte != 0) {
        table = &table[start..];
        if <&str>::take(&mut table)? != STAMP {
            return None;
        }
        kernels.push(Kernel::take(&mut table)?);
    }
    Some(kernels)
}

trait Field<'a>: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

impl Field<'_> for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.to_le_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<u64> {
        Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
}

impl<'a> Field<'a> for &'a str {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        out.extend(self.as_bytes());
    }

    fn take(bytes: &mut &'a [u8]) -> Option<&'a str> {
        let len = u64::take(bytes)? as usize;
        str::from_utf8(bytes.split_off(..len)?).ok()
    }
}

impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Vec<T>> {
        (0..u64::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

macro_rules! records {
    ($($record:ty { $($field:ident)* })*) => {$(
        impl<'a> Field<'a> for $record {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: Field::take(bytes)?),* })
            }
        }
    )*};
}

records! {
    Kernel<'a> { key name refusal variants sites reads loaded twins fixed }
    Variant<'a> { guards ptx }
    Guard { offset mask bits }
    Site<'a> { message location }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn padded_tables_join_and_damaged_ones_are_rejected() {
        let kernel = Kernel {
            key: 7,
            name: "k",
            refusal: "",
            variants: vec![Variant {
                guards: vec![Guard { offset: 8, mask: 3, bits: 0 }],
                ptx: "ret;",
            }],
            sites: vec![Site { message: "oh", location: "a.rs:1:2" }],
            reads: vec![16],
            loaded: vec![0, u64::MAX],
            twins: vec![24, 32],
            fixed: vec![40],
        };
        let mut table = vec![0];
        encode(&kernel, &mut table);
        table.extend([0; 5]);
        encode(&kernel, &mut table);
        assert_eq!(decode(&table), Some(vec![kernel.clone(), kernel]));
        assert_eq!(decode(&table[..table.len() - 1]), None);
        // Each byte in turn is made a huge length, or a small change.
        for (at, change) in (0..table.len()).flat_map(|at| [(at, 1), (at, 0xff)]) {
            let mut damaged = table.clone();
            damaged[at] ^= change;
            assert_ne!(decode(&damaged), decode(&table));
        }
        table[10] ^= 1;
        assert_eq!(decode(&table), None);
    }
}
