//! Merging sightings into hits, in bounded memory.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::sighting::Sighting;
use crate::backend::Candidate;
use crate::plan::Plan;
use crate::signal::Kind;

/// The most hits that are kept of pulses and triplets, and of the other kinds. Past that, the weakest go.
const MOST_REPEATING: usize = 64;
const MOST_OTHERS: usize = 1000;
/// More hits than this are taken for one source, if they all repeat, as a radar's do, or if they are all
/// beside one strong hit, as a modulated carrier's are.
const CROWD: usize = 16;
/// The least strength of such a carrier, and how far its crowd reaches.
const CARRIER_STRENGTH: f64 = 10.0;
const SIDEBANDS_HZ: f64 = 20.0;

/// The strongest sighting of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hit {
    pub sighting: Sighting,
    /// How many it stands for, itself included.
    pub detections: u64,
    /// It has drawn a crowd, so all that is beside it is taken for its sidebands.
    is_modulated: bool,
}

/// Each list has the strongest first, which is the likeliest to explain a new sighting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hits {
    repeating: Vec<Hit>,
    others: Vec<Hit>,
    /// The sightings of the other kinds that there was no room for.
    dropped: u64,
}

impl Hit {
    fn explains(&self, sighting: &Sighting, plan: &Plan) -> bool {
        self.sighting.explains(sighting, plan) || (self.is_modulated && self.is_beside(sighting, plan))
    }

    fn is_beside(&self, sighting: &Sighting, plan: &Plan) -> bool {
        sighting.site.kind != Kind::Autocorr && self.sighting.is_near(sighting, SIDEBANDS_HZ, plan)
    }
}

impl Hits {
    pub fn len(&self) -> usize {
        self.repeating.len() + self.others.len()
    }

    /// Takes in all the candidates of the next range of pairs, and of each site the strongest.
    pub fn settle(&mut self, plan: &Plan, mut candidates: Vec<Candidate>) {
        candidates.sort_by_key(|candidate| (candidate.site, candidate.peak));
        for group in candidates.chunk_by(|a, b| a.site == b.site) {
            let sightings = group.iter().filter_map(|candidate| Sighting::of(plan, candidate));
            if let Some(sighting) =
                sightings.min_by(|a, b| strongest_first(a, b).then(a.period.cmp(&b.period)))
            {
                self.add(plan, sighting);
            }
        }
    }

    fn add(&mut self, plan: &Plan, sighting: Sighting) {
        for hits in [&mut self.others, &mut self.repeating] {
            let mut stronger = hits.iter_mut().take_while(|hit| hit.sighting.strength >= sighting.strength);
            if let Some(hit) = stronger.find(|hit| hit.explains(&sighting, plan)) {
                hit.detections += 1;
                return;
            }
        }
        let mut hit = Hit { sighting, detections: 1, is_modulated: false };
        for hits in [&mut self.others, &mut self.repeating] {
            for weaker in hits.extract_if(.., |other| sighting.explains(&other.sighting, plan)) {
                hit.detections += weaker.detections;
                hit.is_modulated |= weaker.is_modulated;
            }
        }
        let hits = if sighting.repeats() { &mut self.repeating } else { &mut self.others };
        hits.insert(hits.partition_point(|other| other.sighting.strength >= sighting.strength), hit);
        if self.repeating.len() > MOST_REPEATING {
            // So many are a crowd, and will be merged in any case.
            let merged = detections(self.repeating.drain(MOST_REPEATING..));
            self.repeating[0].detections += merged;
        }
        // Thinning is slow, so it waits until there is much to do.
        if self.others.len() > MOST_OTHERS * 5 / 4 {
            self.thin(plan);
        }
    }

    /// Merges each crowd of sidebands into its carrier, and drops what there is still no room for.
    fn thin(&mut self, plan: &Plan) {
        let mut place = 0;
        while let Some(carrier) =
            self.others.get(place).filter(|hit| hit.sighting.strength >= CARRIER_STRENGTH)
        {
            let carrier = carrier.clone();
            let is_sideband = |hit: &Hit| carrier.is_beside(&hit.sighting, plan);
            let sidebands = self.others[place + 1..].iter().filter(|hit| is_sideband(hit)).count();
            if carrier.sighting.site.kind == Kind::Spike && (carrier.is_modulated || sidebands > CROWD) {
                let merged = detections(self.others.extract_if(place + 1.., |hit| is_sideband(hit)));
                self.others[place] =
                    Hit { detections: carrier.detections + merged, is_modulated: true, ..carrier };
            }
            place += 1;
        }
        self.dropped += detections(self.others.drain(MOST_OTHERS.min(self.others.len())..));
    }

    /// All hits, the strongest first.
    pub fn finish(mut self, plan: &Plan) -> Vec<Hit> {
        self.thin(plan);
        if self.dropped > 0 {
            log::warn!(
                "only the {MOST_OTHERS} strongest hits are kept, and {} detections were dropped",
                self.dropped
            );
        }
        if self.repeating.len() > CROWD {
            // A pulse says more than a triplet: it has the true period.
            let leader = self.repeating.iter().find(|hit| hit.sighting.site.kind == Kind::Pulse);
            let leader = leader.unwrap_or(&self.repeating[0]).clone();
            self.repeating = vec![Hit { detections: detections(self.repeating), ..leader }];
        }
        let mut hits = [self.others, self.repeating].concat();
        hits.sort_by(|a, b| strongest_first(&a.sighting, &b.sighting));
        hits
    }
}

fn strongest_first(a: &Sighting, b: &Sighting) -> Ordering {
    b.strength.total_cmp(&a.strength)
}

fn detections(hits: impl IntoIterator<Item = Hit>) -> u64 {
    hits.into_iter().map(|hit| hit.detections).sum()
}
