//! Builds a new workunit header from version 8's fixed settings and the values that vary.

use std::ops::RangeInclusive;

use super::header::{Band, Pointing};
use crate::formats::xml::Element;

/// The values that differ between the headers that we write.
pub(crate) struct HeaderTemplate {
    pub name: String,
    pub samples: usize,
    pub bits_per_sample: usize,
    pub band: Band,
    /// The band's number among the outputs of the splitter's FFT, which has `splitter_length` points.
    pub subband: usize,
    pub splitter_length: usize,
    /// Where the beam pointed at the first sample, and at the last.
    pub track: [Pointing; 2],
    pub angle_range_degrees: f64,
    /// The beam's width at `receiver_hz`.
    pub beam_width_degrees: f64,
    pub receiver_hz: f64,
    pub drift_degrees_per_s: RangeInclusive<f64>,
    pub thresholds: Thresholds,
    pub longest_fft: usize,
    /// The chirp limit for all FFT lengths, and the limit for all but the longest two.
    pub chirp_limits_hz_per_s: [f64; 2],
    pub max_signals: usize,
}

/// The thresholds that depend on how far the beam moved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thresholds {
    pub pulse: f64,
    pub triplet: f64,
    pub gaussian_null_chisqr: f64,
}

impl HeaderTemplate {
    pub fn element(&self) -> Element {
        let band = &self.band;
        let splitter = [
            ("fft_len", self.splitter_length),
            ("ifft_len", band.channels),
            ("wu_bits_per_sample", self.bits_per_sample),
        ];
        let mut splitter = numbers("splitter_cfg", &splitter.map(|(name, count)| (name, count as f64)));
        splitter.children.push(Element::leaf("data_type", "encoded"));
        let receiver = [("beam_width", self.beam_width_degrees), ("center_freq", self.receiver_hz / 1e6)];
        let group = [self.data(), numbers("receiver_cfg", &receiver), splitter, self.analysis()];
        let mut subband = vec![
            ("number", self.subband as f64),
            ("center", band.center_hz),
            ("base", band.base_hz),
            ("sample_rate", band.sample_rate_hz),
        ];
        if let Some(own) = &band.own_hz {
            subband.extend([("own_low", *own.start()), ("own_high", *own.end())]);
        }
        Element::parent(
            "workunit_header",
            [
                Element::leaf("name", &self.name),
                Element::parent("group_info", group),
                numbers("subband_desc", &subband),
            ],
        )
    }

    fn data(&self) -> Element {
        let [start, end] = self.track;
        let mut data = numbers(
            "data_desc",
            &[
                ("start_ra", start.ra_hours),
                ("start_dec", start.decl_degrees),
                ("end_ra", end.ra_hours),
                ("end_dec", end.decl_degrees),
                ("true_angle_range", self.angle_range_degrees),
                ("time_recorded_jd", start.time_jd),
                ("nsamples", self.samples as f64),
            ],
        );
        let pointing = |at: Pointing| {
            numbers("coordinate_t", &[("time", at.time_jd), ("ra", at.ra_hours), ("dec", at.decl_degrees)])
        };
        data.children.push(Element::parent("coords", self.track.map(pointing)));
        data
    }

    fn analysis(&self) -> Element {
        let longest = self.longest_fft as f64;
        let mut analysis = numbers(
            "analysis_cfg",
            &[
                ("spike_thresh", 24.0),
                ("spikes_per_spectrum", 1.0),
                ("autocorr_thresh", 17.8),
                ("autocorr_per_spectrum", 1.0),
                ("autocorr_fftlen", longest),
                ("gauss_null_chi_sq_thresh", self.thresholds.gaussian_null_chisqr),
                ("gauss_chi_sq_thresh", 1.42),
                ("gauss_power_thresh", 3.0),
                ("gauss_peak_power_thresh", 3.2),
                ("gauss_pot_length", 64.0),
                ("pulse_thresh", self.thresholds.pulse),
                ("pulse_display_thresh", 0.5),
                ("pulse_max", 40960.0),
                ("pulse_min", 16.0),
                ("pulse_fft_max", 8192.0),
                ("pulse_pot_length", 256.0),
                ("pulse_beams", 1.0),
                ("triplet_thresh", self.thresholds.triplet),
                ("triplet_max", 131072.0),
                ("triplet_min", 16.0),
                ("triplet_pot_length", 256.0),
                ("pot_overlap_factor", 0.5),
                ("pot_t_offset", 1.0),
                ("pot_min_slew", *self.drift_degrees_per_s.start()),
                ("pot_max_slew", *self.drift_degrees_per_s.end()),
                ("chirp_resolution", 0.1665),
                ("analysis_fft_lengths", lengths_up_to(longest)),
                ("bsmooth_boxcar_length", longest / 16.0),
                ("bsmooth_chunk_size", longest / 4.0),
                ("max_signals", self.max_signals as f64),
            ],
        );
        let range = |(limit, longest): (f64, f64)| {
            numbers("chirp_parameter_t", &[("chirp_limit", limit), ("fft_len_flags", lengths_up_to(longest))])
        };
        let ranges = self.chirp_limits_hz_per_s.into_iter().zip([longest, longest / 4.0]);
        analysis.children.push(Element::parent("chirps", ranges.map(range)));
        analysis
    }
}

/// The bit mask of all FFT lengths from 8 to `longest`, which is their sum.
fn lengths_up_to(longest: f64) -> f64 {
    2.0 * longest - 8.0
}

fn numbers(name: &str, fields: &[(&str, f64)]) -> Element {
    Element::parent(name, fields.iter().map(|(name, value)| Element::leaf(name, value)))
}
