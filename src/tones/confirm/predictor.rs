//! Says where a line should be next, from where it has been.
//!
//! Nobody knows beforehand how smooth a line is. So several Kalman filters run side by side, from one that allows almost
//! no change of drift to one that allows nearly any, and each is trusted as far as it has been right.

use std::f64::consts::TAU;

/// For each filter, the standard deviations of a line's bend, and of the change of that in one step. They are in the
/// line's widths, with a step as the unit of time.
const SMOOTHNESSES: [[f64; 2]; 5] = [[0.002, 1e-4], [0.012, 1e-3], [0.075, 0.01], [0.47, 0.1], [3.0, 1.0]];
/// A line that comes and goes within a spectrum peaks beside its place. So each filter has a twin that allows for this
/// standard deviation more in a measurement, in the line's widths.
const JITTER: f64 = 0.4;
/// No filter is trusted less than this, so that a line may change its ways.
const LEAST_TRUST: f64 = 1e-3;

/// Its times are counted in steps, and only ever rise.
#[derive(Clone)]
pub(super) struct Predictor {
    filters: Vec<Filter>,
    time: f64,
}

#[derive(Clone)]
struct Filter {
    /// The frequency, the drift and the bend.
    state: [f64; 3],
    covariance: [[f64; 3]; 3],
    /// What one step adds to the variance of the bend.
    jerk_variance: f64,
    jitter_variance: f64,
    trust: f64,
}

/// A value and its variance.
#[derive(Clone, Copy)]
pub(super) struct Uncertain {
    pub value: f64,
    pub variance: f64,
}

impl Predictor {
    pub fn new(time: f64, frequency: Uncertain, drift: Uncertain, width: f64) -> Self {
        let filter = |[bend, jerk]: [f64; 2], jitter: f64| Filter {
            state: [frequency.value, drift.value, 0.0],
            covariance: [
                [frequency.variance, 0.0, 0.0],
                [0.0, drift.variance, 0.0],
                [0.0, 0.0, (bend * width).powi(2)],
            ],
            jerk_variance: (jerk * width).powi(2),
            jitter_variance: (jitter * width).powi(2),
            trust: 0.5 / SMOOTHNESSES.len() as f64,
        };
        let twins = |smoothness| [0.0, JITTER].map(|jitter| filter(smoothness, jitter));
        Self { filters: SMOOTHNESSES.into_iter().flat_map(twins).collect(), time }
    }

    pub fn advance_to(&mut self, time: f64) {
        let steps = (time - self.time).max(0.0);
        for filter in &mut self.filters {
            filter.advance(steps);
        }
        self.time += steps;
    }

    pub fn frequency(&self) -> Uncertain {
        self.expected(0)
    }

    pub fn drift(&self) -> Uncertain {
        self.expected(1)
    }

    /// The probability density of finding the line here, by a measurement with this variance.
    pub fn density(&self, measured: Uncertain) -> f64 {
        self.filters.iter().map(|filter| filter.trust * filter.density(measured)).sum()
    }

    pub fn learn(&mut self, measured: Uncertain) {
        for filter in &mut self.filters {
            filter.trust *= filter.density(measured);
            filter.learn(measured);
        }
        self.share_out_trust();
        self.filters.iter_mut().for_each(|filter| filter.trust = filter.trust.max(LEAST_TRUST));
        self.share_out_trust();
    }

    /// Makes the trusts add up to 1.
    fn share_out_trust(&mut self) {
        let total = self.filters.iter().map(|filter| filter.trust).sum::<f64>().max(f64::MIN_POSITIVE);
        self.filters.iter_mut().for_each(|filter| filter.trust /= total);
    }

    /// One of the state's values as the most trusted filter has it, with the variance of the loosest one that is
    /// trusted at all.
    fn expected(&self, index: usize) -> Uncertain {
        let best = self.filters.iter().max_by(|a, b| a.trust.total_cmp(&b.trust)).expect("there are filters");
        let trusted = self.filters.iter().filter(|filter| filter.trust > 10.0 * LEAST_TRUST);
        let variance = trusted.map(|filter| filter.covariance[index][index]).fold(0.0, f64::max);
        Uncertain { value: best.state[index], variance }
    }
}

impl Filter {
    fn advance(&mut self, steps: f64) {
        let moved = |[frequency, drift, bend]: [f64; 3]| {
            [frequency + steps * (drift + 0.5 * steps * bend), drift + steps * bend, bend]
        };
        self.state = moved(self.state);
        let half_moved = self.covariance.map(moved);
        for row in 0..3 {
            self.covariance[row] = moved(half_moved.map(|other| other[row]));
        }
        // This is the covariance of white noise that has been integrated three times, twice and once.
        const FACTORS: [[f64; 3]; 3] = [
            [1.0 / 20.0, 1.0 / 8.0, 1.0 / 6.0],
            [1.0 / 8.0, 1.0 / 3.0, 1.0 / 2.0],
            [1.0 / 6.0, 1.0 / 2.0, 1.0],
        ];
        let growths = [steps * steps, steps, 1.0];
        for (row, covariances) in self.covariance.iter_mut().enumerate() {
            for (column, covariance) in covariances.iter_mut().enumerate() {
                *covariance +=
                    self.jerk_variance * steps * growths[row] * growths[column] * FACTORS[row][column];
            }
        }
    }

    fn density(&self, measured: Uncertain) -> f64 {
        let variance = self.covariance[0][0] + self.jitter_variance + measured.variance;
        libm::exp(-0.5 * (measured.value - self.state[0]).powi(2) / variance) / (TAU * variance).sqrt()
    }

    fn learn(&mut self, measured: Uncertain) {
        let with_frequency = self.covariance[0];
        let surprise = measured.value - self.state[0];
        for row in 0..3 {
            let gain = with_frequency[row] / (with_frequency[0] + self.jitter_variance + measured.variance);
            self.state[row] += gain * surprise;
            for (covariance, shared) in self.covariance[row].iter_mut().zip(with_frequency) {
                *covariance -= gain * shared;
            }
        }
    }
}
