//! Says which of the tones in a subband's samples it is to report.

use crate::band::Subbands;
use crate::tones::confirm::{Axes, Detection};
use crate::tones::options::ToneOptions;
use crate::tones::tone::Tone;

/// Gives `None` if the tone is another subband's to report, or the options leave it out.
pub(super) fn reported(
    detection: &Detection,
    axes: &Axes,
    subbands: &Subbands,
    subband: usize,
    options: &ToneOptions,
) -> Option<Tone> {
    let tone = detection.to_tone(axes);
    // Two subbands' fits differ a little. Both keep a tone at their common edge, and the two are merged.
    let slack_hz = tone.seen_line().reach_hz();
    let own_hz = subbands.own_hz(subband);
    let channel_hz = subbands.own_hz(0).start..subbands.own_hz(subbands.count - 1).end;
    let halfway_hz = detection.offset_hz(axes, axes.grid.spectra as f64 / 2.0);
    let while_on_hz = detection.offset_hz(axes, detection.fit.middle);
    // Just beyond a channel's edge lie aliases of its other edge.
    let is_own = if channel_hz.contains(&halfway_hz) {
        (own_hz.start - slack_hz..own_hz.end + slack_hz).contains(&halfway_hz)
            && channel_hz.contains(&while_on_hz)
    } else {
        own_hz.contains(&while_on_hz)
    };

    let [low_hz, high_hz] = tone.line().swept([axes.times_s.start, axes.times_s.end]);
    let is_wanted = match &options.frequencies_hz {
        Some(wanted) => low_hz - slack_hz <= *wanted.end() && high_hz + slack_hz >= *wanted.start(),
        None => true,
    };

    let doubt_hz_per_s = tone.width_hz / (axes.grid.integration_s() * tone.duty);
    let is_fast = tone.chirp_hz_per_s.abs() + doubt_hz_per_s >= options.min_drift_hz_per_s;
    (is_own && is_wanted && is_fast).then_some(tone)
}
