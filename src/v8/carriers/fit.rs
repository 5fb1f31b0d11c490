//! Measures a carrier's frequency, drift and power, starting from its line in the spectrogram.

use num_complex::{Complex32, Complex64};

use crate::band::carriers::ridges::Line;
use crate::band::carriers::spectrogram::Spectrogram;
use crate::compute::complex::turned;
use crate::compute::statistics::median;
use crate::v8::detect::power::{Powers, tone_phase};

/// The samples are dechirped along the line, and summed down to this many in a frame.
const SUMS_PER_FRAME: usize = 32;
/// How many steps are tried each way, in frequency and in drift.
const STEPS: i32 = 3;
/// A tone is steady if its median power over time is at least this share of its mean. Pulses are not.
const STEADY: f64 = 0.3;

/// A tone, and the spectrum in which it is strongest.
pub(super) struct FittedCarrier {
    /// Its frequency at the first sample.
    pub turns_per_sample: f64,
    /// The change of that with each sample.
    pub drift: f64,
    pub length: usize,
    pub spectrum: usize,
    /// In units of the noise in one bin.
    pub power: f32,
}

/// A correction to the line, in turns per sum, and in that per sum. Time counts from the middle of the sums.
#[derive(Clone, Copy, Default)]
struct Correction {
    frequency: f64,
    drift: f64,
}

/// The piece of the sums in which a tone is strongest, and the correction that makes it so.
#[derive(Default)]
struct StrongestPiece {
    power: f64,
    correction: Correction,
    length: usize,
    index: usize,
}

/// `None` if the line holds no steady tone.
pub(super) fn tone(
    line: &Line,
    samples: &[Complex32],
    spectrogram: &Spectrogram,
    longest_fft: usize,
) -> Option<FittedCarrier> {
    let frame_length = spectrogram.frame_length;
    let hop = frame_length / 2;
    let run = frame_length / SUMS_PER_FRAME;
    let drift = line.bins_per_frame / (frame_length * hop) as f64;
    let turns_per_sample = line.bin_at(0.0) / frame_length as f64;
    let first = fullest_spectrum(line, hop, longest_fft, samples.len()) * longest_fft;
    let phases = [tone_phase(drift / 2.0), tone_phase(turns_per_sample)];
    let sums = Powers::new(samples).sums(phases, run, first..first + longest_fft);
    let middle_frame = (first + longest_fft / 2) / hop;
    let noise = run as f64 * spectrogram.noise_per_sample(middle_frame, line.bin_at(middle_frame as f64));

    // Each length is fitted from the last one's answer. A tone that wanders is strongest at a shorter one.
    let mut correction = Correction::default();
    let mut best = StrongestPiece::default();
    let lengths = std::iter::successors(Some(SUMS_PER_FRAME / 4), |length| Some(2 * length));
    for length in lengths.take_while(|&length| length <= sums.len()) {
        correction = [1.0, 0.25].into_iter().fold(correction, |from, step| from.refined(&sums, length, step));
        for (index, power) in correction.powers(&sums, length).into_iter().enumerate() {
            if power / noise > best.power {
                best = StrongestPiece { power: power / noise, correction, length, index };
            }
        }
    }
    let StrongestPiece { power, correction, length, index } = best;
    let is_on = |sum: usize| line.frames.binary_search(&((first + sum * run + hop / 2) / hop)).is_ok();
    let extra_drift = correction.drift / (run * run) as f64;
    (length > 0 && is_steady(&correction, &sums, noise, is_on)).then(|| FittedCarrier {
        turns_per_sample: turns_per_sample + correction.frequency / run as f64
            - extra_drift * (first + longest_fft / 2) as f64,
        drift: drift + extra_drift,
        length: length * run,
        spectrum: first / (length * run) + index,
        power: power as f32,
    })
}

/// The spectrum of the longest FFT that holds most of the line's energy.
fn fullest_spectrum(line: &Line, hop: usize, longest_fft: usize, sample_count: usize) -> usize {
    let mut energies = vec![0.0; sample_count / longest_fft];
    for run in line.runs.iter().filter(|run| line.frames.binary_search(&run.frame).is_ok()) {
        energies[(run.frame * hop / longest_fft).min(sample_count / longest_fft - 1)] += run.energy;
    }
    (0..energies.len()).max_by(|&a, &b| energies[a].total_cmp(&energies[b])).unwrap_or(0)
}

/// Judges the tone in the shortest pieces in which it stands out of the noise, while `is_on` holds for a sum.
fn is_steady(correction: &Correction, sums: &[Complex64], noise: f64, is_on: impl Fn(usize) -> bool) -> bool {
    for length in (0..=SUMS_PER_FRAME.ilog2()).map(|bits| 1 << bits) {
        let all = correction.powers(sums, length).into_iter().enumerate();
        let mut powers: Vec<f64> =
            all.filter(|(index, _)| is_on(index * length + length / 2)).map(|(_, power)| power).collect();
        let mean = powers.iter().sum::<f64>() / powers.len() as f64;
        if mean >= 4.0 * noise {
            return median(&mut powers) >= STEADY * mean;
        }
    }
    true
}

impl Correction {
    /// The neighbouring correction that gives most power in pieces of `length` sums. `step` scales the grid.
    fn refined(self, sums: &[Complex64], length: usize, step: f64) -> Self {
        let frequency_step = step / 3.0 / length as f64;
        // Within one piece a drift only bends the phase, which costs far less than it does to miss a piece's bin.
        let drift_step =
            frequency_step * 2.0 / sums.len() as f64 * if length == sums.len() { 2.0 } else { 1.0 };
        let steps = || (-STEPS..=STEPS).map(f64::from);
        let grid = steps().flat_map(|across| {
            steps().map(move |along| Self {
                frequency: self.frequency + across * frequency_step,
                drift: self.drift + along * drift_step,
            })
        });
        let scored = grid.map(|other| (other.powers(sums, length).iter().sum::<f64>(), other));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(self, |best| best.1)
    }

    /// The power in each piece of `length` sums, scaled so that noise gives that of one sum.
    fn powers(&self, sums: &[Complex64], length: usize) -> Vec<f64> {
        let start = 0.5 - sums.len() as f64 / 2.0;
        let mut phasor = Complex64::ONE;
        let mut step = turned(self.frequency + self.drift * (start + 0.5));
        let step_change = turned(self.drift);
        let mut turn = |sum: &Complex64| {
            let turned = sum * phasor;
            phasor *= step;
            step *= step_change;
            turned
        };
        sums.chunks(length)
            .map(|piece| piece.iter().map(&mut turn).sum::<Complex64>().norm_sqr() / length as f64)
            .collect()
    }
}
