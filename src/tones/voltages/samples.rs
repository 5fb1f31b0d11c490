//! A subband's samples, as they are kept between the cutting and the search.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use crate::band::steadiness::GROUP;
use crate::compute::cpu::simd::ROUNDER;

/// The amplitude of noise of power 1. Rounding then adds 0.008% to the noise, and a carrier may be 57 dB above it.
pub(super) const NOISE_AMPLITUDE: f32 = 45.0;
pub(super) const LARGEST: f32 = i16::MAX as f32;

/// A subband is `samples[polarisation][spectrum][sample]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(4))]
pub(super) struct Sample {
    re: i16,
    im: i16,
}

impl Sample {
    #[inline(always)]
    pub fn nearest(value: Complex32) -> Self {
        let part = |part: f32| (part.clamp(-LARGEST, LARGEST) + ROUNDER).to_bits() as i16;
        Self { re: part(value.re), im: part(value.im) }
    }

    /// Rounds each part up or down at random, so that it is right on average. Each `count` gives another choice.
    ///
    /// This is for a value that is a sample plus a smooth change. The errors of plain rounding would then follow the change,
    /// and so be its harmonics, and not noise.
    #[inline(always)]
    pub fn dithered(value: Complex32, count: u32) -> Self {
        let mix = |word: u32| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d);
        let random = mix(mix(count.wrapping_mul(0x9e37_79b9)));
        let uniform = |bits: u32| ((bits & 0xffff) as i32 as f32 + 0.5) / 65536.0 - 0.5;
        Self::nearest(value + Complex32::new(uniform(random >> 16), uniform(random ^ random >> 16)))
    }

    #[inline(always)]
    pub fn value(self) -> Complex32 {
        Complex32::new(self.re.into(), self.im.into())
    }
}

pub(super) struct Rounded {
    pub checksum: u32,
    /// How many of the samples were too large.
    pub clipped: u64,
}

/// Scales samples whose noise has a power of 1, and rounds them. Their number is a multiple of 16.
#[simd]
pub(super) fn round_all<S: Simd>(simd: S, values: &[Complex32], samples: &mut [Sample]) -> Rounded {
    let parts = bytemuck::cast_slice::<_, [[f32; 16]; 2]>(values);
    let mut highest = f32x16::splat(simd, 0.0);
    for (out, [low, high]) in bytemuck::cast_slice_mut(samples).iter_mut().zip(parts) {
        let low = f32x16::load_array_ref(simd, low) * NOISE_AMPLITUDE;
        let high = f32x16::load_array_ref(simd, high) * NOISE_AMPLITUDE;
        highest = highest.max(low.abs().max(high.abs()));
        (low + ROUNDER).bitcast::<u32x16<S>>().narrow((high + ROUNDER).bitcast()).store_array(out);
    }
    if highest.as_slice().iter().all(|&part| part <= LARGEST) {
        return Rounded { checksum: checksum(samples), clipped: 0 };
    }
    // Some have wrapped round, so all are done again with care.
    for (sample, value) in samples.iter_mut().zip(values) {
        *sample = Sample::nearest(value * NOISE_AMPLITUDE);
    }
    let too_large =
        values.iter().filter(|value| value.re.abs().max(value.im.abs()) * NOISE_AMPLITUDE > LARGEST);
    Rounded { checksum: checksum(samples), clipped: too_large.count() as u64 }
}

#[simd]
pub(super) fn values_of<S: Simd>(_simd: S, samples: &[Sample], values: &mut [Complex32]) {
    let parts: &[i16] = bytemuck::cast_slice(samples);
    for (value, &part) in bytemuck::cast_slice_mut::<_, f32>(values).iter_mut().zip(parts) {
        *value = part.into();
    }
}

/// A sum that tells whether samples have come back as they were stored. That of a whole is the sum of its parts'.
#[inline(always)]
pub(super) fn checksum(samples: &[Sample]) -> u32 {
    bytemuck::cast_slice(samples).iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

/// The mean power of each group, where that of the bank's noise is 1.
pub(super) fn group_powers(simd: Level, samples: &[Sample]) -> Vec<f32> {
    let mut powers = vec![0.0; samples.len() / GROUP];
    dispatch!(simd, simd => fill_group_powers(simd, samples, &mut powers));
    powers
}

#[simd]
fn fill_group_powers<S: Simd>(_simd: S, samples: &[Sample], powers: &mut [f32]) {
    let parts: &[i16] = bytemuck::cast_slice(samples);
    for (power, group) in powers.iter_mut().zip(parts.as_chunks::<{ 2 * GROUP }>().0) {
        // Without their lowest five bits, the squares of a group fit in 32.
        let sum: u32 = group.iter().map(|&part| (i32::from(part) * i32::from(part) + 16) as u32 >> 5).sum();
        *power = sum as f32 * (32.0 / (GROUP as f32 * NOISE_AMPLITUDE * NOISE_AMPLITUDE));
    }
}

#[cfg(test)]
mod tests {
    use rustfft::FftPlanner;

    use super::*;

    /// The power of the strongest bin of a faint carrier's rounding errors, over their mean power.
    fn highest_error(rounded: impl Fn(Complex32, u32) -> Sample) -> f32 {
        const COUNT: u32 = 1 << 16;
        let error = |count: u32| {
            let carrier =
                Complex32::from_polar(1.3, std::f32::consts::TAU * (count * 37 % 4096) as f32 / 4096.0);
            rounded(carrier, count).value() - carrier
        };
        let mut errors = Vec::from_iter((0..COUNT).map(error));
        FftPlanner::new().plan_fft_forward(errors.len()).process(&mut errors);
        let powers = || errors.iter().map(|error| error.norm_sqr());
        powers().fold(0.0, f32::max) / powers().sum::<f32>() * COUNT as f32
    }

    #[test]
    fn dither_leaves_noise_where_plain_rounding_leaves_harmonics() {
        assert!(highest_error(|value, _| Sample::nearest(value)) > 1000.0);
        // The highest of this many powers of noise is about 12.
        assert!(highest_error(Sample::dithered) < 20.0);
    }
}
