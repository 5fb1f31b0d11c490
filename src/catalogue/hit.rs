//! A hit of any kind.

use serde::{Deserialize, Serialize};

use super::search::Search;
use crate::formats::signal::{Detail, Kind, Signal};
use crate::tones::Tone;

/// Version 8's five kinds, and the tone.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum HitKind {
    #[default]
    Spike,
    Autocorr,
    Gaussian,
    Pulse,
    Triplet,
    Tone,
}

/// What one search saw of a source.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hit {
    pub found: Found,
    /// It is only the best of its kind in a result, and may be under the threshold.
    pub is_best: bool,
    /// Its measure over the threshold of its kind, so 1 is just at the threshold.
    pub strength: f64,
    /// The middle of the time in which it was measured, counted from the scan's start, and that time's length.
    pub middle_s: f64,
    pub duration_s: f64,
    pub bin_hz: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Found {
    Signal(Signal),
    Tone(ToneHit),
}

/// The fields are those of a [`Tone`](crate::tones::Tone), but times are counted from the scan's start.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ToneHit {
    /// Its frequency at the search's start, and at the hit's middle.
    pub freq_hz: f64,
    pub middle_hz: f64,
    pub chirp_hz_per_s: f64,
    pub width_hz: f64,
    pub cn0_hz: f64,
    pub false_alarms: f64,
    pub duty: f64,
    pub times_s: [f64; 2],
    pub is_injected: bool,
}

impl HitKind {
    pub const ALL: [Self; 6] =
        [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet, Self::Tone];

    pub fn name(self) -> &'static str {
        Kind::ALL.get(self as usize).map_or("tone", |kind| kind.name())
    }
}

impl From<Kind> for HitKind {
    fn from(kind: Kind) -> Self {
        Self::ALL[kind as usize]
    }
}

impl Hit {
    /// The hit of a tone whose search starts this far into the scan.
    pub(crate) fn of_tone(tone: &Tone, search_start_s: f64) -> Self {
        let &Tone { freq_hz, chirp_hz_per_s, width_hz, cn0_hz, false_alarms, duty, bin_hz, strength, .. } =
            tone;
        let (start_s, middle_s) = (search_start_s, tone.measured_s.start.midpoint(tone.measured_s.end));
        let found = ToneHit {
            freq_hz,
            middle_hz: freq_hz + chirp_hz_per_s * middle_s,
            chirp_hz_per_s,
            width_hz,
            cn0_hz,
            false_alarms,
            duty,
            times_s: [start_s + tone.times_s.start, start_s + tone.times_s.end],
            is_injected: tone.is_injected,
        };
        let duration_s = (tone.measured_s.end - tone.measured_s.start).max(bin_hz.recip());
        Hit {
            found: Found::Tone(found),
            is_best: false,
            strength,
            middle_s: start_s + middle_s,
            duration_s,
            bin_hz,
        }
    }

    pub fn kind(&self) -> HitKind {
        self.signal().map_or(HitKind::Tone, |signal| signal.kind().into())
    }

    pub fn signal(&self) -> Option<&Signal> {
        match &self.found {
            Found::Signal(signal) => Some(signal),
            Found::Tone(_) => None,
        }
    }

    pub fn tone(&self) -> Option<&ToneHit> {
        match &self.found {
            Found::Signal(_) => None,
            Found::Tone(tone) => Some(tone),
        }
    }

    /// Its frequency at `middle_s`.
    pub fn middle_hz(&self) -> f64 {
        match &self.found {
            Found::Signal(signal) => signal.detection_freq_hz,
            Found::Tone(tone) => tone.middle_hz,
        }
    }

    /// Its frequency at a time that is counted from the scan's start.
    pub fn hz_at(&self, time_s: f64) -> f64 {
        self.middle_hz() + self.drift_hz_per_s() * (time_s - self.middle_s)
    }

    pub fn drift_hz_per_s(&self) -> f64 {
        match &self.found {
            Found::Signal(signal) => signal.chirp_hz_per_s,
            Found::Tone(tone) => tone.chirp_hz_per_s,
        }
    }

    /// How far its drift may be from the truth, at about three standard deviations. That is some bins in its own time.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        const LEAST_BINS: f64 = 0.25;
        let bins = match self.kind() {
            HitKind::Spike | HitKind::Tone => (2.0 / self.strength.max(1.0).sqrt()).max(LEAST_BINS),
            _ => 4.0,
        };
        bins * self.width_hz() / self.duration_s
    }

    pub fn width_hz(&self) -> f64 {
        self.tone().map_or(self.bin_hz, |tone| tone.width_hz)
    }

    pub fn period_s(&self) -> Option<f64> {
        match self.signal()?.detail {
            Detail::Pulse { period_s, .. } | Detail::Triplet { period_s } => Some(period_s),
            _ => None,
        }
    }

    pub fn delay_s(&self) -> Option<f64> {
        match self.signal()?.detail {
            Detail::Autocorr { delay_s } => Some(delay_s),
            _ => None,
        }
    }

    /// The time for which tables give its frequency: when it was seen, or the start of that for a tone.
    pub fn seen_s(&self) -> f64 {
        self.tone().map_or(self.middle_s, |tone| tone.times_s[0])
    }

    /// Where the antenna pointed when it was seen, if that is known.
    pub fn pointing(&self, search: &Search) -> Option<[f64; 2]> {
        let is_moving = search.path.is_some_and(|[first, last]| first != last);
        let own = self.signal().filter(|_| is_moving).map(|signal| [signal.ra_hours, signal.decl_degrees]);
        own.or_else(|| search.pointing_at(self.middle_s))
    }
}
