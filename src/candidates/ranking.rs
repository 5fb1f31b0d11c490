//! The hits of some observations, and the candidates among them.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::candidate::Candidate;
use super::chains::Chains;
use super::course::Course;
use super::coverage::Coverage;
use super::filter::Filter;
use super::likeness::Tolerances;
use super::marking::Marked;
use super::observations::{HitInContext, Observations};
use super::places::Places;
use super::transit::Transit;
use super::verdict::Verdict;
use super::{gathering, judging};
use crate::catalogue::Search;
use crate::catalogue::parts::{self, HitPart};
use crate::catalogue::watch::failing_on_break;
use crate::error::Error;

/// The share of the progress that linking stands for.
const LINKING_SHARE: f64 = 0.6;

/// How a [`Ranking`] compares hits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RankOptions {
    /// Also list each result's best signals, even if they are under their thresholds. They are never candidates.
    pub with_bests: bool,
    /// How far the hits of one source may be apart.
    pub tolerances: Tolerances,
    /// Also give each candidate the frequency and the drift that it should have at this Julian date.
    pub predict_jd: Option<f64>,
}

/// The hits of some [`Observations`], compared between their scans, and the candidates among them.
///
/// A *hit* is one source in one scan. A *candidate* is a chain of hits, in one scan or several, that was never seen
/// off target. Hits are numbered from the strongest, and candidates from the likeliest.
pub struct Ranking {
    pub(crate) observations: Arc<Observations>,
    pub(super) tolerances: Tolerances,
    pub(super) places: Places,
    pub(super) coverage: Coverage,
    /// What each search saw, the strongest first.
    pub(super) parts: Vec<HitPart>,
    /// For each part, the index of its hit.
    pub(super) hit_of: Vec<u32>,
    /// Each hit's index with each of its weaker parts, in order. They are kept only where the antenna moved across the sky.
    moving_parts: Vec<[u32; 2]>,
    /// The strongest first. Those of searches that are given only as off target come after all the others.
    pub(crate) hits: Vec<RankedHit>,
    /// How many the others are.
    pub(crate) listed: usize,
    /// The likeliest first.
    pub(crate) candidates: Vec<Candidate>,
    pub(super) marked: Marked,
    pub(crate) predict_jd: Option<f64>,
}

/// One source in one scan.
pub(crate) struct RankedHit {
    /// The index of its strongest part, and the number of its parts.
    pub part: u32,
    pub parts: u32,
    pub detections: Option<u64>,
    pub verdict: Verdict,
    pub candidate: Option<u32>,
}

impl Ranking {
    /// Compares the hits, and ranks the candidates.
    ///
    /// `watch` is called with about the fraction done. If it breaks, the call ends with [`Error::Interrupted`].
    pub fn new(
        observations: Observations,
        options: &RankOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<Self, Error> {
        let observations = Arc::new(observations);
        let mut ranking = Self {
            tolerances: options.tolerances,
            places: Places::default(),
            coverage: Coverage::new(Arc::clone(&observations)),
            parts: parts::ranked(&observations.searches, |hit| options.with_bests || !hit.is_best),
            hit_of: Vec::new(),
            moving_parts: Vec::new(),
            hits: Vec::new(),
            listed: 0,
            candidates: Vec::new(),
            marked: Marked::default(),
            predict_jd: options.predict_jd,
            observations,
        };
        ranking.merge_parts();
        let watch = failing_on_break(watch);
        let leaders = ranking.leaders(&watch)?;

        let mut chains = Chains::new(&ranking, &leaders);
        chains.link_all(&|share| watch(LINKING_SHARE * share))?;
        let verdicts =
            judging::verdicts(&chains, &|share| watch(LINKING_SHARE + (1.0 - LINKING_SHARE) * share))?;
        chains
            .link_nights(|sighting| verdicts[sighting as usize].is_seen() != Some(true), &|_| watch(1.0))?;
        let candidates = gathering::candidates(&chains, &verdicts);

        for (hit, verdict) in chains.hits.into_iter().zip(verdicts) {
            ranking.hits[hit as usize].verdict = verdict;
        }
        ranking.candidates = candidates;
        ranking.tell_hits(&leaders);
        ranking.marked = Marked::new(&ranking);
        Ok(ranking)
    }

    /// What it was made from.
    pub fn observations(&self) -> &Observations {
        &self.observations
    }

    /// Whether some scans could not be told to be on or off each other, for want of a beam's width.
    pub fn lacked_beam_width(&self) -> bool {
        self.places.lacked_beam_width()
    }

    /// Whether a prediction was asked for, and some scan has no barycentric frequencies.
    pub(crate) fn lacks_facts_to_predict(&self) -> bool {
        let lacks_facts =
            |search: &Search| search.path.and(search.scan.site).and(search.scan.start_jd).is_none();
        self.predict_jd.is_some() && self.observations.listed().any(lacks_facts)
    }

    /// The indices of the hits that a filter lets through.
    pub(crate) fn chosen_hits(&self, filter: &Filter) -> Vec<usize> {
        let is_chosen = |&hit: &usize| {
            let decision = self.mark_of_hit(hit).and_then(|mark| mark.decision);
            filter.passes(self.strongest(hit), self.hits[hit].verdict.is_seen(), decision)
        };
        (0..self.listed).filter(is_chosen).collect()
    }

    /// The indices of the candidates that have one of these hits.
    pub(crate) fn candidates_of(&self, hits: &[usize]) -> Vec<usize> {
        let mut candidates =
            Vec::from_iter(hits.iter().filter_map(|&hit| Some(self.hits[hit].candidate? as usize)));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    pub(crate) fn part(&self, index: u32) -> HitInContext<'_> {
        let part = self.parts[index as usize];
        HitInContext {
            hit: part.hit(&self.observations.searches),
            context: self.observations.context(part.search),
        }
    }

    /// The index of the search that has a hit's strongest part, and that part's index among its hits.
    pub(crate) fn origin(&self, hit: usize) -> [u32; 2] {
        let part = self.parts[self.hits[hit].part as usize];
        [part.search, part.index]
    }

    /// The part that stands for a hit.
    pub(crate) fn strongest(&self, hit: usize) -> HitInContext<'_> {
        self.part(self.hits[hit].part)
    }

