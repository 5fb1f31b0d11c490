//! Frequency masks, applied to the samples themselves.
//!
//! Dechirping smears a carrier across the band, so no fixed set of bins would hold it. And it must be
//! gone before the baseline is smoothed, which would otherwise scale down a quarter of the band with it.

use std::f64::consts::{LN_2, PI};
use std::ops::RangeInclusive;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use super::locate::bin_hz;
use crate::compute::complex::single;
use crate::compute::noise::noise;
use crate::formats::workunit::header::Band;

/// A carrier that starts at once is wide, so each end fades into noise over this many cycles of the
/// narrowest mask's width.
const FADE_CYCLES: f64 = 8.0;
const SEED: u64 = 1977;

/// Replaces what is inside the masks by noise of the band's median power.
pub(crate) fn apply(samples: &mut [Complex32], band: &Band, masks_hz: &[RangeInclusive<f64>]) {
    let count = samples.len();
    let (mut is_masked, mut narrowest_hz) = (vec![false; count], f64::INFINITY);
    let mut bins_by_hz: Vec<(f64, usize)> = (0..count).map(|bin| (bin_hz(band, count, bin), bin)).collect();
    bins_by_hz.sort_by(|a, b| a.0.total_cmp(&b.0));
    for mask in masks_hz {
        let start = bins_by_hz.partition_point(|(hz, _)| hz < mask.start());
        for (_, bin) in bins_by_hz[start..].iter().take_while(|(hz, _)| hz <= mask.end()) {
            (is_masked[*bin], narrowest_hz) = (true, narrowest_hz.min(mask.end() - mask.start()));
        }
    }
    drop(bins_by_hz);
    if narrowest_hz.is_infinite() {
        return;
    }
    let fade = (FADE_CYCLES * band.sample_rate_hz / narrowest_hz).min(count as f64 / 16.0);
    let kept =
        |at: usize| libm::sin(0.5 * PI * ((at.min(count - 1 - at) as f64 + 0.5) / fade).min(1.0)).powi(2);
    let widened =
        |(at, sample): (usize, &Complex32)| Complex64::new(sample.re.into(), sample.im.into()) * kept(at);
    let (mut bins, mut planner): (Vec<_>, _) =
        (samples.iter().enumerate().map(widened).collect(), FftPlannerScalar::new());
    planner.plan_fft_inverse(count).process(&mut bins);
    let mut powers: Vec<f64> = bins.iter().map(Complex64::norm_sqr).collect();
    let amplitude = (*powers.select_nth_unstable_by(count / 2, f64::total_cmp).1 / LN_2).sqrt();
    let mut noise = noise(SEED);
    for ((bin, _), noise) in
        bins.iter_mut().zip(is_masked).filter(|(_, is_masked)| *is_masked).zip(&mut noise)
    {
        *bin = noise * amplitude;
    }
    planner.plan_fft_forward(count).process(&mut bins);
    for (at, ((sample, value), noise)) in samples.iter_mut().zip(bins).zip(noise).enumerate() {
        let filling = noise * amplitude * ((1.0 - kept(at).powi(2)) / count as f64).sqrt();
        *sample = single(value / count as f64 + filling);
    }
}
