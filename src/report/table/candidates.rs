//! A candidate's row.

use std::borrow::Cow;

use serde::Serialize;

use super::{Names, TableFormat};
use crate::catalogue::HitKind;
use crate::formats::time;
use crate::report::Report;
use crate::report::places::Relation;
use crate::sky::astrometry::Velocities;

/// A candidate's frequency is given for its first scan's start, unless it was seen more than this long after that.
const NEAR_START_S: f64 = 600.0;

#[derive(Default, Serialize)]
pub(in crate::report) struct CandidateRow<'a> {
    pub candidate: usize,
    pub kind: HitKind,
    pub freq_hz: f64,
    pub chirp_hz_per_s: f64,
    pub time_utc: Option<String>,
    time_jd: Option<f64>,
    pub barycentric_freq_hz: Option<f64>,
    pub target: Option<Cow<'a, str>>,
    strength: f64,
    false_alarms: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    seen_in: Names<'a>,
    not_seen_in: Names<'a>,
    off_target: Option<bool>,
    pub injected: bool,
    /// The number of its strongest hit.
    pub hit: u32,
    pub why: String,
}

impl<'a> CandidateRow<'a> {
    pub fn new(report: &Report<'a>, index: usize, format: TableFormat, velocities: &mut Velocities) -> Self {
        let candidate = &report.candidates[index];
        let evidence = report.evidence(candidate, velocities);
        let [strongest, first, finest] =
            [candidate.hits[0] as usize, evidence.seen[0], report.finest(&candidate.hits)]
                .map(|hit| report.strongest(hit));
        let is_carried_back = first.hit.has_resolved_drift() && first.hit.seen_s() <= NEAR_START_S;
        let time_s = if is_carried_back { 0.0 } else { first.hit.seen_s() };
        let (freq_hz, time_jd) = (first.hit.hz_at(time_s), first.look.facts().jd_at(time_s));
        // A scan that is neither on nor off has not been compared.
        let missed =
            evidence.unseen.iter().filter(|visit| visit.could_see && visit.relation != Relation::Unclear);
        Self {
            candidate: index + 1,
            kind: strongest.hit.kind(),
            freq_hz,
            chirp_hz_per_s: finest.hit.drift_hz_per_s(),
            time_utc: time_jd.map(time::utc),
            time_jd,
            barycentric_freq_hz: first
                .hit
                .doppler_factor(first.look.search, time_s, velocities)
                .map(|factor| factor * freq_hz),
            target: strongest.look.facts().target.as_ref().map(|target| format.text(target)),
            strength: strongest.hit.strength,
            false_alarms: candidate.false_alarms,
            period_s: strongest.hit.period_s(),
            delay_s: strongest.hit.delay_s(),
            seen_in: format
                .names(evidence.seen.iter().map(|&hit| report.strongest(hit).look.facts().name.as_str())),
            not_seen_in: format.names(missed.map(|visit| visit.look.facts().name.as_str())),
            off_target: candidate.off_search.map(|_| false),
            injected: strongest.hit.tone().is_some_and(|tone| tone.is_injected),
            hit: candidate.hits[0] + 1,
            why: candidate.why(&evidence),
        }
    }
}
