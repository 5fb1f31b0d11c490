//! Candidates: the places that a back end lists, with its estimates of what is there.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::bounds::LEAST_ERROR;
use crate::formats::signal::Kind;

/// The unit that is confirmed as a whole: one spectrum of a pair, or one of its bins over time. Places sort in
/// the order in which version 8 visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub pair: usize,
    pub kind: Kind,
    /// The spectrum, for a spike or an autocorrelation. For the other kinds it is the bin.
    #[serde(rename = "place")]
    pub index: usize,
    /// The window of time, for a triplet or a pulse. For the other kinds it is 0.
    pub window: usize,
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        // Version 8 makes three passes over a pair, and in two of them takes two kinds in turn.
        let key = |place: &Self| {
            let pass = match place.kind {
                Kind::Spike | Kind::Autocorr => 0,
                Kind::Gaussian => 1,
                Kind::Triplet | Kind::Pulse => 2,
            };
            let is_second_kind = matches!(place.kind, Kind::Autocorr | Kind::Pulse);
            (place.pair, pass, place.index, place.window, is_second_kind)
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

    fn deviation_from(self, exact: Self) -> Deviation {
        let scale = exact.value.abs().max(LEAST_ERROR);
        Deviation {
            error: (self.value - exact.value).abs() / scale,
            bound: self.error.max(LEAST_ERROR) / scale,
        }
    }

    pub fn upper(self) -> f32 {
        self.value + self.error
    }

    pub fn lower(self) -> f32 {
        self.value - self.error
    }

    /// Of two estimates, the one whose true value could be the higher.
    pub fn higher(self, other: Self) -> Self {
        if other.upper() > self.upper() { other } else { self }
    }
}

/// Why a back end has listed a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// The `peak_power` of a spike or an autocorrelation, or the highest sample of a window that may
    /// hold a triplet.
    Peak(Estimate),
    /// The bin has a high point, so the search's first Gaussian fit may be here.
    FirstFit,
    /// One Gaussian fit. `tall` says that its peak may pass the reporting threshold.
    Fit { chisqr: Estimate, null_chisqr: Estimate, tall: bool },
    /// The highest [`Fold::score`] and [`Fold::excess`] at one period, which is given by its index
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

    /// The deviation of its worst estimate from the exact evidence. It is `None` if the two are not about
    /// the same thing.
    pub fn deviation_from(&self, exact: &Self) -> Option<Deviation> {
        let deviations = match (*self, *exact) {
            (Self::Peak(own), Self::Peak(exact)) => [own.deviation_from(exact); 2],
            (Self::Fit { chisqr, null_chisqr, .. }, Self::Fit { chisqr: fit, null_chisqr: null, .. }) => {
                [chisqr.deviation_from(fit), null_chisqr.deviation_from(null)]
            }
            (
                Self::Folds { period, score, excess },
                Self::Folds { period: exact_period, score: exact_score, excess: exact_excess },
            ) if period == exact_period => {
                [score.deviation_from(exact_score), excess.deviation_from(exact_excess)]
            }
            _ => return None,
        };
        Deviation::largest(deviations.into_iter())
    }
}

/// An estimate's actual error and its bound, both as shares of the exact value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deviation {
    pub error: f32,
    pub bound: f32,
}

impl Deviation {
    pub fn is_within_bound(self) -> bool {
        self.error <= self.bound
    }

    pub fn smallest(deviations: impl Iterator<Item = Self>) -> Option<Self> {
        deviations.min_by(Self::compare)
    }

    pub fn largest(deviations: impl Iterator<Item = Self>) -> Option<Self> {
        deviations.max_by(Self::compare)
    }

    /// Orders by the share of the bound that is used. What is not a number counts as the largest.
    fn compare(&self, other: &Self) -> Ordering {
        (self.error / self.bound).abs().total_cmp(&(other.error / other.bound).abs())
    }
}

/// A place with one piece of evidence. A place may be listed several times, as for each period of a pulse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub place: Place,
    pub evidence: Evidence,
    /// A spike's bin, or a fit's centre. Only surveys look at it.
    pub peak: usize,
}
