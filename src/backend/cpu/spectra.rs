//! From samples to power spectra, a block at a time.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::aligned::Aligned;
use super::dechirp::{Chirp, Split, WIDTH, dechirp};
use super::laps::{Laps, Stage};
use super::strips::LANES;
use crate::plan::Plan;
use crate::task::Task;

/// Short spectra are made this many samples at a time.
const MIN_BLOCK: usize = 2 * WIDTH;

/// The samples, and an FFT for each of the plan's lengths.
pub(super) struct Transforms {
    samples: Split,
    ffts: Vec<Arc<dyn Fft<f32>>>,
}

impl Transforms {
    pub fn new(task: &Task) -> Self {
        let mut planner = FftPlanner::new();
        let ffts = task.plan.lengths.iter().map(|length| planner.plan_fft_inverse(length.length)).collect();
        Self { samples: Split::padded(&task.samples), ffts }
    }
}

pub(super) struct Spectra<'a> {
    transforms: &'a Transforms,
    length_index: usize,
    chirp: Chirp,
    dechirped: Aligned<Complex32>,
    bins: Aligned<Complex32>,
    scratch: Vec<Complex32>,
    power: Aligned<f32>,
}

impl<'a> Spectra<'a> {
    pub fn new(transforms: &'a Transforms) -> Self {
        let ffts = || transforms.ffts.iter();
        let block = ffts().map(|fft| fft.len()).fold(MIN_BLOCK, usize::max);
        let scratch = ffts().map(|fft| fft.get_outofplace_scratch_len()).max().unwrap_or(0);
        Self {
            transforms,
            length_index: 0,
            chirp: Chirp::default(),
            dechirped: Aligned::new(block),
            bins: Aligned::new(block),
            scratch: vec![Complex32::ZERO; scratch],
            power: Aligned::new(block),
        }
    }

    /// Turns to a pair, and gives the ranges of samples to call [`power`] with.
    pub fn start(&mut self, plan: &Plan, pair: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = plan.header.sample_count;
        self.length_index = plan.pairs[pair].length_index;
        self.chirp.set(plan.chirp_phase(pair), count);
        let block = plan.length_of(pair).length.max(MIN_BLOCK);
        (0..count).step_by(block).map(move |start| start..count.min(start + block))
    }
}

/// `power[spectrum][bin]` for one block.
#[simd]
pub(super) fn power<'a, S: Simd>(
    simd: S,
    spectra: &'a mut Spectra,
    block: Range<usize>,
    laps: &mut Laps,
) -> &'a [f32] {
    let padded = block.len().next_multiple_of(WIDTH);
    let (dechirped, bins) = (spectra.dechirped.first(padded), spectra.bins.first(padded));
    dechirp(simd, &spectra.transforms.samples, &spectra.chirp, block.start, dechirped);
    laps.end(Stage::Dechirp);
    let fft = &spectra.transforms.ffts[spectra.length_index];
    fft.process_outofplace_with_scratch(dechirped, bins, &mut spectra.scratch);
    laps.end(Stage::Fft);
    let power = spectra.power.first(padded);
    let bins: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(bins);
    for ([low, high], power) in bins.iter().zip(power.as_chunks_mut().0) {
        let (re, im) = f32x16::load_array_ref(simd, low).deinterleave(f32x16::load_array_ref(simd, high));
        re.mul_add(re, im * im).store_array(power);
    }
    &power[..block.len()]
}
