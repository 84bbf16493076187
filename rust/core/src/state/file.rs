//! Saved files. A crash while writing one leaves the old file or the new one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use super::{MAGIC, check_magic};
use crate::error::Result;

/// A saved file's bytes. Any other file is refused by its first few, however long it is.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    check_magic(&bytes)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Write beside `path`, flush to the disk, and rename over it.
///
/// A symbolic link is followed, and an existing file keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = link_target(path)?;
    let directory = path.parent().unwrap_or(&path);
    // The library's own files are private to their owner; a checkpoint should follow the umask.
    let mut draft = tempfile::Builder::new()
        .prefix(".ufo-")
        .make_in(directory, |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(&path) {
        if !old.is_file() && !old.is_dir() {
            return Err(io::Error::other("saving would replace a device, pipe or socket").into());
        }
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

/// Where a path leads, even if no file is there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        (Err(error), Ok(target)) if error.kind() == io::ErrorKind::NotFound => {
            link_target(&path.with_file_name(target))
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => path::absolute(path),
        (found, _) => found,
    }
}
