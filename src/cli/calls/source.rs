//! What a call searches.

use std::path::PathBuf;

use num_complex::Complex32;

use super::{SharedSlice, Spectra};
use crate::cli::advice;
use crate::{Error, Hints, Recording};

/// An input.
#[derive(Debug)]
pub enum Source {
    /// Files and folders, as the command takes them.
    Paths(Vec<PathBuf>),
    /// The content of a workunit's file.
    Bytes(Vec<u8>),
    /// Voltages.
    Samples {
        /// `samples[polarisation][time]`
        samples: SharedSlice<Complex32>,
        /// One or two.
        polarisations: usize,
        /// Its name in a catalogue.
        name: Option<String>,
    },
    /// Powers.
    Spectra {
        /// They, with their axes.
        spectra: Spectra,
        /// Their name in a catalogue.
        name: Option<String>,
    },
}

impl Source {
    /// The recording, if it is an array.
    pub(super) fn into_recording(self, hints: &Hints) -> Result<Recording, Error> {
        let (recording, name) = match self {
            Self::Samples { samples, polarisations, name } => {
                (Recording::from_polarisations(samples, polarisations, hints), name)
            }
            Self::Spectra { spectra, name } => (Recording::from_spectra(spectra, hints), name),
            Self::Paths(_) | Self::Bytes(_) => {
                return Err(Error::Argument("source must be a path or an array, and not bytes".to_owned()));
            }
        };
        let mut recording = recording.map_err(advice::error_with_flag)?;
        if let Some(name) = name {
            recording.set_name(&name)?;
        }
        Ok(recording)
    }
}

/// What stands for the inputs while the keywords are parsed, since a command must have one.
pub(super) fn stand_in() -> [PathBuf; 1] {
    [crate::formats::file::IN_MEMORY.into()]
}
