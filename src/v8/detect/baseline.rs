//! Baseline smoothing: flattens the receiver's passband, once, before any search.

use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use crate::formats::workunit::header::Smoothing;

/// Divides each chunk's spectrum by its own running mean. Samples after the last whole chunk are left
/// as they are.
pub(crate) fn smooth(samples: &mut [Complex32], smoothing: &Smoothing) {
    let size = smoothing.chunk;
    if size > samples.len() {
        return;
    }
    let mut planner = FftPlannerScalar::new();
    // Samples are stored conjugated, so rustfft's inverse is our forward transform.
    let to_bins = planner.plan_fft_inverse(size);
    let to_samples = planner.plan_fft_forward(size);
    let mut bins = Vec::with_capacity(size);
    for chunk in samples.chunks_exact_mut(size) {
        bins.clear();
        bins.extend(chunk.iter().map(|sample| Complex64::new(sample.re.into(), sample.im.into())));
        to_bins.process(&mut bins);
        bins.rotate_left(size / 2);
        flatten(&mut bins, smoothing.boxcar);
        bins.rotate_right(size / 2);
        to_samples.process(&mut bins);
        for (sample, value) in chunk.iter_mut().zip(&bins) {
            let value = value / size as f64;
            *sample = Complex32::new(value.re as f32, value.im as f32);
        }
    }
}

/// Whether all the samples of some chunk are equal. [`smooth`] has no noise to go by there. It makes the empty bins 0,
/// where the stock application divides by 0 or scales its rounding errors up.
pub(crate) fn has_constant_chunk(samples: &[Complex32], smoothing: &Smoothing) -> bool {
    /// A shorter chunk can be constant by chance.
    const LEAST: usize = 32;
    smoothing.chunk >= LEAST
        && samples.chunks_exact(smoothing.chunk).any(|chunk| chunk.iter().all(|sample| *sample == chunk[0]))
}

/// Scales bins, given in frequency order, so that the mean power of the `boxcar` bins around each is 2.
fn flatten(bins: &mut [Complex64], boxcar: usize) {
    let mut power_below = vec![0.0; bins.len() + 1];
    for (position, bin) in bins.iter().enumerate() {
        power_below[position + 1] = power_below[position] + bin.norm_sqr();
    }
    let last_start = bins.len() - boxcar;
    // A stretch of bins this far below the total holds only rounding errors, as when the samples are
    // constant.
    let empty = power_below[bins.len()] * 1e-14;
    for (position, bin) in bins.iter_mut().enumerate() {
        let start = (position + 1).saturating_sub(boxcar / 2).min(last_start);
        let power = power_below[start + boxcar] - power_below[start];
        *bin *= if power > empty { (2.0 * boxcar as f64 / power).sqrt() } else { 0.0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_in_the_passband_is_levelled() {
        let mut bins: Vec<_> =
            (0..64).map(|bin| Complex64::from(if bin < 32 { 1.0 } else { 10.0 })).collect();
        flatten(&mut bins, 8);
        for position in [0, 20, 44, 63] {
            assert!((bins[position].norm_sqr() - 2.0).abs() < 1e-12);
        }
    }

    #[test]
    fn constant_samples_stay_finite() {
        let mut samples = vec![Complex32::new(1.0, 1.0); 256];
        let smoothing = Smoothing { chunk: 128, boxcar: 16 };
        samples[0].re = -1.0;
        assert!(has_constant_chunk(&samples, &smoothing) && !has_constant_chunk(&samples[..200], &smoothing));
        smooth(&mut samples, &smoothing);
        assert!(samples.iter().all(|sample| sample.is_finite()));
    }
}
