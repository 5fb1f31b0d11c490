//! Long power spectra: dechirping, the FFT and squaring, fused into two sweeps over the data.
//!
//! This is the four-step FFT. A spectrum's samples are laid out as a matrix with rows of [`ROW_LENGTH`]. A
//! *group* is as many neighbouring columns, or rows, as a vector has lanes.
//!
//! 1. [`column_sweep`] dechirps each column group, transforms down its columns and multiplies by the twiddle
//!    factors. It stores the result transposed, so that the lanes of a vector are neighbouring rows.
//! 2. [`row_sweep`] transforms along the rows of one row group, and squares the outputs. Row r and column c
//!    then hold bin r + rows × c, so the lanes of a vector are neighbouring bins.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::batch::{self, BatchFft, butterfly_8};
use super::row_group::RowGroupPowers;
use super::twiddles::{GroupTwiddles, Twiddles, twiddle_and_transpose};
use crate::compute::complex::root_of_unity;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{ComplexVector, MAX_LANES, VectorOps};

/// The supported lengths are the powers of two in this range. A shorter spectrum has too few rows to fill a
/// vector.
pub(crate) const LENGTHS: RangeInclusive<usize> = MAX_LANES * ROW_LENGTH..=1 << 20;

/// The samples in the order in which [`column_sweep`] reads them: `[column group][row]`. Each column group is
/// one *tile*, which holds the rows of all spectra.
pub(crate) struct TiledSamples<V: VectorOps>(pub(super) Vec<Vec<ComplexVector<V>>>);

impl<V: VectorOps> TiledSamples<V> {
    pub fn new(ops: V, samples: &[Complex32]) -> Self {
        let tile = |first: usize| {
            samples
                .chunks_exact(ROW_LENGTH)
                .map(|row| ComplexVector::from_fn(ops, |lane| row[first + lane]))
                .collect()
        };
        Self((0..ROW_LENGTH).step_by(V::LANES).map(tile).collect())
    }

    pub fn zeros(ops: V, count: usize) -> Self {
        Self(vec![
            vec![ComplexVector::splat(ops, Complex32::ZERO); count / ROW_LENGTH];
            ROW_LENGTH / V::LANES
        ])
    }

    /// Replaces the samples by the conjugates of as many others. Each float in `halves` holds one of those, as two
    /// 16-bit integers.
    #[inline(always)]
    pub fn set_to_conjugates(&mut self, ops: V, halves: &[f32]) {
        /// This many rows fit in the first cache, and give each tile whole cache lines.
        const ROWS: usize = 4;
        for (first, rows) in (0..).step_by(ROWS).zip(halves.chunks_exact(ROWS * ROW_LENGTH)) {
            for (group, tile) in self.0.iter_mut().enumerate() {
                for (row, out) in tile[first..][..ROWS].iter_mut().enumerate() {
                    prefetch(halves, (first + ROWS) * ROW_LENGTH + (group * ROWS + row) * V::LANES);
                    let [re, im] = V::signed_halves(ops.load(&rows[row * ROW_LENGTH + group * V::LANES..]));
                    *out = ComplexVector { re, im }.conjugate(ops);
                }
            }
        }
    }
}

/// The tables for one FFT length, which all threads can share. The kernel is exp(+2πi·fn/length).
pub(crate) struct LongFft<V: VectorOps> {
    pub(super) column_fft: BatchFft,
    pub(super) row_fft: BatchFft,
    pub(super) twiddles: Twiddles<V>,
}

impl<V: VectorOps> LongFft<V> {
    pub fn new(ops: V, length: usize) -> Self {
        let rows = length / ROW_LENGTH;
        Self {
            column_fft: BatchFft::new(rows),
            row_fft: BatchFft::new(ROW_LENGTH),
            twiddles: Twiddles::new(ops, rows, ROW_LENGTH, |row, column| root_of_unity(row * column, length)),
        }
    }

    /// How many rows one spectrum has.
    pub fn rows(&self) -> usize {
        self.column_fft.positions.len()
    }
}

/// One thread's buffers for the two sweeps.
pub(crate) struct LongFftBuffers<V: VectorOps> {
    /// The column group that is being transformed: `column[row]`.
    column: Vec<ComplexVector<V>>,
    /// What the first sweep leaves for the second: `transposed[row group][column]`. A spare column after each
    /// row group keeps the groups in different cache sets.
    transposed: Vec<ComplexVector<V>>,
}

impl<V: VectorOps> LongFftBuffers<V> {
    pub fn new(ops: V, longest: usize) -> Self {
        let zero = ComplexVector::splat(ops, Complex32::ZERO);
        let rows = longest / ROW_LENGTH;
        Self { column: vec![zero; rows], transposed: vec![zero; rows / V::LANES * (ROW_LENGTH + 1)] }
    }
}

