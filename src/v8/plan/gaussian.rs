//! The shape that a source traces as it drifts through the beam, and how a fit to it is scored.

use std::ops::RangeInclusive;

use super::gamma::ln_q;
use crate::error::InputError;
use crate::formats::workunit::header::Header;

/// The width at half height of a Gaussian, in σ.
const HALF_POWER_WIDTH: f64 = 2.35482;

#[derive(Debug)]
pub(crate) struct GaussianPlan {
    /// How many values the power of a bin over time is summed down to.
    pub points: usize,
    pub sigma: f32,
    /// σ, rounded. The peak is measured within this of the centre, and the floor beyond twice this.
    pub half_width: usize,
    /// Where fits are centred.
    pub centers: RangeInclusive<usize>,
    /// The beam's response, by distance from the centre.
    pub weights: Vec<f32>,
    /// One over the sum of the weights within the half width.
    pub gain: f32,
    pub power_thresh: f32,
    /// The peak, in floors, below which no fit is made.
    pub gate: f32,
    pub peak_thresh: f32,
    pub chisqr_thresh: f32,
    pub null_chisqr_thresh: f32,
    thresh_tails: [f32; 2],
}

impl GaussianPlan {
    pub(super) fn new(header: &Header) -> Result<Self, InputError> {
        let rules = &header.gaussian;
        let degrees_per_point = header.angle_range_degrees / rules.points as f64;
        let sigma = (header.beam_width_degrees / HALF_POWER_WIDTH / degrees_per_point) as f32;
        let half_width = (f64::from(sigma) + 0.5) as usize;
        let first = (rules.margin_sigmas * f64::from(sigma) + 0.5) as usize;
        if !sigma.is_normal() || half_width >= (rules.points - 1).div_ceil(4) {
            let cause = format!("{} points leave no floor beside a beam of σ = {sigma}", rules.points);
            return Err(InputError::new("analysis_cfg/gauss_pot_length", cause));
        }
        if first < half_width || first >= rules.points.div_ceil(2) {
            let cause = format!("puts the first fit at point {first}, too near an end for σ = {sigma}");
            return Err(InputError::new("analysis_cfg/pot_t_offset", cause));
        }
        let variance = f64::from(sigma) * f64::from(sigma);
        let weight = |distance: usize| libm::exp(-0.693 * (distance * distance) as f64 / variance) as f32;
        let weights: Vec<f32> = (0..rules.points).map(weight).collect();
        Ok(Self {
            points: rules.points,
            sigma,
            half_width,
            centers: first..=rules.points - first - 1,
            gain: 1.0 / (weights[0] + 2.0 * weights[1..=half_width].iter().sum::<f32>()),
            weights,
            power_thresh: rules.power_thresh as f32,
            gate: (rules.peak_thresh / 3.0) as f32,
            peak_thresh: rules.peak_thresh as f32,
            chisqr_thresh: rules.chisqr_thresh as f32,
            null_chisqr_thresh: rules.null_chisqr_thresh as f32,
            thresh_tails: tails(rules.points, rules.chisqr_thresh as f32, rules.null_chisqr_thresh as f32),
        })
    }

    /// How much likelier the data are under the fit than as noise, beyond what the thresholds ask.
    /// It falls with `chisqr` and rises with `null_chisqr`.
    pub fn score(&self, chisqr: f32, null_chisqr: f32) -> f32 {
        let [fit, null] = tails(self.points, chisqr, null_chisqr);
        fit - self.thresh_tails[0] - null + self.thresh_tails[1]
    }

    /// A `null_chisqr` below which no fit with at least this `chisqr` is reportable or reaches `score`.
    pub fn null_chisqr_floor(&self, chisqr: f32, score: f32) -> f32 {
        last_below(self.null_chisqr_thresh, |null_chisqr| self.score(chisqr, null_chisqr) < score)
    }

    /// A √`null_chisqr` − √`chisqr` below which no fit is reportable or reaches `score`.
    pub fn contrast_floor(&self, score: f32) -> f32 {
        const STEPS: u8 = 32;
        let chisqr = |step: u8| self.chisqr_thresh * f32::from(step) / f32::from(STEPS);
        let lowest_in = |step| self.null_chisqr_floor(chisqr(step), score).sqrt() - chisqr(step + 1).sqrt();
        (0..STEPS).map(lowest_in).fold(f32::INFINITY, f32::min)
    }

    /// A peak, in floors, below which no fit is made or none has this contrast.
    ///
    /// Both χ² are squared distances from the data, in one norm: to the fitted shape, and to the flat
    /// floor. By the triangle inequality their roots differ by at most the distance between those two,
    /// and that depends on the peak alone.
    pub fn gate_for(&self, contrast: f32, spectra_per_point: usize) -> f32 {
        let distance = |peak: f32| {
            let term = |weight: &f32| (peak * weight).powi(2) / (1.0 + 2.0 * (peak * weight).sqrt());
            let near = self.weights.iter().take_while(|weight| **weight > 1e-6);
            let sum = 2.0 * near.map(term).sum::<f32>() - term(&1.0);
            (sum * spectra_per_point as f32 / self.points as f32).sqrt()
        };
        last_below(64.0, |peak| distance(peak) < 0.995 * contrast).max(self.gate)
    }
}

/// The log of the chance of each χ² or a worse one.
fn tails(points: usize, chisqr: f32, null_chisqr: f32) -> [f32; 2] {
    let half = points as f32 / 2.0;
    let tail = |freedom: f32, chisqr: f32| ln_q(freedom, (chisqr * half).max(freedom + 1.0));
    [tail(half - 1.0, chisqr), tail(half - 0.5, null_chisqr)]
}

/// By bisection, a value just under where `is_below` stops holding, from 0 to `high`.
fn last_below(mut high: f32, is_below: impl Fn(f32) -> bool) -> f32 {
    let mut low = 0.0;
    for _ in 0..14 {
        let middle = 0.5 * (low + high);
        *(if is_below(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synth::Recipe;

    #[test]
    fn no_fit_that_matters_is_below_the_contrast_floor() {
        let plan =
            GaussianPlan::new(&Recipe { samples: 1 << 12, ..Recipe::default() }.workunit().unwrap().header)
                .unwrap();
        for best in [-12.0, -3.0, 0.0, 2.5, f32::INFINITY] {
            let floor = plan.contrast_floor(best);
            let grid = (0..=142u8).flat_map(|chisqr| {
                (0..=250u8).map(move |null| [chisqr, null].map(|step| f32::from(step) / 100.0))
            });
            let matters = |&[chisqr, null]: &[f32; 2]| {
                null >= plan.null_chisqr_thresh || plan.score(chisqr, null) >= best
            };
            let lowest = grid
                .filter(matters)
                .map(|[chisqr, null]| null.sqrt() - chisqr.sqrt())
                .fold(f32::MAX, f32::min);
            assert!(floor <= lowest && floor > lowest - 0.05, "{floor} for {lowest}");
        }
    }
}
