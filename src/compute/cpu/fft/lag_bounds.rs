//! Bounds on a spectrum's DCT that hold however the spectrum is shifted in frequency.
//!
//! Take the powers of a [padded](super::padded) spectrum of 2L points over their mean, less 1. Pad those to 4L, and
//! let G be half of their transform. Lag d of the unpadded spectrum's DCT is made of two delays: the *near* one, G[d],
//! and the *far* one, G[2L − d]. A shift in frequency turns only their phases, so the lag is at most the sum of
//! their magnitudes.
//!
//! The transform takes two sweeps, in [fixed point](super::fixed_batch). The first runs along the rows of the padded
//! FFT, while their powers are in the cache, and gives output a of 2 × [`ROW_LENGTH`]. The even and the odd outputs
//! take one transform each, of two real row groups at once. The second sweep runs across the rows, and its output b is
//! d = a + 2 × [`ROW_LENGTH`] × b. G is symmetric, so only half of the values of a are kept, and negative lags stand
//! for the others.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;

use super::fixed_batch::Steps;
use super::long::prefetch;
use super::padded::{PaddedBuffers, PaddedFft, Row};
use super::twiddles::Twiddles;
use crate::compute::complex::root_of_unity;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{
    ComplexVector, Factor, FixedVector, MAX_LANES, PRODUCT_GAIN, ROUNDER, VectorOps, splat_halves,
};

/// The shortest spectrum, before padding. The first sweep needs two row groups.
pub(crate) const MIN_LENGTH: usize = MAX_LANES * ROW_LENGTH;
/// A factor of ½.
const HALF: i16 = (PRODUCT_GAIN * 16384.0) as i16;

/// The tables for one length, which all threads can share.
pub(crate) struct LagTables<V: VectorOps> {
    /// The twiddle factors of the first sweep's even outputs.
    twiddles: Twiddles<V>,
    /// `turns[row group][parity of the output]`: the further factor of the odd outputs, and −i for an odd row group.
    turns: Vec<[ComplexVector<V>; 2]>,
    /// What a row is multiplied by, for its transform to give the odd outputs.
    half_step: Vec<[f32; 2]>,
    rows: usize,
}

impl<V: VectorOps> LagTables<V> {
    /// How many groups the first sweep's kept odd outputs make. The even ones make one more.
    const ODD_GROUPS: usize = ROW_LENGTH / 2 / V::LANES;
    /// How many groups of outputs there are in all: the odd ones, and then the even ones.
    pub const GROUPS: usize = 2 * Self::ODD_GROUPS + 1;

    /// `length` is the spectrum's, before padding.
    pub fn new(ops: V, length: usize) -> Self {
        let rows = 2 * length / ROW_LENGTH;
        let turns = |group: usize| {
            let own = [Complex32::ONE, -Complex32::I][group % 2];
            [0, 1].map(|parity| {
                ComplexVector::from_fn(ops, |lane| {
                    own * root_of_unity(parity * (group * V::LANES + lane), 4 * length)
                })
            })
        };
        let half_step = |column: usize| ComplexVector::splat(ops, root_of_unity(column, 2 * ROW_LENGTH));
        Self {
            twiddles: Twiddles::new(ops, ROW_LENGTH / 2 + MAX_LANES, rows, |output, row| {
                root_of_unity(output * row, 2 * length)
            }),
            turns: (0..rows / V::LANES).map(turns).collect(),
            half_step: (0..ROW_LENGTH)
                .map(|column| Factor::new(ops, half_step(column), 1.0).first_lane())
                .collect(),
            rows,
        }
    }

    /// How many *bands* the lags make. Band n holds lags of about n to n + 1 times [`ROW_LENGTH`].
    pub fn bands(&self) -> usize {
        self.rows / 4
    }

    /// The lag in one lane of `delays[group][band]`.
    pub fn lag(&self, group: usize, band: usize, lane: usize) -> usize {
        let output = match group.checked_sub(Self::ODD_GROUPS) {
            Some(even_group) => 2 * (even_group * V::LANES + lane),
            None => 2 * (group * V::LANES + lane) + 1,
        };
        if band.is_multiple_of(2) { band * ROW_LENGTH + output } else { (band + 1) * ROW_LENGTH - output }
    }
}

