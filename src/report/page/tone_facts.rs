//! What the page says of a tone, beyond its frequency, drift and strength.

use super::{megahertz, signed};
use crate::catalogue::Search;
use crate::tones::Tone;
use crate::tones::words::{figures, from_log10};

/// Up to this many sidebands are named. A figure shows all.
const MAX_NAMED_SIDEBANDS: usize = 6;

/// All that is known of it. Each sentence ends in a space.
pub(super) fn sentences(tone: &Tone, search: &Search) -> String {
    let mut text = shape(tone);
    if tone.freq_error_hz > 0.0 {
        text += &format!(
            "Its best straight line has errors of ±{} Hz and ±{} Hz/s. ",
            two_figures(tone.freq_error_hz),
            two_figures(tone.chirp_error_hz_per_s)
        );
    }
    if let [first_hz, second_hz] = tone.cn0_by_polarisation_hz[..] {
        text +=
            &format!("Its two polarisations have {} and {} Hz. ", signed(first_hz, 2), signed(second_hz, 2));
    }
    if let Some(scale) = search.flux_scale {
        text += &format!("It has {}. ", scale.describe(tone.cn0_hz));
    }
    if let Some(antenna) = &tone.antenna {
        text += &format!("Antenna {antenna} saw it. ");
    }
    text + &format!("False alarms in its search: {}. ", from_log10(tone.log10_false_alarms))
}

/// Its bend and its other lines. It is empty for one straight line.
pub(super) fn shape(tone: &Tone) -> String {
    bend(tone) + &other_lines(tone)
}

fn bend(tone: &Tone) -> String {
    if !tone.bends() {
        return String::new();
    }
    let track = &tone.track;
    let span_s = track.span();
    let end = |time_s: f64| {
        format!(
            "{} and {} Hz/s at {} s",
            megahertz(track.at(time_s)),
            signed(track.drift_at(time_s), 4),
            figures(time_s)
        )
    };
    let bend = two_figures(track.bend());
    format!("It bends by {bend} Hz/s² on average, from {} to {}. ", end(span_s.start), end(span_s.end))
}

fn other_lines(tone: &Tone) -> String {
    let offsets =
        || Vec::from_iter(tone.sidebands.iter().map(|sideband| signed(sideband.offset_hz, 1))).join(", ");
    match (tone.comb_spacing_hz, tone.sidebands.len()) {
        (Some(spacing_hz), others) => format!(
            "It is a comb of {} lines {} Hz apart, and its C/N0 is that of all. ",
            others + 1,
            figures(spacing_hz)
        ),
        (None, 0) => String::new(),
        (None, 1..=MAX_NAMED_SIDEBANDS) => format!("It has sidebands at {} Hz from its track. ", offsets()),
        (None, count) => format!("It has {count} sidebands. "),
    }
}

fn two_figures(value: f64) -> String {
    const MOST_DECIMALS: f64 = 9.0;
    signed(value, (1.0 - value.abs().log10().floor()).clamp(0.0, MOST_DECIMALS) as usize)
}
