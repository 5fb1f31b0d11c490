//! The DCT-II of a long power spectrum, in two sweeps like those of the [long FFT](super::long). The first
//! sweep takes the powers of each row group as the FFT makes them, so a whole spectrum is never stored.
//!
//! The powers followed by their mirror image make a real sequence. Its FFT, with each output rotated in
//! phase, is the DCT. Lay that sequence out as a matrix of [`ROW_LENGTH`] rows. Its last column is then its
//! first upside down, and so on inwards, so only half of the columns need transforming. One row of the long
//! FFT, together with the row that is as far from the other end, holds two of those columns.
//!
//! 1. [`first_sweep`] puts two groups of real columns through one complex transform, and separates them
//!    again. A real column's transform is symmetric, so only outputs 0 to `ROW_LENGTH / 2` are kept. The
//!    transform of an odd column is conjugated, which gives that of its mirror image, an even column.
//! 2. [`second_sweep`] transforms each kept output across the even columns. The upper half of each of these
//!    transforms gives the lags that the dropped outputs would have given.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::batch::transform;
use super::dct_summary::DctSummary;
use super::long::{self, LongFft};
use super::row_group::RowGroupPowers;
use super::twiddles::{GroupTwiddles, Twiddles, twiddle_and_transpose};
use crate::compute::complex::root_of_unity;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::maximum::highest;
use crate::compute::cpu::simd::{ComplexVector, MAX_LANES, VectorOps};

/// The supported lengths are the powers of two in this range. The first sweep needs at least two row groups.
pub(crate) const LENGTHS: RangeInclusive<usize> = 2 * MAX_LANES * ROW_LENGTH..=*long::LENGTHS.end();
/// How many outputs of the first sweep are kept: 0 to `ROW_LENGTH / 2`, rounded up to whole vectors.
const KEPT_OUTPUTS: usize = ROW_LENGTH / 2 + MAX_LANES;

/// The tables for one length, which all threads can share. The sweeps also use those of that length's
/// [`LongFft`].
pub(crate) struct LongDct<V: VectorOps> {
    /// The twiddle factors, times the part of the DCT's phase rotation that depends on the first sweep's
    /// output.
    twiddles: Twiddles<V>,
    /// The rest of the rotation, for each output of the second sweep. It is halved, because [`separate`]
    /// doubles.
    rotations: Vec<Complex32>,
    /// For each group of the first sweep's outputs, two masks that are 1 in the lanes that give a lag, and 0
    /// in those that are padding or a repeat. One is for the lower half of the second sweep's outputs, and
    /// one for the upper.
    counted: Vec<[V::Floats; 2]>,
}

impl<V: VectorOps> LongDct<V> {
    pub fn new(ops: V, length: usize) -> Self {
        let columns = length / ROW_LENGTH;
        let rotation = |output: usize| {
            let count = if output < columns / 2 { output } else { output + 3 * columns };
            0.5 * root_of_unity(count, 4 * columns)
        };
        let counted = |first: usize| {
            [0..ROW_LENGTH / 2 + 1, 1..ROW_LENGTH / 2]
                .map(|outputs| ops.vector_from_fn(|lane| outputs.contains(&(first + lane)).into()))
        };
        let twiddle = |output: usize, column: usize| root_of_unity(output * (2 * column + 1), 4 * length);
        Self {
            twiddles: Twiddles::new(ops, KEPT_OUTPUTS, 2 * columns, twiddle),
            rotations: (0..columns).map(rotation).collect(),
            counted: (0..=ROW_LENGTH / 2).step_by(V::LANES).map(counted).collect(),
        }
    }
}

/// What the first sweep leaves for the second: `[group of the first sweep's outputs][even column]`, with a
/// spare column after each group. Each thread has its own.
pub(crate) struct LongDctBuffer<V: VectorOps>(Vec<ComplexVector<V>>);

impl<V: VectorOps> LongDctBuffer<V> {
    /// A buffer for `dct`, or an empty one if there is no DCT to do.
    pub fn new(ops: V, dct: Option<&LongDct<V>>) -> Self {
        let size = dct.map_or(0, |dct| dct.counted.len() * (dct.rotations.len() + 1));
        Self(vec![ComplexVector::splat(ops, Complex32::ZERO); size])
    }
}

