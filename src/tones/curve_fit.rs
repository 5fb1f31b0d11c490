//! Fits a curve to a line's places, with as few knots as they allow.

use crate::sky::Curve;

/// The numbers of knots that are tried.
const KNOT_COUNTS: [usize; 13] = [2, 3, 4, 5, 7, 9, 13, 17, 25, 33, 49, 65, 97];
/// A further knot must make the places this much more likely, as a logarithm.
const KNOT_COST: f64 = 4.0;
/// Errors are taken to follow Student's distribution with this many degrees of freedom, so a stray place pulls little.
const FREEDOM: f64 = 4.0;
const REWEIGHTINGS: usize = 3;
/// This share of a usual place's weight keeps the curve smooth over a gap.
const STIFFNESS: f64 = 1e-4;

/// Where a line was at one time.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub time: f64,
    pub frequency: f64,
    /// One over the variance of its frequency.
    pub weight: f64,
    /// For how long it was measured.
    pub duration: f64,
}

/// The points are in order of time. It takes at least two.
pub(super) fn curve_through(points: &[Point]) -> Option<Curve> {
    let mut best = None;
    let mut least_cost = f64::INFINITY;
    for knots in KNOT_COUNTS.into_iter().filter(|&knots| 3 * knots <= 2 * points.len() + 2) {
        // Not even a perfect fit would make up for these knots.
        if KNOT_COST * knots as f64 >= least_cost {
            break;
        }
        let Some(curve) = with_knots(points, knots) else { continue };
        let cost = cost(&curve, points);
        if cost < least_cost || best.is_none() {
            least_cost = cost;
            best = Some(curve);
        }
    }
    best
}

fn cost(curve: &Curve, points: &[Point]) -> f64 {
    let misfit: f64 = points.iter().map(|point| libm::log1p(squared_error(curve, point) / FREEDOM)).sum();
    0.5 * (FREEDOM + 1.0) * misfit + KNOT_COST * curve.knots().len() as f64
}

/// In standard deviations.
fn squared_error(curve: &Curve, point: &Point) -> f64 {
    (point.frequency - curve.at(point.time)).powi(2) * point.weight
}

fn with_knots(points: &[Point], knots: usize) -> Option<Curve> {
    let first = points.first()?;
    let last = points.last()?;
    let span = first.time - first.duration / 2.0..last.time + last.duration / 2.0;
    let mut curve = Curve::new(span, vec![first.frequency; knots])?;
    let mut weights: Vec<f64> = points.iter().map(|point| point.weight).collect();
    for _ in 0..REWEIGHTINGS {
        curve = least_squares(&curve, points, &weights)?;
        for (weight, point) in weights.iter_mut().zip(points) {
            *weight = point.weight / (1.0 + squared_error(&curve, point) / FREEDOM);
        }
    }
    Some(curve)
}

/// The curve with the same span and number of knots that fits the points best.
fn least_squares(like: &Curve, points: &[Point], weights: &[f64]) -> Option<Curve> {
    let knots = like.knots().len();
    let base = points[0].frequency;
    let mut equations = Equations { matrix: vec![vec![0.0; knots]; knots], sides: vec![0.0; knots] };
    for (point, &weight) in points.iter().zip(weights) {
        let of_knots = like.weights_at(point.time);
        let factors = &of_knots.weights[..(knots - of_knots.first).min(4)];
        equations.add(of_knots.first, factors, point.frequency - base, weight);
    }
    let stiffness = STIFFNESS * weights.iter().sum::<f64>() / weights.len() as f64;
    for first in 0..knots.saturating_sub(3) {
        equations.add(first, &[1.0, -3.0, 3.0, -1.0], 0.0, stiffness);
    }
    Curve::new(like.span(), equations.solve().iter().map(|knot| knot + base).collect())
}

/// The normal equations of a fit, in which each unknown meets only the three on either side of it.
struct Equations {
    matrix: Vec<Vec<f64>>,
    sides: Vec<f64>,
}

impl Equations {
    /// Asks that the unknowns from `first` on, times these factors, add up to `value`.
    fn add(&mut self, first: usize, factors: &[f64], value: f64, weight: f64) {
        for (row, row_factor) in (first..).zip(factors) {
            self.sides[row] += weight * row_factor * value;
            for (entry, factor) in self.matrix[row][first..].iter_mut().zip(factors) {
                *entry += weight * row_factor * factor;
            }
        }
    }

    /// Gaussian elimination needs no pivoting here, as the matrix is positive definite.
    fn solve(mut self) -> Vec<f64> {
        let count = self.sides.len();
        let near = |row: usize| row + 1..(row + 4).min(count);
        for pivot in 0..count {
            for row in near(pivot) {
                let factor = self.matrix[row][pivot] / self.matrix[pivot][pivot];
                for column in near(pivot) {
                    self.matrix[row][column] -= factor * self.matrix[pivot][column];
                }
                self.sides[row] -= factor * self.sides[pivot];
            }
        }
        for row in (0..count).rev() {
            let known: f64 = near(row).map(|column| self.matrix[row][column] * self.sides[column]).sum();
            self.sides[row] = (self.sides[row] - known) / self.matrix[row][row];
        }
        self.sides
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    fn fitted(frequency_at: impl Fn(f64) -> f64) -> Curve {
        let point = |(index, noise): (i32, num_complex::Complex64)| {
            let time = f64::from(index) + 0.5;
            let stray = if index == 40 { 20.0 } else { 0.0 };
            Point {
                time,
                frequency: frequency_at(time) + 0.14 * noise.re + stray,
                weight: 100.0,
                duration: 1.0,
            }
        };
        let curve = curve_through(&Vec::from_iter((0..100).zip(noise(1)).map(point))).unwrap();
        assert!((0..100).map(f64::from).all(|time| (curve.at(time) - frequency_at(time)).abs() < 0.4));
        curve
    }

    #[test]
    fn a_curve_gets_the_knots_that_it_needs_and_ignores_a_stray_point() {
        assert_eq!(fitted(|time| 500.0 + 3.0 * time).knots().len(), 2);
        assert_eq!(fitted(|time| 500.0 + 0.002 * time * time).knots().len(), 3);
        assert!(fitted(|time| 30.0 * (time / 8.0).sin()).knots().len() > 9);
    }
}
