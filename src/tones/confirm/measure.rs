//! Measures a line that has been fitted: its true power in each polarisation, when it is on, and its errors.

use std::f64::consts::PI;
use std::ops::Range;

use super::fit::{Fit, spectra_in_band};
use super::notch::Obstacles;
use super::powers::{Powers, Strip, place_weight, weight_in_noise};
use super::unobstructed::Unobstructed;
use crate::compute::statistics::evidence;
use crate::tones::follow_up::Refinement;
use crate::tones::grid::Grid;

/// No power above the noise's is taken to be less than this.
const LEAST_EXCESS: f64 = 1e-3;
/// A line with this many deviations of the noise in each bin is measured in this many more on each side, so that no error in
/// its track costs any power.
const STRONG: f64 = 8.0;
const EXTRA_BINS: usize = 2;
/// A strong line is on in a spectrum if it has this share of its power there.
const ON_SHARE: f64 = 0.2;
/// Near the threshold a fit may stray to a peak of the noise. With this much evidence, that doubles its variance.
const STRAYING_EVIDENCE: f64 = 30.0;
/// With no padding, interpolation misplaces a line by about this many bins. One that stays in its place is misplaced alike in
/// every spectrum, by twice as much.
const UNPADDED_ERROR_BINS: f64 = 0.06;
/// A light curve has up to this many points in each integration.
const CURVE_POINTS: usize = 16;

#[derive(Clone, Debug)]
pub(in crate::tones) struct Measures {
    /// Its true mean power in each polarisation.
    pub powers: Vec<f64>,
    /// The power that it shows in a spectrum in which it is on, over that of the noise in a bin.
    pub shown_power: f64,
    /// The share of the time for which it is on, as far as the noise lets one tell.
    pub duty: f64,
    /// The middle of that time.
    pub middle: f64,
    /// The spectra in which its track was in the band.
    pub watched: Range<usize>,
    /// The standard errors of its best straight line: of its frequency at `surest_time`, and of its drift.
    pub bin_error: f64,
    pub drift_error: f64,
    pub surest_time: f64,
    /// It is as narrow as the bins of spectra that are this many times as long as the grid's.
    pub joined: usize,
    /// Times, and its power at each over its mean.
    pub light_curve: Vec<[f64; 2]>,
    /// The spectra in which it is on, and clear of other signals.
    pub(super) spectra_on: Vec<usize>,
    /// The bins in which its power was added up.
    bins: usize,
}

/// What one spectrum shows of the line, with the polarisations added.
struct Reading {
    spectrum: usize,
    excess: f64,
    exposure: f64,
}

