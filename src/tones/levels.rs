//! Measures the noise in a spectrum, run by run, in a way that a carrier hardly moves.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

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

/// The mean power of the noise in each `run` of a spectrum's bins.
pub(super) fn levels(powers: &[f32], run: usize) -> Vec<f32> {
    let own: Vec<f32> =
        powers.chunks(run).map(|run| dispatch!(Level::new(), simd => level(simd, run))).collect();
    let beside = |at: usize, step: usize| own[(at + step) % own.len()];
    (0..own.len())
        .map(|at| own[at].max(NEIGHBOUR_SHARE * beside(at, 1).max(beside(at, own.len() - 1))))
        .collect()
}

/// The noise of the spectrum as a whole, which not even a strong carrier's sidelobes move.
pub(super) fn typical(levels: &[f32]) -> f32 {
    *levels.to_vec().select_nth_unstable_by(levels.len() / 2, f32::total_cmp).1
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
pub(super) fn mean(powers: &[f32], value: impl Fn(f32) -> f32) -> f32 {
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
        let plain = levels(&powers, 512);
        let scaled = powers.iter().enumerate().map(|(bin, power)| f64::from(power / plain[bin / 512]));
        assert!((scaled.sum::<f64>() / powers.len() as f64 - 1.0).abs() < 3e-4);
        powers[700..703].fill(1e15);
        assert!((levels(&powers, 512)[1] / plain[1] - 1.0).abs() < 0.04);
    }
}
