//! Links sightings into chains, in rounds. Each round takes its best links first, and gives a sighting to one chain only.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::chains::{Chains, Link};
use super::crowding::{MOST_CHANCE, SURE_CHANCE};
use super::matching::Match;
use super::observations::HitInContext;
use super::places::Relation;
use super::rarity::noise_share;
use super::track_end::{MAX_CARRY_S, Side, TrackEnd};
use crate::catalogue::box_tree::{Bounds, BoxTree, Entry, overlap};
use crate::catalogue::watch::Watch;
use crate::error::Error;
use crate::sky::Track;
use crate::sky::astrometry::Velocities;

/// The longest gaps in the first rounds. Their sure links are all taken before any other.
const SHORT_GAPS_S: [f64; 2] = [225.0, 900.0];
/// A sighting's search for a later one ends in the scan that has a sure link. Otherwise it ends this many scans after the first
/// that has any match.
const FURTHER_SCANS: usize = 4;
/// This many sightings look for links between two checks on whether to stop.
const BATCH: usize = 1 << 14;

/// A link that may be made.
struct Offer {
    link: Link,
    later: u32,
}

/// One way of matching, among some of the sightings.
struct Way<'w> {
    /// Those that may get a later sighting, and those that may get an earlier one.
    lasts: &'w [u32],
    firsts: &'w [u32],
    box_of: &'w (dyn Fn(u32, Side) -> Bounds + Sync),
    /// The match of an earlier and a later sighting, and how often chance would give it.
    test: &'w (dyn Fn(u32, u32) -> Option<(Match, f64)> + Sync),
}

/// The sightings that may be linked within some stretch of time.
#[derive(Default)]
struct Stretch {
    lasts: Vec<u32>,
    firsts: Vec<u32>,
}

