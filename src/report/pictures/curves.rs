//! The pictures of each of version 8's kinds of hit.

use std::ops::Range;

use maud::{Markup, html};

use super::hit_samples::{HitSamples, SPIKE_REACH_BINS};
use super::plot::{Axis, EXCESS_LABEL, Plot, TIME_LABEL};
use crate::candidates::HitInContext;
use crate::formats::signal::{Detail, Signal};
use crate::v8::detect::{mean, pulse};
use crate::v8::task::Task;

const POWER_LABEL: &str = "power (× noise)";

/// The period at which a search folded, and how many pulses that holds.
#[derive(Clone, Copy)]
struct Fold {
    period_s: f64,
    pulses: usize,
}

/// One fold of a pulse's window, in multiples of the noise.
struct FoldedProfile {
    /// How far its peak is from the hit's.
    miss: f32,
    values: Vec<f64>,
    level: f32,
}

/// The pictures of one hit. Without the workunit's `task`, only the curves that the result holds can be
/// drawn.
pub(super) fn draw(found: HitInContext, task: Option<&Task>) -> Vec<Markup> {
    let Some(signal) = found.hit.signal() else { return Vec::new() };
    let mut in_workunit = task.and_then(|task| HitSamples::new(signal, task));
    let own = match &signal.detail {
        Detail::Spike => in_workunit.as_mut().map(HitSamples::spike),
        Detail::Autocorr { delay_s } => in_workunit.as_mut().map(|in_workunit| in_workunit.lags(*delay_s)),
        Detail::Gaussian { sigma, max_power, pot, .. } => {
            (!pot.is_empty()).then(|| gaussian(found, signal, *sigma, *max_power, pot))
        }
        Detail::Pulse { period_s, len_prof, pot, .. } => {
            let fold = Fold { period_s: *period_s, pulses: found.hit.pulses_in_fold() };
            let folded = in_workunit.as_ref().and_then(|in_workunit| in_workunit.fold(fold, *len_prof));
            folded.or_else(|| (!pot.is_empty()).then(|| stored_fold(fold, pot)))
        }
        Detail::Triplet { period_s } => {
            in_workunit.as_ref().and_then(|in_workunit| in_workunit.bursts(*period_s))
        }
    };
    own.into_iter().chain(in_workunit.into_iter().flat_map(HitSamples::waterfalls)).collect()
}

fn gaussian(
    HitInContext { hit, context }: HitInContext,
    signal: &Signal,
    sigma: f64,
    max_power: f64,
    pot: &[u8],
) -> Markup {
    let peak_s = hit.middle_s() - context.search.start_s;
    let point_s = context.search.duration_s / pot.len() as f64;
    let values: Vec<f64> =
        pot.iter().map(|&value| f64::from(value) / 255.0 * max_power - signal.mean_power).collect();
    let height = signal.peak_power;
    let fit = (0..=4 * pot.len())
        .map(|quarter| quarter as f64 / 4.0 * point_s)
        .map(|time_s| [time_s, height * (-((time_s - peak_s) / point_s / sigma).powi(2)).exp2()]);
    let plot = Plot::new(
        Axis::new(TIME_LABEL, 0.0, pot.len() as f64 * point_s),
        Axis::around(EXCESS_LABEL, values.iter().copied().chain([0.0, height]), 1.0),
    );
    let marks = html! { (plot.steps(&values, 0.0, point_s)) (plot.line("fit", fit)) };
    plot.figure(marks, html! { "Power in the hit's bin, and the beam's shape as fitted." (peak([height])) })
}

fn stored_fold(fold: Fold, pot: &[u8]) -> Markup {
    let values: Vec<f64> = pot.iter().map(|&value| f64::from(value) / 2.55).collect();
    profile(fold, &values, "power (% of its range)", None)
}

fn profile(Fold { period_s, pulses }: Fold, values: &[f64], label: &str, level: Option<f64>) -> Markup {
    let plot = Plot::new(
        Axis::new("time in the fold (s)", 0.0, period_s),
        Axis::around(label, values.iter().copied().chain(level), 0.01),
    );
    let marks = html! {
        (plot.steps(values, 0.0, period_s / values.len() as f64))
        @if let Some(level) = level { (plot.level(level)) }
    };
    plot.figure(marks, html! {
        "The folded profile" @if level.is_some() { ", and the threshold." (peak(values.iter().copied())) } @else { "." }
        @if pulses > 1 { (format!(" The search folded at {pulses} periods, so it has {pulses} pulses, {:.4} s apart.", period_s / pulses as f64)) }
    })
}

/// A sentence that gives the highest of the values that are drawn.
fn peak(values: impl IntoIterator<Item = f64>) -> String {
    format!(" The peak is {:.2}.", values.into_iter().fold(f64::MIN, f64::max))
}

