//! A subband's plain spectra, neither dechirped nor padded, and narrow *strips* of them that are both.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::gains::Gains;
use super::levels::{self, LevelMeter};
use super::samples::{NOISE_AMPLITUDE, Sample};
use crate::compute::complex::{single, turned};
use crate::error::Error;
use crate::tones::confirm::{Noise, Powers, Rows, Strip};
use crate::tones::grid::Grid;
use crate::tones::watch::Watch;

const BATCH_SAMPLES: usize = 1 << 15;
/// The noise in a bin under a Hann window whose middle term is 1, over that in a plain bin.
const HANN_GAIN: f32 = 1.5;
/// A carrier's sidelobes raise the whole of a plain spectrum by 1% if it has this many times the noise's power, for each bin.
const LOUD_CARRIER: f32 = 0.003;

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
    simd: Level,
    /// `all[polarisation][spectrum]`
    all: Vec<Spectrum>,
    /// One for each polarisation. Without them, a tone shows its true power everywhere.
    gains: Vec<Gains>,
    /// The forward and the inverse transform of each power of two, once it has been needed.
    transforms: Vec<OnceLock<[Arc<dyn Fft<f32>>; 2]>>,
}

/// Its noise is measured when that is first needed.
struct Spectrum {
    bins: Vec<Complex32>,
    plain_noise: OnceLock<PlainNoise>,
    /// The level of the whole under a Hann window. That differs from the plain one if the noise has bursts.
    windowed_noise: OnceLock<f32>,
}

struct PlainNoise {
    levels: Vec<f32>,
    /// The level of the spectrum as a whole.
    typical: f32,
}

impl Spectra {
    /// It works on the current pool's threads.
    pub fn new(grid: &Grid, samples: &[Sample], simd: Level, watch: &Watch) -> Result<Self, Error> {
        let fft = FftPlanner::new().plan_fft_forward(grid.length);
        let make = |scratch: &mut Vec<Complex32>, samples: &[Sample]| {
            let mut bins: Vec<Complex32> = samples.iter().map(|sample| sample.value()).collect();
            fft.process_with_scratch(&mut bins, scratch);
            Spectrum { bins, plain_noise: OnceLock::new(), windowed_noise: OnceLock::new() }
        };
        // Short spectra are too small to be a job each.
        let batches = samples.par_chunks(grid.length.max(BATCH_SAMPLES));
        let make_all = |scratch: &mut Vec<Complex32>, batch: &[Sample]| {
            Vec::from_iter(batch.chunks(grid.length).map(|samples| make(scratch, samples)))
        };
        let scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
        let all = watch.map_stage("spectra", batches, scratch, make_all)?.into_iter().flatten().collect();
        let transforms = (0..usize::BITS).map(|_| OnceLock::new()).collect();
        Ok(Self { grid: *grid, simd, all, gains: Vec::new(), transforms })
    }

    fn plain_noise<'a>(&self, spectrum: &'a Spectrum) -> &'a PlainNoise {
        spectrum.plain_noise.get_or_init(|| {
            let mut meter = LevelMeter::new(&self.grid, self.simd);
            let levels = meter.levels(&spectrum.bins);
            let typical = levels::typical(&levels);
            let is_swamped = meter.mean_power() > (1.0 + LOUD_CARRIER * self.grid.length as f32) * typical;
            PlainNoise {
                levels,
                typical: if is_swamped { self.windowed_noise(spectrum) / HANN_GAIN } else { typical },
            }
        })
    }

    fn windowed_noise(&self, spectrum: &Spectrum) -> f32 {
        *spectrum.windowed_noise.get_or_init(|| self.typical_of(&self.windowed_powers(spectrum)))
    }

    fn typical_of(&self, powers: &[f32]) -> f32 {
        levels::typical(&levels::levels(self.simd, powers, self.grid.level_bins()))
    }

    /// The power of each bin under a Hann window.
    fn windowed_powers(&self, spectrum: &Spectrum) -> Vec<f32> {
        let mut powers = vec![0.0; self.grid.length];
        dispatch!(self.simd, simd => fill_windowed_powers(simd, &spectrum.bins, &mut powers[1..]));
        for bin in [0, self.grid.length - 1] {
            powers[bin] = spectrum.windowed(bin as i64).norm_sqr();
        }
        powers
    }

    pub fn with_gains(self, gains: &[Gains]) -> Self {
        Self { gains: gains.to_vec(), ..self }
    }

    fn get(&self, spectrum: usize, polarisation: usize) -> &Spectrum {
        &self.all[polarisation * self.grid.spectra + spectrum]
    }

    /// One spectrum in each polarisation.
    fn at(&self, spectrum: usize) -> impl Iterator<Item = &Spectrum> {
        self.all.iter().skip(spectrum).step_by(self.grid.spectra)
    }

    fn transforms(&self, length: usize) -> &[Arc<dyn Fft<f32>>; 2] {
        self.transforms[length.ilog2() as usize].get_or_init(|| {
            let mut planner = FftPlanner::new();
            [planner.plan_fft_forward(length), planner.plan_fft_inverse(length)]
        })
    }
}