/// Runs the first sweep on two row groups' powers, and overwrites them. `powers[0]` is row group `group`, which
/// is in the first half of the FFT's rows, and `powers[1]` is the group that is as far from the end.
#[inline(always)]
pub(crate) fn first_sweep<V: VectorOps>(
    ops: V,
    dct: &LongDct<V>,
    fft: &LongFft<V>,
    group: usize,
    powers: &mut [RowGroupPowers<V>; 2],
    buffer: &mut LongDctBuffer<V>,
) {
    let lanes = V::LANES;
    let columns = dct.rotations.len();
    let (low, high) = powers[1].split_at_mut(ROW_LENGTH / 4);
    for (low, high) in low.iter_mut().zip(high.iter_mut().rev()) {
        let from_high = mirrored(*high);
        let from_low = mirrored(*low);
        *low = from_high;
        *high = from_low;
    }
    let values = powers.as_flattened_mut();
    let positions = &fft.row_fft.positions[..ROW_LENGTH];
    transform(ops, &fft.row_fft, values);
    let twiddles = [dct.twiddles.of_group(group), dct.twiddles.of_group(columns / lanes + group)];
    for (square, out) in buffer.0.chunks_exact_mut(columns + 1).enumerate() {
        for (part, GroupTwiddles { starts, steps }) in twiddles.into_iter().enumerate() {
            let first = (part * columns + group * lanes) / 2;
            twiddle_and_transpose(
                starts[square],
                steps,
                #[inline(always)]
                |row| separate(values, positions, square * lanes + row, part),
                #[inline(always)]
                |column, value| match column % 2 {
                    0 => out[first + column / 2] = value,
                    _ => out[columns - 1 - first - column / 2] = value.conjugate(ops),
                },
            );
        }
    }
}

/// Reverses the order of the bins in two columns of [`RowGroupPowers`].
#[inline(always)]
fn mirrored<V: VectorOps>(ComplexVector { re, im }: ComplexVector<V>) -> ComplexVector<V> {
    let opposite = |lane| V::LANES - 1 - lane;
    ComplexVector { re: V::shuffle(im, im, opposite), im: V::shuffle(re, re, opposite) }
}

/// Recovers one output, doubled, of the real columns that went into a complex transform as its real part
/// (`part` 0) or its imaginary part (`part` 1).
#[inline(always)]
fn separate<V: VectorOps>(
    values: &[ComplexVector<V>],
    positions: &[u16],
    output: usize,
    part: usize,
) -> ComplexVector<V> {
    let at = |output: usize| usize::from(positions[output % ROW_LENGTH]) % ROW_LENGTH;
    let own = values[at(output)];
    let mirror = values[at(ROW_LENGTH - output)];
    if part == 0 {
        ComplexVector { re: own.re + mirror.re, im: own.im - mirror.im }
    } else {
        ComplexVector { re: own.im + mirror.im, im: mirror.re - own.re }
    }
}

/// Finishes the DCT, once [`first_sweep`] has had every row group. `lags` is either empty, or half as long as the
/// spectrum and receives the squared DCT.
#[inline(always)]
pub(crate) fn second_sweep<V: VectorOps>(
    ops: V,
    dct: &LongDct<V>,
    fft: &LongFft<V>,
    buffer: &mut LongDctBuffer<V>,
    lags: &mut [f32],
) -> DctSummary {
    let lanes = V::LANES;
    let columns = dct.rotations.len();
    let zero = ops.splat(0.0);
    let mut total = zero;
    let mut overall_top = zero;
    let mut lag_0 = 0.0;
    for (group, (values, counted)) in buffer.0.chunks_exact_mut(columns + 1).zip(&dct.counted).enumerate() {
        transform(ops, &fft.column_fft, &mut values[..columns]);
        if group == 0 {
            // Lag 0 is set aside: it is no part of the maximum, and would swamp the sum's small terms.
            let mut lanes = V::to_array(values[0].re);
            lag_0 = (0.5 * std::mem::take(&mut lanes[0])).powi(2);
            values[0].re = ops.load(&lanes);
        }
        for (half, &counted) in counted.iter().enumerate() {
            let outputs = half * columns / 2..(half + 1) * columns / 2;
            let mut sum = zero;
            let mut top = zero;
            let positions = &fft.column_fft.positions[outputs.clone()];
            let rotations = &dct.rotations[outputs.clone()];
            for (output, (&position, rotation)) in outputs.zip(positions.iter().zip(rotations)) {
                let value = values[usize::from(position)];
                let output_value =
                    V::mul_sub(value.re, ops.splat(rotation.re), value.im * ops.splat(rotation.im));
                let squared = output_value * output_value;
                sum = sum + squared;
                top = V::max(top, squared);
                if !lags.is_empty() {
                    store_lags(
                        lags,
                        output * ROW_LENGTH + group * lanes,
                        &V::to_array(squared),
                        &V::to_array(counted),
                    );
                }
            }
            total = V::mul_add(sum, counted, total);
            overall_top = V::max(overall_top, top * counted);
        }
    }
    if let Some(first) = lags.first_mut() {
        *first = lag_0;
    }
    DctSummary {
        highest: highest(&V::to_array(overall_top)),
        sum: V::to_array(total).iter().sum::<f32>() + lag_0,
    }
}

/// Stores the counted lanes of a vector whose lane 0 is output `first`. An output in the upper half stands
/// for its mirror image in the lower.
#[cold]
fn store_lags(lags: &mut [f32], first: usize, squared: &[f32], counted: &[f32]) {
    for (output, (&squared, &counted)) in (first..).zip(squared.iter().zip(counted)) {
        if counted > 0.0 {
            lags[output.min(2 * lags.len() - output)] = squared;
        }
    }
}
