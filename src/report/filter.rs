//! Chooses which hits a report lists. It has no say in what they are compared with.

use std::ops::RangeInclusive;

use super::observations::Sighting;
use crate::catalogue::HitKind;

/// An empty list, like `None`, lets everything through.
#[derive(Default)]
pub(crate) struct Filter {
    pub kinds: Vec<HitKind>,
    pub frequencies_hz: Option<RangeInclusive<f64>>,
    /// These two are sizes of the drift, up or down.
    pub min_drift_hz_per_s: Option<f64>,
    pub max_drift_hz_per_s: Option<f64>,
    pub min_strength: Option<f64>,
    pub targets: Vec<String>,
    pub scans: Vec<String>,
    pub off_target: Vec<Option<bool>>,
}

impl Filter {
    pub(super) fn passes(&self, Sighting { hit, look }: Sighting, off_target: Option<bool>) -> bool {
        let (drift, scan, hz) = (hit.drift_hz_per_s().abs(), look.facts(), hit.hz_at(hit.seen_s()));
        // A pulse in a wide bin has no drift to speak of, so it is not left out for being slow.
        let doubt = if hit.has_resolved_drift() { 0.0 } else { hit.drift_error_hz_per_s() };
        is_among(&self.kinds, &hit.kind())
            && is_named(&self.scans, Some(&scan.name))
            && is_among(&self.off_target, &off_target)
            && is_named(&self.targets, scan.target.as_ref())
            && self.frequencies_hz.as_ref().is_none_or(|range| range.contains(&hz))
            && self.min_drift_hz_per_s.is_none_or(|least| drift + doubt >= least)
            && self.max_drift_hz_per_s.is_none_or(|most| drift <= most)
            && self.min_strength.is_none_or(|least| hit.strength >= least)
    }
}

fn is_named(wanted: &[String], own: Option<&String>) -> bool {
    wanted.is_empty() || wanted.iter().any(|name| own.is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn is_among<T: PartialEq>(wanted: &[T], own: &T) -> bool {
    wanted.is_empty() || wanted.contains(own)
}
