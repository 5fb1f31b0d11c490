//! One injected tone, and whether a hit is that tone.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::sky::Track;
use crate::tones::confirm::Axes;
use crate::tones::tone::Tone;

/// A hit's line follows a tone where it is within this many bins of it, beside their mean width.
const SAME_BINS: f64 = 3.0;
/// The two are compared at this many times.
const COMPARISONS: usize = 16;

/// A tone that is added to the samples as they are read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTone", into = "StoredTone")]
pub(crate) struct InjectedTone {
    /// Its times are counted from the recording's start.
    pub track: Track,
    /// How fast its drift changes. It is on `track`, and has that one's drift, at the track's own time.
    pub bend_hz_per_s2: f64,
    /// The full width of its line, which is 0 for a pure tone.
    pub width_hz: f64,
    pub cn0_hz: f64,
    /// It was drawn at random, and counts towards the share that comes back at its strength.
    pub is_in_population: bool,
}

impl InjectedTone {
    /// Its frequency at a time that is counted from the recording's start.
    pub(crate) fn hz_at(&self, time_s: f64) -> f64 {
        self.track.at(time_s) + 0.5 * self.bend_hz_per_s2 * (time_s - self.track.time).powi(2)
    }

    /// Its drift at such a time.
    pub(crate) fn drift_at(&self, time_s: f64) -> f64 {
        self.track.drift + self.bend_hz_per_s2 * (time_s - self.track.time)
    }

    /// The same tone, with its times counted from `start_s`.
    pub(in crate::tones) fn counted_from(&self, start_s: f64) -> Self {
        Self { track: Track::starting_at(self.hz_at(start_s), self.drift_at(start_s)), ..*self }
    }

    /// Its lowest and its highest frequency between two times.
    pub(super) fn swept_hz(&self, times_s: &Range<f64>) -> [f64; 2] {
        let first_hz = self.hz_at(times_s.start);
        let last_hz = self.hz_at(times_s.end);
        // For a straight tone this is no finite time, and so is not between the two.
        let turning_s = self.track.time - self.track.drift / self.bend_hz_per_s2;
        let turning_hz = if times_s.contains(&turning_s) { self.hz_at(turning_s) } else { first_hz };
        [first_hz.min(last_hz).min(turning_hz), first_hz.max(last_hz).max(turning_hz)]
    }

    /// Whether it is in a band half-way through an integration. That band then answers for it.
    pub(in crate::tones) fn is_in(&self, frequencies_hz: &RangeInclusive<f64>, times_s: &Range<f64>) -> bool {
        frequencies_hz.contains(&self.hz_at(times_s.start.midpoint(times_s.end)))
    }

    /// Whether it is ever in a subband.
    pub(in crate::tones) fn reaches(&self, axes: &Axes) -> bool {
        let band_hz = axes.hz(0.0)..axes.hz(axes.grid.length as f64);
        let hz_at = |spectrum: usize| self.hz_at(axes.seconds(spectrum as f64));
        let is_in = |spectrum: usize| {
            let [first, last] = [spectrum, spectrum + 1].map(hz_at);
            first.min(last) < band_hz.end && first.max(last) > band_hz.start
        };
        (0..axes.grid.spectra).any(is_in)
    }

    /// Whether a tone that was found is this one: its track, or one of its sidebands, follows this one.
    pub(in crate::tones) fn is(&self, found: &Tone) -> bool {
        let sidebands_hz = found.sidebands.iter().map(|sideband| sideband.offset_hz);
        [0.0].into_iter().chain(sidebands_hz).any(|offset_hz| self.is_followed_by(found, offset_hz))
    }

    /// Whether the line this far above a hit's track is with this tone for at least half of its span. A faint tone that
    /// bends may be fitted by a line that leaves it at the ends.
    fn is_followed_by(&self, found: &Tone, offset_hz: f64) -> bool {
        let reach_hz = SAME_BINS * found.bin_hz + self.width_hz.max(found.bin_hz).midpoint(found.width_hz);
        let span_s = found.track.span();
        // Most hits are far away, and their knots show that at little cost.
        let [low_hz, high_hz] = self.swept_hz(&span_s);
        let knots_hz = || found.track.knots().iter().map(|knot_hz| knot_hz + offset_hz);
        if knots_hz().all(|hz| hz < low_hz - reach_hz) || knots_hz().all(|hz| hz > high_hz + reach_hz) {
            return false;
        }
        let step_s = found.track.duration() / COMPARISONS as f64;
        let times_s = (0..COMPARISONS).map(|step| span_s.start + (step as f64 + 0.5) * step_s);
        let is_near =
            |&time_s: &f64| (found.track.at(time_s) + offset_hz - self.hz_at(time_s)).abs() <= reach_hz;
        2 * times_s.filter(is_near).count() >= COMPARISONS
    }
}

