//! Finds the hits that only repeat a stronger one of their own scan.
//!
//! Version 8 lists a clear source many times, and at many drifts that are not its own. Surveys and tone searches have told
//! apart their own sources, but not from each other's, nor from those of another antenna. Another program's table may list a
//! source several times.

use rayon::prelude::*;

use super::likeness::{Tolerances, likeness};
use super::observations::HitInContext;
use super::places::Relation;
use super::ranking::Ranking;
use super::track_end::{Side, TrackEnd};
use crate::catalogue::box_tree::{ANY, Bounds, BoxTree, Entry, around, hull, overlap, widened};
use crate::catalogue::watch::Watch;
use crate::catalogue::{Hit, Method};
use crate::error::Error;

/// A coarse hit's track is taken to be off by no more than this for each second.
const MOST_DRIFT_ERROR: f64 = 0.25;

impl Ranking {
    /// For each hit, the strongest of those that it repeats, directly or through others. That may be itself.
    pub(super) fn leaders(&self, watch: Watch) -> Result<Vec<u32>, Error> {
        let mut by_scan = vec![Vec::new(); self.observations.scans.len()];
        for hit in 0..self.hits.len() {
            by_scan[self.strongest(hit).context.scan as usize].push(hit as u32);
        }
        let mut leaders = Vec::from_iter(0..self.hits.len() as u32);
        for hits in by_scan.iter().filter(|hits| self.may_have_repeats(hits)) {
            watch(0.0)?;
            let entry = |&hit: &u32| {
                let bounds = self.tolerances.repeating_box(self.strongest(hit as usize));
                Entry { bounds, rank: hit, label: 0, item: hit }
            };
            let tree = BoxTree::new(hits.iter().map(entry).collect());
            let repeated: Vec<_> =
                hits.par_iter().with_min_len(64).map(|hit| self.repeated(&entry(hit), &tree)).collect();
            // A stronger hit comes first, and so has its own leader already.
            for (&hit, stronger) in hits.iter().zip(repeated) {
                leaders[hit as usize] = stronger.map_or(hit, |stronger| leaders[stronger as usize]);
            }
        }
        Ok(leaders)
    }

    fn may_have_repeats(&self, hits: &[u32]) -> bool {
        hits.windows(2)
            .any(|pair| !were_told_apart(self.strongest(pair[0] as usize), self.strongest(pair[1] as usize)))
    }

    fn repeated(&self, entry: &Entry, tree: &BoxTree) -> Option<u32> {
        let own = self.strongest(entry.item as usize);
        let is_repeated = |found: &Entry| {
            let other = self.strongest(found.item as usize);
            !other.hit.is_best
                && own.hit.is_injected() == other.hit.is_injected()
                && !were_told_apart(own, other)
                && self.tolerances.repeats(own, other)
                && self.places.relation(own, other.context) == Relation::On
        };
        tree.best(&entry.bounds, entry.rank, None, is_repeated).map(|found| found.item)
    }
}

fn were_told_apart(a: HitInContext, b: HitInContext) -> bool {
    let method = a.context.search.method;
    let [own_antenna, other_antenna] = [a, b].map(|own| own.hit.tone().map(|tone| &tone.antenna));
    let has_table = a.context.search.is_table() || b.context.search.is_table();
    !has_table && method != Method::V8 && method == b.context.search.method && own_antenna == other_antenna
}

impl Tolerances {
    fn repeats(&self, own: HitInContext, stronger: HitInContext) -> bool {
        let a = own.hit;
        let b = stronger.hit;
        let seen_hz = self.swept_hz(a, a.measured_s());
        let gap_s = (a.middle_s() - b.middle_s()).abs();
        let room_hz = match b.has_resolved_drift() {
            true => TrackEnd::of(stronger, Side::End, self).room_hz(gap_s),
            false => self.beside_hz(b) + MOST_DRIFT_ERROR * gap_s,
        };
        let is_on_track = overlap(seen_hz, b.with_lines(around(b.hz_at(a.middle_s()), room_hz)))
            && overlap(seen_hz, self.swept_hz(b, known_s(stronger)));
        let is_smear = own.context.search.method == Method::V8 && b.is_clear();
        let is_parallel = (a.track.drift - b.drift_at(a.middle_s())).abs()
            <= a.drift_slack_hz_per_s() + b.drift_slack_hz_per_s();
        let is_its_line = is_on_track && (is_smear || is_parallel) && likeness(a, b).is_some();
        is_its_line || self.recurring(own, stronger).is_some()
    }

    fn repeating_box(&self, own: HitInContext) -> Bounds {
        [hull(self.recurring_box(own)[0], self.swept_hz(own.hit, known_s(own))), ANY, own.hit.class()]
    }

    /// The frequencies of all a hit's lines between two times.
    pub(super) fn swept_hz(&self, hit: &Hit, [from_s, to_s]: [f64; 2]) -> [f64; 2] {
        let swept_hz = hit.curve().map_or(hit.track.swept([from_s, to_s]), |curve| curve.swept(from_s..to_s));
        hit.with_lines(widened(swept_hz, self.beside_hz(hit)))
    }
}

/// The time over which a hit's track is known.
fn known_s(HitInContext { hit, context }: HitInContext) -> [f64; 2] {
    let search = context.search;
    match hit.tone() {
        Some(_) => hit.found_s(),
        None if hit.has_resolved_drift() => {
            hull(hit.measured_s(), [search.start_s, search.start_s + search.duration_s])
        }
        None => hit.measured_s(),
    }
}
