//! Marks the hits that were also seen with the antenna pointed elsewhere, and so are not from the sky.

use super::{Hit, Report, ResultFile};
use crate::v8::same_source::{MAX_EXTRAPOLATION_S, Observed};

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
                    * hit.observed().seconds_to(time_jd).clamp(-MAX_EXTRAPOLATION_S, MAX_EXTRAPOLATION_S)
            });
            let reach_hz = tolerance_hz
                + hit.bin_width_hz()
                + widest_hz
                + hit.observed().drift_error_hz(MAX_EXTRAPOLATION_S);
            let above_hz = |other: &Hit| other.signal.detection_freq_hz - hit.signal.detection_freq_hz;
            let start =
                others.partition_point(|other| above_hz(other) < early_hz.min(late_hz).min(0.0) - reach_hz);
            let mut near = others[start..]
                .iter()
                .take_while(|other| above_hz(other) <= early_hz.max(late_hz).max(0.0) + reach_hz);
            hit.is_off_target =
                Some(near.any(|other| hit.observed().is_seen_again_in(other.observed(), tolerance_hz)));
        }
    }
}

impl Hit<'_> {
    fn observed(&self) -> Observed<'_> {
        Observed { signal: self.signal, bin_width_hz: self.bin_width_hz() }
    }
}
