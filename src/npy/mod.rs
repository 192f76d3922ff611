//! NumPy's `.npy` files.
//!
//! ```
//! use matx::prelude::*;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("b.npy");
//! Tensor::from_vec([2, 2], vec![1.0f32, 2., 3., 4.])?.save_npy(&path)?;
//! assert_eq!(matx::npy::Reader::open(&path)?.shape(), [2, 2]);
//! assert_eq!(Tensor::<f32, 2>::load_npy(&path)?.to_vec()?, [1., 2., 3., 4.]);
//! # Ok::<(), matx::Error>(())
//! ```

mod dtype;
mod file;
mod header;
mod literal;

use std::any::type_name;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

pub use dtype::Npy;
use header::Header;
use matx_core::{Rank, shape};

use crate::device::Device;
use crate::device::buffer::{out_of_memory, vec_with_room};
use crate::error::{Error, Result};
use crate::tensor::TensorOf;
#[doc(hidden)]
pub use file::write_file;

/// The bytes that are read at once.
const CHUNK_BYTES: usize = 1 << 18;

/// An open file whose header has been read, so that a program can choose a type and a rank.
pub struct Reader {
    path: PathBuf,
    header: Header,
    file: BufReader<File>,
}

fn unreadable(path: &Path, why: impl Display) -> Error {
    Error::File(format!("cannot read {}: {why}", path.display()))
}

impl Reader {
    /// Reads the header.
    ///
    /// # Errors
    /// If the file cannot be opened, or does not start with a whole `.npy` header.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        let path = path.as_ref();
        let mut file = BufReader::new(File::open(path).map_err(|why| unreadable(path, why))?);
        let header = Header::read(&mut file).map_err(|why| unreadable(path, why))?;
        Ok(Reader { path: path.into(), header, file })
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.header.shape.clone()
    }

    /// NumPy's description of the elements, such as `'<f4'`.
    pub fn dtype(&self) -> String {
        self.header.description.clone()
    }

    /// Whether the elements are of type `T`, in either byte order.
    pub fn holds<T: Npy>(&self) -> bool {
        self.header.dtype.is_some_and(|dtype| dtype.is::<T>())
    }

    /// Reads the elements, from either C or Fortran order, into a tensor on `device`.
    ///
    /// # Errors
    /// If the type or the rank is not the file's, or the file holds fewer elements than it claims.
    pub fn read<T: Npy, R: Rank>(self, device: &Device) -> Result<TensorOf<T, R>> {
        let lens = self.shape();
        if lens.len() != R::N {
            return Err(unreadable(
                &self.path,
                format!("it has shape {lens:?}, not rank {}", R::N),
            ));
        }
        TensorOf::from_vec_on(device, R::from_fn(|k| lens[k]), self.read_vec()?)
    }

    /// Reads the elements, of any rank, into row-major order.
    ///
    /// # Errors
    /// If the type is not the file's, or the file holds fewer elements than it claims.
    pub fn read_vec<T: Npy>(mut self) -> Result<Vec<T>> {
        let (lens, dtype, path) = (self.shape(), self.dtype(), self.path.clone());
        let Some(stored) = self.header.dtype.filter(|dtype| dtype.is::<T>()) else {
            return Err(unreadable(
                &path,
                format!("it has dtype {dtype}, not `{}`", type_name::<T>()),
            ));
        };
        let len = shape::count(&lens).map_err(|why| unreadable(&path, why))?;
        let truncated = |held: u64| {
            let claim = format!("shape {lens:?} of dtype {dtype} needs {len} elements");
            unreadable(&path, format!("it is truncated: {claim}, and it holds {held}"))
        };
        // A pipe has no length. There, memory grows only as elements arrive.
        let length = self.file.get_ref().metadata().ok().filter(|about| about.is_file());
        let held = length
            .zip(self.file.stream_position().ok())
            .map(|(about, start)| about.len().saturating_sub(start) / size_of::<T>() as u64);
        if let Some(held) = held.filter(|&held| held < len as u64) {
            return Err(truncated(held));
        }
        let (mut values, mut chunk) = (vec_with_room::<T>(held.map_or(0, |_| len))?, Vec::new());
        while values.len() < len {
            let count = (len - values.len()).min(CHUNK_BYTES / size_of::<T>());
            chunk.clear();
            let mut next = self.file.by_ref().take((count * size_of::<T>()) as u64);
            let read = next.read_to_end(&mut chunk).map_err(|why| unreadable(&path, why))?
                / size_of::<T>();
            if read < count {
                return Err(truncated((values.len() + read) as u64));
            }
            stored.decode(&mut chunk);
            if values.capacity() < values.len() + count {
                let more = values.len().max(count).min(len - values.len());
                values
                    .try_reserve_exact(more)
                    .map_err(|_| out_of_memory(len.saturating_mul(size_of::<T>())))?;
            }
            // SAFETY: the chunk holds `count` valid elements, and the vector has room for them.
            unsafe {
                values
                    .as_mut_ptr()
                    .add(values.len())
                    .cast::<u8>()
                    .copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                values.set_len(values.len() + count);
            }
        }
        if self.header.is_fortran { to_row_major(values, lens) } else { Ok(values) }
    }
}

fn to_row_major<T: Copy>(fortran: Vec<T>, mut shape: Vec<usize>) -> Result<Vec<T>> {
    shape.retain(|&len| len != 1);
    if shape.len() < 2 {
        return Ok(fortran);
    }
    let place = |position: usize| {
        let axes = shape.iter().rev();
        axes.fold((0, position), |(place, rest), &len| (place * len + rest % len, rest / len)).0
    };
    let mut values = vec_with_room(fortran.len())?;
    values.extend((0..fortran.len()).map(|position| fortran[place(position)]));
    Ok(values)
}

impl<T: Npy, R: Rank> TensorOf<T, R> {
    /// Reads a `.npy` file onto the [default device](Device::global).
    ///
    /// # Errors
    /// As for [`Reader::open`] and [`Reader::read`].
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        Reader::open(path)?.read(Device::global()?)
    }

    /// Writes a `.npy` file, in C order. It waits for queued work, and replaces any old file only
    /// once the new one is whole, as [`write_file`] does.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec), or if the file cannot be written.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, values) = (path.as_ref(), self.to_vec()?);
        write_file(path, |file| write(file, self.shape().as_ref(), &values))
            .map_err(|why| Error::File(format!("cannot write {}: {why}", path.display())))
    }
}

/// Writes the bytes of a `.npy` file, from elements in row-major order.
///
/// # Errors
/// If writing fails, or `shape` has another number of elements.
pub fn write<T: Npy>(mut to: impl Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    if shape::count(shape) != Ok(values.len()) {
        return Err(io::Error::other(format!(
            "shape {shape:?} does not have {} elements",
            values.len()
        )));
    }
    header::write::<T>(&mut to, shape)?;
    // SAFETY: these types have no padding.
    to.write_all(unsafe {
        std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
    })?;
    to.flush()
}
