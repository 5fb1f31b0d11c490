//! Dechirped power, one spectrum or one bin at a time, computed in double precision.

use std::ops::Range;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use crate::compute::complex::{double, phasor, single};

/// How many samples are processed together. Every FFT length is a multiple of this.
const CHUNK_LENGTH: usize = 8;
/// The recurrence that makes the phasors is restarted from exact values after this many samples, by which
/// time its phase has strayed by 10⁻¹⁰ of a turn.
const RESTART_INTERVAL: usize = 1024 * CHUNK_LENGTH;

/// Neighbouring complex values with their real and imaginary parts stored separately, so that the compiler
/// can vectorise work on them. It never fuses or reorders the operations, so the bits are the same on every
/// machine.
#[derive(Clone, Copy, Default)]
struct ComplexChunk {
    re: [f64; CHUNK_LENGTH],
    im: [f64; CHUNK_LENGTH],
}

impl ComplexChunk {
    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> Complex64) -> Self {
        let mut chunk = Self::default();
        for at in 0..CHUNK_LENGTH {
            let value = value(at);
            chunk.re[at] = value.re;
            chunk.im[at] = value.im;
        }
        chunk
    }

    #[inline(always)]
    fn at(&self, at: usize) -> Complex64 {
        Complex64::new(self.re[at], self.im[at])
    }
}

/// Passes the phasors of `chirp` × n² + `tone` × n to `take`, a chunk at a time, with the chunk's first n.
#[inline(always)]
fn phasors(range: Range<usize>, [chirp, tone]: [u64; 2], mut take: impl FnMut(usize, &ComplexChunk)) {
    let phase = |n: usize| chirp.wrapping_mul(n as u64).wrapping_add(tone).wrapping_mul(n as u64);
    let step_change = phasor(chirp.wrapping_mul((2 * CHUNK_LENGTH * CHUNK_LENGTH) as u64));
    for start in range.clone().step_by(RESTART_INTERVAL) {
        let mut phasors = ComplexChunk::from_fn(|at| phasor(phase(start + at)));
        let mut step = ComplexChunk::from_fn(|at| {
            phasor(phase(start + at + CHUNK_LENGTH).wrapping_sub(phase(start + at)))
        });
        for first in (start..range.end.min(start + RESTART_INTERVAL)).step_by(CHUNK_LENGTH) {
            take(first, &phasors);
            phasors = ComplexChunk::from_fn(|at| phasors.at(at) * step.at(at));
            step = ComplexChunk::from_fn(|at| step.at(at) * step_change);
        }
    }
}

/// Multiplies each sample in `range` by its [phasor](phasors), and passes the products to `take` a chunk at a time.
fn mix(samples: &[Complex32], range: Range<usize>, phases: [u64; 2], mut take: impl FnMut(ComplexChunk)) {
    phasors(range, phases, |first, phasors| {
        let chunk = &samples[first..first + CHUNK_LENGTH];
        take(ComplexChunk::from_fn(|at| double(chunk[at]) * phasors.at(at)));
    });
}

/// The coefficient of a phase that grows by this many turns with each sample, in units of 2⁻⁶⁴ turn.
pub(crate) fn tone_phase(turns: f64) -> u64 {
    (turns.fract() * (1u128 << 64) as f64).round() as i128 as u64
}

/// Subtracts a drifting tone from the samples in `range`. `phases` are as in [`Powers::sums`]. Its amplitude and
/// phase are measured in each piece of this many samples.
pub(crate) fn remove_tone(samples: &mut [Complex32], phases: [u64; 2], range: Range<usize>, piece: usize) {
    let sums = Powers::new(samples).sums(phases, piece, range.clone());
    phasors(range.clone(), phases, |first, phasors| {
        let amplitude = sums[(first - range.start) / piece] / piece as f64;
        for at in 0..CHUNK_LENGTH {
            samples[first + at] -= single(amplitude * phasors.at(at).conj());
        }
    });
}

/// Computes powers from the smoothed samples. In its methods, `chirp` is a
/// [`crate::v8::plan::Plan::chirp_phase`].
pub(crate) struct Powers<'a> {
    samples: &'a [Complex32],
    planner: FftPlannerScalar<f64>,
}

impl<'a> Powers<'a> {
    pub fn new(samples: &'a [Complex32]) -> Self {
        Self { samples, planner: FftPlannerScalar::new() }
    }

