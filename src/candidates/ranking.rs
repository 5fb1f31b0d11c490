//! The hits of some observations, and the candidates among them.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::candidate::Candidate;
use super::coverage::Coverage;
use super::filter::Filter;
use super::matching::Tolerances;
use super::observations::{HitInContext, Observations};
use super::places::Places;
use crate::catalogue::parts::{self, HitPart};
use crate::catalogue::watch::failing_on_break;
use crate::error::Error;

/// How a [`Ranking`] compares hits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RankOptions {
    /// Also list each result's best signals, even if they are under their thresholds. They are never candidates.
    pub with_bests: bool,
    /// How far the hits of one source may be apart.
    pub tolerances: Tolerances,
}

/// The hits of some [`Observations`], compared between their scans, and the candidates among them.
///
/// A *hit* is one source in one scan. A *candidate* is a group of matching hits on one place, none of which was also seen
/// off target. Hits are numbered from the strongest, and candidates from the likeliest.
pub struct Ranking {
    pub(crate) observations: Arc<Observations>,
    pub(super) tolerances: Tolerances,
    pub(super) places: Places,
    pub(super) coverage: Coverage,
    /// What each search saw, the strongest first.
    pub(super) parts: Vec<HitPart>,
    /// For each part, the index of its hit. A part of a search that is given only as off target has none.
    pub(super) hit_of: Vec<Option<u32>>,
    /// The strongest first.
    pub(crate) hits: Vec<ListedHit>,
    /// The likeliest first.
    pub(crate) candidates: Vec<Candidate>,
}

/// One source in one scan.
pub(crate) struct ListedHit {
    /// The index of its strongest part, and the number of its parts.
    pub part: u32,
    pub parts: u32,
    pub detections: Option<u64>,
    pub off_target: OffTarget,
    pub candidate: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OffTarget {
    /// The part with this index is its strongest match off target.
    Seen(u32),
    /// The search with this index was off target, and would have found it.
    Absent(u32),
    Unknown,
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
            hits: Vec::new(),
            candidates: Vec::new(),
            observations,
        };
        ranking.merge_parts();
        let leaders = ranking.compare(&failing_on_break(watch))?;
        ranking.rank_candidates(&leaders);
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

    /// The indices of the hits that a filter lets through.
    pub(crate) fn chosen_hits(&self, filter: &Filter) -> Vec<usize> {
        (0..self.hits.len()).filter(|&hit| self.is_chosen(hit, filter)).collect()
    }

    /// The indices of the candidates that have such a hit.
    pub(crate) fn chosen_candidates(&self, filter: &Filter) -> Vec<usize> {
        let has_chosen = |index: &usize| self.first_chosen_hit(*index, filter).is_some();
        (0..self.candidates.len()).filter(has_chosen).collect()
    }

    /// The strongest of a candidate's hits that a filter lets through.
    pub(crate) fn first_chosen_hit(&self, candidate: usize, filter: &Filter) -> Option<usize> {
        let mut hits = self.candidates[candidate].hits.iter().map(|&hit| hit as usize);
        hits.find(|&hit| self.is_chosen(hit, filter))
    }

    fn is_chosen(&self, hit: usize, filter: &Filter) -> bool {
        filter.passes(self.strongest(hit), self.hits[hit].off_target.is_seen())
    }

    pub(crate) fn part(&self, index: u32) -> HitInContext<'_> {
        let part = self.parts[index as usize];
        HitInContext {
            hit: part.hit(&self.observations.searches),
            context: self.observations.context(part.search),
        }
    }

    /// The part that stands for a hit.
    pub(crate) fn strongest(&self, hit: usize) -> HitInContext<'_> {
        self.part(self.hits[hit].part)
    }

    /// Makes the hits, and gives each part the index of its own.
    fn merge_parts(&mut self) {
        let observations = &self.observations;
        let scan_of = |search| observations.context(search).scan;
        let strongest_parts = parts::strongest_parts(&observations.searches, &self.parts, scan_of);
        for ((index, part), strongest) in (0..).zip(&self.parts).zip(strongest_parts) {
            let detections = part.hit(&observations.searches).signal().and_then(|signal| signal.detections);
            if observations.context(part.search).is_off {
                self.hit_of.push(None);
            } else if let Some(&Some(own)) = self.hit_of.get(strongest as usize) {
                let hit = &mut self.hits[own as usize];
                hit.parts += 1;
                hit.detections = hit.detections.zip(detections).map(|(sum, more)| sum.saturating_add(more));
                self.hit_of.push(Some(own));
            } else {
                self.hit_of.push(Some(self.hits.len() as u32));
                let off_target = OffTarget::Unknown;
                self.hits.push(ListedHit { part: index, parts: 1, detections, off_target, candidate: None });
            }
        }
    }
}

impl OffTarget {
    pub fn matched_part(self) -> Option<u32> {
        if let Self::Seen(part) = self { Some(part) } else { None }
    }

    /// The search that shows it to be absent.
    pub fn absent_from(self) -> Option<u32> {
        if let Self::Absent(search) = self { Some(search) } else { None }
    }

    pub fn is_seen(self) -> Option<bool> {
        match self {
            Self::Seen(_) => Some(true),
            Self::Absent(_) => Some(false),
            Self::Unknown => None,
        }
    }
}