impl Powers for Spectra {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    /// It turns some of a spectrum's bins back into a few samples, dechirps those, and makes their padded spectrum.
    fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32> {
        let Strip { drift, lowest_bin, points, points_per_bin, noise, is_windowed } = strip;
        let needed = points.div_ceil(points_per_bin) + drift.abs().ceil() as usize;
        let length = (needed + 2 * guard_bins(strip)).next_power_of_two().min(self.grid.length);
        let lead = (length.saturating_sub(needed) / 2) as f64 + (-drift).max(0.0);
        let first_bin = (lowest_bin - lead).floor();
        let chirp = chirp(length, lowest_bin - first_bin, drift);
        let [_, inverse] = self.transforms(length);
        let [forward, _] = self.transforms(length * points_per_bin);

        let mut values = vec![Complex32::ZERO; forward.len()];
        let mut scratch =
            vec![Complex32::ZERO; inverse.get_inplace_scratch_len().max(forward.get_inplace_scratch_len())];
        let mut sums = vec![0.0; points];
        for own in polarisations.map(|polarisation| self.get(spectrum, polarisation)) {
            let (samples, padding) = values.split_at_mut(length);
            for (sample, bin) in samples.iter_mut().zip(first_bin as i64..) {
                *sample = if is_windowed { own.windowed(bin) } else { own.bin(bin) };
            }
            inverse.process_with_scratch(samples, &mut scratch);
            samples.iter_mut().zip(&chirp).for_each(|(sample, chirp)| *sample *= chirp);
            padding.fill(Complex32::ZERO);
            forward.process_with_scratch(&mut values, &mut scratch);

            let powers = values.iter().cycle().map(Complex32::norm_sqr);
            match noise {
                Noise::Local => {
                    let levels = &self.plain_noise(own).levels;
                    let run_bits = (self.grid.length * points_per_bin / levels.len()).ilog2();
                    let numbers = (lowest_bin * points_per_bin as f64).round() as i64..;
                    for ((sum, power), point) in sums.iter_mut().zip(powers).zip(numbers) {
                        *sum += power / levels[(point >> run_bits) as usize & (levels.len() - 1)];
                    }
                }
                Noise::Typical => {
                    let level =
                        if is_windowed { self.windowed_noise(own) } else { self.plain_noise(own).typical };
                    let scale = level.recip();
                    sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power * scale);
                }
            }
        }
        sums
    }

    #[inline]
    fn in_bin(&self, spectrum: usize, bin: i64) -> f32 {
        let sum: f32 =
            self.at(spectrum).map(|own| own.windowed(bin).norm_sqr() / self.windowed_noise(own)).sum();
        sum / self.grid.polarisations as f32
    }

    fn exposure(&self, spectrum: usize, polarisation: usize, bin: f64) -> f64 {
        let Some(gains) = self.gains.get(polarisation) else { return 1.0 };
        let of_spectra = &gains.over_time.of_spectra;
        let over_time = of_spectra[spectrum * of_spectra.len() / self.grid.spectra];
        let noise = self.plain_noise(self.get(spectrum, polarisation)).typical
            / (NOISE_AMPLITUDE.powi(2) * self.grid.length as f32);
        gains.band.response(bin / self.grid.length as f64) * f64::from(over_time / noise)
    }

    fn response(&self, bin: f64) -> f64 {
        self.gains.first().map_or(1.0, |gains| gains.band.response(bin / self.grid.length as f64))
    }

    fn false_sidebands(&self) -> &[f32] {
        let of_each = self.gains.iter().map(|gains| &gains.over_time.false_sidebands[..]);
        of_each.max_by(|a, b| a.first().unwrap_or(&0.0).total_cmp(b.first().unwrap_or(&0.0))).unwrap_or(&[])
    }
}

impl Rows for Spectra {
    fn row(&self, spectrum: usize) -> Vec<f32> {
        let mut row = vec![0.0; self.grid.length];
        for own in self.at(spectrum) {
            let powers = self.windowed_powers(own);
            let noise = own.windowed_noise.get_or_init(|| self.typical_of(&powers));
            let scale = (noise * self.grid.polarisations as f32).recip();
            row.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power * scale);
        }
        row
    }
}

/// A point owes a little to bins far away, so a strip is made from this many more on each side than are wanted.
fn guard_bins(strip: Strip) -> usize {
    match strip.noise {
        // This is what a back end's scores are held to.
        Noise::Local => 128,
        Noise::Typical => 32,
    }
}

/// What takes out a tone that starts at this bin of a spectrum of `length`, and has this drift.
fn chirp(length: usize, bin: f64, drift: f64) -> Vec<Complex32> {
    let count = length as f64;
    let step_change = turned(-drift / (count * count));
    let mut step = turned(-bin / count - 0.5 * drift / (count * count));
    let mut value = Complex64::from(count.recip());
    let next = |_| {
        let own = single(value);
        value *= step;
        step *= step_change;
        own
    };
    (0..length).map(next).collect()
}

/// The windowed power of each bin but the first and the last.
#[simd]
fn fill_windowed_powers<S: Simd>(_simd: S, bins: &[Complex32], powers: &mut [f32]) {
    let neighbours = bins.iter().zip(&bins[2..]);
    for ((power, own), (below, above)) in powers.iter_mut().zip(&bins[1..]).zip(neighbours) {
        *power = (own - (below + above) * 0.5).norm_sqr();
    }
}

impl Spectrum {
    fn bin(&self, bin: i64) -> Complex32 {
        self.bins[self.wrapped(bin)]
    }

    /// A bin under a Hann window.
    fn windowed(&self, bin: i64) -> Complex32 {
        self.bin(bin) - (self.bin(bin - 1) + self.bin(bin + 1)) * 0.5
    }

    /// The spectrum is a circle, and its length is a power of two.
    fn wrapped(&self, bin: i64) -> usize {
        bin as usize & (self.bins.len() - 1)
    }
}
