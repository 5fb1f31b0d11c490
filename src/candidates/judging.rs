//! Makes candidates of the groups of hits that were never seen off target, and gathers what speaks for and against each.

use rayon::prelude::*;

use super::candidate::{CROWD_REACH_HZ, Candidate, Evidence};
use super::observations::HitInContext;
use super::ranking::Ranking;
use super::rarity::Rarity;
use crate::band::ranges::joined;
use crate::catalogue::{Method, Search};
use crate::sky::astrometry::Velocities;

/// A frequency is crowded if there are at least this many other hits near it, and this many times the average.
const CROWD: usize = 8;
const CROWD_FACTOR: f64 = 5.0;

/// The frequencies of all hits.
struct Crowds {
    sorted_hz: Vec<f64>,
    /// The least number of neighbours that is a crowd.
    least: usize,
}

impl Ranking {
    /// `leaders` has, for each hit, the strongest of its group.
    pub(super) fn rank_candidates(&mut self, leaders: &[u32]) {
        let mut hits = Vec::from_iter(
            (0..leaders.len() as u32).filter(|&hit| !self.strongest(hit as usize).hit.is_best),
        );
        hits.par_sort_by_key(|&hit| leaders[hit as usize]);
        let rarity = Rarity::new(&self.observations, self.tolerances);
        let crowds = Crowds::new(self, &hits);
        let is_clear = |group: &&[u32]| {
            group.iter().all(|&hit| self.hits[hit as usize].off_target.is_seen() != Some(true))
        };
        let groups = hits.par_chunk_by(|&a, &b| leaders[a as usize] == leaders[b as usize]).filter(is_clear);
        let mut candidates: Vec<_> = groups.map(|group| self.candidate(group, &rarity, &crowds)).collect();
        candidates.par_sort_unstable_by(Candidate::likelier_first);
        for (candidate, index) in candidates.iter().zip(0..) {
            for &hit in &candidate.hits {
                self.hits[hit as usize].candidate = Some(index);
            }
        }
        self.candidates = candidates;
    }

    fn candidate(&self, hits: &[u32], rarity: &Rarity, crowds: &Crowds) -> Candidate {
        let mut separate =
            Vec::from_iter(self.one_for_each_scan(hits).into_iter().map(|hit| self.strongest(hit)));
        separate.dedup_by(|later, earlier| is_same_recording(*earlier, *later));
        separate.sort_by(|a, b| b.hit.strength.total_cmp(&a.hit.strength));
        let finest = self.strongest(self.finest(hits)).hit;
        let hz = separate[0].hit.middle_hz();
        let is_near =
            |&&hit: &&u32| (self.strongest(hit as usize).hit.middle_hz() - hz).abs() <= CROWD_REACH_HZ;
        let neighbours = crowds.near(hz).saturating_sub(hits.iter().filter(is_near).count());
        Candidate {
            hits: hits.to_vec(),
            scans: separate.len(),
            log10_false_alarms: rarity.log10_false_alarms(&separate),
            off_search: hits.iter().find_map(|&hit| self.hits[hit as usize].off_target.absent_from()),
            is_steady: finest.has_resolved_drift()
                && finest.track.drift.abs() <= finest.drift_slack_hz_per_s(),
            crowd: (neighbours >= crowds.least).then_some(neighbours),
        }
    }

    /// The one of these hits whose drift is best known, or the strongest if none has a resolved drift.
    pub(crate) fn finest(&self, hits: &[u32]) -> usize {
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
        hits.sort_by(|&a, &b| self.strongest(a).context.earlier_scan_first(&self.strongest(b).context));
        hits.dedup_by_key(|hit| self.strongest(*hit).context.scan);
        hits
    }

    pub(crate) fn evidence(&self, candidate: &Candidate, velocities: &mut Velocities) -> Evidence<'_> {
        let seen = self.one_for_each_scan(&candidate.hits);
        let off_scan = candidate.off_search.map(|search| self.observations.context(search).scan);
        let mut unseen = self.coverage.visits(
            self.strongest(self.finest(&candidate.hits)),
            off_scan,
            &self.places,
            velocities,
        );
        unseen.retain(|visit| seen.iter().all(|&hit| self.strongest(hit).context.scan != visit.context.scan));
        unseen.sort_by(|a, b| a.context.earlier_scan_first(&b.context));
        Evidence { seen, unseen }
    }
}

/// Whether two scans may hold the same samples. A workunit that `split` did not make is a scan of its own, and overlaps others.
fn is_same_recording(a: HitInContext, b: HitInContext) -> bool {
    let is_lone = |own: HitInContext| {
        own.context.search.method != Method::Tones && own.context.search.name == own.context.search.scan.name
    };
    let gap_s = a.context.clock_s(0.0).zip(b.context.clock_s(0.0)).map(|(a, b)| (a - b).abs());
    gap_s.is_some_and(|gap_s| gap_s < a.context.search.duration_s)
        && (a.context.search.scan.name == b.context.search.scan.name || (is_lone(a) && is_lone(b)))
}

impl Crowds {
    fn new(ranking: &Ranking, hits: &[u32]) -> Self {
        let mut sorted_hz =
            Vec::from_iter(hits.iter().map(|&hit| ranking.strongest(hit as usize).hit.middle_hz()));
        sorted_hz.par_sort_unstable_by(f64::total_cmp);
        let bands =
            ranking.observations.listed().flat_map(Search::bands).map(|band| band.low_hz..=band.high_hz);
        let searched_hz: f64 = joined(bands.collect()).iter().map(|band| band.end() - band.start()).sum();
        let average = hits.len() as f64 * 2.0 * CROWD_REACH_HZ / searched_hz;
        Self { sorted_hz, least: CROWD.max((CROWD_FACTOR * average) as usize) }
    }

    fn near(&self, hz: f64) -> usize {
        let above = self.sorted_hz.partition_point(|&other| other <= hz + CROWD_REACH_HZ);
        above.saturating_sub(self.sorted_hz.partition_point(|&other| other < hz - CROWD_REACH_HZ))
    }
}
