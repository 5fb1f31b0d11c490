//! Finds a survey's strong carriers, and takes them out of the samples before the search.
//!
//! A strong carrier is over the threshold at nearly every chirp rate, raises the mean that weaker signals are
//! measured against, and upsets the baseline's smoothing. In a [`Spectrogram`] it is a [ridge](ridges). Each
//! straight line along a ridge is [fitted](fit) as one tone, which becomes a hit, and its part of the ridge is
//! replaced by noise. Like the plain detectors, all this gives the same bits on every machine.

mod fit;

use num_complex::Complex32;

use super::detect::locate::{in_band_hz, locate};
use super::detect::peaks;
use super::footprint::Trace;
use super::plan::Plan;
use crate::band::carriers::ridges::{self, Line, Run};
use crate::band::carriers::spectrogram::Spectrogram;
use crate::compute::statistics::median;
use crate::formats::signal::Signal;

/// The longest frames. Each further pass has frames a quarter as long, in which a faster drift is still sharp.
const LONGEST_FRAME: usize = 16384;
const SHORTEST_FRAME: usize = 256;
const PASSES: usize = 3;
/// A carrier lasts for at least this many of the longest frames, which overlap by half.
const MIN_FRAMES: usize = 5;
/// What is left of a carrier lies within this many of its frames' bins.
const REMNANT_BINS: f64 = 4.0;
/// However strong a pure tone is, it takes fewer bins of a frame than this, besides twice those that its drift crosses.
const PURE_BINS: f64 = 16.0;

pub(crate) struct Carrier {
    /// The spike that it makes in the spectrum where it is strongest.
    pub signal: Signal,
    trace: Trace,
    /// What was replaced by noise, in order of time, and the length of those frames.
    runs: Vec<Run>,
    frame_length: usize,
}

/// Replaces the carriers in the samples by noise, and gives them.
pub(crate) fn take_out(samples: &mut [Complex32], plan: &Plan) -> Vec<Carrier> {
    let Some(longest_fft) = plan.longest_spike_fft() else { return Vec::new() };
    let longest = LONGEST_FRAME.min(longest_fft).min(1 << (samples.len() / 8).ilog2());
    let mut carriers: Vec<Carrier> = Vec::new();
    // Noise never reaches the first, and the second keeps a carrier over the threshold.
    let peak_power = 30f32.max(1.25 * plan.header.spike.thresh as f32);
    let frame_lengths = (0..PASSES).map(|pass| longest >> (2 * pass));
    for frame_length in frame_lengths.filter(|&length| length >= SHORTEST_FRAME) {
        let spectrogram = Spectrogram::new(samples, frame_length);
        let first = carriers.len();
        let min_frames = MIN_FRAMES * longest / frame_length;
        for line in ridges::lines(spectrogram.runs(peak_power), frame_length, min_frames) {
            carriers.extend(Carrier::along(line, samples, &spectrogram, longest_fft, plan));
        }
        spectrogram.replace_by_noise(carriers[first..].iter().flat_map(|carrier| &carrier.runs), samples);
    }
    carriers
}

/// Gives the places of these carriers new noise, at the level that the samples have now.
pub(super) fn replace_again(carriers: &[Carrier], samples: &mut [Complex32]) {
    for of_pass in carriers.chunk_by(|a, b| a.frame_length == b.frame_length) {
        let spectrogram = Spectrogram::new(samples, of_pass[0].frame_length);
        spectrogram.replace_by_noise(of_pass.iter().flat_map(|carrier| &carrier.runs), samples);
    }
}

impl Carrier {
    /// `None` if the line is not a steady tone's. The search then deals with it.
    fn along(
        line: Line,
        samples: &[Complex32],
        spectrogram: &Spectrogram,
        longest_fft: usize,
        plan: &Plan,
    ) -> Option<Self> {
        let tone = fit::tone(&line, samples, spectrogram, longest_fft)?;
        let header = &plan.header;
        let rate_hz = header.band.sample_rate_hz;
        let raw = peaks::spike(tone.power, 0, tone.spectrum, tone.length, header.spike, &header.band);
        let spectrum_s = tone.length as f64 / rate_hz;
        let trace = Trace {
            offset_hz: tone.turns_per_sample * rate_hz,
            drift_hz_per_s: tone.drift * rate_hz * rate_hz,
            span_s: [-0.5, 0.5].map(|share| raw.time_s + share * spectrum_s),
            spectrum_s,
        };
        if !raw.reported {
            return None;
        }
        let time_s = raw.time_s;
        let detection_freq_hz = in_band_hz(&header.band, header.band.base_hz + trace.hz_at(time_s));
        let signal = Signal {
            freq_hz: detection_freq_hz - trace.drift_hz_per_s * time_s,
            detection_freq_hz,
            detections: Some(line.runs.len() as u64),
            ..locate(header, tone.length, trace.drift_hz_per_s, raw)
        };
        Some(Self { signal, trace, runs: line.runs, frame_length: spectrogram.frame_length })
    }

    /// Whether it is wider than a pure tone, so that its nearest sidebands were taken out with it.
    pub fn is_modulated(&self, rate_hz: f64) -> bool {
        let frame_s = self.frame_length as f64 / rate_hz;
        let crossed_bins = self.trace.drift_hz_per_s.abs() * frame_s * frame_s;
        let mut widths = Vec::from_iter(self.runs.iter().map(|run| (run.bins.end - run.bins.start) as f64));
        median(&mut widths) > PURE_BINS + 2.0 * crossed_bins
    }

    /// Whether a trace follows this carrier from end to end, and so may be a part of it that was too faint to take
    /// out.
    pub fn may_have_left(&self, other: &Trace, rate_hz: f64) -> bool {
        let length = self.frame_length as f64;
        let frame_s = length / rate_hz;
        let reach_bins = REMNANT_BINS + 1.5 * frame_s / other.spectrum_s;
        let is_near = |time_s: f64| {
            let bins_from = |bin: f64| {
                ((other.hz_at(time_s) * frame_s - bin + length / 2.0).rem_euclid(length) - length / 2.0).abs()
            };
            let frame = 2.0 * time_s / frame_s;
            let runs = &self.runs[self.runs.partition_point(|run| (run.frame as f64) < frame - 2.0)..];
            let mut recent = runs.iter().take_while(|run| run.frame as f64 <= frame + 2.0);
            bins_from(self.trace.hz_at(time_s) * frame_s) <= reach_bins
                || recent.any(|run| bins_from(run.center) <= reach_bins)
        };
        other.spectrum_s >= frame_s / 16.0 && other.span_s.into_iter().all(is_near)
    }
}
