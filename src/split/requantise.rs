//! Reduces a subband's samples to a few bits, and packs them as a workunit does. Workunits hold conjugated samples.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use crate::compute::noise::QuickNoise;

/// With two bits in a part, the outer levels start at this many standard deviations.
const OUTER: f32 = 0.981_598_83;
/// With fewer than 8 bits, carriers of more than this share of the noise's power have harmonics that can be found.
pub(super) const MAX_CARRIERS_IN_FEW_BITS: f32 = 0.05;
/// With 8 bits, the steps make no harmonics while the noise has this share of all the power.
const MIN_NOISE_SHARE: f32 = 0.075;
/// Adding this, 2²³, leaves the nearest whole number in the low bits of a float that is not negative.
const ROUNDER: f32 = 8_388_608.0;

/// The quantiser of one subband.
pub(super) struct Requantiser {
    pub bits_per_sample: usize,
    /// One over the standard deviation of a part.
    scale: f32,
    /// The power of the noise that is added to smooth the steps over, in units of the subband's own.
    pub dither_power: f32,
    dither: QuickNoise,
}

impl Requantiser {
    /// For samples whose noise has a power of 1, beside carriers of this power.
    pub fn new(bits_per_sample: usize, carrier_power: f32, dither: QuickNoise) -> Self {
        let needed = carrier_power * MIN_NOISE_SHARE / (1.0 - MIN_NOISE_SHARE);
        let dither_power = if bits_per_sample == 8 { (needed - 1.0).max(0.0) } else { 0.0 };
        let scale = (2.0 / (1.0 + dither_power + carrier_power)).sqrt();
        Self { bits_per_sample, scale, dither_power, dither }
    }

    /// Appends the bytes of a multiple of 8 samples to a payload.
    pub fn append(&mut self, samples: &[Complex32], payload: &mut Vec<u8>) {
        let start = payload.len();
        payload.resize(start + samples.len() * self.bits_per_sample / 8, 0);
        let amplitude = self.dither_power.sqrt();
        let dithered: Option<Vec<Complex32>> = (amplitude > 0.0)
            .then(|| samples.iter().map(|sample| sample + self.dither.sample() * amplitude).collect());
        let samples = dithered.as_deref().unwrap_or(samples);
        let words = payload[start..].as_chunks_mut().0;
        dispatch!(Level::new(), simd => pack(simd, self.bits_per_sample, samples, self.scale, words));
    }
}

#[simd]
fn pack<S: Simd>(_simd: S, bits_per_sample: usize, samples: &[Complex32], scale: f32, words: &mut [[u8; 2]]) {
    match bits_per_sample {
        2 => pack_with::<8>(samples, words, |value| u32::from(value > 0.0)),
        4 => pack_with::<4>(samples, words, |value| {
            u32::from(value * scale >= -OUTER) + u32::from(value >= 0.0) + u32::from(value * scale >= OUTER)
        }),
        _ => pack_with::<2>(samples, words, |value| {
            let level = (2.0 * scale * value + 7.5).clamp(0.0, 15.0);
            (level + ROUNDER).to_bits() & 15
        }),
    }
}

/// Puts `COUNT` samples in each word, from its low end. `code` quantises one part.
#[inline(always)]
fn pack_with<const COUNT: usize>(samples: &[Complex32], words: &mut [[u8; 2]], code: impl Fn(f32) -> u32) {
    for (word, samples) in words.iter_mut().zip(samples.as_chunks::<COUNT>().0) {
        let codes = samples.iter().map(|sample| code(sample.re) << (8 / COUNT) | code(-sample.im));
        *word = (codes.rev().fold(0, |word, code| word << (16 / COUNT) | code) as u16).to_be_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::workunit::payload::unpack;

    #[test]
    fn the_search_reads_back_the_conjugates_at_their_levels() {
        let samples = [Complex32::new(0.95, 0.16), Complex32::new(-0.06, -13.0)].repeat(4);
        let levels =
            [(2, [1.0, -1.0, -1.0, 1.0]), (4, [3.335875, -1.0, -1.0, 3.335875]), (8, [2.5, -0.5, -0.5, 7.5])];
        for (bits, expected) in levels {
            let mut bytes = Vec::new();
            Requantiser::new(bits, 0.0, QuickNoise::new(0, 0)).append(&samples, &mut bytes);
            assert_eq!(bytemuck::cast_slice::<_, f32>(&unpack(&bytes, 8, bits)), expected.repeat(4));
        }
    }
}
