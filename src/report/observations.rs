//! The searches that a report is about, grouped into their scans.

use std::collections::HashMap;

use crate::catalogue::{Ending, Failure, Hit, Scan, Search};
use crate::formats::time::SECONDS_PER_DAY;

#[derive(Default)]
pub(crate) struct Observations {
    pub(super) searches: Vec<Search>,
    pub failures: Vec<Failure>,
    labels: Vec<Labels>,
    /// The indices of each scan's searches.
    pub(super) scans: Vec<Vec<u32>>,
}

#[derive(Clone, Copy)]
struct Labels {
    scan: u32,
    place: u32,
    is_off: bool,
}

/// A search, and where it belongs among the others.
#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    pub search: &'a Search,
    pub index: u32,
    pub scan: u32,
    /// Searches that share this number are surely not off each other.
    pub place: u32,
    /// The user has said that it is off target. Its hits are compared with, but not listed.
    pub is_off: bool,
}

/// A hit in its search.
#[derive(Clone, Copy)]
pub(super) struct Sighting<'a> {
    pub hit: &'a Hit,
    pub look: Look<'a>,
}

impl Observations {
    /// The `off` searches are off target from all the others, wherever they pointed.
    pub fn new(on: Vec<Search>, off: Vec<Search>, failures: Vec<Failure>) -> Self {
        let (first_off, mut searches) = (on.len(), on);
        searches.extend(off);
        let (mut scan_numbers, mut place_numbers) = (HashMap::new(), HashMap::new());
        let (mut scans, mut labels) = (Vec::<Vec<u32>>::new(), Vec::new());
        for (index, search) in searches.iter().enumerate() {
            let is_off = index >= first_off;
            let scan = number(&mut scan_numbers, (is_off, search.scan.key()));
            let path = search.path.map(|path| path.map(|pointing| pointing.map(f64::to_bits)));
            let place = number(&mut place_numbers, (is_off, path, &search.scan.target));
            scans.resize_with(scan_numbers.len(), Vec::new);
            scans[scan as usize].push(index as u32);
            labels.push(Labels { scan, place, is_off });
        }
        Self { searches, failures, labels, scans }
    }

    /// The searches whose hits are listed.
    pub fn listed(&self) -> impl Iterator<Item = &Search> {
        self.looks().filter(|look| !look.is_off).map(|look| look.search)
    }

    /// How many searches overflowed or are partial.
    pub fn cut_short(&self) -> usize {
        self.searches.iter().filter(|search| search.ending != Ending::Complete).count()
    }

    pub(super) fn look(&self, index: u32) -> Look<'_> {
        let Labels { scan, place, is_off } = self.labels[index as usize];
        Look { search: &self.searches[index as usize], index, scan, place, is_off }
    }

    pub(super) fn looks(&self) -> impl Iterator<Item = Look<'_>> {
        (0..self.searches.len() as u32).map(|index| self.look(index))
    }

    /// The first search of a scan, which tells what all of them share.
    pub(super) fn first_of(&self, scan: u32) -> Look<'_> {
        self.look(self.scans[scan as usize][0])
    }

    pub(super) fn searches_of(&self, scan: u32) -> impl Iterator<Item = &Search> + Clone {
        self.scans[scan as usize].iter().map(|&index| &self.searches[index as usize])
    }
}

/// Numbers keys in the order in which they first come.
fn number<K: Eq + std::hash::Hash>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

impl<'a> Look<'a> {
    pub fn facts(&self) -> &'a Scan {
        &self.search.scan
    }

    /// A key that puts scans in order of time.
    pub fn scan_order(&self) -> (Option<u64>, u32) {
        (self.facts().start_jd.map(f64::to_bits), self.scan)
    }

    /// Puts a time in the scan on a clock that all scans share.
    pub fn clock_s(&self, time_s: f64) -> Option<f64> {
        self.facts().start_jd.map(|start_jd| start_jd * SECONDS_PER_DAY + time_s)
    }
}

impl Sighting<'_> {
    pub fn clock_s(&self) -> Option<f64> {
        self.look.clock_s(self.hit.middle_s)
    }

    /// How long after this hit a time in some search is.
    pub fn seconds_until(&self, other: Look, time_s: f64) -> Option<f64> {
        if other.scan == self.look.scan {
            return Some(time_s - self.hit.middle_s);
        }
        Some(other.clock_s(time_s)? - self.clock_s()?)
    }
}

/// The lowest and the highest of some values.
pub(super) fn extremes(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
}
