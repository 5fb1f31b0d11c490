//! Dechirping from three short tables, with no sine per sample and no error that builds up.
//!
//! Write a sample's number as n = row × W + column. Since 2 × row × column is
//! (row + column)² − row² − column², the phase c × n² splits into
//!
//! ```text
//! c(W² − W) × row²   +   c(1 − W) × column²   +   cW × (row + column)²
//! ```

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::{Complex32, Complex64};

use super::aligned::LANES;
use crate::compute::complex::phasor;

pub(crate) const WIDTH: usize = 512;

/// Complex numbers with their parts apart, as SIMD wants them.
#[derive(Default)]
pub(crate) struct Split {
    pub re: Vec<f32>,
    pub im: Vec<f32>,
}

impl Split {
    /// `values`, followed by zeros up to a multiple of [`WIDTH`].
    pub fn padded(values: &[Complex32]) -> Self {
        let (mut re, mut im): (Vec<f32>, Vec<f32>) = values.iter().map(|value| (value.re, value.im)).unzip();
        re.resize(values.len().next_multiple_of(WIDTH), 0.0);
        im.resize(re.len(), 0.0);
        Self { re, im }
    }

    /// Becomes the phasors of `coefficient` × n², for n below `count`.
    fn set_to_chirp(&mut self, coefficient: u64, count: usize) {
        self.re.resize(count, 0.0);
        self.im.resize(count, 0.0);
        let bend = phasor(coefficient.wrapping_mul(2));
        let (mut turn, mut step) = (Complex64::ONE, phasor(coefficient));
        for (re, im) in self.re.iter_mut().zip(&mut self.im) {
            (*re, *im) = (turn.re as f32, turn.im as f32);
            turn *= step;
            step *= bend;
        }
    }

    #[inline(always)]
    fn row(&self, start: usize) -> [&[[f32; LANES]]; 2] {
        [self.re[start..][..WIDTH].as_chunks().0, self.im[start..][..WIDTH].as_chunks().0]
    }
}

#[derive(Default)]
pub(crate) struct Chirp {
    pub rows: Split,
    pub columns: Split,
    pub diagonals: Split,
}

impl Chirp {
    pub fn set(&mut self, phase: u64, sample_count: usize) {
        let (width, rows) = (WIDTH as u64, sample_count.div_ceil(WIDTH));
        self.rows.set_to_chirp(phase.wrapping_mul(width * width - width), rows);
        self.columns.set_to_chirp(phase.wrapping_mul(width - 1).wrapping_neg(), WIDTH);
        self.diagonals.set_to_chirp(phase.wrapping_mul(width), rows + WIDTH);
    }
}

type Lanes<S> = [f32x16<S>; 2];

#[inline(always)]
fn multiply<S: Simd>([a, b]: Lanes<S>, [c, d]: Lanes<S>) -> Lanes<S> {
    [a.mul_sub(c, b * d), a.mul_add(d, b * c)]
}

#[inline(always)]
fn load<S: Simd>(simd: S, [re, im]: [&[[f32; LANES]]; 2], at: usize) -> Lanes<S> {
    [f32x16::load_array_ref(simd, &re[at]), f32x16::load_array_ref(simd, &im[at])]
}

/// Fills `out` with the dechirped samples from `start` on. Both are multiples of [`WIDTH`].
#[simd]
pub(crate) fn dechirp<S: Simd>(simd: S, samples: &Split, chirp: &Chirp, start: usize, out: &mut [Complex32]) {
    let columns = chirp.columns.row(0);
    for (row, out) in (start / WIDTH..).zip(out.as_chunks_mut::<WIDTH>().0) {
        let row_turn = [f32x16::splat(simd, chirp.rows.re[row]), f32x16::splat(simd, chirp.rows.im[row])];
        let (samples, diagonals) = (samples.row(row * WIDTH), chirp.diagonals.row(row));
        let out: &mut [[[f32; LANES]; 2]] = bytemuck::cast_slice_mut(out);
        for (at, [low, high]) in out.iter_mut().enumerate() {
            let turn = multiply(load(simd, columns, at), load(simd, diagonals, at));
            let [re, im] = multiply(multiply(load(simd, samples, at), row_turn), turn);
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
        let (count, phase) = (1 << 20, 0x0000_08cb_cc09_6f51u64.wrapping_neg());
        let samples = Split::padded(&vec![Complex32::ONE; count]);
        let mut chirp = Chirp::default();
        chirp.set(phase, count);
        let mut out = vec![Complex32::new(f32::NAN, f32::NAN); count];
        dispatch!(Level::new(), simd => dechirp(simd, &samples, &chirp, 0, &mut out));
        for (n, found) in (0u64..).zip(out).step_by(97) {
            let exact = phasor(phase.wrapping_mul(n * n));
            // Three rounded factors and three rounded products.
            assert!((Complex64::new(found.re.into(), found.im.into()) - exact).norm() < 5e-7);
        }
    }
}
