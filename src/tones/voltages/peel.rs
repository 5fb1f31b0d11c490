//! Changes a subband's samples bin by bin: it [replaces](crate::band::replace) notches with noise, and reshapes the noise.
//!
//! The frames are as long as a spectrum. They are under Hann windows, which add up to 1.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::FftPlanner;

use super::gains::Gains;
use super::levels::LevelMeter;
use super::project::Projector;
use super::samples::Sample;
use super::spares::Spares;
use crate::band::replace::{Frame, Replacer};
use crate::band::steadiness::GROUP;
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::tones::confirm::{Notch, Reshaping, grown};
use crate::tones::grid::Grid;
use crate::tones::watch::Watch;

/// The mean square of a Hann window.
const HANN_POWER: f32 = 0.375;
/// A thread takes at least this many frames at a time, since it first needs its own buffers.
const FEWEST_FRAMES: usize = 4;

/// What is done to each frame.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    /// There are `gains` for each polarisation.
    TakeOut {
        notches: &'a [&'a Notch],
        gains: &'a [Gains],
    },
    Reshape(&'a Reshaping),
}

/// One thread's buffers.
#[derive(Clone)]
struct Peeler<'a> {
    change: Change<'a>,
    seed: u64,
    hann: &'a [f32],
    replacer: Replacer<f32>,
    projector: Projector,
    meter: LevelMeter,
    /// What the projector has added to the frame. It is empty if that was not needed.
    projected: Vec<Complex32>,
    simd: Level,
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
    samples: &mut [Sample],
    change: Change,
    seed: u64,
    spares: &Spares,
    simd: Level,
    watch: &Watch,
) -> Result<(), Error> {
    let length = grid.length;
    let hann: Vec<f32> =
        (0..length).map(|at| libm::sin(PI * at as f64 / length as f64).powi(2) as f32).collect();
    let mut planner = FftPlanner::new();
    let replacer = Replacer::new(planner.plan_fft_forward(length), planner.plan_fft_inverse(length));
    let projector = Projector::new(&mut planner, length);
    let peeler = Peeler {
        change,
        seed,
        hann: &hann,
        replacer,
        projector,
        meter: LevelMeter::new(grid, simd),
        projected: Vec::new(),
        simd,
    };
    let mut spare = spares.borrow(samples.len());
    let original = &mut bytemuck::cast_slice_mut(&mut spare)[..samples.len()];
    original
        .par_chunks_mut(length)
        .zip(samples.par_chunks(length))
        .for_each(|(copy, own)| copy.copy_from_slice(own));
    for parity in 0..2 {
        let jobs = alternate_frames(grid, original, samples, parity);
        watch.map_stage(
            "peel",
            jobs.into_par_iter().with_min_len(FEWEST_FRAMES),
            peeler.clone(),
            Peeler::change_frame,
        )?;
    }
    Ok(())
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

impl Job<'_> {
    /// Makes `values` its samples under the window, and zeros where it has none.
    #[simd]
    fn window<S: Simd>(&self, _simd: S, hann: &[f32], values: &mut Vec<Complex32>) {
        let lead = self.frame.lead;
        values.resize(hann.len(), Complex32::ZERO);
        values[..lead].fill(Complex32::ZERO);
        values[lead + self.original.len()..].fill(Complex32::ZERO);
        for ((value, sample), weight) in values[lead..].iter_mut().zip(self.original).zip(&hann[lead..]) {
            *value = sample.value() * weight;
        }
    }

    /// Turns what has become of its windowed values into the changes to those.
    fn subtract_windowed(&self, hann: &[f32], values: &mut [Complex32]) {
        let lead = self.frame.lead;
        for ((value, sample), weight) in values[lead..].iter_mut().zip(self.original).zip(&hann[lead..]) {
            *value -= sample.value() * weight;
        }
    }

    /// Adds the changes to its frame's values to the peeled samples. `dither` chooses which way each is rounded.
    #[simd]
    fn add<S: Simd>(&mut self, _simd: S, changes: impl Iterator<Item = Complex32>, dither: u32) {
        for (index, (sample, change)) in self.peeled.iter_mut().zip(changes.skip(self.frame.lead)).enumerate()
        {
            *sample = Sample::dithered(sample.value() + change, dither.wrapping_add(index as u32));
        }
    }

    /// The gain at each of the frame's values.
    fn amplitudes(&self, gains: &Gains, length: usize) -> Vec<f32> {
        let mut amplitudes = vec![0.0; length];
        let of_groups =
            &gains.over_time.amplitudes[self.frame.samples.start / GROUP..self.frame.samples.end / GROUP];
        for (group, &amplitude) in amplitudes[self.frame.lead..].chunks_mut(GROUP).zip(of_groups) {
            group.fill(amplitude);
        }
        amplitudes
    }
}

