//! Makes one hit of a source that several searches of a scan saw: in overlapping stretches of time, in neighbouring
//! subbands, or in both polarisations. What each search saw is a *part*, and the strongest part stands for the whole.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::box_tree::{Bounds, BoxTree, Entry, around, widened};
use super::hit::{Hit, HitKind};
use super::search::{Method, Search};
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::same_source::{self, SAME_RESOLUTION};

/// Two workunits are neighbours if their bases are within this many of their widths.
pub(super) const NEIGHBOURS_WIDTHS: f64 = 1.5;
/// Tones and echoes are compared whatever their bins, so they have this place among the logs of the others' bin widths.
const UNBINNED_CLASS: f64 = -100.0;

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
        bounds: reach(part.hit(searches), part.search(searches)),
        rank,
        label: part.search,
        item: rank,
    };
    let tree = BoxTree::new((0..).zip(parts).map(entry).collect());
    let mut groups = Groups::of_one_each(parts.len());
    // A tone is allowed to bend so far that it may reach a neighbour's parts. So those that are close are joined first.
    if parts.iter().any(|part| part.hit(searches).tone().is_some()) {
        groups.join_all(searches, parts, &tree, |strong, weak| {
            is_close(strong.hit(searches), weak.hit(searches))
        });
    }
    groups.join_all(searches, parts, &tree, |strong, weak| is_view_of(searches, strong, weak));
    groups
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
    fn join_all(
        &mut self,
        searches: &[Search],
        parts: &[HitPart],
        tree: &BoxTree,
        passes: impl Fn(HitPart, HitPart) -> bool,
    ) {
        for (rank, &part) in parts.iter().enumerate() {
            let bounds = extent(part.hit(searches));
            // A weak part may be all that joins two stronger ones, before it and after it.
            loop {
                let is_its_source = |entry: &Entry| {
                    let other = entry.item as usize;
                    // A search has already told apart the sources within it.
                    let is_from_another_search = |own: usize| {
                        self.members(other).all(|member| parts[member].search != parts[own].search)
                    };
                    self.strongest[other] != self.strongest[rank]
                        && passes(parts[other], part)
                        && self.members(rank).all(is_from_another_search)
                };
                match tree.best(&bounds, rank as u32, Some(part.search), is_its_source) {
                    Some(found) => self.join(rank, found.item as usize),
                    None => break,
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

/// The frequencies and times at which a hit was seen, and its class.
fn extent(hit: &Hit) -> Bounds {
    let times_s = hit.found_s();
    let beside_hz = hit.line().map_or(2.0 * hit.bin_hz, |line| line.longest_reach_hz());
    [widened(hit.track.swept(times_s), beside_hz), times_s, [class(hit); 2]]
}

/// Where the weaker parts of its source can lie.
fn reach(hit: &Hit, search: &Search) -> Bounds {
    let Some([_, rate_hz]) = search.subband_hz else { return extent(hit) };
    let times_s = around(search.start_s + search.duration_s / 2.0, 1.5 * search.duration_s);
    // This covers the sidelobes and the wander that a footprint allows for.
    let beside_hz = hit.bin_hz * SAME_RESOLUTION.sqrt() * (2.0 + hit.strength.sqrt()) + 2.0;
    let frequencies_hz = match hit.kind() {
        HitKind::Autocorr => around(hit.middle_hz(), NEIGHBOURS_WIDTHS * rate_hz),
        _ => widened(hit.track.swept(times_s), beside_hz),
    };
    [frequencies_hz, times_s, around(class(hit), SAME_RESOLUTION.log2() + 0.5)]
}

fn class(hit: &Hit) -> f64 {
    match hit.kind() {
        HitKind::Tone | HitKind::Autocorr => UNBINNED_CLASS,
        _ => hit.bin_hz.log2(),
    }
}

/// Whether the weak part is another view of the strong one's source.
fn is_view_of(searches: &[Search], strong: HitPart, weak: HitPart) -> bool {
    let own = strong.search(searches);
    let other = weak.search(searches);
    let strong = strong.hit(searches);
    let weak = weak.hit(searches);
    let Some(([own_hz, rate_hz], [other_hz, _])) = own.subband_hz.zip(other.subband_hz) else {
        return strong.line().zip(weak.line()).is_some_and(|(strong, weak)| strong.is_same_tone(&weak));
    };
    let is_neighbour = own.name != other.name && (own_hz - other_hz).abs() <= NEIGHBOURS_WIDTHS * rate_hz;
    if !is_neighbour {
        return false;
    }
    if let Some((own_s, other_s)) = strong.delay_s().zip(weak.delay_s()) {
        return same_source::is_same_delay(own_s, other_s);
    }
    let spike_thresh = own.limits.faintest_cn0_hz / own.limits.bin_hz;
    let footprints = footprint(strong).zip(footprint(weak));
    footprints.is_some_and(|(strong, weak)| same_source::in_neighbours(&strong, &weak, spike_thresh))
}

/// Whether two hits are the same tone, and are as close as two fits to one stretch of time would be.
fn is_close(a: &Hit, b: &Hit) -> bool {
    let Some((a, b)) = a.line().zip(b.line()) else { return false };
    let time_s = a.common_time_s(&b);
    let apart_hz = (a.track.at(time_s) - b.track.at(time_s)).abs();
    apart_hz <= a.reach_hz() + b.reach_hz() && a.is_same_tone(&b)
}

/// Its track is counted from 0 Hz and the scan's start.
fn footprint(hit: &Hit) -> Option<Footprint> {
    let track = Trace {
        offset_hz: hit.track.at(0.0),
        drift_hz_per_s: hit.track.drift,
        span_s: hit.measured_s(),
        spectrum_s: hit.bin_hz.recip(),
    };
    hit.signal().map(|signal| Footprint { kind: signal.kind(), strength: hit.strength, track })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tones::Tone;

    /// A search of 10 s with bins of 1 Hz. Each tone is steady, and is given by its frequency and its strength.
    fn search(start_s: f64, tones: &[[f64; 2]]) -> Search {
        let hit = |&[freq_hz, strength]: &[f64; 2]| {
            let tone = Tone {
                freq_hz,
                time_jd: None,
                chirp_hz_per_s: 0.0,
                width_hz: 1.0,
                cn0_hz: strength,
                false_alarms: 0.0,
                duty: 1.0,
                times_s: 0.0..10.0,
                is_injected: false,
                measured_s: 0.0..10.0,
                bin_hz: 1.0,
                strength,
            };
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

    #[test]
    fn two_tones_side_by_side_keep_their_own_parts() {
        let searches =
            [search(0.0, &[[100.0, 4.0], [110.0, 2.0]]), search(7.0, &[[100.0, 1.0], [110.0, 3.0]])];
        assert_eq!(strongest(&searches), [0, 1, 1, 0]);
    }
}
