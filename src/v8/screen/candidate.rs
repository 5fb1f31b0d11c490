//! What a back end says about a place.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::bounds::LEAST_ERROR;
use crate::formats::signal::Kind;

/// A place that is confirmed as a whole. Places sort in the order in which version 8 visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub pair: usize,
    pub kind: Kind,
    /// The spectrum of a spike or an autocorrelation, and otherwise the bin.
    #[serde(rename = "place")]
    pub index: usize,
    /// For triplets and pulses. Otherwise 0.
    pub window: usize,
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |place: &Self| {
            let (sweep, turn) = match place.kind {
                Kind::Spike => (0, 0),
                Kind::Autocorr => (0, 1),
                Kind::Gaussian => (1, 0),
                Kind::Triplet => (2, 0),
                Kind::Pulse => (2, 1),
            };
            (place.pair, sweep, place.index, place.window, turn)
        };
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = if matches!(self.kind, Kind::Spike | Kind::Autocorr) { "spectrum" } else { "bin" };
        write!(out, "{} in {noun} {} of pair {}", self.kind, self.index, self.pair)
    }
}

/// A back end's value for something, and how far the true one may be from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub value: f32,
    pub error: f32,
}

impl Estimate {
    pub fn with_tolerance(value: f32, tolerance: f32) -> Self {
        Self { value, error: value * tolerance }
    }

    pub fn exact(value: f32) -> Self {
        Self { value, error: 0.0 }
    }

    fn deviation_from(self, truth: Self) -> Deviation {
        let scale = truth.value.abs().max(LEAST_ERROR);
        Deviation {
            error: (self.value - truth.value).abs() / scale,
            bound: self.error.max(LEAST_ERROR) / scale,
        }
    }

    pub fn upper(self) -> f32 {
        self.value + self.error
    }

    pub fn lower(self) -> f32 {
        self.value - self.error
    }

    /// The one that could be higher.
    pub fn higher(self, other: Self) -> Self {
        if other.upper() > self.upper() { other } else { self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// The `peak_power` of a spike or an autocorrelation, or the highest sample of a window that may
    /// hold a triplet.
    Peak(Estimate),
    /// The bin has a high point, so the run's first Gaussian fit may be here.
    FirstFit,
    /// One Gaussian fit. `tall` says that its peak may pass the reporting threshold.
    Fit { chisqr: Estimate, null_chisqr: Estimate, tall: bool },
    /// The highest [`Fold::score`] and [`Fold::excess`] at one period, which is given by its place
    /// in the order of the search.
    ///
    /// [`Fold::score`]: crate::v8::detect::pulse::Fold::score
    /// [`Fold::excess`]: crate::v8::detect::pulse::Fold::excess
    Folds { period: usize, score: Estimate, excess: Estimate },
}

impl Evidence {
    pub fn exact_fit(chisqr: f32, null_chisqr: f32) -> Self {
        Self::Fit { chisqr: Estimate::exact(chisqr), null_chisqr: Estimate::exact(null_chisqr), tall: false }
    }

    /// How far its worst figure is from the truth. `None` if they are not about the same thing.
    pub fn deviation_from(&self, truth: &Self) -> Option<Deviation> {
        let gaps = match (*self, *truth) {
            (Self::Peak(own), Self::Peak(truth)) => [own.deviation_from(truth); 2],
            (Self::Fit { chisqr, null_chisqr, .. }, Self::Fit { chisqr: fit, null_chisqr: null, .. }) => {
                [chisqr.deviation_from(fit), null_chisqr.deviation_from(null)]
            }
            (
                Self::Folds { period, score, excess },
                Self::Folds { period: same, score: top, excess: over },
            ) if period == same => [score.deviation_from(top), excess.deviation_from(over)],
            _ => return None,
        };
        gaps.into_iter().max_by(Deviation::compare)
    }
}

/// A figure's error and its bound, both relative to the truth.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deviation {
    pub error: f32,
    pub bound: f32,
}

impl Deviation {
    pub fn is_within_bound(self) -> bool {
        self.error <= self.bound
    }

    pub fn narrowest(gaps: impl Iterator<Item = Self>) -> Option<Self> {
        gaps.min_by(Self::compare)
    }

    /// What is not a number counts as the widest.
    fn compare(&self, other: &Self) -> Ordering {
        (self.error / self.bound).abs().total_cmp(&(other.error / other.bound).abs())
    }
}

/// One piece of evidence. A place may get several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub place: Place,
    pub evidence: Evidence,
    /// A spike's bin, or a fit's centre. Only surveys look at it.
    pub peak: usize,
}
