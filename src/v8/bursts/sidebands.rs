//! The sidebands that a tone gets when the samples are weighted. They are copies of it, at the lines of the weights' spectrum.

use num_complex::Complex32;
use rustfft::FftPlannerScalar;

use crate::band::steadiness::GROUP;
use crate::v8::footprint::Sideband;
use crate::v8::plan::Plan;

/// A tone that could put a fainter sideband over the threshold is a carrier, and is gone before the samples are weighted.
const FAINTEST_SHARE: f64 = 1e-4;

/// The sidebands in any of the longest spectra, the strongest first. There is one weight for each group of samples.
pub(super) fn of_weights(weights: &[f32], plan: &Plan) -> Vec<Sideband> {
    let groups = plan.longest_spike_fft().unwrap_or(0) / GROUP;
    if groups == 0 {
        return Vec::new();
    }
    let mut bins = Vec::from_iter(weights.iter().map(Complex32::from));
    FftPlannerScalar::new().plan_fft_forward(groups).process(&mut bins);
    let bin_hz = plan.header.band.sample_rate_hz / (groups * GROUP) as f64;
    let mut sidebands = Vec::new();
    for bin in 1..=groups / 2 {
        let shares = bins.chunks(groups).map(|spectrum| spectrum[bin].norm_sqr() / spectrum[0].norm_sqr());
        let share = f64::from(shares.fold(0.0, f32::max));
        if share >= FAINTEST_SHARE {
            let offset_hz = bin as f64 * bin_hz;
            sidebands.extend([-offset_hz, offset_hz].map(|offset_hz| Sideband { offset_hz, share }));
        }
    }
    sidebands.sort_by(|a, b| b.share.total_cmp(&a.share));
    sidebands
}
