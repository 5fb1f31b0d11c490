//! Spectra that are padded with zeros to twice their length, and so have a *point* at every half bin.
//!
//! This is the [long FFT](super::long) of twice the length, with the upper half of its rows empty. The sweeps here are
//! in single precision. Where the spectrum is only searched for peaks, [those in fixed point](super::padded_fixed)
//! take their place.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::batch::{butterfly_8, finish_transform, first_pass, transform_with_last_pass};
use super::fixed_batch::FixedFft;
use super::long::{self, LongFft, TiledSamples, prefetch};
use super::twiddles::{GroupTwiddles, twiddle_and_transpose};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{ComplexVector, FixedVector, MAX_LANES, VectorOps};

/// The supported lengths, before padding, are the powers of two in this range.
pub(crate) const LENGTHS: RangeInclusive<usize> = *long::LENGTHS.start() / 2..=*long::LENGTHS.end() / 2;

/// The vectors from one row group to the next. The spare one keeps the groups in different cache sets.
pub(super) const STRIDE: usize = ROW_LENGTH + 1;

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

    /// The column of each of the powers that the second sweep gives.
    pub fn columns(&self) -> &[u16] {
        &self.long.row_fft.bins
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
        let tiles = &self.samples.0;
        let chirp = self.chirp;
        let filled = rows / 2;
        let row = self.spectrum * filled;
        let first = group * V::LANES;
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
    /// Passes each row that is not padding to `take`, with its entry of `out`. It is dechirped but for
    /// [`Self::phasors`].
    #[inline(always)]
    pub fn dechirp<T>(&self, ops: V, out: &mut [T], mut take: impl FnMut(ComplexVector<V>, &mut T)) {
        let rows = self.rows[0].iter().zip(self.rows[1]);
        let diagonals = self.diagonals[0].windows(V::LANES).zip(self.diagonals[1].windows(V::LANES));
        for ((out, &sample), ((&re, &im), diagonal)) in
            out.iter_mut().zip(self.samples).zip(rows.zip(diagonals))
        {
            let diagonal = ComplexVector::load(ops, diagonal.0, diagonal.1);
            take(sample * (ComplexVector::splat(ops, Complex32::new(re, im)) * diagonal), out);
        }
    }
}

/// One thread's buffers.
pub(crate) struct PaddedBuffers<V: VectorOps> {
    /// The column group that is being transformed, in either precision.
    values: Vec<ComplexVector<V>>,
    pub(super) fixed_values: Vec<FixedVector<V>>,
    /// A second one, for the [lags](super::lag_bounds).
    pub(super) odd_values: Vec<FixedVector<V>>,
    /// What is between the sweeps in single precision: `halfway[row group][column]`.
    halfway: Vec<ComplexVector<V>>,
    /// The same in fixed point. Either second sweep leaves the points here, with the columns out of order.
    pub(super) groups: Vec<FixedVector<V>>,
    rows: usize,
    /// What an integer of 1 stands for in a point.
    pub(super) unit: f32,
}

impl<V: VectorOps> PaddedBuffers<V> {
    pub fn new() -> Self {
        Self {
            values: Vec::new(),
            fixed_values: Vec::new(),
            odd_values: Vec::new(),
            halfway: Vec::new(),
            groups: Vec::new(),
            rows: 0,
            unit: 0.0,
        }
    }

    /// Makes room for a spectrum.
    #[inline(always)]
    pub(super) fn reshape(&mut self, ops: V, rows: usize, unit: f32) {
        let zero = FixedVector(ops.splat(0.0));
        self.rows = rows;
        self.unit = unit;
        self.fixed_values.resize(self.fixed_values.len().max(rows).max(ROW_LENGTH), zero);
        self.odd_values.resize(ROW_LENGTH, zero);
        self.groups.resize(self.groups.len().max(rows / V::LANES * STRIDE), zero);
    }

