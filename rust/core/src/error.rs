//! The one error type.

use std::{fmt, io};

/// Why a call was refused. A refused call changes nothing.
#[derive(Debug)]
pub enum Error {
    /// An argument is of the wrong shape, out of range or not finite.
    Invalid(String),
    /// A value would leave the range of `f64`.
    Overflow(String),
    /// The system refused a buffer.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// Saved bytes are cut, corrupt or not ours.
    Damaged(String),
    /// Saved bytes are whole, but a later release wrote them.
    NewerFormat {
        /// Their format version.
        found: u32,
    },
    /// A file could not be read or written.
    Io(io::Error),
}

/// The result of a call that may be refused.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Name the row of a stream on which this happened.
    #[cold]
    pub fn at_row(self, row: u64) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("row {row}: {message}")),
            Self::Overflow(message) => Self::Overflow(format!("row {row}: {message}")),
            other => other,
        }
    }

    #[cold]
    pub(crate) fn overflow(what: &str) -> Self {
        Self::Overflow(format!("{what} leaves the range of float64"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) | Self::Overflow(message) => f.write_str(message),
            Self::OutOfMemory { bytes } => write!(f, "the system refused {bytes} bytes of memory"),
            Self::Damaged(reason) => write!(f, "the saved state is damaged: {reason}"),
            Self::NewerFormat { found } => write!(
                f,
                "the state was saved in format {found}, and this release reads up to format {}; \
                 upgrade ufo-fast",
                crate::state::FORMAT
            ),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Return [`Error::Invalid`] unless the condition holds. A comparison with NaN does not hold.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
