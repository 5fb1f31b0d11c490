//! The header of a synthetic workunit: Arecibo's band, and version 8's usual thresholds.

use super::Recipe;
use crate::detect::locate::SECONDS_PER_DAY;
use crate::xml::Element;

const SAMPLE_RATE_HZ: f64 = 9765.625;
const BASE_HZ: f64 = 1420e6;
const RECORDED_JD: f64 = 2_460_000.5;
const RA_HOURS: f64 = 19.0;
const FULL_SAMPLES: usize = 1 << 20;
const FULL_BEAM_DEGREES: f64 = 0.05;

pub(super) fn element(recipe: &Recipe) -> Element {
    // A shorter workunit gets a narrower beam, so that the same number of beams is the same slew.
    let beam_degrees = FULL_BEAM_DEGREES * recipe.samples as f64 / FULL_SAMPLES as f64;
    let mut splitter = numbers(
        "splitter_cfg",
        &[("fft_len", 2048.0), ("ifft_len", 8.0), ("wu_bits_per_sample", recipe.bits_per_sample as f64)],
    );
    splitter.children.push(Element::leaf("data_type", "encoded"));
    let group = [
        data(recipe, recipe.beams * beam_degrees),
        numbers("receiver_cfg", &[("beam_width", beam_degrees), ("center_freq", BASE_HZ / 1e6)]),
        splitter,
        analysis(recipe),
    ];
    let subband = numbers(
        "subband_desc",
        &[("number", 0.0), ("center", BASE_HZ), ("base", BASE_HZ), ("sample_rate", SAMPLE_RATE_HZ)],
    );
    Element::parent(
        "workunit_header",
        [Element::leaf("name", &recipe.name), Element::parent("group_info", group), subband],
    )
}

/// A track along the equator.
fn data(recipe: &Recipe, angle_degrees: f64) -> Element {
    let days = recipe.samples as f64 / SAMPLE_RATE_HZ / SECONDS_PER_DAY;
    let end_hours = (RA_HOURS + angle_degrees / 15.0) % 24.0;
    let mut data = numbers(
        "data_desc",
        &[
            ("start_ra", RA_HOURS),
            ("start_dec", 0.0),
            ("end_ra", end_hours),
            ("end_dec", 0.0),
            ("true_angle_range", angle_degrees),
            ("time_recorded_jd", RECORDED_JD),
            ("nsamples", recipe.samples as f64),
        ],
    );
    let pointing = |(time, ra)| numbers("coordinate_t", &[("time", time), ("ra", ra), ("dec", 0.0)]);
    data.children.push(Element::parent(
        "coords",
        [(RECORDED_JD, RA_HOURS), (RECORDED_JD + days, end_hours)].map(pointing),
    ));
    data
}

fn analysis(recipe: &Recipe) -> Element {
    let longest = (recipe.samples.min(FULL_SAMPLES) / 8) as f64;
    let mut analysis = numbers(
        "analysis_cfg",
        &[
            ("spike_thresh", 24.0),
            ("spikes_per_spectrum", 1.0),
            ("autocorr_thresh", 17.8),
            ("autocorr_per_spectrum", 1.0),
            ("autocorr_fftlen", longest),
            ("gauss_null_chi_sq_thresh", 2.25),
            ("gauss_chi_sq_thresh", 1.42),
            ("gauss_power_thresh", 3.0),
            ("gauss_peak_power_thresh", 3.2),
            ("gauss_pot_length", 64.0),
            ("pulse_thresh", 20.1),
            ("pulse_display_thresh", 0.5),
            ("pulse_max", 40960.0),
            ("pulse_min", 16.0),
            ("pulse_fft_max", 8192.0),
            ("pulse_pot_length", 256.0),
            ("pulse_beams", 1.0),
            ("triplet_thresh", if recipe.beams < 2.4 { 9.74 } else { 9.1 }),
            ("triplet_max", 131072.0),
            ("triplet_min", 16.0),
            ("triplet_pot_length", 256.0),
            ("pot_overlap_factor", 0.5),
            ("pot_t_offset", 1.0),
            ("pot_min_slew", 0.0021),
            ("pot_max_slew", 0.0105),
            ("chirp_resolution", 0.1665),
            ("analysis_fft_lengths", 2.0 * longest - 8.0),
            ("bsmooth_boxcar_length", longest / 16.0),
            ("bsmooth_chunk_size", longest / 4.0),
            ("max_signals", recipe.max_signals as f64),
        ],
    );
    let range = |(limit, longest): (f64, f64)| {
        numbers("chirp_parameter_t", &[("chirp_limit", limit), ("fft_len_flags", 2.0 * longest - 8.0)])
    };
    let ranges = recipe.chirp_limits_hz_per_s.into_iter().zip([longest, longest / 4.0]);
    analysis.children.push(Element::parent("chirps", ranges.map(range)));
    analysis
}

fn numbers(name: &str, fields: &[(&str, f64)]) -> Element {
    Element::parent(name, fields.iter().map(|(name, value)| Element::leaf(name, value)))
}
