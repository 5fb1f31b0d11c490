//! A subband's plain spectra, neither dechirped nor padded, and narrow *strips* of them that are both.

use std::sync::Arc;

use fearless_simd::Level;
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::levels::{self, LevelMeter};
use super::samples::Sample;
use crate::compute::complex::{single, turned};
use crate::error::Error;
use crate::tones::confirm::{Corridor, Noise, Powers};
use crate::tones::grid::Grid;
use crate::tones::watch::Watch;

/// A point owes a little to bins far away, so a strip has this many more points on each side than are wanted.
const GUARD_POINTS: usize = 256;
/// The noise in a bin under a Hann window whose middle term is 1, over that in a plain bin.
const HANN_GAIN: f32 = 1.5;

/// One thread's buffers for making plain spectra.
#[derive(Clone)]
pub(super) struct Transformer {
    fft: Arc<dyn Fft<f32>>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
    pub meter: LevelMeter,
}

impl Transformer {
    pub fn new(grid: &Grid, simd: Level) -> Self {
        let fft = FftPlanner::new().plan_fft_forward(grid.length);
        let scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
        Self { fft, bins: vec![Complex32::ZERO; grid.length], scratch, meter: LevelMeter::new(grid, simd) }
    }

    /// Makes the spectrum of these samples, and gives its levels.
    pub fn levels_of(&mut self, samples: &[Sample]) -> Vec<f32> {
        for (bin, sample) in self.bins.iter_mut().zip(samples) {
            *bin = sample.value();
        }
        self.fft.process_with_scratch(&mut self.bins, &mut self.scratch);
        self.meter.levels(&self.bins)
    }
}

pub(super) struct Spectra {
    grid: Grid,
    /// `all[polarisation][spectrum]`
    all: Vec<Spectrum>,
}

struct Spectrum {
    bins: Vec<Complex32>,
    levels: Vec<f32>,
    /// The level of the spectrum as a whole.
    typical: f32,
}

impl Spectra {
    /// It works on the current pool's threads.
    pub fn new(grid: &Grid, samples: &[Sample], simd: Level, watch: &Watch) -> Result<Self, Error> {
        let make = |transformer: &mut Transformer, samples: &[Sample]| {
            let levels = transformer.levels_of(samples);
            Spectrum { bins: transformer.bins.clone(), typical: levels::typical(&levels), levels }
        };
        let all = watch.map_stage(
            "spectra",
            samples.par_chunks(grid.length),
            Transformer::new(grid, simd),
            make,
        )?;
        Ok(Self { grid: *grid, all })
    }

    /// One spectrum in each polarisation.
    fn at(&self, spectrum: usize) -> impl Iterator<Item = &Spectrum> {
        self.all.iter().skip(spectrum).step_by(self.grid.spectra)
    }
}

impl Powers for Spectra {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn along(&self, corridor: Corridor) -> impl Iterator<Item = Vec<f32>> {
        let mut zoom = Zoom::new(&self.grid, &corridor);
        let Corridor { bins, points_per_bin, first_points, noise, .. } = corridor;
        let point_bits = points_per_bin.ilog2();
        first_points.into_iter().enumerate().map(move |(spectrum, first)| {
            let mut sums = vec![0.0; bins * points_per_bin];
            for own in self.at(spectrum) {
                for ((sum, power), point) in sums.iter_mut().zip(zoom.powers(own, first)).zip(first..) {
                    *sum += power / own.noise(noise, point >> point_bits);
                }
            }
            sums
        })
    }

    #[inline]
    fn in_bin(&self, spectrum: usize, bin: i64, noise: Noise) -> f32 {
        let power = |own: &Spectrum| {
            let under_hann = own.bin(bin) - (own.bin(bin - 1) + own.bin(bin + 1)) * 0.5;
            under_hann.norm_sqr() / own.noise(noise, bin)
        };
        self.at(spectrum).map(power).sum::<f32>() / (HANN_GAIN * self.grid.polarisations as f32)
    }
}

impl Spectrum {
    #[inline]
    fn noise(&self, noise: Noise, bin: i64) -> f32 {
        match noise {
            Noise::Typical => self.typical,
            Noise::Local => {
                let run_bits = self.bins.len().ilog2() - self.levels.len().ilog2();
                self.levels[self.wrapped(bin) >> run_bits]
            }
        }
    }

    fn bin(&self, bin: i64) -> Complex32 {
        self.bins[self.wrapped(bin)]
    }

    /// The spectrum is a circle, and its length is a power of two.
    fn wrapped(&self, bin: i64) -> usize {
        bin as usize & (self.bins.len() - 1)
    }
}

/// Turns a strip of a spectrum's bins back into a few samples, dechirps those, and makes their padded spectrum.
struct Zoom {
    inverse: Arc<dyn Fft<f32>>,
    forward: Arc<dyn Fft<f32>>,
    chirp: Vec<Complex32>,
    points: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// The strip starts this many bins below the first one that is wanted.
    lead: i64,
    points_per_bin: i64,
}

impl Zoom {
    fn new(grid: &Grid, corridor: &Corridor) -> Self {
        let Corridor { drift, bins, points_per_bin, .. } = *corridor;
        let needed = bins + drift.abs().ceil() as usize;
        let guard_bins = GUARD_POINTS / points_per_bin;
        let length = (needed + 2 * guard_bins).next_power_of_two().min(grid.length);
        let mut planner = FftPlanner::new();
        let inverse = planner.plan_fft_inverse(length);
        let forward = planner.plan_fft_forward(points_per_bin * length);
        let scratch_length = inverse.get_inplace_scratch_len().max(forward.get_inplace_scratch_len());
        let chirp =
            |at: usize| single(turned(-0.5 * drift * (at as f64 / length as f64).powi(2)) / length as f64);
        let spare_bins = length.saturating_sub(needed);
        let falling_bins = (-drift).max(0.0).ceil() as i64;
        Self {
            inverse,
            forward,
            chirp: (0..length).map(chirp).collect(),
            points: vec![Complex32::ZERO; points_per_bin * length],
            scratch: vec![Complex32::ZERO; scratch_length],
            lead: (spare_bins / 2) as i64 + falling_bins,
            points_per_bin: points_per_bin as i64,
        }
    }

    /// The powers from point `first` of the whole padded spectrum on.
    fn powers(&mut self, spectrum: &Spectrum, first: i64) -> impl Iterator<Item = f32> {
        let first_bin = first.div_euclid(self.points_per_bin) - self.lead;
        let (samples, padding) = self.points.split_at_mut(self.chirp.len());
        for (sample, bin) in samples.iter_mut().zip(first_bin..) {
            *sample = spectrum.bin(bin);
        }
        self.inverse.process_with_scratch(samples, &mut self.scratch);
        for (sample, chirp) in samples.iter_mut().zip(&self.chirp) {
            *sample *= chirp;
        }
        padding.fill(Complex32::ZERO);
        self.forward.process_with_scratch(&mut self.points, &mut self.scratch);
        let skipped = (first - first_bin * self.points_per_bin) as usize;
        let points = &self.points;
        (skipped..).map(|at| points[at & (points.len() - 1)].norm_sqr())
    }
}
