//! The options of every command that reads a recording.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{advice, values};
use crate::formats::recording::recording_files;
use crate::{Error, Hints, IqFormat, Recording};

#[derive(Args)]
#[command(next_help_heading = "Facts that the recording lacks or states wrongly")]
pub struct RecordingArgs {
    /// Read the file as headerless I and Q samples of this type
    #[arg(long, value_parser = PossibleValuesParser::new(IqFormat::NAMED.map(|(name, _)| name)).try_map(format))]
    format: Option<IqFormat>,
    /// The sample rate, such as 2.4M
    #[arg(long, value_name = "HZ", value_parser = values::hertz)]
    rate: Option<f64>,
    /// The centre frequency, such as 1420.4M
    #[arg(long, alias = "centre", value_name = "HZ", value_parser = values::hertz)]
    center: Option<f64>,
    /// The time of the first sample, such as 2024-05-01T12:00:00Z or the MJD 60431.5
    #[arg(long, value_name = "TIME", value_parser = values::time_jd)]
    start: Option<f64>,
    /// Q comes before I, which mirrors the band; or VDIF holds a lower sideband
    #[arg(long)]
    mirrored: bool,
    /// Two-bit GUPPI samples fill each byte from the high end
    #[arg(long)]
    high_bits_first: bool,
}

#[derive(Args, Clone)]
pub struct SelectionArgs {
    /// Use only the subbands that hold some of this range, such as 1420.3M-1420.5M
    #[arg(long, value_name = "LOW-HIGH", value_parser = values::hertz_range)]
    pub frequencies: Option<RangeInclusive<f64>>,
    /// Use only these channels, counted from 0
    #[arg(long, value_name = "0-3,8", value_parser = values::numbers)]
    pub channels: Option<values::Numbers>,
    /// Use only this polarisation, 0 or 1
    #[arg(long, alias = "polarization", value_name = "N")]
    pub polarisation: Option<usize>,
    /// Use only these seconds, counted from the start
    #[arg(long, value_name = "FROM-TO", value_parser = values::seconds_range)]
    pub times: Option<RangeInclusive<f64>>,
}

/// A recording that was named on the command line, or why it cannot be read.
pub struct Opened {
    /// The path of its first file.
    pub path: PathBuf,
    pub recording: Result<Recording, Error>,
}

fn format(name: String) -> Result<IqFormat, &'static str> {
    IqFormat::named(&name).ok_or("unknown")
}

impl RecordingArgs {
    /// The recordings in these files and folders.
    pub fn open_each(&self, paths: &[PathBuf]) -> Result<Vec<Opened>, Error> {
        let hints = self.hints();
        let recordings = Recording::open_each(recording_files(paths, &hints)?, &hints);
        let opened = recordings
            .map(|(path, recording)| Opened { path, recording: recording.map_err(advice::error_with_flag) });
        Ok(opened.collect())
    }

    pub fn hints(&self) -> Hints {
        Hints {
            format: self.format,
            sample_rate_hz: self.rate,
            center_hz: self.center,
            start_jd: self.start,
            mirrored: self.mirrored,
            high_bits_first: self.high_bits_first,
        }
    }
}
