//! A quick test that rules out nearly every centre of every curve, before any Gaussian is fitted.
//!
//! A fit must pass the [gate](GaussianPlan::gate_for), so the points within a half width of its centre are high. And
//! it must reach the floor of `null_chisqr`, in which those points count for little, because a high peak gives them a
//! large variance. Noise often passes one test, and seldom both. Both need only differences of running sums.
//!
//! Each lane holds one bin's curve.

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::compute::cpu::simd::CacheLine;
use crate::v8::plan::gaussian::GaussianPlan;

/// What a centre must reach, in units of its background.
pub(super) struct GateLevels<S: Simd> {
    /// The sum of the points within a half width.
    pub near_sum: f32x16<S>,
    /// The sum of the squared differences of all points from the background, each over its variance.
    pub null_sum: f32x16<S>,
    /// See [`GaussianPlan::near_loss`].
    pub near_loss: f32,
}

pub(super) struct Gate<'a> {
    plan: &'a GaussianPlan,
    /// For each centre, one over the number of points that are more than two half widths from it.
    per_point: Vec<f32>,
    /// `running[point + half width]`: the sum of the points before that one, and the sum of their squares. The curve
    /// counts as 0 for a half width beyond each end.
    running: Vec<[CacheLine; 2]>,
}

impl<'a> Gate<'a> {
    pub fn new(plan: &'a GaussianPlan) -> Self {
        let reach = 2 * plan.half_width;
        let far_points =
            |center: usize| center.saturating_sub(reach) + (plan.points - 1 - center).saturating_sub(reach);
        Self {
            plan,
            per_point: (0..plan.points).map(|center| (far_points(center) as f32).recip()).collect(),
            running: vec![Default::default(); plan.points + reach + 1],
        }
    }

    /// Takes in a curve. Returns its sum, and its highest point.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, curve: &[CacheLine]) -> [f32x16<S>; 2] {
        let zero = f32x16::splat(simd, 0.0);
        let mut total = zero;
        let mut squares = zero;
        let mut highest = zero;
        let (within, beyond) = self.running[self.plan.half_width + 1..].split_at_mut(curve.len());
        for (running, point) in within.iter_mut().zip(curve) {
            let value = point.load(simd);
            total += value;
            squares = value * value + squares;
            highest = highest.max(value);
            *running = [CacheLine(total.to_array()), CacheLine(squares.to_array())];
        }
        beyond.fill([CacheLine(total.to_array()), CacheLine(squares.to_array())]);
        [total, highest]
    }

    /// The mean of the points that are more than two half widths from `center`.
    #[inline(always)]
    pub fn background<S: Simd>(&self, simd: S, center: usize) -> f32x16<S> {
        let width = self.plan.half_width;
        let before = &self.running[center - width][0];
        let after = &self.running[center + 3 * width + 1][0];
        let total = &self.running[self.running.len() - 1][0];
        (total.load(simd) - after.load(simd) + before.load(simd)) * self.per_point[center]
    }

    /// Fills `tall` with the centres that pass in some lanes, each with a mask of those lanes.
    #[inline(always)]
    pub fn find_tall<S: Simd>(&self, simd: S, levels: &GateLevels<S>, tall: &mut Vec<(usize, u64)>) {
        let width = self.plan.half_width;
        let first = *self.plan.centers.start();
        let loss = levels.near_loss;
        let per_point = &self.per_point[self.plan.centers.clone()];
        let from = |index: usize| &self.running[index..][..per_point.len()];
        let far_starts = from(first - width);
        let near_starts = from(first);
        let near_ends = from(first + 2 * width + 1);
        let far_ends = from(first + 3 * width + 1);
        let [total, squares] = &self.running[self.running.len() - 1];
        // The factors allow for rounding in the running sums.
        let lowered_total = total.load(simd) * (1.0 - 1e-5);
        let squares = squares.load(simd) * (1.0 + 1e-4);
        let weight = f32x16::splat(simd, self.plan.points as f32 - loss * (2 * width + 1) as f32);
        let count = weight - levels.null_sum;
        let double_total = total.load(simd) * 2.0;
        tall.clear();
        for (at, &per_point) in per_point.iter().enumerate() {
            let background =
                (lowered_total - far_ends[at][0].load(simd) + far_starts[at][0].load(simd)) * per_point;
            let near = near_ends[at][0].load(simd) - near_starts[at][0].load(simd);
            let near_squares = near_ends[at][1].load(simd) - near_starts[at][1].load(simd);
            // The sum of weight × (point − background)², less what is needed, as a polynomial in the background.
            let excess = background
                .mul_add(count, near.mul_sub(2.0 * loss, double_total))
                .mul_add(background, near_squares.mul_add(-loss, squares));
            let passes = near.simd_ge(background * levels.near_sum) & excess.simd_ge(0.0);
            if passes.any_true() {
                tall.push((first + at, passes.to_bitmask()));
            }
        }
    }
}
