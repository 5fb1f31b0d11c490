//! A track through a subband's spectra, with a width.

use std::ops::Range;

use crate::sky::{Bins, Track};

/// The bins that a tone takes up on each side, under a Hann window.
pub(super) const LOBE_BINS: i64 = 2;

#[derive(Clone, Copy, Debug)]
pub(in crate::tones) struct Line {
    /// Its bins are counted from the subband's base, and its times from the integration's start.
    pub track: Track<Bins>,
    /// In bins.
    pub width: f64,
}

impl Line {
    /// The bin at which it is half-way through a spectrum.
    pub(super) fn middle_in(&self, spectrum: usize) -> f64 {
        self.track.at(spectrum as f64 + 0.5)
    }

    /// The bins that it takes up in a spectrum.
    pub(super) fn core(&self, spectrum: usize) -> Range<i64> {
        let middle = self.middle_in(spectrum);
        let half = (self.track.drift.abs() + self.width) / 2.0;
        (middle - half).round() as i64 - LOBE_BINS..(middle + half).round() as i64 + LOBE_BINS + 1
    }
}
