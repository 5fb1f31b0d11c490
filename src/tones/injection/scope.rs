//! What injected tones must know of the search that is to find them.

use std::ops::{Range, RangeInclusive};

use crate::tones::tone::Searched;

/// It describes all the shards of a search together, so that each gets the same tones.
pub(in crate::tones) struct Scope {
    /// The recording's centre.
    pub center_hz: f64,
    /// It is never empty.
    pub coverage: Vec<Searched>,
    pub masks_hz: Vec<RangeInclusive<f64>>,
    /// The slowest and the fastest drift that is reported, up or down.
    pub drifts_hz_per_s: RangeInclusive<f64>,
    pub bin_hz: f64,
    pub integration_s: f64,
    /// The limit in clean noise.
    pub faintest_cn0_hz: f64,
}

impl Scope {
    /// The time from the start of the first integration to the end of the last.
    pub(super) fn times_s(&self) -> Range<f64> {
        let start_s = self.coverage.iter().map(|band| band.times_s.start).fold(f64::MAX, f64::min);
        let end_s = self.coverage.iter().map(|band| band.times_s.end).fold(f64::MIN, f64::max);
        start_s..end_s
    }
}
