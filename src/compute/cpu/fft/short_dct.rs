//! The DCT-II of a power spectrum that is stored whole.
//!
//! With the even bins in order and the odd bins reversed behind them, the DCT is one real FFT and a phase
//! rotation of each output.

use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::dct_summary::DctSummary;
use crate::compute::complex::{phasor, single};
use crate::compute::cpu::maximum::highest;
use crate::compute::cpu::simd::{AlignedBuffer, LANES};

/// One thread's tables and buffers for one length, which is a power of two.
pub(crate) struct ShortDct {
    fft: Arc<dyn RealToComplex<f32>>,
    rotations: Vec<Complex32>,
    reordered: AlignedBuffer<f32>,
    transformed: AlignedBuffer<Complex32>,
    scratch: Vec<Complex32>,
}

impl ShortDct {
    pub fn new(length: usize) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(length);
        let rotation = |lag: u64| phasor(lag << (62 - length.ilog2()));
        let rotations = (0..length as u64 / 2).map(rotation);
        Self {
            rotations: rotations.map(single).collect(),
            reordered: AlignedBuffer::new(length),
            transformed: AlignedBuffer::new(length / 2 + 1),
            scratch: fft.make_scratch_vec(),
            fft,
        }
    }
}

/// Transforms one spectrum. `lags_out` is either empty, or half as long as the spectrum and receives the
/// squared DCT.
#[simd]
pub(crate) fn transform<S: Simd>(
    simd: S,
    dct: &mut ShortDct,
    power: &[f32],
    lags_out: &mut [f32],
) -> DctSummary {
    let half = power.len() / 2;
    let reordered = dct.reordered.prefix(power.len());
    let (evens, odds) = reordered.split_at_mut(half);
    for ((even, odd), bins) in evens.iter_mut().zip(odds.iter_mut().rev()).zip(power.as_chunks().0) {
        [*even, *odd] = *bins;
    }
    let transformed = dct.transformed.prefix(half + 1);
    let outcome = dct.fft.process_with_scratch(reordered, transformed, &mut dct.scratch);
    outcome.expect("the buffers were made for this FFT");
    let lags = &mut reordered[..half];
    for ((lag, value), rotation) in lags.iter_mut().zip(transformed).zip(&dct.rotations) {
        let output = value.re * rotation.re + value.im * rotation.im;
        *lag = output * output;
    }
    lags_out.copy_from_slice(&lags[..lags_out.len()]);
    // Lag 0 holds half of the sum, and would swamp the small terms if it came first.
    let (vectors, rest) = lags[1..].as_chunks::<LANES>();
    let mut sums = f32x16::splat(simd, 0.0);
    for vector in vectors {
        sums += f32x16::load_array_ref(simd, vector);
    }
    let sum = sums.reduce_sum() + rest.iter().sum::<f32>() + lags[0];
    DctSummary { highest: highest(&lags[1..]), sum }
}
