//! Makes one step's spectra from a series, and finds the best of its tracks in them.

use std::sync::LazyLock;

use fearless_simd::{Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use super::series::Series;
use super::shift::Shift;
use super::steps::{JOINED, POINTS, STARTS, Step};
use crate::compute::complex::root_of_unity;

/// The samples that make a joined spectrum.
const SAMPLES: usize = POINTS / 2;

/// A joined spectrum's powers. They go on round the circle, so that any run of tracks is one vector.
type Row = [f32; POINTS + STARTS];

/// `[sample][real or imaginary][point]`
static TWIDDLES: LazyLock<[[[f32; POINTS]; 2]; SAMPLES]> = LazyLock::new(|| {
    std::array::from_fn(|sample| {
        let twiddles: [Complex32; POINTS] =
            std::array::from_fn(|point| root_of_unity(sample * point, POINTS));
        [twiddles.map(|twiddle| twiddle.re), twiddles.map(|twiddle| -twiddle.im)]
    })
});

/// The shift near `from` that has the most power in a step's spectra, and that power.
pub(in crate::tones) fn best_shift(series: &Series, from: Shift, step: &Step) -> (Shift, f64) {
    let summed;
    let samples = if step.joined == JOINED && from == Shift::default() {
        &series.values
    } else {
        summed = series.sums(from, step.joined / JOINED);
        &summed
    };
    let polarisations = series.values.len() / series.length();
    let mut rows = vec![[0.0; POINTS + STARTS]; step.spectra];
    for own in samples.chunks(samples.len() / polarisations) {
        dispatch!(series.simd, simd => add_powers(simd, own, &mut rows));
    }
    let (shape, start, power) = dispatch!(series.simd, simd => best_track(simd, &rows, &step.points));
    (from.plus(step.shift(shape, start), 1.0), power.into())
}

/// Adds the powers of one polarisation's joined spectra.
#[simd]
fn add_powers<S: Simd>(simd: S, samples: &[Complex32], rows: &mut [Row]) {
    let twiddles = &*TWIDDLES;
    for (row, samples) in rows.iter_mut().zip(samples.chunks(SAMPLES)) {
        let scale = (samples.len() as f32).recip();
        for first in [0, 16] {
            // Four separate sums keep the multipliers busy.
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for (sample, [cosines, sines]) in samples.iter().zip(twiddles) {
                let cosines = f32x16::from_slice(simd, &cosines[first..][..16]);
                let sines = f32x16::from_slice(simd, &sines[first..][..16]);
                sums[0] = cosines.mul_add(sample.re, sums[0]);
                sums[1] = sines.mul_add(sample.im, sums[1]);
                sums[2] = sines.mul_add(sample.re, sums[2]);
                sums[3] = cosines.mul_add(sample.im, sums[3]);
            }
            let re = sums[0] - sums[1];
            let im = sums[2] + sums[3];
            let powers = &mut row[first..][..16];
            (f32x16::from_slice(simd, powers) + (re * re + im * im) * scale).store_slice(powers);
        }
        row.copy_within(..STARTS, POINTS);
    }
}

/// The shape and the start of the track with the highest sum, and that sum.
#[simd]
fn best_track<S: Simd>(simd: S, rows: &[Row], points: &[u8]) -> (usize, usize, f32) {
    let mut best = (0, 0, 0.0);
    for (shape, points) in points.chunks(rows.len()).enumerate() {
        let mut sums = f32x16::splat(simd, 0.0);
        for (row, &point) in rows.iter().zip(points) {
            sums += f32x16::from_slice(simd, &row[usize::from(point) % POINTS..][..STARTS]);
        }
        if sums.simd_gt(best.2).any_true() {
            for (start, &sum) in sums.as_slice().iter().enumerate() {
                if sum > best.2 {
                    best = (shape, start, sum);
                }
            }
        }
    }
    best
}
