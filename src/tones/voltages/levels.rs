//! Measures the noise in a spectrum, run by run, in a way that a carrier hardly moves.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use crate::compute::statistics::median;
use crate::tones::grid::Grid;

/// A power counts for at most this many times the level.
pub(super) const CAP: f32 = 5.0;
/// The mean of noise that is so capped: 1 − e⁻⁵.
pub(super) const CAPPED_MEAN: f32 = 0.993_262;
/// The mean of noise, over the power whose bits are the mean of its powers' bits.
pub(super) const OVER_GEOMETRIC: f32 = 1.78;
/// A run's level is at least this share of its neighbours'. Otherwise the edge of something broad would stand out.
pub(super) const NEIGHBOUR_SHARE: f32 = 0.8;
/// No level is lower, so that a spectrum of zeros has cells of zero.
pub(super) const LOWEST: f32 = 1.0;

/// One thread's means of measuring spectra.
#[derive(Clone)]
pub(super) struct LevelMeter {
    simd: Level,
    run_bins: usize,
    /// The powers of the spectrum that it measured last.
    powers: Vec<f32>,
}

impl LevelMeter {
    pub fn new(grid: &Grid, simd: Level) -> Self {
        Self { simd, run_bins: grid.level_bins(), powers: Vec::new() }
    }

    /// The mean power of the noise in each run of a spectrum's bins.
    pub fn levels(&mut self, bins: &[Complex32]) -> Vec<f32> {
        self.powers.resize(bins.len(), 0.0);
        dispatch!(self.simd, simd => fill_powers(simd, bins, &mut self.powers));
        levels(self.simd, &self.powers, self.run_bins)
    }

    /// The [`typical`] noise of a spectrum, from only some of its runs if it has many.
    pub fn rough_typical(&mut self, bins: &[Complex32]) -> f32 {
        const MOST_RUNS: usize = 32;
        let runs = bins.chunks(self.run_bins);
        let step = runs.len().div_ceil(MOST_RUNS);
        self.powers.resize(bins.len() / step, 0.0);
        for (bins, powers) in runs.step_by(step).zip(self.powers.chunks_mut(self.run_bins)) {
            dispatch!(self.simd, simd => fill_powers(simd, bins, powers));
        }
        typical(&levels(self.simd, &self.powers, self.run_bins))
    }

    /// The mean power of all bins of the last spectrum.
    pub fn mean_power(&self) -> f32 {
        mean(&self.powers, |power| power).max(LOWEST)
    }
}

#[simd]
fn fill_powers<S: Simd>(_simd: S, bins: &[Complex32], powers: &mut [f32]) {
    for (power, bin) in powers.iter_mut().zip(bins) {
        *power = bin.norm_sqr();
    }
}

/// The mean power of the noise in each run of these powers.
pub(super) fn levels(simd: Level, powers: &[f32], run_bins: usize) -> Vec<f32> {
    let own: Vec<f32> =
        powers.chunks(run_bins).map(|run| dispatch!(simd, simd => level(simd, run))).collect();
    let count = own.len();
    let with_neighbours = |run: usize| {
        let above = own[(run + 1) % count];
        let below = own[(run + count - 1) % count];
        own[run].max(NEIGHBOUR_SHARE * above.max(below))
    };
    (0..count).map(with_neighbours).collect()
}

/// The noise of the spectrum as a whole, which not even a strong carrier's sidelobes move.
pub(super) fn typical(levels: &[f32]) -> f32 {
    median(&mut levels.to_vec())
}

/// The geometric mean is a rough start, and each capped mean shrinks its error thirty times.
#[simd]
fn level<S: Simd>(_simd: S, powers: &[f32]) -> f32 {
    let mut level =
        f32::from_bits(mean(powers, |power| power.to_bits() as i32 as f32) as u32) * OVER_GEOMETRIC;
    for _ in 0..2 {
        level = mean(powers, |power| if power < CAP * level { power } else { CAP * level }) / CAPPED_MEAN;
    }
    level.max(LOWEST)
}

#[inline(always)]
fn mean(powers: &[f32], value: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; 32];
    for powers in powers.as_chunks::<32>().0 {
        sums.iter_mut().zip(powers).for_each(|(sum, &power)| *sum += value(power));
    }
    sums.iter().sum::<f32>() / powers.len() as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    #[test]
    fn scaled_noise_has_a_mean_of_one_and_a_carrier_hardly_moves_a_level() {
        let mut powers: Vec<f32> = noise(1).take(1 << 20).map(|bin| 1e6 * bin.norm_sqr() as f32).collect();
        let plain = levels(Level::new(), &powers, 512);
        let scaled = powers.iter().enumerate().map(|(bin, power)| f64::from(power / plain[bin / 512]));
        assert!((scaled.sum::<f64>() / powers.len() as f64 - 1.0).abs() < 3e-4);
        powers[700..703].fill(1e15);
        assert!((levels(Level::new(), &powers, 512)[1] / plain[1] - 1.0).abs() < 0.04);
    }
}
