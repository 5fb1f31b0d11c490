//! Screening for Gaussians: the peak at each centre for 16 bins at once, then a fit in the few lanes
//! where it passes the [gate](GaussianPlan::gate_for).
//!
//! The plain detector's test of the likeliest centre is left out here, which can only add candidates.

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::Found;
use super::strips::{LANES, Row, Strip, lanes};
use crate::formats::signal::Kind;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::bounds::{CHISQR_GAIN, CHISQR_TOLERANCE};
use crate::v8::screen::{Estimate, Evidence, Floors};

pub(super) struct Fitter<'a> {
    pub plan: &'a GaussianPlan,
    /// The weight of a point and its square root, at `[points + point - center]`.
    weights: Vec<f32>,
    root_weights: Vec<f32>,
    /// 1 for each point, then zeros up to a whole row.
    present: Vec<Row>,
    /// `curve[point]`, with a mean of 1.
    curve: Vec<Row>,
    /// The sum of the points before each one, and from each one on.
    before: Vec<Row>,
    from: Vec<Row>,
    /// `columns[lane][point]`: the curves again, turned for fitting when first needed.
    columns: Vec<Row>,
}

impl<'a> Fitter<'a> {
    pub fn new(plan: &'a GaussianPlan) -> Self {
        let points = plan.points;
        let weight = |place: usize| plan.weights.get(place.abs_diff(points)).copied().unwrap_or(0.0);
        let weights: Vec<f32> = (0..2 * points + LANES).map(weight).collect();
        let rows = |count: usize| vec![Row::default(); count];
        let mut present = rows(points.div_ceil(LANES));
        bytemuck::cast_slice_mut(&mut present)[..points].fill(1.0f32);
        Self {
            plan,
            // Subnormal weights would slow every fit, and change none.
            root_weights: weights.iter().map(|weight| weight.max(1e-20).sqrt()).collect(),
            weights: weights.iter().map(|weight| weight.max(1e-20)).collect(),
            curve: rows(points),
            before: rows(points + 1),
            from: rows(points + 1),
            columns: rows(LANES * present.len()),
            present,
        }
    }
}

#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    fitter: &mut Fitter,
    strip: &Strip,
    floors: &Floors,
    gate: f32,
    found: &mut Found,
) {
    let plan = fitter.plan;
    let (points, spectra_per_point) = (plan.points as f32, strip.rows.len() / plan.points);
    let (total, highest) = sum_down(simd, fitter, strip, spectra_per_point);
    let mean_power = total * (1.0 / (points * spectra_per_point as f32));
    let tolerance = strip.tolerance(simd, mean_power) * CHISQR_GAIN + CHISQR_TOLERANCE;
    let generous = tolerance + 1.0;
    let high =
        (highest * generous * points).simd_gt(total * plan.power_thresh).to_bitmask() & strip.searched(total);
    if high == 0 {
        return;
    }
    if floors.wants_first_fit {
        for lane in lanes(high) {
            found.push(Kind::Gaussian, strip.first_bin + lane, 0, Evidence::FirstFit);
        }
    }
    normalise(simd, fitter, total);
    let chisqr_scale = spectra_per_point as f32 / points;
    let mut turned = 0;
    for center in plan.centers.clone() {
        let floor = floor_at(simd, fitter, center);
        let height = peak_at(simd, fitter, center, floor) / floor;
        let reach = (height + 1.0).mul_add(tolerance, height);
        for lane in lanes(reach.simd_ge(gate).to_bitmask() & high) {
            if turned >> lane & 1 == 0 {
                turn(fitter, lane);
                turned |= 1 << lane;
            }
            let sums = misfits(simd, fitter, lane, center, floor[lane], height[lane].max(0.0));
            let [chisqr, null_chisqr] =
                sums.map(|sum| Estimate::with_tolerance(sum * chisqr_scale, tolerance[lane]));
            let (best_fit, worst_null) = (chisqr.lower(), null_chisqr.upper());
            if best_fit <= plan.chisqr_thresh
                && worst_null >= floors.gaussian_null_chisqr
                && worst_null.sqrt() - best_fit.sqrt() >= floors.gaussian_contrast
            {
                let evidence = Evidence::Fit { chisqr, null_chisqr, tall: reach[lane] >= plan.peak_thresh };
                found.push(Kind::Gaussian, strip.first_bin + lane, 0, evidence).peak = center;
            }
        }
    }
}

