//! Describes the signals that one look at a subband has noticed, the strongest first.
//!
//! Whatever may owe its power to a stronger signal waits for the next round, by which time that has been taken out.

use super::best_track::BestTrack;
use super::description::Description;
use super::detection::Detection;
use super::fit::Fit;
use super::follow::{Seed, follow};
use super::notch::{Notch, Obstacles};
use super::peaks::Peak;
use super::powers::{LOBE_BINS, Powers, Strip};
use super::predictor::Uncertain;
use super::refine::{refine, trimmed};
use super::unobstructed::Unobstructed;
use crate::sky::{Bins, Curve, Track};
use crate::tones::curve_fit::{Point, curve_through};
use crate::tones::follow_up::Refinement;
use crate::tones::scores::Scores;

/// A ridge in shortened spectra is seen in at least this many. Anything briefer is a click.
const FEWEST_SHORT_SPECTRA: usize = 4;
/// The most bins that a ridge is taken to have. What is broad in shortened spectra shows better in the grid's own.
const WIDEST_RIDGE: usize = 32;
const WIDEST_SHORT_RIDGE: usize = 2;
/// A signal can lend power to a track that passes this many bins from its notch.
const LENDING_BINS: f64 = 12.0;
/// Away from other signals, a track must keep at least this share of its mean power.
const EVEN_SHARE: f64 = 0.8;
/// A track that runs this near to what has been taken out is a remnant of that, unless it has this share of its power
/// from elsewhere.
const REMNANT_BINS: f64 = 3.0;
const NEW_SHARE: f64 = 0.5;

pub(in crate::tones) struct Round<'a, P> {
    powers: &'a P,
    scores: &'a Scores,
    obstacles: Obstacles<'a>,
    detections: Vec<Detection>,
}

impl<'a, P: Powers> Round<'a, P> {
    /// `taken_out` is what earlier rounds have removed.
    pub fn new(powers: &'a P, scores: &'a Scores, taken_out: &'a [Notch]) -> Self {
        let obstacles = Obstacles {
            taken_out,
            present: Vec::new(),
            false_sidebands: powers.false_sidebands(),
            least_power: powers.grid().deviation(),
        };
        Self { powers, scores, obstacles, detections: Vec::new() }
    }

    /// Gives its signals, and all that is to be taken out.
    pub fn finish(self) -> (Vec<Detection>, Vec<Notch>) {
        (self.detections, self.obstacles.present)
    }

    pub fn count(&self) -> usize {
        self.obstacles.present.len()
    }

    /// Whether a peak is part of a signal that is known already.
    pub fn explains(&self, peak: &Peak) -> bool {
        let scale = peak.shortening as f64;
        let bin = peak.bin as f64 * scale;
        let holds_it = |notch: &Notch| {
            // Under a Hann window, sidelobes fall with the sixth power of the distance.
            let sidelobes = (notch.power / scale / f64::from(peak.power)).powf(1.0 / 6.0);
            let reach = scale * (LOBE_BINS + sidelobes) - LOBE_BINS;
            self.is_mostly(peak, |spectrum| notch.distance(spectrum, bin) <= reach)
        };
        self.obstacles.present.iter().chain(self.obstacles.taken_out).any(holds_it)
    }

    /// Whether a peak is too near to a stronger signal to be measured before that has been taken out.
    pub fn must_wait(&self, peak: &Peak) -> bool {
        let bin = (peak.bin * peak.shortening) as f64;
        let power = f64::from(peak.power);
        self.is_mostly(peak, |spectrum| {
            !self.obstacles.is_clear(spectrum, bin, power, peak.shortening)
                || self.obstacles.may_be_sideband(spectrum, bin, power * peak.shortening as f64)
        })
    }

    /// Whether something holds in most of a peak's spectra.
    fn is_mostly(&self, peak: &Peak, holds: impl Fn(usize) -> bool) -> bool {
        let spectra = self.powers.grid().spectra;
        match peak.spectrum {
            Some(spectrum) => holds(spectrum / peak.shortening),
            None => 2 * (0..spectra).filter(|&spectrum| holds(spectrum)).count() > spectra,
        }
    }

