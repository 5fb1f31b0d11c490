//! The [batch of FFTs](super::batch) in [fixed point](FixedVector), for spectra that are only searched for suspects.
//!
//! The twiddle factors also shrink the values, so that every butterfly's outputs have twice the root mean square of
//! the transform's inputs. A pass is then unitary but for that factor, and no value can exceed twice the root of its
//! lane's *energy*, the sum of the inputs' squared magnitudes. So one test of the inputs proves that nothing overflows.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;

use super::batch::{BatchFft, quarters};
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{
    ComplexVector, Factor, FixedVector, MAX_LANES, PRODUCT_GAIN, VectorOps, splat_halves, transpose,
    vectorized,
};

/// The most that the root of a lane's energy may be. Twice this leaves room in 16 bits for rounding.
const MAX_ROOT_ENERGY: f32 = 16_000.0;

/// Whether a transform is sure not to overflow, given the energy of each lane.
#[inline(always)]
pub(super) fn fits<V: VectorOps>(ops: V, energy: V::Floats) -> bool {
    V::at_least(ops.splat(MAX_ROOT_ENERGY * MAX_ROOT_ENERGY), energy).count_ones() as usize == V::LANES
}

/// The tables for one length. It leaves its bins where the [`BatchFft`] of that length does.
pub(super) struct FixedFft<V: VectorOps> {
    /// The first pass's factors, which would not fit in the cache as whole vectors.
    first: Vec<[[f32; 2]; 3]>,
    /// The factors of the later passes.
    later: Vec<Vec<[Factor<V>; 3]>>,
    last_radix: usize,
    /// The root mean square that inputs should have. Their energy may then be at least twice the usual.
    pub input_rms: f32,
    /// The ratio of the outputs to the true transform's.
    pub gain: f32,
}

impl<V: VectorOps> FixedFft<V> {
    pub fn new(ops: V, fft: &BatchFft) -> Self {
        let last_radix = fft.last_radix();
        let shrink = |pass: usize| {
            if last_radix == 8 && pass + 1 == fft.passes.len() { 0.5 * FRAC_1_SQRT_2 } else { 0.5 }
        };
        let factors = |(pass, twiddles): (usize, &Vec<[Complex32; 3]>)| -> Vec<[Factor<V>; 3]> {
            let factor = |twiddle| Factor::new(ops, ComplexVector::splat(ops, twiddle), shrink(pass));
            twiddles.iter().map(|three| three.map(factor)).collect()
        };
        let mut later: Vec<_> = fft.passes.iter().enumerate().map(factors).collect();
        Self {
            first: later.remove(0).iter().map(|three| three.map(Factor::first_lane)).collect(),
            later,
            last_radix,
            input_rms: MAX_ROOT_ENERGY / (2.0 * fft.positions.len().max(ROW_LENGTH) as f32).sqrt(),
            gain: (0..fft.passes.len()).map(|pass| shrink(pass) * PRODUCT_GAIN).product(),
        }
    }

    /// Does the first pass in place. `butterfly` is given four values that are a quarter of the length apart.
    #[inline(always)]
    pub fn first_pass(
        &self,
        ops: V,
        values: &mut [FixedVector<V>],
        mut butterfly: impl FnMut([FixedVector<V>; 4]) -> [FixedVector<V>; 4],
    ) {
        let stride = self.first.len();
        // The first butterfly's twiddles are 1, so its factors are the shrinking alone.
        let shrink = ops.splat(self.first[0][0][0]);
        let [a, b, c, d] = quarters(values, stride);
        for (at, [first, second, third]) in self.first.iter().enumerate() {
            let [zero, one, two, three] = butterfly([a[at], b[at], c[at], d[at]]);
            a[at] = zero.scale(shrink);
            c[at] = two * Factor::splat(ops, second);
            b[at] = one * Factor::splat(ops, first);
            d[at] = three * Factor::splat(ops, third);
        }
    }

    /// Transforms `values` in place, and returns whether it is sure that nothing has overflowed. Their magnitudes must
    /// fit in 15 bits.
    pub fn transform(&self, ops: V, values: &mut [FixedVector<V>]) -> bool {
        let is_sure = vectorized!(ops, {
            let zero = ops.splat(0.0);
            let mut energy = ops.splat(0.0);
            self.first_pass(
                ops,
                values,
                #[inline(always)]
                |[a, b, c, d]| {
                    let first = V::add_dot(V::add_dot(zero, a.0, a.0), b.0, b.0);
                    let second = V::add_dot(V::add_dot(zero, c.0, c.0), d.0, d.0);
                    energy = energy + (V::dot_to_floats(first) + V::dot_to_floats(second));
                    butterfly_4(ops, [a, b, c, d])
                },
            );
            fits(ops, energy)
        });
        self.finish(ops, values);
        is_sure
    }

