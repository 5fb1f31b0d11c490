//! Confirming: works the places that a back end named out again, with the plain detectors, and gives
//! what is really there to the ledger.
//!
//! A confirmation takes milliseconds, and a range may bring thousands of candidates. So only the
//! sites that may be reported are all confirmed. The rest can only become a best, and wait as
//! [contenders](crate::contenders).

use std::time::Instant;

use crate::backend::{Candidate, Evidence, Figure, Floors, Site};
use crate::contenders::Contenders;
use crate::detect::power::Powers;
use crate::detect::{Origin, gaussian, peaks, pulse, triplet};
use crate::ledger::Ledger;
use crate::plan::Plan;
use crate::profile::Profile;
use crate::signal::Kind;
use crate::task::Task;

/// How many fold elements [`Confirmer::prime`] looks at. That takes about 2 ms.
const PRIMING_ELEMENTS: usize = 1 << 20;

pub(crate) struct Confirmer<'a> {
    plan: &'a Plan,
    powers: Powers<'a>,
    contenders: Contenders,
    pub ledger: Ledger<'a>,
}

impl<'a> Confirmer<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self {
            plan: &task.plan,
            powers: Powers::new(&task.samples),
            contenders: Contenders::default(),
            ledger: Ledger::new(&task.plan),
        }
    }

    /// Finds a first best pulse among the first `pair_count` pairs, before any is screened. Without
    /// one, a third of all periods would pass the floor.
    pub fn prime(&mut self, pair_count: usize) {
        let Some(pair) = self.plan.pairs[..pair_count].iter().position(|pair| pair.pulses) else { return };
        let length = self.plan.length_of(pair);
        let Some(folds) = &length.folds else { return };
        let site = Site { pair, kind: Kind::Pulse, place: 1, window: 0 };
        let (window, origin) = self.window(site);
        let periods = folds.periods().take(2 * PRIMING_ELEMENTS / window.len());
        let [best, _] = pulse::pulses(&window, origin, folds, periods, &self.plan.header.pulse);
        self.ledger.enter(site, best);
    }

    /// Settles all the candidates of the next range of pairs.
    pub fn settle(&mut self, mut candidates: Vec<Candidate>, profile: &mut Profile) {
        profile.time("sort candidates", 0, || candidates.sort_by_key(|candidate| candidate.site));
        for group in candidates.chunk_by(|a, b| a.site == b.site) {
            if self.ledger.has_overflowed() {
                return;
            }
            profile.confirmations_mut(group[0].site.kind).candidates += group.len() as u64;
            if group.iter().any(|candidate| self.cannot_wait(candidate)) {
                self.confirm(group, profile);
            } else if self.ledger.accepts_unreported(group[0].site) {
                self.contenders.add(group, self.plan.gaussian.as_ref());
            }
        }
        self.contenders.drop_outrun();
        // A fit may yet be refused by a rule that the back ends leave out, so no figure of theirs can
        // raise the Gaussian floor. Only a confirmed one does.
        self.confirm_contenders(Kind::Gaussian, profile);
    }

    /// Settles the bests, after the last range.
    pub fn finish(mut self, profile: &mut Profile) -> Ledger<'a> {
        Kind::ALL.into_iter().for_each(|kind| self.confirm_contenders(kind, profile));
        self.ledger
    }

    pub fn floors(&self) -> Floors {
        self.ledger.floors(|kind| self.contenders.assured_score(kind))
    }

    fn confirm_contenders(&mut self, kind: Kind, profile: &mut Profile) {
        for contender in self.contenders.take(kind) {
            let site = contender.candidates[0].site;
            if !self.ledger.has_overflowed() && self.ledger.would_lead(site, contender.highest_score) {
                self.confirm(&contender.candidates, profile);
            }
        }
    }

    /// Whether this may be reported, or may change how later places are searched.
    fn cannot_wait(&self, candidate: &Candidate) -> bool {
        let header = &self.plan.header;
        match (candidate.evidence, candidate.site.kind) {
            (Evidence::Peak(power), Kind::Spike) => f64::from(power.upper()) > header.spike.thresh,
            (Evidence::Peak(power), Kind::Autocorr) => {
                header.autocorr.is_some_and(|(_, rules)| f64::from(power.upper()) > rules.thresh)
            }
            (Evidence::Peak(_), _) => true,
            (Evidence::Opening, _) => !self.ledger.gaussian_gated,
            (Evidence::Fit { null_chisqr, tall, .. }, _) => {
                tall && f64::from(null_chisqr.upper()) >= header.gaussian.null_chisqr_thresh
            }
            (Evidence::Folds { excess, .. }, _) => excess.upper() > 0.0,
        }
    }

    /// Confirms the site that these candidates share.
    fn confirm(&mut self, group: &[Candidate], profile: &mut Profile) {
        let (site, start) = (group[0].site, Instant::now());
        match site.kind {
            Kind::Spike | Kind::Autocorr => self.confirm_spectrum(site),
            Kind::Gaussian => self.confirm_gaussians(site),
            Kind::Triplet => {
                let (window, origin) = self.window(site);
                self.ledger.enter(site, triplet::triplets(&window, origin, self.plan.header.triplet.thresh));
            }
            Kind::Pulse => self.confirm_pulses(site, &leading_periods(group)),
        }
        let confirmations = profile.confirmations_mut(site.kind);
        confirmations.confirmed += 1;
        confirmations.seconds += start.elapsed().as_secs_f64();
        profile.record("confirm", self.plan.length_of(site.pair).length, start, start.elapsed());
    }

    fn confirm_spectrum(&mut self, site: Site) {
        let (header, length) = (&self.plan.header, self.plan.length_of(site.pair));
        let power = self.powers.spectrum(self.plan.chirp_phase(site.pair), length.length, site.place);
        let detections = match length.autocorr.filter(|_| site.kind == Kind::Autocorr) {
            Some(rules) => {
                peaks::autocorrs(&self.powers.autocorrelation(&power), site.place, rules, &header.band)
            }
            None => peaks::spikes(&power, site.place, header.spike, &header.band),
        };
        self.ledger.enter(site, detections);
    }

    fn confirm_gaussians(&mut self, site: Site) {
        let Some(plan) = &self.plan.gaussian else { return };
        let length = self.plan.length_of(site.pair);
        let power = self.powers.over_time(
            self.plan.chirp_phase(site.pair),
            length.length,
            site.place,
            0..length.spectra,
        );
        let curve = gaussian::Curve::new(plan, &power);
        let fits = curve.fits(&mut self.ledger.gaussian_gated, site.place, self.plan.header.duration_s());
        self.ledger.enter(site, fits);
    }

    /// `places` are the periods to fold at, by their place in the order of the search, ascending.
    fn confirm_pulses(&mut self, site: Site, places: &[usize]) {
        let Some(folds) = &self.plan.length_of(site.pair).folds else { return };
        let (window, origin) = self.window(site);
        let periods = folds.periods().enumerate().filter(|(place, _)| places.binary_search(place).is_ok());
        let found =
            pulse::pulses(&window, origin, folds, periods.map(|(_, period)| period), &self.plan.header.pulse);
        self.ledger.enter(site, found.into_iter().flatten());
    }

    fn window(&self, site: Site) -> (Vec<f32>, Origin) {
        let length = self.plan.length_of(site.pair);
        let span = length.windows.span(site.window);
        let spectrum_s = length.length as f64 / self.plan.header.band.sample_rate_hz;
        let origin = Origin { bin: site.place, first_spectrum: span.start, spectrum_s };
        (self.powers.over_time(self.plan.chirp_phase(site.pair), length.length, site.place, span), origin)
    }
}

/// The periods that may hold a window's best fold or its reported one, ascending. Under radar that is
/// a handful out of thousands.
fn leading_periods(group: &[Candidate]) -> Vec<usize> {
    let figures = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { period, score, excess } => Some((period, [score, excess])),
        _ => None,
    };
    let folds: Vec<(usize, [Figure; 2])> = group.iter().filter_map(figures).collect();
    let sure =
        [0, 1].map(|which| folds.iter().map(|(_, figures)| figures[which].lower()).fold(0.0, f32::max));
    let leading = folds
        .iter()
        .filter(|(_, figures)| figures.iter().zip(sure).any(|(figure, sure)| figure.upper() >= sure));
    let mut periods: Vec<usize> = leading.map(|(period, _)| *period).collect();
    periods.sort_unstable();
    periods
}
