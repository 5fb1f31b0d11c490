//! Flattens noise whose level changes in only a part of a subband, as under a radar that is narrower than it.
//!
//! One gain for all frequencies cannot mend that. So the samples are cut into very short frames, whose bins are *slices* of the
//! subband, and each slice is divided by the root of its own level.

use std::f32::consts::PI;
use std::sync::Arc;

use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::gains::Gains;
use super::held::HeldSubband;
use super::levels::NEIGHBOUR_SHARE;
use super::samples::{NOISE_AMPLITUDE, Sample};
use crate::band::steadiness::{self, GROUP, Moments};
use crate::compute::statistics::median;
use crate::error::Error;

/// The bins of a frame. Frames overlap by half.
const SLICES: usize = 64;
const HOP: usize = SLICES / 2;
/// A slice's level holds for at least this many frames, and for at most a *run* of this many samples.
const CELL_FRAMES: usize = 2;
const RUN_SAMPLES: usize = 1 << 14;
/// A slice is unsteady if the standard deviation of its level is over this share of it. Less gives no false alarms, and
/// faint tones that drift through it give nearly as much.
const UNSTEADY: f64 = 0.3;
/// Slices are uneven if their powers surely differ by this factor, without this many of the highest and of the lowest.
const UNEVEN: f64 = 1.08;
const ODD_SLICES: usize = SLICES / 8;
/// Both are tested on up to about this many groups of frames.
const TESTED_GROUPS: usize = 1024;
/// The usual level is taken from one cell in this many.
const USUAL_STEP: usize = 16;

type Slices = [f32; SLICES];

/// Makes frames, and turns them back into samples.
#[derive(Clone)]
struct Framer {
    /// A sine. It is applied both ways, and its squares add up to 1.
    window: Slices,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
}

/// What has been done to one run, by this flattening and all that came before.
struct RunGains {
    /// The mean amplitude that a tone had before, and the one that it has now in each slice.
    before: f32,
    after: Slices,
    /// Some of the levels that the noise had at first.
    levels: Vec<Slices>,
}

impl HeldSubband<'_> {
    pub fn has_unsteady_slices(&self) -> bool {
        let framer = Framer::new();
        self.samples.par_chunks(self.grid.samples()).zip(&self.gains).any(|(samples, gains)| {
            let slices = self.watch.time("flatten", || moments_of_slices(&framer, samples));
            let is_unsteady = |slice: &Moments| slice.least_level_variance(1.0) > UNSTEADY * UNSTEADY;
            slices.iter().any(is_unsteady) || (!gains.over_time.is_steady() && are_uneven(&slices))
        })
    }

    pub fn flatten_slices(&mut self) -> Result<(), Error> {
        let framer = Framer::new();
        for (samples, gains) in self.samples.chunks_mut(self.grid.samples()).zip(&mut self.gains) {
            let mut spare = self.spares.borrow(samples.len());
            let original = &mut bytemuck::cast_slice_mut(&mut spare)[..samples.len()];
            original.copy_from_slice(samples);
            let flatten = |framer: &mut Framer, (index, run): (usize, &mut [Sample])| {
                flatten_run(framer, original, index * RUN_SAMPLES, &gains.over_time.amplitudes, run)
            };
            let runs = samples.par_chunks_mut(RUN_SAMPLES).enumerate();
            let runs = self.watch.map_stage("flatten", runs, framer.clone(), flatten)?;
            gains.add_humps(&humps(&runs, gains));
            gains.level = 1.0;
        }
        Ok(())
    }
}

impl Framer {
    fn new() -> Self {
        let mut planner = FftPlanner::new();
        Self {
            window: std::array::from_fn(|at| libm::sinf(PI * (at as f32 + 0.5) / SLICES as f32)),
            forward: planner.plan_fft_forward(SLICES),
            inverse: planner.plan_fft_inverse(SLICES),
        }
    }

    /// The bins of the frames that start at these samples, `[frame][slice]`. Noise has the same power there as in the samples.
    fn frames(&self, samples: &[Sample], starts: impl Iterator<Item = isize>) -> Vec<Complex32> {
        let scale = (NOISE_AMPLITUDE * (HOP as f32).sqrt()).recip();
        let mut bins = Vec::new();
        for start in starts {
            let value = |at: isize| samples.get(at as usize).map_or(Complex32::ZERO, |sample| sample.value());
            bins.extend((start..).zip(self.window).map(|(at, weight)| value(at) * (weight * scale)));
        }
        self.forward.process(&mut bins);
        bins
    }

    /// Fills a run from the frames that cover it, of which the first starts half a frame before it.
    fn join(&self, mut bins: Vec<Complex32>, run: &mut [Sample]) {
        let scale = NOISE_AMPLITUDE * (HOP as f32).sqrt() / SLICES as f32;
        self.inverse.process(&mut bins);
        for (samples, halves) in run.chunks_mut(HOP).zip(bins[HOP..].chunks(SLICES)) {
            for (at, sample) in samples.iter_mut().enumerate() {
                let sum = halves[at] * self.window[HOP + at] + halves[HOP + at] * self.window[at];
                *sample = Sample::nearest(sum * scale);
            }
        }
    }
}

