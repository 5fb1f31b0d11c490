//! Works one place out with the plain detectors.

use crate::formats::signal::Kind;
use crate::v8::detect::power::Powers;
use crate::v8::detect::{Origin, RawSignal, gaussian, mean, peaks, pulse, triplet};
use crate::v8::screen::bounds::is_lost_in_rounding;
use crate::v8::screen::{Estimate, Evidence, Place};
use crate::v8::task::Task;

/// What is really at a place.
#[derive(Default)]
pub(crate) struct Findings {
    pub detections: Vec<RawSignal>,
    /// What a flawless back end could have said of it. Empty if it holds nothing but rounding errors.
    pub truths: Vec<Evidence>,
}

/// How to look at a place.
pub(crate) struct Scope<'a> {
    /// The periods to fold at, by their index in the order of the search, ascending.
    pub periods: &'a [usize],
    pub triplet_thresh: f64,
    /// Whether a Gaussian fit has been made. It is set by the first.
    pub gaussian_gated: &'a mut bool,
}

pub(crate) struct Examiner<'a> {
    task: &'a Task,
    powers: Powers<'a>,
}

impl<'a> Examiner<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, powers: Powers::new(&task.samples) }
    }

    pub fn examine(&mut self, place: Place, scope: Scope) -> Findings {
        let (plan, length) = (&self.task.plan, self.task.plan.length_of(place.pair));
        let spectra = match place.kind {
            Kind::Spike | Kind::Autocorr => return self.peaks(place),
            Kind::Gaussian => 0..length.spectra,
            Kind::Triplet | Kind::Pulse => length.windows.span(place.window),
        };
        let spectrum_s = length.length as f64 / plan.header.band.sample_rate_hz;
        let origin = Origin { bin: place.index, first_spectrum: spectra.start, spectrum_s };
        let power = self.powers.over_time(plan.chirp_phase(place.pair), length.length, place.index, spectra);
        let mut findings = match place.kind {
            Kind::Gaussian => self.gaussians(&power, place, scope.gaussian_gated),
            Kind::Triplet => self.triplets(&power, origin, scope.triplet_thresh),
            _ => self.pulses(&power, origin, place, scope.periods),
        };
        if is_lost_in_rounding(mean(&power), self.task.typical_power(length.length)) {
            findings.truths.clear();
        }
        findings
    }

    fn peaks(&mut self, place: Place) -> Findings {
        let plan = &self.task.plan;
        let (header, length) = (&plan.header, plan.length_of(place.pair));
        let power = self.powers.spectrum(plan.chirp_phase(place.pair), length.length, place.index);
        let detections = match length.autocorr.filter(|_| place.kind == Kind::Autocorr) {
            Some(rules) => {
                peaks::autocorrs(&self.powers.autocorrelation(&power), place.index, rules, &header.band)
            }
            None => peaks::spikes(&power, place.index, header.spike, &header.band),
        };
        let highest = detections.first().map_or(0.0, |peak| peak.peak_power);
        Findings { detections, truths: vec![Evidence::Peak(Estimate::exact(highest))] }
    }

    fn gaussians(&self, power: &[f32], place: Place, gated: &mut bool) -> Findings {
        let Some(plan) = &self.task.plan.gaussian else { return Findings::default() };
        let curve = gaussian::Curve::new(plan, power);
        Findings {
            detections: curve.fits(gated, place.index, self.task.plan.header.duration_s()),
            truths: curve.all_chisqrs().map(|(chisqr, null)| Evidence::exact_fit(chisqr, null)).collect(),
        }
    }

    fn triplets(&self, window: &[f32], origin: Origin, thresh: f64) -> Findings {
        let found = triplet::triplets(window, origin, thresh).take(self.task.plan.header.max_signals);
        let highest = crate::v8::detect::highest(window) / mean(window);
        Findings { detections: found.collect(), truths: vec![Evidence::Peak(Estimate::exact(highest))] }
    }

    fn pulses(&self, window: &[f32], origin: Origin, place: Place, wanted: &[usize]) -> Findings {
        let Some(folds) = &self.task.plan.length_of(place.pair).folds else { return Findings::default() };
        let periods = folds.periods().enumerate().filter(|(index, _)| wanted.binary_search(index).is_ok());
        let (mean, mut sums) = (mean(window), Vec::new());
        let truth = |(index, period)| {
            let (mut score, mut excess) = (f32::MIN, f32::MIN);
            pulse::fold(window, mean, folds, period, &mut sums, |fold| {
                (score, excess) = (score.max(fold.score()), excess.max(fold.excess()));
            });
            Evidence::Folds { period: index, score: Estimate::exact(score), excess: Estimate::exact(excess) }
        };
        let truths = periods.clone().map(truth).collect();
        let (periods, rules) = (periods.map(|(_, period)| period), &self.task.plan.header.pulse);
        let detections = pulse::pulses(window, origin, folds, periods, rules).into_iter().flatten().collect();
        Findings { detections, truths }
    }
}
