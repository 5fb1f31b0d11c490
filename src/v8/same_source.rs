//! The rules by which two signals are taken to come from one source.

use super::footprint::Footprint;
use crate::formats::signal::{Detail, Signal};

/// Two delays this close are the same echo.
const SAME_DELAY_S: f64 = 1e-3;
/// A period is taken for a multiple of another if it is within this share of that one, and one spectrum.
const SAME_PERIOD: f64 = 0.01;

/// One source is not the strongest at FFT lengths that differ by more than this factor.
pub(crate) const SAME_RESOLUTION: f64 = 64.0;
/// So wide a band that no frequency wraps round it.
const NO_WRAPPING_HZ: f64 = 1e18;

/// Whether two autocorrelations are of the same echo.
pub(crate) fn is_same_delay(a_s: f64, b_s: f64) -> bool {
    (a_s - b_s).abs() < SAME_DELAY_S
}

/// Whether two hits of one workunit are one echo, or one train of pulses that is wider than a bin.
pub(super) fn in_one_workunit(a: &Signal, b: &Signal, rate_hz: f64) -> bool {
    match (&a.detail, &b.detail) {
        (&Detail::Autocorr { delay_s: a }, &Detail::Autocorr { delay_s: b }) => is_same_delay(a, b),
        (&Detail::Pulse { period_s: first, .. }, &Detail::Pulse { period_s: second, .. }) => {
            let short_s = first.min(second);
            let long_s = first.max(second);
            let spectrum_s = a.fft_len.max(b.fft_len) as f64 / rate_hz;
            let nearest_multiple_s = (long_s / short_s).round() * short_s;
            (long_s - nearest_multiple_s).abs() < spectrum_s.min(SAME_PERIOD * short_s)
        }
        _ => false,
    }
}

/// Whether a hit of one workunit is a stronger view of a hit of another, which overlaps it in time or frequency. Their
/// tracks must be counted from one time and frequency.
pub(crate) fn in_neighbours(strong: &Footprint, weak: &Footprint, spike_thresh: f64) -> bool {
    let length_ratio = strong.track.spectrum_s / weak.track.spectrum_s;
    (1.0 / SAME_RESOLUTION..=SAME_RESOLUTION).contains(&length_ratio)
        && strong.could_make(weak, spike_thresh, NO_WRAPPING_HZ)
}
