//! Makes candidates of the chains that were never seen off target, and gathers what speaks for and against each.

use rayon::prelude::*;

use super::candidate::{CROWD_REACH_HZ, Candidate};
use super::chains::Chains;
use super::coverage::Visit;
use super::observations::HitInContext;
use super::ranking::Ranking;
use super::rarity::Rarity;
use super::verdict::Verdict;
use crate::band::ranges::joined;
use crate::catalogue::{Method, Search};
use crate::sky::astrometry::Velocities;

/// A frequency is crowded if there are at least this many other chains near it, and this many times the average.
const CROWD: usize = 8;
const CROWD_FACTOR: f64 = 5.0;
/// A candidate is looked for in this many scans of its hour, and as many of its place. Those that may be noise can be very many.
const MOST_VISITS: usize = 32;
const MOST_VISITS_OF_NOISE: usize = 8;

/// The frequency at which each chain starts.
struct Crowds {
    sorted_hz: Vec<f64>,
    /// The least number of neighbours that is a crowd.
    least: usize,
}

/// The likeliest first. `verdicts` are those of the sightings.
pub(super) fn candidates(chains: &Chains, verdicts: &[Verdict]) -> Vec<Candidate> {
    let ranking = chains.ranking;
    let mut firsts = chains.firsts();
    firsts.retain(|&first| !chains.get(first).hit.is_best);
    let crowds =
        Crowds::new(ranking, firsts.iter().map(|&first| chains.get(first).hit.middle_hz()).collect());
    let rarity = Rarity::new(&ranking.observations);
    firsts.retain(|&first| {
        verdicts[first as usize].is_seen() != Some(true) && !chains.get(first).context.is_off
    });

    let candidate = |&first: &u32| {
        let sightings = Vec::from_iter(chains.from(first).map(|sighting| chains.hits[sighting as usize]));
        let (separate, noise_shares) = separate_sightings(chains, first);
        let resolved = || separate.iter().filter(|own| own.hit.has_resolved_drift());
        let neighbours = crowds.near(separate[0].hit.middle_hz()).saturating_sub(1);
        let best_first = |verdict: &Verdict| (verdict.is_seen().is_none(), *verdict == Verdict::Unwatched);
        Candidate {
            strongest: *sightings.iter().min().expect("a chain has a sighting"),
            scans: separate.len(),
            log10_false_alarms: rarity.log10_false_alarms(&separate, &noise_shares),
            verdict: chains
                .from(first)
                .map(|own| verdicts[own as usize])
                .min_by_key(best_first)
                .expect("it has a sighting"),
            is_steady: resolved().next().is_some() && resolved().all(|own| own.hit.may_stay()),
            crowd: (neighbours >= crowds.least).then_some(neighbours),
            misfits_beam: ranking
                .transit(&sightings)
                .and_then(|own| own.shape)
                .is_some_and(|shape| !shape.is_beamlike),
            sightings,
        }
    };
    let mut candidates: Vec<Candidate> = firsts.par_iter().map(candidate).collect();
    candidates.par_sort_unstable_by(Candidate::likelier_first);
    candidates
}

/// The strongest sighting in each recording of a chain, and the noise's share of each link between two of those.
fn separate_sightings<'a>(chains: &Chains<'a>, first: u32) -> (Vec<HitInContext<'a>>, Vec<f64>) {
    let mut separate: Vec<HitInContext> = Vec::new();
    let mut noise_shares = Vec::new();
    for sighting in chains.from(first) {
        let own = chains.get(sighting);
        match separate.last_mut().filter(|last| is_same_recording(**last, own)) {
            Some(last) if own.hit.strength > last.hit.strength => *last = own,
            Some(_) => {}
            None => {
                separate.push(own);
                noise_shares.extend(chains.link_before(sighting).map(|link| f64::from(link.noise_share)));
            }
        }
    }
    (separate, noise_shares)
}

/// Whether two hits may be from the same samples. A workunit that `split` did not make is a scan of its own, and overlaps others.
/// A table of hits does not say which samples it is from, and we may have searched them too.
fn is_same_recording(a: HitInContext, b: HitInContext) -> bool {
    let is_lone = |own: HitInContext| {
        own.context.search.method != Method::Tones && own.context.search.name == own.context.search.scan.name
    };
    let gap_s = a.context.clock_s(0.0).zip(b.context.clock_s(0.0)).map(|(a, b)| (a - b).abs());
    let overlap = gap_s.is_some_and(|gap_s| gap_s < a.context.search.duration_s);
    let has_table = a.context.search.is_table() || b.context.search.is_table();
    a.context.scan == b.context.scan || (overlap && (has_table || (is_lone(a) && is_lone(b))))
}

impl Ranking {
    /// The other scans that had a candidate in their band, in order of time.
    pub(crate) fn visits(&self, candidate: &Candidate, velocities: &mut Velocities) -> Vec<Visit<'_>> {
        let course = self.course(&candidate.sightings);
        let mut own_scans = Vec::from_iter(course.sightings.iter().map(|own| own.context.scan));
        own_scans.sort_unstable();
        let lacks_it = |scan: u32| own_scans.binary_search(&scan).is_err();
        let most = if candidate.may_be_noise() { MOST_VISITS_OF_NOISE } else { MOST_VISITS };
        let mut scans = self.coverage.scans_around(&course, most, &self.places, lacks_it);
        if let Verdict::Absent(search) = candidate.verdict {
            scans.extend(Some(self.observations.context(search).scan).filter(|&scan| lacks_it(scan)));
        }
        scans.sort_unstable();
        scans.dedup();
        scans
            .into_iter()
            .filter_map(|scan| self.coverage.visit(&course, scan, None, &self.places, velocities))
            .collect()
    }

    /// A candidate's strongest sighting in each of its scans, in order of time.
    pub(crate) fn one_for_each_scan(&self, candidate: &Candidate) -> Vec<usize> {
        let mut hits = Vec::from_iter(candidate.sightings.iter().map(|&hit| hit as usize));
        hits.sort_unstable_by_key(|&hit| (self.strongest(hit).context.scan, hit));
        hits.dedup_by_key(|hit| self.strongest(*hit).context.scan);
        hits
    }
}

impl Crowds {
    fn new(ranking: &Ranking, mut sorted_hz: Vec<f64>) -> Self {
        sorted_hz.par_sort_unstable_by(f64::total_cmp);
        let bands =
            ranking.observations.listed().flat_map(Search::bands).map(|band| band.low_hz..=band.high_hz);
        let searched_hz: f64 = joined(bands.collect()).iter().map(|band| band.end() - band.start()).sum();
        // Tables of hits state no band, so the span of the hits stands for it.
        let has_tables = ranking.observations.listed().any(Search::is_table);
        let span_hz = sorted_hz.last().zip(sorted_hz.first()).map_or(0.0, |(last, first)| last - first);
        let band_hz = if has_tables { searched_hz.max(span_hz) } else { searched_hz };
        let average = sorted_hz.len() as f64 * 2.0 * CROWD_REACH_HZ / band_hz;
        Self { sorted_hz, least: CROWD.max((CROWD_FACTOR * average) as usize) }
    }

    fn near(&self, hz: f64) -> usize {
        let above = self.sorted_hz.partition_point(|&other| other <= hz + CROWD_REACH_HZ);
        above.saturating_sub(self.sorted_hz.partition_point(|&other| other < hz - CROWD_REACH_HZ))
    }
}
