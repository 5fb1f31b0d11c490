//! Works one site out with the plain detectors.

use crate::backend::{Evidence, Figure, Site};
use crate::detect::power::Powers;
use crate::detect::{Detection, Origin, gaussian, mean, peaks, pulse, triplet};
use crate::signal::Kind;
use crate::task::Task;

/// What is really at a site.
#[derive(Default)]
pub(crate) struct Findings {
    pub detections: Vec<Detection>,
    /// What a flawless back end could have said of it. Empty if it holds nothing but rounding errors.
    pub truths: Vec<Evidence>,
}

/// How to look at a site.
pub(crate) struct Scope<'a> {
    /// The periods to fold at, by their place in the order of the search, ascending.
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

    pub fn examine(&mut self, site: Site, scope: Scope) -> Findings {
        let (plan, length) = (&self.task.plan, self.task.plan.length_of(site.pair));
        let spectra = match site.kind {
            Kind::Spike | Kind::Autocorr => return self.peaks(site),
            Kind::Gaussian => 0..length.spectra,
            Kind::Triplet | Kind::Pulse => length.windows.span(site.window),
        };
        let spectrum_s = length.length as f64 / plan.header.band.sample_rate_hz;
        let origin = Origin { bin: site.place, first_spectrum: spectra.start, spectrum_s };
        let power = self.powers.over_time(plan.chirp_phase(site.pair), length.length, site.place, spectra);
        let mut findings = match site.kind {
            Kind::Gaussian => self.gaussians(&power, site, scope.gaussian_gated),
            Kind::Triplet => self.triplets(&power, origin, scope.triplet_thresh),
            _ => self.pulses(&power, origin, site, scope.periods),
        };
        if self.task.is_lost_in_rounding(mean(&power), length.length) {
            findings.truths.clear();
        }
        findings
    }

    fn peaks(&mut self, site: Site) -> Findings {
        let plan = &self.task.plan;
        let (header, length) = (&plan.header, plan.length_of(site.pair));
        let power = self.powers.spectrum(plan.chirp_phase(site.pair), length.length, site.place);
        let detections = match length.autocorr.filter(|_| site.kind == Kind::Autocorr) {
            Some(rules) => {
                peaks::autocorrs(&self.powers.autocorrelation(&power), site.place, rules, &header.band)
            }
            None => peaks::spikes(&power, site.place, header.spike, &header.band),
        };
        let highest = detections.first().map_or(0.0, |peak| peak.peak_power);
        Findings { detections, truths: vec![Evidence::Peak(Figure::exact(highest))] }
    }

    fn gaussians(&self, power: &[f32], site: Site, gated: &mut bool) -> Findings {
        let Some(plan) = &self.task.plan.gaussian else { return Findings::default() };
        let curve = gaussian::Curve::new(plan, power);
        Findings {
            detections: curve.fits(gated, site.place, self.task.plan.header.duration_s()),
            truths: curve.all_chisqrs().map(|(chisqr, null)| Evidence::exact_fit(chisqr, null)).collect(),
        }
    }

    fn triplets(&self, window: &[f32], origin: Origin, thresh: f64) -> Findings {
        let found = triplet::triplets(window, origin, thresh).take(self.task.plan.header.max_signals);
        let highest = crate::detect::highest(window) / mean(window);
        Findings { detections: found.collect(), truths: vec![Evidence::Peak(Figure::exact(highest))] }
    }

    fn pulses(&self, window: &[f32], origin: Origin, site: Site, places: &[usize]) -> Findings {
        let Some(folds) = &self.task.plan.length_of(site.pair).folds else { return Findings::default() };
        let periods = folds.periods().enumerate().filter(|(place, _)| places.binary_search(place).is_ok());
        let (mean, mut sums) = (mean(window), Vec::new());
        let truth = |(place, period)| {
            let (mut score, mut excess) = (f32::MIN, f32::MIN);
            pulse::fold(window, mean, folds, period, &mut sums, |fold| {
                (score, excess) = (score.max(fold.score()), excess.max(fold.excess()));
            });
            Evidence::Folds { period: place, score: Figure::exact(score), excess: Figure::exact(excess) }
        };
        let truths = periods.clone().map(truth).collect();
        let (periods, rules) = (periods.map(|(_, period)| period), &self.task.plan.header.pulse);
        let detections = pulse::pulses(window, origin, folds, periods, rules).into_iter().flatten().collect();
        Findings { detections, truths }
    }
}
