//! The statistics of noise, whose powers are exponentially distributed.

use std::cmp::Ordering;
use std::ops::Range;

/// A kind of number that can be sorted. Floats take the order of `total_cmp`.
pub(crate) trait Sortable: Copy {
    fn order(&self, other: &Self) -> Ordering;
}

impl Sortable for f32 {
    fn order(&self, other: &Self) -> Ordering {
        self.total_cmp(other)
    }
}

impl Sortable for f64 {
    fn order(&self, other: &Self) -> Ordering {
        self.total_cmp(other)
    }
}

impl Sortable for i64 {
    fn order(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

/// The middle value, or the higher of the two in the middle. There must be a value, and their order is lost.
pub(crate) fn median<T: Sortable>(values: &mut [T]) -> T {
    *values.select_nth_unstable_by(values.len() / 2, T::order).1
}

/// The log of Q(a, x), the regularised upper incomplete gamma function, for `x ≥ a + 1`. Q is the chance that
/// `a` noise powers of mean 1 add up to more than `x`. The log stays finite where Q itself underflows.
pub(crate) fn ln_q(a: f32, x: f32) -> f32 {
    precise_ln_q(a.into(), x.into()) as f32
}

/// The same in double precision, which a sum of millions of powers needs.
pub(crate) fn precise_ln_q(a: f64, x: f64) -> f64 {
    const MAX_TERMS: u32 = 10_000;
    // Legendre's continued fraction, evaluated from the front by Lentz's method.
    let mut fraction = x + 1.0 - a;
    let mut upper = fraction;
    let mut lower = 0.0;
    for term in (1..MAX_TERMS).map(f64::from) {
        let numerator = term * (a - term);
        let denominator = x + 1.0 - a + 2.0 * term;
        upper = denominator + numerator / upper;
        lower = 1.0 / (denominator + numerator * lower);
        fraction *= upper * lower;
        if (upper * lower - 1.0).abs() < 1e-13 {
            break;
        }
    }
    a * libm::log(x) - x - libm::lgamma(a) - libm::log(fraction)
}

/// The log of the chance that this many powers of noise, each with a mean of 1, add up to `excess` more than their number.
pub(crate) fn ln_chance_of_excess(terms: f64, excess: f64) -> f64 {
    // Below a standard deviation, the chance is near enough to 1, and slow to work out.
    if excess >= terms.sqrt().max(1.0) { precise_ln_q(terms, terms + excess) } else { 0.0 }
}

/// The log of the chance that `some` of `all` powers of noise hold over this share of their sum. That share has a Beta
/// distribution whatever the noise's level. A share that is not above the usual has a log of 0.
pub(crate) fn ln_chance_of_share(some: f64, all: f64, share: f64) -> f64 {
    if share.is_nan() || share * all <= some || all <= some {
        return 0.0;
    }
    // It is the chance of under `some` successes in `all` − 1 tries. Each number is less likely than the next higher one.
    let share = share.min(1.0 - 1e-15);
    let ln_ways = libm::lgamma(all) - libm::lgamma(some) - libm::lgamma(all - some + 1.0);
    let ln_highest = ln_ways + (some - 1.0) * libm::log(share) + (all - some) * libm::log1p(-share);
    let mut term = 1.0;
    let mut sum = 1.0;
    for successes in (1..some as usize).rev().map(|count| count as f64) {
        term *= successes / (all - successes) * (1.0 - share) / share;
        sum += term;
    }
    ln_highest + libm::log(sum)
}

/// How much a sum of powers says for a signal and against noise, as the log of the ratio of their likelihoods.
pub(crate) fn evidence(terms: f64, excess: f64) -> f64 {
    if excess > 0.0 { excess - terms * libm::log1p(excess / terms) } else { 0.0 }
}

/// The least value in a range from which on a condition holds, to a part in 2²⁴ of that range.
pub(crate) fn bisect(mut range: Range<f64>, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..24 {
        let middle = 0.5 * (range.start + range.end);
        if holds(middle) {
            range.end = middle;
        } else {
            range.start = middle;
        }
    }
    range.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chance_of_a_share_is_the_tail_of_the_beta_distribution() {
        // One of n powers has the tail (1 − x)ⁿ⁻¹, and two of four have (1 − x)²(1 + 2x).
        assert!((ln_chance_of_share(1.0, 101.0, 0.3) - 100.0 * 0.7f64.ln()).abs() < 1e-9);
        assert!((ln_chance_of_share(2.0, 4.0, 0.9) - (0.01f64 * 2.8).ln()).abs() < 1e-9);
        // Among very many powers, the noise's level is as good as known.
        assert!((ln_chance_of_share(64.0, 1e8, 160e-8) - precise_ln_q(64.0, 160.0)).abs() < 1e-3);
        assert_eq!(ln_chance_of_share(2.0, 4.0, 0.4), 0.0);
    }

    #[test]
    fn whole_orders_match_the_poisson_sum_even_where_q_underflows() {
        for (a, x) in [(1, 2.0), (3, 35.5), (31, 45.44), (96, 170.0), (5, 2000.0)] {
            let terms =
                (0..a).scan(1.0, |term, k| Some(std::mem::replace(term, *term * x / f64::from(k + 1))));
            let exact = terms.sum::<f64>().ln() - x;
            let found = f64::from(ln_q(a as f32, x as f32));
            assert!((found / exact - 1.0).abs() < 1e-6, "ln Q({a}, {x}) = {found}, not {exact}");
        }
    }
}
