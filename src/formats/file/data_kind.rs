//! Recognises the files that must not be replaced by something else.

use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;

use super::paths::has_ending;
use super::{open, read_up_to};
use crate::formats::{hit_table, recording, xml};

const CHECKPOINT_TITLE: &[u8] = b"multibeam checkpoint";
const SQLITE_TITLE: &[u8] = b"SQLite format 3\0";

/// The kinds of file that took a telescope or a long search to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataKind {
    Workunit,
    Result,
    Recording,
    Checkpoint,
    Database,
}

impl DataKind {
    /// The kind of a file that has this name and starts with these bytes. It need not be whole or valid.
    pub(super) fn of(path: &Path, start: &[u8]) -> Option<Self> {
        match xml::root_name(start).as_deref() {
            _ if start.starts_with(CHECKPOINT_TITLE) => Some(Self::Checkpoint),
            _ if start.starts_with(SQLITE_TITLE) => Some(Self::Database),
            Some("workunit") => Some(Self::Workunit),
            Some("result") => Some(Self::Result),
            _ => recording::is_recognised(path, start).then_some(Self::Recording),
        }
    }

    /// The kind of the regular file at this path. `None` also if it is missing or empty.
    pub(crate) fn of_file(path: &Path) -> io::Result<Option<Self>> {
        let start = if path.exists() { start_of(path)? } else { Vec::new() };
        Ok(if start.is_empty() { None } else { Self::of(path, &start) })
    }
}

impl fmt::Display for DataKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Whether this is a regular file that starts as an SQLite database does.
pub(crate) fn is_database(path: &Path) -> bool {
    let start = || File::open(path).and_then(|file| read_up_to(file, SQLITE_TITLE.len() as u64));
    path.is_file() && start().is_ok_and(|start| start == SQLITE_TITLE)
}

/// Whether a regular file holds neither text nor a known kind of data. Nothing else gives away a headerless
/// recording with a name such as `capture.bin`.
pub(crate) fn is_binary(path: &Path) -> bool {
    start_of(path).is_ok_and(|start| {
        // The start may end in the middle of a character, which is an error of no length.
        let is_utf8 = str::from_utf8(&start).err().is_none_or(|error| error.error_len().is_none());
        (!is_utf8 || start.contains(&0)) && DataKind::of(path, &start).is_none()
    })
}

/// Whether this is a regular file that is meant as a table of hits. Recorders name their samples `*.dat` too.
pub(crate) fn is_hit_table(path: &Path) -> bool {
    if has_ending(path, ".result") || !path.is_file() {
        return false;
    }
    let Ok(start) = start_of(path) else { return has_ending(path, ".dat") };
    let is_named = || has_ending(path, ".dat") && !is_binary(path);
    DataKind::of(path, &start).is_none() && (hit_table::has_signature(&start) || is_named())
}

/// A file's first bytes, inflated if they can be.
fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = xml::START_BYTES as u64;
    read_up_to(open(path)?, bytes).or_else(|_| read_up_to(File::open(path)?, bytes))
}
