//! Spikes and autocorrelations: the highest values of one spectrum, or of its cosine transform.

use super::{RawSignal, mean};
use crate::formats::signal::Detail;
use crate::formats::workunit::header::{Band, PeakRules};

/// The highest bins of one spectrum, whether or not they pass the threshold.
pub(crate) fn spikes(power: &[f32], spectrum: usize, rules: PeakRules, band: &Band) -> Vec<RawSignal> {
    peaks(power, mean(power), rules)
        .map(|(bin, peak)| spike(peak, bin, spectrum, power.len(), rules, band))
        .collect()
}

/// The spike of this power, in means of its spectrum.
pub(crate) fn spike(
    power: f32,
    bin: usize,
    spectrum: usize,
    length: usize,
    rules: PeakRules,
    band: &Band,
) -> RawSignal {
    raw_signal(power, rules, middle_s(spectrum, length, band), Some(bin), Detail::Spike)
}

/// The highest lags of one spectrum. `lags` comes from [`super::power::Powers::autocorrelation`], and is half
/// as long as the spectrum.
pub(crate) fn autocorrs(lags: &[f32], spectrum: usize, rules: PeakRules, band: &Band) -> Vec<RawSignal> {
    let time_s = middle_s(spectrum, 2 * lags.len(), band);
    let autocorr = |(lag, peak): (usize, f32)| {
        raw_signal(peak, rules, time_s, None, Detail::Autocorr { delay_s: lag as f64 / band.sample_rate_hz })
    };
    // Version 8's mean divides by the spectrum's whole length, though there are only half as many lags.
    peaks(lags, mean(lags) / 2.0, rules).map(autocorr).collect()
}

/// The highest distinct values, highest first, each as its index and its ratio to `mean`. Index 0 is never
/// searched.
fn peaks(values: &[f32], mean: f32, rules: PeakRules) -> impl Iterator<Item = (usize, f32)> {
    let mut ceiling = f32::INFINITY;
    let next = move || {
        let mut top_index = 0;
        let mut top = 0.0;
        for (index, &value) in values.iter().enumerate().skip(1) {
            if value > top && value < ceiling {
                top_index = index;
                top = value;
            }
        }
        ceiling = top;
        (top > 0.0 && mean > 0.0).then(|| (top_index, top / mean))
    };
    std::iter::from_fn(next).take(rules.per_spectrum)
}

/// The time of the middle of a spectrum.
fn middle_s(spectrum: usize, length: usize, band: &Band) -> f64 {
    (spectrum as f64 + 0.5) * length as f64 / band.sample_rate_hz
}

fn raw_signal(
    peak_power: f32,
    rules: PeakRules,
    time_s: f64,
    bin: Option<usize>,
    detail: Detail,
) -> RawSignal {
    let reported = f64::from(peak_power) > rules.thresh;
    RawSignal { score: peak_power, reported, peak_power, mean_power: 1.0, time_s, bin, detail }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peaks_skip_index_0_and_take_the_first_of_equals_once() {
        let rules = PeakRules { thresh: 1.0, per_spectrum: 2 };
        let found: Vec<_> = peaks(&[99.0, 4.0, 8.0, 8.0, 2.0], 2.0, rules).collect();
        assert_eq!(found, [(2, 4.0), (1, 2.0)]);
    }
}
