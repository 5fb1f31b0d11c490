//! FFTs with one transform in each SIMD lane, real and imaginary parts apart. They need no shuffles.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::{Add, Mul, Sub};

use num_complex::Complex32;

use super::width::{MAX_LANES, Width};
use crate::detect::power::phasor;

/// A complex number in each lane of the machine's widest vector.
#[derive(Clone, Copy)]
pub(super) struct Lanes<W: Width> {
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
    fn with_scaled(self, other: Self, factor: W::Floats) -> Self {
        Self { re: W::mul_add(other.re, factor, self.re), im: W::mul_add(other.im, factor, self.im) }
    }
}

impl<W: Width> Add for Lanes<W> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<W: Width> Sub for Lanes<W> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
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
pub(super) fn root(count: usize, whole: usize) -> Complex32 {
    let exact = phasor((count as u64) << (64 - whole.ilog2()));
    Complex32::new(exact.re as f32, exact.im as f32)
}

/// Swaps rows and lanes in the first [`Width::LANES`] vectors.
#[inline(always)]
pub(super) fn transpose<W: Width>(rows: &mut [W::Floats; MAX_LANES]) {
    let half = W::LANES / 2;
    for _ in 0..W::LANES.ilog2() {
        let before = *rows;
        for row in 0..half {
            (rows[2 * row], rows[2 * row + 1]) = W::interleave(before[row], before[row + half]);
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

pub(super) fn transform<W: Width>(width: W, fft: &Fft, values: &mut [Lanes<W>]) {
    width.run(
        #[inline(always)]
        || {
            // After the first pass, each eighth is finished while it is in the nearest cache.
            twiddled_pass(width, values, &fft.passes[0]);
            for eighth in values.chunks_exact_mut(fft.passes[0].len()) {
                for twiddles in &fft.passes[1..] {
                    for block in eighth.chunks_exact_mut(8 * twiddles.len()) {
                        twiddled_pass(width, block, twiddles);
                    }
                }
                last_pass(width, fft.last_radix, eighth);
            }
        },
    );
}

#[inline(always)]
fn last_pass<W: Width>(width: W, radix: usize, values: &mut [Lanes<W>]) {
    match radix {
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
                *eight = butterfly_8(width, *eight);
            }
        }
    }
}

#[inline(always)]
fn twiddled_pass<W: Width>(width: W, block: &mut [Lanes<W>], twiddles: &[[Complex32; 7]]) {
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
        let out = butterfly_8(width, [a[at], b[at], c[at], d[at], e[at], f[at], g[at], h[at]]);
        let twiddles = &twiddles[at];
        a[at] = out[0];
        e[at] = out[4] * Lanes::splat(width, twiddles[3]);
        c[at] = out[2] * Lanes::splat(width, twiddles[1]);
        g[at] = out[6] * Lanes::splat(width, twiddles[5]);
        b[at] = out[1] * Lanes::splat(width, twiddles[0]);
        f[at] = out[5] * Lanes::splat(width, twiddles[4]);
        d[at] = out[3] * Lanes::splat(width, twiddles[2]);
        h[at] = out[7] * Lanes::splat(width, twiddles[6]);
    }
}

#[inline(always)]
fn butterfly_4<W: Width>([a, b, c, d]: [Lanes<W>; 4]) -> [Lanes<W>; 4] {
    let [one, three] = (a - c).with_i_times(b - d);
    [(a + c) + (b + d), one, (a + c) - (b + d), three]
}

#[inline(always)]
fn butterfly_8<W: Width>(width: W, [a, b, c, d, e, f, g, h]: [Lanes<W>; 8]) -> [Lanes<W>; 8] {
    let (plus, minus) = (width.splat(FRAC_1_SQRT_2), width.splat(-FRAC_1_SQRT_2));
    let [zero, two, four, six] = butterfly_4([a + e, b + f, c + g, d + h]);
    let [even_one, even_three] = (a - e).with_i_times(c - g);
    let [odd_one, odd_three] = (b - f).with_i_times(d - h);
    // The eighth roots are (1 + i) / √2 and −(1 − i) / √2.
    let ([odd_one, _], [_, odd_three]) = (odd_one.with_i_times(odd_one), odd_three.with_i_times(odd_three));
    let (one, five) = (even_one.with_scaled(odd_one, plus), even_one.with_scaled(odd_one, minus));
    let (three, seven) = (even_three.with_scaled(odd_three, minus), even_three.with_scaled(odd_three, plus));
    [zero, one, two, three, four, five, six, seven]
}
