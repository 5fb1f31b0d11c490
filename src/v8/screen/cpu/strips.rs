//! A pair's powers, laid out for the searches over time.

use std::ops::Range;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

pub(super) use crate::compute::cpu::aligned::{LANES, Row};
use crate::v8::plan::LengthPlan;
use crate::v8::screen::bounds::{BASE_TOLERANCE, MAX_TOLERANCE, SPREAD_TOLERANCE};

/// `rows[strip][spectrum]`, with one spare row after each strip. Without it a spectrum's rows would
/// be a power of two apart, and all fall in one cache set.
#[derive(Default)]
pub(super) struct Strips {
    rows: Vec<Row>,
    length: usize,
    spectra: usize,
}

impl Strips {
    pub fn reshape(&mut self, plan: &LengthPlan) {
        (self.length, self.spectra) = (plan.length, plan.spectra);
        self.rows.resize(self.rows.len().max(self.used_rows()), Row::default());
    }

    fn used_rows(&self) -> usize {
        self.length.div_ceil(LANES) * (self.spectra + 1)
    }

    /// Takes in `power[spectrum][bin]`. Lanes that a short FFT does not fill are 0.
    #[inline(always)]
    pub fn store(&mut self, first_spectrum: usize, power: &[f32]) {
        for (spectrum, power) in (first_spectrum..).zip(power.chunks(self.length)) {
            let (whole, short) = power.as_chunks();
            for (strip, bins) in whole.iter().enumerate() {
                self.rows[strip * (self.spectra + 1) + spectrum] = Row(*bins);
            }
            if !short.is_empty() {
                self.rows[spectrum] = Row::default();
                self.rows[spectrum].0[..short.len()].copy_from_slice(short);
            }
        }
    }

    /// Everything from bin `first` of a spectrum on, and how far apart bins lie that differ by `step`, which
    /// is a multiple of [`LANES`].
    #[inline(always)]
    pub fn every(&mut self, step: usize, first: usize, spectrum: usize) -> (&mut [f32], usize) {
        let rows = &mut self.rows[first / LANES * (self.spectra + 1) + spectrum..];
        (&mut bytemuck::cast_slice_mut(rows)[first % LANES..], step * (self.spectra + 1))
    }

    /// `power[spectrum][bin]`
    pub fn unpack(&self) -> Vec<f32> {
        let bins = |spectrum: usize| self.iter().flat_map(move |strip| strip[spectrum].0).take(self.length);
        (0..self.spectra).flat_map(bins).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Row]> {
        self.rows[..self.used_rows()].chunks(self.spectra + 1).map(|strip| &strip[..self.spectra])
    }
}

/// Sixteen neighbouring bins over time.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub rows: &'a [Row],
    pub first_bin: usize,
    pub typical_power: f32,
}

impl Strip<'_> {
    /// The relative error allowed in bins of this mean power.
    #[inline(always)]
    pub fn tolerance<S: Simd>(&self, simd: S, mean: f32x16<S>) -> f32x16<S> {
        let weakness = f32x16::splat(simd, self.typical_power) / mean.max(f32::MIN_POSITIVE);
        weakness.sqrt().mul_add(SPREAD_TOLERANCE, BASE_TOLERANCE).min(MAX_TOLERANCE)
    }

    /// The lanes to search, as a mask: those with any power, except bin 0.
    #[inline(always)]
    pub fn searched<S: Simd>(&self, mean: f32x16<S>) -> u64 {
        mean.simd_gt(0.0).to_bitmask() & !u64::from(self.first_bin == 0)
    }

    /// One bin over time.
    pub fn column(&self, lane: usize) -> impl Iterator<Item = f32> {
        self.rows.iter().map(move |row| row.0[lane])
    }
}

/// The lanes that are set in a mask.
#[inline(always)]
pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// One window of a strip, and what both of its searches need to know.
pub(super) struct Window<'a, S: Simd> {
    pub strip: Strip<'a>,
    pub index: usize,
    pub mean: f32x16<S>,
    pub highest: f32x16<S>,
    pub tolerance: f32x16<S>,
    pub searched: u64,
}

#[simd]
pub(super) fn window<'a, S: Simd>(
    simd: S,
    strip: &Strip<'a>,
    index: usize,
    span: Range<usize>,
) -> Window<'a, S> {
    let strip = Strip { rows: &strip.rows[span], ..*strip };
    let zero = f32x16::splat(simd, 0.0);
    let (mut sum, mut highest) = (zero, zero);
    // Summing in runs keeps the rounding error of a long window far below the tolerance.
    for run in strip.rows.chunks(256) {
        let mut run_sum = zero;
        for row in run {
            run_sum += row.load(simd);
            highest = highest.max(row.load(simd));
        }
        sum += run_sum;
    }
    let mean = sum * (1.0 / strip.rows.len() as f32);
    Window {
        strip,
        index,
        mean,
        highest,
        tolerance: strip.tolerance(simd, mean),
        searched: strip.searched(mean),
    }
}
