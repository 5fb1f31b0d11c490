//! A subband's plain spectra, neither dechirped nor padded, and narrow *strips* of them that are both.

use std::sync::Arc;

use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::grid::Grid;
use super::levels::{self, levels};
use super::samples::Sample;
use super::watch::Watch;
use crate::compute::complex::{single, turned};
use crate::error::Error;

/// One thread's buffers for transforms of a spectrum's length.
#[derive(Clone)]
pub(super) struct Transformer {
    fft: Arc<dyn Fft<f32>>,
    level_bins: usize,
    pub bins: Vec<Complex32>,
    pub powers: Vec<f32>,
    scratch: Vec<Complex32>,
}

impl Transformer {
    fn new(grid: &Grid) -> Self {
        let fft = FftPlanner::new().plan_fft_forward(grid.length);
        let [bins, scratch] =
            [grid.length, fft.get_inplace_scratch_len()].map(|length| vec![Complex32::ZERO; length]);
        Self { fft, level_bins: grid.level_bins(), bins, powers: vec![0.0; grid.length], scratch }
    }

    /// Transforms `bins` in place.
    pub fn transform(&mut self) {
        self.fft.process_with_scratch(&mut self.bins, &mut self.scratch);
    }

    /// Sets `powers` from `bins`, and gives their levels.
    pub fn levels(&mut self) -> Vec<f32> {
        self.powers.iter_mut().zip(&self.bins).for_each(|(power, bin)| *power = bin.norm_sqr());
        levels(&self.powers, self.level_bins)
    }

    /// Makes the spectrum of these samples. Gives its levels, and the mean power of all its bins.
    pub fn levels_and_mean(&mut self, samples: &[Sample]) -> (Vec<f32>, f32) {
        self.bins.iter_mut().zip(samples).for_each(|(bin, sample)| *bin = sample.value());
        self.transform();
        (self.levels(), levels::mean(&self.powers, |power| power).max(levels::LOWEST))
    }
}

/// Runs `work` on each item, as a stage of that name, on all threads.
pub(super) fn each_spectrum<Item, T: Send>(
    grid: &Grid,
    items: impl ParallelIterator<Item = Item>,
    stage: &'static str,
    watch: &Watch,
    work: impl Fn(&mut Transformer, Item) -> T + Sync,
) -> Result<Vec<T>, Error> {
    let checked =
        |transformer: &mut _, item| watch.check().map(|()| watch.time(stage, || work(transformer, item)));
    items.map_with(Transformer::new(grid), checked).collect()
}

/// `[polarisation][spectrum]`
pub(super) struct Spectra {
    pub grid: Grid,
    all: Vec<Spectrum>,
}

pub(super) struct Spectrum {
    bins: Vec<Complex32>,
    levels: Vec<f32>,
    /// The level of the spectrum as a whole.
    pub typical: f32,
}

impl Spectra {
    pub fn new(grid: &Grid, samples: &[Sample], watch: &Watch) -> Result<Self, Error> {
        let all = each_spectrum(
            grid,
            samples.par_chunks(grid.length),
            "spectra",
            watch,
            |transformer, samples| {
                let (levels, _) = transformer.levels_and_mean(samples);
                Spectrum { bins: transformer.bins.clone(), typical: levels::typical(&levels), levels }
            },
        )?;
        Ok(Self { grid: *grid, all })
    }

    /// One spectrum in each polarisation.
    pub fn at(&self, spectrum: usize) -> impl Iterator<Item = &Spectrum> {
        self.all.iter().skip(spectrum).step_by(self.grid.spectra)
    }

    /// A bin's power under a Hann window, which keeps a carrier to a few bins. `level` gives a spectrum's noise there.
    pub fn windowed_power(&self, spectrum: usize, bin: i64, level: fn(&Spectrum, i64) -> f32) -> f32 {
        let power = |own: &Spectrum| {
            (own.bin(bin) - (own.bin(bin - 1) + own.bin(bin + 1)) * 0.5).norm_sqr() / level(own, bin)
        };
        self.at(spectrum).map(power).sum::<f32>() / (1.5 * self.grid.polarisations as f32)
    }
}

impl Spectrum {
    /// The level of the run that holds a bin.
    pub fn level(&self, bin: i64) -> f32 {
        self.levels
            [(bin as usize & (self.bins.len() - 1)) >> (self.bins.len().ilog2() - self.levels.len().ilog2())]
    }

    /// The spectrum is a circle, so any bin will do.
    fn bin(&self, bin: i64) -> Complex32 {
        self.bins[bin as usize & (self.bins.len() - 1)]
    }
}

/// Turns a strip of a spectrum's bins back into a few samples, dechirps those, and makes their padded spectrum.
pub(super) struct Zoom {
    inverse: Arc<dyn Fft<f32>>,
    forward: Arc<dyn Fft<f32>>,
    chirp: Vec<Complex32>,
    points: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// The strip starts this many bins below the first one that is wanted.
    lead: i64,
    padding: usize,
}

impl Zoom {
    /// It gives `padding` points for each of `bins` bins, with a drift of `slope` bins in a spectrum taken out. A
    /// point owes a little to bins far away, so the strip has `guard` more on each side.
    pub fn new(grid: &Grid, bins: usize, slope: f64, [guard, padding]: [usize; 2]) -> Self {
        let needed = bins + slope.abs().ceil() as usize;
        let length = (needed + 2 * guard).next_power_of_two().min(grid.length);
        let mut planner = FftPlanner::new();
        let (inverse, forward) =
            (planner.plan_fft_inverse(length), planner.plan_fft_forward(padding * length));
        let chirp =
            |at: usize| single(turned(-0.5 * slope * (at as f64 / length as f64).powi(2)) / length as f64);
        let scratch =
            vec![Complex32::ZERO; inverse.get_inplace_scratch_len().max(forward.get_inplace_scratch_len())];
        let lead = (length.saturating_sub(needed) / 2) as i64 + (-slope).max(0.0).ceil() as i64;
        let (chirp, points) = ((0..length).map(chirp).collect(), vec![Complex32::ZERO; padding * length]);
        Self { inverse, forward, chirp, points, scratch, lead, padding }
    }

    /// The powers from point `first` of the whole padded spectrum on. A tone's point is its frequency at the
    /// spectrum's start.
    pub fn powers(&mut self, spectrum: &Spectrum, first: i64) -> impl Iterator<Item = f32> {
        let first_bin = first.div_euclid(self.padding as i64) - self.lead;
        let (samples, padding) = self.points.split_at_mut(self.chirp.len());
        samples.iter_mut().zip(first_bin..).for_each(|(sample, bin)| *sample = spectrum.bin(bin));
        self.inverse.process_with_scratch(samples, &mut self.scratch);
        samples.iter_mut().zip(&self.chirp).for_each(|(sample, chirp)| *sample *= chirp);
        padding.fill(Complex32::ZERO);
        self.forward.process_with_scratch(&mut self.points, &mut self.scratch);
        let (skipped, points) = ((first - first_bin * self.padding as i64) as usize, &self.points);
        (skipped..).map(|at| points[at & (points.len() - 1)].norm_sqr())
    }
}
