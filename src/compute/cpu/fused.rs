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
use super::lanes::{Lanes, root, transpose};
use super::lanewise::{self, Fft, butterfly_8};
use super::width::{MAX_LANES, Width};

/// Shorter ones have too few rows to fill a vector.
pub(crate) const LENGTHS: RangeInclusive<usize> = MAX_LANES * WIDTH..=1 << 20;

/// The samples as the first sweep reads them: `[vector of columns][row]`, with the rows of all spectra.
pub(crate) struct Tiled<W: Width>(Vec<Vec<Lanes<W>>>);

impl<W: Width> Tiled<W> {
    pub fn new(width: W, samples: &[Complex32]) -> Self {
        let tile = |first: usize| {
            samples.chunks_exact(WIDTH).map(|row| Lanes::from_fn(width, |lane| row[first + lane])).collect()
        };
        Self((0..WIDTH).step_by(W::LANES).map(tile).collect())
    }
}

/// Factors between two sweeps, for a square of lanes at a time. Each is the product of two from short
/// tables.
pub(crate) struct Twiddles<W: Width> {
    /// `[vector of columns][square of rows]`
    starts: Vec<Lanes<W>>,
    /// `[vector of columns][row of a square]`
    steps: Vec<Lanes<W>>,
}

impl<W: Width> Twiddles<W> {
    /// `factor(row, column)` is `factor(1, column)` to the power of `row`.
    pub fn new(width: W, [rows, columns]: [usize; 2], factor: impl Fn(usize, usize) -> Complex32) -> Self {
        let vector = &|row: usize, first: usize| Lanes::from_fn(width, |lane| factor(row, first + lane));
        let every = |count: usize| (0..count).step_by(W::LANES);
        Self {
            starts: every(columns).flat_map(|first| every(rows).map(move |row| vector(row, first))).collect(),
            steps: every(columns)
                .flat_map(|first| (0..W::LANES).map(move |row| vector(row, first)))
                .collect(),
        }
    }

    /// The starts and the steps of a vector of columns.
    #[inline(always)]
    pub fn of(&self, vector: usize) -> [&[Lanes<W>]; 2] {
        let squares = self.starts.len() / (self.steps.len() / W::LANES);
        [&self.starts[vector * squares..][..squares], &self.steps[vector * W::LANES..][..W::LANES]]
    }
}

/// Twiddles a square of values, which `value` gives row by row, and hands it to `take` column by column.
#[inline(always)]
pub(crate) fn turn_square<W: Width>(
    start: Lanes<W>,
    steps: &[Lanes<W>],
    value: impl Fn(usize) -> Lanes<W>,
    mut take: impl FnMut(usize, Lanes<W>),
) {
    let (mut re, mut im) = ([start.re; MAX_LANES], [start.im; MAX_LANES]);
    for (row, &step) in steps[..W::LANES].iter().enumerate() {
        Lanes { re: re[row], im: im[row] } = value(row) * if row == 0 { start } else { start * step };
    }
    transpose::<W>(&mut re);
    transpose::<W>(&mut im);
    for column in 0..W::LANES {
        take(column, Lanes { re: re[column], im: im[column] });
    }
}

/// The tables of one length.
pub(crate) struct Fused<W: Width> {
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
            twiddles: Twiddles::new(width, [rows, WIDTH], |row, column| root(row * column, length)),
        }
    }

    pub fn rows(&self) -> usize {
        self.down.places.len()
    }
}

/// A thread's buffers for the two sweeps.
pub(crate) struct Sweeps<W: Width> {
    column: Vec<Lanes<W>>,
    /// `[vector of rows][column]`, with a spare column to keep the vectors of rows in different cache sets.
    halfway: Vec<Lanes<W>>,
}

impl<W: Width> Sweeps<W> {
    pub fn new(width: W, longest: usize) -> Self {
        let (zero, rows) = (Lanes::splat(width, Complex32::ZERO), longest / WIDTH);
        Self { column: vec![zero; rows], halfway: vec![zero; rows / W::LANES * (WIDTH + 1)] }
    }
}

/// The powers of a vector of rows. Even columns are the real parts and odd columns the imaginary ones, so
/// that the DCT can transform them where they lie.
pub(crate) type Powers<W> = [Lanes<W>; WIDTH / 2];

/// The first sweep of the spectrum that starts at row `first_row` of the samples.
#[inline(always)]
pub(crate) fn columns<W: Width>(
    width: W,
    fused: &Fused<W>,
    samples: &Tiled<W>,
    chirp: &Chirp,
    first_row: usize,
    sweeps: &mut Sweeps<W>,
) {
    let (lanes, rows) = (W::LANES, fused.rows());
    let column = &mut sweeps.column[..rows];
    for (vector, tile) in samples.0.iter().enumerate() {
        let first = vector * lanes;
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
        // The next samples are in the next tile, or in the first for the next spectrum.
        let next =
            samples.0.get(vector + 1).map_or(&samples.0[0][first_row + rows..], |tile| &tile[first_row..]);
        lanewise::transform(width, &fused.down, column);
        // The chirp's third factor is the same all down a column, so it rides on the twiddles.
        let column_turn = Lanes::load(width, &chirp.columns.re[first..], &chirp.columns.im[first..]);
        let [starts, steps] = fused.twiddles.of(vector);
        let squares =
            fused.down.places.chunks_exact(lanes).zip(starts).zip(sweeps.halfway.chunks_exact_mut(WIDTH + 1));
        for (square, ((places, &twiddle), out)) in squares.enumerate() {
            let out = &mut out[first..][..lanes];
            turn_square(
                twiddle * column_turn,
                steps,
                #[inline(always)]
                |row| {
                    prefetch(next, square * lanes + row);
                    column[usize::from(places[row])]
                },
                #[inline(always)]
                |at, value| out[at] = value,
            );
        }
    }
}

/// Asks for a value to be brought into the core's cache, which is too small for the samples. Many of these
/// in a row would stall, so they are spread among the arithmetic.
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

/// The second sweep, for one vector of rows.
#[inline(always)]
pub(crate) fn rows<W: Width>(
    width: W,
    fused: &Fused<W>,
    vector: usize,
    sweeps: &mut Sweeps<W>,
    powers: &mut Powers<W>,
) {
    let values = &mut sweeps.halfway[vector * (WIDTH + 1)..][..WIDTH];
    lanewise::transform_with(
        width,
        &fused.along,
        values,
        #[inline(always)]
        |start, part| last_pass_to_powers(width, part, &fused.along.bins[start..], powers),
    );
}

#[inline(always)]
fn last_pass_to_powers<W: Width>(width: W, values: &[Lanes<W>], columns: &[u16], powers: &mut Powers<W>) {
    for (eight, columns) in values.as_chunks().0.iter().zip(columns.as_chunks::<8>().0) {
        let (outputs, first) = (butterfly_8(width, eight), usize::from(columns[0]) % (WIDTH / 8));
        // This is the order in which they are ready.
        for output in [0, 4, 2, 6, 1, 5, 3, 7] {
            let two = &mut powers[first / 2 + output * WIDTH / 16];
            *if first % 2 == 0 { &mut two.re } else { &mut two.im } = outputs[output].power();
        }
    }
}
