//! Makes one hit of a source that several searches of a scan saw: in overlapping stretches of time, in neighbouring
//! subbands or channels, or in both polarisations. What each search saw is a *part*, and the strongest part stands for the
//! whole.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::box_tree::{BoxTree, Entry};
use super::hit::Hit;
use super::same_source::Seen;
use super::search::{Method, Search};

/// Where to find a hit among some searches.
#[derive(Clone, Copy)]
pub(crate) struct HitPart {
    /// The index of its search, and its own among that one's hits.
    pub search: u32,
    pub index: u32,
    /// A copy of the hit's, which makes sorting quicker.
    strength: f64,
}

/// The parts of one scan, in groups that are each one source. Parts are known by their ranks.
struct Groups {
    strongest: Vec<usize>,
    /// It links the parts of each group into a list, which starts at the strongest.
    next: Vec<Option<usize>>,
}

impl HitPart {
    pub fn hit(self, searches: &[Search]) -> &Hit {
        &self.search(searches).hits[self.index as usize]
    }

    fn search(self, searches: &[Search]) -> &Search {
        &searches[self.search as usize]
    }

    fn seen(self, searches: &[Search]) -> Seen<'_> {
        Seen { hit: self.hit(searches), search: self.search(searches) }
    }
}

/// The chosen hits of these searches, the strongest first.
pub(crate) fn ranked(searches: &[Search], is_chosen: impl Fn(&Hit) -> bool) -> Vec<HitPart> {
    let mut parts = Vec::new();
    for (search, Search { hits, .. }) in (0..).zip(searches) {
        let chosen = (0..).zip(hits).filter(|(_, hit)| is_chosen(hit));
        parts.extend(chosen.map(|(index, hit)| HitPart { search, index, strength: hit.strength }));
    }
    parts.par_sort_by(|a, b| b.strength.total_cmp(&a.strength));
    parts
}

/// For each ranked part, the index of its source's strongest. `scan_of` numbers the scan of a search.
pub(crate) fn strongest_parts(
    searches: &[Search],
    ranked: &[HitPart],
    scan_of: impl Fn(u32) -> u32,
) -> Vec<u32> {
    let mut by_scan = BTreeMap::<_, Vec<u32>>::new();
    for (index, part) in (0..).zip(ranked) {
        let method = part.search(searches).method;
        // Version 8's own results list a source many times, and are left as they are.
        if method != Method::V8 && !part.hit(searches).is_best {
            by_scan.entry((scan_of(part.search), method)).or_default().push(index);
        }
    }
    let scans = Vec::from_iter(by_scan.into_values());
    let group = |indices: &Vec<u32>| {
        let parts = Vec::from_iter(indices.iter().map(|&index| ranked[index as usize]));
        group_in_one_scan(searches, &parts).strongest
    };
    let strongest_by_scan: Vec<Vec<usize>> = scans.par_iter().map(group).collect();
    let mut strongest = Vec::from_iter(0..ranked.len() as u32);
    for (indices, strongest_in_scan) in scans.iter().zip(strongest_by_scan) {
        for (&index, rank) in indices.iter().zip(strongest_in_scan) {
            strongest[index as usize] = indices[rank];
        }
    }
    strongest
}

fn group_in_one_scan(searches: &[Search], parts: &[HitPart]) -> Groups {
    let entry = |(rank, part): (u32, &HitPart)| Entry {
        bounds: part.seen(searches).reach(),
        rank,
        label: part.search,
        item: rank,
    };
    let tree = BoxTree::new((0..).zip(parts).map(entry).collect());
    let mut groups = Groups::of_one_each(parts.len());
    // A tone is allowed to bend so far that it may reach a neighbour's parts. So those that are close are joined first.
    if parts.iter().any(|part| part.hit(searches).tone().is_some()) {
        groups.join_all(searches, parts, &tree, Seen::is_close_to);
    }
    groups.join_all(searches, parts, &tree, Seen::is_view_of);
    groups.join_aliases(searches, parts, &tree);
    groups
}

/// The ranks of the parts that pass a test with a stronger part of another search, once they are moved up by one of their
/// shifts. Few do, and in the tree's own order they are found far more quickly.
fn with_partners<'a, Shifts: IntoIterator<Item = f64>>(
    searches: &'a [Search],
    parts: &[HitPart],
    tree: &BoxTree,
    shifts_hz: impl Fn(Seen<'a>) -> Shifts + Sync,
    passes: impl Fn(Seen<'a>, Seen<'a>, f64) -> bool + Sync,
) -> Vec<usize> {
    let has_partner = |entry: &&Entry| {
        let own = parts[entry.item as usize].seen(searches);
        shifts_hz(own).into_iter().any(|shift_hz| {
            let is_partner = |other: &Entry| passes(own, parts[other.item as usize].seen(searches), shift_hz);
            tree.best(&own.shifted_extent(shift_hz), entry.rank, Some(entry.label), is_partner).is_some()
        })
    };
    let entries = tree.entries().par_iter().with_min_len(1024);
    let mut ranks: Vec<usize> = entries.filter(has_partner).map(|entry| entry.item as usize).collect();
    ranks.sort_unstable();
    ranks
}

impl Groups {
    fn of_one_each(parts: usize) -> Self {
        Self { strongest: Vec::from_iter(0..parts), next: vec![None; parts] }
    }

