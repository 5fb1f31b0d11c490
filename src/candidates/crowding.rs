//! Tells how often a stranger would match a hit, from how crowded the scan is in which the match was found.

use rayon::prelude::*;

use super::matching::Match;
use super::observations::{HitInContext, Observations};
use crate::catalogue::box_tree::{extremes, overlap};

/// A link counts only if chance would give it less often than the first of these. It can veto a candidate on its own only if
/// that is less often than the second.
pub(super) const MOST_CHANCE: f64 = 0.02;
pub(super) const SURE_CHANCE: f64 = 1e-3;
/// The crowding is measured on this many neighbours on each side, which are taken to span at least this much.
const NEIGHBOURS: usize = 16;
const LEAST_SPAN_HZ: f64 = 1000.0;
/// Even a scan that shows no other hit might have had this many strangers, in its band or else in this much.
const UNSEEN_STRANGERS: f64 = 0.5;
const LEAST_BAND_HZ: f64 = 2e4;
/// Of those, at least this share is taken to have any one drift.
const LEAST_DRIFT_SHARE: f64 = 0.1;

pub(super) struct Crowding {
    /// Each scan's sightings, by frequency.
    by_scan: Vec<Vec<Neighbour>>,
    /// The place of each sighting in its scan's list.
    places: Vec<u32>,
    /// The width of each scan's band.
    bands_hz: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Neighbour {
    hz: f64,
    sighting: u32,
    drift: f32,
    class: [f32; 2],
}

impl Crowding {
    pub fn new<'a>(observations: &Observations, sightings: impl Iterator<Item = HitInContext<'a>>) -> Self {
        let mut by_scan = vec![Vec::new(); observations.scans.len()];
        let mut places = Vec::new();
        for (sighting, HitInContext { hit, context }) in (0..).zip(sightings) {
            let class = hit.class().map(|end| end as f32);
            let drift = hit.track.drift as f32;
            by_scan[context.scan as usize].push(Neighbour { hz: hit.middle_hz(), sighting, drift, class });
            places.push(0);
        }
        by_scan.par_iter_mut().for_each(|own| own.sort_by(|a, b| a.hz.total_cmp(&b.hz)));
        for (place, neighbour) in by_scan.iter().flat_map(|own| (0..).zip(own)) {
            places[neighbour.sighting as usize] = place;
        }
        let band_hz = |scan: u32| {
            let map = observations.searches_of(scan).flat_map(|search| &search.map);
            let [low_hz, high_hz] = extremes(map.flat_map(|band| [band.low_hz, band.high_hz]));
            LEAST_BAND_HZ.max(high_hz - low_hz)
        };
        let bands_hz = (0..by_scan.len() as u32).map(band_hz).collect();
        Self { by_scan, places, bands_hz }
    }

    /// All of them, by scan and frequency.
    pub fn sightings(&self) -> impl Iterator<Item = u32> {
        self.by_scan.iter().flatten().map(|neighbour| neighbour.sighting)
    }

    /// How many strangers in the scan of this sighting would be expected to match as well as it does. Only those count for
    /// which `is_free` holds, as the others are explained already.
    pub fn chance(
        &self,
        sighting: u32,
        own: HitInContext,
        found: &Match,
        is_free: impl Fn(u32) -> bool,
    ) -> f64 {
        let all = &self.by_scan[own.context.scan as usize];
        let place = self.places[sighting as usize] as usize;
        let near = &all[place.saturating_sub(NEIGHBOURS)..all.len().min(place + NEIGHBOURS + 1)];
        let middle = all[place];
        let is_rival = |other: &&Neighbour| {
            let classes = [middle, **other].map(|own| own.class.map(f64::from));
            other.sighting != sighting && overlap(classes[0], classes[1]) && is_free(other.sighting)
        };
        let mut rivals = 0.0;
        let mut parallel = 0.0;
        for other in near.iter().filter(is_rival) {
            rivals += 1.0;
            if f64::from((other.drift - middle.drift).abs()) <= found.drift_range / 2.0 {
                parallel += 1.0;
            }
        }
        let Some(range_hz) = found.range_hz else { return (rivals + 1.0) * found.likeness };

        // Most interference shares one drift, which the count of parallel rivals shows. Noise is spread over all drifts.
        let even_share = (found.drift_range / (2.0 * own.context.search.limits.max_drift_hz_per_s)).min(1.0);
        let span_hz = LEAST_SPAN_HZ.max(near[near.len() - 1].hz - near[0].hz);
        let seen_per_hz = f64::max(parallel, rivals * even_share) / span_hz;
        let unseen_share = (found.drift_range / own.hit.track.drift.abs()).clamp(LEAST_DRIFT_SHARE, 1.0);
        let unseen_per_hz = UNSEEN_STRANGERS * unseen_share / self.bands_hz[own.context.scan as usize];
        (seen_per_hz + unseen_per_hz) * range_hz * found.likeness
    }
}
