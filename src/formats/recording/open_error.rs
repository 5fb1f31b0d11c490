//! The errors of the formats' parsers.

use std::io;
use std::path::Path;

use crate::error::{Error, InputError};

/// Why a recording could not be opened, before the file's name is added.
pub(super) enum OpenError {
    Io(io::Error),
    Invalid(InputError),
}

impl OpenError {
    pub fn in_file(self, path: &Path) -> Error {
        match self {
            Self::Io(source) => Error::Read { path: path.to_owned(), source },
            Self::Invalid(error) => error.in_file(path),
        }
    }
}

impl From<io::Error> for OpenError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<InputError> for OpenError {
    fn from(error: InputError) -> Self {
        Self::Invalid(error)
    }
}
