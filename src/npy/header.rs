//! What comes before the elements.

use std::io::{self, ErrorKind, Read, Write};

use super::dtype::{Dtype, Npy};
use super::literal::{self, Literal, Value};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header. NumPy's own limit is 10,000 bytes, unless it is told otherwise.
const MOST_BYTES: usize = 1 << 16;
/// NumPy's limit.
const MOST_AXES: usize = 64;
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) struct Header {
    /// The type as it was written.
    pub description: String,
    pub dtype: Option<Dtype>,
    pub is_fortran: bool,
    pub shape: Vec<usize>,
}

fn invalid(why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is not a valid .npy file: {why}"))
}

impl Header {
    pub fn read(from: &mut impl Read) -> io::Result<Header> {
        let mut start = Vec::new();
        from.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if start != MAGIC {
            let is_zip = start.starts_with(b"PK");
            return Err(invalid(if is_zip {
                "it is an archive, such as .npz: unzip it"
            } else {
                "it does not start as one"
            }));
        }
        let mut fill = |bytes: &mut [u8]| {
            from.read_exact(bytes).map_err(|why| match why.kind() {
                ErrorKind::UnexpectedEof => io::Error::other("it is truncated, inside its header"),
                _ => why,
            })
        };
        let (mut version, mut len) = ([0; 2], [0; 4]);
        fill(&mut version)?;
        match version {
            [1, 0] => fill(&mut len[..2])?,
            [2 | 3, 0] => fill(&mut len)?,
            [major, minor] => {
                return Err(invalid(format!(
                    "it has version {major}.{minor}, not 1.0, 2.0 or 3.0"
                )));
            }
        }
        let len = u32::from_le_bytes(len) as usize;
        if len > MOST_BYTES {
            return Err(invalid(format!(
                "its header claims {len} bytes, and the limit is {MOST_BYTES}"
            )));
        }
        let mut text = vec![0; len];
        fill(&mut text)?;
        // Only the names of a struct's fields can be other than ASCII.
        Header::parse(&String::from_utf8_lossy(&text)).map_err(invalid)
    }

    fn parse(text: &str) -> Result<Header, String> {
        let Value::Dictionary(entries) = literal::parse(text)?.value else {
            return Err("its header is not a dictionary".into());
        };
        let entry = |name: &str| {
            let is_it =
                |[key, _]: &&[Literal; 2]| matches!(key.value, Value::String(key) if key == name);
            let found = entries.as_chunks().0.iter().rfind(is_it);
            found.map(|[_, value]| value).ok_or(format!("its header has no '{name}'"))
        };
        let (dtype, order, shape) = (entry("descr")?, entry("fortran_order")?, entry("shape")?);
        if !["True", "False"].contains(&order.text) {
            return Err(format!("its 'fortran_order' is {}, not True or False", brief(order.text)));
        }
        let Value::Tuple(lens) = &shape.value else {
            return Err(format!("its shape is {}, not a tuple", brief(shape.text)));
        };
        if lens.len() > MOST_AXES {
            return Err(format!("it has {} axes, and the limit is {MOST_AXES}", lens.len()));
        }
        let lens = lens.iter().map(|len| len.count().filter(|&len| len <= isize::MAX as usize));
        Ok(Header {
            description: brief(dtype.text),
            dtype: single_number(dtype),
            is_fortran: order.text == "True",
            shape: lens.collect::<Option<_>>().ok_or_else(|| {
                format!("its shape {} overflows, or is not of lengths", brief(shape.text))
            })?,
        })
    }
}

/// The type that a description names, which may be as an array of one element.
fn single_number(description: &Literal<'_>) -> Option<Dtype> {
    let is_one = |len: &Literal<'_>| len.count() == Some(1);
    match &description.value {
        Value::String(name) => Dtype::parse(name),
        Value::Tuple(parts) => match &parts[..] {
            [inner, Literal { value: Value::Tuple(lens), .. }] if lens.iter().all(is_one) => {
                single_number(inner)
            }
            [inner, len] if is_one(len) => single_number(inner),
            _ => None,
        },
        _ => None,
    }
}

/// Text of the file's, made fit for a message.
fn brief(text: &str) -> String {
    let mut shown = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    shown.by_ref().take(200).collect::<String>() + if shown.next().is_some() { "..." } else { "" }
}

/// Writes the header of elements in C order, as NumPy would.
pub(super) fn write<T: Npy>(to: &mut impl Write, shape: &[usize]) -> io::Result<()> {
    if shape.len() > MOST_AXES {
        return Err(io::Error::other(format!(
            "a .npy file has at most {MOST_AXES} axes, not {}",
            shape.len()
        )));
    }
    let lens = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let (dtype, comma) = (Dtype::name::<T>(), if shape.len() == 1 { "," } else { "" });
    let text =
        format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({lens}{comma}), }}");
    let before = MAGIC.len() + 4;
    let len = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let text = format!("{text:0$}\n", len - 1);
    to.write_all(&[MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat())
}
