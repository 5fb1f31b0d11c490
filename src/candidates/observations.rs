//! The searches that are compared, grouped into their scans.

use std::collections::HashMap;

use super::scans;
use crate::catalogue::box_tree::extremes;
use crate::catalogue::marks::Mark;
use crate::catalogue::{Ending, Failure, Hit, Search};
use crate::error::Error;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::Track;
use crate::sky::astrometry::Velocities;

/// The searches that a [`Ranking`](crate::Ranking) compares, read from results and catalogues.
pub struct Observations {
    pub(crate) searches: Vec<Search>,
    labels: Vec<Labels>,
    /// The indices of each scan's searches. The scans are in order of time, and those with no start come first.
    pub(crate) scans: Vec<Vec<u32>>,
    scan_names: Vec<String>,
    pub(crate) marks: Vec<Mark>,
    /// The inputs that could not be used, and those that a catalogue remembers.
    pub(crate) failures: Vec<Failure>,
    pub(crate) errors: Vec<Error>,
}

#[derive(Clone, Copy)]
struct Labels {
    scan: u32,
    place: u32,
    is_off: bool,
    band_hz: f64,
}

/// A search, and where it belongs among the others.
#[derive(Clone, Copy)]
pub(crate) struct SearchContext<'a> {
    pub search: &'a Search,
    /// The index of the search, and that of its scan.
    pub index: u32,
    pub scan: u32,
    /// Its scan's name, with whatever it takes to tell that from others of the same name.
    pub scan_name: &'a str,
    /// The width of the band that it spans.
    pub band_hz: f64,
    /// Searches that share this number are surely not off each other.
    pub place: u32,
    /// The user has said that it is off target. Its hits are compared with, but not listed.
    pub is_off: bool,
}

/// A hit in its search.
#[derive(Clone, Copy)]
pub(crate) struct HitInContext<'a> {
    pub hit: &'a Hit,
    pub context: SearchContext<'a>,
}

impl Observations {
    /// The `off` searches are off target from all the others, wherever they pointed.
    pub(crate) fn new(on: Vec<Search>, off: Vec<Search>) -> Self {
        let labelled = |searches: Vec<Search>, is_off: bool| {
            scans::reconciled(searches).into_iter().map(move |search| (search.scan.key(), is_off, search))
        };
        let mut keyed = Vec::from_iter(labelled(on, false).chain(labelled(off, true)));
        // Nothing may depend on the order in which they came.
        keyed.sort_by(|(own_key, is_own_off, a), (other_key, is_other_off, b)| {
            let start_jd = |search: &Search| search.scan.start_jd.unwrap_or(f64::MIN);
            let by_scan = start_jd(a)
                .total_cmp(&start_jd(b))
                .then((is_own_off, own_key).cmp(&(is_other_off, other_key)));
            by_scan
                .then(a.start_s.total_cmp(&b.start_s))
                .then((&a.name, &a.key, &a.file).cmp(&(&b.name, &b.key, &b.file)))
        });

        let mut place_numbers = HashMap::new();
        let mut scans = Vec::<Vec<u32>>::new();
        let mut labels = Vec::new();
        for of_scan in keyed.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)) {
            let scan = scans.len() as u32;
            scans.push(Vec::from_iter((labels.len() as u32..).take(of_scan.len())));
            for &(_, is_off, ref search) in of_scan {
                let path = search.path.map(|path| path.map(|pointing| pointing.map(f64::to_bits)));
                let place = number(&mut place_numbers, (is_off, path, &search.scan.target));
                let [low_hz, high_hz] =
                    extremes(search.map.iter().flat_map(|band| [band.low_hz, band.high_hz]));
                labels.push(Labels { scan, place, is_off, band_hz: (high_hz - low_hz).max(0.0) });
            }
        }
        let searches = Vec::from_iter(keyed.into_iter().map(|(.., search)| search));
        let scan_names = scans::names(&Vec::from_iter(scans.iter().map(|own| &searches[own[0] as usize])));
        Self {
            searches,
            labels,
            scans,
            scan_names,
            marks: Vec::new(),
            failures: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Why each input that could not be used was left out.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// The searches whose hits are listed.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &Search> {
        self.contexts().filter(|context| !context.is_off).map(|context| context.search)
    }

    /// How many searches overflowed or are partial.
    pub(crate) fn cut_short(&self) -> usize {
        self.searches.iter().filter(|search| search.ending != Ending::Complete).count()
    }

    pub(crate) fn context(&self, index: u32) -> SearchContext<'_> {
        let Labels { scan, place, is_off, band_hz } = self.labels[index as usize];
        let scan_name = &self.scan_names[scan as usize];
        SearchContext {
            search: &self.searches[index as usize],
            index,
            scan,
            scan_name,
            band_hz,
            place,
            is_off,
        }
    }

    pub(crate) fn contexts(&self) -> impl Iterator<Item = SearchContext<'_>> {
        (0..self.searches.len() as u32).map(|index| self.context(index))
    }

    /// The first search of a scan, which tells what all of them share.
    pub(crate) fn first_of(&self, scan: u32) -> SearchContext<'_> {
        self.context(self.scans[scan as usize][0])
    }

    pub(crate) fn searches_of(&self, scan: u32) -> impl Iterator<Item = &Search> + Clone {
        self.scans[scan as usize].iter().map(|&index| &self.searches[index as usize])
    }
}

/// Numbers keys in the order in which they first come.
fn number<K: Eq + std::hash::Hash>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

impl SearchContext<'_> {
    /// Puts a time in the scan on a clock that all scans share.
    pub fn clock_s(&self, time_s: f64) -> Option<f64> {
        self.search.scan.start_jd.map(|start_jd| start_jd * SECONDS_PER_DAY + time_s)
    }
}

impl HitInContext<'_> {
    /// Where the antenna pointed when it was seen, if that is known.
    pub fn pointing(&self) -> Option<[f64; 2]> {
        self.context.search.pointing_of(self.hit)
    }

    /// A line of its own as it would be seen at the solar system's barycentre. That needs its site, time and pointing.
    pub fn at_barycentre(&self, line: Track, velocities: &mut Velocities) -> Option<Track> {
        let scan = &self.context.search.scan;
        Some(velocities.shift(scan.site?, scan.jd_at(line.time)?, self.pointing()?)?.at_barycentre(line))
    }

    pub fn clock_s(&self) -> Option<f64> {
        self.context.clock_s(self.hit.middle_s())
    }

    /// How long after this hit a time in some search is.
    pub fn seconds_until(&self, other: SearchContext, time_s: f64) -> Option<f64> {
        if other.scan == self.context.scan {
            return Some(time_s - self.hit.middle_s());
        }
        Some(other.clock_s(time_s)? - self.clock_s()?)
    }
}
