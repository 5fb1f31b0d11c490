//! Chooses which hits are listed.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::observations::{HitInContext, Observations, SearchContext};
use crate::catalogue::{Decision, HitKind};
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
    /// Only those in the scans of these names. Case does not matter. A name that several scans share chooses them all, and
    /// the [longer one](crate::HitRow::scan) of each chooses that.
    pub scans: Vec<String>,
    /// Only those whose [`off_target`](crate::HitRow::off_target) is one of these.
    pub off_target: Vec<Option<bool>>,
    /// Only those whose [`mark`](crate::HitRow::mark) is one of these.
    pub marks: Vec<Option<Decision>>,
}

impl Filter {
    /// Fails for a name that no scan has, since a slip would look like an empty sky.
    pub(crate) fn check_names(&self, observations: &Observations) -> Result<(), Error> {
        let targets = observations.listed().filter_map(|search| search.scan.target.as_deref());
        check_known("target", &self.targets, targets.collect())?;
        let listed = observations.contexts().filter(|context| !context.is_off);
        let names = listed.flat_map(|context| [context.scan_name, context.search.scan.name.as_str()]);
        check_known("scan", &self.scans, names.collect())
    }

    /// Whether it lets a scan's hits through, by either of that scan's names.
    pub(crate) fn chooses_scan(&self, context: SearchContext) -> bool {
        is_named(&self.scans, Some(context.scan_name))
            || is_named(&self.scans, Some(&context.search.scan.name))
    }

    pub(super) fn passes(
        &self,
        HitInContext { hit, context }: HitInContext,
        off_target: Option<bool>,
        decision: Option<Decision>,
    ) -> bool {
        let drift = hit.track.drift.abs();
        let scan = &context.search.scan;
        let hz = hit.seen_hz();
        // A pulse in a wide bin has no drift to speak of, so it is not left out for being slow.
        let doubt = if hit.has_resolved_drift() { 0.0 } else { hit.drift_error_hz_per_s() };
        is_among(&self.kinds, &hit.kind())
            && self.chooses_scan(context)
            && is_among(&self.marks, &decision)
            && is_among(&self.off_target, &off_target)
            && is_named(&self.targets, scan.target.as_deref())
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

fn is_named(wanted: &[String], own: Option<&str>) -> bool {
    wanted.is_empty() || wanted.iter().any(|name| own.is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn is_among<T: PartialEq>(wanted: &[T], own: &T) -> bool {
    wanted.is_empty() || wanted.contains(own)
}
