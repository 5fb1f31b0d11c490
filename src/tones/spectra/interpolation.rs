//! Makes a strip's points from a filterbank's bins.
//!
//! Nothing can be dechirped, so a point is where the strip's tone is half-way through the spectrum. Between the bins, the points
//! lie on straight lines if they stand for a map's cells. Otherwise they lie on a smooth curve, which has no kink for a fit to
//! stick at. Both keep the sum of a run of bins.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::tones::confirm::{Noise, Strip};

/// The points reach into this many bins beyond their own.
const SPARE_BINS: usize = 4;

/// The bins that a strip is made from.
pub(super) fn bins_for(strip: Strip) -> Range<i64> {
    let first = lowest_point(strip).floor() as i64 - 1;
    let count = strip.points.div_ceil(strip.points_per_bin).next_multiple_of(16) + SPARE_BINS;
    first..first + count as i64
}

fn lowest_point(strip: Strip) -> f64 {
    strip.lowest_bin + strip.drift / 2.0
}

/// `values` are those of [its bins](bins_for). `scale` has a factor for them, and an offset that is then added.
pub(super) fn interpolate(simd: Level, values: &[f32], scale: [f32; 2], strip: Strip) -> Vec<f32> {
    dispatch!(simd, simd => match strip.points_per_bin {
        1 => in_vectors::<_, 1>(simd, values, scale, strip),
        2 => in_vectors::<_, 2>(simd, values, scale, strip),
        4 => in_vectors::<_, 4>(simd, values, scale, strip),
        _ => in_vectors::<_, 8>(simd, values, scale, strip),
    })
}

/// There are `POINTS` in each bin. Each is a weighted sum of three neighbouring bins.
#[simd]
fn in_vectors<S: Simd, const POINTS: usize>(
    simd: S,
    values: &[f32],
    scale: [f32; 2],
    strip: Strip,
) -> Vec<f32> {
    let [factor, offset] = scale;
    let lowest_place = lowest_point(strip) - bins_for(strip).start as f64;
    // Each point of a bin has the first of its three neighbours, and the weight of each.
    let taps: [(usize, [f32; 3]); POINTS] = std::array::from_fn(|point| {
        let position = lowest_place + point as f64 / POINTS as f64;
        let nearest = (position + 0.5) as usize;
        let beyond = (position - nearest as f64) as f32;
        let weights = match strip.noise {
            Noise::Local => [(-beyond).max(0.0), 1.0 - beyond.abs(), beyond.max(0.0)],
            Noise::Typical => {
                [0.5 * (0.5 - beyond).powi(2), 0.75 - beyond * beyond, 0.5 * (0.5 + beyond).powi(2)]
            }
        };
        (nearest - 1, weights.map(|weight| weight * factor))
    });
    let mut points = vec![[0.0; 16]; (values.len() - SPARE_BINS) / 16 * POINTS];
    for (bin, out) in (0..).step_by(16).zip(points.as_chunks_mut::<POINTS>().0) {
        let mut vectors = [f32x16::splat(simd, offset); POINTS];
        for (vector, &(lowest_tap, weights)) in vectors.iter_mut().zip(&taps) {
            let near = &values[bin + lowest_tap..][..18];
            for (tap, weight) in weights.into_iter().enumerate() {
                *vector += f32x16::from_slice(simd, &near[tap..][..16]) * weight;
            }
        }
        for (vector, out) in interleaved(vectors).into_iter().zip(out) {
            vector.store_array(out);
        }
    }
    let mut points = points.into_flattened();
    points.truncate(strip.points);
    points
}

/// The first lanes of all the vectors, then their second lanes, and so on. Their number is a power of two.
#[inline(always)]
fn interleaved<S: Simd, const COUNT: usize>(mut vectors: [f32x16<S>; COUNT]) -> [f32x16<S>; COUNT] {
    for _ in 0..COUNT.ilog2() {
        let apart = vectors;
        for pair in 0..COUNT / 2 {
            vectors[2 * pair] = apart[pair].zip_low(apart[pair + COUNT / 2]);
            vectors[2 * pair + 1] = apart[pair].zip_high(apart[pair + COUNT / 2]);
        }
    }
    vectors
}
