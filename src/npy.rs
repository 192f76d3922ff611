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

use matx_core::{Element, Rank, Views, shape};
use npyz::{NpyFile, NpyHeader, Order, WriteOptions, WriterBuilder};

use crate::{Device, Error, Evaluate, Result, TensorOf};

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
        let header = NpyHeader::from_reader(&mut file).map_err(|why| match why.kind() {
            ErrorKind::UnexpectedEof => unreadable(path, "it is truncated, inside its header"),
            ErrorKind::InvalidData => unreadable(path, format!("it is not a valid .npy file: {why}")),
            _ => unreadable(path, why),
        })?;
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

    /// Reads the elements, in either C or Fortran order, into a tensor on `device`.
    ///
    /// # Errors
    /// If the type or the rank is not the file's, or the file holds fewer elements than it claims.
    pub fn read<T: Npy, R: Rank>(mut self, device: &Device) -> Result<TensorOf<T, R>> {
        let (lens, dtype, path) = (self.shape(), self.dtype(), self.path.clone());
        if !self.holds::<T>() || lens.len() != R::N {
            let wanted = format!("`{}` of rank {}", type_name::<T>(), R::N);
            return Err(unreadable(&path, format!("it has dtype {dtype} and shape {lens:?}, not {wanted}")));
        }
        let len = shape::count(&lens).map_err(|why| unreadable(&path, why))?;
        let truncated = |held: u64| {
            let claim = format!("shape {lens:?} of dtype {dtype} needs {len} elements");
            unreadable(&path, format!("it is truncated: {claim}, and it holds {held}"))
        };
        // A pipe has no length. There, memory grows only as elements arrive.
        let length = self.file.get_ref().metadata().ok().filter(|about| about.is_file());
        let held = length.zip(self.file.stream_position().ok()).map(|(about, start)| {
            about.len().saturating_sub(start) / size_of::<T>().max(1) as u64
        });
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
        if order == Order::C {
            return TensorOf::from_vec_on(device, R::from_fn(|k| lens[k]), values);
        }
        TensorOf::from_vec_on(device, R::from_fn(|k| lens[R::N - 1 - k]), values)?.t().to_tensor()
    }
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
            .and_then(|file| write(BufWriter::new(file), self.shape().as_ref(), values))
            .map_err(|why| Error::File(format!("cannot write {}: {why}", path.display())))
    }

    /// Writes the bytes of a `.npy` file.
    ///
    /// # Errors
    /// As for [`save_npy`](Self::save_npy).
    pub fn write_npy(&self, to: impl Write) -> Result<()> {
        write(to, self.shape().as_ref(), self.to_vec()?).map_err(|why| Error::File(why.to_string()))
    }
}

fn write<T: Npy>(mut to: impl Write, shape: &[usize], values: Vec<T>) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&len| len as u64).collect();
    let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut to).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    to.flush()
}
