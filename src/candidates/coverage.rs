//! Finds the searches that looked where a hit's source should be, and tells whether they could have seen it.

use std::sync::Arc;

use super::matching::MAX_CARRY_S;
use super::observations::{HitInContext, Observations, SearchContext};
use super::places::{Places, Relation};
use crate::catalogue::box_tree::{ANY, BoxTree, Entry, around, extremes};
use crate::catalogue::{Band, Ending, HitKind, Method, Search};
use crate::sky::astrometry::Velocities;

/// A search is as deep as another if its limit is within this factor of that one's.
const SAME_DEPTH: f64 = 1.25;
/// A candidate is looked for in at most this many scans of its own hour, and as many of its place at other times.
const MAX_SCANS: usize = 32;
/// Off target, the searches within this time are tried first.
const NEAR_S: f64 = 400.0;
/// The telescope's motion changes a frequency by up to this share between two days.
const MAX_DOPPLER: f64 = 2.1e-4;

pub(crate) struct Coverage {
    observations: Arc<Observations>,
    bands: Vec<SearchedBand>,
    /// The bands by frequency, and by scan or time.
    bands_by_scan: BoxTree,
    bands_by_time: BoxTree,
    /// The scans by frequency and time, and by frequency and declination. Each entry is of one scan.
    by_time: BoxTree,
    by_declination: BoxTree,
    /// The time that each scan's bands cover.
    spans_s: Vec<[f64; 2]>,
}

/// A band, with the index of its search.
#[derive(Clone, Copy)]
struct SearchedBand {
    search: u32,
    band: Band,
}

/// A search in whose band a hit's source should have been.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub context: SearchContext<'a>,
    pub relation: Relation,
    /// The frequency at which it is expected at a time in that scan.
    pub hz: f64,
    pub time_s: f64,
    pub could_see: bool,
}

impl Coverage {
    pub fn new(observations: Arc<Observations>) -> Self {
        let mut bands = Vec::new();
        for context in observations.contexts() {
            bands.extend(context.search.bands().map(|&band| SearchedBand { search: context.index, band }));
        }
        let bands_by_scan = band_tree(&observations, &bands, |context, _| around(context.scan.into(), 0.25));
        let bands_by_time = band_tree(&observations, &bands, |context, band| {
            let start_s = context.clock_s(0.0).filter(|_| !context.is_off);
            start_s.map_or(ANY, |start_s| [start_s + band.start_s, start_s + band.end_s])
        });
        let mut by_time = Vec::new();
        let mut by_declination = Vec::new();
        let mut spans_s = Vec::new();
        for scan in 0..observations.scans.len() as u32 {
            let searches = observations.searches_of(scan);
            let first = observations.first_of(scan);
            let own_bands = searches.clone().flat_map(Search::bands);
            let hz = extremes(own_bands.clone().flat_map(|band| [band.low_hz, band.high_hz]));
            let span_s = extremes(own_bands.flat_map(|band| [band.start_s, band.end_s]));
            let entry =
                |values: [f64; 2]| Entry { bounds: [hz, values, [0.0; 2]], rank: 0, label: 0, item: scan };
            if hz[0] < hz[1] {
                by_time.push(entry(span_s.map(|time_s| first.clock_s(time_s).unwrap_or(0.0))));
                by_declination.push(entry(extremes(
                    searches.flat_map(|search| search.path.unwrap_or_default()).map(|[_, decl]| decl),
                )));
            }
            spans_s.push(span_s);
        }
        Self {
            observations,
            bands,
            bands_by_scan,
            bands_by_time,
            by_time: BoxTree::new(by_time),
            by_declination: BoxTree::new(by_declination),
            spans_s,
        }
    }

    /// A search off target that would have found this hit's source.
    pub fn off_search(&self, own: HitInContext, places: &Places) -> Option<u32> {
        let would_see = |entry: &Entry| {
            let visit = self.visit(own, entry.item, 1.0, places);
            visit.is_some_and(|visit| visit.could_see && visit.relation == Relation::Off)
        };
        let times_s =
            own.clock_s().filter(|_| !own.hit.may_stay()).map_or(ANY, |clock_s| around(clock_s, MAX_CARRY_S));
        // The next scan usually settles it, and a fast track has not gone far by then.
        let near_s = own.clock_s().map_or(ANY, |clock_s| around(clock_s, NEAR_S));
        let near_hz = extremes([-NEAR_S, NEAR_S].map(|gap_s| expected_hz(own, gap_s)));
        let search = |bounds| self.bands_by_time.best(&bounds, 1, Some(own.context.place), would_see);
        let found = search([near_hz, near_s, ANY]).or_else(|| search([reach_hz(own), times_s, ANY]));
        found.map(|entry| self.bands[entry.item as usize].search)
    }

