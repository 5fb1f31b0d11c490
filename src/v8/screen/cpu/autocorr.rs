//! The autocorrelation search at short lengths: a DCT-II by way of a real FFT, as in
//! [`crate::v8::detect::power::Powers::autocorrelation`].

use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use super::strips::LANES;
use crate::compute::complex::phasor;
use crate::compute::cpu::aligned::Aligned;
use crate::v8::detect::highest;
use crate::v8::plan::LengthPlan;

pub(super) struct Autocorrelator {
    fft: Arc<dyn RealToComplex<f32>>,
    rotations: Vec<Complex32>,
    reordered: Aligned<f32>,
    transformed: Aligned<Complex32>,
    scratch: Vec<Complex32>,
}

impl Autocorrelator {
    pub fn new(plan: &LengthPlan) -> Self {
        let length = plan.length;
        let fft = RealFftPlanner::new().plan_fft_forward(length);
        let rotation = |lag: u64| phasor(lag << (62 - length.ilog2()));
        let rotations = (0..length as u64 / 2).map(rotation);
        Self {
            rotations: rotations.map(|turn| Complex32::new(turn.re as f32, turn.im as f32)).collect(),
            reordered: Aligned::new(length),
            transformed: Aligned::new(length / 2 + 1),
            scratch: fft.make_scratch_vec(),
            fft,
        }
    }
}

/// The highest `peak_power` of one spectrum. If `kept` is not empty, the squared DCT is left there.
#[simd]
pub(super) fn peak_power<S: Simd>(
    simd: S,
    autocorrelator: &mut Autocorrelator,
    power: &[f32],
    kept: &mut [f32],
) -> f32 {
    let half = power.len() / 2;
    let reordered = autocorrelator.reordered.first(power.len());
    let (evens, odds) = reordered.split_at_mut(half);
    for ((even, odd), bins) in evens.iter_mut().zip(odds.iter_mut().rev()).zip(power.as_chunks().0) {
        [*even, *odd] = *bins;
    }
    let transformed = autocorrelator.transformed.first(half + 1);
    let outcome =
        autocorrelator.fft.process_with_scratch(reordered, transformed, &mut autocorrelator.scratch);
    outcome.expect("the buffers were made for this FFT");
    let lags = &mut reordered[..half];
    for ((lag, value), rotation) in lags.iter_mut().zip(transformed).zip(&autocorrelator.rotations) {
        let dct = value.re * rotation.re + value.im * rotation.im;
        *lag = dct * dct;
    }
    kept.copy_from_slice(&lags[..kept.len()]);
    // Lag 0 holds half of the sum, and would swamp the small terms if it came first.
    let (rows, rest) = lags[1..].as_chunks::<LANES>();
    let mut sums = f32x16::splat(simd, 0.0);
    for row in rows {
        sums += f32x16::load_array_ref(simd, row);
    }
    let sum = sums.reduce_sum() + rest.iter().sum::<f32>() + lags[0];
    highest(&lags[1..]) * power.len() as f32 / sum
}