/// Made-up noise for one frame.
struct FrameNoise {
    source: QuickNoise,
    previous: Complex32,
    amplitude: f32,
}

impl FrameNoise {
    /// `level` is the mean power of the frame's bins.
    fn new(seed: u64, job: &Job, level: f32, length: usize) -> Self {
        let share_with_samples = job.original.len() as f32 / length as f32;
        let mut source = QuickNoise::new(seed, (2 * job.index + job.polarisation) as u64);
        Self {
            previous: source.sample(),
            source,
            amplitude: 0.5 * (level / (HANN_POWER * share_with_samples)).sqrt(),
        }
    }

    /// The differences of white bins are noise under a sine window. Its square, too, adds up to 1 over the frames.
    fn next_bin(&mut self) -> Complex32 {
        let next = self.source.sample();
        (next - std::mem::replace(&mut self.previous, next)) * self.amplitude
    }
}

impl Peeler<'_> {
    fn change_frame(&mut self, mut job: Job) {
        if let Change::TakeOut { notches, .. } = self.change
            && notches.iter().all(|notch| bins_in_frame(notch, job.index).next().is_none())
        {
            return;
        }
        let length = self.hann.len();
        let Self { simd, hann, .. } = *self;
        let window = |values: &mut Vec<Complex32>| dispatch!(simd, simd => job.window(simd, hann, values));
        let level = self.meter.rough_typical(self.replacer.load_with(window));
        let mut noise = FrameNoise::new(self.seed, &job, level, length);
        self.projected.clear();
        match self.change {
            Change::TakeOut { notches, gains } => {
                let bins = self.notched_bins(notches, job.index, level);
                let gains = &gains[job.polarisation];
                if !gains.over_time.is_steady() {
                    window(&mut self.projected);
                    let amplitudes = job.amplitudes(gains, length);
                    self.projector.take_out(&mut self.projected, &amplitudes, &bins, level / length as f32);
                    self.replacer.load(self.projected.iter().copied());
                    job.subtract_windowed(hann, &mut self.projected);
                }
                for bin in bins {
                    self.replacer.replace(bin, noise.next_bin());
                }
            }
            Change::Reshape(Reshaping { divisors, fillings }) => {
                for bin in (0..length).filter(|&bin| divisors[bin] != 1.0 || fillings[bin] != 0.0) {
                    let kept = self.replacer.bin(bin) / divisors[bin].sqrt();
                    self.replacer.replace(bin, kept + noise.next_bin() * fillings[bin].sqrt());
                }
            }
        }
        let changes = self.replacer.finish();
        let dither = noise.source.word();
        if self.projected.is_empty() {
            dispatch!(simd, simd => job.add(simd, changes, dither));
        } else {
            let changes = changes.zip(&self.projected).map(|(change, projected)| change + projected);
            dispatch!(simd, simd => job.add(simd, changes, dither));
        }
    }

    /// The bins to replace in the frame that was last loaded, in order. Each notch grows over what is strong beside it.
    fn notched_bins(&self, notches: &[&Notch], frame: usize, level: f32) -> Vec<usize> {
        let length = self.hann.len();
        let wrapped = |bin: i64| bin as usize & (length - 1);
        let ranges = notches.iter().flat_map(|notch| bins_in_frame(notch, frame));
        let grown = ranges
            .flat_map(|bins| grown(bins, length, |bin| self.replacer.bin(wrapped(bin)).norm_sqr() / level));
        let mut bins = Vec::from_iter(grown.map(wrapped));
        bins.sort();
        bins.dedup();
        bins
    }
}

/// A frame that straddles two spectra has the bins of both, moved by half a spectrum.
fn bins_in_frame(notch: &Notch, frame: usize) -> impl Iterator<Item = Range<i64>> {
    let spectra = frame.saturating_sub(1) / 2..(frame / 2 + 1).min(notch.bins.len());
    spectra.flat_map(move |spectrum| {
        let shift = (notch.drifts[spectrum] * (frame as f64 / 2.0 - spectrum as f64 - 0.5)).round() as i64;
        notch.bins[spectrum].iter().map(move |bins| bins.start + shift..bins.end + shift)
    })
}
