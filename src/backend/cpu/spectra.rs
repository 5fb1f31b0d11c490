//! From samples to power spectra, a block at a time.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::aligned::Aligned;
use super::autocorr::{self, Autocorrelator};
use super::cosine::{self, Cosine};
use super::dechirp::{Chirp, Split, WIDTH, dechirp};
use super::fused::{self, Fused, Sweeps, Tiled};
use super::laps::{Laps, Stage};
use super::strips::LANES;
use crate::plan::{LengthPlan, Plan};
use crate::task::Task;

/// Short spectra are made this many samples at a time.
const MIN_BLOCK: usize = 4 * WIDTH;

/// What all threads share: the samples, and the tables of each of the plan's lengths.
pub(super) struct Transforms<S: Simd> {
    split: Split,
    tiled: Tiled<S>,
    methods: Vec<Method<S>>,
}

enum Method<S: Simd> {
    Library(Arc<dyn Fft<f32>>),
    Fused(Fused<S>, Option<Box<Cosine<S>>>),
}

impl<S: Simd> Transforms<S> {
    pub fn new(simd: S, task: &Task) -> Self {
        let mut planner = FftPlanner::new();
        let method = |plan: &LengthPlan| {
            if !fused::LENGTHS.contains(&plan.length) {
                return Method::Library(planner.plan_fft_inverse(plan.length));
            }
            Method::Fused(
                Fused::new(simd, plan.length),
                has_own_cosine(plan).then(|| Box::new(Cosine::new(simd, plan.length))),
            )
        };
        let methods = task.plan.lengths.iter().map(method).collect();
        Self { split: Split::padded(&task.samples), tiled: Tiled::new(simd, &task.samples), methods }
    }
}

fn has_own_cosine(plan: &LengthPlan) -> bool {
    plan.autocorr.is_some() && cosine::LENGTHS.contains(&plan.length)
}

/// One thread's buffers.
pub(super) struct Spectra<S: Simd> {
    transforms: Arc<Transforms<S>>,
    length_index: usize,
    chirp: Chirp,
    dechirped: Aligned<Complex32>,
    bins: Aligned<Complex32>,
    scratch: Vec<Complex32>,
    sweeps: Sweeps<S>,
    autocorrelator: Option<Autocorrelator>,
    /// `power[spectrum][bin]` of the latest block.
    pub power: Aligned<f32>,
}

impl<S: Simd> Spectra<S> {
    pub fn new(simd: S, plan: &Plan, transforms: Arc<Transforms<S>>) -> Self {
        let longest = plan.lengths.iter().map(|length| length.length).fold(MIN_BLOCK, usize::max);
        let scratch = |method: &Method<S>| match method {
            Method::Library(fft) => fft.get_outofplace_scratch_len(),
            Method::Fused(..) => 0,
        };
        let by_library =
            plan.lengths.iter().find(|length| length.autocorr.is_some() && !has_own_cosine(length));
        Self {
            length_index: 0,
            chirp: Chirp::default(),
            dechirped: Aligned::new(*fused::LENGTHS.start()),
            bins: Aligned::new(*fused::LENGTHS.start()),
            scratch: vec![Complex32::ZERO; transforms.methods.iter().map(scratch).max().unwrap_or(0)],
            sweeps: Sweeps::new(simd, longest),
            autocorrelator: by_library.map(Autocorrelator::new),
            power: Aligned::new(longest),
            transforms,
        }
    }

    /// Turns to a pair, and gives the ranges of samples to call [`transform`] with.
    pub fn start(&mut self, plan: &Plan, pair: usize) -> impl Iterator<Item = Range<usize>> + use<S> {
        let count = plan.header.sample_count;
        self.length_index = plan.pairs[pair].length_index;
        self.chirp.set(plan.chirp_phase(pair), count);
        let block = plan.length_of(pair).length.max(MIN_BLOCK);
        (0..count).step_by(block).map(move |start| start..count.min(start + block))
    }
}

/// Fills the powers of one block.
#[simd]
pub(super) fn transform<S: Simd>(simd: S, spectra: &mut Spectra<S>, block: Range<usize>, laps: &mut Laps) {
    let (transforms, padded) = (&*spectra.transforms, block.len().next_multiple_of(WIDTH));
    let power = spectra.power.first(padded);
    match &transforms.methods[spectra.length_index] {
        Method::Fused(fused, _) => {
            fused::columns(simd, fused, &transforms.tiled, &spectra.chirp, block.start, &mut spectra.sweeps);
            laps.end(Stage::Columns);
            fused::rows(simd, fused, &mut spectra.sweeps, power);
            laps.end(Stage::Rows);
        }
        Method::Library(fft) => {
            let (dechirped, bins) = (spectra.dechirped.first(padded), spectra.bins.first(padded));
            dechirp(simd, &transforms.split, &spectra.chirp, block.start, dechirped);
            laps.end(Stage::Dechirp);
            fft.process_outofplace_with_scratch(dechirped, bins, &mut spectra.scratch);
            let bins: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(bins);
            for ([low, high], power) in bins.iter().zip(power.as_chunks_mut().0) {
                let (re, im) =
                    f32x16::load_array_ref(simd, low).deinterleave(f32x16::load_array_ref(simd, high));
                re.mul_add(re, im * im).store_array(power);
            }
            laps.end(Stage::Fft);
        }
    }
}

/// The highest autocorrelation of the spectrum at `bins` in the latest block. If `lags` is not empty,
/// the squared DCT is left there.
#[simd]
pub(super) fn autocorrelate<S: Simd>(
    simd: S,
    spectra: &mut Spectra<S>,
    bins: Range<usize>,
    lags: &mut [f32],
) -> f32 {
    let power = &spectra.power.first(bins.end)[bins];
    match (&spectra.transforms.methods[spectra.length_index], &mut spectra.autocorrelator) {
        (Method::Fused(fused, Some(cosine)), _) => {
            cosine::peak_power(simd, cosine, fused, power, &mut spectra.sweeps, lags)
        }
        (_, Some(autocorrelator)) => autocorr::peak_power(simd, autocorrelator, power, lags),
        (_, None) => unreachable!("a plan has one length with this search"),
    }
}