impl HitSamples<'_> {
    fn waterfalls(mut self) -> Vec<Markup> {
        match self.signal.detail {
            Detail::Autocorr { .. } => Vec::new(),
            Detail::Pulse { .. } => vec![self.waterfall(self.seconds_of(self.window()))],
            Detail::Triplet { period_s } => vec![self.waterfall(self.around_bursts(period_s))],
            Detail::Spike => {
                vec![self.waterfall(0.0..self.task.plan.header.duration_s()), self.spike_waterfall()]
            }
            Detail::Gaussian { .. } => {
                let recorded = self.waterfall(0.0..self.task.plan.header.duration_s());
                [recorded].into_iter().chain(self.dechirped_waterfall()).collect()
            }
        }
    }

    /// Plots the spectrum in which a spike was found, around its bin.
    fn spike(&mut self) -> Markup {
        let length = self.length.length;
        let spectrum = self.spike_spectrum();
        let powers = self.in_means(spectrum);
        let reach = SPIKE_REACH_BINS.min((length - 1) / 2);
        let values = Vec::from_iter(
            (0..=2 * reach).map(|column| f64::from(powers[(self.bin() + length + column - reach) % length])),
        );
        let edge_hz = (reach as f64 + 0.5) * self.bin_hz();
        let plot = Plot::new(
            Axis::new("frequency from the hit (Hz)", -edge_hz, edge_hz),
            Axis::around("power (× mean)", values.iter().copied().chain([0.0]), 1.0),
        );
        let marks = html! {
            (plot.steps(&values, -edge_hz, self.bin_hz()))
            (plot.level(self.task.plan.header.spike.thresh))
            (plot.ring([0.0, values[reach]]))
        };
        plot.figure(
            marks,
            html! { "The spectrum in which it was found, and the threshold." (peak([values[reach]])) },
        )
    }

    /// Plots the autocorrelation against delay.
    fn lags(&mut self, delay_s: f64) -> Markup {
        let length = self.length.length;
        let lag_s = self.rate_hz().recip();
        let spectrum = self.spectra_in(&(self.time_s..self.time_s), length).start;
        let power = self.powers.spectrum(self.chirp(), length, spectrum);
        let lags = self.powers.autocorrelation(&power);
        let values = relative_to(&lags[1..], mean(&lags) / 2.0);
        let ringed = values.get(((delay_s / lag_s).round() as usize).wrapping_sub(1)).copied().unwrap_or(0.0);
        let plot = Plot::new(
            Axis::new("delay (s)", 0.0, lags.len() as f64 * lag_s),
            Axis::around("power (× mean)", values.iter().copied().chain([0.0]), 1.0),
        );
        let marks = html! {
            (plot.steps(&values, 0.5 * lag_s, lag_s))
            @if let Some(rules) = self.length.autocorr { (plot.level(rules.thresh)) }
            (plot.ring([delay_s, ringed]))
        };
        plot.figure(marks, html! { "The autocorrelation, and the threshold." (peak([ringed])) })
    }

    /// Folds the window again, as the search did.
    fn fold(&self, found: Fold, fold_length: usize) -> Option<Markup> {
        let folds = self.length.folds.as_ref()?;
        let window = self.over_time(self.window());
        let samples = found.period_s * self.bin_hz();
        let mean = mean(&window);
        let is_ours = |own: f64| (own / samples - 1.0).abs() < 1e-6;
        let mut best: Option<FoldedProfile> = None;
        for period in folds
            .periods()
            .filter(|period| is_ours(period.samples() / (period.samples() / samples).log2().round().exp2()))
        {
            pulse::fold(&window, mean, folds, period, &mut Vec::new(), |fold| {
                let miss = (fold.top / fold.adds - 1.0 - self.signal.peak_power as f32).abs();
                if fold.sums.len() == fold_length && best.as_ref().is_none_or(|best| miss < best.miss) {
                    let values = relative_to(fold.sums, mean * fold.adds);
                    best = Some(FoldedProfile { miss, values, level: fold.level / fold.adds });
                }
            });
        }
        let FoldedProfile { values, level, .. } = best?;
        let excesses: Vec<f64> = values.iter().map(|value| value - 1.0).collect();
        Some(profile(found, &excesses, EXCESS_LABEL, Some(f64::from(level) - 1.0)))
    }

    /// Plots a triplet's bin over time, and rings its three bursts.
    fn bursts(&self, period_s: f64) -> Option<Markup> {
        let bursts = self.triplet(period_s)?;
        let around = self.spectra_in(&self.around_bursts(period_s), self.length.length);
        let spectra = around.start.min(bursts[0])..around.end.max(bursts[2] + 1);
        let span_s = self.seconds_of(spectra.clone());
        let spectrum_s = self.bin_hz().recip();
        let values = relative_to(&self.over_time(spectra.clone()), self.signal.mean_power as f32);
        let plot = Plot::new(
            Axis::new(TIME_LABEL, span_s.start, span_s.end),
            Axis::around(POWER_LABEL, values.iter().copied().chain([0.0]), 1.0),
        );
        let bursts =
            bursts.map(|spectrum| [(spectrum as f64 + 0.5) * spectrum_s, values[spectrum - spectra.start]]);
        let marks = html! {
            (plot.steps(&values, span_s.start, spectrum_s))
            (plot.level(self.task.plan.header.triplet.thresh))
            @for burst in bursts { (plot.ring(burst)) }
        };
        let caption = "Power in the hit's bin, with the three bursts and the threshold.";
        Some(plot.figure(marks, html! { (caption) (peak(bursts.map(|[_, power]| power))) }))
    }

    fn around_bursts(&self, period_s: f64) -> Range<f64> {
        let reach_s = 2.0 * period_s.abs() + 8.0 / self.bin_hz();
        self.time_s - reach_s..self.time_s + reach_s
    }
}

fn relative_to(powers: &[f32], mean: f32) -> Vec<f64> {
    powers.iter().map(|power| f64::from(power / mean)).collect()
}
