//! Format 1, converted to the first version of each kind's record. No live type knows of it.

mod auto_ufo;
mod header;
mod learners;
mod models;

use super::reader::Reader;
use super::writer::Writer;
use crate::error::Result;

/// The record that a body of format 1 stands for. That body is a class's name, and then its fields.
pub fn upgrade(body: &[u8]) -> Result<Vec<u8>> {
    let mut out = Writer::default();
    Reader::whole(body, |input| match input.take()? {
        name @ ("Regressor" | "Classifier" | "ForecastCombiner") => {
            out.record(name, 1, |out| models::upgrade(name, input, out))
        }
        name => out.record(name, 1, |out| learners::upgrade(name, input, out)),
    })?;
    Ok(out.bytes)
}
