//! The [gate](GaussianPlan::gate_for) of the Gaussian search, which rules out nearly every centre of every curve.
//!
//! It is held as a trait object, so that it can use wider vectors than the stages around it.

use crate::compute::cpu::simd::{CacheLine, LANES, VectorOps, vectorized};
use crate::v8::plan::gaussian::GaussianPlan;

/// Each lane holds one bin's curve.
pub(super) trait Gate: Send {
    /// Gives the total of a strip's rows, and the highest point of its curve. Unless each point is one row, the
    /// points are written to `curve`.
    fn sum_down(&self, rows: &[CacheLine], run: usize, curve: &mut [CacheLine]) -> [CacheLine; 2];

    /// Lists the centres at which the weighted sum in some lanes is at least `needed` times the background, each
    /// with a mask of those lanes.
    fn find_tall(
        &self,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        total: &CacheLine,
        needed: &CacheLine,
        tall: &mut Vec<(usize, u64)>,
    );
}

pub(super) struct VectorGate<V> {
    ops: V,
    /// For each centre, one over the number of points in its background.
    per_point: Vec<f32>,
}

impl<V: VectorOps> VectorGate<V> {
    pub fn new(ops: V, plan: &GaussianPlan) -> Self {
        Self {
            ops,
            per_point: (0..plan.points)
                .map(|center| (background_points(plan, center) as f32).recip())
                .collect(),
        }
    }

    /// `width` is the plan's half width. As a constant, it lets the compiler keep the weights in registers.
    #[inline(always)]
    fn find(
        &self,
        width: usize,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        [total, needed]: [&CacheLine; 2],
        tall: &mut Vec<(usize, u64)>,
    ) {
        let (ops, weights, first) = (self.ops, &plan.weights[..=width], *plan.centers.start());
        for lane in (0..LANES).step_by(V::LANES) {
            // The background is what is left of the total. This allows for its rounding errors.
            let (mut outside, needed) =
                (ops.load(&total.0[lane..]) * ops.splat(1.0 - 1e-5), ops.load(&needed.0[lane..]));
            for point in &curve[first.saturating_sub(2 * width)..curve.len().min(first + 2 * width)] {
                outside = outside - ops.load(&point.0[lane..]);
            }
            let near = curve[first - width..=plan.centers.end() + width].windows(2 * width + 1);
            for ((center, near), &per_point) in (first..).zip(near).zip(&self.per_point[first..]) {
                if let Some(entering) = curve.get(center + 2 * width) {
                    outside = outside - ops.load(&entering.0[lane..]);
                }
                let mut weighted = ops.load(&near[width].0[lane..]);
                for distance in 1..width + 1 {
                    let both = ops.load(&near[width - distance].0[lane..])
                        + ops.load(&near[width + distance].0[lane..]);
                    weighted = V::mul_add(both, ops.splat(weights[distance]), weighted);
                }
                let lanes = V::at_least(weighted, outside * (needed * ops.splat(per_point)));
                if lanes != 0 {
                    push(tall, (center, u64::from(lanes) << lane));
                }
                if let Some(leaving) = curve.get(center.wrapping_sub(2 * width)) {
                    outside = outside + ops.load(&leaving.0[lane..]);
                }
            }
        }
    }
}

/// This is kept out of line, so that the loop around it keeps its registers.
#[cold]
fn push(tall: &mut Vec<(usize, u64)>, found: (usize, u64)) {
    tall.push(found);
}

/// How many points are more than two half widths from a centre.
pub(super) fn background_points(plan: &GaussianPlan, center: usize) -> usize {
    center.saturating_sub(2 * plan.half_width)
        + (plan.points - 1 - center).saturating_sub(2 * plan.half_width)
}

impl<V: VectorOps> Gate for VectorGate<V> {
    fn sum_down(&self, rows: &[CacheLine], run: usize, curve: &mut [CacheLine]) -> [CacheLine; 2] {
        let (ops, mut out) = (self.ops, [CacheLine::default(); 2]);
        vectorized!(ops, {
            for lane in (0..LANES).step_by(V::LANES) {
                // Four of each, so that no addition waits for the one before.
                let (mut totals, mut tops) = ([ops.splat(0.0); 4], [ops.splat(0.0); 4]);
                if run > 1 {
                    for (point, rows) in curve.iter_mut().zip(rows.chunks_exact(run)) {
                        let mut sum = ops.load(&rows[0].0[lane..]);
                        for row in &rows[1..] {
                            sum = sum + ops.load(&row.0[lane..]);
                        }
                        V::store(sum, &mut point.0[lane..]);
                    }
                }
                let (fours, rest) = if run > 1 { &*curve } else { &rows[..curve.len()] }.as_chunks::<4>();
                for four in fours {
                    for (at, point) in four.iter().enumerate() {
                        (totals[at], tops[at]) = (
                            totals[at] + ops.load(&point.0[lane..]),
                            V::max(tops[at], ops.load(&point.0[lane..])),
                        );
                    }
                }
                for point in rest {
                    (totals[0], tops[0]) =
                        (totals[0] + ops.load(&point.0[lane..]), V::max(tops[0], ops.load(&point.0[lane..])));
                }
                V::store((totals[0] + totals[1]) + (totals[2] + totals[3]), &mut out[0].0[lane..]);
                V::store(V::max(V::max(tops[0], tops[1]), V::max(tops[2], tops[3])), &mut out[1].0[lane..]);
            }
        });
        out
    }

    fn find_tall(
        &self,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        total: &CacheLine,
        needed: &CacheLine,
        tall: &mut Vec<(usize, u64)>,
    ) {
        vectorized!(
            self.ops,
            match plan.half_width {
                2 => self.find(2, plan, curve, [total, needed], tall),
                3 => self.find(3, plan, curve, [total, needed], tall),
                4 => self.find(4, plan, curve, [total, needed], tall),
                5 => self.find(5, plan, curve, [total, needed], tall),
                other => self.find(other, plan, curve, [total, needed], tall),
            }
        );
    }
}
