//! The one error type.

use std::{fmt, io};

/// Why a call was refused. A refused call changes nothing.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An argument is of the wrong shape, out of range or not finite.
    Invalid(Box<Refusal>),
    /// A value would leave the range of `f64`.
    Overflow(Box<Refusal>),
    /// The caller's own code failed, such as a loss or a projection. Its error is the `source`.
    External(Box<Refusal>),
    /// The system refused a buffer.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// Saved bytes are cut, corrupt or not ours.
    Damaged(String),
    /// Saved bytes are whole, but hold a format, a kind or a version that this release lacks.
    NewerFormat(String),
    /// A file could not be read or written.
    Io(io::Error),
}

/// What was refused, and where.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Refusal {
    /// What should have held.
    pub reason: String,
    /// The row of a matrix or of a run, counted from 0.
    pub row: Option<u64>,
    /// The position in a row or a vector.
    pub column: Option<usize>,
    /// The number that was there.
    pub value: Option<f64>,
    /// The error that caused this one.
    pub source: Option<Source>,
}

/// Any error from outside this crate.
pub type Source = Box<dyn std::error::Error + Send + Sync>;

/// The result of a call that may be refused.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An [`Invalid`](Self::Invalid) error, with no other field set.
    #[cold]
    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid(Box::new(Refusal { reason: reason.into(), ..Refusal::default() }))
    }

    /// An [`Overflow`](Self::Overflow) of the quantity that `what` names.
    #[cold]
    pub fn overflow(what: &str) -> Self {
        Self::too_large(format!("{what} leaves the range of float64"))
    }

    pub(crate) fn too_large(reason: String) -> Self {
        Self::Overflow(Box::new(Refusal { reason, ..Refusal::default() }))
    }

    /// Pass on an error from the caller's own code.
    #[cold]
    pub fn external(source: impl Into<Source>) -> Self {
        let (reason, source) = ("a function of the caller's failed".into(), Some(source.into()));
        Self::External(Box::new(Refusal { reason, source, ..Refusal::default() }))
    }

    /// The fields of an error that has them.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Invalid(refusal) | Self::Overflow(refusal) | Self::External(refusal) => {
                Some(refusal)
            }
            _ => None,
        }
    }

    /// Name the row on which this happened.
    #[cold]
    pub fn at_row(self, row: u64) -> Self {
        self.with(|refusal| refusal.row = Some(row))
    }

    /// Name the position in the row.
    #[cold]
    pub fn at_column(self, column: usize) -> Self {
        self.with(|refusal| refusal.column = Some(column))
    }

    /// Name the number that was refused.
    #[cold]
    pub fn got(self, value: f64) -> Self {
        self.with(|refusal| refusal.value = Some(value))
    }

    fn with(mut self, set: impl FnOnce(&mut Refusal)) -> Self {
        if let Self::Invalid(refusal) | Self::Overflow(refusal) | Self::External(refusal) =
            &mut self
        {
            set(refusal);
        }
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.row.map_or(Ok(()), |row| write!(f, "row {row}: "))?;
        f.write_str(&self.reason)?;
        self.value.map_or(Ok(()), |value| write!(f, ", got {value:?}"))?;
        let place = if self.row.is_some() { "in column" } else { "at index" };
        self.column.map_or(Ok(()), |column| write!(f, " {place} {column}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(refusal) | Self::Overflow(refusal) | Self::External(refusal) => {
                refusal.fmt(f)
            }
            Self::OutOfMemory { bytes } => write!(f, "the system refused {bytes} bytes of memory"),
            Self::Damaged(reason) => write!(f, "the saved state is damaged: {reason}"),
            Self::NewerFormat(unknown) => write!(
                f,
                "the saved state is whole, but this release does not know {unknown}; upgrade ufo-fast"
            ),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io(error) => Some(error),
            _ => Some(self.refusal()?.source.as_deref()?),
        }
    }
}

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
            return Err($crate::error::Error::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
