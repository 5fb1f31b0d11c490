//! Sums and extremes of floats, in vectors. They take the instruction set of the function that they are inlined in.

use fearless_simd::{Simd, f32x16, mask32x16, prelude::*};

/// The sums of the terms that each value gives. A value of `padding` must give none.
#[inline(always)]
pub(super) fn sums<S: Simd, const TERMS: usize>(
    simd: S,
    values: &[f32],
    padding: f32,
    terms_of: impl Fn(f32x16<S>) -> [f32x16<S>; TERMS],
) -> [f32; TERMS] {
    let (vectors, rest) = values.as_chunks::<16>();
    let mut last = [padding; 16];
    last[..rest.len()].copy_from_slice(rest);
    let mut sums = terms_of(f32x16::load_array_ref(simd, &last));
    for vector in vectors {
        let terms = terms_of(f32x16::load_array_ref(simd, vector));
        for term in 0..TERMS {
            sums[term] += terms[term];
        }
    }
    let mut totals = [0.0; TERMS];
    for term in 0..TERMS {
        totals[term] = sums[term].reduce_sum();
    }
    totals
}

/// The values for which a mask holds, and 0 for the others.
#[inline(always)]
pub(super) fn kept<S: Simd>(values: f32x16<S>, mask: mask32x16<S>) -> f32x16<S> {
    mask.select(values, f32x16::splat(values.simd, 0.0))
}

/// 1 where a mask holds, and 0 elsewhere.
#[inline(always)]
pub(super) fn counted<S: Simd>(simd: S, mask: mask32x16<S>) -> f32x16<S> {
    kept(f32x16::splat(simd, 1.0), mask)
}

/// The highest value, or 0 if that is higher. A NaN may count as any value.
#[inline(always)]
pub(super) fn highest(values: &[f32]) -> f32 {
    // The bits of floats that are not negative are in the same order.
    f32::from_bits(values.iter().map(|value| value.to_bits() as i32).fold(0, i32::max) as u32)
}

/// Makes `sums` the sums of neighbouring pairs.
#[inline(always)]
pub(super) fn add_pairs(values: &[f32], sums: &mut Vec<f32>) {
    sums.resize(values.len() / 2, 0.0);
    for (sum, [lower, upper]) in sums.iter_mut().zip(values.as_chunks().0) {
        *sum = lower + upper;
    }
}
