//! Where the bytes that are written to a path end up.

use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf, Prefix};

/// The most symbolic links to follow. Linux has the same limit.
const MAX_LINKS: usize = 40;

#[derive(Debug, PartialEq)]
pub(crate) enum Destination {
    /// A regular file, which need not exist yet. Its path is absolute and has no symbolic links.
    File(PathBuf),
    StandardOutput,
    StandardError,
    /// A pipe, a device, or a file that is named by an open descriptor, as `/dev/fd/3` is.
    Stream,
}

impl Destination {
    /// Follows links one at a time. `canonicalize` would fail on a link to a file that is yet to be written, and
    /// would lead through `/dev/stdout` to the log that the shell has opened there.
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path::absolute(path)?;
        if is_windows_device(&path) {
            return Ok(Self::Stream);
        }
        for _ in 0..MAX_LINKS {
            if path.to_string_lossy().ends_with(path::is_separator) {
                return Err(ErrorKind::IsADirectory.into());
            }
            let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
            let name = path.file_name().ok_or(ErrorKind::IsADirectory)?;
            let folder = folder.canonicalize()?;
            path = folder.join(name);
            match path.symlink_metadata() {
                found if holds_descriptors(&folder) => return found.map(|_| Self::of_descriptor(&path)),
                Ok(found) if found.is_symlink() => path = folder.join(path.read_link()?),
                Ok(found) if found.is_dir() => return Err(ErrorKind::IsADirectory.into()),
                Ok(found) if !found.is_file() => return Ok(Self::Stream),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }

    fn of_descriptor(path: &Path) -> Self {
        let is = |number: &str| Path::new("/dev/fd").canonicalize().is_ok_and(|own| own.join(number) == path);
        if is("1") {
            Self::StandardOutput
        } else if is("2") {
            Self::StandardError
        } else {
            Self::Stream
        }
    }
}

/// Whether an absolute path names one of Windows's named pipes, or a device such as `NUL`.
fn is_windows_device(path: &Path) -> bool {
    let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
    matches!(prefix.kind(), Prefix::DeviceNS(_))
}

/// Whether a folder lists the open files of a process.
fn holds_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}