    /// Follows the ridge that a peak is on. `seen_in` are the spectra that have the peak.
    pub fn add_peak(&mut self, peak: &Peak, seen_in: &impl Powers) {
        let grid = self.powers.grid();
        let power = f64::from(peak.power) * peak.bins as f64;
        let Some(spectrum) = peak.spectrum else {
            let line = Track::<Bins>::starting_at(peak.bin as f64, 0.0);
            let fit = self.fit_and_follow(Curve::straight(line, 0.0..grid.spectra as f64), power);
            return self.add_ridge(fit);
        };
        let scale = peak.shortening as f64;
        let widest = if peak.shortening == 1 { WIDEST_RIDGE.max(4 * peak.bins) } else { WIDEST_SHORT_RIDGE };
        let seen_in =
            Unobstructed { powers: seen_in, obstacles: &self.obstacles, shortening: peak.shortening };
        let seed = Seed::at_peak(&seen_in, spectrum, peak.bin as f64, widest);
        let on_grid = |point: Point| Point {
            time: point.time / scale,
            frequency: point.frequency * scale,
            weight: point.weight / (scale * scale),
            duration: point.duration / scale,
        };
        let points: Vec<Point> = follow(&seen_in, seed, power).into_iter().map(on_grid).collect();
        if peak.shortening > 1 && points.len() < FEWEST_SHORT_SPECTRA {
            return;
        }
        let curve = curve_through(&points).unwrap_or_else(|| {
            let line = Track::<Bins>::through(seed.bin, seed.time, seed.drift.value);
            Curve::straight(line, spectrum as f64..spectrum as f64 + 1.0)
        });
        let fit = Fit::near(
            in_whole_spectra(&curve),
            power * scale,
            self.powers,
            &self.obstacles,
            self.scores.scale,
        );
        self.add_ridge(fit);
    }

    /// Forgets the last signal, if bursts of noise could have made it. Says whether it has.
    pub fn forget_speckle(&mut self) -> bool {
        let is_forgotten = self.detections.pop_if(|last| last.description.may_be_speckle).is_some();
        if is_forgotten {
            self.obstacles.present.pop();
        }
        is_forgotten
    }

    fn add_ridge(&mut self, fit: Fit) {
        let ln_false_alarms = self.ln_false_alarms(&fit);
        if self.scores.is_hit(ln_false_alarms) {
            self.add(fit, ln_false_alarms, 0.0);
        }
    }

    /// Describes the signal that has given a track its high score.
    pub fn add_track(&mut self, track: &BestTrack) {
        if self.may_owe_its_score(track) {
            return;
        }
        let grid = self.powers.grid();
        let power = track.excesses.iter().sum::<f64>() / track.excesses.len() as f64 / grid.powers_in_bin();
        let margin = REMNANT_BINS + f64::from(1 << track.block.width) / 2.0;
        let is_new = |spectrum: usize, bin: f64| {
            self.obstacles.taken_out.iter().all(|notch| notch.distance(spectrum, bin) > margin)
        };
        let new_excess: f64 = excesses_where(track, is_new).iter().sum();
        let fit = self.fit_and_follow(track.curve.clone(), power);
        // The tempered powers of a strong line, or a straight piece of a bent one, understate it.
        let is_tempered = fit.excess * grid.averaged() > f64::from(self.scores.scale.knee) / 2.0 * fit.terms;
        let is_stronger = !fit.curve.is_straight() || is_tempered;
        let ln_false_alarms = if is_stronger {
            self.ln_false_alarms(&fit).min(track.ln_false_alarms)
        } else {
            track.ln_false_alarms
        };
        let known = self.detections.len();
        self.add(fit, ln_false_alarms, (track.score / self.scores.thresholds[track.block.width]).into());
        if new_excess < NEW_SHARE * track.excesses.iter().sum::<f64>() {
            self.detections.truncate(known);
        }
        // Whatever the fit has made of it, the track must not come back in the next round.
        let is_covered = |spectrum: usize, bin: f64| {
            self.obstacles.present.iter().any(|notch| notch.distance(spectrum, bin) <= margin)
        };
        if excesses_where(track, is_covered).iter().sum::<f64>()
            < (1.0 - EVEN_SHARE) * track.excesses.iter().sum::<f64>()
        {
            let half = margin - REMNANT_BINS;
            self.obstacles.present.push(Notch::along(&track.curve, &[-half..half], power, self.powers));
        }
    }

