//! Surveys: searching to the end whatever the interference, with one *hit* for each source.
//!
//! The strong [carriers](crate::v8::carriers) have been taken out of the samples beforehand, and the
//! [bursts](crate::v8::bursts) turned down. What is left can still give millions of detections, which are [merged](hits) as they come. A detection is [confirmed](exact) unless it
//! would do the same at both ends of its error bound. So every hit is exact, and the hits do not depend on the back
//! end's rounding.

mod artefacts;
mod conclude;
mod detection;
mod exact;
mod hits;

use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Floors};
use crate::v8::sink::CandidateSink;
use crate::v8::task::Task;
pub(crate) use conclude::conclude;
use detection::Detection;
pub(crate) use exact::PULSE_CEILING;
use exact::SurveyConfirmer;
use hits::Effect;
pub(crate) use hits::{Hits, MAX_OTHERS};

/// The sink of a survey: it merges candidates into hits.
pub(crate) struct HitList<'a> {
    plan: &'a Plan,
    floors: Floors,
    confirmer: SurveyConfirmer<'a>,
    hits: Hits,
}

impl<'a> HitList<'a> {
    pub fn new(task: &'a Task, mut hits: Hits) -> Self {
        // A survey has no bests, so its floors are the thresholds.
        let floors = Floors {
            pulse_ceiling: PULSE_CEILING,
            wants_every_spike: true,
            ..Floors::new(&task.plan, |_| f32::INFINITY)
        };
        if !hits.has_every_peak && hits.len() > 0 {
            log::warn!(
                "this checkpoint is from a release that took only each spectrum's highest bin, so the pairs that \
                 are done may lack a tone beside a stronger one: remove it to search them again"
            );
        }
        hits.has_every_peak = true;
        Self { plan: &task.plan, floors, confirmer: SurveyConfirmer::new(task), hits }
    }

    fn merge(&mut self, candidates: &[Candidate], check_cancel: &CancelCheck) -> Result<(), Error> {
        let plan = self.plan;
        let is_same = |a: &Candidate, b: &Candidate| {
            a.place == b.place && (a.place.kind != Kind::Spike || a.peak == b.peak)
        };
        for group in candidates.chunk_by(is_same) {
            let mut possible =
                group.iter().filter_map(|candidate| Detection::bounds(plan, candidate)).peekable();
            let Some(&[weakest, strongest]) = possible.peek() else { continue };
            // Only a spike is sure to be there if its estimate is over the threshold.
            if strongest.place.kind == Kind::Spike {
                let effect = self.hits.effect(&strongest, plan);
                if matches!(effect, Effect::Counted(_))
                    && weakest.strength > 1.0
                    && effect == self.hits.effect(&weakest, plan)
                {
                    self.hits.add(strongest, effect, plan);
                    continue;
                }
            } else if possible.all(|[_, strongest]| self.hits.effect(&strongest, plan) == Effect::Ignored) {
                continue;
            }
            check_cancel()?;
            if let Some(detection) = self.confirmer.detection(group)? {
                self.hits.add(detection, self.hits.effect(&detection, plan), plan);
            }
        }
        Ok(())
    }
}

impl CandidateSink for HitList<'_> {
    type Findings = Hits;

    fn accept(
        &mut self,
        mut candidates: Vec<Candidate>,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        profile.time("merge", 0, || {
            candidates.sort_by_key(|candidate| (candidate.place, candidate.peak));
            let before = self.hits.clone();
            let merged = self.merge(&candidates, check_cancel);
            if merged.is_err() {
                self.hits = before;
            }
            merged
        })
    }

    fn floors(&self) -> Floors {
        self.floors
    }

    fn signal_count(&self) -> usize {
        self.hits.len()
    }

    fn has_overflowed(&self) -> bool {
        false
    }

    fn findings(&mut self, _: &CancelCheck, _: &mut Profile) -> Result<Hits, Error> {
        Ok(self.hits.clone())
    }
}