    /// The power in every bin of one spectrum.
    pub fn spectrum(&mut self, chirp: u64, length: usize, spectrum: usize) -> Vec<f32> {
        let mut bins = Vec::with_capacity(length);
        mix(self.samples, spectrum * length..(spectrum + 1) * length, [chirp, 0], |chunk| {
            bins.extend((0..CHUNK_LENGTH).map(|at| chunk.at(at)))
        });
        self.planner.plan_fft_inverse(length).process(&mut bins);
        bins.iter().map(|bin| bin.norm_sqr() as f32).collect()
    }

    /// The power in one bin of each of several spectra.
    pub fn over_time(&self, chirp: u64, length: usize, bin: usize, spectra: Range<usize>) -> Vec<f32> {
        let tone = (bin as u64) << (64 - length.ilog2());
        let sums = self.sums([chirp, tone], length, spectra.start * length..spectra.end * length);
        sums.iter().map(|sum| sum.norm_sqr() as f32).collect()
    }

    /// Multiplies sample n by the phasor of `phases[0]` × n² + `phases[1]` × n, and sums each run of `length`.
    pub fn sums(&self, phases: [u64; 2], length: usize, range: Range<usize>) -> Vec<Complex64> {
        let mut all = Vec::with_capacity(range.len() / length);
        let mut sums = ComplexChunk::default();
        let mut terms = 0;
        mix(self.samples, range, phases, |chunk| {
            sums = ComplexChunk::from_fn(|at| sums.at(at) + chunk.at(at));
            terms += CHUNK_LENGTH;
            if terms == length {
                all.push((0..CHUNK_LENGTH).map(|at| sums.at(at)).sum());
                sums = ComplexChunk::default();
                terms = 0;
            }
        });
        all
    }

    /// The squared first half of a spectrum's DCT-II.
    ///
    /// With even bins in order and odd bins reversed behind them, the DCT is one FFT and a phase rotation.
    pub fn autocorrelation(&mut self, power: &[f32]) -> Vec<f32> {
        let length = power.len();
        let reordered = power.iter().step_by(2).chain(power.iter().rev().step_by(2));
        let mut lags: Vec<Complex64> = reordered.map(|&power| f64::from(power).into()).collect();
        self.planner.plan_fft_inverse(length).process(&mut lags);
        let step = phasor(1 << (62 - length.ilog2()));
        let rotations = std::iter::successors(Some(Complex64::ONE), |rotation| Some(rotation * step));
        let dct = lags[..length / 2].iter().zip(rotations).map(|(lag, rotation)| (lag * rotation).re);
        dct.map(|value| (value * value) as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    const CHIRP: u64 = 0x0000_0912_3456_789a;

    fn drifting_tone(bin: f64, length: f64) -> Vec<Complex32> {
        let turns = |n: f64| bin * n / length + CHIRP as f64 / 2f64.powi(64) * n * n;
        (0..8192).map(|n| Complex32::cis(-(TAU * turns(f64::from(n)).fract()) as f32)).collect()
    }

    #[test]
    fn a_conjugated_drifting_tone_lands_in_its_bin_by_both_routes() {
        let samples = drifting_tone(5.0, 2048.0);
        let mut powers = Powers::new(&samples);
        let whole = 2048.0 * 2048.0;
        assert!((powers.spectrum(CHIRP, 2048, 3)[5] / whole - 1.0).abs() < 1e-6);
        let over_time = powers.over_time(CHIRP, 2048, 5, 1..4);
        assert_eq!(over_time.len(), 3);
        assert!(over_time.iter().all(|power| (power / whole - 1.0).abs() < 1e-6));
    }

    #[test]
    fn the_autocorrelation_is_the_squared_cosine_sum() {
        let power: Vec<f32> = (0..16u8).map(|bin| f32::from(bin * 7 % 11)).collect();
        let lags = Powers::new(&[]).autocorrelation(&power);
        assert_eq!(lags.len(), 8);
        for (lag, found) in lags.into_iter().enumerate() {
            let cosine = |bin: usize| (TAU / 32.0 * (bin as f64 + 0.5) * lag as f64).cos();
            let sum: f64 = power.iter().enumerate().map(|(bin, &power)| f64::from(power) * cosine(bin)).sum();
            assert!((f64::from(found) - sum * sum).abs() < 1e-6 * (1.0 + sum * sum));
        }
    }
}
