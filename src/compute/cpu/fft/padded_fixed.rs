//! The sweeps of a [padded](super::padded) spectrum in [fixed point](super::fixed_batch). A point's error is about
//! 0.3% of the spectrum's root mean square.
//!
//! Each sweep says whether it is sure that nothing has overflowed. It is unsure only if there is a strong signal.

use super::fixed_batch::{Steps, fits};
use super::long::prefetch;
use super::padded::{Input, PaddedBuffers, PaddedFft, Row, STRIDE};
use super::twiddles::GroupTwiddles;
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
    let lanes = V::LANES;
    let rows = fft.rows();
    let PaddedFft { long, fixed_columns, fixed_rows } = fft;
    let sample_unit = (input.mean / (rows * ROW_LENGTH) as f32).sqrt() / fixed_columns.input_rms;
    let shrink = fixed_rows.input_rms / (2.0 * fixed_columns.input_rms);
    let gain = fixed_columns.gain * shrink * PRODUCT_GAIN.powi(2) * fixed_rows.gain;
    buffers.reshape(ops, rows, sample_unit / gain);
    let values = &mut buffers.fixed_values[..rows];
    let scale = ops.splat(sample_unit.recip().min(f32::MAX));
    let mut is_sure = true;
    for group in 0..ROW_LENGTH / lanes {
        let columns = input.columns(ops, group, rows);
        let mut energy = ops.splat(0.0);
        columns.dechirp(
            ops,
            values,
            #[inline(always)]
            |sample, out| {
                *out = FixedVector::round(ops, sample, scale);
                energy = energy + sample.power();
            },
        );
        is_sure &= fits(ops, energy * scale * scale);
        fixed_columns.first_pass(
            ops,
            values,
            #[inline(always)]
            |[first, second, _, _]| {
                let [zero, two] = first.add_sub(second);
                let [one, three] = first.add_sub_i(ops, second);
                [zero, one, two, three]
            },
        );
        fixed_columns.finish(ops, values);
        let GroupTwiddles { starts, steps } = long.twiddles.of_group(group);
        let steps = Steps::new(ops, steps);
        let squares = long
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.groups.chunks_exact_mut(STRIDE));
        for (square, ((positions, &start), out)) in squares.enumerate() {
            for row in 0..lanes / 2 {
                prefetch(columns.next, square * lanes / 2 + row);
            }
            steps.twiddle_and_transpose(
                Factor::new(ops, start * columns.phasors, shrink),
                #[inline(always)]
                |row| values[usize::from(positions[row])],
                &mut out[group * lanes..],
            );
        }
    }
    is_sure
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
    let (own, later) = buffers.groups[group * STRIDE..].split_at_mut(STRIDE);
    let is_sure = fft.fixed_rows.transform(ops, &mut own[..ROW_LENGTH]);
    let unit_power = ops.splat(buffers.unit * buffers.unit);
    for (index, (powers, points)) in
        powers.as_chunks_mut::<2>().0.iter_mut().zip(own.as_chunks::<2>().0).enumerate()
    {
        *powers = [points[0].power(ops) * unit_power, points[1].power(ops) * unit_power];
        prefetch(later.as_chunks::<2>().0, index);
    }
    is_sure
}
