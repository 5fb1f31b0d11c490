//! Screening for Gaussians. The peak at each centre is measured in 16 bins at once. A fit is then made only
//! in the few bins where that peak passes the [gate](GaussianPlan::gate_for).
//!
//! A bin's *curve* is its power over time, summed down to the plan's number of points. The plain detector
//! also rejects a bin whose likeliest centre is low. That test is left out here, which can only add
//! candidates.

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::gate::{Gate, GateLevels};
use super::strips::{Strip, set_bits};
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
    /// `curve[point]`, with one bin in each lane. It is not scaled, as only ratios of its points are needed.
    curve: Vec<CacheLine>,
    gate: Gate<'a>,
    /// The centres that have passed the gate, each with a mask of the lanes in which it did.
    tall: Vec<(usize, u64)>,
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
            gate: Gate::new(plan),
            tall: Vec::new(),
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
    let points = plan.points as f32;
    let spectra_per_point = strip.rows.len() / plan.points;
    let curve = if spectra_per_point > 1 {
        sum_down(simd, strip.rows, &mut fitter.curve);
        &fitter.curve
    } else {
        &strip.rows[..plan.points]
    };
    let [total, highest] = fitter.gate.measure(simd, curve);
    let mean_power = total * (1.0 / (points * spectra_per_point as f32));
    let tolerance = strip.tolerance(simd, mean_power) * CHISQR_GAIN + CHISQR_TOLERANCE;
    let upper_factor = tolerance + 1.0;
    let has_high_point = (highest * upper_factor * points).simd_gt(total * plan.power_thresh);
    let high_lanes = has_high_point.to_bitmask() & strip.searched_lanes(total);
    if high_lanes == 0 {
        return;
    }
    if floors.wants_first_fit {
        for lane in set_bits(high_lanes) {
            candidates.push(Kind::Gaussian, strip.bin(lane), 0, Evidence::FirstFit);
        }
    }
    let chisqr_scale = spectra_per_point as f32 / points;
    let lowering = f32x16::splat(simd, 1.0) / upper_factor;
    let levels = GateLevels {
        near_sum: lowering * ((gate + 1.0) / plan.gain),
        null_sum: lowering * (floors.gaussian_null_chisqr / chisqr_scale),
        near_loss: plan.near_loss(gate),
    };
    fitter.gate.find_tall(simd, &levels, &mut fitter.tall);
    let mut transposed_lanes = 0;
    for &(center, tall_lanes) in fitter.tall.iter().filter(|(_, lanes)| lanes & high_lanes != 0) {
        let background = fitter.gate.background(simd, center);
        let height = peak_at(simd, plan, curve, center, background) / background;
        let height_bound = (height + 1.0).mul_add(tolerance, height);
        for lane in set_bits(height_bound.simd_ge(gate).to_bitmask() & high_lanes & tall_lanes) {
            if transposed_lanes >> lane & 1 == 0 {
                transpose_lane(curve, lane, &mut fitter.transposed);
                transposed_lanes |= 1 << lane;
            }
            let sums = chisqr_sums(simd, fitter, lane, center, background[lane], height[lane].max(0.0));
            let [chisqr, null_chisqr] =
                sums.map(|sum| Estimate::with_tolerance(sum * chisqr_scale, tolerance[lane]));
            let best_fit = chisqr.lower();
            let worst_null = null_chisqr.upper();
            if best_fit <= plan.chisqr_thresh
                && worst_null >= floors.gaussian_null_chisqr
                && worst_null.sqrt() - best_fit.sqrt() >= floors.gaussian_contrast
            {
                let evidence =
                    Evidence::Fit { chisqr, null_chisqr, tall: height_bound[lane] >= plan.peak_thresh };
                candidates.push(Kind::Gaussian, strip.bin(lane), 0, evidence).peak = center;
            }
        }
    }
}

/// Makes each point of `curve` the sum of its share of the rows.
#[inline(always)]
fn sum_down<S: Simd>(simd: S, rows: &[CacheLine], curve: &mut [CacheLine]) {
    let run = rows.len() / curve.len();
    for (point, rows) in curve.iter_mut().zip(rows.chunks_exact(run)) {
        let mut sum = rows[0].load(simd);
        for row in &rows[1..] {
            sum += row.load(simd);
        }
        *point = CacheLine(sum.to_array());
    }
}

/// The height above the background of a Gaussian at `center`.
#[inline(always)]
fn peak_at<S: Simd>(
    simd: S,
    plan: &GaussianPlan,
    curve: &[CacheLine],
    center: usize,
    background: f32x16<S>,
) -> f32x16<S> {
    let mut sum = curve[center].load(simd);
    for distance in 1..=plan.half_width {
        let both = curve[center - distance].load(simd) + curve[center + distance].load(simd);
        sum = both.mul_add(plan.weights[distance], sum);
    }
    sum.mul_sub(plan.gain, background)
}

/// Copies the curve in one lane to `transposed[lane]`.
#[inline(always)]
fn transpose_lane(curve: &[CacheLine], lane: usize, transposed: &mut [CacheLine]) {
    let rows = transposed.len() / LANES;
    let lane_curve: &mut [f32] = bytemuck::cast_slice_mut(&mut transposed[lane * rows..][..rows]);
    for (value, point) in lane_curve.iter_mut().zip(curve) {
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
    let rows = fitter.point_mask.len();
    let first_weight = fitter.plan.points - center;
    let values = fitter.transposed[lane * rows..][..rows].iter().zip(&fitter.point_mask);
    let weights = fitter.weights[first_weight..].as_chunks().0.iter();
    let weights = weights.zip(fitter.root_weights[first_weight..].as_chunks().0);
    let per_background = 1.0 / background;
    let twice_root = 2.0 * height.sqrt();
    let mut misfit = f32x16::splat(simd, 0.0);
    let mut null_misfit = f32x16::splat(simd, 0.0);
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
