//! Spectra that are padded with zeros to twice their length, and so have a *point* at every half bin.
//!
//! This is the [long FFT](super::long) of twice the length, with the upper half of its rows empty. The sweeps here are
//! in single precision. Where the spectrum is only searched for peaks, [those in fixed point](super::padded_fixed)
//! take their place.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::batch::{butterfly_4, butterfly_8, finish_transform, first_pass, later_passes};
use super::fixed_batch::FixedFft;
use super::long::{self, LongFft, TiledSamples, prefetch};
use super::twiddles::twiddle_and_transpose;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{ComplexVector, FixedVector, VectorOps};

/// The supported lengths, before padding, are the powers of two in this range.
pub(crate) const LENGTHS: RangeInclusive<usize> = *long::LENGTHS.start() / 2..=*long::LENGTHS.end() / 2;

/// One value for each column of a row group.
pub(crate) type Row<T> = [T; ROW_LENGTH];

/// The tables for one length, which all threads can share.
pub(crate) struct PaddedFft<V: VectorOps> {
    pub(super) long: LongFft<V>,
    pub(super) fixed_columns: FixedFft<V>,
    pub(super) fixed_rows: FixedFft<V>,
}

impl<V: VectorOps> PaddedFft<V> {
    /// `length` is the spectrum's, before padding.
    pub fn new(ops: V, length: usize) -> Self {
        let long = LongFft::new(ops, 2 * length);
        Self {
            fixed_columns: FixedFft::new(ops, &long.column_fft),
            fixed_rows: FixedFft::new(ops, &long.row_fft),
            long,
        }
    }

    /// How many rows one padded spectrum has.
    pub fn rows(&self) -> usize {
        self.long.rows()
    }
}

/// The spectrum that is to be transformed.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a, V: VectorOps> {
    pub samples: &'a TiledSamples<V>,
    pub chirp: &'a ChirpTables,
    pub spectrum: usize,
    /// The mean power of its bins.
    pub mean: f32,
}

/// The samples and the chirp of one column group.
pub(super) struct Columns<'a, V: VectorOps> {
    samples: &'a [ComplexVector<V>],
    rows: [&'a [f32]; 2],
    diagonals: [&'a [f32]; 2],
    /// The chirp's third factor, which is the same all down a column.
    pub phasors: ComplexVector<V>,
    /// The samples that are needed next.
    pub next: &'a [ComplexVector<V>],
}

impl<'a, V: VectorOps> Input<'a, V> {
    /// `rows` counts the empty ones too.
    #[inline(always)]
    pub(super) fn columns(&self, ops: V, group: usize, rows: usize) -> Columns<'a, V> {
        let (tiles, chirp, filled) = (&self.samples.0, self.chirp, rows / 2);
        let (row, first) = (self.spectrum * filled, group * V::LANES);
        Columns {
            samples: &tiles[group][row..][..filled],
            rows: [&chirp.rows.re[row..][..filled], &chirp.rows.im[row..][..filled]],
            diagonals: [
                &chirp.diagonals.re[row + first..][..filled + V::LANES - 1],
                &chirp.diagonals.im[row + first..][..filled + V::LANES - 1],
            ],
            phasors: ComplexVector::load(ops, &chirp.columns.re[first..], &chirp.columns.im[first..]),
            next: tiles.get(group + 1).map_or(&tiles[0][row + filled..], |tile| &tile[row..]),
        }
    }
}

impl<V: VectorOps> Columns<'_, V> {
    /// The two inputs of a butterfly of the first pass that are not padding, dechirped but for [`Self::phasors`].
    #[inline(always)]
    pub fn dechirped(&self, ops: V, at: usize) -> [ComplexVector<V>; 2] {
        let mut values = [self.phasors; 2];
        for (value, row) in values.iter_mut().zip([at, at + self.samples.len() / 2]) {
            let sample = self.samples[row];
            let diagonal = ComplexVector::load(
                ops,
                &self.diagonals[0][row..row + V::LANES],
                &self.diagonals[1][row..row + V::LANES],
            );
            *value = sample
                * ComplexVector::splat(ops, Complex32::new(self.rows[0][row], self.rows[1][row]))
                * diagonal;
        }
        values
    }
}

/// One thread's buffers.
pub(crate) struct PaddedBuffers<V: VectorOps> {
    /// The column group or the row group that is being transformed, in either precision.
    values: Vec<ComplexVector<V>>,
    pub(super) fixed_values: Vec<FixedVector<V>>,
    /// `groups[row group][column]`, with a spare column after each group. Between the sweeps an entry is one vector in
    /// fixed point, or a real and an imaginary one. The second sweep leaves the points at each group's start, in fixed
    /// point.
    pub(super) groups: Vec<V::Floats>,
    /// The vectors from one row group to the next, and the rows.
    pub(super) stride: usize,
    rows: usize,
    /// What an integer of 1 stands for in a point.
    pub(super) unit: f32,
}

