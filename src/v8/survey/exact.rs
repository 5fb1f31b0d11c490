//! Confirms a survey's candidates, one bin or one place at a time.

use super::detection::Detection;
use crate::error::Error;
use crate::formats::signal::{Detail, Kind};
use crate::v8::confirm::{Recomputed, Recomputer, Request, check_bounds, leading_periods};
use crate::v8::detect::power::Powers;
use crate::v8::detect::{RawSignal, peaks};
use crate::v8::screen::{Candidate, Estimate, Evidence, Place};
use crate::v8::task::Task;

/// A window whose highest sample is this many means is not folded. That sample alone would pass at
/// every period.
pub(crate) const PULSE_CEILING: f32 = 20.0;

pub(super) struct SurveyConfirmer<'a> {
    task: &'a Task,
    recomputer: Recomputer<'a>,
}

impl<'a> SurveyConfirmer<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, recomputer: Recomputer::new(task) }
    }

    /// The strongest detection behind the candidates of one place, or behind one candidate for a spike. Fails if an
    /// estimate is further from the truth than its bound.
    pub fn detection(&mut self, group: &[Candidate]) -> Result<Option<Detection>, Error> {
        let plan = &self.task.plan;
        let place = group[0].place;
        let recomputed = self.recompute(place, group[0].peak, &leading_periods(group));
        check_bounds(group, &recomputed.exact)?;
        let period = best_period(&recomputed.exact);
        let Some(signal) = strongest(recomputed) else { return Ok(None) };
        let peak = match &signal.detail {
            Detail::Gaussian { pot, .. } => {
                (signal.time_s / plan.header.duration_s() * pot.len() as f64) as usize
            }
            _ => signal.bin.unwrap_or(0),
        };
        Ok(Some(Detection { period, ..Detection::new(plan, place, peak, value(&signal)) }))
    }

    /// The signal that a detection stands for.
    pub fn signal(&mut self, detection: &Detection) -> Option<RawSignal> {
        strongest(self.recompute(detection.place, detection.bin(), &[detection.period]))
    }

    fn recompute(&mut self, place: Place, bin: usize, periods: &[usize]) -> Recomputed {
        let task = self.task;
        let header = &self.task.plan.header;
        if place.kind != Kind::Spike {
            let request =
                Request { periods, triplet_thresh: header.triplet.thresh, has_fitted_gaussian: &mut true };
            return self.recomputer.recompute(place, request);
        }
        let length = task.plan.length_of(place.pair).length;
        let spectrum = place.index;
        let chirp = task.plan.chirp_phase(place.pair);
        let powers = Powers::new(&task.samples).over_time(chirp, length, bin, spectrum..spectrum + 1);
        let length_index = task.plan.pairs[place.pair].length_index;
        let power = powers[0] / task.spectrum_means[length_index][spectrum];
        Recomputed {
            signals: vec![peaks::spike(power, bin, spectrum, length, header.spike, &header.band)],
            exact: vec![Evidence::Peak(Estimate::exact(power))],
            highest_sample: power,
        }
    }
}

/// The first period with the highest score, or 0 if the evidence is not of folds.
fn best_period(exact: &[Evidence]) -> usize {
    let mut best = 0;
    let mut best_score = f32::MIN;
    for evidence in exact {
        if let Evidence::Folds { period, score, .. } = *evidence
            && score.value > best_score
        {
            best = period;
            best_score = score.value;
        }
    }
    best
}

/// The strongest signal of a place, if any there is over its threshold.
fn strongest(Recomputed { signals, highest_sample, .. }: Recomputed) -> Option<RawSignal> {
    let is_over = |signal: &RawSignal| match signal.detail {
        // Version 8 reports the fold that is furthest over its level, but the highest score is the strongest.
        Detail::Pulse { .. } => signal.score > 1.0 && highest_sample < PULSE_CEILING,
        _ => signal.reported,
    };
    signals
        .into_iter()
        .filter(is_over)
        .reduce(|first, other| if value(&other) > value(&first) { other } else { first })
}

/// A signal's value, in the units of its kind's threshold.
fn value(signal: &RawSignal) -> f32 {
    match signal.detail {
        Detail::Gaussian { null_chisqr, .. } => null_chisqr as f32,
        _ => signal.score,
    }
}
