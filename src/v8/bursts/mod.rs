//! Finds the bursts that fill a survey's band, and turns them down before the search.
//!
//! Noise whose level changes is like itself at some delays, and so gives autocorrelations. A burst also raises the mean of a
//! whole long spectrum, though a tone is still clear in the rest of it. So the samples are divided by the root of their
//! [level](steadiness). That would hide a radar, so the band's power is first searched for pulses and triplets, and the
//! strongest is a hit. Like the plain detectors, all this gives the same bits on every machine.

mod sidebands;

use std::f32::consts::LN_2;

use num_complex::Complex32;
use rustfft::FftPlannerScalar;

use super::carriers::{self, Carrier};
use super::detect::locate::{bin_hz, locate};
use super::detect::pulse::pulses;
use super::detect::triplet::triplets;
use super::detect::{Origin, RawSignal, highest, mask, mean};
use super::footprint::Sideband;
use super::plan::{LengthPlan, Plan};
use super::survey::PULSE_CEILING;
use crate::band::steadiness::{self, GROUP, Moments};
use crate::compute::statistics::median;
use crate::formats::signal::{Kind, Signal};
use crate::formats::survey::Survey;

/// Bursts fill the band if the median frequency has this share of their mean power.
const FILLED_SHARE: f64 = 0.4;
/// The noise's spectrum is measured in this many equal parts, if each then has this many bins.
const PARTS: usize = 256;
const FEWEST_BINS: usize = 256;

/// What the search must know of the bursts that were turned down.
#[derive(Default)]
pub(crate) struct Bursts {
    /// The hit that they make, if they repeat.
    pub signal: Option<Signal>,
    /// Those that turning them down has given to every tone, the strongest first.
    pub sidebands: Vec<Sideband>,
}

/// Flattens the noise in time, if it has bursts that fill the band.
pub(super) fn turn_down(
    samples: &mut [Complex32],
    carriers: &[Carrier],
    plan: &Plan,
    survey: &Survey,
) -> Bursts {
    let (powers, mean_power) = relative_powers(samples);
    // The powers of samples that have few bits scatter less than those of Gaussian noise, whose variance is 1.
    let variance = Moments::of(&powers).relative_variance().min(1.0);
    let of_groups = means_of_runs(&powers, GROUP);
    if Moments::of(&of_groups).is_steady_for(variance) || !fill_the_band(samples, &of_groups) {
        return Bursts::default();
    }
    let mut weights = vec![1.0; of_groups.len()];
    flatten(samples, &mut weights);
    // The filter that cut the subband rings in its margins after each burst. Once that is gone, the levels come out right.
    let band = &plan.header.band;
    if let Some(own_hz) = &band.own_hz {
        let below_hz = own_hz.start() - band.sample_rate_hz..=*own_hz.start();
        let above_hz = *own_hz.end()..=own_hz.end() + band.sample_rate_hz;
        mask::apply(samples, band, &[below_hz, above_hz]);
        flatten(samples, &mut weights);
    }
    // The noise that stands in for the carriers had no bursts, so it has just been turned up between them.
    carriers::replace_again(carriers, samples);
    whiten(samples, mean_power);
    Bursts {
        signal: strongest_burst(&powers, mean_power, plan, survey),
        sidebands: sidebands::of_weights(&weights, plan),
    }
}

/// Whether most frequencies rise and fall with the groups' `powers`, whose mean is 1. A pulsed carrier raises those too.
fn fill_the_band(samples: &[Complex32], powers: &[f32]) -> bool {
    let mut bins = samples[..samples.len() / GROUP * GROUP].to_vec();
    FftPlannerScalar::new().plan_fft_forward(GROUP).process(&mut bins);
    let mut covariances = [0.0; GROUP];
    for (bins, level) in bins.chunks(GROUP).zip(steadiness::levels(powers)) {
        for (covariance, bin) in covariances.iter_mut().zip(bins) {
            *covariance += f64::from((level - 1.0) * bin.norm_sqr());
        }
    }
    let mean = covariances.iter().sum::<f64>() / GROUP as f64;
    median(&mut covariances) > FILLED_SHARE * mean
}

/// Each sample's power over their mean, and that mean.
fn relative_powers(samples: &[Complex32]) -> (Vec<f32>, f32) {
    let mut powers: Vec<f32> = samples.iter().map(Complex32::norm_sqr).collect();
    let mean_power = mean(&powers).max(f32::MIN_POSITIVE);
    powers.iter_mut().for_each(|power| *power /= mean_power);
    (powers, mean_power)
}

