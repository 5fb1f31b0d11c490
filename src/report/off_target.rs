//! Marks the hits that were also seen with the antenna pointed elsewhere, and so are not from the sky.

use super::{Hit, Report, ResultFile};
use crate::formats::signal::Detail;
use crate::formats::time::SECONDS_PER_DAY;
use crate::v8::survey::same_source::is_same_delay;

/// A drift is extrapolated for at most this long. Hits further apart match only at the same frequency.
const MAX_EXTRAPOLATION_S: f64 = 1800.0;

impl Report<'_> {
    pub fn mark_off_target(&mut self, off: &[ResultFile], tolerance_hz: f64) {
        let mut others: Vec<Hit> = off.iter().flat_map(|result| result.hits(false)).collect();
        others.sort_by(|a, b| a.signal.detection_freq_hz.total_cmp(&b.signal.detection_freq_hz));
        let widest_hz = others.iter().map(Hit::bin_width_hz).fold(0.0, f64::max);
        let times_jd = || others.iter().map(|other| other.signal.time_jd);
        let span_jd = [times_jd().fold(f64::MAX, f64::min), times_jd().fold(f64::MIN, f64::max)];
        for hit in &mut self.hits {
            let [early_hz, late_hz] = span_jd.map(|time_jd| {
                hit.signal.chirp_hz_per_s
                    * hit.seconds_to(time_jd).clamp(-MAX_EXTRAPOLATION_S, MAX_EXTRAPOLATION_S)
            });
            let reach_hz =
                tolerance_hz + hit.bin_width_hz() + widest_hz + hit.drift_error_hz(MAX_EXTRAPOLATION_S);
            let above_hz = |other: &Hit| other.signal.detection_freq_hz - hit.signal.detection_freq_hz;
            let start =
                others.partition_point(|other| above_hz(other) < early_hz.min(late_hz).min(0.0) - reach_hz);
            let mut near = others[start..]
                .iter()
                .take_while(|other| above_hz(other) <= early_hz.max(late_hz).max(0.0) + reach_hz);
            hit.is_off_target = Some(near.any(|other| hit.is_seen_again_in(other, tolerance_hz)));
        }
    }
}

impl Hit<'_> {
    /// Whether the other hit is at this one's frequency, or at the frequency that this one would have drifted
    /// to.
    fn is_seen_again_in(&self, other: &Hit, tolerance_hz: f64) -> bool {
        let above_hz = other.signal.detection_freq_hz - self.signal.detection_freq_hz;
        let reach_hz = tolerance_hz + 0.5 * (self.bin_width_hz() + other.bin_width_hz());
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

    fn seconds_to(&self, time_jd: f64) -> f64 {
        (time_jd - self.signal.time_jd) * SECONDS_PER_DAY
    }

    /// How far the uncertainty of the hit's drift rate can move its frequency in this time. That uncertainty
    /// is one bin per spectrum, with a cap because wide bins say almost nothing about the drift.
    fn drift_error_hz(&self, seconds: f64) -> f64 {
        const MAX_HZ_PER_S: f64 = 0.05;
        self.bin_width_hz().powi(2).min(MAX_HZ_PER_S) * seconds.abs()
    }
}