/// Runs the first sweep for the spectrum that starts at row `first_row` of the samples.
#[inline(always)]
pub(crate) fn column_sweep<V: VectorOps>(
    ops: V,
    fft: &LongFft<V>,
    samples: &TiledSamples<V>,
    chirp: &ChirpTables,
    first_row: usize,
    buffers: &mut LongFftBuffers<V>,
) {
    let lanes = V::LANES;
    let rows = fft.rows();
    let column = &mut buffers.column[..rows];
    for (group, tile) in samples.0.iter().enumerate() {
        let first = group * lanes;
        let row_phasors = chirp.rows.re[first_row..].iter().zip(&chirp.rows.im[first_row..]);
        let diagonals = chirp.diagonals.re[first_row + first..]
            .windows(lanes)
            .zip(chirp.diagonals.im[first_row + first..].windows(lanes));
        for ((out, &sample), ((&re, &im), diagonal)) in
            column.iter_mut().zip(&tile[first_row..]).zip(row_phasors.zip(diagonals))
        {
            let diagonal = ComplexVector::load(ops, diagonal.0, diagonal.1);
            *out = sample * ComplexVector::splat(ops, Complex32::new(re, im)) * diagonal;
        }
        // The samples to prefetch are in the next tile or, after the last, in the next spectrum's first.
        let next =
            samples.0.get(group + 1).map_or(&samples.0[0][first_row + rows..], |tile| &tile[first_row..]);
        batch::transform(ops, &fft.column_fft, column);
        // The chirp's third factor is the same all down a column, so it is multiplied into the twiddles.
        let column_phasors = ComplexVector::load(ops, &chirp.columns.re[first..], &chirp.columns.im[first..]);
        let GroupTwiddles { starts, steps } = fft.twiddles.of_group(group);
        let squares = fft
            .column_fft
            .positions
            .chunks_exact(lanes)
            .zip(starts)
            .zip(buffers.transposed.chunks_exact_mut(ROW_LENGTH + 1));
        for (square, ((positions, &twiddle), out)) in squares.enumerate() {
            let out = &mut out[first..][..lanes];
            twiddle_and_transpose(
                twiddle * column_phasors,
                steps,
                #[inline(always)]
                |row| {
                    prefetch(next, square * lanes + row);
                    column[usize::from(positions[row])]
                },
                #[inline(always)]
                |at, value| out[at] = value,
            );
        }
    }
}

/// Asks for `values[at]` to be brought into the core's cache, which is too small to hold all the samples.
/// Many prefetches in a row would stall, so the caller spreads them among its arithmetic.
#[inline(always)]
pub(super) fn prefetch<T>(values: &[T], at: usize) {
    prefetch_to::<false, T>(values, at);
}

/// Like [`prefetch`], but into the smallest cache.
#[inline(always)]
pub(super) fn prefetch_near<T>(values: &[T], at: usize) {
    prefetch_to::<true, T>(values, at);
}

#[inline(always)]
fn prefetch_to<const NEAR: bool, T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let address = values.as_ptr().wrapping_add(at).cast::<i8>().wrapping_add(offset);
        // SAFETY: every x86-64 processor has this instruction, and it is harmless at any address.
        unsafe {
            if NEAR { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) }
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}

/// Runs the second sweep for one row group, and leaves its powers in `powers`. It overwrites its input, so it
/// can run only once for each group after a [`column_sweep`].
#[inline(always)]
pub(crate) fn row_sweep<V: VectorOps>(
    ops: V,
    fft: &LongFft<V>,
    group: usize,
    buffers: &mut LongFftBuffers<V>,
    powers: &mut RowGroupPowers<V>,
) {
    let values = &mut buffers.transposed[group * (ROW_LENGTH + 1)..][..ROW_LENGTH];
    batch::transform_with_last_pass(
        ops,
        &fft.row_fft,
        values,
        #[inline(always)]
        |start, chunk| last_pass_to_powers(ops, chunk, &fft.row_fft.bins[start..], powers),
    );
}

/// Does the last pass of the row FFT, and squares its outputs. `columns` says which output each of `values`
/// becomes.
#[inline(always)]
fn last_pass_to_powers<V: VectorOps>(
    ops: V,
    values: &[ComplexVector<V>],
    columns: &[u16],
    powers: &mut RowGroupPowers<V>,
) {
    for (eight, columns) in values.as_chunks().0.iter().zip(columns.as_chunks::<8>().0) {
        let outputs = butterfly_8(ops, eight);
        let first = usize::from(columns[0]) % (ROW_LENGTH / 8);
        // The butterfly's outputs are stored in the order in which they become ready.
        for output in [0, 4, 2, 6, 1, 5, 3, 7] {
            let two_columns = &mut powers[first / 2 + output * ROW_LENGTH / 16];
            let column = if first.is_multiple_of(2) { &mut two_columns.re } else { &mut two_columns.im };
            *column = outputs[output].power();
        }
    }
}
