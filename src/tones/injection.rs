//! Tones that are added to a recording, to see whether the search finds them.

use serde::{Deserialize, Serialize};

use super::tone::{Searched, Tone};
use crate::error::{InputError, Setting};
use crate::sky::{SeenLine, Track};

/// A tone to add. What is not given gets a default.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InjectionRequest {
    /// Its frequency at the first sample, above the recording's centre. By default the tones are spread over the band.
    pub offset_hz: Option<f64>,
    pub drift_hz_per_s: Option<f64>,
    /// By default it is twice the faintest that would be found.
    pub cn0_hz: Option<f64>,
}

/// A tone that is added to the samples as they are read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "StoredTone", into = "StoredTone")]
pub(crate) struct InjectedTone {
    /// Its times are counted from the recording's start.
    pub track: Track,
    /// How fast its drift changes. It is on `track`, and has that one's drift, at the track's own time.
    pub bend_hz_per_s2: f64,
    /// The full width of its line, which is 0 for a pure tone.
    pub width_hz: f64,
    pub cn0_hz: f64,
}

/// What became of an injected tone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recovery {
    /// It came back as the hit with this index.
    Hit(usize),
    /// It came back, but an earlier integration of the stream has reported it.
    Again,
    Lost,
    /// It lies outside what was searched.
    NotSearched,
}

impl InjectedTone {
    /// Fills in the defaults, for a search that covers these bands and finds tones down to `faintest_cn0_hz`. Fails if a
    /// tone would never be in the band.
    pub(super) fn from_requests(
        requests: &[InjectionRequest],
        center_hz: f64,
        coverage: &[Searched],
        faintest_cn0_hz: f64,
    ) -> Result<Vec<Self>, InputError> {
        let low_hz = *coverage[0].frequencies_hz.start();
        let band_hz = coverage[0].frequencies_hz.end() - low_hz;
        let mut tones = Vec::new();
        for (index, request) in requests.iter().enumerate() {
            let spread_hz = low_hz + band_hz * (index as f64 + 0.7) / (requests.len() + 1) as f64;
            let start_hz = request.offset_hz.map_or(spread_hz, |offset_hz| center_hz + offset_hz);
            let drift = request.drift_hz_per_s.unwrap_or(0.0);
            let track = Track::starting_at(start_hz, drift);
            let cn0_hz = request.cn0_hz.unwrap_or(2.0 * faintest_cn0_hz);
            if !(0.0..=1e8).contains(&cn0_hz) {
                return Err(Setting::Injection.error("its cn0 must be from 0 to 1e8"));
            }
            if !coverage.iter().any(|band| band.covers(&track)) {
                return Err(Setting::Injection.error(format!(
                    "a tone from {start_hz} Hz at {drift} Hz/s is outside the band half-way through every integration"
                )));
            }
            tones.push(Self { track, bend_hz_per_s2: 0.0, width_hz: 0.0, cn0_hz });
        }
        Ok(tones)
    }

    /// Its frequency at a time that is counted from the recording's start.
    pub(crate) fn hz_at(&self, time_s: f64) -> f64 {
        self.track.at(time_s) + 0.5 * self.bend_hz_per_s2 * (time_s - self.track.time).powi(2)
    }

    /// Whether a tone that was found is this one.
    pub(super) fn is(&self, found: &Tone) -> bool {
        let seen = found.seen_line();
        seen.is_same_tone(&SeenLine { track: self.track, ..seen })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredTone {
    freq_hz: f64,
    chirp_hz_per_s: f64,
    cn0_hz: f64,
}

impl From<StoredTone> for InjectedTone {
    fn from(stored: StoredTone) -> Self {
        Self {
            track: Track::starting_at(stored.freq_hz, stored.chirp_hz_per_s),
            bend_hz_per_s2: 0.0,
            width_hz: 0.0,
            cn0_hz: stored.cn0_hz,
        }
    }
}

impl From<InjectedTone> for StoredTone {
    fn from(tone: InjectedTone) -> Self {
        Self { freq_hz: tone.track.at(0.0), chirp_hz_per_s: tone.track.drift, cn0_hz: tone.cn0_hz }
    }
}
