//! One row by name.

use std::borrow::Cow;
use std::fmt;

use crate::error::{Result, require};

/// The most entries in a row.
const MOST_ENTRIES: usize = 1 << 16;
/// The most bytes in a name, a level or a label.
const LONGEST_TEXT: usize = 1024;

/// What one cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A gap.
    Unknown,
    /// A number. NaN is unknown.
    Number(f64),
    /// A whole number or a boolean, which stays exact as a level.
    Integer(i128),
    /// Text. Blank text is unknown.
    Text(&'a str),
    /// A value whose type says that it is a category.
    Level(&'a str),
}

impl<'a> Value<'a> {
    #[inline]
    pub(in crate::models) fn is_unknown(self) -> bool {
        match self {
            Self::Unknown => true,
            Self::Number(number) => number.is_nan(),
            Self::Integer(_) => false,
            Self::Text(text) | Self::Level(text) => {
                text.bytes().all(|byte| byte.is_ascii_whitespace())
            }
        }
    }

    #[inline]
    pub(in crate::models) fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Integer(integer) => Some(integer as f64),
            _ => None,
        }
    }

    /// Its name as a level, where 1 and 1.0 are one.
    #[inline]
    pub fn level(self) -> Cow<'a, str> {
        match self {
            Self::Unknown => "".into(),
            Self::Number(number) if number == number as i32 as f64 => {
                (number as i32).to_string().into()
            }
            Self::Number(number) if number.fract() == 0.0 => format!("{:.0}", number + 0.0).into(),
            Self::Number(number) => format!("{number:?}").into(),
            Self::Integer(integer) => match i64::try_from(integer) {
                Ok(narrow) => narrow.to_string().into(), // It prints several times as fast.
                Err(_) => integer.to_string().into(),
            },
            Self::Text(text) | Self::Level(text) => text.into(),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("a gap"),
            Self::Number(number) => write!(f, "{number:?}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Text(text) | Self::Level(text) => write!(f, "{:?}", format!("{text:.60}")),
        }
    }
}

/// Values by name. It keeps them in the order of their names, so the caller's cannot matter.
#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    pub(super) cells: Vec<(&'a str, Value<'a>)>,
    pub(in crate::models) is_sparse: bool,
}

impl<'a> Row<'a> {
    /// A row in which an absent name is unknown.
    #[inline]
    pub fn new(mut cells: Vec<(&'a str, Value<'a>)>) -> Result<Self> {
        check_count(cells.len())?;
        cells.sort_unstable_by_key(|cell| cell.0);
        check_names(cells.iter().map(|cell| cell.0))?;
        Ok(Self { cells, is_sparse: false })
    }

    /// A row in which an absent name is 0.
    pub fn sparse(mut cells: Vec<(&'a str, Value<'a>)>) -> Result<Self> {
        cells.retain(|(_, value)| value.number() != Some(0.0));
        Ok(Self { is_sparse: true, ..Self::new(cells)? })
    }

    /// Its names and values.
    pub fn cells(&self) -> &[(&'a str, Value<'a>)] {
        &self.cells
    }

    /// Refuse text that is too long to keep.
    #[inline]
    pub(in crate::models) fn check_length(text: &str) -> Result<()> {
        require!(
            text.len() <= LONGEST_TEXT,
            "a name, a level or a label must have at most {LONGEST_TEXT} bytes, got {} in {}",
            text.len(),
            Value::Text(text)
        );
        Ok(())
    }
}

pub(super) fn check_count(entries: usize) -> Result<()> {
    require!(
        entries <= MOST_ENTRIES,
        "a row must have at most {MOST_ENTRIES} entries, got {entries}"
    );
    Ok(())
}

#[inline]
pub(super) fn check_names<'a>(sorted: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut previous = None;
    for name in sorted {
        Row::check_length(name)?;
        require!(previous.replace(name) != Some(name), "the column {name:?} must not come twice");
    }
    Ok(())
}
