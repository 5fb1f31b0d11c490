//! Makes a pair's short spectra with rustfft, a batch of several spectra at a time.

use std::sync::Arc;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::long_spectra::is_long;
use super::spectrum_sink::SpectrumSink;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH, SplitComplex, dechirp};
use crate::compute::cpu::fft::short_dct::{self, ShortDct};
use crate::compute::cpu::simd::{AlignedBuffer, LANES};
use crate::compute::cpu::{StageTimer, highest, index_of_highest};
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// The fewest samples that are dechirped and transformed together.
const MIN_BATCH: usize = 4 * ROW_LENGTH;

/// The samples and FFT plans that all threads share.
struct Tables {
    samples: SplitComplex,
    /// One entry for each of the plan's lengths, which is `None` for a long one.
    ffts: Vec<Option<Arc<dyn Fft<f32>>>>,
}

/// One thread's buffers for short spectra, and its handle on the shared tables.
pub(super) struct ShortSpectra {
    tables: Arc<Tables>,
    dechirped: AlignedBuffer<Complex32>,
    bins: AlignedBuffer<Complex32>,
    scratch: Vec<Complex32>,
    /// `power[spectrum][bin]` of the latest batch.
    power: AlignedBuffer<f32>,
    /// Present if the autocorrelation search is at a short length.
    dct: Option<ShortDct>,
}

/// Makes one [`ShortSpectra`] for each thread.
pub(super) fn for_threads(task: &Task, threads: usize) -> Vec<ShortSpectra> {
    let mut planner = FftPlanner::new();
    let fft = |plan: &LengthPlan| (!is_long(plan)).then(|| planner.plan_fft_inverse(plan.length));
    let ffts = task.plan.lengths.iter().map(fft).collect();
    let tables = Arc::new(Tables { samples: SplitComplex::padded(&task.samples), ffts });
    let ffts = || tables.ffts.iter().flatten();
    let batch = ffts().map(|fft| fft.len()).fold(MIN_BATCH, usize::max);
    let scratch = ffts().map(|fft| fft.get_outofplace_scratch_len()).max().unwrap_or(0);
    let autocorr = task.plan.lengths.iter().find(|plan| plan.autocorr.is_some() && !is_long(plan));
    let for_thread = |_| ShortSpectra {
        tables: Arc::clone(&tables),
        dechirped: AlignedBuffer::new(batch),
        bins: AlignedBuffer::new(batch),
        scratch: vec![Complex32::ZERO; scratch],
        power: AlignedBuffer::new(batch),
        dct: autocorr.map(|plan| ShortDct::new(plan.length)),
    };
    (0..threads).map(for_thread).collect()
}

/// Makes the spectra of a pair that `sink` wants, and passes them to it. The first must start a batch.
/// `length_index` is an index into the plan's lengths, and that length must not pass [`is_long`].
#[simd]
pub(super) fn make<S: Simd>(
    simd: S,
    short: &mut ShortSpectra,
    length_index: usize,
    chirp: &ChirpTables,
    sink: &mut SpectrumSink,
    timer: &mut StageTimer,
) {
    let fft = short.tables.ffts[length_index].as_ref().expect("the length is short");
    let length = fft.len();
    let count = fft.len() * sink.spectra.end;
    let batch = length.max(MIN_BATCH);
    for start in (sink.spectra.start * length..count).step_by(batch) {
        let used = batch.min(count - start);
        let padded = used.next_multiple_of(ROW_LENGTH);
        let dechirped = short.dechirped.prefix(padded);
        let bins = short.bins.prefix(padded);
        dechirp(simd, &short.tables.samples, chirp, start, dechirped);
        timer.end("dechirp");
        fft.process_outofplace_with_scratch(dechirped, bins, &mut short.scratch);
        square(simd, bins, short.power.prefix(padded));
        timer.end("fft");
        let power = &*short.power.prefix(used);
        let spectra = || (start / length..).zip(power.chunks(length));
        for (spectrum, power) in spectra() {
            let top = highest(&power[1..]);
            if sink.may_be_spike(spectrum, top) && sink.wants_every_spike {
                sink.push_spikes(spectrum, power.iter().copied().enumerate());
            } else if sink.may_be_spike(spectrum, top) {
                sink.push_spike(spectrum, top, 1 + index_of_highest(top, &power[1..]));
            }
        }
        timer.end("spike");
        if let Some(strips) = &mut sink.strips {
            strips.store(start / length, power);
            timer.end("strips");
        }
        if let Some(dct) = &mut short.dct
            && sink.wants_autocorr()
        {
            for (spectrum, power) in spectra() {
                sink.screen_autocorr(spectrum, |lags| short_dct::transform(simd, dct, power, lags));
            }
            timer.end("autocorr");
        }
    }
}

/// Writes the squared magnitude of each bin to `power`.
#[inline(always)]
fn square<S: Simd>(simd: S, bins: &[Complex32], power: &mut [f32]) {
    let bins: &[[[f32; LANES]; 2]] = bytemuck::cast_slice(bins);
    for ([low, high], power) in bins.iter().zip(power.as_chunks_mut().0) {
        let (re, im) = f32x16::load_array_ref(simd, low).deinterleave(f32x16::load_array_ref(simd, high));
        re.mul_add(re, im * im).store_array(power);
    }
}
