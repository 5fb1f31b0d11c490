//! Finds the highest of some powers, in vectors.

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::cpu::highest;

pub(super) fn highest_with(simd: Level, values: &[f32]) -> f32 {
    dispatch!(simd, _simd => highest(values))
}

/// The bins that reach `least`, and are no lower than either neighbour.
pub(in crate::tones) fn local_maxima(simd: Level, values: &[f32], least: f32) -> Vec<usize> {
    let mut bins = dispatch!(simd, simd => bins_that_reach(simd, values, least));
    bins.retain(|&bin| {
        let near = &values[bin.saturating_sub(1)..(bin + 2).min(values.len())];
        near.iter().all(|&other| other <= values[bin])
    });
    bins
}

#[simd]
fn bins_that_reach<S: Simd>(simd: S, values: &[f32], least: f32) -> Vec<usize> {
    const RUN: usize = 64;
    let mut bins = Vec::new();
    let mut add = |within: std::ops::Range<usize>| bins.extend(within.filter(|&bin| values[bin] >= least));
    let (runs, rest) = values.as_chunks::<RUN>();
    for (index, run) in runs.iter().enumerate() {
        let mut top = f32x16::splat(simd, f32::MIN);
        for vector in run.as_chunks().0 {
            top = top.max(f32x16::load_array_ref(simd, vector));
        }
        if top.simd_ge(least).any_true() {
            add(index * RUN..(index + 1) * RUN);
        }
    }
    add(values.len() - rest.len()..values.len());
    bins
}