/// The mean power in each slice of some frames.
fn mean_powers(frames: &[Complex32]) -> Slices {
    let mut sums = [0.0; SLICES];
    for frame in frames.chunks(SLICES) {
        sums.iter_mut().zip(frame).for_each(|(sum, bin)| *sum += bin.norm_sqr());
    }
    sums.map(|sum| sum * SLICES as f32 / frames.len() as f32)
}

/// Those of each slice's power, in groups of frames.
fn moments_of_slices(framer: &Framer, samples: &[Sample]) -> [Moments; SLICES] {
    // These frames do not overlap, so that their powers are independent.
    let powers_of = |group: &[Sample]| mean_powers(&framer.frames(group, (0..).step_by(SLICES).take(GROUP)));
    let groups = samples.chunks_exact(GROUP * SLICES);
    let step = groups.len().div_ceil(TESTED_GROUPS).max(1);
    let powers: Vec<Slices> = groups.step_by(step).map(powers_of).collect();
    std::array::from_fn(|slice| Moments::of(&Vec::from_iter(powers.iter().map(|powers| powers[slice]))))
}

/// Short bursts hardly show in groups. But once they have been turned down, the slices that they reach are weaker than the rest.
fn are_uneven(slices: &[Moments; SLICES]) -> bool {
    let mut slices = *slices;
    slices.sort_by(|a, b| a.mean().total_cmp(&b.mean()));
    let [low, high] = [ODD_SLICES, SLICES - 1 - ODD_SLICES].map(|rank| slices[rank]);
    high.mean() > (UNEVEN + 5.0 * high.relative_error()) * low.mean()
}

/// Replaces the `run` that starts at sample `first`. `amplitudes` are what each group of samples has been multiplied by so far.
fn flatten_run(
    framer: &Framer,
    original: &[Sample],
    first: usize,
    amplitudes: &[f32],
    run: &mut [Sample],
) -> RunGains {
    let starts = (first as isize - HOP as isize..).step_by(HOP).take(run.len() / HOP + 1);
    let mut bins = framer.frames(original, starts);
    let weights = weights(&bins[..bins.len() - SLICES]);
    for (frame, bins) in bins.chunks_mut(SLICES).enumerate() {
        let weights = &weights[(frame / CELL_FRAMES).min(weights.len() - 1)];
        bins.iter_mut().zip(weights).for_each(|(bin, weight)| *bin *= weight);
    }
    framer.join(bins, run);

    let mut gains = RunGains { before: 0.0, after: [0.0; SLICES], levels: Vec::new() };
    let of_cells = amplitudes[first / GROUP..].chunks(CELL_FRAMES * HOP / GROUP);
    for (cell, (weights_of_cell, amplitudes)) in weights.iter().zip(of_cells).enumerate() {
        let before = amplitudes.iter().sum::<f32>() / amplitudes.len() as f32;
        let after = weights_of_cell.map(|weight| before * weight);
        gains.before += before / weights.len() as f32;
        gains.after.iter_mut().zip(after).for_each(|(mean, own)| *mean += own / weights.len() as f32);
        if cell.is_multiple_of(USUAL_STEP) && before > 0.0 {
            gains.levels.push(after.map(|amplitude| amplitude.powi(-2)));
        }
    }
    gains
}

/// What each slice of each cell is to be multiplied by. A burst's edge may lie within a slice, so it is turned down in the next one too.
fn weights(frames: &[Complex32]) -> Vec<Slices> {
    let powers: Vec<Slices> = frames.chunks(CELL_FRAMES * SLICES).map(mean_powers).collect();
    let levels_in = |slice: usize| {
        let mut levels = Vec::from_iter(powers.iter().map(|powers| powers[slice]));
        steadiness::smooth(&mut levels, CELL_FRAMES);
        levels
    };
    let levels: Vec<Vec<f32>> = (0..SLICES).map(levels_in).collect();
    let weight = |cell: usize, slice: usize| {
        let [below, own, above] = [SLICES - 1, 0, 1].map(|step| levels[(slice + step) % SLICES][cell]);
        own.max(NEIGHBOUR_SHARE * below.max(above)).sqrt().recip()
    };
    (0..powers.len()).map(|cell| std::array::from_fn(|slice| weight(cell, slice))).collect()
}

/// How many times weaker than `gains` say a tone of a given C/N0 now is, for equal shares of the band.
fn humps(runs: &[RunGains], gains: &Gains) -> Vec<f32> {
    let usual_in = |slice: usize| {
        let levels = Vec::from_iter(runs.iter().flat_map(|run| &run.levels).map(|levels| levels[slice]));
        if levels.is_empty() { gains.noise as f32 } else { steadiness::usual_level(&levels) as f32 }
    };
    let usual: Slices = std::array::from_fn(usual_in);
    let floor = median(&mut usual.clone());
    let before: f32 = runs.iter().map(|run| run.before.powi(2)).sum();
    let after: Slices = std::array::from_fn(|slice| runs.iter().map(|run| run.after[slice].powi(2)).sum());
    let known = &gains.band.humps;
    let count = known.len().max(2 * SLICES);
    let hump_at = |place: usize| {
        let slice = (place * SLICES + count / 2) / count % SLICES;
        // A C/N0 is measured against the slice's own usual noise, but in a hump against the floor.
        let noise = floor.max(usual[slice]).min(usual[slice] * known[place * known.len() / count].max(1.0));
        if before > 0.0 { gains.noise as f32 * before / (noise * after[slice]) } else { 1.0 }
    };
    (0..count).map(hump_at).collect()
}
