//! A spectrogram whose frames overlap by half, and which can be changed and turned back into samples.
//!
//! Frame f is centred on sample f × half a frame. The squares of overlapping windows add up to 1, so the same window
//! serves both ways.

use std::collections::BTreeMap;
use std::f32::consts::{LN_2, SQRT_2};
use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlannerScalar};

use super::ridges::Run;
use crate::compute::noise::QuickNoise;

/// The noise is measured in up to this many parts of the band, each from the median of this many bins.
const PARTS: usize = 16;
const MEDIAN_BINS: usize = 256;
/// A run needs a bin of this many times the noise, which noise gives once in 160,000 bins.
const RUN_POWER: f32 = 12.0;
/// A run goes on while the next few bins have a mean of this many times the noise.
const EDGE_POWER: f32 = 3.0;
const EDGE_BINS: i64 = 4;
const SEED: u64 = 1967;

pub(super) struct Spectrogram {
    pub frame_length: usize,
    window: Vec<f32>,
    to_bins: Arc<dyn Fft<f32>>,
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
        let window = (0..frame_length).map(|at| weight(at) as f32).collect();
        // Samples are stored conjugated, so rustfft's inverse is our forward transform.
        let to_bins = FftPlannerScalar::new().plan_fft_inverse(frame_length);
        let mut new = Self { frame_length, window, to_bins, noise: Vec::new(), powers: Vec::new() };
        for frame in 0..=samples.len().div_ceil(frame_length / 2) {
            let mut powers: Vec<f32> = new.bins(samples, frame).iter().map(Complex32::norm_sqr).collect();
            new.noise
                .push(powers.chunks_mut((frame_length / PARTS).max(MEDIAN_BINS)).map(normalise).collect());
            new.powers.push(powers);
        }
        new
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
        let (length, mut runs) = (self.frame_length as i64, Vec::new());
        for (frame, powers) in self.powers.iter().enumerate() {
            let power = |bin: i64| powers[(bin & (length - 1)) as usize];
            let goes_on = |from: i64, step: i64| {
                (0..EDGE_BINS).map(|at| power(from + at * step)).sum::<f32>() > EDGE_BINS as f32 * EDGE_POWER
            };
            // The band is a circle, so the scan starts where no run is.
            let start = (0..length).find(|&bin| !goes_on(bin, 1) && !goes_on(bin, -1)).unwrap_or(0);
            let (mut free, mut bin) = (start, start);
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
        runs.for_each(|run| by_frame.entry(run.frame).or_default().push(run.bins.clone()));
        let (length, mut noise) = (self.frame_length, QuickNoise::new(SEED, self.frame_length as u64));
        let to_samples = FftPlannerScalar::new().plan_fft_forward(length);
        let original = if by_frame.is_empty() { Vec::new() } else { samples.to_vec() };
        for (frame, runs) in by_frame {
            let (bins, mut change) = (self.bins(&original, frame), vec![Complex32::ZERO; length]);
            for bin in runs.into_iter().flatten() {
                // The frames hold twice as many values as there are samples, so half of this noise cancels out.
                let amplitude = SQRT_2 * self.noise[frame][self.part(bin)].sqrt();
                let at = bin as usize & (length - 1);
                change[at] = noise.sample() * amplitude - bins[at];
            }
            to_samples.process(&mut change);
            let (span, skipped) = self.span(frame, samples.len());
            for (sample, (change, weight)) in
                samples[span].iter_mut().zip(change.iter().zip(&self.window).skip(skipped))
            {
                *sample += change * (weight / length as f32);
            }
        }
    }

    fn bins(&self, samples: &[Complex32], frame: usize) -> Vec<Complex32> {
        let ((span, skipped), mut bins) =
            (self.span(frame, samples.len()), vec![Complex32::ZERO; self.frame_length]);
        for ((bin, weight), sample) in bins.iter_mut().zip(&self.window).skip(skipped).zip(&samples[span]) {
            *bin = sample * weight;
        }
        self.to_bins.process(&mut bins);
        bins
    }

    /// The samples in a frame, and how much of the frame lies before the first sample.
    fn span(&self, frame: usize, sample_count: usize) -> (Range<usize>, usize) {
        let half = self.frame_length / 2;
        (
            frame.saturating_sub(1) * half..((frame + 1) * half).min(sample_count),
            if frame == 0 { half } else { 0 },
        )
    }

    fn part(&self, bin: i64) -> usize {
        (bin as usize & (self.frame_length - 1)) * self.noise[0].len() / self.frame_length
    }
}

/// Divides powers by the mean of the noise among them, and gives that mean.
fn normalise(powers: &mut [f32]) -> f32 {
    let mut some: Vec<f32> = powers.iter().step_by(powers.len() / MEDIAN_BINS).copied().collect();
    let noise = *some.select_nth_unstable_by(MEDIAN_BINS / 2, f32::total_cmp).1 / LN_2;
    let scale = if noise.is_normal() { noise.recip() } else { 0.0 };
    powers.iter_mut().for_each(|power| *power *= scale);
    noise
}
