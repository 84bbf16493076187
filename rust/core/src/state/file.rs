//! Writing a file so that a crash leaves the old one or the new one.

use std::fs::{self, File};
use std::io::Write;
use std::path::{self, Path};

use crate::error::Result;

/// Write beside `path`, flush to the disk, and rename over it.
///
/// A symbolic link is followed, and an existing file keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    // The library's own files are private to their owner; a checkpoint should follow the umask.
    let mut draft = tempfile::Builder::new()
        .prefix(".ufo-")
        .make_in(directory, |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    if cfg!(unix) {
        File::open(directory)?.sync_all()?; // The rename itself must reach the disk.
    }
    Ok(())
}