impl<V: VectorOps> PaddedBuffers<V> {
    pub fn new() -> Self {
        Self {
            values: Vec::new(),
            fixed_values: Vec::new(),
            groups: Vec::new(),
            stride: 0,
            rows: 0,
            unit: 0.0,
        }
    }

    /// Makes room for a spectrum whose entries are this many vectors wide.
    #[inline(always)]
    pub(super) fn reshape(&mut self, ops: V, rows: usize, width: usize, unit: f32) {
        let (zero, longest) =
            (ComplexVector::splat(ops, Complex32::ZERO), self.values.len().max(rows).max(ROW_LENGTH));
        (self.stride, self.rows, self.unit) = (width * (ROW_LENGTH + 1), rows, unit);
        self.values.resize(longest, zero);
        self.fixed_values.resize(longest, FixedVector(zero.re));
        self.groups.resize(self.groups.len().max(rows / V::LANES * self.stride), zero.re);
    }

    /// The points of the latest spectrum. The spectrum is a circle, so any index will do.
    #[inline(always)]
    pub fn point(&self, index: isize) -> Complex32 {
        let (row, column) =
            (index as usize & (self.rows - 1), (index as usize >> self.rows.ilog2()) % ROW_LENGTH);
        let bits = V::to_array(self.groups[row / V::LANES * self.stride + column])[row % V::LANES].to_bits();
        Complex32::new(f32::from(bits as i16), f32::from((bits >> 16) as i16)) * self.unit
    }
}

/// Runs the first sweep.
#[inline(always)]
pub(crate) fn column_sweep<V: VectorOps>(
    ops: V,
    PaddedFft { long: fft, .. }: &PaddedFft<V>,
    input: Input<V>,
    buffers: &mut PaddedBuffers<V>,
) {
    /// Points are kept with this root mean square, so they fit up to 1000 times the mean power.
    const POINT_RMS: f32 = 1000.0;
    let (lanes, rows) = (V::LANES, fft.rows());
    buffers.reshape(ops, rows, 2, input.mean.sqrt() / POINT_RMS);
    let values = &mut buffers.values[..rows];
    for group in 0..ROW_LENGTH / lanes {
        let columns = input.columns(ops, group, rows);
        first_pass(
            ops,
            &fft.column_fft,
            values,
            #[inline(always)]
            |at| {
                let [first, second] = columns.dechirped(ops, at);
                let ([zero, two], [one, three]) = (first.add_sub(second), first.add_sub_i(second));
                [zero, one, two, three]
            },
        );
        finish_transform(ops, &fft.column_fft, values);
        let [starts, steps] = fft.twiddles.of_group(group);
        let squares = fft
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.groups.chunks_exact_mut(buffers.stride));
        for (square, ((positions, &start), out)) in squares.enumerate() {
            let out = &mut out[2 * group * lanes..][..2 * lanes];
            (0..lanes / 2).for_each(|row| prefetch(columns.next, square * lanes / 2 + row));
            twiddle_and_transpose(
                start * columns.phasors,
                steps,
                #[inline(always)]
                |row| values[usize::from(positions[row])],
                #[inline(always)]
                |at, value| (out[2 * at], out[2 * at + 1]) = (value.re, value.im),
            );
        }
    }
}

/// Runs the second sweep for one row group. Lane l of column c is point `group` × lanes + l + c × rows. The points
/// go to `points` and to where [`PaddedBuffers::point`] finds them, and their powers to `powers`.
#[inline(always)]
pub(crate) fn row_sweep<V: VectorOps>(
    ops: V,
    PaddedFft { long: fft, .. }: &PaddedFft<V>,
    group: usize,
    buffers: &mut PaddedBuffers<V>,
    powers: &mut Row<V::Floats>,
    points: &mut Row<ComplexVector<V>>,
) {
    const QUARTER: usize = ROW_LENGTH / 4;
    let (own, later) = buffers.groups[group * buffers.stride..].split_at_mut(buffers.stride);
    let (own, values) = (&mut own[..2 * ROW_LENGTH], &mut buffers.values[..ROW_LENGTH]);
    let scale = ops.splat(buffers.unit.recip().min(f32::MAX));
    first_pass(
        ops,
        &fft.row_fft,
        values,
        #[inline(always)]
        |at| {
            let mut values = [ComplexVector { re: own[0], im: own[0] }; 4];
            for (quarter, value) in values.iter_mut().enumerate() {
                let at = at % QUARTER + quarter * QUARTER;
                *value = ComplexVector { re: own[2 * at], im: own[2 * at + 1] };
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
                    let (column, point) = (first + output * ROW_LENGTH / 8, outputs[output]);
                    (own[column], powers[column], points[column]) =
                        (FixedVector::round(ops, point, scale).0, point.power(), point);
                    prefetch(later, 8 * first + output);
                }
            }
        },
    );
}
