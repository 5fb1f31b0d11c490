//! A tone that was found, and a band that was searched.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::{SeenLine, Track};

/// A tone that was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tone {
    /// Its frequency at the recording's first sample, whether or not it was on then.
    pub freq_hz: f64,
    /// The time of that sample, if the recording has one.
    pub time_jd: Option<f64>,
    /// Its drift.
    pub chirp_hz_per_s: f64,
    /// The width of the line, or that of a bin if the line is no wider.
    pub width_hz: f64,
    /// Its mean power over that of the noise in 1 Hz, in one polarisation. This is known as C/N0.
    pub cn0_hz: f64,
    /// How many hits as strong noise alone would give in this search.
    pub false_alarms: f64,
    /// About what share of an integration it is on for. A steady tone has 1, and a burst little.
    pub duty: f64,
    /// The integrations in which it was found, counted from the recording's start. Its other values are those of the
    /// one in which it was strongest.
    pub times_s: Range<f64>,
    /// Whether it is a tone that was added to the samples, to test the search.
    #[serde(default)]
    pub is_injected: bool,
    /// The time for which it was on in that integration.
    pub(crate) measured_s: Range<f64>,
    /// The width of that integration's bins.
    pub(crate) bin_hz: f64,
    /// Its power over the least that makes a hit.
    pub(crate) strength: f64,
}

/// A band that has been searched, in one integration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Searched {
    /// The frequencies that its tones had half-way through.
    pub frequencies_hz: RangeInclusive<f64>,
    /// The integration, counted from the recording's start.
    pub times_s: Range<f64>,
}

impl Tone {
    /// Its times are counted from the recording's start.
    pub(crate) fn track(&self) -> Track {
        Track::starting_at(self.freq_hz, self.chirp_hz_per_s)
    }

    pub(super) fn seen_line(&self) -> SeenLine {
        SeenLine {
            track: self.track(),
            width_hz: self.width_hz,
            bin_hz: self.bin_hz,
            times_s: [self.times_s.start, self.times_s.end],
            duration_s: self.times_s.end - self.times_s.start,
        }
    }

    /// Counts its times from this much later.
    pub(super) fn move_start(&mut self, seconds: f64) {
        self.freq_hz = self.track().at(seconds);
        self.times_s = self.times_s.start - seconds..self.times_s.end - seconds;
        self.measured_s = self.measured_s.start - seconds..self.measured_s.end - seconds;
        self.time_jd = self.time_jd.map(|time_jd| time_jd + seconds / SECONDS_PER_DAY);
    }
}

impl Searched {
    /// Whether a tone on this track would have been looked for.
    pub(super) fn covers(&self, track: &Track) -> bool {
        let middle_s = self.times_s.start.midpoint(self.times_s.end);
        self.frequencies_hz.contains(&track.at(middle_s))
    }
}
