//! Quantises subbands and packs them into the 16-bit words of workunits. Workunits hold conjugated samples.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;

/// With two bits in a part, the outer levels start at this many standard deviations.
const OUTER: f32 = 0.981_598_83;

/// Fills `words[row of words][subband]` from `rows[row][subband]`. `scales` are one over the standard
/// deviation of each subband's parts.
pub(super) fn requantise(bits_per_sample: usize, rows: &[Complex32], scales: &[f32], words: &mut [u16]) {
    dispatch!(Level::new(), simd => pack(simd, bits_per_sample, rows, scales, words));
}

#[simd]
fn pack<S: Simd>(_simd: S, bits_per_sample: usize, rows: &[Complex32], scales: &[f32], words: &mut [u16]) {
    match bits_per_sample {
        2 => pack_with::<2>(rows, scales, words, |value| u32::from(value > 0.0)),
        4 => pack_with::<4>(rows, scales, words, |value| {
            u32::from(value >= -OUTER) + u32::from(value >= 0.0) + u32::from(value >= OUTER)
        }),
        // Adding 2²³ leaves the nearest whole number in a float's low bits.
        _ => pack_with::<8>(rows, scales, words, |value| {
            ((2.0 * value + 7.5).clamp(0.0, 15.0) + 8388608.0).to_bits() & 15
        }),
    }
}

#[inline(always)]
fn pack_with<const BITS: usize>(
    rows: &[Complex32],
    scales: &[f32],
    words: &mut [u16],
    code: impl Fn(f32) -> u32,
) {
    let width = scales.len();
    words.fill(0);
    for (index, row) in rows.chunks_exact(width).enumerate() {
        let (words, shift) = (&mut words[index * BITS / 16 * width..][..width], index * BITS % 16);
        for ((word, sample), scale) in words.iter_mut().zip(row).zip(scales) {
            *word |= ((code(sample.re * scale) << (BITS / 2) | code(-sample.im * scale)) << shift) as u16;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::workunit::payload::unpack;

    #[test]
    fn the_search_reads_back_the_conjugates_at_their_levels() {
        let rows = [Complex32::new(3.0, 0.5), Complex32::new(-0.2, -40.0)].repeat(4);
        let levels =
            [(2, [1.0, -1.0, -1.0, 1.0]), (4, [3.335875, -1.0, -1.0, 3.335875]), (8, [2.5, -0.5, -0.5, 7.5])];
        for (bits, expected) in levels {
            let mut words = vec![0; bits / 2];
            requantise(bits, &rows, &[0.45], &mut words);
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
            assert_eq!(bytemuck::cast_slice::<_, f32>(&unpack(&bytes, 8, bits)), expected.repeat(4));
        }
    }
}
