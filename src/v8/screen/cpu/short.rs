//! Short spectra, made by rustfft a block at a time.

use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::autocorr::{self, Autocorrelator};
use super::harvest::Harvest;
use super::laps::{Laps, Stage};
use super::long::is_long;
use super::strips::LANES;
use crate::compute::cpu::aligned::Aligned;
use crate::compute::cpu::dechirp::{Chirp, Split, WIDTH, dechirp};
use crate::v8::detect::highest;
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// The fewest samples in a block.
const MIN_BLOCK: usize = 4 * WIDTH;

struct Tables {
    samples: Split,
    /// For each of the plan's lengths that is not a long one.
    ffts: Vec<Option<Arc<dyn Fft<f32>>>>,
}

/// One thread's share.
pub(super) struct ShortTransforms {
    tables: Arc<Tables>,
    dechirped: Aligned<Complex32>,
    bins: Aligned<Complex32>,
    scratch: Vec<Complex32>,
    /// `power[spectrum][bin]` of the latest block.
    power: Aligned<f32>,
    autocorrelator: Option<Autocorrelator>,
}

/// One for each thread.
pub(super) fn transforms(task: &Task, threads: usize) -> Vec<ShortTransforms> {
    let mut planner = FftPlanner::new();
    let fft = |plan: &LengthPlan| (!is_long(plan)).then(|| planner.plan_fft_inverse(plan.length));
    let ffts = task.plan.lengths.iter().map(fft).collect();
    let tables = Arc::new(Tables { samples: Split::padded(&task.samples), ffts });
    let ffts = || tables.ffts.iter().flatten();
    let block = ffts().map(|fft| fft.len()).fold(MIN_BLOCK, usize::max);
    let scratch = ffts().map(|fft| fft.get_outofplace_scratch_len()).max().unwrap_or(0);
    let autocorr = task.plan.lengths.iter().find(|plan| plan.autocorr.is_some() && !is_long(plan));
    let share = |_| ShortTransforms {
        tables: Arc::clone(&tables),
        dechirped: Aligned::new(block),
        bins: Aligned::new(block),
        scratch: vec![Complex32::ZERO; scratch],
        power: Aligned::new(block),
        autocorrelator: autocorr.map(Autocorrelator::new),
    };
    (0..threads).map(share).collect()
}

/// Makes all spectra of a pair. `length` is an index into the plan's lengths, of one that is not long.
#[simd]
pub(super) fn make<S: Simd>(
    simd: S,
    short: &mut ShortTransforms,
    length: usize,
    chirp: &Chirp,
    harvest: &mut Harvest,
    laps: &mut Laps,
) {
    let fft = short.tables.ffts[length].as_ref().expect("the length is short");
    let (length, count) = (fft.len(), fft.len() * harvest.means.len());
    let block = length.max(MIN_BLOCK);
    for start in (0..count).step_by(block) {
        let used = block.min(count - start);
        let padded = used.next_multiple_of(WIDTH);
        let (dechirped, bins) = (short.dechirped.first(padded), short.bins.first(padded));
        dechirp(simd, &short.tables.samples, chirp, start, dechirped);
        laps.end(Stage::Dechirp);
        fft.process_outofplace_with_scratch(dechirped, bins, &mut short.scratch);
        square(simd, bins, short.power.first(padded));
        laps.end(Stage::Fft);
        let power = &*short.power.first(used);
        let spectra = || (start / length..).zip(power.chunks(length));
        for (spectrum, power) in spectra() {
            let top = highest(&power[1..]);
            if harvest.is_spike(spectrum, top) {
                harvest.push_spike(spectrum, top, 1 + place_of(top, &power[1..]));
            }
        }
        laps.end(Stage::Spike);
        if let Some(strips) = &mut harvest.strips {
            strips.store(start / length, power);
            laps.end(Stage::Strips);
        }
        if let Some(autocorrelator) = short.autocorrelator.as_mut().filter(|_| harvest.autocorrelates()) {
            for (spectrum, power) in spectra() {
                harvest
                    .autocorrelate(spectrum, |lags| autocorr::peak_power(simd, autocorrelator, power, lags));
            }
            laps.end(Stage::Autocorr);
        }
    }
}

#[inline(always)]
fn square<S: Simd>(simd: S, bins: &[Complex32], power: &mut [f32]) {
    let bins: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(bins);
    for ([low, high], power) in bins.iter().zip(power.as_chunks_mut().0) {
        let (re, im) = f32x16::load_array_ref(simd, low).deinterleave(f32x16::load_array_ref(simd, high));
        re.mul_add(re, im * im).store_array(power);
    }
}

/// The first place of a value that is there. Whole runs are passed over by their maxima, which vectorise.
#[inline(always)]
fn place_of(top: f32, power: &[f32]) -> usize {
    const RUN: usize = 256;
    let mut start = 0;
    while start + RUN < power.len() && highest(&power[start..start + RUN]) < top {
        start += RUN;
    }
    start + power[start..].iter().position(|&value| value == top).unwrap_or(0)
}
