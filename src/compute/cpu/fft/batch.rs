//! A batch of FFTs of one length, with one transform in each SIMD lane, so that no shuffles are needed.
//!
//! Every pass that has twiddle factors is of radix 4. Passes of radix 8 overflow sixteen registers, and gain
//! little with thirty-two.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;

use crate::compute::complex::root_of_unity;
use crate::compute::cpu::simd::{ComplexVector, VectorOps, vectorized};

const L1_CACHE_BYTES: usize = 32 << 10;

/// The tables for a transform with kernel exp(+2πi·fn/length). It works in place, by decimation in frequency,
/// and so leaves its bins out of order.
pub(super) struct BatchFft {
    /// The twiddle factors of each pass but the last: `passes[pass][butterfly in a sub-transform][output − 1]`.
    pub passes: Vec<Vec<[Complex32; 3]>>,
    /// `positions[bin]` is the index at which the transform leaves that bin.
    pub positions: Vec<u16>,
    /// `bins[position]` is the bin that the transform leaves at that index.
    pub bins: Vec<u16>,
}

impl BatchFft {
    /// `length` must be a power of two, and at least 16.
    pub fn new(length: usize) -> Self {
        // Each pass cuts its transforms into four sub-transforms.
        let sub_lengths = std::iter::successors(Some(length), |sub_length| Some(sub_length / 4));
        let twiddles = |sub_length: usize| -> Vec<[Complex32; 3]> {
            (0..sub_length / 4)
                .map(|at| std::array::from_fn(|output| root_of_unity(at * (output + 1), sub_length)))
                .collect()
        };
        let passes: Vec<_> = sub_lengths.take_while(|&sub_length| sub_length > 8).map(twiddles).collect();
        // A bin's digits in base 4, from the lowest up, say which sub-transform it goes to in each pass.
        let position = |bin: usize| {
            let mut rest = bin;
            let mut position = 0;
            for pass in &passes {
                position += rest % 4 * pass.len();
                rest /= 4;
            }
            (position + rest) as u16
        };
        let positions: Vec<_> = (0..length).map(position).collect();
        let mut bins: Vec<_> = (0..length as u16).collect();
        bins.sort_by_key(|&bin| positions[usize::from(bin)]);
        Self { passes, positions, bins }
    }

    /// The radix of the last pass, which is 4 or 8.
    pub fn last_radix(&self) -> usize {
        self.positions.len() >> (2 * self.passes.len())
    }
}

/// Transforms `values` in place. Bin b is left at index `fft.positions[b]`.
pub(super) fn transform<V: VectorOps>(ops: V, fft: &BatchFft, values: &mut [ComplexVector<V>]) {
    vectorized!(ops, twiddled_pass(ops, values, &fft.passes[0]));
    finish_transform(ops, fft, values);
}

/// Like [`transform`], but the caller supplies the last pass, so that it can use the outputs while they are
/// in registers.
///
/// `finish` is called for each chunk of `values`, with the index at which that chunk starts. It must apply a
/// butterfly to each 4 or 8 neighbouring values.
#[inline(always)]
pub(super) fn transform_with_last_pass<V: VectorOps>(
    ops: V,
    fft: &BatchFft,
    values: &mut [ComplexVector<V>],
    finish: impl FnMut(usize, &mut [ComplexVector<V>]),
) {
    twiddled_pass(ops, values, &fft.passes[0]);
    later_passes(ops, fft, values, finish);
}

/// The first pass of a transform whose input is not in `values`. `butterfly(at)` must give the [`butterfly_4`] of
/// the inputs that are a quarter of the length apart, from `at` on.
#[inline(always)]
pub(super) fn first_pass<V: VectorOps>(
    ops: V,
    fft: &BatchFft,
    values: &mut [ComplexVector<V>],
    butterfly: impl Fn(usize) -> [ComplexVector<V>; 4],
) {
    let stride = fft.passes[0].len();
    let [a, b, c, d] = quarters(values, stride);
    for (at, twiddles) in fft.passes[0].iter().enumerate() {
        let [zero, one, two, three] = butterfly(at);
        a[at] = zero;
        c[at] = two * ComplexVector::splat(ops, twiddles[1]);
        b[at] = one * ComplexVector::splat(ops, twiddles[0]);
        d[at] = three * ComplexVector::splat(ops, twiddles[2]);
    }
}

