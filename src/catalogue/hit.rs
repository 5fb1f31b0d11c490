//! A hit of any kind.

use serde::{Deserialize, Serialize};

use crate::formats::signal::{Detail, Kind, Signal};
use crate::sky::{Hertz, Track};
use crate::tones::Tone;

/// Version 8's five [kinds](Kind) of signal, and the tone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HitKind {
    /// One strong bin in one spectrum.
    #[default]
    Spike,
    /// An echo: the samples resemble themselves after a delay.
    Autocorr,
    /// Power that rises and falls as the beam passes.
    Gaussian,
    /// Power that repeats with a period.
    Pulse,
    /// Three evenly spaced bursts.
    Triplet,
    /// A drifting tone from a tone search.
    Tone,
}

/// What one search saw of a source. Its times are counted from the scan's start.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hit {
    pub measurement: Measurement,
    /// Its best straight line, which is given at the middle of the time in which the hit was measured.
    pub track: Track,
    /// The length of that time.
    pub duration_s: f64,
    pub bin_hz: f64,
    /// Its measure over the threshold of its kind, so 1 is just at the threshold.
    pub strength: f64,
    /// It is only the best of its kind in a result, and may be under the threshold.
    pub is_best: bool,
    /// It is over the threshold, and its result names it as the best of its kind too.
    pub is_also_best: bool,
}

/// A hit as its search reported it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Measurement {
    Signal(Signal),
    /// Its times are counted from the scan's start, but its `freq_hz` is still that at the search's start.
    Tone(Box<Tone>),
    /// A tone from another program's table, with its frequency at the scan's start and its width in one spectrum.
    TableRow {
        start_hz: f64,
        snr: f64,
        width_hz: f64,
    },
}

impl HitKind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet, Self::Tone];

    /// Its name in tables and in a catalogue.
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
    pub fn of_tone(tone: &Tone, search_start_s: f64) -> Self {
        let middle_s = tone.measured_s.start.midpoint(tone.measured_s.end);
        let middle_hz = Track::<Hertz>::starting_at(tone.freq_hz, tone.chirp_hz_per_s).at(middle_s);
        let mut moved = tone.clone();
        moved.count_times_from(-search_start_s);
        Self {
            measurement: Measurement::Tone(Box::new(moved)),
            track: Track::through(middle_hz, search_start_s + middle_s, tone.chirp_hz_per_s),
            duration_s: (tone.measured_s.end - tone.measured_s.start).max(tone.bin_hz.recip()),
            bin_hz: tone.bin_hz,
            strength: tone.strength,
            is_best: false,
            is_also_best: false,
        }
    }

    pub fn kind(&self) -> HitKind {
        self.signal().map_or(HitKind::Tone, |signal| signal.kind().into())
    }

    pub fn signal(&self) -> Option<&Signal> {
        match &self.measurement {
            Measurement::Signal(signal) => Some(signal),
            _ => None,
        }
    }

    pub fn tone(&self) -> Option<&Tone> {
        match &self.measurement {
            Measurement::Tone(tone) => Some(tone),
            _ => None,
        }
    }

    /// The SNR that another program's table gives it, if it is from one.
    pub fn table_snr(&self) -> Option<f64> {
        match self.measurement {
            Measurement::TableRow { snr, .. } => Some(snr),
            _ => None,
        }
    }

    /// The middle of the time in which it was measured.
    pub fn middle_s(&self) -> f64 {
        self.track.time
    }

    /// Its frequency at that time.
    pub fn middle_hz(&self) -> f64 {
        self.track.frequency
    }

    /// The start and the end of the time in which it was measured.
    pub fn measured_s(&self) -> [f64; 2] {
        [self.middle_s() - self.duration_s / 2.0, self.middle_s() + self.duration_s / 2.0]
    }

    /// The start and the end of the integrations in which a tone was found. For other kinds, it is the measured time.
    pub fn found_s(&self) -> [f64; 2] {
        self.tone().map_or(self.measured_s(), |tone| [tone.times_s.start, tone.times_s.end])
    }

    /// The start and the end of a tone's track. For other kinds, it is the measured time.
    pub fn track_s(&self) -> [f64; 2] {
        self.tone().map_or(self.measured_s(), |tone| [tone.track.span().start, tone.track.span().end])
    }

    /// Its frequency at a time, along a tone's bends.
    pub fn hz_at(&self, time_s: f64) -> f64 {
        self.tone().map_or(self.track.at(time_s), |tone| tone.track.at(time_s))
    }

    /// Its drift then.
    pub fn drift_at(&self, time_s: f64) -> f64 {
        let curve = self.tone().map(|tone| &tone.track).filter(|track| !track.is_straight());
        curve.map_or(self.track.drift, |curve| curve.drift_at(time_s))
    }

    /// How far its drift may be from the truth, at about three standard deviations. Unless its search has measured that,
    /// it is some bins in its own time.
    pub fn drift_error_hz_per_s(&self) -> f64 {
        const LEAST_BINS: f64 = 0.25;
        if let Some(tone) = self.tone().filter(|tone| tone.chirp_error_hz_per_s > 0.0) {
            return 3.0 * tone.chirp_error_hz_per_s;
        }
        if let Measurement::TableRow { width_hz, .. } = self.measurement {
            // A table's drifts are a bin in the whole scan apart, and any track within the tone's width sums as well.
            return (self.bin_hz + width_hz) / self.duration_s;
        }
        let bins = match self.kind() {
            HitKind::Spike | HitKind::Tone => (2.0 / self.strength.max(1.0).sqrt()).max(LEAST_BINS),
            _ => 4.0,
        };
        bins * self.width_hz() / self.duration_s
    }

    pub fn width_hz(&self) -> f64 {
        match &self.measurement {
            Measurement::Signal(_) => self.bin_hz,
            Measurement::Tone(tone) => tone.band_hz(),
            Measurement::TableRow { width_hz, .. } => *width_hz,
        }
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

    /// The time for which tables give its frequency: when it was seen, or the start of its track for a tone.
    pub fn seen_s(&self) -> f64 {
        if self.signal().is_some() { self.middle_s() } else { self.track_s()[0] }
    }

    /// Its frequency at that time.
    pub fn seen_hz(&self) -> f64 {
        match &self.measurement {
            Measurement::Signal(_) => self.middle_hz(),
            Measurement::Tone(tone) => tone.track.knots()[0],
            Measurement::TableRow { start_hz, .. } => *start_hz,
        }
    }
}

/// A result lists a signal twice if it is both reported and a best. This keeps the first, and marks it.
pub(super) fn without_repeated_bests(hits: impl IntoIterator<Item = Hit>) -> Vec<Hit> {
    let mut kept: Vec<Hit> = Vec::new();
    for hit in hits {
        let is_same = |other: &&mut Hit| !other.is_best && other.measurement == hit.measurement;
        if hit.is_best
            && let Some(reported) = kept.iter_mut().find(is_same)
        {
            reported.is_also_best = true;
        } else {
            kept.push(hit);
        }
    }
    kept
}
