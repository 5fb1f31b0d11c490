//! Ranks the groups of hits that were never seen off target, and says why each ranks where it does.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::coverage::Visit;
use super::observations::Sighting;
use super::places::Relation;
use super::rarity::Rarity;
use super::{OffTarget, Report};
use crate::band::ranges::joined;
use crate::catalogue::Method;
use crate::sky::astrometry::Velocities;

/// Noise is no likely cause of a candidate with fewer false alarms than this.
const SIGNIFICANT: f64 = 0.01;
/// A frequency is crowded if there are at least this many other hits within this reach, and this many times the average.
const CROWD: usize = 8;
const CROWD_REACH_HZ: f64 = 500.0;
const CROWD_FACTOR: f64 = 5.0;

pub(super) struct Candidate {
    /// The indices of its hits, the strongest first.
    pub hits: Vec<u32>,
    /// In how many separate scans it was seen.
    pub scans: usize,
    pub false_alarms: f64,
    /// A search off target that would have found it.
    pub off_search: Option<u32>,
    is_steady: bool,
    /// The number of other hits near it, if they are a crowd.
    crowd: Option<usize>,
}

/// What the scans say of a candidate.
pub(super) struct Evidence<'a> {
    /// The index of its strongest hit in each scan that has one, in order of time.
    pub seen: Vec<usize>,
    /// The other scans that had it in their band, in order of time.
    pub unseen: Vec<Visit<'a>>,
}

/// The frequencies of all hits.
struct Crowds {
    sorted_hz: Vec<f64>,
    /// The least number of neighbours that is a crowd.
    least: usize,
}

impl Candidate {
    /// A lower one is better.
    fn order(&self) -> impl Ord + use<> {
        let doubts = usize::from(self.is_steady)
            + usize::from(self.crowd.is_some())
            + usize::from(self.off_search.is_none());
        (
            self.scans == 1,
            self.false_alarms >= SIGNIFICANT,
            doubts,
            Reverse(self.scans),
            self.false_alarms.to_bits(),
            self.hits[0],
        )
    }

    /// The reasons for its rank, in sentences.
    pub fn why(&self, evidence: &Evidence) -> String {
        let missed = |relation| {
            evidence.unseen.iter().filter(|visit| visit.could_see && visit.relation == relation).count()
        };
        let scans = |count: usize| format!("{count} scan{}", if count == 1 { "" } else { "s" });
        let mut reasons = vec![match missed(Relation::On) {
            0 => format!("It was seen in {}.", scans(self.scans)),
            missed => {
                format!("It was seen in {}, and not in {missed} more on the same place.", scans(self.scans))
            }
        }];
        reasons.push(match (self.off_search, missed(Relation::Off)) {
            (None, _) => "No scan off target could have seen it, so it may be interference.".to_owned(),
            (Some(_), 0) => "It is absent off target.".to_owned(),
            (Some(_), missed) => format!("It is absent from {} off target.", scans(missed)),
        });
        reasons.push(match self.false_alarms {
            count if count < 1e-9 => "It is far too strong to be noise.".to_owned(),
            count if count < SIGNIFICANT => {
                format!("Noise would seldom give it: about {count:.0e} times in these searches.")
            }
            count => format!(
                "It may be noise, which would give about {count:.*} like it.",
                if count < 10.0 { 2 } else { 0 }
            ),
        });
        reasons.extend(
            self.is_steady.then(|| "Its drift agrees with zero, as that of interference does.".to_owned()),
        );
        reasons.extend(self.crowd.map(|count| {
            format!("Its frequency is crowded, with {count} other hits within {CROWD_REACH_HZ} Hz.")
        }));
        reasons.join(" ")
    }
}

impl<'a> Report<'a> {
    /// `leaders` has, for each hit, the strongest of its group.
    pub(super) fn rank_candidates(&mut self, leaders: &[u32]) {
        let mut hits = Vec::from_iter(
            (0..leaders.len() as u32).filter(|&hit| !self.strongest(hit as usize).hit.is_best),
        );
        hits.par_sort_by_key(|&hit| leaders[hit as usize]);
        let (rarity, crowds) =
            (Rarity::new(self.observations, self.options.tolerances), Crowds::new(self, &hits));
        let is_clear = |group: &&[u32]| {
            group.iter().all(|&hit| self.hits[hit as usize].off_target.is_seen() != Some(true))
        };
        let groups = hits.par_chunk_by(|&a, &b| leaders[a as usize] == leaders[b as usize]).filter(is_clear);
        let mut candidates: Vec<_> = groups.map(|group| self.candidate(group, &rarity, &crowds)).collect();
        candidates.par_sort_unstable_by_key(Candidate::order);
        for (candidate, index) in candidates.iter().zip(0..) {
            candidate.hits.iter().for_each(|&hit| self.hits[hit as usize].candidate = Some(index));
        }
        self.candidates = candidates;
    }

