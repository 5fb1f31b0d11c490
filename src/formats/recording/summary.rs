//! A recording, described for people.

use serde::Serialize;

use super::{Recording, Segment};
use crate::formats::time;

/// What `inspect` shows of a recording. A field is `None` if the recording does not state it.
#[derive(Serialize)]
pub(crate) struct Summary {
    pub format: &'static str,
    pub files: usize,
    pub sample_type: String,
    /// The number of samples in one channel and polarisation, including lost ones.
    pub samples: u64,
    pub seconds: Option<f64>,
    pub channels: usize,
    /// It is empty unless there are several.
    pub antennas: Vec<AntennaChannels>,
    pub polarisations: usize,
    pub inverted: bool,
    /// The sample rate of one channel.
    pub sample_rate_hz: Option<f64>,
    /// The centre of the whole band, before any retune.
    pub center_hz: Option<f64>,
    pub start_jd: Option<f64>,
    pub start_utc: Option<String>,
    pub ra_hours: Option<f64>,
    pub decl_degrees: Option<f64>,
    pub beam_width_degrees: Option<f64>,
    pub fixed_antenna: bool,
    pub target: Option<String>,
    pub telescope: Option<String>,
    pub latitude_degrees: Option<f64>,
    /// East is positive.
    pub longitude_degrees: Option<f64>,
    pub height_m: Option<f64>,
    /// The number of retunes and long gaps.
    pub breaks: usize,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct AntennaChannels {
    pub name: String,
    /// Its first channel and its last.
    pub channels: [usize; 2],
}

impl Recording {
    pub(crate) fn summary(&self) -> Summary {
        let samples = self.segments.iter().map(Segment::samples).fold(0, u64::saturating_add);
        Summary {
            format: self.format,
            files: self.files.len(),
            sample_type: self.layout.encoding.to_string(),
            samples,
            seconds: self.sample_rate_hz.map(|rate_hz| samples as f64 / rate_hz),
            channels: self.channel_offsets_hz.len(),
            antennas: self.antenna_channels(),
            polarisations: self.polarisations,
            inverted: self.inverted,
            sample_rate_hz: self.sample_rate_hz,
            center_hz: self.segments.first().and_then(|segment| segment.center_hz),
            start_jd: self.start_jd,
            start_utc: self.start_jd.map(time::utc),
            ra_hours: self.pointing.map(|[ra_hours, _]| ra_hours),
            decl_degrees: self.pointing.map(|[_, decl_degrees]| decl_degrees),
            beam_width_degrees: self.beam_width_degrees,
            fixed_antenna: self.has_fixed_antenna,
            target: self.origin.target.clone(),
            telescope: self.origin.telescope.clone(),
            latitude_degrees: self.origin.site.map(|site| site.latitude_degrees),
            longitude_degrees: self.origin.site.map(|site| site.longitude_degrees),
            height_m: self.origin.site.and_then(|site| site.height_m),
            breaks: self.segments.len().saturating_sub(1),
            warnings: self.warnings.clone(),
        }
    }

    fn antenna_channels(&self) -> Vec<AntennaChannels> {
        let channels = self.channel_offsets_hz.len();
        let per_antenna = channels / self.antennas.len().max(1);
        let from = |first: usize| {
            Some(AntennaChannels {
                name: self.antenna_of(first)?,
                channels: [first, first + per_antenna - 1],
            })
        };
        (0..channels).step_by(per_antenna).filter_map(from).collect()
    }
}
