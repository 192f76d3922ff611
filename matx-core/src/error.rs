//! The error of shape algebra.

use alloc::string::String;
use core::fmt;

/// A shape, axis or range that does not fit. The message holds the values.
#[derive(Clone, PartialEq, Eq)]
pub struct ShapeError(String);

impl ShapeError {
    /// An error with this message, for operators that check their own arguments.
    #[cold]
    pub fn new(message: fmt::Arguments<'_>) -> Self {
        Self(alloc::fmt::format(message))
    }
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `unwrap` and `main` print errors through `Debug`.
impl fmt::Debug for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl core::error::Error for ShapeError {}

pub(crate) type Result<T> = core::result::Result<T, ShapeError>;

/// Returns a [`ShapeError`] with this message unless the condition holds.
#[macro_export]
#[doc(hidden)]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::ShapeError::new(format_args!($($message)+)).into());
        }
    }};
}