/// Runs the first sweep on the powers of row groups `group` and `group + 1`, which must be under 64 times their `mean`.
/// `halfway[output group][row]` receives the outputs, with a spare row after each group. Returns whether it is sure
/// that nothing has overflowed.
#[inline(always)]
pub(crate) fn first_sweep<V: VectorOps>(
    ops: V,
    (tables, fft): (&LagTables<V>, &PaddedFft<V>),
    (group, powers): (usize, &[Row<V::Floats>; 2]),
    mean: f32,
    buffers: &mut PaddedBuffers<V>,
    halfway: &mut Vec<FixedVector<V>>,
) -> bool {
    let lanes = V::LANES;
    let Scales { one, shrink } = scales(fft);
    let scale = ops.splat((one / mean).min(f32::MAX));
    let offset = ops.splat(ROUNDER - one);
    halfway.resize(LagTables::<V>::GROUPS * (tables.rows + 1), FixedVector(scale));
    let (odd_out, even_out) = halfway.split_at_mut(LagTables::<V>::ODD_GROUPS * (tables.rows + 1));
    let values = &mut buffers.fixed_values[..ROW_LENGTH];
    let positions = &fft.long.row_fft.positions[..ROW_LENGTH];
    let odd_values = &mut buffers.odd_values[..ROW_LENGTH];
    for (((even, odd), &position), half_step) in
        values.iter_mut().zip(&mut *odd_values).zip(positions).zip(&tables.half_step)
    {
        let at = usize::from(position) % ROW_LENGTH;
        *even = FixedVector(V::join_halves(
            V::mul_add(powers[0][at], scale, offset),
            V::mul_add(powers[1][at], scale, offset),
        ));
        *odd = *even * Factor::splat(ops, half_step);
    }
    let twiddles = [tables.twiddles.of_group(group), tables.twiddles.of_group(group + 1)];
    let steps = [Steps::new(ops, twiddles[0].steps), Steps::new(ops, twiddles[1].steps)];
    let mut is_sure = true;
    for (parity, values, out) in [(0, values, even_out), (1, odd_values, odd_out)] {
        is_sure &= fft.fixed_rows.transform(ops, values);
        let at = |output: usize| usize::from(positions[output % ROW_LENGTH]) % ROW_LENGTH;
        for (square, out) in out.chunks_mut(tables.rows + 1).enumerate() {
            for row in (0..2 * lanes).step_by(64 / size_of::<V::Floats>()) {
                prefetch(out, tables.rows + 1 + group * lanes + row);
            }
            // This separates the transform of the real parts from that of the imaginary ones, times i.
            let mut parts = [[FixedVector(scale); 2]; MAX_LANES];
            for (output, parts) in (square * lanes..).zip(&mut parts[..lanes]) {
                let own = values[at(output)].scale(splat_halves(ops, HALF, HALF));
                let mirror = values[at(ROW_LENGTH - parity - output)].scale(splat_halves(ops, HALF, -HALF));
                *parts = own.add_sub(mirror);
            }
            for part in 0..2 {
                let start = twiddles[part].starts[square] * tables.turns[group + part][parity];
                steps[part].twiddle_and_transpose(
                    Factor::new(ops, start, shrink),
                    #[inline(always)]
                    |row| parts[row][part],
                    &mut out[(group + part) * lanes..],
                );
            }
        }
    }
    is_sure
}

/// How the powers are held in 16 bits.
struct Scales {
    /// The integer that stands for the mean power.
    one: f32,
    /// What the values are multiplied by between the sweeps.
    shrink: f32,
}

#[inline(always)]
fn scales<V: VectorOps>(fft: &PaddedFft<V>) -> Scales {
    let one = (fft.fixed_rows.input_rms * FRAC_1_SQRT_2) as u16 as f32;
    Scales { one, shrink: fft.fixed_columns.input_rms / (2.0 * one) }
}

/// Finishes the transform, once [`first_sweep`] has had every row group. `delays[group][band]` receives the powers
/// of the near and the far delay, [packed](VectorOps::pack). Returns the sum of both over all lags, as the odd lags
/// estimate it, or `None` if something may have overflowed.
#[inline(always)]
pub(crate) fn second_sweep<V: VectorOps>(
    ops: V,
    (tables, fft): (&LagTables<V>, &PaddedFft<V>),
    halfway: &mut [FixedVector<V>],
    delays: &mut Vec<V::Floats>,
) -> Option<f32> {
    let rows = tables.rows;
    let Scales { one, shrink } = scales(fft);
    let mut total = ops.splat(0.0);
    let mut is_sure = true;
    let gain = one * fft.fixed_rows.gain * shrink * PRODUCT_GAIN.powi(3) * fft.fixed_columns.gain;
    let positions = &fft.long.column_fft.positions;
    delays.resize(LagTables::<V>::GROUPS * tables.bands(), total);
    for (group, (values, out)) in
        halfway.chunks_exact_mut(rows + 1).zip(delays.chunks_exact_mut(tables.bands())).enumerate()
    {
        is_sure &= fft.fixed_columns.transform(ops, &mut values[..rows]);
        // The odd outputs have had one more product.
        let is_odd = group < LagTables::<V>::ODD_GROUPS;
        let extra_gain = if is_odd { PRODUCT_GAIN } else { 1.0 };
        let unit_power = ops.splat((2.0 * gain * extra_gain).powi(-2));
        let mut sum = ops.splat(0.0);
        for (band, out) in out.iter_mut().enumerate() {
            prefetch(values, rows + 1 + 4 * band);
            prefetch(values, rows + 3 + 4 * band);
            let output = if band % 2 == 0 { band / 2 } else { rows - 1 - band / 2 };
            let near = values[usize::from(positions[output])].power(ops) * unit_power;
            let far = values[usize::from(positions[output ^ (rows / 2)])].power(ops) * unit_power;
            *out = V::pack([near, far]);
            sum = sum + (near + far);
        }
        if is_odd {
            total = total + sum;
        }
    }
    is_sure.then_some(2.0 * V::to_array(total).iter().sum::<f32>())
}
