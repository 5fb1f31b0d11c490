//! The options of every command that reads a recording.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::values;
use crate::{Hints, IqFormat};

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
    /// The time of the first sample, such as 2024-05-01T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = values::time_jd)]
    start: Option<f64>,
    /// Q comes before I, which mirrors the band
    #[arg(long)]
    mirrored: bool,
    /// Two-bit GUPPI samples fill each byte from the high end
    #[arg(long)]
    high_bits_first: bool,
}

fn format(name: String) -> Result<IqFormat, &'static str> {
    IqFormat::named(&name).ok_or("unknown")
}

impl RecordingArgs {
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
