//! Sums and extremes of floats, in vectors. They take the instruction set of the function that they are inlined in.

use fearless_simd::{Simd, f32x16, mask32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::AlignedBuffer;

/// The sums of the terms that each value gives. A value of `padding` must give none.
#[inline(always)]
pub(super) fn sums<S: Simd, const TERMS: usize>(
    simd: S,
    values: &[f32],
    padding: f32,
    terms_of: impl Fn(f32x16<S>) -> [f32x16<S>; TERMS],
) -> [f32; TERMS] {
    let (vectors, rest) = values.as_chunks::<16>();
    let mut sums = [f32x16::splat(simd, 0.0); TERMS];
    if !rest.is_empty() {
        let mut last = [padding; 16];
        last[..rest.len()].copy_from_slice(rest);
        sums = terms_of(f32x16::load_array_ref(simd, &last));
    }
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

/// Room for the sums of ever longer runs of values. It must always be given as many values.
#[derive(Default)]
pub(super) struct Sums {
    /// Those of runs of 2, of 4, and so on.
    by_rung: Vec<AlignedBuffer<f32>>,
}

impl Sums {
    /// The sums of runs of this many values, which is a power of two. Those of half as many must have been asked for just before.
    #[simd]
    pub fn of<'a, S: Simd>(&'a mut self, simd: S, values: &'a [f32], run: usize) -> &'a [f32] {
        let Some(rung) = (run / 2).checked_ilog2().map(|rung| rung as usize) else { return values };
        if rung == self.by_rung.len() {
            self.by_rung.push(AlignedBuffer::new(values.len() / run));
        }
        let (narrower, own) = self.by_rung.split_at_mut(rung);
        let halves = narrower.last().map_or(values, |sums| sums);
        let sums = &mut own[0];
        let (vectors, rest) = sums.as_chunks_mut::<16>();
        let (pairs, other_halves) = halves.split_at(32 * vectors.len());
        for (sum, [lower, upper]) in vectors.iter_mut().zip(pairs.as_chunks().0.as_chunks().0) {
            let lower = f32x16::load_array_ref(simd, lower);
            let upper = f32x16::load_array_ref(simd, upper);
            (lower.unzip_low(upper) + lower.unzip_high(upper)).store_array(sum);
        }
        for (sum, [lower, upper]) in rest.iter_mut().zip(other_halves.as_chunks().0) {
            *sum = lower + upper;
        }
        sums
    }
}
