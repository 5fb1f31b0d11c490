//! Measures how a subband's noise changes with time, on any scale from a few samples up.
//!
//! A level that changes within a spectrum ties neighbouring bins together, so that wide sums stray further than steady
//! noise's would. And a burst drowns a whole spectrum, though the tone is still clear in the rest of it.

use crate::compute::statistics::median;

/// Powers are measured in *groups* of this many samples.
pub(crate) const GROUP: usize = 16;
/// A level holds for at most this many groups.
const RUN_GROUPS: usize = 16;
/// A run is split if its pieces' own levels make its powers this much more likely, as a logarithm, for each further piece.
const PIECE_COST: f32 = 7.0;
/// Noise is steady while the standard deviation of its level is under this share of it.
const STEADY: f64 = 0.05;
const UNIT: f64 = 1e-6;
/// No level is lower, so that samples of zero stay finite.
const LOWEST: f32 = 1e-3;

/// The first two moments of groups' powers. They are whole numbers of [`UNIT`], so that they add up to the same in any
/// order.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    count: u64,
    sum: u128,
    squares: u128,
}

impl Moments {
    pub fn of(powers: &[f32]) -> Self {
        let mut sums = [0.0; 8];
        let mut squares = [0.0; 8];
        for run in powers.chunks(8) {
            for ((sum, square), &power) in sums.iter_mut().zip(&mut squares).zip(run) {
                *sum += f64::from(power);
                *square += f64::from(power).powi(2);
            }
        }
        Self::of_sums(powers.len(), sums.iter().sum(), squares.iter().sum())
    }

    pub fn of_sums(count: usize, sum: f64, squares: f64) -> Self {
        Self { count: count as u64, sum: (sum / UNIT) as u128, squares: (squares / UNIT) as u128 }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    pub fn mean(&self) -> f64 {
        (self.sum as f64 * UNIT / self.count as f64).max(LOWEST.into())
    }

    pub fn mean_square(&self) -> f64 {
        self.squares as f64 * UNIT / self.count as f64
    }

    /// The variance of the powers, over the square of their mean.
    pub fn relative_variance(&self) -> f64 {
        self.mean_square() / self.mean().powi(2) - 1.0
    }

    /// The standard error of their mean, over that mean.
    pub fn relative_error(&self) -> f64 {
        (self.relative_variance() / self.count as f64).sqrt()
    }

    /// Whether the groups scatter no more than those of steady, Gaussian noise.
    pub fn is_steady(&self) -> bool {
        self.is_steady_for(1.0)
    }

    /// The same for noise in which the powers of single samples have this relative variance.
    pub fn is_steady_for(&self, sample_variance: f64) -> bool {
        self.least_level_variance(sample_variance) <= STEADY * STEADY
    }

    /// How much of the groups' relative variance is surely that of the noise's level.
    pub fn least_level_variance(&self, sample_variance: f64) -> f64 {
        let of_noise = sample_variance / GROUP as f64;
        let doubt = 5.0 * of_noise * (2.4 / self.count as f64).sqrt();
        self.relative_variance() - of_noise - doubt
    }
}

/// The level of the noise in each group.
pub(crate) fn levels(powers: &[f32]) -> Vec<f32> {
    let mut levels = powers.to_vec();
    for run in levels.chunks_mut(RUN_GROUPS) {
        smooth(run, GROUP);
    }
    levels
}

/// Replaces powers, each the mean of this many `terms`, by the means of as few pieces as fit them. Gives how unlikely that
/// leaves them, as a logarithm.
pub(crate) fn smooth(powers: &mut [f32], terms: usize) -> f32 {
    let count = powers.len() as f32;
    let mean = (powers.iter().sum::<f32>() / count).max(LOWEST);
    let cost_as_one = count * terms as f32 * libm::logf(mean);
    // Noise alone seldom takes a group this far from its level, and then there is nothing to split.
    let is_plain = powers.iter().all(|power| (0.4 * mean..1.8 * mean).contains(power));
    if !is_plain && powers.len() > 1 {
        let (first, second) = powers.split_at_mut(powers.len() / 2);
        let cost_apart = smooth(first, terms) + smooth(second, terms) + PIECE_COST;
        if cost_apart < cost_as_one {
            return cost_apart;
        }
    }
    powers.fill(mean);
    cost_as_one
}

/// The level that the noise usually has. It is the mean of those near the median, which is not itself in their middle if
/// bursts raise the others.
pub(crate) fn usual_level(levels: &[f32]) -> f64 {
    const NEAR: f32 = 1.25;
    let mut usual = median(&mut levels.to_vec());
    for _ in 0..2 {
        let near: Vec<f32> =
            levels.iter().copied().filter(|level| (usual / NEAR..=usual * NEAR).contains(level)).collect();
        usual = Moments::of(&near).mean() as f32;
    }
    usual.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    fn powers_with(level_at: impl Fn(usize) -> f64) -> Vec<f32> {
        let powers = noise(1).take(1 << 19).enumerate().map(|(at, noise)| noise.norm_sqr() * level_at(at));
        Vec::from_iter(powers)
            .chunks(GROUP)
            .map(|group| group.iter().sum::<f64>() as f32 / GROUP as f32)
            .collect()
    }

    #[test]
    fn bursts_of_any_length_get_their_own_level_and_leave_the_usual_one() {
        assert!(Moments::of(&powers_with(|_| 2.0)).is_steady());
        for length in [16, 160, 16_000] {
            let level_at = |at: usize| if at % (4 * length) < length { 10.0 } else { 1.0 };
            let powers = powers_with(level_at);
            assert!(!Moments::of(&powers).is_steady());
            let levels = levels(&powers);
            let is_right = |(group, level): &(usize, &f32)| {
                (0.4..2.0).contains(&(f64::from(**level) / level_at(group * GROUP)))
            };
            assert!(levels.iter().enumerate().filter(is_right).count() > levels.len() * 97 / 100, "{length}");
            assert!((usual_level(&levels) - 1.0).abs() < 0.06, "{length}: {}", usual_level(&levels));
        }
    }
}