/// Fills the curve with sums of spectra, and gives their total and the highest.
#[inline(always)]
fn sum_down<S: Simd>(
    simd: S,
    fitter: &mut Fitter,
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
fn normalise<S: Simd>(simd: S, fitter: &mut Fitter, total: f32x16<S>) {
    let scale = f32x16::splat(simd, fitter.plan.points as f32) / total;
    let zero = f32x16::splat(simd, 0.0);
    let (mut forwards, mut backwards) = (zero, zero);
    for (point, before) in fitter.curve.iter_mut().zip(&mut fitter.before[1..]) {
        let value = point.load(simd) * scale;
        value.store_array(&mut point.0);
        forwards += value;
        forwards.store_array(&mut before.0);
    }
    for (point, from) in fitter.curve.iter().zip(&mut fitter.from).rev() {
        backwards += point.load(simd);
        backwards.store_array(&mut from.0);
    }
}

#[inline(always)]
fn floor_at<S: Simd>(simd: S, fitter: &Fitter, center: usize) -> f32x16<S> {
    let (points, reach) = (fitter.plan.points, 2 * fitter.plan.half_width);
    let (start, end) = (center.saturating_sub(reach), points.min(center + reach + 1));
    (fitter.before[start].load(simd) + fitter.from[end].load(simd)) * (1.0 / (start + points - end) as f32)
}

#[inline(always)]
fn peak_at<S: Simd>(simd: S, fitter: &Fitter, center: usize, floor: f32x16<S>) -> f32x16<S> {
    let plan = fitter.plan;
    let mut sum = fitter.curve[center].load(simd);
    for distance in 1..=plan.half_width {
        let both = fitter.curve[center - distance].load(simd) + fitter.curve[center + distance].load(simd);
        sum = both.mul_add(plan.weights[distance], sum);
    }
    sum.mul_sub(plan.gain, floor)
}

#[inline(always)]
fn turn(fitter: &mut Fitter, lane: usize) {
    let rows = fitter.present.len();
    let column: &mut [f32] = bytemuck::cast_slice_mut(&mut fitter.columns[lane * rows..][..rows]);
    for (value, point) in column.iter_mut().zip(&fitter.curve) {
        *value = point.0[lane];
    }
}

/// The sums behind `chisqr` and `null_chisqr`, with the lanes across the points of one curve.
/// `height` is the peak in floors.
#[inline(always)]
fn misfits<S: Simd>(
    simd: S,
    fitter: &Fitter,
    lane: usize,
    center: usize,
    floor: f32,
    height: f32,
) -> [f32; 2] {
    let (rows, first_weight) = (fitter.present.len(), fitter.plan.points - center);
    let values = fitter.columns[lane * rows..][..rows].iter().zip(&fitter.present);
    let weights = fitter.weights[first_weight..].as_chunks().0.iter();
    let weights = weights.zip(fitter.root_weights[first_weight..].as_chunks().0);
    let (per_floor, twice_root) = (1.0 / floor, 2.0 * height.sqrt());
    let (mut misfit, mut null_misfit) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for ((value, present), (weight, root_weight)) in values.zip(weights) {
        let trust = present.load(simd) / f32x16::load_array_ref(simd, root_weight).mul_add(twice_root, 1.0);
        let rise = value.load(simd).mul_sub(per_floor, 1.0);
        let miss = f32x16::load_array_ref(simd, weight).mul_sub(height, rise);
        misfit = (miss * miss).mul_add(trust, misfit);
        null_misfit = (rise * rise).mul_add(trust, null_misfit);
    }
    [misfit.reduce_sum(), null_misfit.reduce_sum()]
}
