//! Finds the scans that looked where a chain's transmitter should be, and tells whether they would have found it.

use std::sync::Arc;

use super::course::{Course, Expectation};
use super::observations::{HitInContext, Observations, SearchContext};
use super::places::{Places, Relation};
use super::track_end::MAX_CARRY_S;
use super::visibility::{chance_in, chance_over};
use crate::catalogue::Band;
use crate::catalogue::box_tree::{ANY, BoxTree, Entry, around, extremes, hull, widened};
use crate::sky::Track;
use crate::sky::astrometry::Velocities;

/// At most this many scans are looked at in one go.
const MAX_SCANS: usize = 32;
/// Of the pieces of a scan's map, this many are tried for the one that is nearest, and this many may lie along a track.
const MAX_TRIED: usize = 16;
const MAX_PIECES: usize = 256;
/// A scan *could see* a transmitter if it would more likely than not have found it.
const LIKELY: f64 = 0.5;
/// The telescope's motion changes a frequency by up to this share between two days.
const MAX_DOPPLER: f64 = 2.1e-4;

pub(crate) struct Coverage {
    observations: Arc<Observations>,
    maps: Vec<ScanMap>,
    /// The scans by frequency and time, and by frequency and declination. Each entry is of one scan.
    by_time: BoxTree,
    by_declination: BoxTree,
}

/// The maps of all the searches of one scan.
struct ScanMap {
    /// Each piece, with the index of its search.
    pieces: Vec<(Band, u32)>,
    /// The pieces by frequency and time.
    tree: BoxTree,
    span_s: [f64; 2],
}

/// A stretch of a search in whose band a transmitter should have been.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub context: SearchContext<'a>,
    pub relation: Relation,
    pub times_s: [f64; 2],
    pub expected: Expectation<'a>,
    /// The chance that it would have been found, wherever it could have been.
    pub chance: f64,
}

impl Visit<'_> {
    pub fn could_see(&self) -> bool {
        self.chance >= LIKELY
    }
}

impl ScanMap {
    fn new(observations: &Observations, scan: u32) -> Self {
        let of_search =
            |&index: &u32| observations.context(index).search.map.iter().map(move |&band| (band, index));
        let pieces = Vec::from_iter(observations.scans[scan as usize].iter().flat_map(of_search));
        let entry = |(item, (band, _)): (u32, &(Band, u32))| {
            let bounds = [[band.low_hz, band.high_hz], [band.start_s, band.end_s], [0.0; 2]];
            Entry { bounds, rank: 0, label: 0, item }
        };
        let tree = BoxTree::new((0..).zip(&pieces).map(entry).collect());
        let span_s = extremes(pieces.iter().flat_map(|(band, _)| [band.start_s, band.end_s]));
        Self { pieces, tree, span_s }
    }

    fn pieces_in(&self, hz: [f64; 2], times_s: [f64; 2], most: usize) -> impl Iterator<Item = (Band, u32)> {
        self.tree
            .some(&[hz, times_s, ANY], most, None, |_| true)
            .into_iter()
            .map(|item| self.pieces[item as usize])
    }
}

impl Coverage {
    pub fn new(observations: Arc<Observations>) -> Self {
        let maps = Vec::from_iter(
            (0..observations.scans.len() as u32).map(|scan| ScanMap::new(&observations, scan)),
        );
        let mut by_time = Vec::new();
        let mut by_declination = Vec::new();
        for (scan, map) in (0..).zip(&maps).filter(|(_, map)| !map.pieces.is_empty()) {
            let first = observations.first_of(scan);
            let hz = extremes(map.pieces.iter().flat_map(|(band, _)| [band.low_hz, band.high_hz]));
            let entry =
                |values| Entry { bounds: [hz, values, [0.0; 2]], rank: 0, label: first.place, item: scan };
            let start_s = first.clock_s(0.0).filter(|_| !first.is_off);
            by_time.push(entry(start_s.map_or(ANY, |start_s| map.span_s.map(|time_s| start_s + time_s))));
            let pointings = observations.searches_of(scan).flat_map(|search| search.path.unwrap_or_default());
            by_declination.push(entry(extremes(pointings.map(|[_, decl_degrees]| decl_degrees))));
        }
        Self {
            observations,
            maps,
            by_time: BoxTree::new(by_time),
            by_declination: BoxTree::new(by_declination),
        }
    }

    /// How many other scans had the second hit's frequency between the times of the two, and pass a test.
    pub(super) fn scans_between(
        &self,
        own: HitInContext,
        other: HitInContext,
        passes: impl Fn(u32) -> bool,
    ) -> usize {
        let [first, last] =
            [own.context.scan.min(other.context.scan), own.context.scan.max(other.context.scan)];
        if last - first <= 1 {
            return 0;
        }
        let times_s = own.clock_s().zip(other.clock_s()).map_or(ANY, |(a, b)| hull([a; 2], [b; 2]));
        let is_between = |scan: u32| first < scan && scan < last && passes(scan);
        match self
            .by_time
            .some(&[[other.hit.middle_hz(); 2], times_s, ANY], MAX_SCANS, None, is_between)
            .len()
        {
            // Counting more would be slow, so all that lie between are taken to count.
            MAX_SCANS => (last - first - 1) as usize,
            count => count,
        }
    }

