//! The options of a survey.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::error::InputError;

/// The options of a *survey*: a search that never overflows, and gives one *hit* for each source. The default
/// leaves nothing out.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Survey {
    /// These frequencies are replaced by noise before the search.
    #[serde(serialize_with = "as_pairs")]
    pub masks_hz: Vec<RangeInclusive<f64>>,
    /// Hits that drift more slowly than this, up or down, are dropped. One whose drift is too coarsely measured to
    /// tell is kept.
    pub min_drift_hz_per_s: f64,
}

fn as_pairs<S: serde::Serializer>(ranges: &[RangeInclusive<f64>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(ranges.iter().map(|range| [range.start(), range.end()]))
}

impl Survey {
    pub(crate) fn check(&self) -> Result<(), InputError> {
        if !self
            .masks_hz
            .iter()
            .all(|mask| (mask.end() - mask.start()).is_finite() && mask.start() < mask.end())
        {
            return Err(InputError::new("mask", "must go from one finite frequency to a higher one"));
        }
        if !(0.0..=f64::MAX).contains(&self.min_drift_hz_per_s) {
            return Err(InputError::new("minimum drift", "must be a finite number from 0 up"));
        }
        Ok(())
    }
}
