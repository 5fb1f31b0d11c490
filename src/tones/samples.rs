//! A subband's samples, as they are kept between the cutting and the search.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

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

    #[inline(always)]
    pub fn value(self) -> Complex32 {
        Complex32::new(self.re.into(), self.im.into())
    }
}

/// A sum that tells whether samples have come back as they were stored. That of a whole is the sum of its parts'.
#[inline(always)]
pub(super) fn checksum(samples: &[Sample]) -> u32 {
    bytemuck::cast_slice(samples).iter().fold(0, |sum, &word| sum.wrapping_add(word))
}
