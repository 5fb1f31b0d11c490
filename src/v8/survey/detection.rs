//! A *detection*: one place, or one bin of a spectrum, that is over its threshold.

use serde::{Deserialize, Serialize};

use super::exact::PULSE_CEILING;
use crate::formats::signal::Kind;
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Estimate, Evidence, Place};
use crate::v8::strength;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Detection {
    #[serde(rename = "site")]
    pub place: Place,
    /// A pulse's period, by its index in the order of the search.
    pub period: usize,
    /// Its value over the threshold of its kind.
    pub strength: f64,
    #[serde(flatten)]
    pub track: Trace,
}

impl Detection {
    /// `peak` is as in a [`Candidate`], and `value` in the units of the kind's threshold.
    pub fn new(plan: &Plan, place: Place, peak: usize, value: f32) -> Self {
        let header = &plan.header;
        let length = plan.length_of(place.pair);
        let spectrum_s = length.length as f64 / header.band.sample_rate_hz;
        let bin = if matches!(place.kind, Kind::Spike | Kind::Autocorr) { peak } else { place.index };
        let spectra = match (place.kind, &plan.gaussian) {
            (Kind::Spike | Kind::Autocorr, _) => place.index..place.index + 1,
            (Kind::Gaussian, Some(gaussian)) => {
                let run = length.spectra / gaussian.points;
                let reach = 2 * gaussian.half_width;
                peak.saturating_sub(reach) * run..(peak + reach + 1) * run
            }
            _ => length.windows.span(place.window),
        };
        let track = Trace {
            offset_hz: bin as f64 / spectrum_s,
            drift_hz_per_s: plan.pairs[place.pair].chirp_hz_per_s,
            span_s: [spectra.start, spectra.end].map(|spectrum| spectrum as f64 * spectrum_s),
            spectrum_s,
        };
        Self { place, period: 0, strength: strength::of_value(header, place.kind, value.into()), track }
    }

    /// The weakest and the strongest detection that a candidate can be. `None` if it can be none.
    pub fn bounds(plan: &Plan, candidate: &Candidate) -> Option<[Self; 2]> {
        let value: Estimate = match candidate.evidence {
            Evidence::Peak(value) | Evidence::Folds { score: value, .. } => value,
            Evidence::Fit { null_chisqr, tall: true, .. } => null_chisqr,
            Evidence::Fit { .. } | Evidence::FirstFit => return None,
        };
        let weakest = Self::new(plan, candidate.place, candidate.peak, value.lower());
        let strongest = Self::new(plan, candidate.place, candidate.peak, value.upper());
        (strongest.strength >= 1.0).then_some([weakest, strongest])
    }

    /// A spike's bin.
    pub fn bin(&self) -> usize {
        (self.track.offset_hz * self.track.spectrum_s).round() as usize
    }

    pub fn footprint(&self) -> Footprint {
        Footprint { kind: self.place.kind, strength: self.strength, track: self.track }
    }

    /// Whether this can stand for `other`. A triplet that may be part of a train cannot stand for the train's pulse.
    pub fn explains(&self, other: &Self, plan: &Plan) -> bool {
        if other.place.kind == Kind::Pulse && self.is_unfolded_triplet(plan) {
            return false;
        }
        self.could_make(other, plan)
    }

    /// Whether this is a triplet so strong that its window was not folded.
    pub fn is_unfolded_triplet(&self, plan: &Plan) -> bool {
        self.place.kind == Kind::Triplet
            && self.strength >= strength::of_value(&plan.header, Kind::Triplet, PULSE_CEILING.into())
    }

    /// Whether the source of this could also have made `other`.
    pub fn could_make(&self, other: &Self, plan: &Plan) -> bool {
        if self.place.kind == Kind::Autocorr || other.place.kind == Kind::Autocorr {
            return self.place.kind == other.place.kind
                && self.place.index == other.place.index
                && self.strength >= other.strength;
        }
        self.footprint().could_make(
            &other.footprint(),
            plan.header.spike.thresh,
            plan.header.band.sample_rate_hz,
        )
    }

    pub fn repeats(&self) -> bool {
        matches!(self.place.kind, Kind::Pulse | Kind::Triplet)
    }
}
