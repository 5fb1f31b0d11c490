//! Chooses which hits are listed.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::observations::{HitInContext, Observations};
use crate::catalogue::{HitKind, Scan};
use crate::error::Error;

/// Chooses which hits are listed. It has no say in what they are compared with, and they keep their numbers.
///
/// An empty list, like `None`, lets everything through.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only these kinds.
    pub kinds: Vec<HitKind>,
    /// Only those that were seen at these frequencies.
    pub frequencies_hz: Option<RangeInclusive<f64>>,
    /// Only those that may drift at least this fast, up or down.
    pub min_drift_hz_per_s: Option<f64>,
    /// Only those that drift at most this fast, up or down.
    pub max_drift_hz_per_s: Option<f64>,
    /// Only those of at least this many times their threshold.
    pub min_strength: Option<f64>,
    /// Only those in scans of these targets. Case does not matter.
    pub targets: Vec<String>,
    /// Only those in the scans of these names. Case does not matter.
    pub scans: Vec<String>,
    /// Only those whose [`off_target`](crate::HitRow::off_target) is one of these.
    pub off_target: Vec<Option<bool>>,
}

impl Filter {
    /// Fails for a name that no scan has, since a slip would look like an empty sky.
    pub(crate) fn check_names(&self, observations: &Observations) -> Result<(), Error> {
        let scans: Vec<&Scan> = observations.listed().map(|search| &search.scan).collect();
        check_known(
            "target",
            &self.targets,
            scans.iter().filter_map(|scan| scan.target.as_deref()).collect(),
        )?;
        check_known("scan", &self.scans, scans.iter().map(|scan| scan.name.as_str()).collect())
    }

    pub(super) fn passes(
        &self,
        HitInContext { hit, context }: HitInContext,
        off_target: Option<bool>,
    ) -> bool {
        let drift = hit.track.drift.abs();
        let scan = &context.search.scan;
        let hz = hit.seen_hz();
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

fn check_known(what: &str, wanted: &[String], known: BTreeSet<&str>) -> Result<(), Error> {
    const MAX_NAMED: usize = 10;
    let is_unknown = |name: &&String| !known.iter().any(|own| own.eq_ignore_ascii_case(name));
    let Some(name) = wanted.iter().find(is_unknown) else { return Ok(()) };
    let some = Vec::from_iter(known.iter().copied().take(MAX_NAMED)).join(", ");
    let others = if known.is_empty() { "none is named".to_owned() } else { format!("some names are {some}") };
    Err(Error::Argument(format!("no {what} is called {name}; {others}")))
}

fn is_named(wanted: &[String], own: Option<&String>) -> bool {
    wanted.is_empty() || wanted.iter().any(|name| own.is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn is_among<T: PartialEq>(wanted: &[T], own: &T) -> bool {
    wanted.is_empty() || wanted.contains(own)
}
