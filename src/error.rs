//! The library's errors.

use std::io;
use std::path::{Path, PathBuf};

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input file could not be read at all.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
    /// An input is damaged, or asks for something that defines no search.
    #[error("{}: {field}: {cause}", path.display())]
    Invalid {
        /// The file, or `<memory>` if the input came from memory.
        path: PathBuf,
        /// The element or setting that is wrong.
        field: String,
        /// What was found in that field, and what was needed.
        cause: String,
    },
    /// An argument names something that is not there, such as a target that no scan has.
    #[error("{0}")]
    Argument(String),
    /// An output file could not be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
    /// A device or an instruction set was asked for, and this machine has none that will do.
    #[error("{0}")]
    NoDevice(String),
    /// The OpenCL device or its driver failed.
    #[error("OpenCL: {0}")]
    Device(String),
    /// A back end's estimates disagree with the host's values, so its hardware or driver computes wrongly.
    #[error("the back end gave a wrong answer: {0}")]
    WrongAnswer(String),
    /// The system would not start another thread.
    #[error("cannot start a thread: {0}")]
    Threads(String),
    /// The search was cancelled.
    #[error("interrupted")]
    Interrupted,
}

/// What is wrong with an input. Parsers do not know the file's name, so [`Self::in_file`] adds it later.
#[derive(Debug)]
pub(crate) struct InputError {
    pub field: String,
    pub cause: String,
}

impl InputError {
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { field: field.into(), cause: cause.into() }
    }

    pub fn in_file(self, path: &Path) -> Error {
        Error::Invalid { path: path.to_owned(), field: self.field, cause: self.cause }
    }
}

/// A value that the caller chooses, such as a field of `Hints` or `SplitOptions`.
///
/// An error about a setting has the setting's plain name as its field. The library knows no command-line
/// flags, so the command line finds the setting by that name and adds the flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Format,
    SampleRate,
    CenterFrequency,
    StartTime,
    Duration,
    FrequencyRange,
    TimeRange,
    Channels,
    Polarisation,
    Subbands,
    BitsPerSample,
    Pointing,
    BeamWidth,
    PointingAndBeamWidth,
    FixedAntenna,
    Azimuth,
    Site,
    Injection,
    MaxDrift,
    MinDrift,
    Resolution,
    Integration,
    MaxWidth,
    FalseAlarms,
    Mask,
    Sefd,
    Distance,
}

impl Setting {
    pub fn name(self) -> &'static str {
        match self {
            Self::Format => "format",
            Self::SampleRate => "sample rate",
            Self::CenterFrequency => "centre frequency",
            Self::StartTime => "start time",
            Self::Duration => "duration",
            Self::FrequencyRange => "frequency range",
            Self::TimeRange => "time range",
            Self::Channels => "channels",
            Self::Polarisation => "polarisation",
            Self::Subbands => "subbands",
            Self::BitsPerSample => "bits per sample",
            Self::Pointing => "pointing",
            Self::BeamWidth => "beam width",
            Self::PointingAndBeamWidth => "pointing and beam width",
            Self::FixedAntenna => "fixed antenna",
            Self::Azimuth => "azimuth",
            Self::Site => "site",
            Self::Injection => "injected signal",
            Self::MaxDrift => "fastest drift",
            Self::MinDrift => "slowest drift",
            Self::Resolution => "resolution",
            Self::Integration => "integration",
            Self::MaxWidth => "widest line",
            Self::FalseAlarms => "false alarms",
            Self::Mask => "mask",
            Self::Sefd => "SEFD in Jy",
            Self::Distance => "distance in metres",
        }
    }

    /// The error that says why this setting's value cannot be used.
    pub fn error(self, cause: impl Into<String>) -> InputError {
        InputError::new(self.name(), cause)
    }
}
