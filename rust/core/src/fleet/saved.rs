//! A fleet's saved state: the template's, the number of keys, and each key with its member's.
//!
//! Each of those is a whole saved state, so it goes through its own kind's migrations.

use super::{Fleet, Key, Saves};
use crate::error::Result;
use crate::kernels::buffer::require_room;
use crate::state::{Reader, Writer, ensure, kind, open, seal};

const NAME: &str = "Fleet";
const VERSION: u32 = 1;

impl<M: Saves> Fleet<M> {
    /// Its whole state, in the saved format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let nest = |out: &mut Writer, member: &M| {
            let bytes = member.saved()?;
            out.put(&bytes.len()).and_then(|()| out.raw(&bytes))
        };
        seal(|out| {
            out.record(NAME, VERSION, |out| {
                nest(out, &self.template)?;
                out.put(&self.len())?;
                self.in_order()?
                    .try_for_each(|(key, member)| out.put(key).and_then(|()| nest(out, member)))
            })
        })
    }
}

impl<M> Fleet<M> {
    /// The fleet that [`to_bytes`](Self::to_bytes) saved. `restore` gets the template's bytes
    /// first, and then each member's.
    pub fn from_bytes(bytes: &[u8], mut restore: impl FnMut(&[u8]) -> Result<M>) -> Result<Self> {
        let read = |input: &mut Reader| {
            let template = input.take()?;
            let (mut fleet, name) = (Self::new(restore(template)?), kind(template)?);
            for _ in 0..input.take::<u64>()? {
                let (key, member): (Key, &[u8]) = input.take()?;
                require_room(member.len())?;
                ensure(kind(member)? == name, "a member is not of its template's kind")?;
                ensure(fleet.insert(key, restore(member)?)?.is_none(), "it has a key twice")?;
            }
            Ok(fleet)
        };
        open(bytes, |record| {
            ensure(record.name == NAME, "it does not hold a fleet")?;
            record.read(VERSION, read)
        })
    }
}
