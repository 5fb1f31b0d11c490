//! A pair's powers, laid out for the searches over time.
//!
//! A *strip* is 16 neighbouring bins through all spectra. Each of its *rows* is one spectrum's powers in
//! those bins, and fills one vector.

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::compute::cpu::fft::nearby::STRIPS_AT_ONCE;
use crate::compute::cpu::simd::{CacheLine, LANES};
use crate::v8::plan::LengthPlan;
use crate::v8::screen::bounds::Tolerances;

/// All strips of a pair: `rows[strip][spectrum]`, with one spare row after each strip. Without the spare, the
/// rows of one spectrum would be a power of two apart, and would all fall in one cache set.
#[derive(Default)]
pub(super) struct Strips {
    rows: Vec<CacheLine>,
    length: usize,
    spectra: usize,
}

impl Strips {
    /// Sets the layout for an FFT length. The buffer grows if it must, and is not cleared.
    pub fn reshape(&mut self, plan: &LengthPlan) {
        self.length = plan.length;
        self.spectra = plan.spectra;
        self.rows.resize(self.rows.len().max(self.used_rows()), CacheLine::default());
    }

    fn used_rows(&self) -> usize {
        self.length.div_ceil(LANES) * (self.spectra + 1)
    }

    /// Copies in `power[spectrum][bin]`. If the FFT has fewer than 16 bins, the other lanes are set to 0.
    #[inline(always)]
    pub fn store(&mut self, first_spectrum: usize, power: &[f32]) {
        for (spectrum, power) in (first_spectrum..).zip(power.chunks(self.length)) {
            let (whole, short) = power.as_chunks();
            for (strip, bins) in whole.iter().enumerate() {
                self.rows[strip * (self.spectra + 1) + spectrum] = CacheLine(*bins);
            }
            if !short.is_empty() {
                self.rows[spectrum] = CacheLine::default();
                self.rows[spectrum].0[..short.len()].copy_from_slice(short);
            }
        }
    }

    /// Gives access to every `bin_step`-th bin of a spectrum, from `first_bin` on. It returns the floats that
    /// start at `first_bin`, and the stride from each of those bins to the next. `bin_step` must be a
    /// multiple of [`LANES`].
    #[inline(always)]
    pub fn strided(&mut self, first_bin: usize, bin_step: usize, spectrum: usize) -> (&mut [f32], usize) {
        let rows = &mut self.rows[first_bin / LANES * (self.spectra + 1) + spectrum..];
        (&mut bytemuck::cast_slice_mut(rows)[first_bin % LANES..], bin_step * (self.spectra + 1))
    }

    /// Copies the powers out as `power[spectrum][bin]`.
    pub fn unpack(&self) -> Vec<f32> {
        let bins = |spectrum: usize| self.iter().flat_map(move |strip| strip[spectrum].0).take(self.length);
        (0..self.spectra).flat_map(bins).collect()
    }

    /// The rows of each strip, from the lowest bins up.
    pub fn iter(&self) -> impl Iterator<Item = &[CacheLine]> {
        self.rows[..self.used_rows()].chunks(self.spectra + 1).map(|strip| &strip[..self.spectra])
    }
}

/// Sixteen bins over time.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub rows: &'a [CacheLine],
    /// Lane l holds bin `first_bin` + l × `bin_step`.
    pub first_bin: usize,
    pub bin_step: usize,
    pub tolerances: Tolerances,
    /// The power of an ordinary bin at this FFT length. Bins far below it get a wider tolerance.
    pub typical_power: f32,
}

impl<'a> Strip<'a> {
    /// The strips in these rows of a tile, in which a spare row follows each strip.
    pub fn of_tile(
        rows: &'a [CacheLine],
        first_bin: usize,
        bin_step: usize,
        tolerances: Tolerances,
        typical_power: f32,
    ) -> [Self; STRIPS_AT_ONCE] {
        let stride = rows.len() / STRIPS_AT_ONCE;
        std::array::from_fn(|at| Self {
            rows: &rows[at * stride..][..stride - 1],
            first_bin: first_bin + at,
            bin_step,
            tolerances,
            typical_power,
        })
    }

    pub fn bin(&self, lane: usize) -> usize {
        self.first_bin + lane * self.bin_step
    }

    /// The relative error allowed in each bin, given its mean power.
    #[inline(always)]
    pub fn tolerance<S: Simd>(&self, simd: S, mean: f32x16<S>) -> f32x16<S> {
        let weakness = f32x16::splat(simd, self.typical_power) / mean.max(f32::MIN_POSITIVE);
        weakness.sqrt().mul_add(self.tolerances.spread, self.tolerances.base).min(self.tolerances.most)
    }

    /// A bit mask of the lanes to search: those that have any power, except for bin 0.
    #[inline(always)]
    pub fn searched_lanes<S: Simd>(&self, mean: f32x16<S>) -> u64 {
        mean.simd_gt(0.0).to_bitmask() & !u64::from(self.first_bin == 0)
    }

    /// The power over time of the bin in one lane.
    pub fn bin_powers(&self, lane: usize) -> impl Iterator<Item = f32> {
        self.rows.iter().map(move |row| row.0[lane])
    }
}

/// The indices of the bits that are set in a mask, from the lowest up.
#[inline(always)]
pub(super) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
