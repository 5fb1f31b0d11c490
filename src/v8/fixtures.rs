//! Workunits for the tests of this folder.

use std::path::Path;

use crate::compute::complex::single;
use crate::compute::noise::noise;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::{Band, Pointing};
use crate::formats::workunit::template::{HeaderTemplate, Thresholds};
use crate::formats::workunit::{Workunit, compose, payload};

/// Seeded noise in Arecibo's band, during which the telescope moves by this many beam widths.
pub(crate) fn noise_workunit(seed: u64, samples: usize, beams: f64) -> Workunit {
    let band =
        Band { center_hz: 1420e6, base_hz: 1420e6, sample_rate_hz: 9765.625, channels: 8, own_hz: None };
    let beam_width_degrees = 0.05 * samples as f64 / f64::from(1 << 20);
    let pointing = |share: f64| Pointing {
        time_jd: 2_460_000.5 + share * samples as f64 / band.sample_rate_hz / SECONDS_PER_DAY,
        ra_hours: 19.0 + share * beams * beam_width_degrees / 15.0,
        decl_degrees: 0.0,
    };
    let triplet = if beams < 2.4 { 9.74 } else { 9.1 };
    let template = HeaderTemplate {
        name: "noise".to_owned(),
        samples,
        bits_per_sample: 4,
        subband: 0,
        splitter_length: 2048,
        track: [0.0, 1.0].map(pointing),
        angle_range_degrees: beams * beam_width_degrees,
        beam_width_degrees,
        receiver_hz: band.center_hz,
        band,
        drift_degrees_per_s: 0.0021..=0.0105,
        thresholds: Thresholds { pulse: 20.1, triplet, gaussian_null_chisqr: 2.25 },
        longest_fft: samples.min(1 << 20) / 8,
        chirp_limits_hz_per_s: [30.0, 100.0],
        max_signals: 30,
    };
    // This scale suits the levels of four-bit samples.
    let scaled = noise(seed).take(samples).map(|sample| single(sample * (2.2086 * std::f64::consts::SQRT_2)));
    let text = compose(&template.element(), &payload::pack(&scaled.collect::<Vec<_>>(), 4));
    Workunit::parse(text.as_bytes(), Path::new("noise")).unwrap()
}
