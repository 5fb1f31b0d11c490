//! Which files of a folder are to be read as recordings.

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::formats::file::paths;
use crate::formats::recording::foreign::Foreign;
use crate::formats::recording::{Hints, sigmf};

/// While a database is in use, SQLite keeps files with these endings beside it.
const DATABASE_ENDINGS: [&str; 3] = ["-journal", "-wal", "-shm"];

/// The named files. A folder stands for its files, in order of name, but for those that are plainly no recording.
/// Whatever may hold samples stays, so that it is searched or else named in an error.
pub(crate) fn recording_files(paths: &[PathBuf], hints: &Hints) -> Result<Vec<PathBuf>, Error> {
    paths::files(paths, "recording", |path| may_hold_samples(path, hints))
}

fn may_hold_samples(path: &Path, hints: &Hints) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_hidden = name.starts_with('.');
    if is_hidden || path.is_dir() || DATABASE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return false;
    }
    if hints.format.is_none() && sigmf::has_extension(path) {
        // A description stands for its samples too.
        return !sigmf::is_described(path);
    }
    Foreign::of(path).is_none_or(|foreign| foreign.may_hold_samples)
}
