//! The saved format: a magic number, a version, a body and a checksum.
//!
//! The body is a kind, then settings, then numbers. Loading builds a fresh object from the
//! settings, with all its usual checks, and overwrites its numbers, each within a stated range.
//! So the bytes say nothing of memory layout. `docs/saved-state.md` lists the fields.

mod file;

use std::ops::RangeInclusive;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use file::{read_file, write_atomically};

use crate::error::{Error, Result};
use crate::kernels::Table;
use crate::kernels::buffer::reserve;

const MAGIC: &[u8; 8] = b"UFOFAST\0";

/// The version that this release writes. It reads this one and every earlier one.
pub const FORMAT: u32 = 1;

/// The name of the learner or model that these bytes hold, such as `"UFO"`.
pub fn kind(bytes: &[u8]) -> Result<String> {
    Ok(Reader::open(bytes)?.0)
}

fn check_magic(bytes: &[u8]) -> Result<()> {
    ensure(bytes.starts_with(MAGIC), "it does not start with ufo-fast's magic number")
}

pub(crate) fn ensure(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Damaged(otherwise.into())) }
}

/// Settings that a constructor refuses can only have come from damage.
pub(crate) fn as_damage(error: Error) -> Error {
    match error {
        Error::Invalid(reason) | Error::Overflow(reason) => Error::Damaged(reason),
        other => other,
    }
}

pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub fn new(kind: &str) -> Result<Self> {
        let mut writer = Self([MAGIC.as_slice(), &FORMAT.to_le_bytes()].concat());
        writer.put(kind)?;
        Ok(writer)
    }

    /// Write a count, a number or settings, in postcard's encoding.
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        const ENCODABLE: &str = "postcard encodes every saved type";
        let sizer = postcard::ser_flavors::Size::default();
        reserve(&mut self.0, postcard::serialize_with_flavor(value, sizer).expect(ENCODABLE))?;
        self.0 = postcard::to_extend(value, std::mem::take(&mut self.0)).expect(ENCODABLE);
        Ok(())
    }

    /// Write numbers without their count, which the reader knows from the settings.
    pub fn numbers(&mut self, values: &[f64]) -> Result<()> {
        reserve(&mut self.0, size_of_val(values))?;
        self.0.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        Ok(())
    }

    /// Write each lane's column in turn, without the padding lanes.
    pub fn table(&mut self, table: &Table) -> Result<()> {
        reserve(&mut self.0, table.lanes() * table.rows() * size_of::<f64>())?;
        for lane in 0..table.lanes() {
            // Adding 0 drops the sign of a zero, which may depend on when an update was applied.
            self.0.extend(table.column(lane).flat_map(|value| (value + 0.0).to_le_bytes()));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let checksum = crc32fast::hash(&self.0).to_le_bytes();
        self.put(&checksum)?;
        Ok(self.0)
    }
}

pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Check the envelope, which no later format may change, and read the kind.
    pub fn open(bytes: &'a [u8]) -> Result<(String, Self)> {
        check_magic(bytes)?;
        let (content, checksum) = bytes.split_last_chunk().expect("the magic number is longer");
        ensure(crc32fast::hash(content) == u32::from_le_bytes(*checksum), "its checksum is wrong")?;
        let mut reader = Self(content);
        reader.take::<[u8; MAGIC.len()]>()?;
        match u32::from_le_bytes(reader.take()?) {
            FORMAT => Ok((reader.take()?, reader)),
            0 => Err(Error::Damaged("there is no format 0".into())),
            found => Err(Error::NewerFormat { found }),
        }
    }

    /// Refuse, before allocating, an object of more numbers than the unread bytes could fill.
    pub fn could_fill(&self, footprint: f64) -> Result<()> {
        // Padding lanes and workspace are not saved, and are well under 32 times what is.
        ensure(footprint <= 4.0 * self.0.len() as f64 + 1e5, "it is too short for its settings")
    }

    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (value, rest) =
            postcard::take_from_bytes(self.0).map_err(|error| Error::Damaged(error.to_string()))?;
        self.0 = rest;
        Ok(value)
    }

    pub fn number(&mut self, range: RangeInclusive<f64>) -> Result<f64> {
        let value = self.take()?;
        ensure(range.contains(&value), "a number is out of range")?;
        Ok(value)
    }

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

    pub fn table(&mut self, table: &mut Table, range: RangeInclusive<f64>) -> Result<()> {
        (0..table.lanes()).try_for_each(|lane| self.numbers(table.column_mut(lane), range.clone()))
    }

    pub fn finish(self) -> Result<()> {
        ensure(self.0.is_empty(), "it has bytes left over")
    }
}