    /// The best visit of each scan around this hit's time, of each scan on its place, and of one more scan.
    pub fn visits(
        &self,
        own: HitInContext,
        more: Option<u32>,
        places: &Places,
        velocities: &mut Velocities,
    ) -> Vec<Visit<'_>> {
        let mut scans = Vec::new();
        for reach_s in [1.0, 0.25, 0.05].map(|share| share * MAX_CARRY_S) {
            let times_s = around(own.clock_s().unwrap_or(0.0), reach_s);
            scans = self.by_time.some(&[reach_hz(own), times_s, ANY], MAX_SCANS, |_| true);
            if scans.len() < MAX_SCANS {
                break;
            }
        }
        let hz = own.hit.middle_hz();
        let declination = own.pointing().unwrap_or_default()[1];
        let near = [
            around(hz, MAX_DOPPLER * hz.abs()),
            around(declination, own.context.search.beam_width_degrees.unwrap_or(1.0) / 2.0),
            ANY,
        ];
        let is_on = |scan: u32| places.relation(own, self.observations.first_of(scan)) == Relation::On;
        scans
            .extend(self.by_declination.some(&near, MAX_SCANS, |scan| !scans.contains(&scan) && is_on(scan)));
        if let Some(scan) = more
            && !scans.contains(&scan)
        {
            scans.push(scan);
        }
        scans.into_iter().filter_map(|scan| self.visit_in(own, scan, places, velocities)).collect()
    }

    fn visit_in(
        &self,
        own: HitInContext,
        scan: u32,
        places: &Places,
        velocities: &mut Velocities,
    ) -> Option<Visit<'_>> {
        let first = self.observations.first_of(scan);
        let span_s = self.spans_s[scan as usize];
        let is_far = span_s
            .iter()
            .all(|&time_s| own.seconds_until(first, time_s).is_some_and(|gap_s| gap_s.abs() > MAX_CARRY_S));
        // On another day a source in the sky has another Doppler shift, and interference has not.
        let mut doppler = || {
            let time_jd = first.search.scan.jd_at(span_s[0].midpoint(span_s[1]))?;
            let then = velocities.doppler_factor(first.search.scan.site?, time_jd, own.pointing()?)?;
            Some(own.doppler_factor(own.hit.middle_s(), velocities)? / then)
        };
        let shift = if is_far && places.relation(own, first) == Relation::On {
            doppler().unwrap_or(1.0)
        } else {
            1.0
        };
        let gaps_s =
            span_s.map(|time_s| own.seconds_until(first, time_s).filter(|gap_s| gap_s.abs() <= MAX_CARRY_S));
        let hz = match gaps_s {
            _ if is_far && span_s[1] - span_s[0] < MAX_CARRY_S => [own.hit.middle_hz(); 2],
            [Some(first_s), Some(last_s)] => extremes([first_s, last_s].map(|gap_s| expected_hz(own, gap_s))),
            _ => reach_hz(own),
        };
        let bands =
            self.bands_by_scan.some(&[hz.map(|hz| hz * shift), [scan.into(); 2], ANY], usize::MAX, |_| true);
        // Of equals, the one that is most like the hit's own search.
        let is_other_method = |visit: &Visit| visit.context.search.method != own.context.search.method;
        let gap_s = |visit: &Visit| (visit.time_s - own.hit.middle_s()).abs();
        let better_first = |a: &Visit, b: &Visit| {
            b.could_see
                .cmp(&a.could_see)
                .then(is_other_method(a).cmp(&is_other_method(b)))
                .then(gap_s(a).total_cmp(&gap_s(b)))
                .then(a.context.index.cmp(&b.context.index))
        };
        bands.into_iter().filter_map(|band| self.visit(own, band, shift, places)).min_by(better_first)
    }

    /// `None` unless the source is in this band half way through its time. `shift` multiplies the source's frequency.
    fn visit(&self, own: HitInContext, band: u32, shift: f64, places: &Places) -> Option<Visit<'_>> {
        let SearchedBand { search, band } = self.bands[band as usize];
        let context = self.observations.context(search);
        let time_s = band.start_s.midpoint(band.end_s);
        let hz = expected_hz(own, own.seconds_until(context, time_s).unwrap_or(0.0)) * shift;
        let visit = || {
            let relation = places.relation(own, context);
            // Hours later, nobody knows where drifting interference is.
            let is_telling =
                relation == Relation::On || own.hit.may_stay() || own.is_contemporary(context, time_s);
            Visit { context, relation, hz, time_s, could_see: is_telling && could_see(own, context, band) }
        };
        (band.low_hz..=band.high_hz).contains(&hz).then(visit)
    }
}

