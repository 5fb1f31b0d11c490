//! The shape that a source traces as it drifts through the beam, and how a fit to it is scored.
//!
//! The shape is a Gaussian *peak* on a flat *background*. A fit has two reduced χ² values: `chisqr` measures
//! the data against that shape, and `null_chisqr` measures them against the background alone.

use std::ops::RangeInclusive;

use crate::compute::statistics::ln_q;
use crate::error::InputError;
use crate::formats::workunit::header::Header;

/// The width at half height of a Gaussian, in σ.
const HALF_POWER_WIDTH: f64 = 2.35482;

/// The beam's shape and the thresholds for the Gaussian search. They are the same at every FFT length.
#[derive(Debug)]
pub(crate) struct GaussianPlan {
    /// How many points a bin's power over time is summed down to.
    pub points: usize,
    /// The beam's width σ, in points.
    pub sigma: f32,
    /// σ, rounded. The peak is measured within this distance of the centre, and the background beyond twice
    /// this distance.
    pub half_width: usize,
    /// The points at which fits are centred.
    pub centers: RangeInclusive<usize>,
    /// The beam's response, by distance from the centre.
    pub weights: Vec<f32>,
    /// One over the sum of the weights within the half width. It turns a weighted sum into a peak height.
    pub gain: f32,
    /// A bin is fitted only if one of its points is above this many times their mean.
    pub power_thresh: f32,
    /// The least peak at which a fit is made, in multiples of the background.
    pub gate: f32,
    /// The least peak at which a fit is reported, in multiples of the background.
    pub peak_thresh: f32,
    /// The highest `chisqr` of an acceptable fit.
    pub chisqr_thresh: f32,
    /// The least `null_chisqr` at which a fit is reported.
    pub null_chisqr_thresh: f32,
    /// [`ln_tail_chances`] at those two thresholds.
    thresh_tail_chances: [f32; 2],
}

impl GaussianPlan {
    pub(super) fn new(header: &Header) -> Result<Self, InputError> {
        let rules = &header.gaussian;
        let degrees_per_point = header.angle_range_degrees / rules.points as f64;
        let sigma = (header.beam_width_degrees / HALF_POWER_WIDTH / degrees_per_point) as f32;
        let half_width = (f64::from(sigma) + 0.5) as usize;
        let first = (rules.margin_sigmas * f64::from(sigma) + 0.5) as usize;
        if !sigma.is_normal() || half_width >= (rules.points - 1).div_ceil(4) {
            let cause = format!("{} points leave no background beside a beam of σ = {sigma}", rules.points);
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
            thresh_tail_chances: ln_tail_chances(
                rules.points,
                rules.chisqr_thresh as f32,
                rules.null_chisqr_thresh as f32,
            ),
        })
    }

    /// The score by which fits compete for best: the log of how much likelier the data are under the fit than
    /// as noise, less its value at the thresholds. It falls as `chisqr` rises, and rises with `null_chisqr`.
    pub fn score(&self, chisqr: f32, null_chisqr: f32) -> f32 {
        let [fit, null] = ln_tail_chances(self.points, chisqr, null_chisqr);
        fit - self.thresh_tail_chances[0] - null + self.thresh_tail_chances[1]
    }

    /// A floor for `null_chisqr`. Below it, no fit with at least this `chisqr` can be reported or reach
    /// `score`.
    pub fn null_chisqr_floor(&self, chisqr: f32, score: f32) -> f32 {
        last_below(self.null_chisqr_thresh, |null_chisqr| self.score(chisqr, null_chisqr) < score)
    }

    /// A floor for a fit's *contrast*, √`null_chisqr` − √`chisqr`. Below it, no fit can be reported or reach
    /// `score`.
    pub fn contrast_floor(&self, score: f32) -> f32 {
        const STEPS: u8 = 32;
        let chisqr = |step: u8| self.chisqr_thresh * f32::from(step) / f32::from(STEPS);
        let lowest_in = |step| self.null_chisqr_floor(chisqr(step), score).sqrt() - chisqr(step + 1).sqrt();
        (0..STEPS).map(lowest_in).fold(f32::INFINITY, f32::min)
    }

    /// In a fit whose peak reaches `gate`, the points within a half width of the centre have a large variance. They
    /// lose at least this share of their weight in the χ² sums.
    pub fn near_loss(&self, gate: f32) -> f32 {
        1.0 - (1.0 + 2.0 * (gate.max(0.0) * self.weights[self.half_width]).sqrt()).recip()
    }

    /// The least peak that a back end need fit, in multiples of the background. Below it, either no fit is
    /// made or none can have this contrast.
    ///
    /// Both χ² are squared distances from the data, in the same norm: one to the fitted shape, and one to the
    /// flat background. By the triangle inequality their roots differ by at most the distance between the
    /// shape and the background, and that distance depends on the peak alone.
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

/// For `chisqr` and for `null_chisqr`, the log of the chance of that value or a higher one.
fn ln_tail_chances(points: usize, chisqr: f32, null_chisqr: f32) -> [f32; 2] {
    let half = points as f32 / 2.0;
    let tail = |freedom: f32, chisqr: f32| ln_q(freedom, (chisqr * half).max(freedom + 1.0));
    [tail(half - 1.0, chisqr), tail(half - 0.5, null_chisqr)]
}

/// Finds by bisection, between 0 and `high`, a value just under the one at which `is_below` stops holding.
fn last_below(mut high: f32, is_below: impl Fn(f32) -> bool) -> f32 {
    const STEPS: usize = 14;
    let mut low = 0.0;
    for _ in 0..STEPS {
        let middle = 0.5 * (low + high);
        if is_below(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v8::fixtures::noise_workunit;

    #[test]
    fn no_fit_that_matters_is_below_the_contrast_floor() {
        let plan = GaussianPlan::new(&noise_workunit(1, 1 << 12, 8.8).header).unwrap();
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