    /// A hit's strongest part, and any others that were seen at another pointing.
    pub(super) fn parts_of(&self, hit: u32) -> impl Iterator<Item = u32> {
        let first = self.moving_parts.partition_point(|&[own, _]| own < hit);
        let others = self.moving_parts[first..].iter().take_while(move |&&[own, _]| own == hit);
        [self.hits[hit as usize].part].into_iter().chain(others.map(|&[_, part]| part))
    }

    /// The course of the chain that has these hits, which are in order of time.
    pub(super) fn course(&self, hits: &[u32]) -> Course<'_> {
        let sightings = hits.iter().map(|&hit| self.strongest(hit as usize)).collect();
        Course { sightings, tolerances: self.tolerances }
    }

    /// The transit at which the chain with these hits was strongest, if the antenna stood still.
    pub(super) fn transit(&self, hits: &[u32]) -> Option<Transit> {
        /// The sky comes round again in a day.
        const SAME_TRANSIT_S: f64 = 43_000.0;
        let strongest = self.strongest(*hits.iter().min()? as usize);
        let parts = hits.iter().flat_map(|&hit| self.parts_of(hit)).map(|part| self.part(part));
        let is_near = |part: &HitInContext| {
            strongest
                .seconds_until(part.context, part.hit.middle_s())
                .is_some_and(|gap_s| gap_s.abs() < SAME_TRANSIT_S)
        };
        Transit::of(strongest, parts.filter(is_near))
    }

    /// Makes the hits, and gives each part the index of its own.
    fn merge_parts(&mut self) {
        let observations = &self.observations;
        let scan_of = |search| observations.context(search).scan;
        let strongest_parts = parts::strongest_parts(&observations.searches, &self.parts, scan_of);
        self.hit_of = vec![0; self.parts.len()];
        for is_off in [false, true] {
            self.listed = self.hits.len();
            for ((index, part), &strongest) in (0..).zip(&self.parts).zip(&strongest_parts) {
                let context = observations.context(part.search);
                if context.is_off != is_off {
                    continue;
                }
                let detections =
                    part.hit(&observations.searches).signal().and_then(|signal| signal.detections);
                if strongest == index {
                    self.hit_of[index as usize] = self.hits.len() as u32;
                    let verdict = Verdict::Unwatched;
                    self.hits.push(RankedHit { part: index, parts: 1, detections, verdict, candidate: None });
                    continue;
                }
                let own = self.hit_of[strongest as usize];
                self.hit_of[index as usize] = own;
                let hit = &mut self.hits[own as usize];
                hit.parts += 1;
                hit.detections = hit.detections.zip(detections).map(|(sum, more)| sum.saturating_add(more));
                if context.search.path.is_some_and(|[first, last]| first != last) {
                    self.moving_parts.push([own, index]);
                }
            }
        }
        self.moving_parts.sort_unstable();
    }

    /// Gives each sighting its candidate, and each hit what its leader has.
    fn tell_hits(&mut self, leaders: &[u32]) {
        for (index, candidate) in (0..).zip(&self.candidates) {
            for &hit in &candidate.sightings {
                self.hits[hit as usize].candidate = Some(index);
            }
        }
        for (hit, &leader) in leaders.iter().enumerate() {
            let RankedHit { verdict, candidate, .. } = self.hits[leader as usize];
            self.hits[hit].verdict = verdict;
            self.hits[hit].candidate = candidate.filter(|_| !self.strongest(hit).hit.is_best);
        }
    }
}
