//! Merging detections into hits, in bounded memory.

use serde::{Deserialize, Serialize};

use super::detection::Detection;
use crate::formats::signal::Kind;
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::plan::Plan;

/// How many pulses and triplets are kept apart. Past that, the weakest are counted with the strongest.
const MAX_REPEATING: usize = 64;
/// How many hits of the other kinds are kept. Past that, the weakest are dropped.
pub(crate) const MAX_OTHERS: usize = 1000;
/// More hits than this are taken for one source, if they all repeat, as a radar's do, or if they are all
/// beside one strong hit, as a modulated carrier's are.
pub(super) const CROWD: usize = 16;
/// The least strength of such a carrier, and how far its crowd reaches.
const MODULATED_STRENGTH: f64 = 10.0;
const SIDEBANDS_HZ: f64 = 20.0;
/// A hit counts no more detections of other kinds than spikes once it has this many, because each would have to be
/// confirmed.
const MAX_COUNTED: u64 = 20;
/// A witness's distance in time is counted in slots, of which a workunit has this many.
const TIME_SLOTS: f64 = 8.0;

/// The strongest detection of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hit {
    #[serde(rename = "sighting")]
    pub detection: Detection,
    /// How many detections it stands for, itself included.
    pub detections: u64,
    /// Whether many hits were found beside it. If so, whatever else is there is taken for a sideband.
    is_modulated: bool,
    /// Of the spikes that this hit stands for, the strongest of those furthest from it in time. A weak tone has its
    /// strongest detection where it crosses a strong one, which then takes that hit over. The *witness* lies away
    /// from the crossing, and becomes the weak tone's new hit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    witness: Option<Detection>,
}

/// Each list has the strongest first, which is the likeliest to explain a new detection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hits {
    repeating: Vec<Hit>,
    others: Vec<Hit>,
    /// The detections of the other kinds that there was no room for.
    pub(super) dropped: u64,
    /// The first release took only the highest bin of a spectrum, and its checkpoints lack this key.
    #[serde(default)]
    pub(super) has_every_peak: bool,
}

/// What adding a detection would do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    /// It adds one to the hit at this rank, among the others and then those that repeat.
    Counted(usize),
    /// The same, and it becomes that hit's witness.
    Witness(usize),
    /// It changes nothing, and nor would a weaker one.
    Ignored,
    NewHit,
}

impl Hit {
    /// Whether a detection that this explains would be a better witness than the one it has.
    fn is_better_witness(&self, other: &Detection, plan: &Plan) -> bool {
        let slot = |detection: &Detection| {
            (detection.track.middle_s() / plan.header.duration_s() * TIME_SLOTS) as usize
        };
        let distance = |detection: &Detection| slot(detection).abs_diff(slot(&self.detection));
        let rank = |detection: &Detection| (distance(detection), detection.strength);
        self.detection.place.kind == Kind::Spike
            && other.place.kind == Kind::Spike
            && other.track.spectrum_s >= self.detection.track.spectrum_s
            && distance(other) > 0
            && self.witness.is_none_or(|witness| rank(other) > rank(&witness))
    }

    fn explains(&self, detection: &Detection, plan: &Plan) -> bool {
        self.detection.explains(detection, plan)
            || (self.is_modulated
                && is_sideband(&self.detection.footprint(), detection.place.kind, &detection.track, plan))
    }
}

/// Whether a signal of this kind and track is where a modulated carrier's sidebands would be.
pub(super) fn is_sideband(carrier: &Footprint, kind: Kind, track: &Trace, plan: &Plan) -> bool {
    carrier.kind == Kind::Spike
        && carrier.strength >= MODULATED_STRENGTH
        && kind != Kind::Autocorr
        && carrier.is_near(track, SIDEBANDS_HZ, plan.header.spike.thresh, plan.header.band.sample_rate_hz)
}

impl Hits {
    pub fn len(&self) -> usize {
        self.repeating.len() + self.others.len()
    }

    /// What adding this detection would do.
    pub(super) fn effect(&self, detection: &Detection, plan: &Plan) -> Effect {
        let is_stronger = |hit: &Hit| hit.detection.strength >= detection.strength;
        let others = self.others.iter().take_while(|hit| is_stronger(hit));
        let repeating = self.repeating.iter().take_while(|hit| is_stronger(hit));
        let ranked = others.enumerate().chain((self.others.len()..).zip(repeating));
        let mut explaining = ranked.filter(|(_, hit)| hit.explains(detection, plan)).peekable();
        let effect = match explaining.peek() {
            Some(&(rank, hit)) if hit.is_better_witness(detection, plan) => Effect::Witness(rank),
            Some(&(rank, _)) => Effect::Counted(rank),
            None => Effect::NewHit,
        };
        if detection.place.kind == Kind::Spike {
            return effect;
        }
        let is_in_crowd = detection.repeats() && self.repeating.len() > CROWD;
        let has_no_room =
            detection.repeats() && self.repeating.get(MAX_REPEATING - 1).is_some_and(is_stronger);
        if has_no_room || explaining.any(|(_, hit)| is_in_crowd || hit.detections >= MAX_COUNTED) {
            Effect::Ignored
        } else {
            effect
        }
    }