    /// Some scans of other places than this one's, within this time of a chain's sightings.
    pub(super) fn scans_elsewhere(&self, course: &Course, place: u32, gap_s: f64) -> Vec<u32> {
        let times_s = course.clocks_s().map_or(ANY, |clocks_s| widened(clocks_s, gap_s));
        let hz = course.reach_hz(if gap_s <= MAX_CARRY_S { gap_s } else { 0.0 });
        self.by_time.some(&[hz, times_s, ANY], MAX_SCANS, Some(place), |_| true)
    }

    /// Up to `most` scans around a chain's time and as many of its place at any time, of those that pass a test.
    pub(super) fn scans_around(
        &self,
        course: &Course,
        most: usize,
        places: &Places,
        passes: impl Fn(u32) -> bool,
    ) -> Vec<u32> {
        let mut scans = Vec::new();
        for gap_s in [1.0, 0.25, 0.1].map(|share| share * MAX_CARRY_S) {
            let times_s = course.clocks_s().map_or(ANY, |clocks_s| widened(clocks_s, gap_s));
            scans = self.by_time.some(&[course.reach_hz(gap_s), times_s, ANY], most, None, &passes);
            if scans.len() < most {
                break;
            }
        }
        let own = course.sightings[0];
        let hz = own.hit.middle_hz();
        let declination = own.pointing().unwrap_or_default()[1];
        let half_beam = own.context.search.beam_width_degrees.unwrap_or(1.0) / 2.0;
        let near = [around(hz, MAX_DOPPLER * hz.abs()), around(declination, half_beam), ANY];
        let is_wanted = |scan: u32| {
            !scans.contains(&scan)
                && passes(scan)
                && places.relation(own, self.observations.first_of(scan)) == Relation::On
        };
        let of_its_place = self.by_declination.some(&near, most, None, is_wanted);
        scans.extend(of_its_place);
        scans
    }

    /// The visit of a scan that is nearest to a time in it, or else to the chain's sightings.
    pub(super) fn visit<'a>(
        &'a self,
        course: &Course<'a>,
        scan: u32,
        time_s: Option<f64>,
        places: &Places,
        velocities: &mut Velocities,
    ) -> Option<Visit<'a>> {
        let map = &self.maps[scan as usize];
        let first = self.observations.first_of(scan);
        let time_s = time_s.unwrap_or_else(|| course.nearest_time_s(first, map.span_s));
        let mut expect = |times_s: [f64; 2]| {
            let expected = course.expect(first, times_s);
            let is_on_another_day =
                expected.is_far && places.relation(expected.nearest, first) == Relation::On;
            is_on_another_day
                .then(|| in_the_sky(expected, first, course, velocities))
                .flatten()
                .unwrap_or(expected)
        };

        let at_first = expect([time_s; 2]);
        let hz = [at_first.line.frequency; 2];
        let own_method = at_first.nearest.context.search.method;
        let unlikeness = |(band, search): &(Band, u32)| {
            let is_other_method = self.observations.context(*search).search.method != own_method;
            (is_other_method, (band.start_s.midpoint(band.end_s) - time_s).abs(), *search)
        };
        let nearest_in = |times_s: [f64; 2]| {
            let by_likeness =
                |a: &_, b: &_| unlikeness(a).partial_cmp(&unlikeness(b)).unwrap_or(std::cmp::Ordering::Equal);
            map.pieces_in(hz, times_s, MAX_TRIED).min_by(by_likeness)
        };
        let (band, search) = nearest_in([time_s; 2]).or_else(|| nearest_in(ANY))?;

        let context = self.observations.context(search);
        let times_s = [band.start_s, band.end_s];
        let expected = expect(times_s);
        let relation = places.relation_during(expected.nearest, context, times_s);
        // Hours later, nobody knows where drifting interference is. The user vouches for a scan that is given as off target.
        let is_telling =
            !expected.is_far || relation == Relation::On || context.is_off || expected.nearest.hit.may_stay();
        let with_chance = |(band, search): (Band, u32)| {
            (band, chance_in(&expected, self.observations.context(search).search, &band))
        };
        let chance = match map.pieces_in(expected.range_hz(times_s), [expected.line.time; 2], MAX_PIECES) {
            pieces if is_telling => chance_over(&expected, times_s, pieces.map(with_chance).collect()),
            _ => 0.0,
        };
        Some(Visit { context, relation, times_s, expected, chance })
    }
}

/// On another day a source in the sky has another Doppler shift, and interference has not.
fn in_the_sky<'a>(
    expected: Expectation<'a>,
    context: SearchContext,
    course: &Course,
    velocities: &mut Velocities,
) -> Option<Expectation<'a>> {
    let own = expected.nearest;
    let at_barycentre = own.at_barycentre(own.hit.track, velocities)?;
    let time_s = expected.line.time;
    let scan = &context.search.scan;
    let shift = velocities.shift(scan.site?, scan.jd_at(time_s)?, own.pointing()?)?;
    let line = shift.at_telescope(Track::through(at_barycentre.frequency, time_s, at_barycentre.drift));
    Some(Expectation { line, room_hz: course.tolerances.barycentric_hz, ..expected })
}
