//! Finds the hits that observers' marks are on, even if their scans have been searched again since.

use std::collections::HashMap;

use super::ranking::Ranking;
use crate::catalogue::Hit;
use crate::catalogue::marks::{Mark, MarkedHit};

/// A mark is on the nearest hit whose track is within this many of its widths.
const SAME_WIDTHS: f64 = 4.0;

/// The index of the latest mark on each hit and on each candidate that has any.
#[derive(Default)]
pub(super) struct Marked {
    hits: HashMap<u32, usize>,
    candidates: HashMap<u32, usize>,
}

impl Marked {
    pub fn new(ranking: &Ranking) -> Self {
        let marks = &ranking.observations.marks;
        let mut by_identity = HashMap::<&str, Vec<usize>>::new();
        for (index, mark) in marks.iter().enumerate() {
            by_identity.entry(&mark.hit.scan).or_default().push(index);
        }
        let of_scan =
            |scan: u32| by_identity.get(ranking.observations.first_of(scan).search.scan.identity().as_str());
        let by_scan = Vec::from_iter((0..ranking.observations.scans.len() as u32).map(of_scan));

        let mut nearest: Vec<Option<(f64, u32)>> = vec![None; marks.len()];
        for hit in 0..ranking.listed {
            let own = ranking.strongest(hit);
            for &mark in by_scan[own.context.scan as usize].into_iter().flatten() {
                if let Some(distance) = distance(&marks[mark].hit, own.hit)
                    && nearest[mark].is_none_or(|(least, _)| distance < least)
                {
                    nearest[mark] = Some((distance, hit as u32));
                }
            }
        }

        let mut earliest_first = Vec::from_iter(0..marks.len());
        earliest_first.sort_by_key(|&mark| &marks[mark].marked_utc);
        let mut marked = Self::default();
        for mark in earliest_first {
            let Some((_, hit)) = nearest[mark] else { continue };
            marked.hits.insert(hit, mark);
            marked.candidates.extend(ranking.hits[hit as usize].candidate.map(|candidate| (candidate, mark)));
        }
        let lost = nearest.iter().filter(|hit| hit.is_none()).count();
        if lost > 0 {
            log::warn!("marks whose hits are not among these searches: {lost}");
        }
        marked
    }
}

/// How far a hit is from a mark, in its own widths and durations. It is `None` if that is too far.
fn distance(marked: &MarkedHit, hit: &Hit) -> Option<f64> {
    let widths = (hit.hz_at(marked.time_s) - marked.freq_hz).abs() / hit.width_hz();
    let durations = (hit.middle_s() - marked.time_s).abs() / hit.duration_s;
    (hit.kind() == marked.kind && widths <= SAME_WIDTHS).then_some(widths + durations)
}

impl Ranking {
    pub(crate) fn mark_of_candidate(&self, candidate: usize) -> Option<&Mark> {
        self.marked.candidates.get(&(candidate as u32)).map(|&mark| &self.observations.marks[mark])
    }

    /// That of its candidate, or else its own. A hit keeps its mark when more data show it to be interference.
    pub(crate) fn mark_of_hit(&self, hit: usize) -> Option<&Mark> {
        match self.hits[hit].candidate {
            Some(candidate) => self.mark_of_candidate(candidate as usize),
            None => self.marked.hits.get(&(hit as u32)).map(|&mark| &self.observations.marks[mark]),
        }
    }
}
