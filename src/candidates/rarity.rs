//! Estimates how many candidates as good as a given one noise alone would make.
//!
//! A tone search has measured this for each of its hits. For version 8's kinds it is good only to some powers of ten, which
//! is enough to rank by.

use std::f64::consts::LOG10_E;

use super::matching::Tolerances;
use super::observations::{HitInContext, Observations};
use crate::catalogue::{HitKind, Method};

/// The chance that two periods or delays in noise agree.
const SAME_PERIOD_CHANCE: f64 = 0.03;
const SAME_DELAY_CHANCE: f64 = 3e-4;

pub(crate) struct Rarity {
    tone_searches: f64,
    workunits: f64,
    scans: f64,
    tolerances: Tolerances,
}

impl Rarity {
    pub fn new(observations: &Observations, tolerances: Tolerances) -> Self {
        let tone_searches =
            observations.listed().filter(|search| search.method == Method::Tones).count() as f64;
        let workunits = observations.listed().count() as f64 - tone_searches;
        Self { tone_searches, workunits, scans: observations.scans.len() as f64, tolerances }
    }

    /// The logarithm of the number for all the searches together. There is one hit from each scan, the strongest first.
    pub fn log10_false_alarms(&self, hits: &[HitInContext]) -> f64 {
        let searches = if hits[0].hit.tone().is_some() { self.tone_searches } else { self.workunits };
        let by_chance = |&other: &HitInContext| {
            (log10_in_its_search(other) + (self.share_that_matches(other) * self.scans).log10()).min(0.0)
        };
        searches.log10() + log10_in_its_search(hits[0]) + hits[1..].iter().map(by_chance).sum::<f64>()
    }

    /// About what share of the hits that noise makes in this one's search would match a given track.
    fn share_that_matches(&self, HitInContext { hit, context }: HitInContext) -> f64 {
        if hit.delay_s().is_some() {
            return SAME_DELAY_CHANCE;
        }
        let window_hz = 4.0 * self.tolerances.beside_hz(hit) + self.tolerances.barycentric_hz;
        let drifts = 2.0 * hit.drift_slack_hz_per_s() / context.search.limits.max_drift_hz_per_s;
        (window_hz * context.search.duration_s / context.search.area()).min(1.0)
            * drifts.min(1.0)
            * hit.period_s().map_or(1.0, |_| SAME_PERIOD_CHANCE)
    }
}

/// Version 8's thresholds let noise give about one hit of each kind in a workunit, and stronger ones are exponentially rarer.
fn log10_in_its_search(HitInContext { hit, .. }: HitInContext) -> f64 {
    let steepness = match hit.kind() {
        HitKind::Autocorr => 18.0,
        HitKind::Triplet => 9.0,
        _ => 24.0,
    };
    match hit.tone() {
        Some(tone) => tone.log10_false_alarms,
        None => LOG10_E * steepness * (1.0 - hit.strength).min(0.0),
    }
}
