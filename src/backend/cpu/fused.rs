//! Dechirp, FFT and power in two sweeps, for long spectra. On AVX2 it takes about three quarters
//! of the time of doing them one after another around rustfft.
//!
//! A spectrum's samples are seen as rows of [`WIDTH`]:
//!
//! 1. For a vector of neighbouring columns: dechirp, transform down the columns, twiddle, and turn the
//!    result so that lanes run across rows.
//! 2. For a vector of neighbouring rows: transform along them, and square. Row r and column c hold bin
//!    r + rows × c, so lanes are neighbouring bins.

use std::ops::RangeInclusive;

use fearless_simd::{Simd, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use super::dechirp::{Chirp, WIDTH};
use super::lanewise::{Fft, Lanes, MAX_LANES, root, transform, transpose};

/// Shorter ones have too few rows to fill a vector.
pub(super) const LENGTHS: RangeInclusive<usize> = MAX_LANES * WIDTH..=1 << 20;

/// The samples as the first sweep reads them: `[vector of columns][row]`, with the rows of all spectra.
pub(super) struct Tiled<S: Simd>(Vec<Lanes<S>>);

impl<S: Simd> Tiled<S> {
    pub fn new(simd: S, samples: &[Complex32]) -> Self {
        let column = |first: usize| {
            samples.chunks_exact(WIDTH).map(move |row| Lanes::from_fn(simd, |lane| row[first + lane]))
        };
        Self((0..WIDTH).step_by(Lanes::<S>::COUNT).flat_map(column).collect())
    }
}

/// The factors exp(2πi × row × (column + shift) / length) between two sweeps, for a square of lanes at
/// a time. Each is the product of two from short tables.
pub(super) struct Twiddles<S: Simd> {
    /// `[vector of columns][square of rows]`
    pub starts: Vec<Lanes<S>>,
    /// `[vector of columns][row of a square]`
    pub steps: Vec<Lanes<S>>,
}

impl<S: Simd> Twiddles<S> {
    /// The shift is in quarters.
    pub fn new(simd: S, length: usize, [rows, columns]: [usize; 2], shift: usize) -> Self {
        let vector = move |row: usize, first: usize| {
            Lanes::from_fn(simd, |lane| root(row * (4 * (first + lane) + shift), 4 * length))
        };
        let every = |count: usize| (0..count).step_by(Lanes::<S>::COUNT);
        Self {
            starts: every(columns).flat_map(|first| every(rows).map(move |row| vector(row, first))).collect(),
            steps: every(columns)
                .flat_map(|first| (0..Lanes::<S>::COUNT).map(move |row| vector(row, first)))
                .collect(),
        }
    }
}

/// Twiddles a square of values, which `value` gives row by row, and stores it turned.
#[inline(always)]
pub(super) fn turn_square<S: Simd>(
    start: Lanes<S>,
    steps: &[Lanes<S>],
    value: impl Fn(usize) -> Lanes<S>,
    out: &mut [Lanes<S>],
) {
    let (mut re, mut im) = ([start.re; MAX_LANES], [start.im; MAX_LANES]);
    for (row, &step) in steps[..Lanes::<S>::COUNT].iter().enumerate() {
        Lanes { re: re[row], im: im[row] } = value(row) * if row == 0 { start } else { start * step };
    }
    transpose::<S>(&mut re);
    transpose::<S>(&mut im);
    for (column, out) in out[..Lanes::<S>::COUNT].iter_mut().enumerate() {
        *out = Lanes { re: re[column], im: im[column] };
    }
}

/// The tables of one length.
pub(super) struct Fused<S: Simd> {
    pub down: Fft,
    pub along: Fft,
    twiddles: Twiddles<S>,
}

impl<S: Simd> Fused<S> {
    pub fn new(simd: S, length: usize) -> Self {
        let rows = length / WIDTH;
        Self {
            down: Fft::new(rows),
            along: Fft::new(WIDTH),
            twiddles: Twiddles::new(simd, length, [rows, WIDTH], 0),
        }
    }
}

/// A thread's buffers for the two sweeps.
pub(super) struct Sweeps<S: Simd> {
    pub column: Vec<Lanes<S>>,
    /// `[vector of rows][column]`, with a spare column to keep the vectors of rows in different cache sets.
    pub halfway: Vec<Lanes<S>>,
}

impl<S: Simd> Sweeps<S> {
    pub fn new(simd: S, longest: usize) -> Self {
        let (zero, rows) = (Lanes::splat(simd, Complex32::ZERO), longest / WIDTH);
        Self {
            column: vec![zero; rows.max(WIDTH)],
            halfway: vec![zero; rows / Lanes::<S>::COUNT * (WIDTH + 1)],
        }
    }
}

/// The first sweep of the spectrum that starts at sample `start`.
#[simd]
pub(super) fn columns<S: Simd>(
    simd: S,
    fused: &Fused<S>,
    samples: &Tiled<S>,
    chirp: &Chirp,
    start: usize,
    sweeps: &mut Sweeps<S>,
) {
    let (lanes, rows, first_row) = (Lanes::<S>::COUNT, fused.down.places.len(), start / WIDTH);
    let column = &mut sweeps.column[..rows];
    let tiles = samples.0.chunks_exact(samples.0.len() / (WIDTH / lanes));
    let twiddles =
        fused.twiddles.starts.chunks_exact(rows / lanes).zip(fused.twiddles.steps.chunks_exact(lanes));
    for (first, (tile, (starts, steps))) in (0..).step_by(lanes).zip(tiles.zip(twiddles)) {
        let row_turns = chirp.rows.re[first_row..].iter().zip(&chirp.rows.im[first_row..]);
        let diagonals = chirp.diagonals.re[first_row + first..]
            .windows(lanes)
            .zip(chirp.diagonals.im[first_row + first..].windows(lanes));
        for ((out, &sample), ((&re, &im), diagonal)) in
            column.iter_mut().zip(&tile[first_row..]).zip(row_turns.zip(diagonals))
        {
            let diagonal = Lanes {
                re: S::f32s::from_slice(simd, diagonal.0),
                im: S::f32s::from_slice(simd, diagonal.1),
            };
            *out = sample * Lanes::splat(simd, Complex32::new(re, im)) * diagonal;
        }
        transform(simd, &fused.down, column);
        // The chirp's third factor is the same all down a column, so it rides on the twiddles.
        let column_turn = Lanes {
            re: S::f32s::from_slice(simd, &chirp.columns.re[first..][..lanes]),
            im: S::f32s::from_slice(simd, &chirp.columns.im[first..][..lanes]),
        };
        let squares =
            fused.down.places.chunks_exact(lanes).zip(starts).zip(sweeps.halfway.chunks_exact_mut(WIDTH + 1));
        // The next samples are in the next tile, or in the first for the next spectrum.
        let next = (first / lanes + 1) % (WIDTH / lanes) * tile.len()
            + first_row
            + if first + lanes == WIDTH { rows } else { 0 };
        for (square, ((places, &twiddle), out)) in squares.enumerate() {
            prefetch(&samples.0, next + square * lanes, lanes);
            turn_square(
                twiddle * column_turn,
                steps,
                #[inline(always)]
                |row| column[usize::from(places[row])],
                &mut out[first..],
            );
        }
    }
}

/// Asks for some values to be brought into the cache. Waiting for samples is otherwise a third of the
/// first sweep.
#[inline(always)]
fn prefetch<T>(values: &[T], first: usize, count: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..count * size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and it is harmless at any address.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(first).cast::<i8>().wrapping_add(offset))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, first, count);
}

/// The second sweep, which fills `power[bin]`.
#[simd]
pub(super) fn rows<S: Simd>(simd: S, fused: &Fused<S>, sweeps: &mut Sweeps<S>, power: &mut [f32]) {
    let (lanes, rows) = (Lanes::<S>::COUNT, fused.down.places.len());
    // Sixteen bins at a time, so that each cache line of the powers is written once.
    let groups = sweeps.halfway.chunks_exact_mut(MAX_LANES / lanes * (WIDTH + 1));
    for (first, group) in (0..rows).step_by(MAX_LANES).zip(groups) {
        for values in group.chunks_exact_mut(WIDTH + 1) {
            transform(simd, &fused.along, &mut values[..WIDTH]);
        }
        for (power, &place) in power.chunks_exact_mut(rows).zip(&fused.along.places) {
            for (vector, power) in power[first..][..MAX_LANES].chunks_exact_mut(lanes).enumerate() {
                group[vector * (WIDTH + 1) + usize::from(place)].power().store_slice(power);
            }
        }
    }
}
