//! Dechirp, FFT and power in two sweeps, for long spectra.
//!
//! A spectrum's samples are seen as rows of [`WIDTH`]:
//!
//! 1. For a vector of neighbouring columns: dechirp, transform down the columns, twiddle, and turn the
//!    result so that lanes run across rows.
//! 2. For a vector of neighbouring rows: transform along them, and square. Row r and column c hold bin
//!    r + rows × c, so lanes are neighbouring bins.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::dechirp::{Chirp, WIDTH};
use super::lanewise::{Fft, Lanes, root, transform, transpose};
use super::width::{MAX_LANES, Width};

/// Shorter ones have too few rows to fill a vector.
pub(super) const LENGTHS: RangeInclusive<usize> = MAX_LANES * WIDTH..=1 << 20;

/// The samples as the first sweep reads them: `[vector of columns][row]`, with the rows of all spectra.
pub(super) struct Tiled<W: Width>(Vec<Lanes<W>>);

impl<W: Width> Tiled<W> {
    pub fn new(width: W, samples: &[Complex32]) -> Self {
        let column = |first: usize| {
            samples.chunks_exact(WIDTH).map(move |row| Lanes::from_fn(width, |lane| row[first + lane]))
        };
        Self((0..WIDTH).step_by(W::LANES).flat_map(column).collect())
    }
}

/// The factors exp(2πi × row × (column + shift) / length) between two sweeps, for a square of lanes at
/// a time. Each is the product of two from short tables.
pub(super) struct Twiddles<W: Width> {
    /// `[vector of columns][square of rows]`
    pub starts: Vec<Lanes<W>>,
    /// `[vector of columns][row of a square]`
    pub steps: Vec<Lanes<W>>,
}

impl<W: Width> Twiddles<W> {
    /// The shift is in quarters.
    pub fn new(width: W, length: usize, [rows, columns]: [usize; 2], shift: usize) -> Self {
        let vector = move |row: usize, first: usize| {
            Lanes::from_fn(width, |lane| root(row * (4 * (first + lane) + shift), 4 * length))
        };
        let every = |count: usize| (0..count).step_by(W::LANES);
        Self {
            starts: every(columns).flat_map(|first| every(rows).map(move |row| vector(row, first))).collect(),
            steps: every(columns)
                .flat_map(|first| (0..W::LANES).map(move |row| vector(row, first)))
                .collect(),
        }
    }
}

/// Twiddles a square of values, which `value` gives row by row, and stores it turned.
#[inline(always)]
pub(super) fn turn_square<W: Width>(
    start: Lanes<W>,
    steps: &[Lanes<W>],
    value: impl Fn(usize) -> Lanes<W>,
    out: &mut [Lanes<W>],
) {
    let (mut re, mut im) = ([start.re; MAX_LANES], [start.im; MAX_LANES]);
    for (row, &step) in steps[..W::LANES].iter().enumerate() {
        Lanes { re: re[row], im: im[row] } = value(row) * if row == 0 { start } else { start * step };
    }
    transpose::<W>(&mut re);
    transpose::<W>(&mut im);
    for (column, out) in out[..W::LANES].iter_mut().enumerate() {
        *out = Lanes { re: re[column], im: im[column] };
    }
}

/// The tables of one length.
pub(super) struct Fused<W: Width> {
    pub down: Fft,
    pub along: Fft,
    twiddles: Twiddles<W>,
}

impl<W: Width> Fused<W> {
    pub fn new(width: W, length: usize) -> Self {
        let rows = length / WIDTH;
        Self {
            down: Fft::new(rows),
            along: Fft::new(WIDTH),
            twiddles: Twiddles::new(width, length, [rows, WIDTH], 0),
        }
    }
}

/// A thread's buffers for the two sweeps.
pub(super) struct Sweeps<W: Width> {
    pub column: Vec<Lanes<W>>,
    /// `[vector of rows][column]`, with a spare column to keep the vectors of rows in different cache sets.
    pub halfway: Vec<Lanes<W>>,
}

impl<W: Width> Sweeps<W> {
    pub fn new(width: W, longest: usize) -> Self {
        let (zero, rows) = (Lanes::splat(width, Complex32::ZERO), longest / WIDTH);
        Self { column: vec![zero; rows.max(WIDTH)], halfway: vec![zero; rows / W::LANES * (WIDTH + 1)] }
    }
}

/// The first sweep of the spectrum that starts at sample `start`.
#[inline(always)]
pub(super) fn columns<W: Width>(
    width: W,
    fused: &Fused<W>,
    samples: &Tiled<W>,
    chirp: &Chirp,
    start: usize,
    sweeps: &mut Sweeps<W>,
) {
    let (lanes, rows, first_row) = (W::LANES, fused.down.places.len(), start / WIDTH);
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
            let diagonal = Lanes::load(width, diagonal.0, diagonal.1);
            *out = sample * Lanes::splat(width, Complex32::new(re, im)) * diagonal;
        }
        transform(width, &fused.down, column);
        // The chirp's third factor is the same all down a column, so it rides on the twiddles.
        let column_turn = Lanes::load(width, &chirp.columns.re[first..], &chirp.columns.im[first..]);
        let squares =
            fused.down.places.chunks_exact(lanes).zip(starts).zip(sweeps.halfway.chunks_exact_mut(WIDTH + 1));
        // The next samples are in the next tile, or in the first for the next spectrum.
        let next = (first / lanes + 1) % (WIDTH / lanes) * tile.len()
            + first_row
            + if first + lanes == WIDTH { rows } else { 0 };
        for (square, ((places, &twiddle), out)) in squares.enumerate() {
            turn_square(
                twiddle * column_turn,
                steps,
                #[inline(always)]
                |row| {
                    prefetch(&samples.0, next + square * lanes + row);
                    column[usize::from(places[row])]
                },
                &mut out[first..],
            );
        }
    }
}

/// Asks for a value to be brought into the cache. Waiting for samples is otherwise a third of the first
/// sweep. Many of these in a row would stall, so they are spread among the arithmetic.
#[inline(always)]
fn prefetch<T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and it is harmless at any address.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(at).cast::<i8>().wrapping_add(offset))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}

/// The second sweep, which fills `power[bin]`.
#[inline(always)]
pub(super) fn rows<W: Width>(width: W, fused: &Fused<W>, sweeps: &mut Sweeps<W>, power: &mut [f32]) {
    let (lanes, rows) = (W::LANES, fused.down.places.len());
    // Sixteen bins at a time, so that each cache line of the powers is written once.
    let groups = sweeps.halfway.chunks_exact_mut(MAX_LANES / lanes * (WIDTH + 1));
    for (first, group) in (0..rows).step_by(MAX_LANES).zip(groups) {
        for values in group.chunks_exact_mut(WIDTH + 1) {
            transform(width, &fused.along, &mut values[..WIDTH]);
        }
        for (power, &place) in power.chunks_exact_mut(rows).zip(&fused.along.places) {
            for (vector, power) in power[first..][..MAX_LANES].chunks_exact_mut(lanes).enumerate() {
                W::store(group[vector * (WIDTH + 1) + usize::from(place)].power(), power);
            }
        }
    }
}
