//! Where a signal lies in time and frequency, and what else its source could be behind.

use serde::{Deserialize, Serialize};

use super::strength;
use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::Header;
use crate::sky::{Hertz, Track};
use crate::v8::plan::windows::Windows;

/// How far an unresolved drift is followed away from where it was seen.
const MAX_WANDER_HZ: f64 = 2.0;
/// Noise seldom adds more than this to an amplitude, in its own standard deviations.
const NOISE_AMPLITUDE: f64 = 3.5;
/// A power can be this many times what the rules here expect, as bins and spectra fall differently.
const LEEWAY: f64 = 4.0;

/// A drift of fewer bins than this, in the time in which it was seen, says nothing about other times.
const RESOLVED_DRIFT_BINS: f64 = 3.0;

/// A track, with when and how finely it was seen. Checkpoints hold these fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// Its frequency above the workunit's base, at the first sample.
    pub offset_hz: f64,
    pub drift_hz_per_s: f64,
    /// The time in which it was seen.
    pub span_s: [f64; 2],
    /// The duration of the spectra in which it was seen, which is one over their bins' width.
    pub spectrum_s: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub kind: Kind,
    pub strength: f64,
    pub track: Trace,
}

/// A copy of a tone, which has a share of its power.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sideband {
    pub offset_hz: f64,
    pub share: f64,
}

impl Trace {
    pub fn hz_at(&self, time_s: f64) -> f64 {
        Track::<Hertz>::starting_at(self.offset_hz, self.drift_hz_per_s).at(time_s)
    }

    pub fn middle_s(&self) -> f64 {
        0.5 * (self.span_s[0] + self.span_s[1])
    }

    /// The drift that moves it by one bin in the time in which it was seen.
    pub fn drift_resolution(&self) -> f64 {
        1.0 / (self.spectrum_s * (self.span_s[1] - self.span_s[0]))
    }
}

impl Footprint {
    /// The footprint of a signal that was found under this header.
    pub fn of(signal: &Signal, header: &Header) -> Self {
        let spectrum_s = signal.fft_len.max(1) as f64 / header.band.sample_rate_hz;
        let time_s = (signal.time_jd - header.recorded_jd) * SECONDS_PER_DAY;
        let duration_s = match signal.detail {
            Detail::Spike | Detail::Autocorr { .. } => spectrum_s,
            Detail::Gaussian { sigma, ref pot, .. } => {
                4.0 * sigma / pot.len().max(1) as f64 * header.duration_s()
            }
            Detail::Triplet { period_s } => 2.0 * period_s,
            Detail::Pulse { .. } if header.lengths.contains(&signal.fft_len) => {
                Windows::new(header, signal.fft_len).length as f64 * spectrum_s
            }
            Detail::Pulse { .. } => header.duration_s(),
        };
        let track = Trace {
            offset_hz: signal.detection_freq_hz - header.band.base_hz - signal.chirp_hz_per_s * time_s,
            drift_hz_per_s: signal.chirp_hz_per_s,
            span_s: [-0.5, 0.5].map(|share| time_s + share * duration_s.max(spectrum_s)),
            spectrum_s,
        };
        Self { kind: signal.kind(), strength: strength::of_signal(header, signal), track }
    }

    /// Whether this one's source could also have made `other`. Frequencies wrap round a band of this width.
    /// If it holds for one strength of `other`, it holds for every lower one.
    pub fn could_make(&self, other: &Self, spike_thresh: f64, band_hz: f64) -> bool {
        // A burst is diluted in a much longer spectrum, so it cannot be behind what is as strong there.
        let longer = other.track.spectrum_s / self.track.spectrum_s;
        let is_strong_enough = self.strength * (LEEWAY / longer).min(1.0) >= other.strength;
        let are_spikes = self.kind == Kind::Spike && other.kind == Kind::Spike;
        is_strong_enough
            && self.is_near(&other.track, 0.0, spike_thresh, band_hz)
            && (!are_spikes || self.smears_into(other, spike_thresh))
    }

    /// Whether this is a tone, and `other` could be one of these sidebands of it. They come the strongest first.
    pub fn has_as_sideband(
        &self,
        other: &Self,
        sidebands: &[Sideband],
        spike_thresh: f64,
        band_hz: f64,
    ) -> bool {
        let copies = sidebands.iter().map(|sideband| Self {
            strength: self.strength * sideband.share,
            track: Trace { offset_hz: self.track.offset_hz + sideband.offset_hz, ..self.track },
            ..*self
        });
        self.kind == Kind::Spike
            && other.kind == Kind::Spike
            && copies
                .take_while(|copy| copy.smears_into(other, spike_thresh))
                .any(|copy| copy.is_near(&other.track, 0.0, spike_thresh, band_hz))
    }

    /// Whether another track comes near this one, carried on along its drift or at a steady frequency.
    pub fn is_near(&self, other: &Trace, extra_hz: f64, spike_thresh: f64, band_hz: f64) -> bool {
        let own = &self.track;
        let middle_s = self.track.middle_s();
        // A strong tone's sidelobes fall with the square of the distance.
        let power = self.strength * spike_thresh * (other.spectrum_s / own.spectrum_s).min(1.0);
        let sidelobes = if self.kind == Kind::Spike { power.sqrt() / 6.0 } else { 0.0 };
        let away_s = (other.span_s[1] - middle_s).abs().max((other.span_s[0] - middle_s).abs());
        let wander_hz = (away_s / (own.spectrum_s * own.spectrum_s)).min(MAX_WANDER_HZ);
        let reach_hz = 1.0 / own.spectrum_s + (1.0 + sidelobes) / other.spectrum_s + wander_hz + extra_hz;
        let meets = |drift_hz_per_s: f64| {
            let own_hz = |time_s: f64| own.hz_at(middle_s) + drift_hz_per_s * (time_s - middle_s);
            let [first, last] = other.span_s.map(|time_s| other.hz_at(time_s) - own_hz(time_s));
            // The tracks meet if the range of their difference holds a multiple of the band's width.
            let highest_multiple = ((first.max(last) + reach_hz) / band_hz).floor();
            let lowest_multiple = ((first.min(last) - reach_hz) / band_hz).ceil();
            highest_multiple >= lowest_multiple
        };
        let may_be_steady = || own.drift_hz_per_s.abs() < RESOLVED_DRIFT_BINS * own.drift_resolution();
        meets(own.drift_hz_per_s) || (may_be_steady() && meets(0.0))
    }

    /// Whether this tone leaves enough in one bin, at the other's length and drift.
    fn smears_into(&self, other: &Self, thresh: f64) -> bool {
        let longer = other.track.spectrum_s / self.track.spectrum_s;
        let bins =
            (self.track.drift_hz_per_s - other.track.drift_hz_per_s).abs() * other.track.spectrum_s.powi(2);
        let expected = self.strength * thresh * longer.min(1.0) / bins.max(1.0);
        (LEEWAY * expected).sqrt() + NOISE_AMPLITUDE >= (other.strength * thresh).sqrt()
    }
}
