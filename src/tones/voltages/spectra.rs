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
use super::samples::{NOISE_AMPLITUDE, Sample, values_of};
use super::spares::{Borrowed, Spares};
use crate::compute::complex::{single, turned};
use crate::error::Error;
use crate::sky::Curve;
use crate::tones::confirm::{Noise, Powers, Rows, Strip};
use crate::tones::follow_up::{SAMPLES_IN_SPECTRUM, Series};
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
    simd: Level,
    fft: Arc<dyn Fft<f32>>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
    pub meter: LevelMeter,
}

impl Transformer {
    pub fn new(grid: &Grid, simd: Level) -> Self {
        let fft = FftPlanner::new().plan_fft_forward(grid.length);
        let scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
        Self {
            simd,
            fft,
            bins: vec![Complex32::ZERO; grid.length],
            scratch,
            meter: LevelMeter::new(grid, simd),
        }
    }

    /// Makes the spectrum of these samples, and gives its levels.
    pub fn levels_of(&mut self, samples: &[Sample]) -> Vec<f32> {
        dispatch!(self.simd, simd => values_of(simd, samples, &mut self.bins));
        self.fft.process_with_scratch(&mut self.bins, &mut self.scratch);
        self.meter.levels(&self.bins)
    }
}

/// Its copies share their bins, and all that has been measured of those.
#[derive(Clone)]
pub(super) struct Spectra {
    grid: Grid,
    simd: Level,
    /// `bins[polarisation][spectrum][bin]`
    bins: Arc<Borrowed>,
    /// `noise[polarisation][spectrum]`
    noise: Arc<[MeasuredNoise]>,
    /// One for each polarisation. Without them, a tone shows its true power everywhere.
    gains: Vec<Gains>,
    /// The forward and the inverse transform of each power of two, once it has been needed.
    transforms: Vec<OnceLock<[Arc<dyn Fft<f32>>; 2]>>,
}

#[derive(Clone, Copy)]
struct Spectrum<'a> {
    bins: &'a [Complex32],
    noise: &'a MeasuredNoise,
}

/// Each is measured when it is first needed.
#[derive(Default)]
struct MeasuredNoise {
    plain: OnceLock<PlainNoise>,
    /// The level of the whole under a Hann window. That differs from the plain one if the noise has bursts.
    windowed: OnceLock<f32>,
}

struct PlainNoise {
    levels: Vec<f32>,
    /// The level of the spectrum as a whole.
    typical: f32,
}

impl Spectra {
    /// It works on the current pool's threads.
    pub fn new(
        grid: &Grid,
        samples: &[Sample],
        spares: &Spares,
        simd: Level,
        watch: &Watch,
    ) -> Result<Self, Error> {
        let fft = FftPlanner::new().plan_fft_forward(grid.length);
        let mut bins = spares.borrow(samples.len());
        // Short spectra are too small to be a job each.
        let batch = grid.length.max(BATCH_SAMPLES);
        let make = |scratch: &mut Vec<Complex32>, (bins, samples): (&mut [Complex32], &[Sample])| {
            dispatch!(simd, simd => values_of(simd, samples, bins));
            fft.process_with_scratch(bins, scratch);
        };
        let scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
        watch.map_stage(
            "spectra",
            bins.par_chunks_mut(batch).zip(samples.par_chunks(batch)),
            scratch,
            make,
        )?;
        Ok(Self::of_bins(grid, bins, simd))
    }

    /// `bins` are `[polarisation][spectrum][bin]`.
    pub fn of_bins(grid: &Grid, bins: Borrowed, simd: Level) -> Self {
        let noise = bins.chunks(grid.length).map(|_| MeasuredNoise::default()).collect();
        let transforms = (0..usize::BITS).map(|_| OnceLock::new()).collect();
        Self { grid: *grid, simd, bins: Arc::new(bins), noise, gains: Vec::new(), transforms }
    }

