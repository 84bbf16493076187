//! A checksum quick enough to take of every row that is played.

use pyo3::prelude::*;

use crate::arrays::Floats;
use crate::shared::HEAVY_BYTES;

/// The CRC-32 of these numbers' bytes, going on from that of the numbers `before` them.
#[pyfunction]
pub fn crc32(numbers: &Bound<'_, PyAny>, before: u32) -> PyResult<u32> {
    let kept = Floats::new(numbers, "numbers")?.keep();
    let bytes: &[u8] = bytemuck::cast_slice(kept.as_ref());
    let checksum = || {
        let mut hasher = crc32fast::Hasher::new_with_initial(before);
        hasher.update(bytes);
        hasher.finalize()
    };
    Ok(if bytes.len() < HEAVY_BYTES { checksum() } else { numbers.py().detach(checksum) })
}
