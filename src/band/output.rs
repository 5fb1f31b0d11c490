//! Makes one subband's samples from a block's spectrum, and puts made-up noise wherever the recording has none.

use std::f32::consts::PI;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use super::filter::Filter;
use super::subbands::BLOCK;
use crate::compute::noise::QuickNoise;

/// Noise has under 1% of its power above this many times its mean.
pub(crate) const CAP: f32 = 5.0;
/// The noise has been measured once capping leaves this share of it.
pub(crate) const SETTLED: f32 = 0.9;
/// It is not measured in a block that has under this share of it from the recording.
pub(crate) const LEAST_SHARE: f32 = 0.05;

/// What every subband needs of one block.
pub(super) struct ChannelBlock<'a> {
    pub spectrum: &'a [Complex32],
    pub scale: f32,
    /// The share of the noise that losses have left, in the whole block and, if there are any, at each sample.
    pub time_left: f32,
    pub power_left: Option<Vec<f32>>,
    /// The [`super::input::ringing_gate`], if a subband needs one.
    pub gate: Option<Vec<f32>>,
    /// How many samples it gives each subband, and how many of the channel's were lost in their time.
    pub new_samples: usize,
    pub lost_samples: u64,
}

/// One block of one subband. Only the `new` samples are right, because the filter wraps round at the block's ends.
pub(crate) struct SubbandBlock<'a> {
    pub samples: &'a mut [Complex32; BLOCK],
    pub new: Range<usize>,
    /// The power of its strongest bin, over that of the noise.
    pub peak: f32,
    /// The share of each sample's power that losses have left, if there are any.
    pub power_left: Option<&'a [f32]>,
}

/// The state of one subband.
pub(super) struct Output<'a> {
    pub simd: Level,
    pub first_bin: i64,
    pub filter: &'a Filter,
    /// The power of the noise in the last block that had enough to tell. Made-up noise follows it.
    pub level: f32,
    /// The power of the last block's strongest bin, over that of the noise.
    pub peak: f32,
    pub noise: QuickNoise,
}

impl Output<'_> {
    /// Makes this subband's samples of a block. `to_samples` is the inverse transform.
    pub fn make(
        &mut self,
        block: &ChannelBlock,
        mut to_samples: impl FnMut(&mut [Complex32]),
        samples: &mut [Complex32; BLOCK],
    ) {
        self.cut_out(block, samples);
        let Some(power_left) = &block.power_left else {
            self.fill_bins(samples);
            to_samples(samples);
            return;
        };
        let mut filling = [Complex32::ZERO; BLOCK];
        self.fill_bins(&mut filling);
        to_samples(samples);
        to_samples(&mut filling);
        self.fill_losses(
            samples,
            &filling,
            power_left,
            block.gate.as_deref().filter(|_| self.filter.is_steep),
        );
    }

    /// Takes this subband's bins out of a block's spectrum, multiplies them by their gains, and measures their noise.
    fn cut_out(&mut self, block: &ChannelBlock, bins: &mut [Complex32; BLOCK]) {
        let &ChannelBlock { spectrum, scale, time_left, .. } = block;
        let mut filled = 0;
        while filled < BLOCK {
            let from =
                &spectrum[(self.first_bin + filled as i64).rem_euclid(spectrum.len() as i64) as usize..];
            let count = from.len().min(BLOCK - filled);
            bins[filled..][..count].copy_from_slice(&from[..count]);
            filled += count;
        }
        let Filter { gains, recorded_share, .. } = self.filter;
        let Weighed { noise, highest } =
            dispatch!(self.simd, simd => weigh(simd, bins, gains, scale, *recorded_share));
        let share = time_left * recorded_share;
        if time_left > 0.25 && share > LEAST_SHARE && noise > 0.0 && noise.is_finite() {
            self.level = noise / share;
        }
        self.peak = highest * BLOCK as f32 / self.level;
    }

    fn fill_bins(&mut self, bins: &mut [Complex32]) {
        let amplitude = self.level.sqrt();
        for &(bin, share) in &self.filter.fill {
            bins[bin] += self.noise.sample() * (share * amplitude);
        }
    }

    /// Adds the bins' `filling` where the recording is left, and white noise where it is lost or `gate` is shut.
    fn fill_losses(
        &mut self,
        samples: &mut [Complex32],
        filling: &[Complex32],
        power_left: &[f32],
        gate: Option<&[f32]>,
    ) {
        for (at, (sample, filling)) in samples.iter_mut().zip(filling).enumerate() {
            let weight = gate.map_or(1.0, |gate| gate[at]);
            let left = power_left[at] * weight * weight;
            *sample = *sample * weight + filling * left.sqrt();
            if left < 1.0 {
                *sample += self.noise.sample() * ((1.0 - left) * self.level).sqrt();
            }
        }
    }
}

/// The mean of a block's shares of power, weighted as [`weigh`] weights them.
pub(super) fn mean_under_window(shares: &[f32]) -> f32 {
    let weighted = |(at, share): (usize, &f32)| share * libm::sinf(PI * at as f32 / BLOCK as f32).powi(4);
    shares.iter().enumerate().map(weighted).sum::<f32>() / (0.375 * BLOCK as f32)
}

/// The powers of a block's bins.
struct Weighed {
    /// Their sum, without the few that carriers hold.
    noise: f32,
    highest: f32,
}

/// Multiplies the bins by their gains, and measures them. `share` of them hold noise.
#[simd]
fn weigh<S: Simd>(_simd: S, bins: &mut [Complex32; BLOCK], gains: &[f32], scale: f32, share: f32) -> Weighed {
    bins.iter_mut().zip(gains).for_each(|(bin, gain)| *bin = *bin * scale * gain);
    // This is a Hann window. The block's ends, which are dropped, hold the click of its wrapping round.
    let mut powers = [0.0; BLOCK];
    for (power, near) in powers.iter_mut().zip(bins.windows(3)) {
        *power = (near[1] - (near[0] + near[2]) * 0.5).norm_sqr() * (1.0 / 1.5);
    }
    // The bits of powers are in the same order as they are, and are compared in vectors.
    let highest = f32::from_bits(powers.iter().map(|power| power.to_bits()).fold(0, u32::max));
    let mut total = f32::INFINITY;
    loop {
        let cap = CAP * total / (share * BLOCK as f32);
        let mut sums = [0.0; 16];
        for powers in powers.as_chunks::<16>().0 {
            sums.iter_mut()
                .zip(powers)
                .for_each(|(sum, &power)| *sum += if power < cap { power } else { cap });
        }
        let earlier = std::mem::replace(&mut total, sums.iter().sum());
        if total >= SETTLED * earlier || !total.is_normal() {
            return Weighed { noise: total, highest };
        }
    }
}
