//! Dechirping: multiplying sample n by a phasor whose phase is c × n², which holds a drifting tone still.
//!
//! The phasor is the product of entries from three short tables, so no sample needs a sine, and no error
//! builds up along the samples. Lay the samples out in rows of W = [`ROW_LENGTH`], so that
//! n = row × W + column. Since 2 × row × column is (row + column)² − row² − column², the phase splits into
//!
//! ```text
//! c(W² − W) × row²   +   c(1 − W) × column²   +   cW × (row + column)²
//! ```

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::{Complex32, Complex64};

use super::simd::LANES;
use crate::compute::complex::phasor;

/// How many samples make a row, both for the chirp's tables and for the long FFT.
pub(crate) const ROW_LENGTH: usize = 512;

/// An array of complex numbers with the real and imaginary parts stored separately, as SIMD code needs them.
#[derive(Default)]
pub(crate) struct SplitComplex {
    pub re: Vec<f32>,
    pub im: Vec<f32>,
}

impl SplitComplex {
    /// Copies `values`, and adds zeros up to a multiple of [`ROW_LENGTH`].
    pub fn padded(values: &[Complex32]) -> Self {
        let (mut re, mut im): (Vec<f32>, Vec<f32>) = values.iter().map(|value| (value.re, value.im)).unzip();
        re.resize(values.len().next_multiple_of(ROW_LENGTH), 0.0);
        im.resize(re.len(), 0.0);
        Self { re, im }
    }

    /// Replaces the contents with the phasors of `coefficient` × n², for n below `count`.
    fn set_to_chirp(&mut self, coefficient: u64, count: usize) {
        self.re.resize(count, 0.0);
        self.im.resize(count, 0.0);
        let step_change = phasor(coefficient.wrapping_mul(2));
        let mut value = Complex64::ONE;
        let mut step = phasor(coefficient);
        for (re, im) in self.re.iter_mut().zip(&mut self.im) {
            *re = value.re as f32;
            *im = value.im as f32;
            value *= step;
            step *= step_change;
        }
    }

    /// The real and the imaginary parts of the [`ROW_LENGTH`] values from `start` on, cut into vectors.
    #[inline(always)]
    fn row(&self, start: usize) -> [&[[f32; LANES]]; 2] {
        [self.re[start..][..ROW_LENGTH].as_chunks().0, self.im[start..][..ROW_LENGTH].as_chunks().0]
    }
}

/// The three factors of one chirp, indexed by row, by column, and by row + column.
#[derive(Default)]
pub(crate) struct ChirpTables {
    pub rows: SplitComplex,
    pub columns: SplitComplex,
    pub diagonals: SplitComplex,
}

impl ChirpTables {
    /// Fills the tables for a chirp whose phase at sample n is `phase` × n², in units of 2⁻⁶⁴ turn.
    pub fn set(&mut self, phase: u64, sample_count: usize) {
        let row_length = ROW_LENGTH as u64;
        let rows = sample_count.div_ceil(ROW_LENGTH);
        self.rows.set_to_chirp(phase.wrapping_mul(row_length * row_length - row_length), rows);
        self.columns.set_to_chirp(phase.wrapping_mul(row_length - 1).wrapping_neg(), ROW_LENGTH);
        self.diagonals.set_to_chirp(phase.wrapping_mul(row_length), rows + ROW_LENGTH);
    }
}

/// Sixteen complex numbers: the real parts, then the imaginary parts.
type Complex16<S> = [f32x16<S>; 2];

#[inline(always)]
fn multiply<S: Simd>([a, b]: Complex16<S>, [c, d]: Complex16<S>) -> Complex16<S> {
    [a.mul_sub(c, b * d), a.mul_add(d, b * c)]
}

#[inline(always)]
fn load<S: Simd>(simd: S, [re, im]: [&[[f32; LANES]]; 2], at: usize) -> Complex16<S> {
    [f32x16::load_array_ref(simd, &re[at]), f32x16::load_array_ref(simd, &im[at])]
}

/// Fills `out` with the dechirped samples from `start` on. `start` and the length of `out` must be multiples
/// of [`ROW_LENGTH`].
#[simd]
pub(crate) fn dechirp<S: Simd>(
    simd: S,
    samples: &SplitComplex,
    chirp: &ChirpTables,
    start: usize,
    out: &mut [Complex32],
) {
    let columns = chirp.columns.row(0);
    for (row, out) in (start / ROW_LENGTH..).zip(out.as_chunks_mut::<ROW_LENGTH>().0) {
        let row_phasor = [f32x16::splat(simd, chirp.rows.re[row]), f32x16::splat(simd, chirp.rows.im[row])];
        let samples = samples.row(row * ROW_LENGTH);
        let diagonals = chirp.diagonals.row(row);
        let out: &mut [[[f32; LANES]; 2]] = bytemuck::cast_slice_mut(out);
        for (at, [low, high]) in out.iter_mut().enumerate() {
            let other_phasors = multiply(load(simd, columns, at), load(simd, diagonals, at));
            let [re, im] = multiply(multiply(load(simd, samples, at), row_phasor), other_phasors);
            let (first, second) = re.interleave(im);
            first.store_array(low);
            second.store_array(high);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_phase_holds_to_the_last_sample_at_the_fastest_chirp() {
        let count = 1 << 20;
        let phase = 0x0000_08cb_cc09_6f51u64.wrapping_neg();
        let samples = SplitComplex::padded(&vec![Complex32::ONE; count]);
        let mut chirp = ChirpTables::default();
        chirp.set(phase, count);
        let mut out = vec![Complex32::new(f32::NAN, f32::NAN); count];
        dispatch!(Level::new(), simd => dechirp(simd, &samples, &chirp, 0, &mut out));
        assert!(out.iter().all(|sample| sample.is_finite()));
        for (n, found) in (0u64..).zip(out).step_by(97) {
            let exact = phasor(phase.wrapping_mul(n * n));
            // The bound allows for three rounded factors and three rounded products.
            assert!((Complex64::new(found.re.into(), found.im.into()) - exact).norm() < 5e-7);
        }
    }
}
