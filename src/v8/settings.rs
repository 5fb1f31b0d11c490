//! How version 8's splitter chooses the settings in a workunit's header that are not the same for all.

use std::ops::RangeInclusive;

use crate::compute::statistics::ln_q;
use crate::formats::workunit::template::Thresholds;

/// The angle range that version 8 writes for a stare, in place of 0.
pub(crate) const STARE_DEGREES: f64 = 1e-10;
/// The number of signals at which a search overflows.
pub(crate) const MAX_SIGNALS: usize = 30;
/// Gaussians are searched for if the beam moves between these numbers of its widths in one workunit.
const DRIFT_BEAMS: [f64; 2] = [4.5, 22.5];
const LONGEST_FFT: usize = 1 << 17;

/// The slew rates at which a workunit counts as a drift scan.
pub(crate) fn drift_degrees_per_s(beam_degrees: f64, duration_s: f64) -> RangeInclusive<f64> {
    let [slowest, fastest] = DRIFT_BEAMS.map(|beams| beams * beam_degrees / duration_s);
    slowest..=fastest
}

/// Whether a workunit has a very low angle range (VLAR), which version 8 marks in its name.
pub(crate) fn is_vlar(angle_range_degrees: f64, beam_degrees: f64) -> bool {
    angle_range_degrees < 2.4 * beam_degrees
}

/// The longest FFT for a workunit of this many samples.
pub(crate) fn longest_fft(samples: usize) -> usize {
    LONGEST_FFT.min(samples / 2)
}

/// The chirp limits, given how long the longest spectrum lasts. They are version 8's, unless that is longer
/// than in any band of the usual width. The chirp step shrinks with the square of that time, and so the
/// limits then do too.
pub(crate) fn chirp_limits_hz_per_s(spectrum_s: f64) -> [f64; 2] {
    const LONGEST_USUAL_S: f64 = 20.0;
    [30.0, 100.0].map(|limit| limit * (LONGEST_USUAL_S / spectrum_s).min(1.0).powi(2))
}

/// Version 8's thresholds. They keep the false-alarm rate of each kind the same as the angle range changes
/// the number of trials.
pub(crate) fn thresholds(angle_range_degrees: f64) -> Thresholds {
    let angle = angle_range_degrees.min(10.0);
    let tail = |chisqr: f64| f64::from(ln_q(32.0, 32.0 * chisqr as f32));
    let wanted = tail(2.225) - libm::log(2.36368e8 / angle) + 19.5358;
    // Bisection finds the `null_chisqr` that has this tail.
    let mut low = 1.5;
    let mut high = 5.0;
    for _ in 0..24 {
        let middle = 0.5 * (low + high);
        if tail(middle) > wanted {
            low = middle;
        } else {
            high = middle;
        }
    }
    let rounded = |value: f64| (value * 1e5).round() / 1e5;
    Thresholds {
        pulse: rounded(19.5 + libm::log((4.52067e10 / angle).min(2.00382e11)) - 24.7894),
        triplet: rounded(8.5 + libm::log((3.25215e12 / angle).min(1.44774e13)) - 29.0652),
        gaussian_null_chisqr: rounded(low),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_are_those_of_real_headers() {
        let tracked = thresholds(STARE_DEGREES);
        let drifting = thresholds(0.775);
        assert!((tracked.pulse - 20.73409).abs() < 2e-5 && (tracked.triplet - 9.73841).abs() < 2e-5);
        // The formulas' constants are the numbers of trials at an angle range of 0.775°.
        let found = [drifting.pulse, drifting.triplet, drifting.gaussian_null_chisqr];
        assert!(found.iter().zip([19.5, 8.5, 2.225]).all(|(found, wanted)| (found - wanted).abs() < 1e-3));
    }
}
