//! FFTs with one transform in each SIMD lane. They need no shuffles.
//!
//! Passes with twiddles are of radix 4. Those of radix 8 overflow sixteen registers, and gain little with
//! thirty-two.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;

use super::lanes::{Lanes, root};
use super::width::Width;

const NEAREST_CACHE_BYTES: usize = 32 << 10;

/// A transform with kernel exp(+2πi·fn/length), in place, by decimation in frequency.
pub(crate) struct Fft {
    /// The twiddles of each pass but the last: `[place in the block][output − 1]`.
    passes: Vec<Vec<[Complex32; 3]>>,
    /// Where each bin ends up.
    pub places: Vec<u16>,
    /// Which bin ends up in each place.
    pub bins: Vec<u16>,
}

impl Fft {
    /// `length` is at least 16.
    pub fn new(length: usize) -> Self {
        let blocks = std::iter::successors(Some(length), |block| Some(block / 4));
        let twiddles = |block: usize| {
            (0..block / 4).map(|at| std::array::from_fn(|output| root(at * (output + 1), block))).collect()
        };
        let passes: Vec<_> = blocks.take_while(|&block| block > 8).map(twiddles).collect();
        let place = |bin: usize| {
            let (rest, place) = passes
                .iter()
                .fold((bin, 0), |(rest, place), pass: &Vec<_>| (rest / 4, place + rest % 4 * pass.len()));
            (place + rest) as u16
        };
        let places: Vec<_> = (0..length).map(place).collect();
        let mut bins: Vec<_> = (0..length as u16).collect();
        bins.sort_by_key(|&bin| places[usize::from(bin)]);
        Self { passes, places, bins }
    }

    /// What is left for the last pass: 4 or 8.
    fn last_radix(&self) -> usize {
        self.places.len() >> (2 * self.passes.len())
    }
}

/// All passes. Bin b is left at `places[b]`.
pub(crate) fn transform<W: Width>(width: W, fft: &Fft, values: &mut [Lanes<W>]) {
    width.run(
        #[inline(always)]
        || {
            transform_with(
                width,
                fft,
                values,
                #[inline(always)]
                |_, part| last_pass(width, fft, part),
            );
        },
    );
}

/// The last pass, a butterfly on each 4 or 8 neighbours, is left to `finish`. That is given each part of
/// the values, and the place where it starts.
#[inline(always)]
pub(crate) fn transform_with<W: Width>(
    width: W,
    fft: &Fft,
    values: &mut [Lanes<W>],
    mut finish: impl FnMut(usize, &mut [Lanes<W>]),
) {
    twiddled_pass(width, values, &fft.passes[0]);
    // From here on the quarters are independent, so each can be finished while it is in the cache.
    let size = if size_of_val(values) >= NEAREST_CACHE_BYTES { values.len() / 4 } else { values.len() };
    for (index, part) in values.chunks_exact_mut(size).enumerate() {
        for twiddles in &fft.passes[1..] {
            twiddled_pass(width, part, twiddles);
        }
        finish(index * size, part);
    }
}

#[inline(always)]
fn last_pass<W: Width>(width: W, fft: &Fft, values: &mut [Lanes<W>]) {
    if fft.last_radix() == 4 {
        for four in values.as_chunks_mut().0 {
            *four = butterfly_4(*four);
        }
    } else {
        for eight in values.as_chunks_mut().0 {
            *eight = butterfly_8(width, eight);
        }
    }
}

#[inline(always)]
fn twiddled_pass<W: Width>(width: W, values: &mut [Lanes<W>], twiddles: &[[Complex32; 3]]) {
    let stride = twiddles.len();
    for block in values.chunks_exact_mut(4 * stride) {
        // Slices of one known length leave the loop without bounds checks.
        let (a, rest) = block.split_at_mut(stride);
        let (b, rest) = rest.split_at_mut(stride);
        let (c, rest) = rest.split_at_mut(stride);
        let d = &mut rest[..stride];
        for at in 0..stride {
            let [zero, one, two, three] = butterfly_4([a[at], b[at], c[at], d[at]]);
            a[at] = zero;
            c[at] = two * Lanes::splat(width, twiddles[at][1]);
            b[at] = one * Lanes::splat(width, twiddles[at][0]);
            d[at] = three * Lanes::splat(width, twiddles[at][2]);
        }
    }
}

#[inline(always)]
fn butterfly_4<W: Width>([a, b, c, d]: [Lanes<W>; 4]) -> [Lanes<W>; 4] {
    let ([even_sum, even_difference], [odd_sum, odd_difference]) = (a.with(c), b.with(d));
    let ([zero, two], [one, three]) = (even_sum.with(odd_sum), even_difference.with_i_times(odd_difference));
    [zero, one, two, three]
}

#[inline(always)]
pub(crate) fn butterfly_8<W: Width>(width: W, values: &[Lanes<W>; 8]) -> [Lanes<W>; 8] {
    let (plus, minus) = (width.splat(FRAC_1_SQRT_2), width.splat(-FRAC_1_SQRT_2));
    let even = butterfly_4([values[0], values[2], values[4], values[6]]);
    let odd = butterfly_4([values[1], values[3], values[5], values[7]]);
    let ([zero, four], [two, six]) = (even[0].with(odd[0]), even[2].with_i_times(odd[2]));
    // The eighth roots are (1 + i) / √2 and −(1 − i) / √2.
    let ([odd_one, _], [_, odd_three]) = (odd[1].with_i_times(odd[1]), odd[3].with_i_times(odd[3]));
    let (one, five) = (even[1].with_scaled(odd_one, plus), even[1].with_scaled(odd_one, minus));
    let (three, seven) = (even[3].with_scaled(odd_three, minus), even[3].with_scaled(odd_three, plus));
    [zero, one, two, three, four, five, six, seven]
}
