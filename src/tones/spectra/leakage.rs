//! Takes a signal out of one spectrum.
//!
//! Its own bins are blanked. But with no window, a carrier also leaks into hundreds of bins beside those, and a faint tone
//! may be there. So that leakage is fitted and subtracted. A tone that sweeps from bin a to bin b leaks into bin k in proportion
//! to 1 / ((k − a)(k − b)), and only the factor is unknown.

use std::f32::consts::PI;
use std::ops::Range;

use super::flat::BLANK;

/// Leakage is subtracted until it is under this many deviations of the noise.
const NEGLIGIBLE: f32 = 0.005;
/// It is fitted up to this many times as far from the signal as its notch reaches, and in at least this many bins a side.
const FITTED_REACH: f32 = 3.0;
const FEWEST_BINS: f32 = 8.0;
/// A bin that is this many deviations above the fit holds another signal.
const OTHER_SIGNAL: f32 = 3.0;

/// A signal in one spectrum.
struct Source {
    /// The bins between which it has most of its power.
    swept: [f32; 2],
    power: f32,
}

/// `excesses` are those of one spectrum, and their noise has this deviation. `keep` is first given all that is about to change.
pub(super) fn take_out(
    excesses: &mut [f32],
    notch: Range<usize>,
    deviation: f32,
    mut keep: impl FnMut(&[f32], Range<usize>),
) {
    keep(excesses, notch.clone());
    let source = Source::within(excesses, notch.clone());
    blank(&mut excesses[notch.clone()]);
    let Some(source) = source else { return };
    let factor = source.fitted_factor(excesses, &notch, deviation);
    for bins in source.beside(&notch, (factor / (NEGLIGIBLE * deviation)).sqrt(), excesses.len()) {
        keep(excesses, bins.clone());
        for (step, excess) in excesses[bins.clone()].iter_mut().enumerate() {
            let without_leakage = *excess - factor * source.leakage_at(bins.start + step);
            *excess = if *excess == 0.0 { *excess } else { without_leakage };
        }
    }
}

/// Sets them to the level of the noise. Those that had no value stay so.
pub(super) fn blank(excesses: &mut [f32]) {
    for excess in excesses.iter_mut().filter(|excess| excess.to_bits() != BLANK.to_bits()) {
        *excess = 0.0;
    }
}

impl Source {
    fn within(excesses: &[f32], notch: Range<usize>) -> Option<Self> {
        let own = &excesses[notch.clone()];
        let peak = own.iter().copied().fold(0.0, f32::max);
        let is_strong = |&excess: &f32| excess > peak / 4.0;
        let first = notch.start + own.iter().position(is_strong)?;
        let last = notch.start + own.iter().rposition(is_strong)?;
        Some(Self { swept: [first as f32, last as f32], power: own.iter().sum() })
    }

    /// The bins below a notch and those above it that are within this many of the signal.
    fn beside(&self, notch: &Range<usize>, reach: f32, length: usize) -> [Range<usize>; 2] {
        let start = (self.swept[0] - reach) as usize;
        let end = ((self.swept[1] + reach) as usize).min(length);
        [start.min(notch.start)..notch.start, notch.end..end.max(notch.end)]
    }

    fn leakage_at(&self, bin: usize) -> f32 {
        let bin = bin as i32 as f32;
        ((bin - self.swept[0]) * (bin - self.swept[1])).recip()
    }

    /// By least squares. It is never more than a tone of the signal's power can leak.
    fn fitted_factor(&self, excesses: &[f32], notch: &Range<usize>, deviation: f32) -> f32 {
        let to_edge = (self.swept[0] - notch.start as f32).max(notch.end as f32 - self.swept[1]);
        let bins = self.beside(notch, FITTED_REACH * to_edge + FEWEST_BINS, excesses.len());
        let most = 1.5 * self.power.max(0.0) / (PI * PI);
        let mut factor = most;
        for _ in 0..2 {
            let mut moment = 0.0;
            let mut inertia = f32::MIN_POSITIVE;
            for bin in bins.clone().into_iter().flatten().filter(|&bin| excesses[bin] != 0.0) {
                let leakage = self.leakage_at(bin);
                moment += leakage * excesses[bin].min(factor * leakage + OTHER_SIGNAL * deviation);
                inertia += leakage * leakage;
            }
            factor = (moment / inertia).clamp(0.0, most);
        }
        factor
    }
}

#[cfg(test)]
mod tests {
    use super::super::originals::Originals;
    use super::*;

    #[test]
    fn a_carriers_leakage_goes_and_a_tone_on_it_stays() {
        let leaked = |bin: usize| 3000.0 * ((PI * 0.3).sin() / (PI * (bin as f32 - 500.3))).powi(2);
        let mut excesses: Vec<f32> = (0..1024).map(leaked).collect();
        excesses[540] += 1.0;
        let mut originals = Originals::default();
        take_out(&mut excesses, 475..526, 0.1, |row, bins| originals.keep(row, 0, bins));
        let mut restored = excesses.clone();
        originals.put_back(&mut restored);
        assert!((0..1024).all(|bin| bin == 540 || restored[bin] == leaked(bin)));
        assert!((excesses[540] - 1.0).abs() < 0.02, "{}", excesses[540]);
        excesses[540] = 0.0;
        assert!(excesses.iter().all(|excess| excess.abs() < 0.03));
    }
}
