//! Writing saved state.

use serde::Serialize;

use crate::error::Result;
use crate::kernels::LaneTable;
use crate::kernels::buffer::reserve;

/// The bytes saved so far. A [`Reader`](super::Reader) takes the same items in the same order.
#[derive(Debug, Default)]
pub struct Writer {
    pub(super) bytes: Vec<u8>,
}

impl Writer {
    /// Write one kind's name, its version, and the length and bytes of what `payload` writes.
    pub fn record(
        &mut self,
        name: &str,
        version: u32,
        payload: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.put(&(name, version, [0u8; 8]))?;
        let start = self.bytes.len();
        payload(self)?;
        let length = (self.bytes.len() - start) as u64;
        self.bytes[start - 8..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    /// Write a count, a number, text or a tuple of them, in postcard's encoding.
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        const ENCODABLE: &str = "postcard encodes every saved type";
        let sizer = postcard::ser_flavors::Size::default();
        reserve(&mut self.bytes, postcard::serialize_with_flavor(value, sizer).expect(ENCODABLE))?;
        self.bytes = postcard::to_extend(value, std::mem::take(&mut self.bytes)).expect(ENCODABLE);
        Ok(())
    }

    /// Write numbers without their count, which the reader knows from the settings.
    pub fn numbers(&mut self, values: &[f64]) -> Result<()> {
        reserve(&mut self.bytes, size_of_val(values))?;
        self.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        Ok(())
    }

    /// Write bytes that are already encoded.
    pub(crate) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        reserve(&mut self.bytes, bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// Write each lane's column in turn, without the padding lanes.
    pub(crate) fn table(&mut self, table: &LaneTable) -> Result<()> {
        reserve(&mut self.bytes, table.lanes() * table.rows() * size_of::<f64>())?;
        for lane in 0..table.lanes() {
            // Adding 0 drops the sign of a zero, which may depend on when an update was applied.
            self.bytes.extend(table.column(lane).flat_map(|value| (value + 0.0).to_le_bytes()));
        }
        Ok(())
    }
}