impl Measures {
    /// `None` if the line is nowhere clear of other signals.
    pub(super) fn of(fit: &Fit, powers: &impl Powers, obstacles: &Obstacles) -> Option<Self> {
        let grid = powers.grid();
        let in_bin = fit.power_in_bin();
        let is_strong = in_bin >= STRONG * grid.deviation();
        // With no padding, even a faint line spills into one more bin on each side.
        let extra_bins = 2 * if is_strong { EXTRA_BINS } else { usize::from(grid.ladder.is_some()) };
        let mut excesses = vec![0.0; grid.polarisations];
        let mut exposures = vec![0.0; grid.polarisations];
        let mut readings = Vec::new();
        let watched = spectra_in_band(&fit.curve, grid);
        let mut hidden_beyond_span = 0;
        for spectrum in 0..grid.spectra {
            let bin = fit.curve.at(spectrum as f64 + 0.5);
            if powers.exposure(spectrum, 0, bin) == 0.0 {
                continue;
            }
            // Where it is hidden, it counts neither as on nor as off.
            if !obstacles.leave_clear(&fit.curve, spectrum, in_bin * fit.bins as f64) {
                hidden_beyond_span +=
                    usize::from(watched.contains(&spectrum) && !fit.spectra().contains(&spectrum));
                continue;
            }
            let middle = Strip::along(&fit.curve, spectrum, 0, 1);
            let bins = grid.line_bins(fit.width, middle.drift) + extra_bins;
            let strip =
                Strip { lowest_bin: middle.lowest_bin - (bins - 1) as f64 / 2.0, points: bins, ..middle };
            let share =
                if grid.ladder.is_some() { share_within(bins, grid.smear(middle.drift)) } else { 1.0 };
            let mut reading = Reading { spectrum, excess: 0.0, exposure: 0.0 };
            for own in 0..grid.polarisations {
                let sum: f32 =
                    Unobstructed::new(powers, obstacles).strip(spectrum, own..own + 1, strip).iter().sum();
                let excess = f64::from(sum) - bins as f64 * grid.averaged();
                let exposure = powers.exposure(spectrum, own, bin) * grid.averaged() * share;
                excesses[own] += excess;
                exposures[own] += exposure;
                reading.excess += excess;
                reading.exposure += exposure;
            }
            readings.push(reading);
        }
        let power = excesses.iter().sum::<f64>().max(LEAST_EXCESS) / exposures.iter().sum::<f64>();
        let share_seen = fit.spectra().len() as f64 / (watched.len() - hidden_beyond_span) as f64;
        let bins = fit.bins + extra_bins;
        let duty =
            duty(&readings, power, bins as f64 * grid.powers_in_bin() * grid.spread(bins)).min(share_seen);
        let is_on = |reading: &&Reading| {
            let is_lit = !is_strong || reading.excess >= ON_SHARE * power / duty * reading.exposure;
            is_lit && fit.spectra().contains(&reading.spectrum)
        };
        let on: Vec<&Reading> = readings.iter().filter(is_on).collect();
        let terms_on = on.len() as f64 * grid.powers_in_bin();
        let shown_power = (on.iter().map(|reading| reading.excess).sum::<f64>() / terms_on).max(LEAST_EXCESS);
        let spectra_on: Vec<usize> = on.iter().map(|reading| reading.spectrum).collect();
        let first_on = *spectra_on.first()?;

        let surest_time = spectra_on.iter().sum::<usize>() as f64 / on.len() as f64 + 0.5;
        // The drift within one spectrum tells a little too.
        let spread = |&spectrum: &usize| (spectrum as f64 + 0.5 - surest_time).powi(2) + 1.0 / 60.0;
        let time_variance = spectra_on.iter().map(spread).sum::<f64>() / on.len() as f64;
        let bin_error = if grid.ladder.is_some() {
            error_in_ladder(fit)
        } else {
            let straying = 1.0 + STRAYING_EVIDENCE / evidence(fit.terms, fit.excess).max(1.0);
            (straying / (on.len() as f64 * place_weight(grid, shown_power, fit.bins))).sqrt()
        };
        let drift_error = bin_error / time_variance.sqrt();
        let [lowest, highest] = fit.curve.swept(fit.curve.span());
        let stays = grid.ladder.is_some() && highest - lowest < 1.0;
        let bin_error = if stays { bin_error.max(2.0 * UNPADDED_ERROR_BINS) } else { bin_error };
        let mut over_time = vec![0.0; spectra_on[on.len() - 1] + 1 - first_on];
        on.iter().for_each(|reading| over_time[reading.spectrum - first_on] = reading.excess);
        let true_power =
            |(excess, exposure): (&f64, &f64)| excess.max(LEAST_EXCESS) / exposure.max(f64::MIN_POSITIVE);
        Some(Self {
            powers: excesses.iter().zip(&exposures).map(true_power).collect(),
            shown_power,
            duty,
            middle: first_on as f64 + middle(&over_time),
            watched,
            bin_error,
            drift_error,
            surest_time,
            joined: 1,
            light_curve: light_curve(&readings, power),
            spectra_on,
            bins,
        })
    }

    /// Takes in that the line has gained in longer spectra.
    pub(super) fn refine(&mut self, refinement: &Refinement, grid: &Grid) {
        /// No place in one spectrum is surer than this share of a joined bin.
        const LEAST_ERROR: f64 = 0.002;
        let joined = refinement.joined as f64;
        let spectra = self.spectra_on.len() as f64 / joined;
        let power = refinement.power * refinement.kept * joined;
        let terms = spectra * grid.powers_in_bin();
        let straying = 1.0 + STRAYING_EVIDENCE / evidence(terms, power * terms).max(1.0);
        // The power that it loses tells how far its phase strays, which moves it too.
        let from_phase = 0.2 * (1.0 - refinement.kept) / refinement.kept.powi(2);
        let in_spectrum = weight_in_noise(grid, power, 1).recip() + from_phase + LEAST_ERROR.powi(2);
        let factor = ((straying * in_spectrum / spectra).sqrt() / joined / self.bin_error).min(1.0);
        self.bin_error *= factor;
        self.drift_error *= factor;
        self.joined = refinement.joined;
    }

