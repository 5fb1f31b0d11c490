//! Sorts a call's errors by whose fault they are.

use std::io;

use super::keywords::without_flags;
use crate::Error;
use crate::cli::UsageError;

/// Why a call has failed. Its message names keywords, and no flags.
#[derive(Debug)]
pub enum Failure {
    /// An argument is wrong, or a file is damaged.
    Input(String),
    /// A file could not be read or written.
    File(io::Error),
    /// There is no such device, or it has failed.
    Device(String),
    /// The call was cancelled.
    Interrupted,
    /// Anything else.
    Other(String),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let message = without_flags(&format!("{error:#}"));
        match error.downcast_ref() {
            Some(Error::Read { source, .. } | Error::Write { source, .. }) => {
                Self::File(io::Error::new(source.kind(), message))
            }
            Some(Error::Invalid { .. } | Error::Argument(_)) => Self::Input(message),
            Some(Error::NoDevice(_) | Error::Device(_) | Error::WrongAnswer(_)) => Self::Device(message),
            Some(Error::Interrupted) => Self::Interrupted,
            None if error.is::<UsageError>() => Self::Input(message),
            _ => Self::Other(message),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        anyhow::Error::from(error).into()
    }
}
