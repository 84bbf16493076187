//! Kinds: algorithms and domains that are known by name, and built from named arguments.
//!
//! Saved state and the Python binding are both sources of such arguments, so a kind describes
//! itself once.

use std::borrow::Cow;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};
use crate::state::{Reader, Writer, ensure};

/// A type that can be saved, and built by name.
pub trait Kind: Debug + Send + Sync + Sized + 'static {
    /// Its name in saved state, and that of its Python class.
    const NAME: &str;
    /// The version of all that it saves. A release that lacks it reports a newer format.
    const VERSION: u32;

    /// Build it from what [`arguments`](Self::arguments) gave, or from what a user passed.
    fn from_arguments(given: &dyn Arguments) -> Result<Self>;

    /// All that it was built from.
    fn arguments(&self) -> Named<'_>;
}

/// A [`Kind`] behind a pointer. Every kind has it.
pub trait AnyKind: Debug + Send + Sync + 'static {
    /// [`Kind::NAME`]
    fn name(&self) -> &'static str;
    /// [`Kind::VERSION`]
    fn version(&self) -> u32;
    /// [`Kind::arguments`]
    fn named_arguments(&self) -> Named<'_>;
}

impl<K: Kind> AnyKind for K {
    fn name(&self) -> &'static str {
        K::NAME
    }

    fn version(&self) -> u32 {
        K::VERSION
    }

    fn named_arguments(&self) -> Named<'_> {
        self.arguments()
    }
}

/// One row of a table of kinds.
#[derive(Debug)]
pub struct Entry<T> {
    /// [`Kind::NAME`]
    pub name: &'static str,
    /// [`Kind::VERSION`]
    pub version: u32,
    /// [`Kind::from_arguments`]
    pub build: fn(&dyn Arguments) -> Result<T>,
}

impl<T> Entry<T> {
    /// The row of a kind that converts to `T`.
    pub const fn of<K: Kind + Into<T>>() -> Self {
        let build = |given: &dyn Arguments| K::from_arguments(given).map(K::into);
        Self { name: K::NAME, version: K::VERSION, build }
    }
}

/// Export each `module::Type`, and list them all in one table.
macro_rules! table {
    ($(#[$doc:meta])* $table:ident: $of:ty = [$($module:ident::$kind:ident,)+]) => {
        $(pub use $module::$kind;)+
        $(#[$doc])*
        pub const $table: &[$crate::kinds::Entry<$of>] = &[$($crate::kinds::Entry::of::<$kind>()),+];
    };
}
pub(crate) use table;

/// Arguments with their names, in the order of the Python signature.
pub type Named<'a> = Vec<(&'static str, Argument<'a>)>;

/// One argument. The order of the variants is part of the saved format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument<'a> {
    /// An optional argument that was left out.
    Absent,
    /// True or false.
    Flag(bool),
    /// A whole number, at least 1.
    Count(u64),
    /// A real number.
    Number(f64),
    /// A shape, and that many numbers in row-major order.
    Array(Vec<usize>, Cow<'a, [f64]>),
}

impl From<bool> for Argument<'_> {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<u64> for Argument<'_> {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<usize> for Argument<'_> {
    fn from(size: usize) -> Self {
        Self::Count(size as u64)
    }
}

impl From<f64> for Argument<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a [f64]> for Argument<'a> {
    fn from(vector: &'a [f64]) -> Self {
        Self::Array(vec![vector.len()], vector.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Argument<'_> {
    fn from(optional: Option<T>) -> Self {
        optional.map_or(Self::Absent, T::into)
    }
}

/// Numbers with their shape, which is empty for a scalar.
#[derive(Clone, Debug)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The numbers, in row-major order.
    pub values: Vec<f64>,
}

impl Array {
    /// The error for an argument that should have had the shape `expected`.
    pub fn wrong_shape(&self, name: &str, expected: &str) -> Error {
        let sizes: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let comma = if sizes.len() == 1 { "," } else { "" };
        Error::invalid(format!(
            "{name} must have shape {expected}, got ({}{comma})",
            sizes.join(", ")
        ))
    }
}

/// A source of arguments. Each method gives `None` for one that was left out.
pub trait Arguments {
    /// True or false.
    fn flag(&self, name: &str) -> Result<Option<bool>>;
    /// A whole number, at least 1.
    fn count(&self, name: &str) -> Result<Option<u64>>;
    /// A real number.
    fn number(&self, name: &str) -> Result<Option<f64>>;
    /// A scalar, a vector or a matrix.
    fn array(&self, name: &str) -> Result<Option<Array>>;

    /// A [`count`](Self::count) of things in memory.
    fn size(&self, name: &str) -> Result<Option<usize>> {
        Ok(self.count(name)?.map(|count| count.try_into().unwrap_or(usize::MAX)))
    }

    /// A vector of `dim` numbers. At dimension 1 a scalar will do.
    fn vector(&self, name: &str, dim: usize) -> Result<Option<Vec<f64>>> {
        match self.array(name)? {
            Some(array) if array.shape != [dim] && !(dim == 1 && array.shape.is_empty()) => {
                Err(array.wrong_shape(name, &format!("({dim},)")))
            }
            array => Ok(array.map(|array| array.values)),
        }
    }
}

impl<'a> dyn Arguments + 'a {
    /// An argument that may not be left out, as in `given.required("step", Arguments::number)`.
    pub fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        read(self, name)?.ok_or_else(|| Error::invalid(format!("{name} must be given, got None")))
    }
}

/// Arguments as saved state holds them.
pub(crate) struct SavedArguments<'a>(Vec<(&'a str, Argument<'static>)>);

impl<'a> SavedArguments<'a> {
    pub fn write(arguments: &Named, out: &mut Writer) -> Result<()> {
        out.put(arguments)
    }

    pub fn read(input: &mut Reader<'a>) -> Result<Self> {
        input.take().map(Self)
    }

    pub fn holds(&self, name: &str, value: &Argument) -> bool {
        self.0.iter().any(|saved| saved.0 == name && saved.1 == *value)
    }

    fn get<T>(&self, name: &str, read: impl FnOnce(&Argument) -> Option<T>) -> Result<Option<T>> {
        match self.0.iter().find(|(saved, _)| *saved == name) {
            None | Some((_, Argument::Absent)) => Ok(None),
            Some((_, value)) => {
                let found = read(value);
                require!(found.is_some(), "{name} is of the wrong type");
                Ok(found)
            }
        }
    }
}

impl Arguments for SavedArguments<'_> {
    fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.get(name, |value| if let Argument::Flag(flag) = value { Some(*flag) } else { None })
    }

    fn count(&self, name: &str) -> Result<Option<u64>> {
        self.get(name, |value| if let Argument::Count(n @ 1..) = value { Some(*n) } else { None })
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        self.get(
            name,
            |value| if let Argument::Number(number) = value { Some(*number) } else { None },
        )
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let array = self.get(name, |value| match value {
            // A scalar could be spread over more memory than the file has.
            Argument::Array(shape, values) if !shape.is_empty() => {
                Some(Array { shape: shape.clone(), values: values.to_vec() })
            }
            _ => None,
        })?;
        if let Some(Array { shape, values }) = &array {
            let size = shape.iter().try_fold(1, |size: usize, &axis| size.checked_mul(axis));
            ensure(size == Some(values.len()), "an array does not fill its shape")?;
        }
        Ok(array)
    }
}