    fn candidate(&self, hits: &[u32], rarity: &Rarity, crowds: &Crowds) -> Candidate {
        let mut separate =
            Vec::from_iter(self.one_for_each_scan(hits).into_iter().map(|hit| self.strongest(hit)));
        separate.dedup_by(|later, earlier| is_same_recording(*earlier, *later));
        separate.sort_by(|a, b| b.hit.strength.total_cmp(&a.hit.strength));
        let (finest, hz) = (self.strongest(self.finest(hits)).hit, separate[0].hit.middle_hz());
        let is_near =
            |&&hit: &&u32| (self.strongest(hit as usize).hit.middle_hz() - hz).abs() <= CROWD_REACH_HZ;
        let off_search = |&hit: &u32| {
            if let OffTarget::Absent(search) = self.hits[hit as usize].off_target {
                Some(search)
            } else {
                None
            }
        };
        Candidate {
            hits: hits.to_vec(),
            scans: separate.len(),
            false_alarms: rarity.false_alarms(&separate),
            off_search: hits.iter().find_map(off_search),
            is_steady: finest.has_resolved_drift()
                && finest.drift_hz_per_s().abs() <= finest.drift_slack_hz_per_s(),
            crowd: Some(crowds.near(hz).saturating_sub(hits.iter().filter(is_near).count()))
                .filter(|&count| count >= crowds.least),
        }
    }

    /// The one of these hits whose drift is best known, or the strongest if none has a resolved drift.
    pub(super) fn finest(&self, hits: &[u32]) -> usize {
        let error = |index: usize| {
            let hit = self.strongest(index).hit;
            if hit.has_resolved_drift() { hit.drift_error_hz_per_s() } else { f64::INFINITY }
        };
        hits.iter()
            .map(|&hit| hit as usize)
            .min_by(|&a, &b| error(a).total_cmp(&error(b)))
            .expect("a candidate has a hit")
    }

    /// The strongest of these hits in each scan, in order of time.
    fn one_for_each_scan(&self, hits: &[u32]) -> Vec<usize> {
        let mut hits = Vec::from_iter(hits.iter().map(|&hit| hit as usize));
        hits.sort_by_key(|&hit| self.strongest(hit).look.scan_order());
        hits.dedup_by_key(|hit| self.strongest(*hit).look.scan);
        hits
    }

    pub(super) fn evidence(&self, candidate: &Candidate, velocities: &mut Velocities) -> Evidence<'a> {
        let seen = self.one_for_each_scan(&candidate.hits);
        let off_scan = candidate.off_search.map(|search| self.observations.look(search).scan);
        let mut unseen = self.coverage.visits(
            self.strongest(self.finest(&candidate.hits)),
            off_scan,
            &self.places,
            velocities,
        );
        unseen.retain(|visit| seen.iter().all(|&hit| self.strongest(hit).look.scan != visit.look.scan));
        unseen.sort_by_key(|visit| visit.look.scan_order());
        Evidence { seen, unseen }
    }
}

/// Whether two scans may hold the same samples. A workunit that `split` did not make is a scan of its own, and overlaps others.
fn is_same_recording(a: Sighting, b: Sighting) -> bool {
    let is_lone = |own: Sighting| {
        own.look.search.method != Method::Tones && own.look.search.name == own.look.facts().name
    };
    let gap_s = a.look.clock_s(0.0).zip(b.look.clock_s(0.0)).map(|(a, b)| (a - b).abs());
    gap_s.is_some_and(|gap_s| gap_s < a.look.search.duration_s)
        && (a.look.facts().name == b.look.facts().name || (is_lone(a) && is_lone(b)))
}

impl Crowds {
    fn new(report: &Report, hits: &[u32]) -> Self {
        let mut sorted_hz =
            Vec::from_iter(hits.iter().map(|&hit| report.strongest(hit as usize).hit.middle_hz()));
        sorted_hz.par_sort_unstable_by(f64::total_cmp);
        let bands = report
            .observations
            .listed()
            .flat_map(|search| &search.bands)
            .map(|band| band.low_hz..=band.high_hz);
        let searched_hz: f64 = joined(bands.collect()).iter().map(|band| band.end() - band.start()).sum();
        let average = hits.len() as f64 * 2.0 * CROWD_REACH_HZ / searched_hz;
        Self { sorted_hz, least: CROWD.max((CROWD_FACTOR * average) as usize) }
    }

    fn near(&self, hz: f64) -> usize {
        let above = self.sorted_hz.partition_point(|&other| other <= hz + CROWD_REACH_HZ);
        above.saturating_sub(self.sorted_hz.partition_point(|&other| other < hz - CROWD_REACH_HZ))
    }
}
