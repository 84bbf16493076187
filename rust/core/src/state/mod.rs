//! Saved state: an envelope around one record. `docs/saved-state.md` lists the fields.
//!
//! A record is a kind's name, that kind's own version, a length and a payload, which may hold more
//! records. Loading builds a fresh object from its settings, with all the usual checks, and then
//! overwrites its numbers, each within a stated range. So the bytes say nothing of memory layout.

mod envelope;
mod file;
mod format1;
mod reader;
mod writer;

pub use envelope::FORMAT;
pub use file::{read_file, write_atomically};
pub use reader::{Reader, Record, ensure};
pub use writer::Writer;

pub(crate) use envelope::seal;
pub(crate) use reader::as_damage;

use crate::error::{Error, Result};

/// Hand `read` the record that these bytes hold, in whichever format they were saved.
pub(crate) fn open<T>(bytes: &[u8], read: impl FnOnce(Record) -> Result<T>) -> Result<T> {
    let upgraded;
    let body = match envelope::unseal(bytes)? {
        (0, _) => return Err(Error::Damaged("there is no format 0".into())),
        (1, body) => {
            upgraded = format1::upgrade(body)?;
            &upgraded
        }
        (FORMAT, body) => body,
        (later, _) => return Err(Error::NewerFormat(format!("format {later}"))),
    };
    read(Reader::whole(body, Reader::record)?)
}

/// The name of the learner or model that these bytes hold, such as `"UFO"`.
pub fn kind(bytes: &[u8]) -> Result<String> {
    open(bytes, |record| Ok(record.name.into()))
}
