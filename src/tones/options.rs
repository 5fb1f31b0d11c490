//! The caller's choices for a tone search.

use std::ops::RangeInclusive;

use super::flux::FluxScale;
use super::injection::InjectedTone;
use crate::error::{InputError, Setting};
use crate::formats::recording::Recording;
use crate::sky::Beam;

const LONGEST_USUAL_INTEGRATION_S: f64 = 400.0;
/// An integration takes in the rest of a recording if that makes it no more than this many times as long.
pub(super) const STRETCH: f64 = 1.06;

/// What a tone search covers, and how finely. Start from the default and change what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToneOptions {
    /// The fastest drift to search for, up or down. The default is 4.
    pub max_drift_hz_per_s: f64,
    /// The width of a bin, to within a factor of √2. Halving it finds a tone about 1.3 times fainter, for four times
    /// the work. The default is 0.44, or coarser in a short recording and at high frequencies.
    pub resolution_hz: Option<f64>,
    /// How long a stretch is added up. The default is the whole recording, up to 400 s, or the time that a source takes
    /// to cross the beam of an antenna that stands still.
    pub integration_s: Option<f64>,
    /// The widest line to search for, to within a factor of √2. The default is 8 bins, and the most is 32.
    pub max_width_hz: Option<f64>,
    /// How many hits noise alone should give in the whole search. The default is 0.1.
    pub false_alarms: f64,
    /// These frequencies are replaced by noise before the search.
    pub masks_hz: Vec<RangeInclusive<f64>>,
    /// Hits that surely drift more slowly than this, up or down, are dropped.
    pub min_drift_hz_per_s: f64,
    /// Report only tones that pass through these frequencies.
    pub frequencies_hz: Option<RangeInclusive<f64>>,
    /// Use only these channels, counted from 0.
    pub channels: Option<Vec<usize>>,
    /// Use only this polarisation, 0 or 1. By default their powers are added.
    pub polarisation: Option<usize>,
    /// Use only this span of time, counted from the recording's start.
    pub times_s: Option<RangeInclusive<f64>>,
    /// What turns a C/N0 into a flux and a power. It changes nothing in the search, but a catalogue keeps it, so that a
    /// report can state the limit in those units.
    pub flux_scale: Option<FluxScale>,
    /// How long a source stays in the beam of an antenna that stands still. The default integration is no longer.
    pub(crate) time_in_beam_s: Option<f64>,
    /// Search only one of this many equal shares of the band: its index, and their number.
    pub(crate) shard: Option<(usize, usize)>,
    /// Tones that are added to the samples as they are read.
    pub(crate) injections: Vec<InjectedTone>,
}

impl Default for ToneOptions {
    fn default() -> Self {
        Self {
            max_drift_hz_per_s: 4.0,
            resolution_hz: None,
            integration_s: None,
            max_width_hz: None,
            false_alarms: 0.1,
            masks_hz: Vec::new(),
            min_drift_hz_per_s: 0.0,
            frequencies_hz: None,
            channels: None,
            polarisation: None,
            times_s: None,
            flux_scale: None,
            time_in_beam_s: None,
            shard: None,
            injections: Vec::new(),
        }
    }
}

impl ToneOptions {
    /// The same, with what follows from a recording's antenna.
    pub(super) fn for_recording(&self, recording: &Recording) -> Result<Self, InputError> {
        let mut options = self.clone();
        if recording.has_fixed_antenna {
            options.time_in_beam_s = Beam::of(recording)?.time_in_beam_s();
        }
        Ok(options)
    }

    /// The integration, in a recording that is long enough.
    pub(super) fn longest_integration_s(&self) -> f64 {
        let usual_s = self.time_in_beam_s.unwrap_or(f64::MAX).min(LONGEST_USUAL_INTEGRATION_S);
        self.integration_s.unwrap_or(usual_s)
    }

    pub(super) fn check(&self) -> Result<(), InputError> {
        let limits = [
            (Setting::MaxDrift, Some(self.max_drift_hz_per_s), 0.0..=1e9),
            (Setting::MinDrift, Some(self.min_drift_hz_per_s), 0.0..=self.max_drift_hz_per_s),
            (Setting::Resolution, self.resolution_hz, 1e-6..=1e6),
            (Setting::Integration, self.integration_s, 1e-6..=1e6),
            (Setting::MaxWidth, self.max_width_hz, 0.0..=1e9),
            (Setting::FalseAlarms, Some(self.false_alarms), 1e-30..=1e4),
            (Setting::Sefd, self.flux_scale.map(|scale| scale.sefd_jy), 1e-6..=1e15),
            (Setting::Distance, self.flux_scale.and_then(|scale| scale.distance_m), 1.0..=1e27),
        ];
        for (setting, value, range) in limits {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let cause =
                    format!("is {value:?}, but must be from {:?} to {:?}", range.start(), range.end());
                return Err(setting.error(cause));
            }
        }
        let masks = self.masks_hz.iter().map(|mask| (Setting::Mask, Some(mask)));
        let others = [
            (Setting::FrequencyRange, self.frequencies_hz.as_ref()),
            (Setting::TimeRange, self.times_s.as_ref()),
        ];
        match masks.chain(others).find(|(_, range)| range.is_some_and(RangeInclusive::is_empty)) {
            Some((setting, _)) => Err(setting.error("must have its lower end first")),
            None => Ok(()),
        }
    }
}
