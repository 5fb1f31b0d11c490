//! The rules by which two signals are taken to come from one source.

use super::footprint::{Footprint, Track};
use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::Header;

/// Two delays this close are the same echo.
const SAME_DELAY_S: f64 = 1e-3;
/// A period is taken for a multiple of another if it is within this share of that one, and one spectrum.
const SAME_PERIOD: f64 = 0.01;

/// One source is not the strongest at FFT lengths that differ by more than this factor.
const SAME_RESOLUTION: f64 = 64.0;
/// So wide a band that no frequency wraps round it.
const NO_WRAPPING_HZ: f64 = 1e18;

/// A drift is extrapolated for at most this long. Signals further apart match only at the same frequency.
pub(crate) const MAX_EXTRAPOLATION_S: f64 = 1800.0;

/// Whether two autocorrelations are of the same echo.
fn is_same_delay(a_s: f64, b_s: f64) -> bool {
    (a_s - b_s).abs() < SAME_DELAY_S
}

/// Whether two hits of one workunit are one echo, or one train of pulses that is wider than a bin.
pub(super) fn in_one_workunit(a: &Signal, b: &Signal, rate_hz: f64) -> bool {
    match (&a.detail, &b.detail) {
        (&Detail::Autocorr { delay_s: a }, &Detail::Autocorr { delay_s: b }) => is_same_delay(a, b),
        (&Detail::Pulse { period_s: first, .. }, &Detail::Pulse { period_s: second, .. }) => {
            let (short_s, long_s) = (first.min(second), first.max(second));
            let spectrum_s = a.fft_len.max(b.fft_len) as f64 / rate_hz;
            (long_s - (long_s / short_s).round() * short_s).abs() < spectrum_s.min(SAME_PERIOD * short_s)
        }
        _ => false,
    }
}

/// Whether a hit of one workunit is a stronger view of a hit of another, which overlaps it in time or frequency.
pub(crate) fn in_neighbours([(strong, own), (weak, other)]: [(&Signal, &Header); 2]) -> bool {
    if let (&Detail::Autocorr { delay_s: a }, &Detail::Autocorr { delay_s: b }) =
        (&strong.detail, &weak.detail)
    {
        return is_same_delay(a, b);
    }
    let (strong, mut weak) = (Footprint::of(strong, own), Footprint::of(weak, other));
    let later_s = (other.recorded_jd - own.recorded_jd) * SECONDS_PER_DAY;
    weak.track = Track {
        offset_hz: other.band.base_hz - own.band.base_hz + weak.track.hz_at(-later_s),
        span_s: weak.track.span_s.map(|time_s| time_s + later_s),
        ..weak.track
    };
    (1.0 / SAME_RESOLUTION..=SAME_RESOLUTION).contains(&(strong.track.spectrum_s / weak.track.spectrum_s))
        && ![strong.kind, weak.kind].contains(&Kind::Autocorr)
        && strong.could_make(&weak, own.spike.thresh, NO_WRAPPING_HZ)
}

/// A signal, and the width of the bin that it was seen in.
#[derive(Clone, Copy)]
pub(crate) struct Observed<'a> {
    pub signal: &'a Signal,
    pub bin_width_hz: f64,
}

impl Observed<'_> {
    /// Whether a signal from another observation is at this one's frequency, or at the frequency that this
    /// one would have drifted to.
    pub fn is_seen_again_in(self, other: Self, tolerance_hz: f64) -> bool {
        let above_hz = other.signal.detection_freq_hz - self.signal.detection_freq_hz;
        let reach_hz = tolerance_hz + 0.5 * (self.bin_width_hz + other.bin_width_hz);
        let apart_s = self.seconds_to(other.signal.time_jd);
        match (&self.signal.detail, &other.signal.detail) {
            (Detail::Autocorr { delay_s: own }, Detail::Autocorr { delay_s }) => {
                is_same_delay(*own, *delay_s) && self.signal.freq_hz == other.signal.freq_hz
            }
            (Detail::Autocorr { .. }, _) | (_, Detail::Autocorr { .. }) => false,
            _ => {
                let off_track_hz = above_hz - self.signal.chirp_hz_per_s * apart_s;
                above_hz.abs() <= reach_hz
                    || (apart_s.abs() <= MAX_EXTRAPOLATION_S
                        && off_track_hz.abs() <= reach_hz + self.drift_error_hz(apart_s))
            }
        }
    }

    pub fn seconds_to(self, time_jd: f64) -> f64 {
        (time_jd - self.signal.time_jd) * SECONDS_PER_DAY
    }

    /// How far the uncertainty of the drift rate can move the frequency in this time. That uncertainty is one
    /// bin per spectrum, with a cap because wide bins say almost nothing about the drift.
    pub fn drift_error_hz(self, seconds: f64) -> f64 {
        const MAX_HZ_PER_S: f64 = 0.05;
        self.bin_width_hz.powi(2).min(MAX_HZ_PER_S) * seconds.abs()
    }
}
