//! Surveys: searching to the end whatever the interference, with one *hit* for each source.
//!
//! A carrier can give tens of millions of detections, so they are [merged](hits) on the back end's own
//! figures, and only the hits that remain are confirmed.

mod detection;
mod hits;
pub(crate) mod same_source;

use crate::formats::signal::{Detail, Signal};
use crate::formats::survey::Survey;
use crate::v8::confirm::{Examiner, Scope};
use crate::v8::detect::locate::locate;
use crate::v8::plan::Plan;
use crate::v8::screen::Floors;
use crate::v8::task::Task;
use hits::Hit;
pub(crate) use hits::Hits;

/// A window whose highest sample is this many means is not folded. That sample alone would pass at
/// every period.
const PULSE_CEILING: f32 = 20.0;

/// A survey has no bests, so its floors are the thresholds.
pub(crate) fn floors(plan: &Plan) -> Floors {
    let (header, gaussian) = (&plan.header, plan.gaussian.as_ref());
    Floors {
        spike_power: header.spike.thresh as f32,
        autocorr_power: header.autocorr.map_or(0.0, |(_, rules)| rules.thresh as f32),
        gaussian_null_chisqr: gaussian.map_or(0.0, |plan| plan.null_chisqr_floor(0.0, f32::INFINITY)),
        gaussian_contrast: gaussian.map_or(0.0, |plan| plan.contrast_floor(f32::INFINITY)),
        wants_first_fit: false,
        triplet_power: header.triplet.thresh as f32,
        pulse_score: 1.0,
        pulse_ceiling: PULSE_CEILING,
    }
}

/// Confirms the hits, and gives those that are left, the strongest first.
pub(crate) fn conclude(survey: &Survey, task: &Task, hits: Hits) -> Vec<Signal> {
    let (mut examiner, mut signals) = (Examiner::new(task), Vec::<Signal>::new());
    let rate_hz = task.plan.header.band.sample_rate_hz;
    for signal in hits.finish(&task.plan).into_iter().filter_map(|hit| confirm(task, &mut examiner, hit)) {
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
    signals
}

/// The strongest that is reported at a hit's place. Its figure may have been only just over the threshold.
fn confirm(task: &Task, examiner: &mut Examiner, hit: Hit) -> Option<Signal> {
    let (plan, place) = (&task.plan, hit.detection.place);
    let scope = Scope {
        periods: &[hit.detection.period],
        triplet_thresh: plan.header.triplet.thresh,
        gaussian_gated: &mut true,
    };
    let reported =
        examiner.examine(place, scope).detections.into_iter().filter(|detection| detection.reported);
    let strongest = reported.reduce(|first, other| if other.score > first.score { other } else { first })?;
    let signal = locate(
        &plan.header,
        plan.length_of(place.pair).length,
        plan.pairs[place.pair].chirp_hz_per_s,
        strongest,
    );
    Some(Signal { detections: Some(hit.detections), ..signal })
}
