//! A track that may bend.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::track::Track;

/// A curve is sampled at this many times between two knots, to find its extremes and its best straight line.
const STEPS_PER_KNOT: usize = 8;

/// A tone's frequency as a function of time, over the span in which it was seen.
///
/// It passes through *knots*, which are evenly spaced from the span's start to its end. Two knots make a line, and three
/// a parabola. Between two of any more, it is the cubic whose slope at each is that of the parabola through the three
/// nearest. Beyond its span it goes straight on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    span: Range<f64>,
    knots: Vec<f64>,
}

/// The frequency at some time is the sum of a few neighbouring knots, each times its weight.
pub(crate) struct KnotWeights {
    pub first: usize,
    pub weights: [f64; 4],
}

impl Curve {
    /// `None` unless there are at least two knots, the span is not empty, and all are finite.
    pub(crate) fn new(span: Range<f64>, knots: Vec<f64>) -> Option<Self> {
        let is_finite = knots.iter().chain([&span.start, &span.end]).all(|value| value.is_finite());
        (is_finite && knots.len() >= 2 && !span.is_empty()).then_some(Self { span, knots })
    }

    /// The curve with this many knots that has the given frequency at each.
    pub(crate) fn sampled(span: Range<f64>, knots: usize, frequency_at: impl Fn(f64) -> f64) -> Self {
        let step = (span.end - span.start) / (knots - 1) as f64;
        let knots = (0..knots).map(|knot| frequency_at(span.start + step * knot as f64)).collect();
        Self { span, knots }
    }

    pub(crate) fn straight<Unit>(track: Track<Unit>, span: Range<f64>) -> Self {
        Self::sampled(span, 2, |time| track.at(time))
    }

    /// The times of its first and its last knot.
    pub fn span(&self) -> Range<f64> {
        self.span.clone()
    }

    /// The frequency at each knot.
    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    /// Whether it is a line.
    pub fn is_straight(&self) -> bool {
        self.knots.len() == 2
    }

    /// The frequency at a time.
    pub fn at(&self, time: f64) -> f64 {
        if let [start, end] = self.knots[..] {
            return start + (end - start) * self.position_of(time);
        }
        let KnotWeights { first, weights } = self.weights_at(time);
        // Differences keep the precision that a radio frequency would take up.
        let base = self.knots[first];
        let knots = self.knots[first..].iter();
        base + knots.zip(weights).map(|(knot, weight)| (knot - base) * weight).sum::<f64>()
    }

    /// The drift at a time.
    pub fn drift_at(&self, time: f64) -> f64 {
        if let [start, end] = self.knots[..] {
            return (end - start) / self.duration();
        }
        let position = self.position_of(time);
        let knot = self.knot_before(position);
        let share = (position - knot as f64).clamp(0.0, 1.0);
        let rise = self.knots[knot + 1] - self.knots[knot];
        let from_rise = rise * 6.0 * share * (1.0 - share);
        let from_start = self.slope_at(knot) * (1.0 - share) * (1.0 - 3.0 * share);
        let from_end = self.slope_at(knot + 1) * share * (3.0 * share - 2.0);
        (from_rise + from_start + from_end) / self.step()
    }

    /// How fast its drift changes, on average.
    pub fn bend(&self) -> f64 {
        (self.drift_at(self.span.end) - self.drift_at(self.span.start)) / self.duration()
    }

    pub(crate) fn duration(&self) -> f64 {
        self.span.end - self.span.start
    }

    pub(crate) fn middle(&self) -> f64 {
        self.span.start.midpoint(self.span.end)
    }

    /// The straight line that is nearest to it over its span, by least squares.
    pub(crate) fn best_line<Unit>(&self) -> Track<Unit> {
        let middle = self.middle();
        let base = self.at(middle);
        let steps = STEPS_PER_KNOT * self.knots.len().max(8);
        let mut sum = 0.0;
        let mut moment = 0.0;
        let mut inertia = 0.0;
        for step in 0..steps {
            let since_middle = self.duration() * ((step as f64 + 0.5) / steps as f64 - 0.5);
            let above = self.at(middle + since_middle) - base;
            sum += above;
            moment += above * since_middle;
            inertia += since_middle * since_middle;
        }
        Track::through(base + sum / steps as f64, middle, moment / inertia)
    }

    /// The lowest and the highest frequency between two times.
    pub(crate) fn swept(&self, times: Range<f64>) -> [f64; 2] {
        let duration = times.end - times.start;
        let knots_passed = (duration / self.step()).min(self.knots.len() as f64);
        let steps = if self.is_straight() { 1 } else { 1 + (knots_passed * STEPS_PER_KNOT as f64) as usize };
        let frequencies =
            (0..=steps).map(|step| self.at(times.start + duration * step as f64 / steps as f64));
        frequencies
            .fold([f64::MAX, f64::MIN], |[low, high], frequency| [low.min(frequency), high.max(frequency)])
    }

