//! Makes one hit of a source that several searches of a scan saw: in overlapping stretches of time, in neighbouring
//! subbands, or in both polarisations. What each search saw is a *part*, and the strongest part stands for the whole.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::box_tree::{Bounds, BoxTree, Entry, around};
use super::hit::{Hit, HitKind};
use super::search::{Method, Search};
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::same_source::{self, SAME_RESOLUTION};

/// Two workunits are neighbours if their bases are within this many of their widths.
pub(super) const NEIGHBOURS_WIDTHS: f64 = 1.5;
/// Two tones are one if they are within this many bins of each other, beside their widths.
const SAME_TONE_BINS: f64 = 6.0;

#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub hit: &'a Hit,
    /// The index of its search, and its own among that one's hits.
    pub search: u32,
    pub index: u32,
    /// A copy of the hit's, which makes sorting quicker.
    strength: f64,
}

/// The chosen hits of these searches, the strongest first.
pub(crate) fn ranked(searches: &[Search], is_chosen: impl Fn(&Hit) -> bool) -> Vec<Part<'_>> {
    let all = searches.iter().zip(0..).flat_map(|(own, search)| {
        own.hits.iter().zip(0..).map(move |(hit, index)| Part { hit, search, index, strength: hit.strength })
    });
    let mut parts = Vec::from_iter(all.filter(|part| is_chosen(part.hit)));
    parts.par_sort_by(|a, b| b.strength.total_cmp(&a.strength));
    parts
}

/// For each ranked part, the index of its source's strongest. `scan_of` numbers the scan of a search.
pub(crate) fn wholes(searches: &[Search], ranked: &[Part], scan_of: impl Fn(u32) -> u32) -> Vec<u32> {
    // Version 8's own results list a source many times, and are left as they are.
    let mut by_scan = BTreeMap::<_, Vec<u32>>::new();
    for (part, index) in ranked.iter().zip(0..).filter(|(part, _)| !part.hit.is_best) {
        let method = searches[part.search as usize].method;
        if method != Method::V8 {
            by_scan.entry((scan_of(part.search), method)).or_default().push(index);
        }
    }
    let link = |(_, indices): (_, Vec<u32>)| {
        let parts = Vec::from_iter(indices.iter().map(|&index| ranked[index as usize]));
        Vec::from_iter(
            indices.iter().zip(in_one_scan(searches, &parts)).map(|(&index, whole)| (index, indices[whole])),
        )
    };
    let mut wholes = Vec::from_iter(0..ranked.len() as u32);
    for (index, whole) in by_scan.into_par_iter().map(link).collect::<Vec<_>>().into_iter().flatten() {
        wholes[index as usize] = whole;
    }
    wholes
}

fn in_one_scan(searches: &[Search], parts: &[Part]) -> Vec<usize> {
    let search = |part: &Part| &searches[part.search as usize];
    let entry = |(part, rank): (&Part, u32)| Entry {
        bounds: reach(part.hit, search(part)),
        rank,
        label: part.search,
        item: rank,
    };
    let tree = BoxTree::new(parts.iter().zip(0..).map(entry).collect());
    // `next` links the parts of each source into a list, which starts at the strongest.
    let (mut wholes, mut next) = (Vec::from_iter(0..parts.len()), vec![None::<usize>; parts.len()]);
    for (rank, part) in parts.iter().enumerate() {
        // A weak part may be all that joins two stronger ones, before it and after it.
        loop {
            let members = |part: usize| std::iter::successors(Some(wholes[part]), |&member| next[member]);
            let is_its_source = |entry: &Entry| {
                let (index, other) = (entry.item as usize, &parts[entry.item as usize]);
                // A search has already told apart the sources within it.
                let is_new =
                    |own: usize| members(index).all(|member| parts[member].search != parts[own].search);
                wholes[index] != wholes[rank]
                    && is_view_of([(other.hit, search(other)), (part.hit, search(part))])
                    && members(rank).all(is_new)
            };
            let Some(found) = tree.best(&extent(part.hit), rank as u32, Some(part.search), is_its_source)
            else {
                break;
            };
            let both = [wholes[rank], wholes[found.item as usize]];
            let (whole, joining) = (both[0].min(both[1]), Vec::from_iter(members(both[0].max(both[1]))));
            joining.iter().for_each(|&member| wholes[member] = whole);
            next[joining[joining.len() - 1]] = next[whole].replace(joining[0]);
        }
    }
    wholes
}

