//! Gaussians: a bin whose power rises and falls as a source drifts through the beam.
//!
//! ```text
//!                      peak
//!                    .--+--.
//!   ______________.-'   |   '-.______________   background
//!   [background ]    [ peak ]    [background]
//!              -2h  -h  c   h   2h
//! ```
//!
//! The brackets show the points from which each is measured, for a centre c and a half width h.

use super::{RawSignal, highest, mean, sum};
use crate::formats::signal::Detail;
use crate::v8::plan::gaussian::GaussianPlan;

/// The power of one bin over the whole workunit, summed down to the plan's points, with a mean of 1.
pub(crate) struct Curve<'a> {
    plan: &'a GaussianPlan,
    values: Vec<f32>,
    spectra_per_point: usize,
}

/// A beam-shaped rise on a flat background.
#[derive(Clone, Copy)]
struct Shape {
    center: usize,
    background: f32,
    peak: f32,
}

impl<'a> Curve<'a> {
    pub fn new(plan: &'a GaussianPlan, power: &[f32]) -> Self {
        let spectra_per_point = power.len() / plan.points;
        let runs = power.chunks(spectra_per_point).take(plan.points);
        let mut values: Vec<f32> = runs.map(|run| sum(run) as f32).collect();
        let mean = mean(&values);
        for value in &mut values {
            *value /= mean;
        }
        Self { plan, values, spectra_per_point }
    }

    /// The acceptable fits, in order of their centres.
    ///
    /// A fit is made only where the peak reaches the plan's gate. `has_fitted` says whether the search has
    /// made any fit yet, and the first fit sets it. Until then the gate is 0, which is an oddity of version 8.
    pub fn fits(&self, has_fitted: &mut bool, bin: usize, duration_s: f64) -> Vec<RawSignal> {
        let mut gate = if *has_fitted { self.plan.gate } else { 0.0 };
        let mut fits = Vec::new();
        if !self.values.iter().any(|&value| value > self.plan.power_thresh) {
            return fits;
        }
        let likeliest = self.shape_at(self.likeliest_center());
        if gate != 0.0 && likeliest.peak < likeliest.background * gate / 2.0 {
            return fits;
        }
        for shape in self.plan.centers.clone().map(|center| self.shape_at(center)) {
            if shape.peak >= shape.background * gate {
                *has_fitted = true;
                gate = self.plan.gate;
                fits.extend(self.fit(shape, bin, duration_s));
            }
        }
        fits
    }

    /// `chisqr` and `null_chisqr` at every centre, whether or not a fit is made there.
    pub fn all_chisqrs(&self) -> impl Iterator<Item = (f32, f32)> {
        self.plan.centers.clone().map(|center| self.chisqrs(self.shape_at(center)))
    }

    /// The middle of the highest run of `half_width` points.
    fn likeliest_center(&self) -> usize {
        let width = self.plan.half_width;
        let run = |end: usize| sum(&self.values[(end + 1).saturating_sub(width)..end + 1]);
        let end = (1..self.values.len()).fold(0, |best, end| if run(end) > run(best) { end } else { best });
        end.saturating_sub(width / 2).clamp(*self.plan.centers.start(), *self.plan.centers.end())
    }

    /// Measures the background and the peak for one centre.
    fn shape_at(&self, center: usize) -> Shape {
        let width = self.plan.half_width;
        let before = &self.values[..center.saturating_sub(2 * width)];
        let after = self.values.get(center + 2 * width + 1..).unwrap_or_default();
        let background = ((sum(before) + sum(after)) / (before.len() + after.len()) as f64) as f32;
        let rise =
            |point: usize| (self.values[point] - background) * self.plan.weights[point.abs_diff(center)];
        let peak = self.plan.gain * (center - width..=center + width).map(rise).sum::<f32>();
        Shape { center, background, peak }
    }

    /// The reduced χ² of the shape, and that of the flat background alone.
    fn chisqrs(&self, Shape { center, background, peak }: Shape) -> (f32, f32) {
        let mut misfit = 0.0;
        let mut null_misfit = 0.0;
        for (point, value) in self.values.iter().enumerate() {
            // Keep this expression as it is. The square root below magnifies its rounding error, so forms
            // that are algebraically equal move χ² by 2·10⁻⁴.
            let expected = (background + peak * self.plan.weights[point.abs_diff(center)]) / background;
            let variance = 2.0 * (expected.max(1.0) - 1.0).sqrt() + 1.0;
            let seen = value / background;
            misfit += f64::from((seen - expected) * (seen - expected) / variance);
            null_misfit += f64::from((seen - 1.0) * (seen - 1.0) / variance);
        }
        let scale = self.spectra_per_point as f64 / self.values.len() as f64;
        ((scale * misfit) as f32, (scale * null_misfit) as f32)
    }

    /// The signal for a shape, or `None` if its `chisqr` is too high to accept.
    fn fit(&self, shape: Shape, bin: usize, duration_s: f64) -> Option<RawSignal> {
        let plan = self.plan;
        let (chisqr, null_chisqr) = self.chisqrs(shape);
        let max_power = highest(&self.values);
        (chisqr <= plan.chisqr_thresh).then(|| RawSignal {
            score: plan.score(chisqr, null_chisqr),
            reported: shape.peak >= shape.background * plan.peak_thresh
                && null_chisqr >= plan.null_chisqr_thresh,
            peak_power: shape.peak,
            mean_power: shape.background,
            time_s: (shape.center as f64 + 0.5) / plan.points as f64 * f64::from(duration_s as f32),
            bin: Some(bin),
            detail: Detail::Gaussian {
                sigma: plan.sigma.into(),
                chisqr: chisqr.into(),
                null_chisqr: null_chisqr.into(),
                max_power: max_power.into(),
                pot: self.values.iter().map(|value| (value * 255.0 / max_power).round() as u8).collect(),
            },
        })
    }
}
