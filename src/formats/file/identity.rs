//! Tells whether two paths name one file.

use std::path::{Path, PathBuf};

use super::destination::Destination;

/// What is the same for all the names of one file, through symbolic and hard links.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum FileIdentity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl FileIdentity {
    /// `None` unless the path leads to a regular file, or to a place where one could be made.
    pub fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        if let Ok(found) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return found.is_file().then(|| Self::Inode { device: found.dev(), number: found.ino() });
        }
        match Destination::of(path) {
            // On Windows, names that differ only in case are the same.
            Ok(Destination::File(target)) if cfg!(windows) => {
                Some(Self::Path(target.to_string_lossy().to_lowercase().into()))
            }
            Ok(Destination::File(target)) => Some(Self::Path(target)),
            _ => None,
        }
    }
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    FileIdentity::of(a).is_some_and(|file| Some(file) == FileIdentity::of(b))
}
