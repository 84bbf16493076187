//! Saved files. A crash while writing one leaves the old file or the new one.

#[cfg(unix)]
mod access;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use super::envelope::{FORMAT, MAGIC, check_magic};
use super::kind;
use crate::error::{Error, Result};

/// A saved file's bytes. Any other file is refused by its first few, however long it is.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    check_magic(&bytes)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Write beside `path`, flush to the disk, and rename over it. An error means that nothing changed.
///
/// A symbolic link is followed, and an existing file keeps its access rights. A file that is
/// read-only, or whole and in a later format, is refused.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = link_target(path)?;
    let directory = path.parent().unwrap_or(&path);
    let old = open_replaceable(&path)?;
    let mut draft = tempfile::Builder::new().prefix(".ufo-").make_in(directory, |name| {
        match &old {
            #[cfg(unix)]
            Some(_) => access::create_private(name),
            _ => File::create_new(name), // A first checkpoint follows the umask.
        }
    })?;
    #[cfg(unix)]
    if let Some(old) = &old {
        access::copy(old, draft.as_file())?;
    }
    drop(old);
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    // Unlike `persist`, this replaces a file that `read_file` has open on Windows.
    fs::rename(draft.path(), &path)?;
    draft.disable_cleanup(true);
    // The file is replaced, so nothing may fail from here on. Where the directory cannot be opened
    // or flushed, flushing the file commits the rename on a journalling file system.
    let flushed = File::open(directory).and_then(|directory| directory.sync_all());
    let _ = flushed.or_else(|_| draft.as_file().sync_all());
    Ok(())
}

/// The file at `path`, if there is one. A rename asks only the directory, so this asks the file.
fn open_replaceable(path: &Path) -> Result<Option<File>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    if !metadata.is_file() && !metadata.is_dir() {
        return Err(io::Error::other("saving would replace a device, pipe or socket").into());
    }
    let file = File::options().write(true).open(path)?;
    if metadata.permissions().readonly() {
        // The system lets root write to any file.
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only").into());
    }
    if stated_format(path).is_ok_and(|format| format > FORMAT)
        && let Err(newer @ Error::NewerFormat { .. }) = read_file(path).and_then(|old| kind(&old))
    {
        return Err(newer);
    }
    Ok(Some(file))
}

/// The number where a saved file has its format, read without the rest of the file.
fn stated_format(path: &Path) -> io::Result<u32> {
    let mut header = [0; MAGIC.len() + size_of::<u32>()];
    File::open(path)?.read_exact(&mut header)?;
    let [.., a, b, c, d] = header;
    Ok(u32::from_le_bytes([a, b, c, d]))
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
