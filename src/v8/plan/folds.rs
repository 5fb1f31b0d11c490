//! The periods at which a window is folded, and the level that each fold must pass.
//!
//! A *first fold* adds 3, 4 or 5 slices of the window, each one period long. A *halving* adds the two halves
//! of a fold, which tests half the period. A fold's *level* is the sum above which it is reported as a pulse.

use std::ops::Range;
use std::sync::OnceLock;

use crate::compute::statistics::ln_q;

/// How many slices a first fold may add.
pub(crate) const SLICE_COUNTS: [usize; 3] = [3, 4, 5];

/// The fold plan for windows of one length.
#[derive(Debug)]
pub(crate) struct Folds {
    /// How many times each first fold is halved.
    pub halvings: usize,
    /// For each of [`SLICE_COUNTS`], the values of [`Period::span`] that are tried. The search takes the
    /// longest first.
    pub spans: [Range<usize>; 3],
    pulse_thresh: f64,
    /// `levels[slices - 3][halving][fold length - the shortest fold length]`. The table is slow to compute,
    /// so it is made on first use.
    levels: OnceLock<[Vec<Vec<f32>>; 3]>,
}

/// The period of a first fold, which adds `slices` slices of the window. The first and the last slice start
/// `span` samples apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period {
    pub slices: usize,
    pub span: usize,
}

impl Period {
    /// The period in samples, which need not be a whole number.
    pub fn samples(self) -> f64 {
        self.span as f64 / (self.slices - 1) as f64
    }

    /// How many elements the first fold has: the period, rounded down.
    pub fn fold_length(self) -> usize {
        self.span / (self.slices - 1)
    }

    /// The sample at which a slice starts: its multiple of the period, rounded to the nearest.
    #[inline(always)]
    pub fn offset(self, slice: usize) -> usize {
        (2 * slice * self.span + self.slices - 1) / (2 * (self.slices - 1))
    }
}

impl Folds {
    pub fn new(window: usize, pulse_thresh: f64) -> Self {
        let spans = |slices: usize| {
            let low = (window * (slices - 1) / (slices + 1)).max(slices - 2);
            low + 1..window * (slices - 1) / slices + 1
        };
        Self {
            halvings: (window / 16).checked_ilog2().unwrap_or(0) as usize,
            spans: SLICE_COUNTS.map(spans),
            pulse_thresh,
            levels: OnceLock::new(),
        }
    }

    pub fn period_count(&self) -> usize {
        self.spans.iter().map(ExactSizeIterator::len).sum()
    }

    /// Every period, in the order of the search.
    pub fn periods(&self) -> impl Iterator<Item = Period> + Clone {
        let with_slices =
            |(slices, spans): (usize, Range<usize>)| spans.rev().map(move |span| Period { slices, span });
        SLICE_COUNTS.into_iter().zip(self.spans.clone()).flat_map(with_slices)
    }

    /// A period's index in [`Self::periods`], or `None` if that period is not searched.
    pub fn index_of(&self, Period { slices, span }: Period) -> Option<usize> {
        let earlier: usize = self.spans[..slices - 3].iter().map(ExactSizeIterator::len).sum();
        let spans = &self.spans[slices - 3];
        spans.contains(&span).then(|| earlier + spans.end - 1 - span)
    }

    /// The sum, in units of the window's mean, that a fold must pass to be reported.
    pub fn level(&self, period: Period, halving: usize) -> f32 {
        let shortest = self.fold_lengths(period.slices, halving).start;
        self.levels(period.slices, halving)[(period.fold_length() >> halving) - shortest]
    }

    /// The levels of all folds with this many slices and halvings, from the shortest fold to the longest.
    pub fn levels(&self, slices: usize, halving: usize) -> &[f32] {
        let row = |slices: usize, halving: usize| {
            let lengths = self.fold_lengths(slices, halving);
            lengths.map(|length| level(slices << halving, length, self.pulse_thresh)).collect()
        };
        let table = |slices| (0..=self.halvings).map(|halving| row(slices, halving)).collect();
        &self.levels.get_or_init(|| SLICE_COUNTS.map(table))[slices - 3][halving]
    }

    /// Computes the table of levels ahead of time, so that no worker has to wait for it.
    pub fn make_levels(&self) {
        self.levels(SLICE_COUNTS[0], 0);
    }

    /// The lengths of all folds with this many slices and halvings.
    pub fn fold_lengths(&self, slices: usize, halving: usize) -> Range<usize> {
        let spans = &self.spans[slices - 3];
        let length = |span| Period { slices, span }.fold_length() >> halving;
        if spans.is_empty() { 0..0 } else { length(spans.start)..length(spans.end - 1) + 1 }
    }
}

/// The level for a fold of `length` elements, each the sum of `adds` noise powers. The chance that noise puts
/// some element above it is exp(−`pulse_thresh`).
///
/// Version 8 stops its root search up to 10⁻⁴ short of the exact value, and that decides borderline pulses.
/// So this function takes the same steps: Newton's method in single precision, with bisection as a safeguard.
pub(super) fn level(adds: usize, length: usize, pulse_thresh: f64) -> f32 {
    const MAX_STEPS: usize = 100;
    let adds = adds as f32;
    let target = (-pulse_thresh - libm::log(length as f64)) as f32;
    let mut low = adds + 1.5;
    let mut high = adds - 2.0 * target * adds.sqrt();
    let mut x = 0.5 * (low + high);
    let mut residual = ln_q(adds, x) - target;
    let mut last_step = high - low;
    let mut step_before = high - low;
    for _ in 0..MAX_STEPS {
        let slope = (ln_q(adds, x + 0.1) - ln_q(adds, x - 0.1)) / 0.2;
        let newton = residual / slope;
        let safe = (low..=high).contains(&(x - newton)) && 2.0 * newton.abs() <= step_before.abs();
        let half = 0.5 * (high - low);
        let step = if safe { newton } else { half };
        let next = if safe { x - newton } else { low + half };
        step_before = last_step;
        last_step = step;
        residual = ln_q(adds, next) - target;
        if residual.abs() < 1e-4 * target.abs() || next == x {
            return next;
        }
        x = next;
        if residual < 0.0 {
            high = x;
        } else {
            low = x;
        }
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fold_stays_inside_its_window_and_has_a_level() {
        for window in 0..300 {
            let folds = Folds::new(window, 20.0);
            assert!(window < 6 || folds.periods().next().is_some());
            for period in folds.periods() {
                assert!(period.offset(period.slices - 1) + period.fold_length() <= window);
                assert!(period.fold_length() >> folds.halvings >= 1);
                assert!(folds.level(period, folds.halvings) > (period.slices << folds.halvings) as f32);
            }
        }
    }

    #[test]
    fn a_window_is_halved_once_for_each_power_of_two_from_32() {
        assert_eq!([31, 32, 63, 64, 32768].map(|window| Folds::new(window, 20.0).halvings), [0, 1, 1, 2, 11]);
    }

    #[test]
    fn a_level_is_as_unlikely_as_the_threshold_asks() {
        for (adds, length) in [(3, 9000), (40, 26), (10240, 2)] {
            let target = -20.0 - (length as f32).ln();
            assert!((ln_q(adds as f32, level(adds, length, 20.0)) / target - 1.0).abs() < 1e-4);
        }
    }
}