    fn plain_noise<'a>(&self, spectrum: Spectrum<'a>) -> &'a PlainNoise {
        spectrum.noise.plain.get_or_init(|| {
            let mut meter = LevelMeter::new(&self.grid, self.simd);
            let levels = meter.levels(spectrum.bins);
            let typical = levels::typical(&levels);
            let is_swamped = meter.mean_power() > (1.0 + LOUD_CARRIER * self.grid.length as f32) * typical;
            PlainNoise {
                levels,
                typical: if is_swamped { self.windowed_noise(spectrum) / HANN_GAIN } else { typical },
            }
        })
    }

    fn windowed_noise(&self, spectrum: Spectrum) -> f32 {
        *spectrum.noise.windowed.get_or_init(|| self.typical_of(&self.windowed_powers(spectrum)))
    }

    fn typical_of(&self, powers: &[f32]) -> f32 {
        levels::typical(&levels::levels(self.simd, powers, self.grid.level_bins()))
    }

    /// The power of each bin under a Hann window.
    fn windowed_powers(&self, spectrum: Spectrum) -> Vec<f32> {
        let mut powers = vec![0.0; self.grid.length];
        dispatch!(self.simd, simd => fill_windowed_powers(simd, spectrum.bins, &mut powers[1..]));
        for bin in [0, self.grid.length - 1] {
            powers[bin] = spectrum.windowed(bin as i64).norm_sqr();
        }
        powers
    }

    /// The mean of the noise along a curve, over the typical noise.
    fn rise_along(&self, curve: &Curve, spectra: Range<usize>, polarisation: usize) -> f32 {
        let rise = |spectrum: usize| {
            let own = self.get(spectrum, polarisation);
            let PlainNoise { levels, typical } = self.plain_noise(own);
            levels[own.wrapped(curve.at(spectrum as f64 + 0.5) as i64) / self.grid.level_bins()] / typical
        };
        spectra.clone().map(rise).sum::<f32>() / spectra.len() as f32
    }

    pub fn with_gains(self, gains: &[Gains]) -> Self {
        Self { gains: gains.to_vec(), ..self }
    }

    fn get(&self, spectrum: usize, polarisation: usize) -> Spectrum<'_> {
        let index = polarisation * self.grid.spectra + spectrum;
        Spectrum {
            bins: &self.bins[index * self.grid.length..][..self.grid.length],
            noise: &self.noise[index],
        }
    }

    /// One spectrum in each polarisation.
    fn at(&self, spectrum: usize) -> impl Iterator<Item = Spectrum<'_>> {
        (0..self.grid.polarisations).map(move |polarisation| self.get(spectrum, polarisation))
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

    fn simd(&self) -> Level {
        self.simd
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

    /// It turns some of each spectrum's bins back into a few samples, takes the curve out of those, and adds them in runs.
    fn series(&self, curve: &Curve) -> Option<Series> {
        const GUARD_BINS: usize = 16;
        let spectra = curve.span().start.round() as usize..curve.span().end.round() as usize;
        let mut values = vec![Vec::new(); self.grid.polarisations];
        let rises = Vec::from_iter(
            (0..self.grid.polarisations).map(|own| self.rise_along(curve, spectra.clone(), own)),
        );
        let mut turns = 0.0;
        for spectrum in spectra {
            let [start, middle, end] = [0.0, 0.5, 1.0].map(|time| curve.at(spectrum as f64 + time));
            let drift = end - start;
            let length = (drift.abs() as usize + 2 * GUARD_BINS).next_power_of_two().min(self.grid.length);
            let first_bin = middle.round() - (length / 2) as f64;
            let chirp = chirp(length, start - first_bin, drift);
            let [_, inverse] = self.transforms(length);
            for ((values, own), rise) in values.iter_mut().zip(self.at(spectrum)).zip(&rises) {
                let mut samples: Vec<Complex32> =
                    (first_bin as i64..).take(length).map(|bin| own.bin(bin)).collect();
                inverse.process(&mut samples);
                samples.iter_mut().zip(&chirp).for_each(|(sample, chirp)| *sample *= chirp);
                let level = self.plain_noise(own).typical * rise;
                let factor = single(turned(-turns)) * (SAMPLES_IN_SPECTRUM as f32 / level).sqrt();
                let runs = samples.chunks(length / SAMPLES_IN_SPECTRUM);
                values.extend(runs.map(|run| run.iter().sum::<Complex32>() * factor));
            }
            // Simpson's rule is exact for a parabola.
            turns = (turns + (start + 4.0 * middle + end) / 6.0).fract();
        }
        Some(Series { curve: curve.clone(), values: values.concat(), simd: self.simd })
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
            let noise = own.noise.windowed.get_or_init(|| self.typical_of(&powers));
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

impl Spectrum<'_> {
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
