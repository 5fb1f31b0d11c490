//! A candidate as a track in time and frequency, and whether one source could have made two.

use serde::{Deserialize, Serialize};

use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Evidence, Place};
use crate::v8::strength;

/// How far an unresolved drift is followed away from where it was seen.
const MAX_WANDER_HZ: f64 = 2.0;
/// Noise seldom adds more than this to an amplitude, in its own standard deviations.
const NOISE_AMPLITUDE: f64 = 3.5;
/// A power can be this many times what the rules here expect, as bins and spectra fall differently.
const LEEWAY: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Detection {
    #[serde(rename = "site")]
    pub place: Place,
    /// A pulse's period, by its index in the order of the search.
    pub period: usize,
    /// Its value over the threshold of its kind.
    pub strength: f64,
    /// The track: its frequency above the base at time 0, its drift, and the time that it covers.
    offset_hz: f64,
    drift_hz_per_s: f64,
    span_s: [f64; 2],
    spectrum_s: f64,
}

impl Detection {
    /// `None` if the candidate cannot be reported.
    pub fn of(plan: &Plan, candidate: &Candidate) -> Option<Self> {
        let (header, place, length) = (&plan.header, candidate.place, plan.length_of(candidate.place.pair));
        let (value, period) = match candidate.evidence {
            Evidence::Peak(power) => (power.value, 0),
            Evidence::Fit { chisqr, null_chisqr, tall } => {
                let fits = tall && f64::from(chisqr.value) <= header.gaussian.chisqr_thresh;
                (fits.then_some(null_chisqr.value)?, 0)
            }
            Evidence::Folds { period, score, .. } => (score.value, period),
            Evidence::FirstFit => return None,
        };
        let strength = strength::of_value(header, place.kind, value.into());
        let spectrum_s = length.length as f64 / header.band.sample_rate_hz;
        let (bin, spectra) = match place.kind {
            Kind::Spike | Kind::Autocorr => (candidate.peak, place.index..place.index + 1),
            Kind::Gaussian => {
                let gaussian = plan.gaussian.as_ref()?;
                let (run, reach) = (length.spectra / gaussian.points, 2 * gaussian.half_width);
                (place.index, candidate.peak.saturating_sub(reach) * run..(candidate.peak + reach + 1) * run)
            }
            Kind::Triplet | Kind::Pulse => (place.index, length.windows.span(place.window)),
        };
        (strength >= 1.0).then(|| Self {
            place,
            period,
            strength,
            offset_hz: bin as f64 / spectrum_s,
            drift_hz_per_s: plan.pairs[place.pair].chirp_hz_per_s,
            span_s: [spectra.start, spectra.end].map(|spectrum| spectrum as f64 * spectrum_s),
            spectrum_s,
        })
    }

    /// Whether the source of this could also have made `other`.
    pub fn explains(&self, other: &Self, plan: &Plan) -> bool {
        if self.place.kind == Kind::Autocorr || other.place.kind == Kind::Autocorr {
            return self.place.kind == other.place.kind
                && self.place.index == other.place.index
                && self.strength >= other.strength;
        }
        // A burst is diluted in a much longer spectrum, so it cannot be behind what is as strong there.
        let longer = other.spectrum_s / self.spectrum_s;
        self.strength * (LEEWAY / longer).min(1.0) >= other.strength
            && self.is_near(other, 0.0, plan)
            && (self.place.kind != Kind::Spike
                || other.place.kind != Kind::Spike
                || self.smears_into(other, plan))
    }

    /// Whether the other's track comes near this one, carried on along its drift or at a steady frequency.
    pub fn is_near(&self, other: &Self, extra_hz: f64, plan: &Plan) -> bool {
        let (band_hz, middle_s) = (plan.header.band.sample_rate_hz, 0.5 * (self.span_s[0] + self.span_s[1]));
        // A strong tone's sidelobes fall with the square of the distance.
        let power = self.strength * plan.header.spike.thresh * (other.spectrum_s / self.spectrum_s).min(1.0);
        let sidelobes = if self.place.kind == Kind::Spike { power.sqrt() / 6.0 } else { 0.0 };
        let away_s = (other.span_s[1] - middle_s).abs().max((other.span_s[0] - middle_s).abs());
        let wander_hz = (away_s / (self.spectrum_s * self.spectrum_s)).min(MAX_WANDER_HZ);
        let reach_hz = 1.0 / self.spectrum_s + (1.0 + sidelobes) / other.spectrum_s + wander_hz + extra_hz;
        let meets = |drift_hz_per_s: f64| {
            let own_hz = |time_s: f64| self.hz_at(middle_s) + drift_hz_per_s * (time_s - middle_s);
            let [first, last] = other.span_s.map(|time_s| other.hz_at(time_s) - own_hz(time_s));
            // Frequencies wrap round the band.
            ((first.max(last) + reach_hz) / band_hz).floor()
                >= ((first.min(last) - reach_hz) / band_hz).ceil()
        };
        // A drift of under a few bins in its own time says nothing about other times.
        let is_unresolved =
            self.drift_hz_per_s.abs() * self.spectrum_s * (self.span_s[1] - self.span_s[0]) < 3.0;
        meets(self.drift_hz_per_s) || (is_unresolved && meets(0.0))
    }

    /// Whether this tone leaves enough in one bin, at the other's length and drift.
    fn smears_into(&self, other: &Self, plan: &Plan) -> bool {
        let (thresh, longer) = (plan.header.spike.thresh, other.spectrum_s / self.spectrum_s);
        let bins = (self.drift_hz_per_s - other.drift_hz_per_s).abs() * other.spectrum_s * other.spectrum_s;
        let expected = self.strength * thresh * longer.min(1.0) / bins.max(1.0);
        (LEEWAY * expected).sqrt() + NOISE_AMPLITUDE >= (other.strength * thresh).sqrt()
    }

    fn hz_at(&self, time_s: f64) -> f64 {
        self.offset_hz + self.drift_hz_per_s * time_s
    }

    pub fn repeats(&self) -> bool {
        matches!(self.place.kind, Kind::Pulse | Kind::Triplet)
    }
}
