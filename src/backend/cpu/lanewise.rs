//! FFTs with one transform in each SIMD lane, real and imaginary parts apart. They need no shuffles.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use crate::detect::power::phasor;

/// A complex number in each lane of the machine's widest vector.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd> {
    pub re: S::f32s,
    pub im: S::f32s,
}

impl<S: Simd> Lanes<S> {
    pub const COUNT: usize = S::f32s::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: Complex32) -> Self {
        Self { re: S::f32s::splat(simd, value.re), im: S::f32s::splat(simd, value.im) }
    }

    pub fn from_fn(simd: S, value: impl Fn(usize) -> Complex32) -> Self {
        let mut lanes = Self::splat(simd, Complex32::ZERO);
        (0..Self::COUNT).for_each(|lane| Complex32 { re: lanes.re[lane], im: lanes.im[lane] } = value(lane));
        lanes
    }

    #[inline(always)]
    pub fn power(self) -> S::f32s {
        self.re.mul_add(self.re, self.im * self.im)
    }

    /// `self + i × other`, and `self − i × other`.
    #[inline(always)]
    fn with_i_times(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re - other.im, im: self.im + other.re },
            Self { re: self.re + other.im, im: self.im - other.re },
        ]
    }

    /// `self + factor × other`
    #[inline(always)]
    fn with_scaled(self, other: Self, factor: f32) -> Self {
        Self { re: other.re.mul_add(factor, self.re), im: other.im.mul_add(factor, self.im) }
    }
}

impl<S: Simd> Add for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd> Mul for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im * other.im),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }
}

/// The point on the unit circle at `count / whole` turns. `whole` is a power of two.
pub(super) fn root(count: usize, whole: usize) -> Complex32 {
    let exact = phasor((count as u64) << (64 - whole.ilog2()));
    Complex32::new(exact.re as f32, exact.im as f32)
}

/// The most lanes that any instruction set has.
pub(super) const MAX_LANES: usize = 16;

/// Swaps rows and lanes in the first [`Lanes::COUNT`] vectors.
#[inline(always)]
pub(super) fn transpose<S: Simd>(rows: &mut [S::f32s; MAX_LANES]) {
    let half = S::f32s::LEN / 2;
    for _ in 0..S::f32s::LEN.ilog2() {
        let before = *rows;
        for row in 0..half {
            (rows[2 * row], rows[2 * row + 1]) = before[row].interleave(before[row + half]);
        }
    }
}

/// A transform with kernel exp(+2πi·fn/length), in place, by decimation in frequency.
pub(super) struct Fft {
    /// The twiddles of each radix-8 pass: `[place in the block][output − 1]`.
    passes: Vec<Vec<[Complex32; 7]>>,
    /// What is left for the last pass: 2, 4 or 8.
    last_radix: usize,
    /// Where each bin ends up.
    pub places: Vec<u16>,
}

impl Fft {
    pub fn new(length: usize) -> Self {
        let blocks = std::iter::successors(Some(length), |block| Some(block / 8));
        let twiddles = |block: usize| {
            (0..block / 8).map(|at| std::array::from_fn(|output| root(at * (output + 1), block))).collect()
        };
        let passes: Vec<_> = blocks.take_while(|&block| block > 8).map(twiddles).collect();
        let place = |bin: usize| {
            let (rest, place) = passes
                .iter()
                .fold((bin, 0), |(rest, place), pass: &Vec<_>| (rest / 8, place + rest % 8 * pass.len()));
            (place + rest) as u16
        };
        Self { last_radix: length >> (3 * passes.len()), places: (0..length).map(place).collect(), passes }
    }
}

#[simd]
pub(super) fn transform<S: Simd>(simd: S, fft: &Fft, values: &mut [Lanes<S>]) {
    for twiddles in &fft.passes {
        for block in values.chunks_exact_mut(8 * twiddles.len()) {
            twiddled_pass(simd, block, twiddles);
        }
    }
    match fft.last_radix {
        2 => {
            for pair in values.as_chunks_mut().0 {
                let [a, b] = *pair;
                *pair = [a + b, a - b];
            }
        }
        4 => {
            for four in values.as_chunks_mut().0 {
                *four = butterfly_4(*four);
            }
        }
        _ => {
            for eight in values.as_chunks_mut().0 {
                *eight = butterfly_8(*eight);
            }
        }
    }
}

#[inline(always)]
fn twiddled_pass<S: Simd>(simd: S, block: &mut [Lanes<S>], twiddles: &[[Complex32; 7]]) {
    // Slices of one known length leave the loop without bounds checks.
    let stride = twiddles.len();
    let (a, rest) = block.split_at_mut(stride);
    let (b, rest) = rest.split_at_mut(stride);
    let (c, rest) = rest.split_at_mut(stride);
    let (d, rest) = rest.split_at_mut(stride);
    let (e, rest) = rest.split_at_mut(stride);
    let (f, rest) = rest.split_at_mut(stride);
    let (g, rest) = rest.split_at_mut(stride);
    let h = &mut rest[..stride];
    for at in 0..stride {
        let out = butterfly_8([a[at], b[at], c[at], d[at], e[at], f[at], g[at], h[at]]);
        let twiddles = &twiddles[at];
        a[at] = out[0];
        e[at] = out[4] * Lanes::splat(simd, twiddles[3]);
        c[at] = out[2] * Lanes::splat(simd, twiddles[1]);
        g[at] = out[6] * Lanes::splat(simd, twiddles[5]);
        b[at] = out[1] * Lanes::splat(simd, twiddles[0]);
        f[at] = out[5] * Lanes::splat(simd, twiddles[4]);
        d[at] = out[3] * Lanes::splat(simd, twiddles[2]);
        h[at] = out[7] * Lanes::splat(simd, twiddles[6]);
    }
}

#[inline(always)]
fn butterfly_4<S: Simd>([a, b, c, d]: [Lanes<S>; 4]) -> [Lanes<S>; 4] {
    let [one, three] = (a - c).with_i_times(b - d);
    [(a + c) + (b + d), one, (a + c) - (b + d), three]
}

#[inline(always)]
fn butterfly_8<S: Simd>([a, b, c, d, e, f, g, h]: [Lanes<S>; 8]) -> [Lanes<S>; 8] {
    const HALF_ROOT: f32 = std::f32::consts::FRAC_1_SQRT_2;
    let [zero, two, four, six] = butterfly_4([a + e, b + f, c + g, d + h]);
    let [even_one, even_three] = (a - e).with_i_times(c - g);
    let [odd_one, odd_three] = (b - f).with_i_times(d - h);
    // The eighth roots are (1 + i) / √2 and −(1 − i) / √2.
    let ([odd_one, _], [_, odd_three]) = (odd_one.with_i_times(odd_one), odd_three.with_i_times(odd_three));
    let (one, five) = (even_one.with_scaled(odd_one, HALF_ROOT), even_one.with_scaled(odd_one, -HALF_ROOT));
    let (three, seven) =
        (even_three.with_scaled(odd_three, -HALF_ROOT), even_three.with_scaled(odd_three, HALF_ROOT));
    [zero, one, two, three, four, five, six, seven]
}
