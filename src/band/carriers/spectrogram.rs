//! A spectrogram whose frames overlap by half, and which can be changed and turned back into samples.
//!
//! The squares of overlapping windows add up to 1, so the same window serves both ways.

use std::collections::BTreeMap;
use std::f32::consts::{LN_2, SQRT_2};
use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

use num_complex::Complex32;
use rustfft::FftPlannerScalar;

use super::ridges::Run;
use crate::band::replace::{Frame, Replacer};
use crate::compute::noise::QuickNoise;
use crate::compute::statistics::median;

/// The noise is measured in up to this many parts of the band, each from the median of this many bins.
const PARTS: usize = 16;
const MEDIAN_BINS: usize = 256;
/// A run needs a bin of this many times the noise, which noise gives once in 160,000 bins.
const RUN_POWER: f32 = 12.0;
/// A run goes on while the next few bins have a mean of this many times the noise.
const EDGE_POWER: f32 = 3.0;
const EDGE_BINS: i64 = 4;
const SEED: u64 = 1967;

pub(crate) struct Spectrogram {
    pub frame_length: usize,
    window: Vec<f32>,
    replacer: Replacer<f32>,
    /// `noise[frame][part of the band]`: the mean power of a bin.
    noise: Vec<Vec<f32>>,
    /// `powers[frame][bin]`, in units of the noise.
    powers: Vec<Vec<f32>>,
}

impl Spectrogram {
    pub fn new(samples: &[Complex32], frame_length: usize) -> Self {
        // This is the Vorbis window, whose sidelobes fall by 18 dB in each octave.
        let weight = |at: usize| {
            libm::sin(FRAC_PI_2 * libm::sin(PI * (at as f64 + 0.5) / frame_length as f64).powi(2))
        };
        let window: Vec<f32> = (0..frame_length).map(|at| weight(at) as f32).collect();
        // Samples are stored conjugated, so rustfft's inverse is our forward transform.
        let mut planner = FftPlannerScalar::new();
        let mut replacer =
            Replacer::new(planner.plan_fft_inverse(frame_length), planner.plan_fft_forward(frame_length));
        let part_bins = (frame_length / PARTS).max(MEDIAN_BINS);
        let mut noise = Vec::new();
        let mut powers = Vec::new();
        for index in 0..Frame::count(frame_length, samples.len()) {
            let frame = Frame::new(index, frame_length, samples.len());
            let bins = replacer.load(frame.windowed(samples[frame.samples.clone()].iter().copied(), &window));
            let mut own: Vec<f32> = bins.iter().map(Complex32::norm_sqr).collect();
            noise.push(own.chunks_mut(part_bins).map(normalise).collect());
            powers.push(own);
        }
        Self { frame_length, window, replacer, noise, powers }
    }

    /// The mean power of the noise in a sample, near one bin of one frame.
    pub fn noise_per_sample(&self, frame: usize, bin: f64) -> f64 {
        // The first and last frames are partly empty.
        let frame = frame.clamp(1, self.noise.len() - 3);
        let near = &self.noise[frame.saturating_sub(4).max(1)..(frame + 5).min(self.noise.len() - 2)];
        let sum: f64 = near.iter().map(|parts| f64::from(parts[self.part(bin as i64)])).sum();
        sum / near.len() as f64 / (self.frame_length / 2) as f64
    }

    /// All runs of strong bins, in order of time. A run is a *peak* if a bin of it reaches `peak_power`.
    pub fn runs(&self, peak_power: f32) -> Vec<Run> {
        let length = self.frame_length as i64;
        let mut runs = Vec::new();
        for (frame, powers) in self.powers.iter().enumerate() {
            let power = |bin: i64| powers[(bin & (length - 1)) as usize];
            let goes_on = |from: i64, step: i64| {
                (0..EDGE_BINS).map(|at| power(from + at * step)).sum::<f32>() > EDGE_BINS as f32 * EDGE_POWER
            };
            // The band is a circle, so the scan starts where no run is.
            let start = (0..length).find(|&bin| !goes_on(bin, 1) && !goes_on(bin, -1)).unwrap_or(0);
            let mut free = start;
            let mut bin = start;
            while bin < start + length {
                if power(bin) >= RUN_POWER {
                    let first = (free..bin).rev().take_while(|&bin| goes_on(bin, -1)).last().unwrap_or(bin);
                    free = (bin + 1..start + length).find(|&bin| !goes_on(bin, 1)).unwrap_or(start + length);
                    runs.push(Run::new(frame, first..free, power, peak_power));
                    bin = free - 1;
                }
                bin += 1;
            }
        }
        runs
    }

    /// Replaces these runs' bins by noise, in the samples that this spectrogram was made from.
    pub fn replace_by_noise<'a>(&self, runs: impl Iterator<Item = &'a Run>, samples: &mut [Complex32]) {
        let mut by_frame: BTreeMap<usize, Vec<Range<i64>>> = BTreeMap::new();
        for run in runs {
            by_frame.entry(run.frame).or_default().push(run.bins.clone());
        }
        if by_frame.is_empty() {
            return;
        }
        let original = samples.to_vec();
        let mut noise = QuickNoise::new(SEED, self.frame_length as u64);
        let mut replacer = self.replacer.clone();
        for (index, runs) in by_frame {
            let frame = Frame::new(index, self.frame_length, samples.len());
            replacer.load(frame.windowed(original[frame.samples.clone()].iter().copied(), &self.window));
            for bin in runs.into_iter().flatten() {
                // The frames hold twice as many values as there are samples, so half of this noise cancels out.
                let amplitude = SQRT_2 * self.noise[index][self.part(bin)].sqrt();
                replacer.replace(bin as usize & (self.frame_length - 1), noise.sample() * amplitude);
            }
            let changes = replacer.finish().zip(&self.window).skip(frame.lead);
            for (sample, (change, weight)) in samples[frame.samples].iter_mut().zip(changes) {
                *sample += change * weight;
            }
        }
    }

    fn part(&self, bin: i64) -> usize {
        (bin as usize & (self.frame_length - 1)) * self.noise[0].len() / self.frame_length
    }
}

/// Divides powers by the mean of the noise among them, and gives that mean.
fn normalise(powers: &mut [f32]) -> f32 {
    let mut some: Vec<f32> = powers.iter().step_by(powers.len() / MEDIAN_BINS).copied().collect();
    let noise = median(&mut some) / LN_2;
    let scale = if noise.is_normal() { noise.recip() } else { 0.0 };
    powers.iter_mut().for_each(|power| *power *= scale);
    noise
}
