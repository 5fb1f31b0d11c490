//! Spectra that are padded with zeros to twice their length, and so have a *point* at every half bin.
//!
//! This is the [long FFT](super::long) of twice the length, with the upper half of its rows empty. Where the
//! spectrum is only searched for peaks, what passes between the sweeps is [packed](VectorOps::pack) into 16 bits.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::batch::{butterfly_4, butterfly_8, finish_transform, first_pass, later_passes};
use super::long::{self, LongFft, TiledSamples, prefetch};
use super::twiddles::{twiddle_and_pack, twiddle_and_transpose};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{ComplexVector, VectorOps};

/// The supported lengths, before padding, are the powers of two in this range.
pub(crate) const LENGTHS: RangeInclusive<usize> = *long::LENGTHS.start() / 2..=*long::LENGTHS.end() / 2;

/// One value for each column of a row group.
pub(crate) type Row<T> = [T; ROW_LENGTH];

/// One thread's buffers.
pub(crate) struct PaddedBuffers<V: VectorOps> {
    /// The column group or the row group that is being transformed.
    pub(super) values: Vec<ComplexVector<V>>,
    /// `groups[row group][column]`, with a spare column after each group. Between the sweeps an entry is one packed
    /// vector, or a real and an imaginary one. The second sweep leaves the packed points at each group's start.
    groups: Vec<V::Floats>,
    /// The vectors from one row group to the next, and the rows.
    stride: usize,
    rows: usize,
}

impl<V: VectorOps> PaddedBuffers<V> {
    pub fn new() -> Self {
        Self { values: Vec::new(), groups: Vec::new(), stride: 0, rows: 0 }
    }

    /// The points of the latest spectrum. The spectrum is a circle, so any index will do.
    #[inline(always)]
    pub fn point(&self, index: isize) -> Complex32 {
        let (row, column) =
            (index as usize & (self.rows - 1), (index as usize >> self.rows.ilog2()) % ROW_LENGTH);
        let bits = V::to_array(self.groups[row / V::LANES * self.stride + column])[row % V::LANES].to_bits();
        Complex32::new(f32::from_bits(bits & 0xffff_0000), f32::from_bits(bits << 16))
    }
}

/// Runs the first sweep for the spectrum that starts at row `first_row` of the samples. `fft` has twice its length.
#[inline(always)]
pub(crate) fn column_sweep<V: VectorOps, const PACKED: bool>(
    ops: V,
    fft: &LongFft<V>,
    samples: &TiledSamples<V>,
    chirp: &ChirpTables,
    first_row: usize,
    buffers: &mut PaddedBuffers<V>,
) {
    let (lanes, rows, width) = (V::LANES, fft.rows(), if PACKED { 1 } else { 2 });
    let (zero, filled) = (ComplexVector::splat(ops, Complex32::ZERO), rows / 2);
    (buffers.stride, buffers.rows) = (width * (ROW_LENGTH + 1), rows);
    buffers.values.resize(buffers.values.len().max(rows).max(ROW_LENGTH), zero);
    buffers.groups.resize(buffers.groups.len().max(rows / lanes * buffers.stride), zero.re);
    let column = &mut buffers.values[..rows];
    let (row_re, row_im) = (&chirp.rows.re[first_row..][..filled], &chirp.rows.im[first_row..][..filled]);
    for (group, tile) in samples.0.iter().enumerate() {
        let (first, own) = (group * lanes, &tile[first_row..][..filled]);
        let (diagonal_re, diagonal_im) =
            (&chirp.diagonals.re[first_row + first..], &chirp.diagonals.im[first_row + first..]);
        let next =
            samples.0.get(group + 1).map_or(&samples.0[0][first_row + filled..], |tile| &tile[first_row..]);
        first_pass(
            ops,
            &fft.column_fft,
            column,
            #[inline(always)]
            |at| {
                let (mut dechirped, rows) = ([zero; 2], [at, at + filled / 2]);
                for (value, row) in dechirped.iter_mut().zip(rows) {
                    let diagonal = ComplexVector::load(ops, &diagonal_re[row..], &diagonal_im[row..]);
                    *value = own[row]
                        * ComplexVector::splat(ops, Complex32::new(row_re[row], row_im[row]))
                        * diagonal;
                }
                let ([zero, two], [one, three]) =
                    (dechirped[0].add_sub(dechirped[1]), dechirped[0].add_sub_i(dechirped[1]));
                [zero, one, two, three]
            },
        );
        finish_transform(ops, &fft.column_fft, column);
        let column_phasors = ComplexVector::load(ops, &chirp.columns.re[first..], &chirp.columns.im[first..]);
        let [starts, steps] = fft.twiddles.of_group(group);
        let squares = fft
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.groups.chunks_exact_mut(buffers.stride));
        for (square, ((positions, &twiddle), out)) in squares.enumerate() {
            let (start, out) = (twiddle * column_phasors, &mut out[width * first..][..width * lanes]);
            (0..lanes / 2).for_each(|row| prefetch(next, square * lanes / 2 + row));
            if PACKED {
                twiddle_and_pack(
                    start,
                    steps,
                    #[inline(always)]
                    |row| column[usize::from(positions[row])],
                    out,
                );
            } else {
                twiddle_and_transpose(
                    start,
                    steps,
                    #[inline(always)]
                    |row| column[usize::from(positions[row])],
                    #[inline(always)]
                    |at, value| (out[2 * at], out[2 * at + 1]) = (value.re, value.im),
                );
            }
        }
    }
}

