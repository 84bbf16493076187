//! The models of format 1.

use crate::error::Result;
use crate::state::reader::Reader;
use crate::state::writer::Writer;

pub fn upgrade(_name: &str, input: &mut Reader, out: &mut Writer) -> Result<()> {
    out.raw(input.rest())
}
