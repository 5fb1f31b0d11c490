//! Screening for Gaussians. The peak at each centre is measured in 16 bins at once. A fit is then made only
//! in the few bins where that peak passes the [gate](GaussianPlan::gate_for).
//!
//! A bin's *curve* is its power over time, summed down to the plan's number of points. The plain detector
//! also rejects a bin whose likeliest centre is low. That test is left out here, which can only add
//! candidates.

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::strips::{Strip, lanes_in};
use crate::compute::cpu::simd::{CacheLine, LANES};
use crate::formats::signal::Kind;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::bounds::{CHISQR_GAIN, CHISQR_TOLERANCE};
use crate::v8::screen::{Estimate, Evidence, Floors};

/// One thread's tables and buffers for fitting Gaussians.
pub(super) struct GaussianFitter<'a> {
    pub plan: &'a GaussianPlan,
    /// The beam's response at a point, and its square root, indexed by `points + point - center`.
    weights: Vec<f32>,
    root_weights: Vec<f32>,
    /// 1 for each point, followed by zeros up to a whole vector.
    point_mask: Vec<CacheLine>,
    /// `curve[point]`, with one bin in each lane. [`normalise`] scales each lane to a mean of 1.
    curve: Vec<CacheLine>,
    /// `sum_before[point]` is the sum of the curve before that point, and `sum_from[point]` that of the rest.
    sum_before: Vec<CacheLine>,
    sum_from: Vec<CacheLine>,
    /// `transposed[lane][point]`: the same curves, with neighbouring points in one vector. Each is copied
    /// here when it is first fitted.
    transposed: Vec<CacheLine>,
}

impl<'a> GaussianFitter<'a> {
    pub fn new(plan: &'a GaussianPlan) -> Self {
        let points = plan.points;
        let weight = |index: usize| plan.weights.get(index.abs_diff(points)).copied().unwrap_or(0.0);
        let weights: Vec<f32> = (0..2 * points + LANES).map(weight).collect();
        let rows = |count: usize| vec![CacheLine::default(); count];
        let mut point_mask = rows(points.div_ceil(LANES));
        bytemuck::cast_slice_mut(&mut point_mask)[..points].fill(1.0f32);
        Self {
            plan,
            // Subnormal weights would slow every fit down, and raising them changes no fit.
            root_weights: weights.iter().map(|weight| weight.max(1e-20).sqrt()).collect(),
            weights: weights.iter().map(|weight| weight.max(1e-20)).collect(),
            curve: rows(points),
            sum_before: rows(points + 1),
            sum_from: rows(points + 1),
            transposed: rows(LANES * point_mask.len()),
            point_mask,
        }
    }
}

/// Lists each fit in a strip that may reach the floors. `gate` is the least peak, in multiples of the
/// background, that such a fit can have.
#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    fitter: &mut GaussianFitter,
    strip: &Strip,
    floors: &Floors,
    gate: f32,
    candidates: &mut CandidateBuffer,
) {
    let plan = fitter.plan;
    let (points, spectra_per_point) = (plan.points as f32, strip.rows.len() / plan.points);
    let (total, highest) = sum_down(simd, fitter, strip, spectra_per_point);
    let mean_power = total * (1.0 / (points * spectra_per_point as f32));
    let tolerance = strip.tolerance(simd, mean_power) * CHISQR_GAIN + CHISQR_TOLERANCE;
    let upper_factor = tolerance + 1.0;
    let high_lanes = (highest * upper_factor * points).simd_gt(total * plan.power_thresh).to_bitmask()
        & strip.searched_lanes(total);
    if high_lanes == 0 {
        return;
    }
    if floors.wants_first_fit {
        for lane in lanes_in(high_lanes) {
            candidates.push(Kind::Gaussian, strip.first_bin + lane, 0, Evidence::FirstFit);
        }
    }
    normalise(simd, fitter, total);
    let chisqr_scale = spectra_per_point as f32 / points;
    let mut transposed_lanes = 0;
    for center in plan.centers.clone() {
        let background = background_at(simd, fitter, center);
        let height = peak_at(simd, fitter, center, background) / background;
        let height_bound = (height + 1.0).mul_add(tolerance, height);
        for lane in lanes_in(height_bound.simd_ge(gate).to_bitmask() & high_lanes) {
            if transposed_lanes >> lane & 1 == 0 {
                transpose_lane(fitter, lane);
                transposed_lanes |= 1 << lane;
            }
            let sums = chisqr_sums(simd, fitter, lane, center, background[lane], height[lane].max(0.0));
            let [chisqr, null_chisqr] =
                sums.map(|sum| Estimate::with_tolerance(sum * chisqr_scale, tolerance[lane]));
            let (best_fit, worst_null) = (chisqr.lower(), null_chisqr.upper());
            if best_fit <= plan.chisqr_thresh
                && worst_null >= floors.gaussian_null_chisqr
                && worst_null.sqrt() - best_fit.sqrt() >= floors.gaussian_contrast
            {
                let evidence =
                    Evidence::Fit { chisqr, null_chisqr, tall: height_bound[lane] >= plan.peak_thresh };
                candidates.push(Kind::Gaussian, strip.first_bin + lane, 0, evidence).peak = center;
            }
        }
    }
}