/// Multiplies each group of samples by a weight, and its entry in `applied` too.
fn flatten(samples: &mut [Complex32], applied: &mut [f32]) {
    let (powers, _) = relative_powers(samples);
    let levels = steadiness::levels(&means_of_runs(&powers, GROUP));
    for ((group, level), applied) in samples.chunks_mut(GROUP).zip(levels).zip(applied) {
        let weight = level.sqrt().recip();
        *applied *= weight;
        group.iter_mut().for_each(|sample| *sample *= weight);
    }
}

/// Bursts that miss some frequencies leave the noise uneven, and that gives autocorrelations too.
fn whiten(samples: &mut [Complex32], mean_power: f32) {
    let count = samples.len();
    let mut planner = FftPlannerScalar::new();
    planner.plan_fft_forward(count).process(samples);
    for part in samples.chunks_mut((count / PARTS).max(FEWEST_BINS)) {
        let noise = median(&mut Vec::from_iter(part.iter().map(Complex32::norm_sqr))) / LN_2;
        let factor = if noise > 0.0 { (mean_power / (noise * count as f32)).sqrt() } else { 0.0 };
        part.iter_mut().for_each(|bin| *bin *= factor);
    }
    planner.plan_fft_inverse(count).process(samples);
}

fn means_of_runs(values: &[f32], length: usize) -> Vec<f32> {
    values.chunks(length).map(mean).collect()
}

/// A pulse has the true period, so it is preferred to any triplet. `powers` are the samples', in units of `mean_power`.
fn strongest_burst(powers: &[f32], mean_power: f32, plan: &Plan, survey: &Survey) -> Option<Signal> {
    let header = &plan.header;
    let mut found = Vec::new();
    for length in plan.lengths.iter().filter(|length| length.triplets || length.folds.is_some()) {
        // Every bin has the bursts, so the hit gets the middle one, or the next that is not masked.
        let is_masked = |bin: usize| {
            let hz = bin_hz(&header.band, length.length, bin);
            survey.masks_hz.iter().any(|mask| mask.contains(&hz))
        };
        let mut bins = (length.length / 2..length.length).chain(1..length.length / 2);
        let Some(bin) = bins.find(|&bin| !is_masked(bin)) else { continue };
        let mut of_mean_bin = means_of_runs(powers, length.length);
        of_mean_bin.iter_mut().for_each(|power| *power *= mean_power * length.length as f32);
        let signals = repeating_signals(&of_mean_bin, bin, length, plan);
        found.extend(signals.into_iter().map(|raw| (raw.score, locate(header, length.length, 0.0, raw))));
    }
    let is_pulse = |signal: &Signal| signal.kind() == Kind::Pulse;
    let (_, signal) = found.into_iter().max_by(|(a_score, a), (b_score, b)| {
        is_pulse(a).cmp(&is_pulse(b)).then(a_score.total_cmp(b_score))
    })?;
    Some(Signal { detections: Some(1), ..signal })
}

/// The strongest pulse and the first triplet in each window of one bin's powers.
fn repeating_signals(powers: &[f32], bin: usize, length: &LengthPlan, plan: &Plan) -> Vec<RawSignal> {
    let header = &plan.header;
    let spectrum_s = length.length as f64 / header.band.sample_rate_hz;
    let mut signals = Vec::new();
    for index in 0..length.windows.count() {
        let span = length.windows.span(index);
        let origin = Origin { bin, first_spectrum: span.start, spectrum_s };
        let window = &powers[span];
        if length.triplets {
            signals.extend(triplets(window, origin, header.triplet.thresh).next());
        }
        if let Some(folds) = &length.folds
            && highest(window) < PULSE_CEILING * mean(window)
        {
            let [strongest, _] = pulses(window, origin, folds, folds.periods(), &header.pulse);
            signals.extend(strongest.filter(|pulse| pulse.score > 1.0));
        }
    }
    signals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::complex::root_of_unity;
    use crate::v8::fixtures::noise_workunit;
    use crate::v8::task::Task;

    #[test]
    fn only_bursts_that_fill_the_band_change_the_samples() {
        let task = Task::new(&noise_workunit(1, 1 << 16, 0.0)).unwrap();
        let carrier = |at: usize| root_of_unity(at * 21, 100) * 3.0 * task.typical_power(1).sqrt();
        let is_changed = |in_burst: &dyn Fn(usize, Complex32) -> Complex32| {
            let sample = |(at, &own): (usize, _)| if at % 5000 < 500 { in_burst(at, own) } else { own };
            let before = Vec::from_iter(task.samples.iter().enumerate().map(sample));
            let mut after = before.clone();
            turn_down(&mut after, &[], &task.plan, &Survey::default());
            after != before
        };
        assert!(is_changed(&|_, noise| noise * 3.0));
        assert!(!is_changed(&|_, noise| noise));
        assert!(!is_changed(&|at, noise| noise + carrier(at)));
    }
}
