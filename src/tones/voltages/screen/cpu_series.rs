//! Follows up leads on the CPU, as far as their first step. The threads share the samples of the series, and then the leads.

use std::f32::consts::PI;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::short_track::{ShortTrack, TAPS, series_scale};
use crate::compute::complex::root_of_unity;
use crate::error::Error;
use crate::tones::follow_up::{SAMPLES_IN_SPECTRUM, Series};
use crate::tones::grid::{Grid, SHORT_DRIFT_BINS};
use crate::tones::leads::LeadRules;
use crate::tones::stack::map::Lead;
use crate::tones::voltages::memory::leads_at_once;
use crate::tones::voltages::samples::{Sample, values_of};
use crate::tones::watch::Watch;

/// A frequency is taken to one of this many fractions of a bin, and a phase to one of this many fractions of a turn.
const FRACTIONS: usize = 32;
const PHASES: usize = 256;
/// A thread makes this many samples of the series at a time, and then joins this many leads. Those share their cache lines.
const BATCH: usize = 16;

pub(super) struct CpuSeries {
    grid: Grid,
    simd: Level,
    /// It makes the longest short spectra that the grid's drift allows.
    fft: Arc<dyn Fft<f32>>,
    /// `weights[fraction][tap][real or imaginary]`
    weights: [[f32; 2 * TAPS]; FRACTIONS],
    phasors: [Complex32; PHASES],
    /// `values[polarisation][sample][lead]`
    values: Vec<Complex32>,
}

/// One thread's short spectrum.
#[derive(Clone)]
struct Buffers {
    /// The spectrum is a circle, so its first bins are repeated after its last.
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl CpuSeries {
    pub fn new(grid: Grid, simd: Level) -> Self {
        let shortening =
            ((grid.max_drift_bins() / SHORT_DRIFT_BINS).sqrt().ceil() as usize).next_power_of_two();
        let length = (grid.length / shortening.max(SAMPLES_IN_SPECTRUM)).max(2 * TAPS);
        let weight = |fraction: usize, tap: usize| {
            let beyond = (fraction as f32 + 0.5) / FRACTIONS as f32;
            libm::sinf(PI * beyond) / (PI * (beyond + (TAPS / 2 - 1) as f32 - tap as f32))
        };
        Self {
            grid,
            simd,
            fft: FftPlanner::new().plan_fft_forward(length),
            weights: std::array::from_fn(|fraction| std::array::from_fn(|part| weight(fraction, part / 2))),
            phasors: std::array::from_fn(|phase| root_of_unity(phase, PHASES).conj()),
            values: Vec::new(),
        }
    }

    /// The series of those leads that pass the first step. It works on the current pool's threads.
    pub fn follow_up(
        &mut self,
        samples: &[Sample],
        levels: &[f64],
        leads: &[Lead],
        rules: &LeadRules,
        watch: &Watch,
    ) -> Result<Vec<Series>, Error> {
        let scales: Vec<f32> = levels.iter().map(|&level| series_scale(&self.grid, level)).collect();
        let mut passed = Vec::new();
        for leads in leads.chunks(leads_at_once(&self.grid)) {
            self.fill_values(samples, leads, watch)?;
            let join = |(): &mut (), (batch, own): (usize, &[Lead])| {
                let mut all = self.series_of(own, batch * BATCH, leads.len(), &scales);
                all.retain(|series| rules.passes_first_step(series));
                all
            };
            passed.extend(watch.map_stage("join", leads.par_chunks(BATCH).enumerate(), (), join)?.concat());
        }
        Ok(passed)
    }

    fn fill_values(&mut self, samples: &[Sample], leads: &[Lead], watch: &Watch) -> Result<(), Error> {
        let tracks: Vec<ShortTrack> = leads.iter().map(|lead| ShortTrack::of(lead, &self.grid)).collect();
        let length = self.fft.len();
        let run = self.grid.length / SAMPLES_IN_SPECTRUM;
        let mut values = std::mem::take(&mut self.values);
        values.clear();
        values.resize(samples.len() / run * leads.len(), Complex32::ZERO);
        let fill = |buffers: &mut Buffers, (batch, values): (usize, &mut [Complex32])| {
            for (sums, start) in values.chunks_mut(leads.len()).zip((batch * BATCH * run..).step_by(run)) {
                for first in (start..start + run).step_by(length) {
                    dispatch!(self.simd, simd => values_of(simd, &samples[first..][..length], &mut buffers.bins));
                    self.fft.process_with_scratch(&mut buffers.bins[..length], &mut buffers.scratch);
                    buffers.bins.copy_within(..TAPS, length);
                    let middle = (first % self.grid.samples() + length / 2) as u64;
                    dispatch!(self.simd, simd => add_values(simd, self, &buffers.bins, middle, &tracks, sums));
                }
            }
        };
        let buffers = Buffers {
            bins: vec![Complex32::ZERO; length + TAPS],
            scratch: vec![Complex32::ZERO; self.fft.get_inplace_scratch_len()],
        };
        watch.map_stage("series", values.par_chunks_mut(BATCH * leads.len()).enumerate(), buffers, fill)?;
        self.values = values;
        Ok(())
    }

    /// The series of some leads, which are those from `first` on among `all`. Each polarisation has its own scale.
    fn series_of(&self, leads: &[Lead], first: usize, all: usize, scales: &[f32]) -> Vec<Series> {
        let blank = |lead: &Lead| Series {
            curve: lead.curve(&self.grid),
            values: vec![Complex32::ZERO; self.values.len() / all],
            simd: self.simd,
        };
        let mut series: Vec<Series> = leads.iter().map(blank).collect();
        for (sample, values) in self.values.chunks(all).enumerate() {
            let scale = scales[sample / (self.grid.spectra * SAMPLES_IN_SPECTRUM)];
            for (own, &value) in series.iter_mut().zip(&values[first..]) {
                own.values[sample] = value * scale;
            }
        }
        series
    }
}

/// Adds each track's value in one short spectrum to its sum. `middle` is the subband's sample in the middle of that spectrum.
#[simd]
fn add_values<S: Simd>(
    simd: S,
    maker: &CpuSeries,
    bins: &[Complex32],
    middle: u64,
    tracks: &[ShortTrack],
    sums: &mut [Complex32],
) {
    let length = bins.len() - TAPS;
    let shift = u64::BITS - (length * FRACTIONS).ilog2();
    let parts: &[f32] = bytemuck::cast_slice(bins);
    for (track, sum) in tracks.iter().zip(sums) {
        let fractions = (track.frequency_at(middle) >> shift) as usize;
        let bin = fractions / FRACTIONS;
        let lowest = bin.wrapping_sub(TAPS / 2 - 1) & (length - 1);
        let weights = f32x16::load_array_ref(simd, &maker.weights[fractions % FRACTIONS]);
        let (low, high) = (f32x16::from_slice(simd, &parts[2 * lowest..][..2 * TAPS]) * weights).split();
        let (low, high) = (low + high).split();
        let pairs = low + high;
        // Counted from the spectrum's middle, every other bin has the opposite sign.
        let phase = track.phase_at(middle).wrapping_add((bin as u64) << 63) >> (u64::BITS - PHASES.ilog2());
        *sum += Complex32::new(pairs[0] + pairs[2], pairs[1] + pairs[3]) * maker.phasors[phase as usize];
    }
}