    /// Does the passes between the first and the last.
    #[inline(always)]
    fn middle_passes(&self, ops: V, values: &mut [FixedVector<V>]) {
        for factors in &self.later {
            let stride = factors.len();
            let shrink = factors[0][0].0[0];
            for sub_transform in values.chunks_exact_mut(4 * stride) {
                let [a, b, c, d] = quarters(sub_transform, stride);
                for at in 0..stride {
                    let [zero, one, two, three] = butterfly_4(ops, [a[at], b[at], c[at], d[at]]);
                    a[at] = zero.scale(shrink);
                    c[at] = two * factors[at][1];
                    b[at] = one * factors[at][0];
                    d[at] = three * factors[at][2];
                }
            }
        }
    }

    /// Does all the passes after the first.
    pub fn finish(&self, ops: V, values: &mut [FixedVector<V>]) {
        vectorized!(ops, {
            self.middle_passes(ops, values);
            if self.last_radix == 4 {
                for four in values.as_chunks_mut().0 {
                    *four = butterfly_4(ops, *four);
                }
            } else {
                for eight in values.as_chunks_mut().0 {
                    *eight = butterfly_8(ops, eight);
                }
            }
        });
    }
}

#[inline(always)]
fn butterfly_4<V: VectorOps>(ops: V, [a, b, c, d]: [FixedVector<V>; 4]) -> [FixedVector<V>; 4] {
    let [even_sum, even_difference] = a.add_sub(c);
    let [odd_sum, odd_difference] = b.add_sub(d);
    let [zero, two] = even_sum.add_sub(odd_sum);
    let [one, three] = even_difference.add_sub_i(ops, odd_difference);
    [zero, one, two, three]
}

#[inline(always)]
fn butterfly_8<V: VectorOps>(ops: V, values: &[FixedVector<V>; 8]) -> [FixedVector<V>; 8] {
    const ROOT_HALF: i16 = (FRAC_1_SQRT_2 * 32768.0) as i16;
    let root_half = splat_halves(ops, ROOT_HALF, ROOT_HALF);
    let even = butterfly_4(ops, [values[0], values[2], values[4], values[6]]);
    let odd = butterfly_4(ops, [values[1], values[3], values[5], values[7]]);
    let [zero, four] = even[0].add_sub(odd[0]);
    let [two, six] = even[2].add_sub_i(ops, odd[2]);
    let [odd_one, _] = odd[1].add_sub_i(ops, odd[1]);
    let [_, odd_three] = odd[3].add_sub_i(ops, odd[3]);
    let [one, five] = even[1].add_sub(odd_one.scale(root_half));
    let [seven, three] = even[3].add_sub(odd_three.scale(root_half));
    [zero, one, two, three, four, five, six, seven]
}

/// The steps of a column group's [twiddle factors](super::twiddles), in fixed point.
pub(super) struct Steps<V: VectorOps>([Factor<V>; MAX_LANES]);

impl<V: VectorOps> Steps<V> {
    #[inline(always)]
    pub fn new(ops: V, steps: &[ComplexVector<V>]) -> Self {
        let mut factors = [Factor([steps[0].re; 2]); MAX_LANES];
        for (factor, &step) in factors.iter_mut().zip(&steps[..V::LANES]) {
            *factor = Factor::new(ops, step, 1.0);
        }
        Self(factors)
    }

    /// Multiplies a square by its twiddle factors, in two products, and writes its columns to `out`. `value` supplies
    /// the square row by row.
    #[inline(always)]
    pub fn twiddle_and_transpose(
        &self,
        start: Factor<V>,
        value: impl Fn(usize) -> FixedVector<V>,
        out: &mut [FixedVector<V>],
    ) {
        let mut rows = [start.0[0]; MAX_LANES];
        // Written out, the rows stay in registers. The compiler leaves a loop rolled.
        macro_rules! each_row {
            ($($row:literal)*) => {$(
                if $row < V::LANES {
                    rows[$row] = (value($row) * self.0[$row] * start).0;
                }
            )*};
        }
        each_row!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        transpose::<V>(&mut rows);
        for (out, row) in out[..V::LANES].iter_mut().zip(rows) {
            *out = FixedVector(row);
        }
    }
}