/// Does all the passes after [`first_pass`].
pub(super) fn finish_transform<V: VectorOps>(ops: V, fft: &BatchFft, values: &mut [ComplexVector<V>]) {
    ops.vectorize(
        #[inline(always)]
        || {
            later_passes(
                ops,
                fft,
                values,
                #[inline(always)]
                |_, chunk| last_pass(ops, fft, chunk),
            );
        },
    );
}

/// Does the passes after the first. `finish` is as in [`transform_with_last_pass`].
#[inline(always)]
pub(super) fn later_passes<V: VectorOps>(
    ops: V,
    fft: &BatchFft,
    values: &mut [ComplexVector<V>],
    mut finish: impl FnMut(usize, &mut [ComplexVector<V>]),
) {
    // From here on the quarters are independent, so each can be finished while it is in the cache.
    let size = if size_of_val(values) >= L1_CACHE_BYTES { values.len() / 4 } else { values.len() };
    for (index, chunk) in values.chunks_exact_mut(size).enumerate() {
        for twiddles in &fft.passes[1..] {
            twiddled_pass(ops, chunk, twiddles);
        }
        finish(index * size, chunk);
    }
}

#[inline(always)]
fn last_pass<V: VectorOps>(ops: V, fft: &BatchFft, values: &mut [ComplexVector<V>]) {
    if fft.last_radix() == 4 {
        for four in values.as_chunks_mut().0 {
            *four = butterfly_4(*four);
        }
    } else {
        for eight in values.as_chunks_mut().0 {
            *eight = butterfly_8(ops, eight);
        }
    }
}

/// One pass of radix 4, over sub-transforms that are four times as long as `twiddles`.
#[inline(always)]
fn twiddled_pass<V: VectorOps>(ops: V, values: &mut [ComplexVector<V>], twiddles: &[[Complex32; 3]]) {
    let stride = twiddles.len();
    for sub_transform in values.chunks_exact_mut(4 * stride) {
        let [a, b, c, d] = quarters(sub_transform, stride);
        for at in 0..stride {
            let [zero, one, two, three] = butterfly_4([a[at], b[at], c[at], d[at]]);
            a[at] = zero;
            c[at] = two * ComplexVector::splat(ops, twiddles[at][1]);
            b[at] = one * ComplexVector::splat(ops, twiddles[at][0]);
            d[at] = three * ComplexVector::splat(ops, twiddles[at][2]);
        }
    }
}

/// Cuts four slices of this length from `values`. A known length lets the compiler drop the bounds checks from a loop.
#[inline(always)]
pub(super) fn quarters<T>(values: &mut [T], length: usize) -> [&mut [T]; 4] {
    let (a, rest) = values.split_at_mut(length);
    let (b, rest) = rest.split_at_mut(length);
    let (c, rest) = rest.split_at_mut(length);
    [a, b, c, &mut rest[..length]]
}

#[inline(always)]
pub(super) fn butterfly_4<V: VectorOps>([a, b, c, d]: [ComplexVector<V>; 4]) -> [ComplexVector<V>; 4] {
    let [even_sum, even_difference] = a.add_sub(c);
    let [odd_sum, odd_difference] = b.add_sub(d);
    let [zero, two] = even_sum.add_sub(odd_sum);
    let [one, three] = even_difference.add_sub_i(odd_difference);
    [zero, one, two, three]
}

#[inline(always)]
pub(super) fn butterfly_8<V: VectorOps>(ops: V, values: &[ComplexVector<V>; 8]) -> [ComplexVector<V>; 8] {
    let plus = ops.splat(FRAC_1_SQRT_2);
    let minus = ops.splat(-FRAC_1_SQRT_2);
    let even = butterfly_4([values[0], values[2], values[4], values[6]]);
    let odd = butterfly_4([values[1], values[3], values[5], values[7]]);
    let [zero, four] = even[0].add_sub(odd[0]);
    let [two, six] = even[2].add_sub_i(odd[2]);
    // The eighth roots of unity that are needed are (1 + i) / √2 and −(1 − i) / √2.
    let [odd_one, _] = odd[1].add_sub_i(odd[1]);
    let [_, odd_three] = odd[3].add_sub_i(odd[3]);
    let one = even[1].add_scaled(odd_one, plus);
    let five = even[1].add_scaled(odd_one, minus);
    let three = even[3].add_scaled(odd_three, minus);
    let seven = even[3].add_scaled(odd_three, plus);
    [zero, one, two, three, four, five, six, seven]
}