    /// Describes the tone on a track that longer spectra have shown to be promising, if it is a hit in the host's own.
    pub fn add_lead(&mut self, curve: &Curve) {
        let grid = self.powers.grid();
        let is_known = |&spectrum: &usize| {
            let mut notches = self.obstacles.present.iter().chain(self.obstacles.taken_out);
            notches.any(|notch| notch.distance(spectrum, curve.at(spectrum as f64 + 0.5)) <= REMNANT_BINS)
        };
        if (0..grid.spectra).filter(is_known).count() as f64 > NEW_SHARE * grid.spectra as f64 {
            return;
        }
        let Some(refinement) = refine(curve, 0.0, self.powers, &self.obstacles) else { return };
        if self.scores.is_hit(self.scores.leads.ln_false_alarms_of(&refinement)) {
            let terms = grid.terms(0);
            let curve = Curve::straight(refinement.curve.best_line::<Bins>(), curve.span());
            let fit = Fit { curve, width: 1, bins: 1, terms, excess: refinement.power * terms };
            self.add_refined(fit, Some(refinement), f64::INFINITY, 1.0);
        }
    }

    /// Whether a track may be high only because it passes stronger signals. The next round will tell.
    fn may_owe_its_score(&self, track: &BestTrack) -> bool {
        let width = f64::from(1 << track.block.width);
        let mean = track.excesses.iter().sum::<f64>() / track.excesses.len() as f64;
        let grid = self.powers.grid();
        let power = mean / grid.powers_in_bin();
        let is_apart = |spectrum: usize, bin: f64| {
            let is_beyond = |notch: &Notch| {
                // At this track's chirp rate, a signal of another drift is smeared by the difference.
                let smear = (track.curve.drift_at(0.0) - notch.drifts[spectrum]).abs() / 2.0;
                notch.distance(spectrum, bin) > LENDING_BINS + width + smear
            };
            self.obstacles.present.iter().all(is_beyond)
        };
        let is_sideband =
            |spectrum: usize, bin: f64| self.obstacles.may_be_sideband(spectrum, bin, power / width);
        let apart =
            excesses_where(track, |spectrum, bin| is_apart(spectrum, bin) && !is_sideband(spectrum, bin));
        if apart.len() == track.excesses.len() {
            return false;
        }
        let excess: f64 = apart.iter().sum();
        let spread = grid.spread(1 << track.block.width);
        let terms = track.excesses.len() as f64 * grid.powers_in_bin() * width;
        let is_hit = self.scores.is_hit(self.scores.ln_false_alarms(terms / spread, excess / spread));
        let is_even = excess >= EVEN_SHARE * mean * apart.len() as f64;
        !(is_hit && is_even && 2 * apart.len() > track.excesses.len())
    }

    /// The best line near a straight one, or the curve that it proves to be a piece of.
    fn fit_and_follow(&self, straight: Curve, power: f64) -> Fit {
        let fit_near =
            |curve: Curve| Fit::near(curve, power, self.powers, &self.obstacles, self.scores.scale);
        let fit = fit_near(straight);
        let powers = Unobstructed::new(self.powers, &self.obstacles);
        let followed = curve_through(&follow(&powers, self.seed_on(&fit), power));
        let bent =
            followed.filter(|curve| !curve.is_straight()).map(|curve| fit_near(in_whole_spectra(&curve)));
        bent.filter(|bent| bent.merit() > fit.merit()).unwrap_or(fit)
    }

