//! Pulses: a bin whose power repeats, found by adding slices of a window one period apart.
//!
//! ```text
//!   window      ..|.....|.....|.....|.....|.....|...
//!   3 slices    [..|.....|...][..|.....|...][..|.....|...]
//!   first fold  [..3.....3...]
//!   halved      [..6...]
//! ```

use super::{Origin, RawSignal, highest, mean};
use crate::formats::signal::Detail;
use crate::formats::workunit::header::PulseRules;
use crate::v8::plan::folds::{Folds, Period};

/// One fold of a window, with the values by which it is judged.
pub(crate) struct Fold<'a> {
    pub sums: &'a [f32],
    pub period_samples: f64,
    /// How many samples each sum holds.
    pub adds: f32,
    /// The highest sum, in multiples of the window's mean.
    pub top: f32,
    /// The value that `top` must exceed for the fold to be reported.
    pub level: f32,
}

impl Fold<'_> {
    /// The result's `snr` divided by its `thresh`. It is 0 for a flat fold, and 1 for a fold that just
    /// reaches its level.
    pub fn score(&self) -> f32 {
        (self.top - self.adds) / (self.level - self.adds)
    }

    /// How far the highest sum is above the level, for each sample that was added.
    pub fn excess(&self) -> f32 {
        (self.top - self.level) / self.adds
    }
}

/// Calls `visit` with the first fold at a period, and then with each of its halvings. `sums` is scratch
/// space.
pub(crate) fn fold(
    window: &[f32],
    mean: f32,
    folds: &Folds,
    period: Period,
    sums: &mut Vec<f32>,
    mut visit: impl FnMut(Fold),
) {
    sums.clear();
    sums.extend(&window[..period.fold_length()]);
    for slice in 1..period.slices {
        add(sums, &window[period.offset(slice)..]);
    }
    for halving in 0..=folds.halvings {
        visit(Fold {
            sums,
            period_samples: period.samples() / f64::from(1 << halving),
            adds: (period.slices << halving) as f32,
            top: highest(sums) / mean,
            level: folds.level(period, halving),
        });
        // Halving a fold of odd length drops its middle element.
        let length = sums.len();
        let (front, back) = sums.split_at_mut(length.div_ceil(2));
        add(front, back);
        sums.truncate(length / 2);
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Folds a window at each of `periods`, and returns up to two pulses. The first is the fold with the highest
/// score, if that is enough to compete for best. The second is the fold furthest above its level, if any is
/// above, and is the one to report.
pub(crate) fn pulses(
    window: &[f32],
    origin: Origin,
    folds: &Folds,
    periods: impl Iterator<Item = Period>,
    rules: &PulseRules,
) -> [Option<RawSignal>; 2] {
    let mean = mean(window);
    let describe = |fold: &Fold, reported| RawSignal {
        score: fold.score(),
        reported,
        peak_power: fold.top / fold.adds - 1.0,
        mean_power: mean,
        time_s: origin.time_s((window.len() / 2) as f64),
        bin: Some(origin.bin),
        detail: Detail::Pulse {
            period_s: ((fold.period_samples * origin.spectrum_s) as f32).into(),
            snr: ((fold.top - fold.adds) / fold.adds.sqrt()).into(),
            thresh: ((fold.level - fold.adds) / fold.adds.sqrt()).into(),
            len_prof: fold.sums.len(),
            pot: if fold.sums.len() < rules.pot_length { profile(fold.sums) } else { Vec::new() },
        },
    };
    let mut best = None;
    let mut best_score = rules.display_thresh as f32;
    let mut reported = None;
    let mut reported_excess = 0.0;
    let mut sums = Vec::new();
    for period in periods {
        fold(window, mean, folds, period, &mut sums, |fold| {
            if fold.score() > best_score {
                best = Some(describe(&fold, false));
                best_score = fold.score();
            }
            if fold.excess() > reported_excess {
                reported = Some(describe(&fold, true));
                reported_excess = fold.excess();
            }
        });
    }
    [best, reported]
}

/// The shape of a fold as a result stores it, scaled so that its lowest sum is 0 and its highest 255.
fn profile(sums: &[f32]) -> Vec<u8> {
    let bottom = f64::from(sums.iter().copied().fold(f32::INFINITY, f32::min));
    let range = f64::from(highest(sums)) - bottom;
    sums.iter().map(|&sum| ((f64::from(sum) - bottom) * 255.0 / range) as u8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_an_odd_fold_drops_its_middle() {
        let window: Vec<f32> = (0..32u8).map(f32::from).collect();
        let mut seen = Vec::new();
        // A period of 9.5 samples: slices start at 0, 10 and 19.
        let period = Period { slices: 3, span: 19 };
        fold(&window, 1.0, &Folds::new(32, 20.0), period, &mut Vec::new(), |fold| {
            seen.push(fold.sums.to_vec())
        });
        assert_eq!(seen[0], [29.0, 32.0, 35.0, 38.0, 41.0, 44.0, 47.0, 50.0, 53.0]);
        assert_eq!(seen[1], [73.0, 79.0, 85.0, 91.0]);
    }
}