    /// Takes in that the noise under the line has this power, and not 1.
    pub(super) fn set_noise(&mut self, noise: f64) {
        self.set_shown_power(self.shown_power + self.bins as f64 * (1.0 - noise));
    }

    fn set_shown_power(&mut self, shown_power: f64) {
        let factor = shown_power / self.shown_power;
        self.powers.iter_mut().for_each(|power| *power *= factor);
        self.shown_power = shown_power;
    }

    /// Takes in that the line is this many bins wide, and shows this power in all.
    pub(super) fn broaden(&mut self, width: usize, shown_power: f64) {
        self.set_shown_power(shown_power);
        // The fit has only seen a strip of it, which may wander anywhere within it.
        let growth = 0.2 * width as f64 / self.bin_error;
        self.bin_error *= growth;
        self.drift_error *= growth;
    }
}

/// The standard error of a line's place in a filterbank, in bins. A smear has sharp edges, which are placed far better than the
/// middle of a wide line. The factors are measured on made-up tones.
fn error_in_ladder(fit: &Fit) -> f64 {
    let deviations = (2.0 * evidence(fit.terms, fit.excess)).sqrt().max(1.0);
    let of_line = 1.3 * fit.width as f64 / deviations;
    let of_smear = 4.2 * fit.bins as f64 / deviations.powi(2);
    of_line.hypot(of_smear).hypot(UNPADDED_ERROR_BINS)
}

/// The share of a tone's power that is within this many bins of a spectrum that was made with no window.
fn share_within(bins: usize, smear: f64) -> f64 {
    let smear = smear.max(0.1);
    let beyond = ((bins as f64 - smear) / 2.0).max(1.0);
    1.0 - libm::log1p(smear / beyond) / (PI * PI * smear)
}

fn light_curve(readings: &[Reading], mean_power: f64) -> Vec<[f64; 2]> {
    let point = |run: &[Reading]| {
        let sum = |value: fn(&Reading) -> f64| run.iter().map(value).sum::<f64>();
        let time = sum(|reading| reading.spectrum as f64 + 0.5) / run.len() as f64;
        [time, sum(|reading| reading.excess) / sum(|reading| reading.exposure) / mean_power]
    };
    readings.chunks(readings.len().div_ceil(CURVE_POINTS)).map(point).collect()
}

/// The share of the spectra in which a tone is on, from how much its excesses vary. Noise gives each this variance.
fn duty(readings: &[Reading], power: f64, noise_variance: f64) -> f64 {
    let count = readings.len() as f64;
    let mean_of = |value: &dyn Fn(&Reading) -> f64| readings.iter().map(value).sum::<f64>() / count;
    let mean = power * mean_of(&|reading| reading.exposure);
    let square = power * power * mean_of(&|reading| reading.exposure.powi(2));
    let variance = mean_of(&|reading| (reading.excess - power * reading.exposure).powi(2));
    // Noise gives a steady tone this variance, give or take three standard deviations.
    let steady_variance = (noise_variance + 2.0 * mean) * (1.0 + 3.0 * (5.0 / count).sqrt());
    square / (square + (variance - steady_variance).max(0.0))
}

/// The middle of the time for which a tone is on, counted from the start of the first of these spectra.
pub(super) fn middle(excesses: &[f64]) -> f64 {
    let weights: Vec<f64> = excesses.iter().map(|excess| excess.max(LEAST_EXCESS).powi(2)).collect();
    let moment: f64 = weights.iter().enumerate().map(|(at, weight)| weight * (at as f64 + 0.5)).sum();
    moment / weights.iter().sum::<f64>()
}