/// A tree of bands by their frequencies, and by the values that `second_axis` gives each.
fn band_tree(
    observations: &Observations,
    bands: &[SearchedBand],
    second_axis: impl Fn(SearchContext, Band) -> [f64; 2],
) -> BoxTree {
    let entry = |(item, &SearchedBand { search, band }): (u32, &SearchedBand)| {
        let context = observations.context(search);
        let bounds = [[band.low_hz, band.high_hz], second_axis(context, band), [0.0; 2]];
        Entry { bounds, rank: 0, label: context.place, item }
    };
    BoxTree::new((0..).zip(bands).map(entry).collect())
}

/// Where a hit's source should be this much later, as far as its drift tells.
fn expected_hz(HitInContext { hit, .. }: HitInContext, gap_s: f64) -> f64 {
    let is_carried = hit.has_resolved_drift() && gap_s.abs() <= MAX_CARRY_S;
    hit.track.at(hit.middle_s() + if is_carried { gap_s } else { 0.0 })
}

/// The frequencies to which a hit can be carried.
fn reach_hz(HitInContext { hit, .. }: HitInContext) -> [f64; 2] {
    around(hit.middle_hz(), if hit.has_resolved_drift() { hit.track.drift.abs() * MAX_CARRY_S } else { 0.0 })
}

/// Whether a search would have listed such a hit in this band of its map.
fn could_see(
    HitInContext { hit, context }: HitInContext,
    SearchContext { search: other, .. }: SearchContext,
    band: Band,
) -> bool {
    let Some(faintest_cn0_hz) = band.faintest_cn0_hz else { return false };
    let own = context.search;
    let limits = &other.limits;
    let kind = hit.kind();
    // A tone search's bands are only those that it finished.
    let is_whole = other.ending == Ending::Complete || other.method == Method::Tones;
    let has_polarisations = other.polarisations.is_empty()
        || own.polarisations.iter().all(|own| other.polarisations.contains(own));
    let drift = hit.track.drift.abs();
    let error = hit.drift_error_hz_per_s();
    let fastest = if hit.bin_hz > 3.0 * limits.bin_hz {
        limits.max_coarse_drift_hz_per_s
    } else {
        limits.max_drift_hz_per_s
    };
    let has_drift = drift - error <= fastest && drift + error >= limits.min_drift_hz_per_s;
    let thresholds = limits.thresholds.get(&kind).zip(own.limits.thresholds.get(&kind));
    // A tone search's threshold is a number of false alarms, and is part of its faintest tone.
    let is_as_deep = thresholds
        .is_some_and(|(other, own)| kind == HitKind::Tone || *other <= SAME_DEPTH * own)
        && faintest_cn0_hz <= SAME_DEPTH * own.limits.faintest_cn0_hz;
    let spike = hit.signal().filter(|_| kind == HitKind::Spike);
    let cn0_hz = hit.tone().map(|tone| tone.cn0_hz).or(spike.map(|spike| spike.peak_power * hit.bin_hz));
    let needed_cn0_hz = SAME_DEPTH * faintest_cn0_hz * (hit.width_hz() / limits.bin_hz).max(1.0);
    is_whole
        && has_polarisations
        && has_drift
        && (is_as_deep || cn0_hz.is_some_and(|cn0_hz| cn0_hz >= needed_cn0_hz))
}
