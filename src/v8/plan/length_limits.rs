//! The FFT lengths at which each search over time is made, and the chirp step that follows from them.

use super::folds::level;
use crate::formats::workunit::header::Header;

/// The shortest and longest FFT lengths that suit each search over time.
pub(super) struct LengthLimits {
    /// Whether the beam moves at a rate that allows the Gaussian search.
    pub drift_scan: bool,
    gaussian_max: usize,
    triplet_max: usize,
    pulse_min: usize,
    pulse_max: usize,
    /// The longest FFT length whose windows are long enough to report a pulse at all, or 0 if there is none.
    pulse_useful: usize,
}

impl LengthLimits {
    pub fn new(header: &Header) -> Self {
        let rules = &header.pulse;
        let samples = header.sample_count as f64;
        let beams = (header.angle_range_degrees / header.beam_width_degrees).max(1.0);
        let pulse_max = (samples / (rules.min_window as f64 * rules.beams * beams)) as usize;
        let pulse_max = pulse_max.min(rules.max_length);
        let is_useful = |length: &usize| {
            let window = (samples / *length as f64 / (rules.beams * beams) + 0.5) as usize;
            let shortest_fold = (window / 2).div_ceil(2);
            shortest_fold > 0 && level(3, shortest_fold, rules.thresh) <= window as f32
        };
        let lengths = header.lengths.iter().copied().filter(|&length| length <= pulse_max);
        Self {
            drift_scan: header.is_drift_scan(),
            gaussian_max: header.sample_count / header.gaussian.points,
            triplet_max: header.sample_count / header.triplet.min_window,
            pulse_min: (samples / (rules.max_window as f64 * beams * rules.beams)).ceil() as usize,
            pulse_max,
            pulse_useful: lengths.filter(is_useful).max().unwrap_or(0),
        }
    }

    pub fn has_gaussians(&self, length: usize) -> bool {
        self.drift_scan && length <= self.gaussian_max
    }

    pub fn has_pulses(&self, length: usize) -> bool {
        (self.pulse_min..=self.pulse_useful).contains(&length)
            && (!self.drift_scan || length <= self.gaussian_max)
    }

    /// The step between chirp rates at one FFT length. It is small enough to keep a signal in its bin for as
    /// long as any search follows it.
    pub fn step_hz_per_s(&self, header: &Header, length: usize) -> f64 {
        let duration_s = header.duration_s();
        let beam_s = duration_s / header.angle_range_degrees * header.beam_width_degrees;
        let fft_s = duration_s / (header.sample_count / length) as f64;
        let followed_s = if self.has_gaussians(length) {
            2.0 * beam_s
        } else if length <= self.pulse_max && length <= self.triplet_max {
            beam_s.min(header.beam_width_degrees / header.drift_degrees_per_s.start())
        } else {
            fft_s
        };
        header.chirp_resolution / (followed_s * fft_s)
    }
}