    /// The same curve on other axes. Both functions must be linear, and `time` must rise.
    pub(crate) fn mapped(&self, time: impl Fn(f64) -> f64, frequency: impl Fn(f64) -> f64) -> Self {
        let span = time(self.span.start)..time(self.span.end);
        Self { span, knots: self.knots.iter().copied().map(frequency).collect() }
    }

    /// The same curve, with its times counted from `start`.
    pub(crate) fn counted_from(&self, start: f64) -> Self {
        self.mapped(|time| time - start, |frequency| frequency)
    }

    /// Nearly the same curve, with as many knots over another span.
    pub(crate) fn over(&self, span: Range<f64>) -> Self {
        if span == self.span {
            self.clone()
        } else {
            Self::sampled(span, self.knots.len(), |time| self.at(time))
        }
    }

    /// The same curve, this much higher.
    pub(crate) fn raised(&self, offset: f64) -> Self {
        self.mapped(|time| time, |frequency| frequency + offset)
    }

    /// How the frequency at a time depends on the knots.
    pub(crate) fn weights_at(&self, time: f64) -> KnotWeights {
        let position = self.position_of(time);
        let knot = self.knot_before(position);
        let share = (position - knot as f64).clamp(0.0, 1.0);
        let beyond = position - knot as f64 - share;
        let first = knot.saturating_sub(1);
        let mut weights = [0.0; 4];
        let of_end = share * share * (3.0 - 2.0 * share);
        weights[knot - first] = 1.0 - of_end;
        weights[knot + 1 - first] = of_end;

        let of_start_slope = share * (1.0 - share).powi(2) + beyond.min(0.0);
        let of_end_slope = share * share * (share - 1.0) + beyond.max(0.0);
        for (sloping, of_slope) in [(knot, of_start_slope), (knot + 1, of_end_slope)] {
            let (lowest, factors) = self.slope_factors(sloping);
            for (index, factor) in factors.iter().enumerate() {
                weights[lowest + index - first] += of_slope * factor;
            }
        }
        KnotWeights { first, weights }
    }

    fn step(&self) -> f64 {
        self.duration() / (self.knots.len() - 1) as f64
    }

    /// A time, counted in knots from the first.
    fn position_of(&self, time: f64) -> f64 {
        (time - self.span.start) / self.step()
    }

    /// The first knot of the interval that serves a position.
    fn knot_before(&self, position: f64) -> usize {
        (position as usize).min(self.knots.len() - 2)
    }

    /// The slope at a knot, as the change from one knot to the next.
    fn slope_at(&self, knot: usize) -> f64 {
        let (lowest, factors) = self.slope_factors(knot);
        let knots = self.knots[lowest..].iter();
        knots.zip(factors).map(|(other, factor)| (other - self.knots[knot]) * factor).sum()
    }

    /// The lowest knot on which that slope depends, and the factor of each from there on.
    fn slope_factors(&self, knot: usize) -> (usize, &'static [f64]) {
        if self.is_straight() {
            (0, &[-1.0, 1.0])
        } else if knot == 0 {
            (0, &[-1.5, 2.0, -0.5])
        } else if knot + 1 == self.knots.len() {
            (knot - 2, &[0.5, -2.0, 1.5])
        } else {
            (knot - 1, &[-0.5, 0.0, 0.5])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sky::Hertz;

    #[test]
    fn three_knots_or_more_hold_a_parabola_exactly_and_it_goes_straight_on_beyond_them() {
        let parabola = |time: f64| 1420e6 + 2.0 * time + 0.005 * time * time;
        for knots in [3, 4, 9] {
            let curve = Curve::sampled(10.0..110.0, knots, parabola);
            for time in [10.0, 23.4, 60.0, 109.0] {
                assert!((curve.at(time) - parabola(time)).abs() < 1e-5);
                assert!((curve.drift_at(time) - 2.0 - 0.01 * time).abs() < 1e-6);
            }
            assert!((curve.at(120.0) - parabola(110.0) - 31.0).abs() < 1e-5);
            assert!((curve.at(0.0) - parabola(10.0) + 21.0).abs() < 1e-5);
            assert!((curve.bend() - 0.01).abs() < 1e-7);

            let line = curve.best_line::<Hertz>();
            assert!((line.drift - 2.6).abs() < 1e-6);
            assert!((line.at(60.0) - parabola(60.0) - 0.005 * 2500.0 / 3.0).abs() < 0.01);
        }
    }
}
