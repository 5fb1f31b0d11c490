//! The small picture that each hit keeps, so that it can be drawn when its samples are gone.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Neighbouring frequencies and spectra are averaged until there are no more than these.
pub(super) const COLUMNS: usize = 65;
pub(super) const MOST_ROWS: usize = 20;
/// A power is kept in one byte, which has this value for the noise, and rises by this much when the power doubles.
const NOISE_LEVEL: f32 = 48.0;
const LEVELS_PER_OCTAVE: f32 = 8.0;

/// The power around a track with its drift taken out, so that it runs up the middle column.
pub(crate) struct Strip {
    /// `power[row][column]`, over that of the noise. It is 0 while the track is outside the band.
    pub power: Vec<Vec<f32>>,
    pub column_hz: f64,
    pub times_s: Range<f64>,
}

/// A [`Strip`] of up to 1,300 bytes, so that three fit into a page of a catalogue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waterfall {
    pub times_s: Range<f64>,
    /// The frequency of its middle column, half-way through that time. It may be that of one of a hit's other lines.
    pub middle_hz: f64,
    pub column_hz: f64,
    /// `levels[row][column]`, with the earliest row first.
    #[serde(with = "in_base64")]
    pub levels: Vec<u8>,
}

impl Waterfall {
    /// `None` if it has been damaged, and has no whole row.
    pub fn strip(&self) -> Option<Strip> {
        let row = |levels: &[u8]| levels.iter().copied().map(power_of).collect();
        let power: Vec<Vec<f32>> = self.levels.chunks_exact(COLUMNS).take(MOST_ROWS).map(row).collect();
        (!power.is_empty()).then(|| Strip { power, column_hz: self.column_hz, times_s: self.times_s.clone() })
    }
}

pub(super) fn level_of(power: f32) -> u8 {
    (NOISE_LEVEL + LEVELS_PER_OCTAVE * libm::log2f(power)).round() as u8
}

fn power_of(level: u8) -> f32 {
    libm::exp2f((f32::from(level) - NOISE_LEVEL) / LEVELS_PER_OCTAVE)
}

mod in_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(input)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_keeps_a_power_to_within_five_percent() {
        for power in [0.02, 0.9, 1.0, 37.0, 5e7] {
            assert!((power_of(level_of(power)) / power - 1.0).abs() < 0.05, "{power}");
        }
        assert_eq!([0.0, 1e12].map(level_of), [0, 255]);
    }
}
