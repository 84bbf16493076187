//! Reading saved state, which may hold anything.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::kernels::LaneTable;
use crate::kernels::bank::Bank;

/// Return [`Error::Damaged`] unless the condition holds.
pub fn ensure(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Damaged(otherwise.into())) }
}

/// Settings that a constructor refuses can only have come from damage.
pub(crate) fn as_damage(error: Error) -> Error {
    match error {
        Error::Invalid(refusal) | Error::Overflow(refusal) => Error::Damaged(refusal.to_string()),
        other => other,
    }
}

/// One saved learner, model or domain, not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The name of its kind.
    pub name: &'a str,
    /// The version of that kind's payload.
    pub version: u32,
    payload: &'a [u8],
}

impl<'a> Record<'a> {
    /// Read the whole payload, which must be of this `version`.
    pub fn read<T>(
        self,
        version: u32,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
    ) -> Result<T> {
        if self.version != version {
            return Err(Error::NewerFormat(format!("version {} of {}", self.version, self.name)));
        }
        Reader::whole(self.payload, read)
    }

    /// The error for a name that is in no table.
    pub fn unknown(self) -> Error {
        Error::NewerFormat(format!("the kind {:?}", self.name))
    }
}

/// The saved bytes that are still unread.
#[derive(Clone, Debug)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Let `read` take these bytes, and leave none.
    pub(super) fn whole<T>(
        bytes: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut input = Self(bytes);
        let value = read(&mut input)?;
        ensure(input.is_empty(), "it has bytes left over").map(|()| value)
    }

    /// Whether all has been read.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Read what [`Writer::record`](super::Writer::record) wrote.
    pub fn record(&mut self) -> Result<Record<'a>> {
        let (name, version, length) = self.take()?;
        let length = u64::from_le_bytes(length).try_into().unwrap_or(usize::MAX);
        Ok(Record { name, version, payload: self.raw(length)? })
    }

    /// Refuse, before allocating, an object of more numbers than the unread bytes could fill.
    pub fn could_fill(&self, footprint: f64) -> Result<()> {
        // Padding lanes and workspace are not saved, and are well under 32 times what is.
        ensure(footprint <= 4.0 * self.0.len() as f64 + 1e5, "it is too short for its settings")
    }

    /// Read what [`Writer::put`](super::Writer::put) wrote.
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let (value, rest) =
            postcard::take_from_bytes(self.0).map_err(|error| Error::Damaged(error.to_string()))?;
        self.0 = rest;
        Ok(value)
    }

    /// Read one number, which must lie in `range`.
    pub fn number(&mut self, range: RangeInclusive<f64>) -> Result<f64> {
        let value = self.take()?;
        ensure(range.contains(&value), "a number is out of range")?;
        Ok(value)
    }

    /// Overwrite each of `values` with a number in `range`.
    pub fn numbers<'b>(
        &mut self,
        values: impl IntoIterator<Item = &'b mut f64>,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        for value in values {
            *value = self.number(range.clone())?;
        }
        Ok(())
    }

    /// The next bytes, as they are.
    pub(crate) fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| Error::Damaged("it ends too soon".into()))
    }

    /// All the unread bytes, as they are.
    pub(super) fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub(crate) fn table(
        &mut self,
        table: &mut LaneTable,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        (0..table.lanes()).try_for_each(|lane| self.numbers(table.column_mut(lane), range.clone()))
    }

    /// Read matrices that are positive semidefinite, to rounding, with no entry above `largest`.
    pub(crate) fn bank(&mut self, bank: &mut Bank, largest: f64) -> Result<()> {
        self.table(bank.overwrite(), -largest..=largest)?;
        ensure(bank.is_semidefinite(1e-9 * largest)?, "a matrix is not positive definite")
    }
}