    /// All the parts of this one's group.
    fn members(&self, part: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.strongest[part]), |&member| self.next[member])
    }

    /// Joins each part to the stronger ones that pass a test with it. The tree has the reach of each part.
    fn join_all<'a>(
        &mut self,
        searches: &'a [Search],
        parts: &[HitPart],
        tree: &BoxTree,
        passes: impl Fn(Seen<'a>, Seen<'a>) -> bool + Sync,
    ) {
        for rank in with_partners(searches, parts, tree, |_| [0.0], |own, other, _| passes(own, other)) {
            let part = parts[rank];
            let bounds = part.seen(searches).extent();
            // A weak part may be all that joins two stronger ones, before it and after it.
            loop {
                let is_its_source = |entry: &Entry| {
                    let other = entry.item as usize;
                    // A search has already told apart the sources within it.
                    let is_from_another_search = |own: usize| {
                        self.members(other).all(|member| parts[member].search != parts[own].search)
                    };
                    self.strongest[other] != self.strongest[rank]
                        && passes(part.seen(searches), parts[other].seen(searches))
                        && self.members(rank).all(is_from_another_search)
                };
                match tree.best(&bounds, rank as u32, Some(part.search), is_its_source) {
                    Some(found) => self.join(rank, found.item as usize),
                    None => break,
                }
            }
        }
    }

    /// Joins each part to a stronger one of which it is an alias. A tone that drifts over a channel's edge leaves both a
    /// true hit and an alias in one search, so such a group may have several parts from that.
    fn join_aliases(&mut self, searches: &[Search], parts: &[HitPart], tree: &BoxTree) {
        for rank in with_partners(searches, parts, tree, Seen::alias_shifts_hz, Seen::is_alias_of) {
            let part = parts[rank];
            let weak = part.seen(searches);
            for shift_hz in weak.alias_shifts_hz() {
                let bounds = weak.shifted_extent(shift_hz);
                let is_its_source = |entry: &Entry| {
                    let other = entry.item as usize;
                    self.strongest[other] != self.strongest[rank]
                        && weak.is_alias_of(parts[other].seen(searches), shift_hz)
                };
                if let Some(found) = tree.best(&bounds, rank as u32, Some(part.search), is_its_source) {
                    self.join(rank, found.item as usize);
                }
            }
        }
    }

    fn join(&mut self, a: usize, b: usize) {
        let stronger = self.strongest[a].min(self.strongest[b]);
        let weaker = self.strongest[a].max(self.strongest[b]);
        let joining = Vec::from_iter(self.members(weaker));
        for &member in &joining {
            self.strongest[member] = stronger;
        }
        let last = joining[joining.len() - 1];
        self.next[last] = self.next[stronger];
        self.next[stronger] = Some(weaker);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::sky::Curve;
    use crate::tones::Tone;

    /// A search of 10 s with bins of 1 Hz. Each tone is steady, and is given by its frequency and its strength.
    fn search(start_s: f64, tones: &[[f64; 2]]) -> Search {
        let hit = |&[freq_hz, strength]: &[f64; 2]| {
            let steady = Tone::along(Curve::sampled(0.0..10.0, 2, |_| freq_hz));
            let tone = Tone { cn0_hz: strength, strength, ..steady };
            Hit::of_tone(&tone, start_s)
        };
        Search { method: Method::Tones, start_s, hits: tones.iter().map(hit).collect(), ..Search::default() }
    }

    fn strongest(searches: &[Search]) -> Vec<u32> {
        strongest_parts(searches, &ranked(searches, |_| true), |_| 0)
    }

    #[test]
    fn a_tone_that_bends_between_two_searches_is_one_source() {
        assert_eq!(strongest(&[search(0.0, &[[100.0, 4.0]]), search(7.0, &[[112.0, 3.0]])]), [0, 0]);
        assert_eq!(strongest(&[search(0.0, &[[100.0, 4.0]]), search(7.0, &[[120.0, 3.0]])]), [0, 1]);
    }

    /// A search that starts this far into the scan, lasts for 100 s, and sees one tone for some of that time.
    fn search_along(start_s: f64, seen_s: Range<f64>, frequency_at: impl Fn(f64) -> f64) -> Search {
        let track = Curve::sampled(seen_s, 9, frequency_at).counted_from(start_s);
        let tone = Tone { times_s: 0.0..100.0, ..Tone::along(track) };
        Search {
            method: Method::Tones,
            start_s,
            hits: vec![Hit::of_tone(&tone, start_s)],
            ..Search::default()
        }
    }

    #[test]
    fn the_parts_of_a_bent_or_fast_tone_are_joined_by_their_tracks() {
        let bent = |time_s: f64| 0.05 * (time_s - 60.0).powi(2);
        let in_a_pipe = [search_along(0.0, 0.0..100.0, bent), search_along(75.0, 75.0..175.0, bent)];
        assert_eq!(strongest(&in_a_pipe), [0, 0]);

        let fast = |time_s: f64| bent(time_s) - 300.0 * time_s;
        let in_shards = [0.0..40.0, 40.0..70.0, 70.0..100.0].map(|seen_s| search_along(0.0, seen_s, fast));
        assert_eq!(strongest(&in_shards), [0, 0, 0]);
        let beside = search_along(0.0, 40.0..70.0, |time_s| fast(time_s) + 40.0);
        assert_eq!(strongest(&[in_shards[0].clone(), beside]), [0, 1]);
    }

    #[test]
    fn two_tones_side_by_side_keep_their_own_parts() {
        let searches =
            [search(0.0, &[[100.0, 4.0], [110.0, 2.0]]), search(7.0, &[[100.0, 1.0], [110.0, 3.0]])];
        assert_eq!(strongest(&searches), [0, 1, 1, 0]);
    }
}
