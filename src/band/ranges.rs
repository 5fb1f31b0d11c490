//! Lists of frequency ranges.

use std::ops::RangeInclusive;

/// Sorts bands, and joins those that touch.
pub(crate) fn joined(mut bands: Vec<RangeInclusive<f64>>) -> Vec<RangeInclusive<f64>> {
    const ROUNDING_HZ: f64 = 0.01;
    bands.sort_by(|a, b| a.start().total_cmp(b.start()));
    bands.dedup_by(|later, earlier| {
        let touches = *later.start() <= earlier.end() + ROUNDING_HZ;
        if touches {
            *earlier = *earlier.start()..=earlier.end().max(*later.end());
        }
        touches
    });
    bands
}
