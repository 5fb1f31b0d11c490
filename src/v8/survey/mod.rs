//! Surveys: searching to the end whatever the interference, with one *hit* for each source.
//!
//! A carrier can give tens of millions of detections, so they are [merged](hits) on the back end's own
//! estimates, and only the hits that remain are confirmed.

mod detection;
mod hits;
pub(crate) mod same_source;

use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::{Detail, Signal};
use crate::formats::survey::Survey;
use crate::v8::confirm::{Recomputer, Request};
use crate::v8::detect::locate::locate;
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Floors};
use crate::v8::sink::CandidateSink;
use crate::v8::task::Task;
use hits::Hit;
pub(crate) use hits::Hits;

/// A window whose highest sample is this many means is not folded. That sample alone would pass at
/// every period.
const PULSE_CEILING: f32 = 20.0;

/// The sink of a survey: it merges candidates into hits.
pub(crate) struct HitList<'a> {
    plan: &'a Plan,
    floors: Floors,
    hits: Hits,
}

impl<'a> HitList<'a> {
    pub fn new(task: &'a Task, hits: Hits) -> Self {
        // A survey has no bests, so its floors are the thresholds.
        let floors = Floors { pulse_ceiling: PULSE_CEILING, ..Floors::new(&task.plan, |_| f32::INFINITY) };
        Self { plan: &task.plan, floors, hits }
    }
}

impl CandidateSink for HitList<'_> {
    type Findings = Hits;

    fn accept(
        &mut self,
        candidates: Vec<Candidate>,
        _: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        profile.time("merge", 0, || self.hits.merge(self.plan, candidates));
        Ok(())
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

/// Confirms the hits, and gives those that are left, the strongest first.
pub(crate) fn conclude(
    survey: &Survey,
    task: &Task,
    hits: Hits,
    check_cancel: &CancelCheck,
) -> Result<Vec<Signal>, Error> {
    let (mut recomputer, mut signals) = (Recomputer::new(task), Vec::<Signal>::new());
    let rate_hz = task.plan.header.band.sample_rate_hz;
    for hit in hits.finish(&task.plan) {
        check_cancel()?;
        let Some(signal) = confirm(task, &mut recomputer, hit) else { continue };
        match signals.iter_mut().find(|earlier| same_source::in_one_workunit(earlier, &signal, rate_hz)) {
            Some(earlier) => {
                earlier.detections = earlier.detections.zip(signal.detections).map(|(a, b)| a + b)
            }
            None => signals.push(signal),
        }
    }
    signals.retain(|signal| {
        let has_frequency = !matches!(signal.detail, Detail::Autocorr { .. });
        let is_masked = survey.masks_hz.iter().any(|mask| mask.contains(&signal.detection_freq_hz));
        signal.chirp_hz_per_s.abs() >= survey.min_drift_hz_per_s && !(has_frequency && is_masked)
    });
    Ok(signals)
}

/// The strongest that is reported at a hit's place. Its estimate may have been only just over the threshold.
fn confirm(task: &Task, recomputer: &mut Recomputer, hit: Hit) -> Option<Signal> {
    let (plan, place) = (&task.plan, hit.detection.place);
    let request = Request {
        periods: &[hit.detection.period],
        triplet_thresh: plan.header.triplet.thresh,
        has_fitted_gaussian: &mut true,
    };
    let reported =
        recomputer.recompute(place, request).signals.into_iter().filter(|detection| detection.reported);
    let strongest = reported.reduce(|first, other| if other.score > first.score { other } else { first })?;
    let signal = locate(
        &plan.header,
        plan.length_of(place.pair).length,
        plan.pairs[place.pair].chirp_hz_per_s,
        strongest,
    );
    Some(Signal { detections: Some(hit.detections), ..signal })
}