impl Chains<'_> {
    /// Makes all the links that need no barycentre.
    pub fn link_all(&mut self, watch: Watch) -> Result<(), Error> {
        let mut unsure = Vec::new();
        for (gap_s, done) in SHORT_GAPS_S.into_iter().zip([0.0, 0.25]) {
            let offers = self.carried_offers(gap_s, &|_| watch(done))?;
            let (sure, others) =
                offers.into_iter().partition(|offer| f64::from(offer.link.chance) <= SURE_CHANCE);
            self.take_best(sure);
            unsure.push(others);
        }
        for offers in unsure {
            self.take_best(offers);
        }
        self.take_best(self.carried_offers(MAX_CARRY_S, &|_| watch(0.5))?);

        // Those whose offers went to a better link try once more.
        let offers = self.recurring_offers(|_| true, &|_| watch(0.75))?;
        let bidders: HashSet<u32> = offers.iter().map(|offer| offer.link.earlier).collect();
        self.take_best(offers);
        self.take_best(self.recurring_offers(|last| bidders.contains(&last), &|_| watch(1.0))?);
        self.trim();
        Ok(())
    }

    /// Links the chains of one place on different nights. Only the sightings for which `is_clear` holds take part.
    pub fn link_nights(&mut self, is_clear: impl Fn(u32) -> bool, watch: Watch) -> Result<(), Error> {
        let mut clocks_s = (0..self.count()).filter_map(|sighting| self.get(sighting).clock_s());
        if clocks_s
            .next()
            .zip(clocks_s.next_back())
            .is_none_or(|(first_s, last_s)| last_s - first_s <= MAX_CARRY_S)
        {
            return Ok(());
        }
        let mut velocities = Velocities::default();
        let line_of = |sighting: u32| {
            let own = Some(self.get(sighting)).filter(|_| is_clear(sighting))?;
            own.at_barycentre(own.hit.track, &mut velocities)
        };
        let lines: Vec<Option<Track>> = (0..self.count()).map(line_of).collect();
        let line = |sighting: u32| lines[sighting as usize].expect("only those with a line take part");
        let Stretch { lasts, firsts } = self.open_ends(|sighting| lines[sighting as usize].is_some());
        let ranking = self.ranking;
        let test = |earlier: u32, later: u32| {
            let [own, other] = [earlier, later].map(|sighting| self.get(sighting));
            let is_on =
                |scan: u32| ranking.places.relation(own, ranking.observations.first_of(scan)) == Relation::On;
            let gap_s = own.seconds_until(other.context, other.hit.middle_s())?;
            let found = ranking.tolerances.barycentric([own.hit, other.hit], [earlier, later].map(line))?;
            if gap_s <= MAX_CARRY_S || ranking.places.relation(own, other.context) != Relation::On {
                return None;
            }
            // A source need not be there every night, so the scans that lack it are only more tries for chance.
            let tries = 1 + ranking.coverage.scans_between(own, other, is_on);
            Some((
                found,
                tries as f64
                    * self.crowding.chance(later, other, &found, |rival| lines[rival as usize].is_some()),
            ))
        };
        let box_of =
            |sighting: u32, _| ranking.tolerances.barycentric_box(self.get(sighting).hit, line(sighting));
        let way = Way { lasts: &lasts, firsts: &firsts, box_of: &box_of, test: &test };
        let offers = self.offers(&way, &self.ends_of_scans(), watch)?;
        self.take_best(offers);
        Ok(())
    }

    fn open_ends(&self, takes_part: impl Fn(u32) -> bool) -> Stretch {
        let mut ends = Stretch::default();
        for sighting in
            (0..self.count()).filter(|&sighting| self.is_first(sighting) || self.is_last(sighting))
        {
            if !self.get(sighting).hit.is_best && takes_part(sighting) {
                ends.lasts.extend(self.is_last(sighting).then_some(sighting));
                ends.firsts.extend(self.is_first(sighting).then_some(sighting));
            }
        }
        ends
    }

    /// A tree holds the tracks at one time, so each stretch of twice the longest gap has its own.
    fn carried_offers(&self, gap_s: f64, watch: Watch) -> Result<Vec<Offer>, Error> {
        let tolerances = &self.ranking.tolerances;
        let stretch_s = 2.0 * gap_s;
        let number = |clock_s: f64| (clock_s / stretch_s).floor() as i64;
        let time_s = |sighting: u32, side: Side| TrackEnd::of(self.get(sighting), side, tolerances).line.time;
        let can_be_carried = |sighting: u32| {
            let own = self.get(sighting);
            // Within a scan, no date is needed.
            own.hit.can_be_carried(gap_s)
                && (own.clock_s().is_some() || own.context.search.duration_s > gap_s)
        };
        let ends = self.open_ends(can_be_carried);
        let mut stretches = BTreeMap::<i64, Stretch>::new();
        for last in ends.lasts {
            stretches.entry(number(time_s(last, Side::End))).or_default().lasts.push(last);
        }
        for first in ends.firsts {
            let start_s = time_s(first, Side::Start);
            // Its track may overlap an earlier one.
            let overlap_s = (self.get(first).hit.duration_s / 2.0).min(gap_s);
            let numbers = number(start_s - gap_s)..=number(start_s + overlap_s).max(number(start_s - gap_s));
            stretches.range_mut(numbers).for_each(|(_, stretch)| stretch.firsts.push(first));
        }

        let ends_of_scans = self.ends_of_scans();
        let test = |earlier: u32, later: u32| {
            let [own, other] = [earlier, later].map(|sighting| self.get(sighting));
            self.weighed(earlier, later, tolerances.carried(own, other)?)
        };
        let offers_in = |(&number, Stretch { lasts, firsts }): (&i64, &Stretch)| {
            let reach_s = (stretch_s + gap_s / 2.0) / 2.0;
            let clock_s = number as f64 * stretch_s + reach_s;
            let box_of = |sighting: u32, side| {
                tolerances.carried_box(self.get(sighting), side, clock_s, gap_s, reach_s)
            };
            self.offers(&Way { lasts, firsts, box_of: &box_of, test: &test }, &ends_of_scans, watch)
        };
        let offers: Vec<Vec<Offer>> = stretches.par_iter().map(offers_in).collect::<Result<_, _>>()?;
        Ok(offers.into_iter().flatten().collect())
    }

    fn recurring_offers(&self, may_ask: impl Fn(u32) -> bool, watch: Watch) -> Result<Vec<Offer>, Error> {
        let tolerances = &self.ranking.tolerances;
        let Stretch { mut lasts, firsts } = self.open_ends(|_| true);
        lasts.retain(|&last| may_ask(last));
        let box_of = |sighting: u32, _| tolerances.recurring_box(self.get(sighting));
        let test = |earlier: u32, later: u32| {
            self.weighed(earlier, later, tolerances.recurring(self.get(earlier), self.get(later))?)
        };
        self.offers(
            &Way { lasts: &lasts, firsts: &firsts, box_of: &box_of, test: &test },
            &self.ends_of_scans(),
            watch,
        )
    }

    /// A match with its chance, unless the two scans cannot be compared.
    fn weighed(&self, earlier: u32, later: u32, found: Match) -> Option<(Match, f64)> {
        let relation = self.ranking.places.relation(self.get(earlier), self.get(later).context);
        let is_same_scan = self.scans[earlier as usize] == self.scans[later as usize];
        (is_same_scan || relation != Relation::Unclear)
            .then(|| (found, self.chance(earlier, later, &found, |rival| self.is_first(rival))))
    }

    /// For each scan, the number after the last sighting in it or in any earlier scan.
    fn ends_of_scans(&self) -> Vec<u32> {
        let mut ends = vec![0; self.ranking.observations.scans.len()];
        for (end, &scan) in (1..).zip(&self.scans) {
            ends[scan as usize] = end;
        }
        for scan in 1..ends.len() {
            ends[scan] = ends[scan].max(ends[scan - 1]);
        }
        ends
    }

    fn offers(&self, way: &Way, ends_of_scans: &[u32], watch: Watch) -> Result<Vec<Offer>, Error> {
        let entry = |&first: &u32| Entry {
            bounds: (way.box_of)(first, Side::Start),
            rank: first,
            label: 0,
            item: first,
        };
        let tree = BoxTree::new(way.firsts.par_iter().with_min_len(BATCH).map(entry).collect());
        // Searches at neighbouring frequencies share their memory.
        let with_box = |&last: &u32| (last, (way.box_of)(last, Side::End));
        let mut lasts: Vec<(u32, Bounds)> = way.lasts.par_iter().with_min_len(BATCH).map(with_box).collect();
        lasts.sort_unstable_by(|a, b| a.1[0][0].total_cmp(&b.1[0][0]));
        let offers_of = |&(earlier, bounds): &(u32, Bounds)| {
            let mut offers = Vec::new();
            let own = self.get(earlier);
            tree.visit(&bounds, earlier + 1..u32::MAX, None, |&Entry { item: later, .. }| {
                let other = self.get(later);
                let Some((found, chance)) =
                    may_follow(own, other).then(|| (way.test)(earlier, later)).flatten()
                else {
                    return u32::MAX;
                };
                if chance <= MOST_CHANCE {
                    let link = Link {
                        earlier,
                        chance: chance as f32,
                        noise_share: noise_share(&found, other) as f32,
                    };
                    offers.push(Offer { link, later });
                }
                let last_scan =
                    other.context.scan as usize + if chance <= SURE_CHANCE { 0 } else { FURTHER_SCANS };
                ends_of_scans[last_scan.min(ends_of_scans.len() - 1)]
            });
            offers
        };
        let mut offers = Vec::new();
        for lasts in lasts.chunks(BATCH) {
            watch(0.0)?;
            offers.par_extend(lasts.par_iter().with_min_len(64).flat_map_iter(offers_of));
        }
        Ok(offers)
    }

    fn take_best(&mut self, mut offers: Vec<Offer>) {
        let pair = |offer: &Offer| [offer.link.earlier, offer.later];
        offers
            .par_sort_unstable_by(|a, b| a.link.chance.total_cmp(&b.link.chance).then(pair(a).cmp(&pair(b))));
        for Offer { link, later } in offers {
            self.link(link, later);
        }
    }
}

/// A tone that was injected is evidence of nothing else. Two sightings in one scan at one time are two transmitters.
fn may_follow(earlier: HitInContext, later: HitInContext) -> bool {
    let is_at_once =
        earlier.context.scan == later.context.scan && overlap(earlier.hit.track_s(), later.hit.track_s());
    earlier.hit.is_injected() == later.hit.is_injected() && !is_at_once
}
