//! Vectors of complex numbers, with real and imaginary parts apart.

use std::ops::Mul;

use num_complex::Complex32;

use super::width::{MAX_LANES, Width};
use crate::compute::complex::phasor;

/// A complex number in each lane of the machine's widest vector.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<W: Width> {
    pub re: W::Floats,
    pub im: W::Floats,
}

impl<W: Width> Lanes<W> {
    #[inline(always)]
    pub fn splat(width: W, value: Complex32) -> Self {
        Self { re: width.splat(value.re), im: width.splat(value.im) }
    }

    /// From the starts of two slices.
    #[inline(always)]
    pub fn load(width: W, re: &[f32], im: &[f32]) -> Self {
        Self { re: width.load(re), im: width.load(im) }
    }

    pub fn from_fn(width: W, value: impl Fn(usize) -> Complex32) -> Self {
        let (mut re, mut im) = ([0.0; MAX_LANES], [0.0; MAX_LANES]);
        (0..W::LANES).for_each(|lane| Complex32 { re: re[lane], im: im[lane] } = value(lane));
        Self::load(width, &re, &im)
    }

    #[inline(always)]
    pub fn power(self) -> W::Floats {
        W::mul_add(self.re, self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn conjugate(self, width: W) -> Self {
        Self { im: width.splat(0.0) - self.im, ..self }
    }

    /// `self + i × other`, and `self − i × other`.
    #[inline(always)]
    pub fn with_i_times(self, other: Self) -> [Self; 2] {
        let (plus_re, minus_re) = (self.re - other.im, self.re + other.im);
        [Self { re: plus_re, im: self.im + other.re }, Self { re: minus_re, im: self.im - other.re }]
    }

    /// `self + other`, and `self − other`.
    #[inline(always)]
    pub fn with(self, other: Self) -> [Self; 2] {
        let (plus_re, minus_re) = (self.re + other.re, self.re - other.re);
        [Self { re: plus_re, im: self.im + other.im }, Self { re: minus_re, im: self.im - other.im }]
    }

    /// `self + factor × other`
    #[inline(always)]
    pub fn with_scaled(self, other: Self, factor: W::Floats) -> Self {
        Self { re: W::mul_add(other.re, factor, self.re), im: W::mul_add(other.im, factor, self.im) }
    }
}

impl<W: Width> Mul for Lanes<W> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: W::mul_sub(self.re, other.re, self.im * other.im),
            im: W::mul_add(self.re, other.im, self.im * other.re),
        }
    }
}

/// The point on the unit circle at `count / whole` turns. `whole` is a power of two.
pub(crate) fn root(count: usize, whole: usize) -> Complex32 {
    let exact = phasor((count as u64) << (64 - whole.ilog2()));
    Complex32::new(exact.re as f32, exact.im as f32)
}

/// Swaps rows and lanes in the first [`Width::LANES`] vectors. Shuffles within four lanes are the
/// cheapest, so squares of four are turned where they are, and then change places.
#[inline(always)]
pub(crate) fn transpose<W: Width>(rows: &mut [W::Floats; MAX_LANES]) {
    for four in rows[..W::LANES].as_chunks_mut().0 {
        let [a, b, c, d] = *four;
        let ([low_ac, high_ac], [low_bd, high_bd]) = (zip_fours::<W>(a, c), zip_fours::<W>(b, d));
        let ([a, b], [c, d]) = (zip_fours::<W>(low_ac, low_bd), zip_fours::<W>(high_ac, high_bd));
        *four = [a, b, c, d];
    }
    swap_corners::<W, 4>(rows);
    swap_corners::<W, 8>(rows);
}

/// In each four lanes: a₀ b₀ a₁ b₁, and a₂ b₂ a₃ b₃.
#[inline(always)]
fn zip_fours<W: Width>(a: W::Floats, b: W::Floats) -> [W::Floats; 2] {
    let low = |lane: usize| lane / 4 * 4 + lane % 4 / 2 + lane % 2 * W::LANES;
    [W::pick(a, b, low), W::pick(a, b, |lane| low(lane) + 2)]
}

/// In each square of twice this side, the upper right quarter changes places with the lower left.
#[inline(always)]
fn swap_corners<W: Width, const SIDE: usize>(rows: &mut [W::Floats; MAX_LANES]) {
    let upper = |lane: usize| if lane & SIDE == 0 { lane } else { W::LANES + lane - SIDE };
    for square in rows[..W::LANES].chunks_exact_mut(2 * SIDE) {
        for row in 0..SIDE {
            let (a, b) = (square[row], square[row + SIDE]);
            (square[row], square[row + SIDE]) =
                (W::pick(a, b, upper), W::pick(a, b, |lane| upper(lane) + SIDE));
        }
    }
}
