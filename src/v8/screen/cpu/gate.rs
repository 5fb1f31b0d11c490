//! A quick test that rules out nearly every centre of every curve, before any Gaussian is fitted.
//!
//! A fit must pass the [gate](GaussianPlan::gate_for), so the points within a half width of its centre are high. And
//! it must reach the floor of `null_chisqr`, in which those points count for little, because a high peak gives them a
//! large variance. Noise often passes one test, and seldom both. Both need only sums that slide along the curve.
//!
//! It is held as a trait object, so that it can use wider vectors than the stages around it.

use crate::compute::cpu::simd::{CacheLine, LANES, VectorOps, vectorized};
use crate::v8::plan::gaussian::GaussianPlan;

/// Each lane holds one bin's curve.
pub(super) trait Gate: Send {
    /// Sums a strip's rows down to its curve. Unless each point is one row, the points are written to `curve`.
    fn sum_down(&self, rows: &[CacheLine], run: usize, curve: &mut [CacheLine]) -> Sums;

    /// Lists the centres that pass in some lanes, each with a mask of those lanes, and returns their number.
    /// `tall` needs room for a centre in each lane.
    fn find_tall(
        &self,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        sums: &Sums,
        needs: &Needs,
        tall: &mut [(usize, u64)],
    ) -> usize;
}

/// The sum of a curve's points and of their squares, and its highest point.
#[derive(Default)]
pub(super) struct Sums {
    pub total: CacheLine,
    pub squares: CacheLine,
    pub highest: CacheLine,
}

/// What a centre needs, in units of its background.
pub(super) struct Needs {
    /// The sum of the points within a half width.
    pub near_sum: CacheLine,
    /// The sum of the squared differences of all points from the background, each over its variance.
    pub null_sum: CacheLine,
    /// See [`GaussianPlan::near_loss`].
    pub near_loss: f32,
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

    #[inline(always)]
    fn find(
        &self,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        sums: &Sums,
        needs: &Needs,
        tall: &mut [(usize, u64)],
    ) -> usize {
        let (ops, width, first) = (self.ops, plan.half_width, *plan.centers.start());
        let lost = needs.near_loss;
        let (zero, loss, double_loss) = (ops.splat(0.0), ops.splat(lost), ops.splat(2.0 * lost));
        let mut found = 0;
        for lane in (0..LANES).step_by(V::LANES) {
            let (total, near_needed) = (ops.load(&sums.total.0[lane..]), ops.load(&needs.near_sum.0[lane..]));
            // The factors allow for rounding in the sliding sums.
            let (mut outside, mut near) = (total * ops.splat(1.0 - 1e-5), zero);
            let mut squares = ops.load(&sums.squares.0[lane..]) * ops.splat(1.0 + 1e-4);
            for point in &curve[first.saturating_sub(2 * width)..curve.len().min(first + 2 * width)] {
                outside = outside - ops.load(&point.0[lane..]);
            }
            for point in &curve[first - width..first + width] {
                let value = ops.load(&point.0[lane..]);
                (near, squares) = (near + value, squares - value * value * loss);
            }
            let count = ops.splat(plan.points as f32 - lost * (2 * width + 1) as f32)
                - ops.load(&needs.null_sum.0[lane..]);
            let (double_total, mut left) = (total + total, zero);
            let edges = curve[first - width..].iter().zip(&curve[first + width..=plan.centers.end() + width]);
            for ((center, (leaving, entering)), &per_point) in
                (first..).zip(edges).zip(&self.per_point[first..])
            {
                if let Some(entering) = curve.get(center + 2 * width) {
                    outside = outside - ops.load(&entering.0[lane..]);
                }
                let entering = ops.load(&entering.0[lane..]);
                let change = left - entering;
                (near, squares) = (near - change, V::mul_add(change * loss, left + entering, squares));
                let background = outside * ops.splat(per_point);
                // The sum of weight × (point − background)², less what is needed, as a polynomial in the background.
                let excess = V::mul_add(
                    V::mul_add(background, count, V::mul_sub(near, double_loss, double_total)),
                    background,
                    squares,
                );
                let lanes = V::at_least(near, background * near_needed) & V::at_least(excess, zero);
                // Every centre is written, so that the loop has no branch on the data.
                tall[found] = (center, u64::from(lanes) << lane);
                found += usize::from(lanes != 0);
                left = ops.load(&leaving.0[lane..]);
                if let Some(leaving) = curve.get(center.wrapping_sub(2 * width)) {
                    outside = outside + ops.load(&leaving.0[lane..]);
                }
            }
        }
        found
    }
}

/// How many points are more than two half widths from a centre.
pub(super) fn background_points(plan: &GaussianPlan, center: usize) -> usize {
    center.saturating_sub(2 * plan.half_width)
        + (plan.points - 1 - center).saturating_sub(2 * plan.half_width)
}

impl<V: VectorOps> Gate for VectorGate<V> {
    fn sum_down(&self, rows: &[CacheLine], run: usize, curve: &mut [CacheLine]) -> Sums {
        let (ops, mut sums) = (self.ops, Sums::default());
        vectorized!(ops, {
            for lane in (0..LANES).step_by(V::LANES) {
                let (mut total, mut squares, mut highest) = (ops.splat(0.0), ops.splat(0.0), ops.splat(0.0));
                if run == 1 {
                    for row in &rows[..curve.len()] {
                        let value = ops.load(&row.0[lane..]);
                        (total, squares, highest) =
                            (total + value, V::mul_add(value, value, squares), V::max(highest, value));
                    }
                } else {
                    for (point, rows) in curve.iter_mut().zip(rows.chunks_exact(run)) {
                        let mut value = ops.load(&rows[0].0[lane..]) + ops.load(&rows[1].0[lane..]);
                        for row in &rows[2..] {
                            value = value + ops.load(&row.0[lane..]);
                        }
                        V::store(value, &mut point.0[lane..]);
                        (total, squares, highest) =
                            (total + value, V::mul_add(value, value, squares), V::max(highest, value));
                    }
                }
                V::store(total, &mut sums.total.0[lane..]);
                V::store(squares, &mut sums.squares.0[lane..]);
                V::store(highest, &mut sums.highest.0[lane..]);
            }
        });
        sums
    }

    fn find_tall(
        &self,
        plan: &GaussianPlan,
        curve: &[CacheLine],
        sums: &Sums,
        needs: &Needs,
        tall: &mut [(usize, u64)],
    ) -> usize {
        vectorized!(self.ops, self.find(plan, curve, sums, needs, tall))
    }
}