/// The frequencies and times at which a hit was seen, and its class.
fn extent(hit: &Hit) -> Bounds {
    let times_s = hit.tone().map_or(around(hit.middle_s, hit.duration_s / 2.0), |tone| tone.times_s);
    [swept(hit, times_s, hit.bin_hz + hit.width_hz()), times_s, [class(hit); 2]]
}

/// Where the weaker parts of its source can lie.
fn reach(hit: &Hit, search: &Search) -> Bounds {
    let Some([_, rate_hz]) = search.subband_hz else {
        let [_, times_s, _] = extent(hit);
        return [swept(hit, times_s, SAME_TONE_BINS * hit.bin_hz + hit.width_hz()), times_s, [class(hit); 2]];
    };
    let times_s = around(search.start_s + search.duration_s / 2.0, 1.5 * search.duration_s);
    // This covers the sidelobes and the wander that a footprint allows for.
    let beside_hz = hit.bin_hz * SAME_RESOLUTION.sqrt() * (2.0 + hit.strength.sqrt()) + 2.0;
    let frequencies_hz = match hit.kind() {
        HitKind::Autocorr => around(hit.middle_hz(), NEIGHBOURS_WIDTHS * rate_hz),
        _ => swept(hit, times_s, beside_hz),
    };
    [frequencies_hz, times_s, around(class(hit), SAME_RESOLUTION.log2() + 0.5)]
}

fn swept(hit: &Hit, times_s: [f64; 2], beside_hz: f64) -> [f64; 2] {
    let [first, last] = times_s.map(|time_s| hit.hz_at(time_s));
    [first.min(last) - beside_hz, first.max(last) + beside_hz]
}

fn class(hit: &Hit) -> f64 {
    match hit.kind() {
        HitKind::Tone | HitKind::Autocorr => -100.0,
        _ => hit.bin_hz.log2(),
    }
}

/// Whether the second hit is a weaker view of the first one's source.
fn is_view_of([(strong, own), (weak, other)]: [(&Hit, &Search); 2]) -> bool {
    let (Some([own_hz, rate_hz]), Some([other_hz, _])) = (own.subband_hz, other.subband_hz) else {
        return is_same_tone(strong, weak);
    };
    let is_neighbour = own.name != other.name && (own_hz - other_hz).abs() <= NEIGHBOURS_WIDTHS * rate_hz;
    let spike_thresh = || own.limits.faintest_cn0_hz / own.limits.bin_hz;
    match (footprint(strong), footprint(weak), strong.delay_s().zip(weak.delay_s())) {
        (_, _, Some((own_s, other_s))) => is_neighbour && same_source::is_same_delay(own_s, other_s),
        (Some(strong), Some(weak), _) => {
            is_neighbour && same_source::in_neighbours(&strong, &weak, spike_thresh())
        }
        _ => false,
    }
}

/// Whether two lines are together in the middle of their common time, and hardly part within it.
fn is_same_tone(a: &Hit, b: &Hit) -> bool {
    let Some((own, other)) = a.tone().zip(b.tone()) else { return false };
    let [start_s, end_s] = [own.times_s[0].max(other.times_s[0]), own.times_s[1].min(other.times_s[1])];
    let reach_hz = SAME_TONE_BINS * a.bin_hz.min(b.bin_hz) + own.width_hz + other.width_hz;
    let parting_hz = (own.chirp_hz_per_s - other.chirp_hz_per_s) * a.duration_s.min(b.duration_s);
    let middle_s = start_s.midpoint(end_s);
    (a.hz_at(middle_s) - b.hz_at(middle_s)).abs() <= reach_hz && parting_hz.abs() <= 2.0 * reach_hz
}

/// Its track is counted from 0 Hz and the scan's start.
fn footprint(hit: &Hit) -> Option<Footprint> {
    let track = Trace {
        offset_hz: hit.hz_at(0.0),
        drift_hz_per_s: hit.drift_hz_per_s(),
        span_s: around(hit.middle_s, hit.duration_s / 2.0),
        spectrum_s: hit.bin_hz.recip(),
    };
    hit.signal().map(|signal| Footprint { kind: signal.kind(), strength: hit.strength, track })
}