    /// The points of the latest spectrum from `first` on, of which there may be 16 at most. The spectrum is a circle,
    /// so any index will do.
    #[inline(always)]
    pub fn points<const COUNT: usize>(&self, fft: &PaddedFft<V>, first: isize) -> [Complex32; COUNT] {
        let skipped = first as usize % V::LANES;
        let mut lanes = [0.0; 2 * MAX_LANES];
        for start in (0..COUNT + V::LANES - 1).step_by(V::LANES) {
            let index = (first as usize - skipped).wrapping_add(start);
            let row = index & (self.rows - 1);
            let column = (index >> self.rows.ilog2()) % ROW_LENGTH;
            let position = usize::from(fft.long.row_fft.positions[column]);
            V::store(self.groups[row / V::LANES * STRIDE + position].0, &mut lanes[start..]);
        }
        let bits: &[u32] = bytemuck::cast_slice(&lanes[skipped..][..COUNT]);
        std::array::from_fn(|at| {
            Complex32::new((bits[at] as i16).into(), ((bits[at] >> 16) as i16).into()) * self.unit
        })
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
    let lanes = V::LANES;
    let rows = fft.rows();
    buffers.reshape(ops, rows, input.mean.sqrt() / POINT_RMS);
    let zero = ComplexVector::splat(ops, Complex32::ZERO);
    buffers.values.resize(buffers.values.len().max(rows + rows / 2), zero);
    buffers.halfway.resize(buffers.halfway.len().max(rows / lanes * STRIDE), zero);
    let (values, dechirped) = buffers.values.split_at_mut(rows);
    for group in 0..ROW_LENGTH / lanes {
        let columns = input.columns(ops, group, rows);
        columns.dechirp(ops, dechirped, |sample, out| *out = sample);
        first_pass(
            ops,
            &fft.column_fft,
            values,
            #[inline(always)]
            |at| {
                let first = dechirped[at];
                let second = dechirped[at + rows / 4];
                let [zero, two] = first.add_sub(second);
                let [one, three] = first.add_sub_i(second);
                [zero, one, two, three]
            },
        );
        finish_transform(ops, &fft.column_fft, values);
        let GroupTwiddles { starts, steps } = fft.twiddles.of_group(group);
        let squares = fft
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.halfway.chunks_exact_mut(STRIDE));
        for (square, ((positions, &start), out)) in squares.enumerate() {
            let out = &mut out[group * lanes..][..lanes];
            for row in 0..lanes / 2 {
                prefetch(columns.next, square * lanes / 2 + row);
            }
            twiddle_and_transpose(
                start * columns.phasors,
                steps,
                #[inline(always)]
                |row| values[usize::from(positions[row])],
                #[inline(always)]
                |at, value| out[at] = value,
            );
        }
    }
}

/// Runs the second sweep for one row group. Lane l of column c is point `group` × lanes + l + c × rows. The points
/// go to `points` and to where [`PaddedBuffers::points`] finds them, and their powers to `powers`, in the order of
/// [`PaddedFft::columns`].
#[inline(always)]
pub(crate) fn row_sweep<V: VectorOps>(
    ops: V,
    PaddedFft { long: fft, .. }: &PaddedFft<V>,
    group: usize,
    buffers: &mut PaddedBuffers<V>,
    powers: &mut Row<V::Floats>,
    points: &mut Row<ComplexVector<V>>,
) {
    let values = &mut buffers.halfway[group * STRIDE..][..ROW_LENGTH];
    let fixed = &mut buffers.groups[group * STRIDE..][..ROW_LENGTH];
    let scale = ops.splat(buffers.unit.recip().min(f32::MAX));
    transform_with_last_pass(
        ops,
        &fft.row_fft,
        values,
        #[inline(always)]
        |start, chunk| {
            for (first, eight) in (start..).step_by(8).zip(chunk.as_chunks().0) {
                let outputs = butterfly_8(ops, eight);
                let column = usize::from(fft.row_fft.bins[first]) % (ROW_LENGTH / 8);
                let fixed = &mut fixed[first..][..8];
                let powers = &mut powers[first..][..8];
                for output in [0, 4, 2, 6, 1, 5, 3, 7] {
                    let point = outputs[output];
                    fixed[output] = FixedVector::round(ops, point, scale);
                    powers[output] = point.power();
                    points[column + output * ROW_LENGTH / 8] = point;
                }
            }
        },
    );
}