/// Fills each point of the curve with the sum of its spectra. Returns the total of the points, and the
/// highest.
#[inline(always)]
fn sum_down<S: Simd>(
    simd: S,
    fitter: &mut GaussianFitter,
    strip: &Strip,
    spectra_per_point: usize,
) -> (f32x16<S>, f32x16<S>) {
    let zero = f32x16::splat(simd, 0.0);
    let (mut total, mut highest) = (zero, zero);
    for (point, run) in fitter.curve.iter_mut().zip(strip.rows.chunks_exact(spectra_per_point)) {
        let mut sum = zero;
        for row in run {
            sum += row.load(simd);
        }
        sum.store_array(&mut point.0);
        total += sum;
        highest = highest.max(sum);
    }
    (total, highest)
}

/// Scales the curve to a mean of 1, and fills the running sums.
#[inline(always)]
fn normalise<S: Simd>(simd: S, fitter: &mut GaussianFitter, total: f32x16<S>) {
    let scale = f32x16::splat(simd, fitter.plan.points as f32) / total;
    let zero = f32x16::splat(simd, 0.0);
    let (mut forwards, mut backwards) = (zero, zero);
    for (point, sum_before) in fitter.curve.iter_mut().zip(&mut fitter.sum_before[1..]) {
        let value = point.load(simd) * scale;
        value.store_array(&mut point.0);
        forwards += value;
        forwards.store_array(&mut sum_before.0);
    }
    for (point, sum_from) in fitter.curve.iter().zip(&mut fitter.sum_from).rev() {
        backwards += point.load(simd);
        backwards.store_array(&mut sum_from.0);
    }
}

/// The mean of the points that are more than two half widths from `center`.
#[inline(always)]
fn background_at<S: Simd>(simd: S, fitter: &GaussianFitter, center: usize) -> f32x16<S> {
    let (points, margin) = (fitter.plan.points, 2 * fitter.plan.half_width);
    let (start, end) = (center.saturating_sub(margin), points.min(center + margin + 1));
    (fitter.sum_before[start].load(simd) + fitter.sum_from[end].load(simd))
        * (1.0 / (start + points - end) as f32)
}

/// The height above the background of a Gaussian at `center`.
#[inline(always)]
fn peak_at<S: Simd>(simd: S, fitter: &GaussianFitter, center: usize, background: f32x16<S>) -> f32x16<S> {
    let plan = fitter.plan;
    let mut sum = fitter.curve[center].load(simd);
    for distance in 1..=plan.half_width {
        let both = fitter.curve[center - distance].load(simd) + fitter.curve[center + distance].load(simd);
        sum = both.mul_add(plan.weights[distance], sum);
    }
    sum.mul_sub(plan.gain, background)
}

/// Copies the curve in one lane to `fitter.transposed`.
#[inline(always)]
fn transpose_lane(fitter: &mut GaussianFitter, lane: usize) {
    let rows = fitter.point_mask.len();
    let lane_curve: &mut [f32] = bytemuck::cast_slice_mut(&mut fitter.transposed[lane * rows..][..rows]);
    for (value, point) in lane_curve.iter_mut().zip(&fitter.curve) {
        *value = point.0[lane];
    }
}

/// The unscaled sums for `chisqr` and `null_chisqr` of one bin's curve. Here the lanes of a vector are
/// neighbouring points. `height` is the peak, in multiples of the background.
#[inline(always)]
fn chisqr_sums<S: Simd>(
    simd: S,
    fitter: &GaussianFitter,
    lane: usize,
    center: usize,
    background: f32,
    height: f32,
) -> [f32; 2] {
    let (rows, first_weight) = (fitter.point_mask.len(), fitter.plan.points - center);
    let values = fitter.transposed[lane * rows..][..rows].iter().zip(&fitter.point_mask);
    let weights = fitter.weights[first_weight..].as_chunks().0.iter();
    let weights = weights.zip(fitter.root_weights[first_weight..].as_chunks().0);
    let (per_background, twice_root) = (1.0 / background, 2.0 * height.sqrt());
    let (mut misfit, mut null_misfit) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for ((value, point_mask), (weight, root_weight)) in values.zip(weights) {
        let per_variance =
            point_mask.load(simd) / f32x16::load_array_ref(simd, root_weight).mul_add(twice_root, 1.0);
        let rise = value.load(simd).mul_sub(per_background, 1.0);
        let residual = f32x16::load_array_ref(simd, weight).mul_sub(height, rise);
        misfit = (residual * residual).mul_add(per_variance, misfit);
        null_misfit = (rise * rise).mul_add(per_variance, null_misfit);
    }
    [misfit.reduce_sum(), null_misfit.reduce_sum()]
}