    /// Adds a detection whose effect is known. If that is only to be counted, its strength need not be exact.
    pub(super) fn add(&mut self, detection: Detection, effect: Effect, plan: &Plan) {
        match effect {
            Effect::Counted(rank) => {
                let mut ranked = self.others.iter_mut().chain(&mut self.repeating);
                let hit = ranked.nth(rank).expect("it is ranked");
                hit.detections += 1;
            }
            Effect::Witness(rank) => {
                let hit = &mut self.others[rank];
                hit.detections += 1;
                hit.witness = Some(detection);
            }
            Effect::Ignored => {}
            Effect::NewHit => self.insert(detection, plan),
        }
    }

    fn insert(&mut self, detection: Detection, plan: &Plan) {
        let mut hit = Hit { detection, detections: 1, is_modulated: false, witness: None };
        let mut unexplained = Vec::new();
        for hits in [&mut self.others, &mut self.repeating] {
            for weaker in hits.extract_if(.., |other| detection.explains(&other.detection, plan)) {
                hit.detections += weaker.detections;
                hit.is_modulated |= weaker.is_modulated;
                for other in [weaker.detection].into_iter().chain(weaker.witness) {
                    if !hit.explains(&other, plan) {
                        hit.detections -= 1;
                        unexplained.push(other);
                    } else if hit.is_better_witness(&other, plan) {
                        hit.witness = Some(other);
                    }
                }
            }
        }
        let hits = if detection.repeats() { &mut self.repeating } else { &mut self.others };
        let rank = hits.partition_point(|other| other.detection.strength >= detection.strength);
        hits.insert(rank, hit);
        if self.repeating.len() > MAX_REPEATING {
            // So many are a crowd, and will be merged in any case.
            let merged = detections(self.repeating.drain(MAX_REPEATING..));
            self.repeating[0].detections += merged;
        }
        for witness in unexplained {
            self.add(witness, self.effect(&witness, plan), plan);
        }
        // Thinning is slow, so it waits until there is much to do.
        if self.others.len() > MAX_OTHERS * 5 / 4 {
            self.thin(plan);
        }
    }

    /// Merges each crowd of sidebands into its carrier, and drops what there is still no room for.
    fn thin(&mut self, plan: &Plan) {
        let mut rank = 0;
        while let Some(carrier) = self.others.get(rank).cloned() {
            let is_beside = |hit: &Hit| {
                is_sideband(
                    &carrier.detection.footprint(),
                    hit.detection.place.kind,
                    &hit.detection.track,
                    plan,
                )
            };
            if carrier.is_modulated
                || self.others[rank + 1..].iter().filter(|hit| is_beside(hit)).count() > CROWD
            {
                let merged = detections(self.others.extract_if(rank + 1.., |hit| is_beside(hit)));
                self.others[rank] =
                    Hit { detections: carrier.detections + merged, is_modulated: true, ..carrier };
            }
            rank += 1;
        }
        let kept = MAX_OTHERS.min(self.others.len());
        self.dropped += detections(self.others.drain(kept..));
    }

    /// The strongest windows of a train of pulses are too strong to be folded, so its triplet can be the stronger hit.
    /// But it is the pulse that has the true period.
    fn merge_triplets_into_pulses(&mut self, plan: &Plan) {
        let is_triplet = |hit: &mut Hit| hit.detection.is_unfolded_triplet(plan);
        let triplets: Vec<Hit> = self.repeating.extract_if(.., is_triplet).collect();
        for triplet in triplets {
            let is_its_pulse = |hit: &mut Hit| {
                hit.detection.place.kind == Kind::Pulse && triplet.detection.could_make(&hit.detection, plan)
            };
            let mut train: Vec<Hit> = self.repeating.extract_if(.., is_its_pulse).collect();
            train.push(triplet);
            let count = train.iter().map(|hit| hit.detections).sum();
            // The first is the strongest of its pulses, or the triplet itself if it has none.
            let leader = train.swap_remove(0);
            self.repeating.push(Hit { detections: count, ..leader });
            self.repeating.sort_by(|a, b| b.detection.strength.total_cmp(&a.detection.strength));
        }
    }

    /// Takes all the hits out, with each crowd merged.
    pub(super) fn finish(&mut self, plan: &Plan) -> Vec<Hit> {
        self.thin(plan);
        self.merge_triplets_into_pulses(plan);
        if self.repeating.len() > CROWD {
            // A pulse says more than a triplet: it has the true period.
            let leader = self.repeating.iter().find(|hit| hit.detection.place.kind == Kind::Pulse);
            let leader = leader.unwrap_or(&self.repeating[0]).clone();
            self.repeating = vec![Hit { detections: detections(self.repeating.drain(..)), ..leader }];
        }
        self.others.drain(..).chain(self.repeating.drain(..)).collect()
    }
}

fn detections(hits: impl IntoIterator<Item = Hit>) -> u64 {
    hits.into_iter().map(|hit| hit.detections).sum()
}
