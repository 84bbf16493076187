//! A magic number, the format, a body and a checksum. No later format may change these.

use super::reader::ensure;
use super::writer::Writer;
use crate::error::{Error, Result};

pub const MAGIC: &[u8; 8] = b"UFOFAST\0";

/// The format that this release writes. It reads this one and every earlier one.
pub const FORMAT: u32 = 2;

pub fn check_magic(bytes: &[u8]) -> Result<()> {
    ensure(bytes.starts_with(MAGIC), "it does not start with ufo-fast's magic number")
}

/// The saved bytes of the one record that `write` writes.
pub fn seal(write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Vec<u8>> {
    let mut out = Writer::default();
    out.put(&(MAGIC, FORMAT.to_le_bytes()))?;
    write(&mut out)?;
    out.put(&crc32fast::hash(&out.bytes).to_le_bytes())?;
    Ok(out.bytes)
}

/// The format and the body.
pub fn unseal(bytes: &[u8]) -> Result<(u32, &[u8])> {
    check_magic(bytes)?;
    let (content, checksum) = bytes.split_last_chunk().expect("the magic number is longer");
    ensure(crc32fast::hash(content) == u32::from_le_bytes(*checksum), "its checksum is wrong")?;
    let rest = content.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk);
    let (format, body) = rest.ok_or_else(|| Error::Damaged("it names no format".into()))?;
    Ok((u32::from_le_bytes(*format), body))
}
