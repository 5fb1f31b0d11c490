//! What a back end says about a place.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::signal::Kind;

/// A place that is confirmed as a whole. Sites sort in the order in which version 8 visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Site {
    pub pair: usize,
    pub kind: Kind,
    /// The spectrum of a spike or an autocorrelation, and otherwise the bin.
    pub place: usize,
    /// For triplets and pulses. Otherwise 0.
    pub window: usize,
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |site: &Self| {
            let (sweep, turn) = match site.kind {
                Kind::Spike => (0, 0),
                Kind::Autocorr => (0, 1),
                Kind::Gaussian => (1, 0),
                Kind::Triplet => (2, 0),
                Kind::Pulse => (2, 1),
            };
            (site.pair, sweep, site.place, site.window, turn)
        };
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = if matches!(self.kind, Kind::Spike | Kind::Autocorr) { "spectrum" } else { "bin" };
        write!(out, "{} in {place} {} of pair {}", self.kind, self.place, self.pair)
    }
}

/// A back end's value for something, and how far the true one may be from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Figure {
    pub value: f32,
    pub error: f32,
}

impl Figure {
    pub fn with_slack(value: f32, slack: f32) -> Self {
        Self { value, error: value * slack }
    }

    pub fn exact(value: f32) -> Self {
        Self { value, error: 0.0 }
    }

    fn gap_to(self, truth: Self) -> Gap {
        // Figures are in means of the noise. One far below that has the noise's rounding errors.
        const LEAST_ERROR: f32 = 1e-5;
        let scale = truth.value.abs().max(LEAST_ERROR);
        Gap { error: (self.value - truth.value).abs() / scale, bound: self.error.max(LEAST_ERROR) / scale }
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
    Peak(Figure),
    /// The bin has a high point, so the run's first Gaussian fit may be here.
    Opening,
    /// One Gaussian fit. `tall` says that its peak may pass the reporting threshold.
    Fit { chisqr: Figure, null_chisqr: Figure, tall: bool },
    /// The highest [`Fold::score`] and [`Fold::excess`] at one period, which is given by its place
    /// in the order of the search.
    ///
    /// [`Fold::score`]: crate::detect::pulse::Fold::score
    /// [`Fold::excess`]: crate::detect::pulse::Fold::excess
    Folds { period: usize, score: Figure, excess: Figure },
}

impl Evidence {
    pub fn exact_fit(chisqr: f32, null_chisqr: f32) -> Self {
        Self::Fit { chisqr: Figure::exact(chisqr), null_chisqr: Figure::exact(null_chisqr), tall: false }
    }

    /// How far its worst figure is from the truth. `None` if they are not about the same thing.
    pub fn gap_to(&self, truth: &Self) -> Option<Gap> {
        let gaps = match (*self, *truth) {
            (Self::Peak(own), Self::Peak(truth)) => [own.gap_to(truth); 2],
            (Self::Fit { chisqr, null_chisqr, .. }, Self::Fit { chisqr: fit, null_chisqr: null, .. }) => {
                [chisqr.gap_to(fit), null_chisqr.gap_to(null)]
            }
            (
                Self::Folds { period, score, excess },
                Self::Folds { period: same, score: top, excess: over },
            ) if period == same => [score.gap_to(top), excess.gap_to(over)],
            _ => return None,
        };
        gaps.into_iter().max_by(Gap::compare)
    }
}

/// A figure's error and its bound, both relative to the truth.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub error: f32,
    pub bound: f32,
}

impl Gap {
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

/// One piece of evidence. A site may get several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub site: Site,
    pub evidence: Evidence,
    /// A spike's bin, or a fit's centre. Only surveys look at it.
    pub peak: usize,
}
