//! Frequency masks, applied to the samples themselves.
//!
//! Dechirping smears a carrier across the band, so no fixed set of bins would hold it. And it must be
//! gone before the baseline is smoothed, which would otherwise scale down a quarter of the band with it.

use std::f64::consts::{LN_2, PI};
use std::ops::RangeInclusive;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use super::locate::bin_hz;
use crate::band::replace::Replacer;
use crate::compute::complex::{double, single};
use crate::compute::noise::noise;
use crate::compute::statistics::median;
use crate::formats::workunit::header::Band;

/// A carrier that starts at once is wide, so each end fades into noise over this many cycles of the
/// narrowest mask's width.
const FADE_CYCLES: f64 = 8.0;
const SEED: u64 = 1977;

/// Replaces what is inside the masks by noise of the band's median power.
pub(crate) fn apply(samples: &mut [Complex32], band: &Band, masks_hz: &[RangeInclusive<f64>]) {
    let count = samples.len();
    let Some(masked) = MaskedBins::find(band, count, masks_hz) else { return };
    let fade = (FADE_CYCLES * band.sample_rate_hz / masked.narrowest_hz).min(count as f64 / 16.0);
    let window = |at: usize| {
        let from_end = at.min(count - 1 - at) as f64 + 0.5;
        libm::sin(0.5 * PI * (from_end / fade).min(1.0)).powi(2)
    };

    // All the samples are one frame.
    let mut planner = FftPlannerScalar::new();
    let mut replacer = Replacer::new(planner.plan_fft_inverse(count), planner.plan_fft_forward(count));
    let bins = replacer.load(samples.iter().enumerate().map(|(at, &sample)| double(sample) * window(at)));
    let mut powers: Vec<f64> = bins.iter().map(Complex64::norm_sqr).collect();
    let amplitude = (median(&mut powers) / LN_2).sqrt();
    let mut noise = noise(SEED);
    for (bin, noise) in (0..count).filter(|&bin| masked.is_masked[bin]).zip(&mut noise) {
        replacer.replace(bin, noise * amplitude);
    }
    for (at, (change, noise)) in replacer.finish().zip(noise).enumerate() {
        let kept = window(at);
        let filling = noise * amplitude * ((1.0 - kept.powi(2)) / count as f64).sqrt();
        samples[at] = single(double(samples[at]) * kept + change + filling);
    }
}

/// The bins that masks cover, in one spectrum of all the samples.
struct MaskedBins {
    is_masked: Vec<bool>,
    /// The width of the narrowest mask that covers any.
    narrowest_hz: f64,
}

impl MaskedBins {
    /// Gives `None` if there are none.
    fn find(band: &Band, count: usize, masks_hz: &[RangeInclusive<f64>]) -> Option<Self> {
        let mut bins_by_hz: Vec<(f64, usize)> =
            (0..count).map(|bin| (bin_hz(band, count, bin), bin)).collect();
        bins_by_hz.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut is_masked = vec![false; count];
        let mut narrowest_hz = f64::INFINITY;
        for mask in masks_hz {
            let start = bins_by_hz.partition_point(|(hz, _)| hz < mask.start());
            for &(_, bin) in bins_by_hz[start..].iter().take_while(|(hz, _)| hz <= mask.end()) {
                is_masked[bin] = true;
                narrowest_hz = narrowest_hz.min(mask.end() - mask.start());
            }
        }
        narrowest_hz.is_finite().then_some(Self { is_masked, narrowest_hz })
    }
}
