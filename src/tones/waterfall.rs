//! The small picture that each hit keeps, so that it can be drawn when its samples are gone.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Neighbouring frequencies and spectra are averaged until there are no more than these.
pub(super) const COLUMNS: usize = 65;
pub(super) const MOST_ROWS: usize = 20;
/// A power is kept in one byte, which has this value for the noise, and rises by this much when the power doubles.
const NOISE_LEVEL: f32 = 48.0;
const LEVELS_PER_OCTAVE: f32 = 8.0;
/// Averaged powers lie close together. If none then leaves a byte, the steps are made up to this many times finer.
const FINEST: u8 = 32;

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
    /// `levels[row][column]`, with the earliest row first. If its steps are finer, one more byte says how many times.
    #[serde(with = "in_base64")]
    pub levels: Vec<u8>,
}

impl Waterfall {
    /// `None` if it has been damaged, and has no whole row.
    pub fn strip(&self) -> Option<Strip> {
        let fineness = match self.levels.chunks_exact(COLUMNS).remainder() {
            &[fineness] => fineness.max(1),
            _ => 1,
        };
        let row = |levels: &[u8]| levels.iter().map(|&level| power_of(level, fineness)).collect();
        let power: Vec<Vec<f32>> = self.levels.chunks_exact(COLUMNS).take(MOST_ROWS).map(row).collect();
        (!power.is_empty()).then(|| Strip { power, column_hz: self.column_hz, times_s: self.times_s.clone() })
    }
}

/// The [`Waterfall::levels`] of these powers.
pub(super) fn levels_of(powers: &[f32]) -> Vec<u8> {
    let lowest = powers.iter().copied().fold(1.0, f32::min);
    let highest = powers.iter().copied().fold(1.0, f32::max);
    let fits = |&fineness: &u8| level_of(lowest, fineness) > 0 && level_of(highest, fineness) < u8::MAX;
    let finer = (2..=FINEST).rev().find(fits);
    powers.iter().map(|&power| level_of(power, finer.unwrap_or(1))).chain(finer).collect()
}

fn level_of(power: f32, fineness: u8) -> u8 {
    (NOISE_LEVEL + 0.5 + LEVELS_PER_OCTAVE * f32::from(fineness) * rough_log2(power)) as u8
}

/// It is right to 0.002, and far below 0 for a power that is not above 0.
fn rough_log2(power: f32) -> f32 {
    const OCTAVE: i32 = 1 << 23;
    // A float's bits are its logarithm at each power of two, and a straight line in between.
    let bits = (power.to_bits() as i32).max(0) - 1f32.to_bits() as i32;
    let share = (bits & (OCTAVE - 1)) as f32 / OCTAVE as f32;
    bits as f32 / OCTAVE as f32 + share * (1.0 - share) * (0.4229 - 0.1561 * share)
}

fn power_of(level: u8, fineness: u8) -> f32 {
    libm::exp2f((f32::from(level) - NOISE_LEVEL) / (LEVELS_PER_OCTAVE * f32::from(fineness)))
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
            assert!((power_of(level_of(power, 1), 1) / power - 1.0).abs() < 0.05, "{power}");
        }
        assert_eq!([0.0, 1e12].map(|power| level_of(power, 1)), [0, 255]);
    }

    #[test]
    fn powers_that_lie_close_together_keep_their_differences() {
        let powers = Vec::from_iter((0..COLUMNS).map(|column| 0.97 + 0.001 * column as f32));
        let waterfall =
            Waterfall { times_s: 0.0..1.0, middle_hz: 0.0, column_hz: 1.0, levels: levels_of(&powers) };
        let kept = waterfall.strip().unwrap().power.concat();
        assert_eq!(kept.len(), COLUMNS);
        assert!(kept.iter().zip(powers).all(|(kept, power)| (kept - power).abs() < 0.002));
    }
}
