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

use std::any::type_name;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use matx_core::{Element, Rank, shape};
use npyz::{NpyFile, NpyHeader, Order, WriteOptions, WriterBuilder};

use crate::{Device, Error, Result, TensorOf, cpu};

/// An element that `.npy` files can hold: `bool`, integers of 8 to 64 bits, `f16`, `f32`, `f64`,
/// and complex numbers.
pub trait Npy: Element + npyz::Deserialize + npyz::AutoSerialize {}

impl<T: Element + npyz::Deserialize + npyz::AutoSerialize> Npy for T {}

/// An open file whose header has been read, so that a program can choose a type and a rank.
pub struct Reader {
    path: PathBuf,
    header: NpyHeader,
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
        // The parser multiplies the lengths unchecked, which panics in a dev build.
        let header = cpu::catch(|| NpyHeader::from_reader(&mut file));
        let header = header.map_err(|_| unreadable(path, "its shape overflows"))?.map_err(
            |why| match why.kind() {
                ErrorKind::UnexpectedEof => unreadable(path, "it is truncated, inside its header"),
                ErrorKind::InvalidData => {
                    unreadable(path, format!("it is not a valid .npy file: {why}"))
                }
                _ => unreadable(path, why),
            },
        )?;
        Ok(Reader { path: path.into(), header, file })
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.header.shape().iter().map(|&len| len as usize).collect()
    }

    /// NumPy's description of the elements, such as `'<f4'`.
    pub fn dtype(&self) -> String {
        self.header.dtype().descr()
    }

    /// Whether the elements are of type `T`, in either byte order.
    pub fn holds<T: Npy>(&self) -> bool {
        T::reader(&self.header.dtype()).is_ok()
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
        if !self.holds::<T>() {
            return Err(unreadable(
                &path,
                format!("it has dtype {dtype}, not `{}`", type_name::<T>()),
            ));
        }
        let len = shape::count(&lens).map_err(|why| unreadable(&path, why))?;
        let truncated = |held: u64| {
            let claim = format!("shape {lens:?} of dtype {dtype} needs {len} elements");
            unreadable(&path, format!("it is truncated: {claim}, and it holds {held}"))
        };
        // A pipe has no length. There, memory grows only as elements arrive.
        let length = self.file.get_ref().metadata().ok().filter(|about| about.is_file());
        let held = length
            .zip(self.file.stream_position().ok())
            .map(|(about, start)| about.len().saturating_sub(start) / size_of::<T>().max(1) as u64);
        if let Some(held) = held.filter(|&held| held < len as u64) {
            return Err(truncated(held));
        }
        let mut values = Vec::new();
        values.try_reserve_exact(held.map_or(0, |_| len)).map_err(|_| Error::OutOfMemory {
            bytes: len * size_of::<T>(),
            device: Device::cpu().to_string(),
        })?;
        let order = self.header.order();
        let file = NpyFile::with_header(self.header, self.file);
        for value in file.data::<T>().map_err(|why| unreadable(&path, why))? {
            values.push(value.map_err(|why| match why.kind() {
                ErrorKind::UnexpectedEof => truncated(values.len() as u64),
                _ => unreadable(&path, why),
            })?);
        }
        Ok(if order == Order::C { values } else { to_row_major(&values, &lens) })
    }
}

fn to_row_major<T: Copy>(fortran: &[T], shape: &[usize]) -> Vec<T> {
    let place = |position: usize| {
        let axes = shape.iter().rev();
        axes.fold((0, position), |(place, rest), &len| (place * len + rest % len, rest / len)).0
    };
    (0..fortran.len()).map(|position| fortran[place(position)]).collect()
}

impl<T: Npy, R: Rank> TensorOf<T, R> {
    /// Reads a `.npy` file onto the [default device](Device::global).
    ///
    /// # Errors
    /// As for [`Reader::open`] and [`Reader::read`].
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        Reader::open(path)?.read(Device::global()?)
    }

    /// Writes a `.npy` file, in C order. It waits for queued work before it touches the file.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec), or if the file cannot be written.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, values) = (path.as_ref(), self.to_vec()?);
        File::create(path)
            .and_then(|file| write(BufWriter::new(file), self.shape().as_ref(), &values))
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
    let shape: Vec<u64> = shape.iter().map(|&len| len as u64).collect();
    let mut writer =
        WriteOptions::new().default_dtype().shape(&shape).writer(&mut to).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()?;
    to.flush()
}
