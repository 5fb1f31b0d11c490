//! Reads results and catalogues alike.

use std::path::Path;

use super::database::Catalogue;
use super::search::Failure;
use crate::error::Error;

/// A catalogue is read from other folders, so it keeps a file's whole path.
pub(crate) fn absolute(path: impl AsRef<Path>) -> String {
    std::path::absolute(&path).as_deref().unwrap_or(path.as_ref()).display().to_string()
}

impl Catalogue {
    /// Remembers why a file could not be used, and commits, if that is the file's own fault.
    pub(crate) fn note_failure(&mut self, path: &Path, error: &Error) -> Result<(), Error> {
        if let Error::Invalid { field, cause, .. } = error {
            self.add_failure(&Failure { name: absolute(path), cause: format!("{field}: {cause}") })?;
            self.commit()?;
        }
        Ok(())
    }
}
