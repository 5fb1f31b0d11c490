//! Takes notches out of a subband's samples, by [replacing](crate::band::replace) their bins with noise.
//!
//! The frames are as long as a spectrum. They are under Hann windows, which add up to 1.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;
use rustfft::FftPlanner;

use super::levels::{LevelMeter, typical};
use super::samples::Sample;
use crate::band::replace::{Frame, Replacer};
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::tones::confirm::{Notch, grown};
use crate::tones::grid::Grid;
use crate::tones::watch::Watch;

/// The mean square of a Hann window.
const HANN_POWER: f32 = 0.375;

/// One thread's buffers.
#[derive(Clone)]
struct Peeler<'a> {
    notches: &'a [Notch],
    hann: &'a [f32],
    seed: u64,
    replacer: Replacer<f32>,
    meter: LevelMeter,
}

/// One frame of one polarisation.
struct Job<'a> {
    polarisation: usize,
    index: usize,
    frame: Frame,
    /// Its samples as they were, and where the change is added.
    original: &'a [Sample],
    peeled: &'a mut [Sample],
}

/// `seed` chooses the noise. It works on the current pool's threads.
pub(super) fn peel(
    grid: &Grid,
    samples: &[Sample],
    notches: &[Notch],
    seed: u64,
    simd: Level,
    watch: &Watch,
) -> Result<Vec<Sample>, Error> {
    let length = grid.length;
    let hann: Vec<f32> =
        (0..length).map(|at| libm::sin(PI * at as f64 / length as f64).powi(2) as f32).collect();
    let mut planner = FftPlanner::new();
    let replacer = Replacer::new(planner.plan_fft_forward(length), planner.plan_fft_inverse(length));
    let peeler = Peeler { notches, hann: &hann, seed, replacer, meter: LevelMeter::new(grid, simd) };
    let mut peeled = samples.to_vec();
    for parity in 0..2 {
        let jobs = alternate_frames(grid, samples, &mut peeled, parity);
        watch.map_stage("peel", jobs.into_par_iter(), peeler.clone(), Peeler::peel_frame)?;
    }
    Ok(peeled)
}

/// Every other frame, from frame `first` on. They follow each other without overlap, so they can be done at once.
fn alternate_frames<'a>(
    grid: &Grid,
    samples: &'a [Sample],
    peeled: &'a mut [Sample],
    first: usize,
) -> Vec<Job<'a>> {
    let count = grid.samples();
    let mut jobs = Vec::new();
    for (polarisation, (original, mut rest)) in
        samples.chunks(count).zip(peeled.chunks_mut(count)).enumerate()
    {
        for index in (first..Frame::count(grid.length, count)).step_by(2) {
            let frame = Frame::new(index, grid.length, count);
            let peeled = rest.split_off_mut(..frame.samples.len()).expect("the frames cover the samples");
            jobs.push(Job { polarisation, index, original: &original[frame.samples.clone()], frame, peeled });
        }
    }
    jobs
}

impl Peeler<'_> {
    fn peel_frame(&mut self, job: Job) {
        let values = job.original.iter().map(|sample| sample.value());
        let bins = self.replacer.load(job.frame.windowed(values, self.hann));
        let level = typical(&self.meter.levels(bins));
        let share_with_samples = job.original.len() as f32 / self.hann.len() as f32;
        let amplitude = 0.5 * (level / (HANN_POWER * share_with_samples)).sqrt();

        // The differences of white bins are noise under a sine window. Its square, too, adds up to 1 over the frames.
        let mut noise = QuickNoise::new(self.seed, (2 * job.index + job.polarisation) as u64);
        let mut previous = noise.sample();
        for bin in self.notched_bins(job.index, level) {
            let next = noise.sample();
            self.replacer.replace(bin, (next - previous) * amplitude);
            previous = next;
        }
        for (sample, change) in job.peeled.iter_mut().zip(self.replacer.finish().skip(job.frame.lead)) {
            *sample = Sample::nearest(sample.value() + change);
        }
    }

    /// The bins to replace in the frame that was last measured, in order. Each notch grows over what is strong beside it.
    fn notched_bins(&self, frame: usize, level: f32) -> Vec<usize> {
        let length = self.hann.len();
        let wrapped = |bin: i64| bin as usize & (length - 1);
        let mut is_notched = vec![false; length];
        for bins in self.notches.iter().flat_map(|notch| bins_in_frame(notch, frame)) {
            for bin in grown(bins, length, |bin| self.meter.powers[wrapped(bin)] / level) {
                is_notched[wrapped(bin)] = true;
            }
        }
        (0..length).filter(|&bin| is_notched[bin]).collect()
    }
}

/// A frame that straddles two spectra has the bins of both, moved by half a spectrum.
fn bins_in_frame(notch: &Notch, frame: usize) -> impl Iterator<Item = Range<i64>> {
    let spectra = frame.saturating_sub(1) / 2..(frame / 2 + 1).min(notch.bins.len());
    spectra.flat_map(move |spectrum| {
        let shift = (notch.drift * (frame as f64 / 2.0 - spectrum as f64 - 0.5)).round() as i64;
        notch.bins[spectrum].iter().map(move |bins| bins.start + shift..bins.end + shift)
    })
}