/// A search's key leaves out what is unset. So a plain tone adds only its first three fields to that.
#[derive(Serialize, Deserialize)]
struct StoredTone {
    freq_hz: f64,
    chirp_hz_per_s: f64,
    cn0_hz: f64,
    bend_hz_per_s2: Option<f64>,
    width_hz: Option<f64>,
    #[serde(default)]
    is_in_population: bool,
}

impl From<StoredTone> for InjectedTone {
    fn from(stored: StoredTone) -> Self {
        Self {
            track: Track::starting_at(stored.freq_hz, stored.chirp_hz_per_s),
            bend_hz_per_s2: stored.bend_hz_per_s2.unwrap_or(0.0),
            width_hz: stored.width_hz.unwrap_or(0.0),
            cn0_hz: stored.cn0_hz,
            is_in_population: stored.is_in_population,
        }
    }
}

impl From<InjectedTone> for StoredTone {
    fn from(tone: InjectedTone) -> Self {
        let unless_zero = |value: f64| (value != 0.0).then_some(value);
        Self {
            freq_hz: tone.hz_at(0.0),
            chirp_hz_per_s: tone.drift_at(0.0),
            cn0_hz: tone.cn0_hz,
            bend_hz_per_s2: unless_zero(tone.bend_hz_per_s2),
            width_hz: unless_zero(tone.width_hz),
            is_in_population: tone.is_in_population,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sky::Curve;
    use crate::tones::identity::key_of_settings;
    use crate::tones::tone::Sideband;

    const BENT: f64 = 0.01;

    fn injected(bend_hz_per_s2: f64) -> InjectedTone {
        let track = Track::starting_at(1000.0, -1.0);
        InjectedTone { track, bend_hz_per_s2, width_hz: 0.0, cn0_hz: 2.0, is_in_population: false }
    }

    /// A hit over 200 s, in bins of 1 Hz.
    fn hit(frequency_at: impl Fn(f64) -> f64) -> Tone {
        Tone::along(Curve::sampled(0.0..200.0, 3, frequency_at))
    }

    #[test]
    fn a_hit_is_a_bent_tone_if_its_track_follows_that_and_not_if_it_only_touches_it() {
        let tone = injected(BENT);
        assert!(tone.is(&hit(|time_s| tone.hz_at(time_s) + 3.0)));
        assert!(!tone.is(&hit(|time_s| tone.hz_at(time_s) + 5.0)));
        assert!(!tone.is(&hit(|_| tone.hz_at(100.0))), "this is its tangent");
        let straight = injected(0.0);
        assert!(!straight.is(&hit(|time_s| straight.hz_at(time_s) + 0.1 * (time_s - 100.0))));
    }

    #[test]
    fn a_tone_may_come_back_as_a_sideband() {
        let tone = injected(BENT);
        let mut carrier = hit(|time_s| tone.hz_at(time_s) + 500.0);
        assert!(!tone.is(&carrier));
        carrier.sidebands = [-500.0, 500.0].map(|offset_hz| Sideband { offset_hz, cn0_hz: 1.0 }).to_vec();
        assert!(tone.is(&carrier));
    }

    #[test]
    fn a_bent_tone_stays_on_its_track_from_another_start_and_through_storage() {
        let tone = InjectedTone { width_hz: 2.0, is_in_population: true, ..injected(BENT) };
        assert!((tone.counted_from(70.0).hz_at(30.0) - tone.hz_at(100.0)).abs() < 1e-9);
        assert_eq!(tone.swept_hz(&(0.0..300.0)), [950.0, 1150.0]);
        let stored = serde_json::to_string(&tone).unwrap();
        assert_eq!(serde_json::from_str::<InjectedTone>(&stored).unwrap(), tone);
    }

    #[test]
    fn a_plain_tone_gives_a_search_the_key_that_it_has_in_stored_catalogues() {
        let stored = r#"{"freq_hz":1000.0,"chirp_hz_per_s":-1.0,"cn0_hz":2.0}"#;
        let key = |tone: InjectedTone| key_of_settings(&serde_json::to_string(&tone).unwrap()).unwrap();
        assert_eq!(serde_json::from_str::<InjectedTone>(stored).unwrap(), injected(0.0));
        assert_eq!(key(injected(0.0)), key_of_settings(stored).unwrap());
        assert_ne!(key(injected(BENT)), key(injected(0.0)));
    }
}
