//! What can go wrong.

use std::fmt;

use matx_core::ShapeError;

/// The result of a matx operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A shape, axis, range or other argument does not fit.
    Shape(ShapeError),
    /// A closure or an operator panicked. Its destination has failed, and reading that gives this error.
    Panic {
        /// What the panic said.
        message: String,
        /// Where it was raised, as `file:line:column`, if known.
        location: Option<String>,
    },
    /// An allocation failed. The device stays usable.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
        /// The device's name.
        device: String,
    },
    /// Tensors of two devices met in one operation.
    WrongDevice {
        /// The device that the operation runs on.
        expected: String,
        /// The device of the other tensor.
        found: String,
    },
    /// The device asked for cannot be used. The text says why.
    Unavailable(String),
    /// The expression has no GPU kernel. The text says why, and what to change.
    NoKernel(String),
    /// A file could not be read or written, or does not hold what was asked for. The text says why.
    File(String),
    /// The CUDA driver reported a failure.
    Driver {
        /// The driver function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The name of that code.
        name: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Shape(error) => error.fmt(f),
            Error::Panic { message, location: Some(at) } => {
                write!(f, "an expression panicked at {at}: {message}")
            }
            Error::Panic { message, location: None } => {
                write!(f, "an expression panicked: {message}")
            }
            Error::OutOfMemory { bytes, device } => {
                write!(f, "out of memory: cannot allocate {bytes} bytes on {device}")
            }
            Error::WrongDevice { expected, found } => write!(
                f,
                "an operation on {expected} uses a tensor on {found}: move it with `to_device` first"
            ),
            Error::Unavailable(why) | Error::NoKernel(why) | Error::File(why) => f.write_str(why),
            Error::Driver { call, code, name } => {
                write!(f, "the CUDA driver's {call} failed with {name} ({code})")
            }
        }
    }
}

// `unwrap` and `main` print errors through `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<ShapeError> for Error {
    fn from(error: ShapeError) -> Self {
        Error::Shape(error)
    }
}