/// Runs the second sweep for one row group. Lane l of column c is point `group` × lanes + l + c × rows. The points
/// go packed to where [`PaddedBuffers::point`] finds them, and their powers to `powers`. Unless `PACKED` is set,
/// they also go to `points`.
#[inline(always)]
pub(crate) fn row_sweep<V: VectorOps, const PACKED: bool>(
    ops: V,
    fft: &LongFft<V>,
    group: usize,
    buffers: &mut PaddedBuffers<V>,
    powers: &mut Row<V::Floats>,
    points: &mut Row<ComplexVector<V>>,
) {
    const QUARTER: usize = ROW_LENGTH / 4;
    let (own, later) = buffers.groups[group * buffers.stride..].split_at_mut(buffers.stride);
    let (own, values) =
        (&mut own[..if PACKED { 1 } else { 2 } * ROW_LENGTH], &mut buffers.values[..ROW_LENGTH]);
    first_pass(
        ops,
        &fft.row_fft,
        values,
        #[inline(always)]
        |at| {
            let at = at % QUARTER;
            let inputs = [at, at + QUARTER, at + 2 * QUARTER, at + 3 * QUARTER];
            let mut values = [ComplexVector { re: own[0], im: own[0] }; 4];
            for (value, at) in values.iter_mut().zip(inputs) {
                *value = if PACKED {
                    ComplexVector::unpack(own[at])
                } else {
                    ComplexVector { re: own[2 * at], im: own[2 * at + 1] }
                };
            }
            butterfly_4(values)
        },
    );
    later_passes(
        ops,
        &fft.row_fft,
        values,
        #[inline(always)]
        |start, part| {
            for (eight, columns) in
                part.as_chunks().0.iter().zip(fft.row_fft.bins[start..].as_chunks::<8>().0)
            {
                let (outputs, first) = (butterfly_8(ops, eight), usize::from(columns[0]) % (ROW_LENGTH / 8));
                for output in [0, 4, 2, 6, 1, 5, 3, 7] {
                    let column = first + output * ROW_LENGTH / 8;
                    (own[column], powers[column]) = (outputs[output].pack(), outputs[output].power());
                    prefetch(later, 8 * first + output);
                    if !PACKED {
                        points[column] = outputs[output];
                    }
                }
            }
        },
    );
}
