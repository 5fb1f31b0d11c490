//! Short filters that turn a padded spectrum at one chirp rate into spectra at nearby rates.
//!
//! Let u run from −½ to ½ across a spectrum of duration τ. A rate that is higher by z / τ² multiplies the samples by
//! exp(πi·z·u²), and moves spectrum t by z × (t + ½) bins. A transform that is padded to twice its length has a
//! *point* at every half bin, and a few neighbouring points can make any such smooth factor. The taps are the least
//! squares fit to it. They are the same for all bins of a spectrum.

use std::f64::consts::PI;

use num_complex::{Complex32, Complex64};

use super::complex::single;

/// The most taps of any filter.
pub(crate) const MAX_TAPS: usize = 16;

/// Bin k of the wanted spectrum is the sum of `weights[j]` × point (2k + `first` + j).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Taps<const COUNT: usize> {
    pub first: i32,
    pub weights: [Complex32; COUNT],
}

/// Makes filters of one length.
///
/// | Taps | Up to z | Error, in rms of the samples | Worst error, at the spectrum's ends |
/// | ---: | ---: | ---: | ---: |
/// | 6 | 0.3 | 2.1·10⁻³ | 7.6·10⁻³ |
/// | 8 | 1.34 | 9·10⁻⁴ | 3.7·10⁻³ |
/// | 16 | 1.34 | 4·10⁻⁷ | 2·10⁻⁶ |
pub(crate) struct TapDesigner<const COUNT: usize> {
    /// The values of u above 0 at which the fit is made. Their negatives are used too.
    pub nodes: Vec<f64>,
    /// `fit[node][tap]`: what the wanted factor at that node adds to each tap, and then at the node's negative.
    pub fit: Vec<[[Complex64; COUNT]; 2]>,
}

impl<const COUNT: usize> TapDesigner<COUNT> {
    pub fn new() -> Self {
        let nodes = gauss_legendre(COUNT / 2 + COUNT.div_ceil(6));
        let position = |tap: usize| tap as f64 - (COUNT - 1) as f64 / 2.0;
        // The taps' own responses have a real Gram matrix, because the nodes are symmetric.
        let overlap = |a: usize, b: usize| {
            let apart = position(a) - position(b);
            nodes.iter().map(|node| 2.0 * node.weight * libm::cos(PI * node.u * apart)).sum()
        };
        let gram: [[f64; COUNT]; COUNT] = std::array::from_fn(|a| std::array::from_fn(|b| overlap(a, b)));
        let fit_at = |u: f64, weight: f64| {
            let taps =
                solve(gram, std::array::from_fn(|tap| weight * Complex64::cis(-PI * u * position(tap))));
            // A transform counts time from the spectrum's start, which turns each point by a quarter from the last.
            std::array::from_fn(|tap| taps[tap] * (-Complex64::I).powu(tap as u32))
        };
        Self {
            fit: nodes.iter().map(|&Node { u, weight }| [fit_at(u, weight), fit_at(-u, weight)]).collect(),
            nodes: nodes.iter().map(|node| node.u).collect(),
        }
    }

    /// The taps for one spectrum, at a rate that is higher by z / τ².
    #[inline(always)]
    pub fn taps(&self, z: f64, spectrum: usize) -> Taps<COUNT> {
        let points = z * (2 * spectrum + 1) as f64;
        let offset = points - points.floor() - 0.5;
        let mut sums = [Complex64::ZERO; COUNT];
        for (u, [above, below]) in self.nodes.iter().zip(&self.fit) {
            let bend = small_phasor(PI * z * u * u);
            let turn = small_phasor(PI * offset * u);
            let wanted = [bend * turn, bend * turn.conj()];
            for tap in 0..COUNT {
                sums[tap] += above[tap] * wanted[0] + below[tap] * wanted[1];
            }
        }
        Taps { first: points.floor() as i32 + 1 - COUNT as i32 / 2, weights: sums.map(single) }
    }
}

/// exp(i × angle) to 10⁻⁹, for angles of up to 1.1. It is several times quicker than a library's.
#[inline(always)]
fn small_phasor(angle: f64) -> Complex64 {
    // These are the Taylor series of cos x and of sin x / x, in Horner's form.
    let series = |first: u8| {
        (0..5).rev().fold(1.0, |rest, term| {
            1.0 - rest * angle * angle * f64::from((2 * term + first) * (2 * term + first + 1)).recip()
        })
    };
    Complex64::new(series(1), angle * series(2))
}

/// One point of a quadrature rule.
struct Node {
    u: f64,
    weight: f64,
}

/// The positive nodes of the Gauss–Legendre rule with twice this many nodes on −½ to ½.
fn gauss_legendre(count: usize) -> Vec<Node> {
    const NEWTON_STEPS: usize = 8;
    let degree = 2 * count;
    let node = |index: usize| {
        let mut x = libm::cos(PI * (index as f64 + 0.75) / (degree as f64 + 0.5));
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(degree, x);
            x -= value / slope;
        }
        let (_, slope) = legendre(degree, x);
        Node { u: x / 2.0, weight: 1.0 / ((1.0 - x * x) * slope.powi(2)) }
    };
    (0..count).map(node).collect()
}

/// The value and the slope of a Legendre polynomial at `x`.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let mut previous = 1.0;
    let mut value = x;
    for n in 2..=degree {
        let next = ((2 * n - 1) as f64 * x * value - (n - 1) as f64 * previous) / n as f64;
        previous = value;
        value = next;
    }
    (value, degree as f64 * (x * value - previous) / (x * x - 1.0))
}

/// Solves a system whose matrix is positive definite, by Gauss–Jordan elimination.
fn solve<const COUNT: usize>(
    mut matrix: [[f64; COUNT]; COUNT],
    mut values: [Complex64; COUNT],
) -> [Complex64; COUNT] {
    for pivot in 0..COUNT {
        let row = matrix[pivot];
        let value = values[pivot];
        for other in (0..COUNT).filter(|&other| other != pivot) {
            let factor = matrix[other][pivot] / row[pivot];
            for (own, of_pivot) in matrix[other].iter_mut().zip(row) {
                *own -= factor * of_pivot;
            }
            values[other] -= factor * value;
        }
    }
    std::array::from_fn(|at| values[at] / matrix[at][at])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::complex::double;

    /// The worst error of the filters' response, at any time in a spectrum.
    fn worst_error<const COUNT: usize>(most_z: f64) -> f64 {
        let designer = TapDesigner::<COUNT>::new();
        let mut worst = 0f64;
        for (z, spectrum) in
            (-6..=6).flat_map(|step| (0..40).map(move |spectrum| (most_z * f64::from(step) / 6.0, spectrum)))
        {
            let taps = designer.taps(z, spectrum);
            for u in (-50..=50).map(|step| f64::from(step) / 100.0) {
                let point =
                    |tap: usize| Complex64::cis(PI * (f64::from(taps.first) + tap as f64) * (u + 0.5));
                let made: Complex64 =
                    taps.weights.iter().enumerate().map(|(tap, &weight)| double(weight) * point(tap)).sum();
                let wanted = Complex64::cis(PI * z * (u * u + (2 * spectrum + 1) as f64 * u))
                    * Complex64::I.powi(taps.first);
                worst = worst.max((made - wanted).norm());
            }
        }
        worst
    }

    #[test]
    fn the_filters_are_as_good_as_their_table_says() {
        let errors = [worst_error::<6>(0.3), worst_error::<8>(1.34), worst_error::<16>(1.34)];
        assert!(errors[0] < 7.6e-3 && errors[1] < 3.8e-3 && errors[2] < 2.5e-6, "{errors:?}");
    }
}
