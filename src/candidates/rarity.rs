//! Estimates how many candidates as good as a given one noise alone would make.
//!
//! A tone search has measured this for each of its hits. For version 8's kinds it is good only to some powers of ten, which
//! is enough to rank by. Another program's table gives no way to tell.

use std::f64::consts::LOG10_E;

use super::matching::Match;
use super::observations::{HitInContext, Observations};
use crate::catalogue::{HitKind, Method};

pub(super) struct Rarity {
    tone_searches: f64,
    workunits: f64,
    scans: f64,
}

impl Rarity {
    pub fn new(observations: &Observations) -> Self {
        let ours = || observations.listed().filter(|search| !search.is_table());
        let tone_searches = ours().filter(|search| search.method == Method::Tones).count() as f64;
        let workunits = ours().count() as f64 - tone_searches;
        Self { tone_searches, workunits, scans: observations.scans.len() as f64 }
    }

    /// The logarithm of the number for all the searches together. It is `None` if all the sightings are from tables of hits.
    ///
    /// The sightings are of separate samples, in order of time. `noise_shares` has the [`noise_share`] of each link between two.
    pub fn log10_false_alarms(&self, sightings: &[HitInContext], noise_shares: &[f64]) -> Option<f64> {
        let sightings = Vec::from_iter(sightings.iter().copied().filter(|own| own.hit.table_snr().is_none()));
        let mut alone = Vec::from_iter(sightings.iter().copied().map(log10_in_its_search));
        let rarest = (0..alone.len()).min_by(|&a, &b| alone[a].total_cmp(&alone[b]))?;
        let searches =
            if sightings[rarest].hit.tone().is_some() { self.tone_searches } else { self.workunits };
        let of_rarest = searches.log10() + alone.remove(rarest);
        // Each of the others is there by chance if any scan has noise that matches as well.
        let by_chance = |(alone, share): (&f64, &f64)| (alone + (share * self.scans).log10()).min(0.0);
        Some(of_rarest + alone.iter().zip(noise_shares).map(by_chance).sum::<f64>())
    }
}

/// About what share of the hits that noise makes in a hit's search would match as well as it does.
pub(super) fn noise_share(found: &Match, HitInContext { context, .. }: HitInContext) -> f64 {
    let of_band = found.range_hz.map_or(1.0, |range_hz| range_hz / context.band_hz);
    let of_drifts = found.drift_range / (2.0 * context.search.limits.max_drift_hz_per_s);
    of_band.min(1.0) * of_drifts.min(1.0) * found.likeness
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
