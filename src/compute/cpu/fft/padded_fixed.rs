//! The sweeps of a [padded](super::padded) spectrum in [fixed point](super::fixed_batch). A point's error is about
//! 0.3% of the spectrum's root mean square.
//!
//! Each sweep says whether it is sure that nothing has overflowed. Only a strong signal keeps it from that.

use super::fixed_batch::{Energy, Steps, butterfly_4, butterfly_8};
use super::long::prefetch;
use super::padded::{Input, PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{Factor, FixedVector, PRODUCT_GAIN, VectorOps};

/// As [`super::padded::column_sweep`].
#[inline(always)]
pub(crate) fn column_sweep<V: VectorOps>(
    ops: V,
    fft: &PaddedFft<V>,
    input: Input<V>,
    buffers: &mut PaddedBuffers<V>,
) -> bool {
    let (lanes, rows, PaddedFft { long, fixed_columns, fixed_rows }) = (V::LANES, fft.rows(), fft);
    let sample_unit = (input.mean / (rows * ROW_LENGTH) as f32).sqrt() / fixed_columns.input_rms;
    let shrink = fixed_rows.input_rms / (2.0 * fixed_columns.input_rms);
    let gain = fixed_columns.gain * shrink * PRODUCT_GAIN.powi(2) * fixed_rows.gain;
    buffers.reshape(ops, rows, 1, sample_unit / gain);
    let (values, scale) = (&mut buffers.fixed_values[..rows], ops.splat(sample_unit.recip().min(f32::MAX)));
    let mut fits = true;
    for group in 0..ROW_LENGTH / lanes {
        let (columns, mut energy) = (input.columns(ops, group, rows), ops.splat(0.0));
        fixed_columns.first_pass(
            ops,
            values,
            #[inline(always)]
            |at| {
                let [first, second] = columns.dechirped(ops, at);
                energy =
                    energy + V::mul_add(first.re, first.re, V::mul_add(first.im, first.im, second.power()));
                let (first, second) =
                    (FixedVector::round(ops, first, scale), FixedVector::round(ops, second, scale));
                let ([zero, two], [one, three]) = (first.add_sub(second), first.add_sub_i(ops, second));
                [zero, one, two, three]
            },
        );
        fits &= Energy(energy * scale * scale).fits(ops);
        fixed_columns.finish(ops, values);
        let [starts, steps] = long.twiddles.of_group(group);
        let steps = Steps::new(ops, steps);
        let squares = long
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.groups.chunks_exact_mut(buffers.stride));
        for (square, ((positions, &start), out)) in squares.enumerate() {
            (0..lanes / 2).for_each(|row| prefetch(columns.next, square * lanes / 2 + row));
            steps.twiddle_and_transpose(
                Factor::new(ops, start * columns.phasors, shrink),
                #[inline(always)]
                |row| values[usize::from(positions[row])],
                &mut out[group * lanes..],
            );
        }
    }
    fits
}

/// As [`super::padded::row_sweep`], but the points go only to the buffers.
#[inline(always)]
pub(crate) fn row_sweep<V: VectorOps>(
    ops: V,
    fft: &PaddedFft<V>,
    group: usize,
    buffers: &mut PaddedBuffers<V>,
    powers: &mut Row<V::Floats>,
) -> bool {
    const QUARTER: usize = ROW_LENGTH / 4;
    let (own, later) = buffers.groups[group * buffers.stride..].split_at_mut(buffers.stride);
    let (own, values) = (&mut own[..ROW_LENGTH], &mut buffers.fixed_values[..ROW_LENGTH]);
    let (mut energy, unit_power) = (Energy(ops.splat(0.0)), ops.splat(buffers.unit * buffers.unit));
    fft.fixed_rows.first_pass(
        ops,
        values,
        #[inline(always)]
        |at| {
            let at = at % QUARTER;
            let inputs = [
                FixedVector(own[at]),
                FixedVector(own[at + QUARTER]),
                FixedVector(own[at + 2 * QUARTER]),
                FixedVector(own[at + 3 * QUARTER]),
            ];
            energy.add(ops, inputs);
            butterfly_4(ops, inputs)
        },
    );
    fft.fixed_rows.middle_passes(ops, values);
    for (eight, columns) in values.as_chunks().0.iter().zip(fft.long.row_fft.bins.as_chunks::<8>().0) {
        let (outputs, first) = (butterfly_8(ops, eight), usize::from(columns[0]) % (ROW_LENGTH / 8));
        for output in [0, 4, 2, 6, 1, 5, 3, 7] {
            let column = first + output * ROW_LENGTH / 8;
            (own[column], powers[column]) = (outputs[output].0, outputs[output].power(ops) * unit_power);
            if output * size_of::<V::Floats>() % 64 == 0 {
                prefetch(later, 8 * first + output);
            }
        }
    }
    energy.fits(ops)
}
