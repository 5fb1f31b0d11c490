//! The periods at which a window is folded, and the level that each fold must pass.

use std::ops::Range;
use std::sync::OnceLock;

use super::gamma::ln_q;

/// How many slices a first fold may add.
pub(crate) const SLICE_COUNTS: [usize; 3] = [3, 4, 5];

/// The fold plan for windows of one length.
#[derive(Debug)]
pub(crate) struct Folds {
    /// How often each first fold is halved.
    pub halvings: usize,
    /// For each of [`SLICE_COUNTS`], the spans that are tried, from the top down.
    pub spans: [Range<usize>; 3],
    pulse_thresh: f64,
    /// `levels[slices - 3][halving][fold length - the shortest]`. Made on first use, as it takes a while.
    levels: OnceLock<[Vec<Vec<f32>>; 3]>,
}

/// A first fold: `slices` slices of the window, the first and last of them `span` samples apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period {
    pub slices: usize,
    pub span: usize,
}

impl Period {
    pub fn samples(self) -> f64 {
        self.span as f64 / (self.slices - 1) as f64
    }

    pub fn fold_length(self) -> usize {
        self.span / (self.slices - 1)
    }

    /// Where a slice starts: its multiple of the period, rounded.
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

    /// In the order of the search.
    pub fn periods(&self) -> impl Iterator<Item = Period> + Clone {
        let family =
            |(slices, spans): (usize, Range<usize>)| spans.rev().map(move |span| Period { slices, span });
        SLICE_COUNTS.into_iter().zip(self.spans.clone()).flat_map(family)
    }

    /// A period's place in [`Self::periods`], if it is searched.
    pub fn place_of(&self, Period { slices, span }: Period) -> Option<usize> {
        let earlier: usize = self.spans[..slices - 3].iter().map(ExactSizeIterator::len).sum();
        let spans = &self.spans[slices - 3];
        spans.contains(&span).then(|| earlier + spans.end - 1 - span)
    }

    /// The sum, in units of the window's mean, that a fold must pass to be reported.
    pub fn level(&self, period: Period, halving: usize) -> f32 {
        let shortest = self.fold_lengths(period.slices, halving).start;
        self.levels(period.slices, halving)[(period.fold_length() >> halving) - shortest]
    }

    /// The levels of all folds with these slices and halvings, from the shortest fold up.
    pub fn levels(&self, slices: usize, halving: usize) -> &[f32] {
        let row = |slices: usize, halving: usize| {
            let lengths = self.fold_lengths(slices, halving);
            lengths.map(|length| level(slices << halving, length, self.pulse_thresh)).collect()
        };
        let table = |slices| (0..=self.halvings).map(|halving| row(slices, halving)).collect();
        &self.levels.get_or_init(|| SLICE_COUNTS.map(table))[slices - 3][halving]
    }

    /// Makes the levels now, so that no search waits for them.
    pub fn make_levels(&self) {
        self.levels(SLICE_COUNTS[0], 0);
    }

    pub fn fold_lengths(&self, slices: usize, halving: usize) -> Range<usize> {
        let spans = &self.spans[slices - 3];
        let length = |span| Period { slices, span }.fold_length() >> halving;
        if spans.is_empty() { 0..0 } else { length(spans.start)..length(spans.end - 1) + 1 }
    }
}

/// The sum of `adds` noise powers that one of a fold's `length` elements passes with a chance of
/// exp(−`pulse_thresh`).
///
/// Version 8 stops up to 10⁻⁴ short of the root, and that decides borderline pulses. So this is its
/// search, step for step: Newton's method in single precision, with bisection as a safeguard.
pub(super) fn level(adds: usize, length: usize, pulse_thresh: f64) -> f32 {
    const MAX_STEPS: usize = 100;
    let adds = adds as f32;
    let target = (-pulse_thresh - libm::log(length as f64)) as f32;
    let (mut low, mut high) = (adds + 1.5, adds - 2.0 * target * adds.sqrt());
    let mut x = 0.5 * (low + high);
    let mut miss = ln_q(adds, x) - target;
    let (mut last_step, mut step_before) = (high - low, high - low);
    for _ in 0..MAX_STEPS {
        let slope = (ln_q(adds, x + 0.1) - ln_q(adds, x - 0.1)) / 0.2;
        let newton = miss / slope;
        let safe = (low..=high).contains(&(x - newton)) && 2.0 * newton.abs() <= step_before.abs();
        let half = 0.5 * (high - low);
        let (next, step) = if safe { (x - newton, newton) } else { (low + half, half) };
        (step_before, last_step) = (last_step, step);
        miss = ln_q(adds, next) - target;
        if miss.abs() < 1e-4 * target.abs() || next == x {
            return next;
        }
        x = next;
        *(if miss < 0.0 { &mut high } else { &mut low }) = x;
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
