//! The statistics of noise, whose powers are exponentially distributed.

use std::cmp::Ordering;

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

#[cfg(test)]
mod tests {
    use super::*;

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
