//! The sightings in order of time, and the links that make chains of them.

use std::collections::HashSet;

use super::crowding::{Crowding, MOST_CHANCE};
use super::matching::Match;
use super::observations::HitInContext;
use super::ranking::Ranking;
use crate::catalogue::Hit;

/// A *sighting* is a hit that repeats no other. Each has at most one link to an earlier one, and one to a later one.
pub(super) struct Chains<'a> {
    pub ranking: &'a Ranking,
    /// The index of each sighting's hit. Those with no time come first.
    pub hits: Vec<u32>,
    /// Each sighting's hit, with the index of its search.
    seen: Vec<(&'a Hit, u32)>,
    /// The scan of each sighting.
    pub scans: Vec<u32>,
    pub crowding: Crowding,
    earlier: Vec<Option<Link>>,
    later: Vec<Option<u32>>,
    /// The earlier and the later sighting of each link that has been cut.
    cuts: HashSet<[u32; 2]>,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub earlier: u32,
    /// How often chance would give it.
    pub chance: f32,
    /// The share of the noise's hits in the later one's search that would match as well.
    pub noise_share: f32,
}

impl<'a> Chains<'a> {
    /// Each is alone at first. A best is a sighting too, but is never linked.
    pub fn new(ranking: &'a Ranking, leaders: &[u32]) -> Self {
        let with_time = |hit: u32| {
            let own = ranking.strongest(hit as usize);
            (own.clock_s().unwrap_or(f64::MIN), own.context.scan, own.hit.middle_s(), hit)
        };
        let mut ordered = Vec::from_iter(
            (0..).zip(leaders).filter(|&(hit, &leader)| hit == leader).map(|(hit, _)| with_time(hit)),
        );
        ordered.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then(a.2.total_cmp(&b.2)));
        let hits = Vec::from_iter(ordered.iter().map(|&(.., hit)| hit));
        let scans = Vec::from_iter(ordered.into_iter().map(|(_, scan, ..)| scan));
        let crowding =
            Crowding::new(&ranking.observations, hits.iter().map(|&hit| ranking.strongest(hit as usize)));
        let seen = hits
            .iter()
            .map(|&hit| ranking.strongest(hit as usize))
            .map(|own| (own.hit, own.context.index))
            .collect();
        Self {
            ranking,
            seen,
            crowding,
            earlier: vec![None; hits.len()],
            later: vec![None; hits.len()],
            cuts: HashSet::new(),
            hits,
            scans,
        }
    }

    pub fn count(&self) -> u32 {
        self.hits.len() as u32
    }

    pub fn get(&self, sighting: u32) -> HitInContext<'a> {
        let (hit, search) = self.seen[sighting as usize];
        HitInContext { hit, context: self.ranking.observations.context(search) }
    }

    pub fn link_before(&self, sighting: u32) -> Option<Link> {
        self.earlier[sighting as usize]
    }

    pub fn is_first(&self, sighting: u32) -> bool {
        self.earlier[sighting as usize].is_none()
    }

    pub fn is_last(&self, sighting: u32) -> bool {
        self.later[sighting as usize].is_none()
    }

    /// Makes a link to a later sighting, unless either has one on that side already.
    pub fn link(&mut self, link: Link, later: u32) {
        if self.is_last(link.earlier) && self.is_first(later) {
            self.later[link.earlier as usize] = Some(later);
            self.earlier[later as usize] = Some(link);
        }
    }

    /// Cuts the link before a sighting.
    pub fn cut(&mut self, later: u32) {
        if let Some(Link { earlier, .. }) = self.earlier[later as usize].take() {
            self.later[earlier as usize] = None;
            self.cuts.insert([earlier, later]);
        }
    }

    pub fn were_cut_apart(&self, a: u32, b: u32) -> bool {
        self.cuts.contains(&[a.min(b), a.max(b)])
    }

    /// The first sighting of each chain, by scan and frequency. Work on neighbours in that order shares its memory.
    pub fn firsts(&self) -> Vec<u32> {
        self.crowding.sightings().filter(|&sighting| self.is_first(sighting)).collect()
    }

    /// A sighting, and those that follow it in its chain.
    pub fn from(&self, first: u32) -> impl Iterator<Item = u32> + Clone {
        std::iter::successors(Some(first), |&sighting| self.later[sighting as usize])
    }

    /// How often chance would give a match with the `other` sighting, in its scan and in those that were passed on the way.
    ///
    /// Each scan that was passed is another try for chance, and also another in which a real transmitter should have shown.
    pub fn chance(&self, own: u32, other: u32, found: &Match, is_free: impl Fn(u32) -> bool) -> f64 {
        let in_its_scan = self.crowding.chance(other, self.get(other), found, is_free);
        if in_its_scan > MOST_CHANCE {
            return in_its_scan;
        }
        let tries = 1 + self.ranking.coverage.scans_between(self.get(own), self.get(other), |_| true);
        in_its_scan * (tries * tries) as f64
    }
}
