//! The searches that are compared, grouped into their scans.

use std::cmp::Ordering;
use std::collections::HashMap;

use crate::catalogue::{Ending, Failure, Hit, Search};
use crate::error::Error;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::astrometry::Velocities;

/// The searches that a [`Ranking`](crate::Ranking) compares, read from results and catalogues.
pub struct Observations {
    pub(crate) searches: Vec<Search>,
    labels: Vec<Labels>,
    /// The indices of each scan's searches.
    pub(crate) scans: Vec<Vec<u32>>,
    /// The inputs that could not be used, and those that a catalogue remembers.
    pub(crate) failures: Vec<Failure>,
    pub(crate) errors: Vec<Error>,
}

#[derive(Clone, Copy)]
struct Labels {
    scan: u32,
    place: u32,
    is_off: bool,
}

/// A search, and where it belongs among the others.
#[derive(Clone, Copy)]
pub(crate) struct SearchContext<'a> {
    pub search: &'a Search,
    /// The index of the search, and that of its scan.
    pub index: u32,
    pub scan: u32,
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
        let first_off = on.len();
        let mut searches = on;
        searches.extend(off);
        let mut scan_numbers = HashMap::new();
        let mut place_numbers = HashMap::new();
        let mut scans = Vec::<Vec<u32>>::new();
        let mut labels = Vec::new();
        for (index, search) in searches.iter().enumerate() {
            let is_off = index >= first_off;
            let scan = number(&mut scan_numbers, (is_off, search.scan.key()));
            let path = search.path.map(|path| path.map(|pointing| pointing.map(f64::to_bits)));
            let place = number(&mut place_numbers, (is_off, path, &search.scan.target));
            scans.resize_with(scan_numbers.len(), Vec::new);
            scans[scan as usize].push(index as u32);
            labels.push(Labels { scan, place, is_off });
        }
        Self { searches, labels, scans, failures: Vec::new(), errors: Vec::new() }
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
        let Labels { scan, place, is_off } = self.labels[index as usize];
        SearchContext { search: &self.searches[index as usize], index, scan, place, is_off }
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
    /// Puts scans in order of time. Those with no start come first.
    pub fn earlier_scan_first(&self, other: &Self) -> Ordering {
        let start_jd = |context: &Self| context.search.scan.start_jd.unwrap_or(f64::NEG_INFINITY);
        start_jd(self).total_cmp(&start_jd(other)).then(self.scan.cmp(&other.scan))
    }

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

    /// What its frequency at a time in its scan is multiplied by to take out the telescope's motion.
    pub fn doppler_factor(&self, time_s: f64, velocities: &mut Velocities) -> Option<f64> {
        self.context.search.doppler_factor(self.hit, time_s, velocities)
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
