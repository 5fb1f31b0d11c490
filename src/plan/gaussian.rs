//! The shape that a source traces as it drifts through the beam, and how a fit to it is scored.

use std::ops::RangeInclusive;

use super::gamma::ln_q;
use crate::error::Fault;
use crate::workunit::header::Header;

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
}

impl GaussianPlan {
    pub(super) fn new(header: &Header) -> Result<Self, Fault> {
        let rules = &header.gaussian;
        let degrees_per_point = header.angle_range_degrees / rules.points as f64;
        let sigma = (header.beam_width_degrees / HALF_POWER_WIDTH / degrees_per_point) as f32;
        let half_width = (f64::from(sigma) + 0.5) as usize;
        let first = (rules.margin_sigmas * f64::from(sigma) + 0.5) as usize;
        if !sigma.is_normal() || half_width >= (rules.points - 1).div_ceil(4) {
            let cause = format!("{} points leave no floor beside a beam of σ = {sigma}", rules.points);
            return Err(Fault::new("analysis_cfg/gauss_pot_length", cause));
        }
        if first < half_width || first >= rules.points.div_ceil(2) {
            let cause = format!("puts the first fit at point {first}, too near an end for σ = {sigma}");
            return Err(Fault::new("analysis_cfg/pot_t_offset", cause));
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
        })
    }

    /// How much likelier the data are under the fit than as noise, beyond what the thresholds ask.
    /// It falls with `chisqr` and rises with `null_chisqr`.
    pub fn score(&self, chisqr: f32, null_chisqr: f32) -> f32 {
        let half = self.points as f32 / 2.0;
        let tail = |freedom: f32, chisqr: f32| ln_q(freedom, (chisqr * half).max(freedom + 1.0));
        let (fit, null) = (half - 1.0, half - 0.5);
        tail(fit, chisqr) - tail(fit, self.chisqr_thresh) - tail(null, null_chisqr)
            + tail(null, self.null_chisqr_thresh)
    }

    /// A `null_chisqr` below which no fit is reportable, and none reaches `score`.
    pub fn null_chisqr_floor(&self, score: f32) -> f32 {
        let (mut low, mut high) = (0.0, self.null_chisqr_thresh);
        for _ in 0..16 {
            let middle = 0.5 * (low + high);
            *(if self.score(0.0, middle) < score { &mut low } else { &mut high }) = middle;
        }
        low
    }
}
