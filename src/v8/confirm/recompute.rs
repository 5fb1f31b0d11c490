//! Recomputes one place from the samples, with the plain detectors.

use crate::formats::signal::Kind;
use crate::v8::detect::power::Powers;
use crate::v8::detect::{Origin, RawSignal, gaussian, highest, mean, peaks, pulse, triplet};
use crate::v8::screen::bounds::is_lost_in_rounding;
use crate::v8::screen::{Estimate, Evidence, Place};
use crate::v8::task::Task;

/// What is really at a place.
#[derive(Default)]
pub(crate) struct Recomputed {
    pub signals: Vec<RawSignal>,
    /// The evidence that a back end with no rounding errors could have given. It is empty if the place holds
    /// nothing but rounding errors.
    pub exact: Vec<Evidence>,
    /// The highest power there, in multiples of the mean.
    pub highest_sample: f32,
}

/// What to compute at a place, where the plan leaves a choice.
pub(crate) struct Request<'a> {
    /// The periods to fold at, by their ascending indices in the order of the search.
    pub periods: &'a [usize],
    pub triplet_thresh: f64,
    /// Whether the search has made a Gaussian fit yet. The first fit sets it.
    pub has_fitted_gaussian: &'a mut bool,
}

pub(crate) struct Recomputer<'a> {
    task: &'a Task,
    powers: Powers<'a>,
}

impl<'a> Recomputer<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, powers: Powers::new(&task.samples) }
    }

    pub fn recompute(&mut self, place: Place, request: Request) -> Recomputed {
        let plan = &self.task.plan;
        let length = plan.length_of(place.pair);
        let spectra = match place.kind {
            Kind::Spike | Kind::Autocorr => return self.peaks(place),
            Kind::Gaussian => 0..length.spectra,
            Kind::Triplet | Kind::Pulse => length.windows.span(place.window),
        };
        let spectrum_s = length.length as f64 / plan.header.band.sample_rate_hz;
        let origin = Origin { bin: place.index, first_spectrum: spectra.start, spectrum_s };
        let power = self.powers.over_time(plan.chirp_phase(place.pair), length.length, place.index, spectra);
        let mut recomputed = match place.kind {
            Kind::Gaussian => self.gaussians(&power, place, request.has_fitted_gaussian),
            Kind::Triplet => self.triplets(&power, origin, request.triplet_thresh),
            _ => self.pulses(&power, origin, place, request.periods),
        };
        recomputed.highest_sample = highest(&power) / mean(&power);
        if is_lost_in_rounding(mean(&power), self.task.typical_power(length.length)) {
            recomputed.exact.clear();
        }
        recomputed
    }

    fn peaks(&mut self, place: Place) -> Recomputed {
        let plan = &self.task.plan;
        let header = &plan.header;
        let length = plan.length_of(place.pair);
        let power = self.powers.spectrum(plan.chirp_phase(place.pair), length.length, place.index);
        let signals = match length.autocorr {
            Some(rules) if place.kind == Kind::Autocorr => {
                let lags = self.powers.autocorrelation(&power);
                peaks::autocorrs(&lags, place.index, rules, &header.band)
            }
            _ => peaks::spikes(&power, place.index, header.spike, &header.band),
        };
        let highest_sample = signals.first().map_or(0.0, |peak| peak.peak_power);
        Recomputed { signals, exact: vec![Evidence::Peak(Estimate::exact(highest_sample))], highest_sample }
    }

    fn gaussians(&self, power: &[f32], place: Place, has_fitted: &mut bool) -> Recomputed {
        let Some(plan) = &self.task.plan.gaussian else { return Recomputed::default() };
        let curve = gaussian::Curve::new(plan, power);
        Recomputed {
            signals: curve.fits(has_fitted, place.index, self.task.plan.header.duration_s()),
            exact: curve.all_chisqrs().map(|(chisqr, null)| Evidence::exact_fit(chisqr, null)).collect(),
            ..Recomputed::default()
        }
    }

    fn triplets(&self, window: &[f32], origin: Origin, thresh: f64) -> Recomputed {
        let found = triplet::triplets(window, origin, thresh).take(self.task.plan.header.max_signals);
        let exact = vec![Evidence::Peak(Estimate::exact(highest(window) / mean(window)))];
        Recomputed { signals: found.collect(), exact, ..Recomputed::default() }
    }

    fn pulses(&self, window: &[f32], origin: Origin, place: Place, wanted: &[usize]) -> Recomputed {
        let Some(folds) = &self.task.plan.length_of(place.pair).folds else { return Recomputed::default() };
        let periods = folds.periods().enumerate().filter(|(index, _)| wanted.binary_search(index).is_ok());
        let mean = mean(window);
        let mut sums = Vec::new();
        let evidence = |(index, period)| {
            let mut score = f32::MIN;
            let mut excess = f32::MIN;
            pulse::fold(window, mean, folds, period, &mut sums, |fold| {
                score = score.max(fold.score());
                excess = excess.max(fold.excess());
            });
            Evidence::Folds { period: index, score: Estimate::exact(score), excess: Estimate::exact(excess) }
        };
        let exact = periods.clone().map(evidence).collect();
        let periods = periods.map(|(_, period)| period);
        let rules = &self.task.plan.header.pulse;
        let signals = pulse::pulses(window, origin, folds, periods, rules).into_iter().flatten().collect();
        Recomputed { signals, exact, ..Recomputed::default() }
    }
}
