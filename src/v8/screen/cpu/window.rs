//! The statistics of one window of a strip, which the triplet and pulse screens share.

use std::ops::Range;

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::strips::Strip;

/// One window of a strip. Each vector has one lane for each bin.
#[derive(Clone, Copy)]
pub(super) struct Window<'a, S: Simd> {
    /// The strip, cut down to the window's spectra.
    pub strip: Strip<'a>,
    /// Which of the pair's windows this is.
    pub index: usize,
    pub mean: f32x16<S>,
    pub highest: f32x16<S>,
    pub tolerance: f32x16<S>,
    /// The bit mask from [`Strip::searched_lanes`].
    pub searched_lanes: u64,
}

/// Measures window `index` of a strip, which covers the spectra in `span`.
#[simd]
pub(super) fn measure<'a, S: Simd>(
    simd: S,
    strip: &Strip<'a>,
    index: usize,
    span: Range<usize>,
) -> Window<'a, S> {
    let strip = Strip { rows: &strip.rows[span], ..*strip };
    let zero = f32x16::splat(simd, 0.0);
    let mut sum = zero;
    let mut highest = zero;
    // Summing in runs keeps the rounding error of a long window far below the tolerance.
    for run in strip.rows.chunks(256) {
        // Two rows at a time halve the chain of additions that wait for each other.
        let (twos, odd) = run.as_chunks();
        let mut run_sum = odd.first().map_or(zero, |row| row.load(simd));
        highest = highest.max(run_sum);
        for [first, second] in twos {
            run_sum += first.load(simd) + second.load(simd);
            highest = highest.max(first.load(simd).max(second.load(simd)));
        }
        sum += run_sum;
    }
    let mean = sum * (1.0 / strip.rows.len() as f32);
    Window {
        strip,
        index,
        mean,
        highest,
        tolerance: strip.tolerance(simd, mean),
        searched_lanes: strip.searched_lanes(mean),
    }
}
