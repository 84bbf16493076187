//! One row by name.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;

use crate::error::{Error, Result, require};

/// The most entries in a row.
const MOST_ENTRIES: usize = 1 << 16;
/// The most bytes in a name, a level or a label.
const LONGEST_TEXT: usize = 1024;

pub const NO_CODE: u32 = u32::MAX;

thread_local! {
    /// The places of the last unsorted row's cells, in the order of their names.
    static ORDER: RefCell<Vec<usize>> = RefCell::default();
}

/// What one cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A gap.
    Unknown,
    /// A number. NaN is unknown.
    Number(f64),
    /// A number too large for its type, such as `f32`, to tell neighbouring whole numbers apart.
    Rounded(f64),
    /// A whole number or a boolean, which stays exact as a level.
    Integer(i128),
    /// Text. Blank text is unknown.
    Text(&'a str),
    /// A value whose type says that it is a category.
    Level(&'a str),
}

impl<'a> Value<'a> {
    #[inline]
    pub(in crate::models) fn is_unknown(&self) -> bool {
        match *self {
            Self::Unknown => true,
            Self::Number(number) => number.is_nan(),
            Self::Integer(_) | Self::Rounded(_) => false,
            Self::Text(text) | Self::Level(text) => {
                text.bytes().all(|byte| byte.is_ascii_whitespace())
            }
        }
    }

    /// As [`is_unknown`](Self::is_unknown) for a [`Row`]'s cell, whose text is never blank. To read
    /// the text would often miss the cache.
    #[inline(always)]
    pub(in crate::models) fn is_gap(&self) -> bool {
        matches!(self, Self::Unknown) || matches!(self, Self::Number(number) if number.is_nan())
    }

    #[inline]
    pub(in crate::models) fn number(&self) -> Option<f64> {
        #[cold]
        #[inline(never)]
        fn wide(integer: i128) -> f64 {
            integer as f64
        }
        match *self {
            Self::Number(number) | Self::Rounded(number) => Some(number),
            Self::Integer(integer) => {
                Some(i64::try_from(integer).map_or_else(|_| wide(integer), |narrow| narrow as f64))
            }
            _ => None,
        }
    }

    #[inline]
    pub(in crate::models) fn is_zero(&self) -> bool {
        self.number() == Some(0.0)
    }

    /// Its name as a level, where 1 and 1.0 are one.
    #[inline(always)]
    pub fn level(&self) -> Cow<'a, str> {
        match *self {
            Self::Text(text) | Self::Level(text) => text.into(),
            _ => self.printed().into(),
        }
    }

    fn printed(&self) -> String {
        match *self {
            Self::Rounded(number) => Self::Number(number).printed(),
            Self::Unknown => String::new(),
            // Narrow integers print several times as fast.
            Self::Number(number) if number == f64::from(number as i32) => {
                (number as i32).to_string()
            }
            Self::Number(number) if number.fract() == 0.0 => format!("{number:.0}"),
            Self::Number(number) => format!("{number:?}"),
            Self::Integer(integer) => match i64::try_from(integer) {
                Ok(narrow) => narrow.to_string(),
                Err(_) => integer.to_string(),
            },
            Self::Text(text) | Self::Level(text) => text.into(),
        }
    }
}

impl From<f32> for Value<'_> {
    #[inline]
    fn from(number: f32) -> Self {
        let is_rounded = number.abs() >= (1 << f32::MANTISSA_DIGITS) as f32;
        if is_rounded { Self::Rounded(number.into()) } else { Self::Number(number.into()) }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("a gap"),
            Self::Number(number) | Self::Rounded(number) => write!(f, "{number:?}"),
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
    /// From whole columns, each cell's place among its column's values, or [`NO_CODE`].
    pub(in crate::models) codes: Vec<u32>,
}

impl<'a> Row<'a> {
    /// A row in which an absent name is unknown.
    #[inline]
    pub fn new(mut cells: Vec<(&'a str, Value<'a>)>) -> Result<Self> {
        check_count(cells.len())?;
        for (name, value) in &mut cells {
            Self::check_length(name)?;
            if value.is_unknown() {
                *value = Value::Unknown;
            }
        }
        let precedes = |a: &str, b: &str| a.bytes().lt(b.bytes());
        if !cells.is_sorted_by(|a, b| precedes(a.0, b.0)) {
            // Most rows list their names as the last one did, so its order is tried before a sort.
            cells = ORDER.with_borrow_mut(|order| {
                if order.len() != cells.len()
                    || !order.is_sorted_by(|&i, &j| precedes(cells[i].0, cells[j].0))
                {
                    order.clear();
                    order.extend(0..cells.len());
                    order.sort_unstable_by_key(|&i| cells[i].0);
                    check_names(order.iter().map(|&i| cells[i].0))?;
                }
                Ok::<_, Error>(order.iter().map(|&i| cells[i]).collect())
            })?;
        }
        Ok(Self { cells, ..Self::default() })
    }

    /// A row in which an absent name is 0.
    pub fn sparse(mut cells: Vec<(&'a str, Value<'a>)>) -> Result<Self> {
        cells.retain(|(_, value)| !value.is_zero());
        Ok(Self { is_sparse: true, ..Self::new(cells)? })
    }

    /// Its names and values.
    pub fn cells(&self) -> &[(&'a str, Value<'a>)] {
        &self.cells
    }

    pub(in crate::models) fn get(&self, name: &str) -> Option<&Value<'a>> {
        let place = self.cells.binary_search_by_key(&name, |cell| cell.0).ok()?;
        Some(&self.cells[place].1)
    }

    /// A copy with more cells, whose names are new.
    pub(in crate::models) fn with(&self, more: impl Iterator<Item = (&'a str, Value<'a>)>) -> Self {
        let mut cells: Vec<_> = self.cells.iter().copied().chain(more).collect();
        cells.sort_unstable_by_key(|cell| cell.0);
        Self { cells, is_sparse: self.is_sparse, codes: Vec::new() }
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
