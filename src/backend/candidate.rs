//! What a back end says about a place.

use std::cmp::Ordering;

use crate::signal::Kind;

/// A place that is confirmed as a whole. Sites sort in the order in which version 8 visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// One piece of evidence. A site may get several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub site: Site,
    pub evidence: Evidence,
}
