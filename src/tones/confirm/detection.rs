//! A tone in one subband's bins and spectra, and the same in hertz and seconds.

use std::ops::Range;

use super::fit::Fit;
use crate::tones::grid::Grid;
use crate::tones::tone::Tone;

pub(in crate::tones) struct Detection {
    pub fit: Fit,
    pub false_alarms: f64,
    /// Its power over the least that makes a hit.
    pub strength: f64,
}

/// Where a subband's bins and spectra lie in a recording.
pub(in crate::tones) struct Axes {
    pub grid: Grid,
    /// The centre of its channel.
    pub center_hz: f64,
    /// Its bin 0, counted from that centre.
    pub base_hz: f64,
    /// Its integration, counted from the recording's start.
    pub times_s: Range<f64>,
    /// The recording's start.
    pub start_jd: Option<f64>,
}

impl Detection {
    /// Its frequency at a time that is counted in spectra, above the centre of its channel.
    pub fn offset_hz(&self, axes: &Axes, time: f64) -> f64 {
        axes.base_hz + self.fit.line.track.at(time) * axes.grid.bin_hz()
    }

    pub fn to_tone(&self, axes: &Axes) -> Tone {
        let Fit { line, power, duty, middle } = self.fit;
        let bin_hz = axes.grid.bin_hz();
        let chirp_hz_per_s = line.track.drift * bin_hz * bin_hz;
        let first_hz = axes.center_hz + self.offset_hz(axes, 0.0);
        let middle_s = axes.times_s.start + middle / bin_hz;
        let on_s = duty * axes.grid.integration_s();
        Tone {
            freq_hz: first_hz - chirp_hz_per_s * axes.times_s.start,
            time_jd: axes.start_jd,
            chirp_hz_per_s,
            width_hz: line.width * bin_hz,
            cn0_hz: power * bin_hz,
            false_alarms: self.false_alarms,
            duty,
            times_s: axes.times_s.clone(),
            is_injected: false,
            freq_error_hz: 0.1 * bin_hz,
            chirp_error_hz_per_s: 0.2 * bin_hz / axes.grid.integration_s(),
            track: crate::sky::Curve::sampled(axes.times_s.clone(), 2, |time_s| {
                first_hz + chirp_hz_per_s * (time_s - axes.times_s.start)
            }),
            cn0_by_polarisation_hz: vec![power * bin_hz; axes.grid.polarisations],
            sidebands: Vec::new(),
            comb_spacing_hz: None,
            log10_false_alarms: self.false_alarms.max(1e-300).log10(),
            antenna: None,
            measured_s: middle_s - on_s / 2.0..middle_s + on_s / 2.0,
            bin_hz,
            strength: self.strength,
        }
    }
}
