//! Merging detections into hits, in bounded memory.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::detection::Detection;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::Candidate;

/// How many pulses and triplets are kept apart. Any more are counted with the strongest.
const MAX_REPEATING: usize = 64;
/// How many hits of the other kinds are kept. Past that, the weakest are dropped.
const MAX_OTHERS: usize = 1000;
/// More hits than this are taken for one source, if they all repeat, as a radar's do, or if they are all
/// beside one strong hit, as a modulated carrier's are.
const CROWD: usize = 16;
/// The least strength of such a carrier, and how far its crowd reaches.
const CARRIER_STRENGTH: f64 = 10.0;
const SIDEBANDS_HZ: f64 = 20.0;

/// The strongest detection of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hit {
    #[serde(rename = "sighting")]
    pub detection: Detection,
    /// How many detections it stands for, itself included.
    pub detections: u64,
    /// Whether many hits were found beside it. If so, whatever else is there is taken for a sideband.
    is_modulated: bool,
}

/// Each list has the strongest first, which is the likeliest to explain a new detection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hits {
    repeating: Vec<Hit>,
    others: Vec<Hit>,
    /// The detections of the other kinds that there was no room for.
    dropped: u64,
}

impl Hit {
    fn explains(&self, detection: &Detection, plan: &Plan) -> bool {
        self.detection.explains(detection, plan) || (self.is_modulated && self.is_beside(detection, plan))
    }

    fn is_beside(&self, detection: &Detection, plan: &Plan) -> bool {
        detection.place.kind != Kind::Autocorr && self.detection.is_near(detection, SIDEBANDS_HZ, plan)
    }
}

impl Hits {
    pub fn len(&self) -> usize {
        self.repeating.len() + self.others.len()
    }

    /// Takes in all the candidates of the next range of pairs, and of each place the strongest.
    pub fn merge(&mut self, plan: &Plan, mut candidates: Vec<Candidate>) {
        candidates.sort_by_key(|candidate| (candidate.place, candidate.peak));
        for group in candidates.chunk_by(|a, b| a.place == b.place) {
            let detections = group.iter().filter_map(|candidate| Detection::of(plan, candidate));
            if let Some(detection) =
                detections.min_by(|a, b| strongest_first(a, b).then(a.period.cmp(&b.period)))
            {
                self.add(plan, detection);
            }
        }
    }

    fn add(&mut self, plan: &Plan, detection: Detection) {
        for hits in [&mut self.others, &mut self.repeating] {
            let mut stronger = hits.iter_mut().take_while(|hit| hit.detection.strength >= detection.strength);
            if let Some(hit) = stronger.find(|hit| hit.explains(&detection, plan)) {
                hit.detections += 1;
                return;
            }
        }
        let mut hit = Hit { detection, detections: 1, is_modulated: false };
        for hits in [&mut self.others, &mut self.repeating] {
            for weaker in hits.extract_if(.., |other| detection.explains(&other.detection, plan)) {
                hit.detections += weaker.detections;
                hit.is_modulated |= weaker.is_modulated;
            }
        }
        let hits = if detection.repeats() { &mut self.repeating } else { &mut self.others };
        hits.insert(hits.partition_point(|other| other.detection.strength >= detection.strength), hit);
        if self.repeating.len() > MAX_REPEATING {
            // So many are a crowd, and will be merged in any case.
            let merged = detections(self.repeating.drain(MAX_REPEATING..));
            self.repeating[0].detections += merged;
        }
        // Thinning is slow, so it waits until there is much to do.
        if self.others.len() > MAX_OTHERS * 5 / 4 {
            self.thin(plan);
        }
    }

    /// Merges each crowd of sidebands into its carrier, and drops what there is still no room for.
    fn thin(&mut self, plan: &Plan) {
        let mut rank = 0;
        while let Some(carrier) =
            self.others.get(rank).filter(|hit| hit.detection.strength >= CARRIER_STRENGTH)
        {
            let carrier = carrier.clone();
            let is_sideband = |hit: &Hit| carrier.is_beside(&hit.detection, plan);
            let sidebands = self.others[rank + 1..].iter().filter(|hit| is_sideband(hit)).count();
            if carrier.detection.place.kind == Kind::Spike && (carrier.is_modulated || sidebands > CROWD) {
                let merged = detections(self.others.extract_if(rank + 1.., |hit| is_sideband(hit)));
                self.others[rank] =
                    Hit { detections: carrier.detections + merged, is_modulated: true, ..carrier };
            }
            rank += 1;
        }
        self.dropped += detections(self.others.drain(MAX_OTHERS.min(self.others.len())..));
    }

    /// All hits, the strongest first.
    pub fn finish(mut self, plan: &Plan) -> Vec<Hit> {
        self.thin(plan);
        if self.dropped > 0 {
            log::warn!(
                "only the {MAX_OTHERS} strongest hits are kept, and {} detections were dropped",
                self.dropped
            );
        }
        if self.repeating.len() > CROWD {
            // A pulse says more than a triplet: it has the true period.
            let leader = self.repeating.iter().find(|hit| hit.detection.place.kind == Kind::Pulse);
            let leader = leader.unwrap_or(&self.repeating[0]).clone();
            self.repeating = vec![Hit { detections: detections(self.repeating), ..leader }];
        }
        let mut hits = [self.others, self.repeating].concat();
        hits.sort_by(|a, b| strongest_first(&a.detection, &b.detection));
        hits
    }
}

fn strongest_first(a: &Detection, b: &Detection) -> Ordering {
    b.strength.total_cmp(&a.strength)
}

fn detections(hits: impl IntoIterator<Item = Hit>) -> u64 {
    hits.into_iter().map(|hit| hit.detections).sum()
}
