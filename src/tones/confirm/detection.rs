//! A signal in one subband's bins and spectra, and the same in hertz and seconds.

use std::f64::consts::LN_10;

use super::axes::Axes;
use super::description::Description;
use super::fit::steepest;
use crate::sky::Track;
use crate::tones::family::Line;
use crate::tones::tone::{Sideband, Tone};

pub(in crate::tones) struct Detection {
    pub description: Description,
    pub ln_false_alarms: f64,
    /// Its power over the least that makes a hit.
    pub strength: f64,
}

impl Detection {
    /// `noise` is the true power of the noise in a bin, in each polarisation.
    pub fn to_tone(&self, axes: &Axes, noise: &[f64]) -> Tone {
        let Description { fit, measures, sidebands, comb_spacing, .. } = &self.description;
        let bin_hz = axes.grid.bin_hz();
        let mut track = fit.curve.mapped(|time| axes.seconds(time), |bin| axes.hz(bin));
        // The last spectrum may reach past the recording's end.
        if track.span().contains(&axes.times_s.end) && track.span().start < axes.times_s.end {
            track = track.over(track.span().start..axes.times_s.end);
        }
        let line: Track = track.best_line();
        let cn0_by_polarisation_hz: Vec<f64> =
            measures.powers.iter().zip(noise).map(|(power, noise)| power / noise * bin_hz).collect();
        let cn0_hz = cn0_by_polarisation_hz.iter().sum::<f64>() / noise.len() as f64;
        let sideband =
            |line: &Line| Sideband { offset_hz: line.offset * bin_hz, cn0_hz: line.power * cn0_hz };
        let chirp_error_hz_per_s = measures.drift_error * axes.grid.unit_drift_hz_per_s();
        let resolution_hz = axes.grid.resolution(steepest(&fit.curve)) * bin_hz;
        let watched_s = measures.watched.len() as f64 * axes.grid.spectrum_s;
        let middle_s = axes.seconds(measures.middle);
        let on_s = measures.duty * watched_s;
        Tone {
            freq_hz: line.at(0.0),
            freq_error_hz: (measures.bin_error * bin_hz)
                .hypot(chirp_error_hz_per_s * axes.seconds(measures.surest_time)),
            time_jd: axes.start_jd,
            chirp_hz_per_s: line.drift,
            chirp_error_hz_per_s,
            track,
            width_hz: resolution_hz.max(fit.width as f64 * bin_hz) / measures.joined as f64,
            cn0_hz,
            cn0_by_polarisation_hz,
            sidebands: sidebands.iter().map(sideband).collect(),
            comb_spacing_hz: comb_spacing.map(|spacing| spacing * bin_hz),
            false_alarms: libm::exp(self.ln_false_alarms),
            log10_false_alarms: self.ln_false_alarms / LN_10,
            duty: measures.duty,
            times_s: axes.times_s.clone(),
            is_injected: false,
            antenna: None,
            measured_s: middle_s - on_s / 2.0..middle_s + on_s / 2.0,
            bin_hz: resolution_hz,
            strength: self.strength,
            light_curve: measures
                .light_curve
                .iter()
                .map(|&[time, share]| [axes.seconds(time), share * cn0_hz])
                .collect(),
            waterfall: None,
        }
    }
}
