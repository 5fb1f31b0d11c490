//! The header of a synthetic workunit: Arecibo's band, and version 8's usual thresholds.

use super::Recipe;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::{Band, Pointing};
use crate::formats::workunit::template::{HeaderTemplate, Thresholds};
use crate::formats::xml::Element;

const SAMPLE_RATE_HZ: f64 = 9765.625;
const BASE_HZ: f64 = 1420e6;
pub(super) const RECORDED_JD: f64 = 2_460_000.5;
const RA_HOURS: f64 = 19.0;
const FULL_SAMPLES: usize = 1 << 20;
const FULL_BEAM_DEGREES: f64 = 0.05;

/// The header for a recipe. The beam moves along the celestial equator.
pub(super) fn element(recipe: &Recipe) -> Element {
    // A shorter workunit gets a narrower beam, so that the same number of beams is the same slew.
    let beam_width_degrees = FULL_BEAM_DEGREES * recipe.samples as f64 / FULL_SAMPLES as f64;
    let angle_range_degrees = recipe.beams * beam_width_degrees;
    let days = recipe.samples as f64 / SAMPLE_RATE_HZ / SECONDS_PER_DAY;
    let start = Pointing { time_jd: RECORDED_JD, ra_hours: RA_HOURS, decl_degrees: 0.0 };
    let end = Pointing {
        time_jd: RECORDED_JD + days,
        ra_hours: (RA_HOURS + angle_range_degrees / 15.0) % 24.0,
        decl_degrees: 0.0,
    };
    let triplet = if recipe.beams < 2.4 { 9.74 } else { 9.1 };
    let template = HeaderTemplate {
        name: recipe.name.clone(),
        samples: recipe.samples,
        bits_per_sample: recipe.bits_per_sample,
        band: Band {
            center_hz: BASE_HZ,
            base_hz: BASE_HZ,
            sample_rate_hz: SAMPLE_RATE_HZ,
            channels: 8,
            own_hz: None,
        },
        subband: 0,
        splitter_length: 2048,
        track: [start, end],
        angle_range_degrees,
        beam_width_degrees,
        receiver_hz: BASE_HZ,
        drift_degrees_per_s: 0.0021..=0.0105,
        thresholds: Thresholds { pulse: 20.1, triplet, gaussian_null_chisqr: 2.25 },
        longest_fft: recipe.samples.min(FULL_SAMPLES) / 8,
        chirp_limits_hz_per_s: recipe.chirp_limits_hz_per_s,
        max_signals: recipe.max_signals,
    };
    template.element()
}
