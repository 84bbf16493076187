//! Giving a new file the access rights of the one that it replaces, on Unix.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use xattr::FileExt;

/// A new file that no other user can open before it has its rights.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Copy the owner, the group, the mode, the access control list and other extended attributes.
///
/// Only root can give a file to another user, or to a group that it is not in. Anyone else is
/// refused, unless the owner or the group that is lost had no rights of its own.
pub fn copy(old: &File, new: &File) -> io::Result<()> {
    let (wanted, names) = (old.metadata()?, attribute_names(old)?);
    let _ = fchown(new, None, Some(wanted.gid()));
    for inherited in attribute_names(new)?.iter().filter(|name| is_acl(name)) {
        if !names.contains(inherited) {
            new.remove_xattr(inherited)?;
        }
    }
    for name in &names {
        match copy_attribute(old, new, name) {
            Err(error) if is_acl(name) => return Err(error),
            _ => {} // Some of the others are the system's alone to set.
        }
    }
    new.set_permissions(wanted.permissions())?;
    let _ = fchown(new, Some(wanted.uid()), None);

    let got = new.metadata()?;
    let [owner, group, others] = [6, 3, 0].map(|shift| (wanted.mode() >> shift) & 0o6);
    // Under a POSIX list the group's bits are a mask, and do not say what the group may do.
    let mode_says_all = !names.iter().any(|name| name == "system.posix_acl_access");
    let owner_is_kept = got.uid() == wanted.uid() || (mode_says_all && owner == group);
    let group_is_kept = got.gid() == wanted.gid() || (mode_says_all && group == others);
    if owner_is_kept && group_is_kept {
        return Ok(());
    }
    let reason = "this user cannot keep the file's owner and group, so its access would change";
    Err(io::Error::new(io::ErrorKind::PermissionDenied, reason))
}

fn attribute_names(file: &File) -> io::Result<Vec<OsString>> {
    match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        names => Ok(names?.collect()),
    }
}

fn copy_attribute(old: &File, new: &File, name: &OsStr) -> io::Result<()> {
    old.get_xattr(name)?.map_or(Ok(()), |value| new.set_xattr(name, &value))
}

/// Linux keeps POSIX and NFS access control lists among these attributes.
fn is_acl(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"system.")
}
