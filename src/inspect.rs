//! Opening a file whose sort is not known beforehand.

use std::path::Path;

use crate::error::Error;
use crate::file;
use crate::result::{self, SearchResult};
use crate::workunit::Workunit;

/// What a file turned out to hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Contents {
    /// A workunit.
    Workunit(Box<Workunit>),
    /// A result.
    Result(SearchResult),
}

impl Contents {
    /// Reads a file, going by its content and not its name.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = file::read(path)?;
        let text = String::from_utf8_lossy(&bytes);
        let contents = if result::is_result(&text) {
            result::parse(&text).map(Self::Result)
        } else {
            Workunit::parse(&bytes, path).map(|workunit| Self::Workunit(workunit.into()))
        };
        contents.map_err(|fault| fault.in_file(path))
    }
}