    /// A seed where a line is strongest.
    fn seed_on(&self, fit: &Fit) -> Seed {
        let grid = self.powers.grid();
        let spectra = fit.spectra();
        let excess_in = |spectrum: usize| {
            let each_side = grid.smear(fit.curve.drift_at(spectrum as f64 + 0.5)) as usize / 2;
            let strip = self.powers.strip(
                spectrum,
                0..grid.polarisations,
                Strip::along(&fit.curve, spectrum, each_side, 1),
            );
            strip.iter().map(|&power| f64::from(power) - grid.powers_in_bin()).sum::<f64>()
        };
        let excesses: Vec<f64> = spectra.clone().map(excess_in).collect();
        let run = spectra.len().div_ceil(4);
        let sums = excesses.windows(run).map(|excesses| excesses.iter().sum::<f64>());
        let first = sums.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(first, _)| first);
        let time = (spectra.start + first) as f64 + run as f64 / 2.0;
        let drift =
            Uncertain { value: fit.curve.drift_at(time), variance: (fit.bins as f64 / run as f64).powi(2) };
        let excess = fit.power_in_bin() * fit.bins as f64 * grid.powers_in_bin();
        // A line that is wide for its bend alone is narrow in each step.
        Seed {
            time,
            bin: fit.curve.at(time),
            drift,
            width: grid.line_bins(fit.width.div_ceil(2), drift.value),
            excess,
        }
    }

    fn ln_false_alarms(&self, fit: &Fit) -> f64 {
        self.scores.ln_false_alarms(fit.terms.max(1.0), fit.excess) + fit.knots_cost()
    }

    /// `strength` is its score over the threshold, if it has one.
    fn add(&mut self, fit: Fit, ln_false_alarms: f64, strength: f64) {
        let may_gain = fit.width == 1 && fit.curve.knots().len() <= 3;
        let power = fit.power_in_bin();
        let refinement = may_gain.then(|| refine(&fit.curve, power, self.powers, &self.obstacles)).flatten();
        self.add_refined(fit, refinement, ln_false_alarms, strength);
    }

    fn add_refined(&mut self, fit: Fit, refinement: Option<Refinement>, ln_false_alarms: f64, strength: f64) {
        // The steps' statistics are those of the whole integration.
        let of_whole = refinement.as_ref().filter(|_| fit.spectra().len() == self.powers.grid().spectra);
        let ln_false_alarms = of_whole
            .map_or(ln_false_alarms, |own| ln_false_alarms.min(self.scores.leads.ln_false_alarms_of(own)));
        let mut least_power = self.scores.least_power(fit.bins as f64);
        if let Some(refinement) = of_whole {
            least_power = least_power.min(self.scores.least_joined_power(refinement.joined));
        }
        let (mut fit, refinement) = match refinement {
            Some(refinement) => trimmed(fit, refinement, self.powers, &self.obstacles),
            None => (fit, None),
        };
        let gained = refinement.filter(|refinement| refinement.joined > 1);
        if let Some(refinement) = &gained {
            fit.curve = refinement.curve.clone();
        }
        let Some((mut description, notch)) = Description::of(fit, self.powers, &self.obstacles) else {
            return;
        };
        // A line that proves to be part of something broad has gained nothing.
        if let Some(refinement) = gained.filter(|_| description.fit.bins == 1) {
            description.measures.refine(&refinement, self.powers.grid());
        }
        let by_power = description.measures.shown_power * description.measures.duty / least_power;
        self.detections.push(Detection { description, ln_false_alarms, strength: strength.max(by_power) });
        self.obstacles.present.push(notch);
    }
}

/// A track's excesses in those spectra in which its bin passes a test.
fn excesses_where(track: &BestTrack, passes: impl Fn(usize, f64) -> bool) -> Vec<f64> {
    let spectra = track.curve.span().start as usize..;
    let passing = spectra
        .zip(&track.excesses)
        .filter(|&(spectrum, _)| passes(spectrum, track.curve.at(spectrum as f64 + 0.5)));
    passing.map(|(_, excess)| *excess).collect()
}

/// The same curve, over all of each spectrum that it meets.
fn in_whole_spectra(curve: &Curve) -> Curve {
    const ROUNDING: f64 = 1e-6;
    let span = curve.span();
    let start = (span.start + ROUNDING).floor().max(0.0);
    let end = (span.end - ROUNDING).ceil().max(start + 1.0);
    curve.over(start..end)
}
