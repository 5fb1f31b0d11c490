//! Cuts the links that alone would spoil a candidate, unless they are beyond doubt.
//!
//! A link that chance gives once in a hundred times is good enough within a chain that has many. But among many sources it
//! would tie some to a stranger, and lose them.

use rayon::prelude::*;

use super::chains::Chains;
use super::crowding::SURE_CHANCE;
use super::fit;
use super::observations::HitInContext;
use super::places::Relation;

/// A lone sighting that drifts is cut off the end of a chain if its link is this many times as chancy as the next one. One that is
/// steady, and was seen once, is no great loss.
const CHANCIER: f64 = 30.0;
/// A link is held to the track of up to this many sightings beside it.
const FITTED: usize = 3;

impl Chains<'_> {
    pub fn trim(&mut self) {
        let firsts = self.firsts();
        let of_chain = |&first: &u32| self.doubtful_links(&Vec::from_iter(self.from(first)));
        let laters: Vec<u32> =
            firsts.par_iter().filter(|&&first| !self.is_last(first)).flat_map_iter(of_chain).collect();
        for later in laters {
            self.cut(later);
        }
    }

    /// The later sighting of each link that is to be cut.
    fn doubtful_links(&self, chain: &[u32]) -> Vec<u32> {
        let chance = |index: usize| Some(f64::from(self.link_before(*chain.get(index)?)?.chance));
        let crosses = |index: usize| self.relation(chain[index - 1], chain[index]) == Relation::Off;
        let is_doubtful = |&index: &usize| {
            let own = chance(index).expect("all but the first have a link");
            let is_weak = own > SURE_CHANCE;
            if !is_weak && !crosses(index) {
                return false;
            }
            let before = self.run_on_one_place(chain[..index].iter().rev());
            let after = self.run_on_one_place(chain[index..].iter());
            let is_refuted = self.refutes(&before, chain[index]) || self.refutes(&after, chain[index - 1]);
            let reaches_an_end = before.len() == index || after.len() == chain.len() - index;
            let next = if index == 1 { chance(2) } else { chance(index - 1) };
            let is_odd_one =
                next.is_none_or(|next| own > CHANCIER * next) && !self.get(chain[index]).hit.may_stay();
            let is_unsupported = before.len().max(after.len()) > 1 || is_odd_one;
            is_refuted || (is_weak && crosses(index) && reaches_an_end && is_unsupported)
        };
        (1..chain.len()).filter(is_doubtful).map(|index| chain[index]).collect()
    }

    fn relation(&self, a: u32, b: u32) -> Relation {
        self.ranking.places.relation(self.get(a), self.get(b).context)
    }

    /// The first of these sightings, and those that follow it on the same place.
    fn run_on_one_place<'s>(&self, mut sightings: impl Iterator<Item = &'s u32>) -> Vec<u32> {
        let first = *sightings.next().expect("a link has a sighting on each side");
        let others = sightings.copied().take_while(|&other| self.relation(first, other) == Relation::On);
        [first].into_iter().chain(others).collect()
    }

    /// Whether a run on one place has passed scans elsewhere unseen, on a smooth track that a newcomer beside its first is not on.
    fn refutes(&self, run: &[u32], newcomer: u32) -> bool {
        let mut fitted: Vec<HitInContext> =
            run.iter().take(FITTED).map(|&sighting| self.get(sighting)).collect();
        let &[first, .., last] = &fitted[..] else { return false };
        let ranking = self.ranking;
        let is_off =
            |scan: u32| ranking.places.relation(first, ranking.observations.first_of(scan)) == Relation::Off;
        let pair = [run[0].min(newcomer), run[0].max(newcomer)].map(|sighting| self.get(sighting));
        let is_carried =
            ranking.tolerances.carried(pair[0], pair[1]).is_some_and(|found| !found.is_by_other_line);
        if !is_carried || ranking.coverage.scans_between(first, last, is_off) == 0 || !fit::is_smooth(&fitted)
        {
            return false;
        }
        fitted.push(self.get(newcomer));
        !fit::is_smooth(&fitted)
    }
}
