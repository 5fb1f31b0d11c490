//! From samples to power spectra, a block at a time.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::aligned::Aligned;
use super::autocorr::{self, Autocorrelator};
use super::dechirp::{Chirp, Split, WIDTH, dechirp};
use super::fused;
use super::laps::{Laps, Stage};
use super::long::{self, LongTransforms};
use super::strips::LANES;
use crate::plan::{LengthPlan, Plan};
use crate::task::Task;

/// Short spectra are made this many samples at a time.
const MIN_BLOCK: usize = 4 * WIDTH;

/// What all threads share for short spectra: the samples, and rustfft's plans.
pub(super) struct ShortTransforms {
    samples: Split,
    /// For each of the plan's lengths that is not a long one.
    ffts: Vec<Option<Arc<dyn Fft<f32>>>>,
}

impl ShortTransforms {
    pub fn new(task: &Task) -> Self {
        let mut planner = FftPlanner::new();
        let fft =
            |plan: &LengthPlan| (!long::has_spectra(plan)).then(|| planner.plan_fft_inverse(plan.length));
        Self { samples: Split::padded(&task.samples), ffts: task.plan.lengths.iter().map(fft).collect() }
    }
}

/// One thread's buffers.
pub(super) struct Spectra {
    short: Arc<ShortTransforms>,
    long: Box<dyn LongTransforms>,
    length_index: usize,
    chirp: Chirp,
    dechirped: Aligned<Complex32>,
    bins: Aligned<Complex32>,
    scratch: Vec<Complex32>,
    /// For an autocorrelation too short for [`Self::long`].
    autocorrelator: Option<Autocorrelator>,
    /// `power[spectrum][bin]` of the latest block.
    pub power: Aligned<f32>,
}

impl Spectra {
    pub fn new(plan: &Plan, short: Arc<ShortTransforms>, long: Box<dyn LongTransforms>) -> Self {
        let longest = plan.lengths.iter().map(|length| length.length).fold(MIN_BLOCK, usize::max);
        let scratch = short.ffts.iter().flatten().map(|fft| fft.get_outofplace_scratch_len()).max();
        let by_library = plan
            .lengths
            .iter()
            .find(|length| length.autocorr.is_some() && !long::has_autocorrelation(length));
        Self {
            short,
            long,
            length_index: 0,
            chirp: Chirp::default(),
            dechirped: Aligned::new(*fused::LENGTHS.start()),
            bins: Aligned::new(*fused::LENGTHS.start()),
            scratch: vec![Complex32::ZERO; scratch.unwrap_or(0)],
            autocorrelator: by_library.map(Autocorrelator::new),
            power: Aligned::new(longest),
        }
    }

    /// Turns to a pair, and gives the ranges of samples to call [`transform`] with.
    pub fn start(&mut self, plan: &Plan, pair: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = plan.header.sample_count;
        self.length_index = plan.pairs[pair].length_index;
        self.chirp.set(plan.chirp_phase(pair), count);
        let block = plan.length_of(pair).length.max(MIN_BLOCK);
        (0..count).step_by(block).map(move |start| start..count.min(start + block))
    }
}

/// Fills the powers of one block.
#[simd]
pub(super) fn transform<S: Simd>(simd: S, spectra: &mut Spectra, block: Range<usize>, laps: &mut Laps) {
    let padded = block.len().next_multiple_of(WIDTH);
    let power = spectra.power.first(padded);
    let Some(fft) = &spectra.short.ffts[spectra.length_index] else {
        return spectra.long.spectrum(spectra.length_index, &spectra.chirp, block.start, power, laps);
    };
    let (dechirped, bins) = (spectra.dechirped.first(padded), spectra.bins.first(padded));
    dechirp(simd, &spectra.short.samples, &spectra.chirp, block.start, dechirped);
    laps.end(Stage::Dechirp);
    fft.process_outofplace_with_scratch(dechirped, bins, &mut spectra.scratch);
    let bins: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(bins);
    for ([low, high], power) in bins.iter().zip(power.as_chunks_mut().0) {
        let (re, im) = f32x16::load_array_ref(simd, low).deinterleave(f32x16::load_array_ref(simd, high));
        re.mul_add(re, im * im).store_array(power);
    }
    laps.end(Stage::Fft);
}

/// The highest autocorrelation of the spectrum at `bins` in the latest block. If `lags` is not empty,
/// the squared DCT is left there.
#[simd]
pub(super) fn autocorrelate<S: Simd>(
    simd: S,
    spectra: &mut Spectra,
    bins: Range<usize>,
    lags: &mut [f32],
) -> f32 {
    let power = &spectra.power.first(bins.end)[bins];
    match &mut spectra.autocorrelator {
        Some(autocorrelator) => autocorr::peak_power(simd, autocorrelator, power, lags),
        None => spectra.long.autocorrelation(spectra.length_index, power, lags),
    }
}
