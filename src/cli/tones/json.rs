//! A tone search's hits, limits and zones as JSON.

use std::ops::{Range, RangeInclusive};

use serde_json::{Value, json};

use crate::{FluxScale, Limit, Searched, Tone, Zone};

/// One object with the keys of all these. Of two values for a key, the later holds.
pub fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    let fields = parts.into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}

pub fn hit(hit: &Tone, scale: Option<FluxScale>) -> Value {
    let track = &hit.track;
    let Range { start: start_s, end: end_s } = track.span();
    let as_line = json!({
        "kind": "tone", "freq_hz": hit.freq_hz, "freq_error_hz": hit.freq_error_hz, "time_jd": hit.time_jd,
        "chirp_hz_per_s": hit.chirp_hz_per_s, "chirp_error_hz_per_s": hit.chirp_error_hz_per_s,
        "width_hz": hit.width_hz, "cn0_hz": hit.cn0_hz, "cn0_by_polarisation_hz": hit.cn0_by_polarisation_hz,
        "false_alarms": hit.false_alarms, "log10_false_alarms": hit.log10_false_alarms, "duty": hit.duty,
        "times_s": [hit.times_s.start, hit.times_s.end], "injected": hit.is_injected, "antenna": hit.antenna,
        "sidebands": hit.sidebands, "comb_spacing_hz": hit.comb_spacing_hz,
    });
    let as_curve = json!({
        "track": { "times_s": [start_s, end_s], "knots_hz": track.knots() }, "bend_hz_per_s2": track.bend(),
        "start_freq_hz": track.at(start_s), "start_chirp_hz_per_s": track.drift_at(start_s),
        "end_freq_hz": track.at(end_s), "end_chirp_hz_per_s": track.drift_at(end_s),
    });
    merged([as_line, as_curve, in_watts("", Some(hit.cn0_hz), scale)])
}

pub fn searched(band: &Searched) -> Value {
    extent(&band.frequencies_hz, &band.times_s)
}

pub fn limit(limit: &Limit, scale: Option<FluxScale>) -> Value {
    merged([extent(&limit.frequencies_hz, &limit.times_s), faintest(limit.faintest_cn0_hz, scale)])
}

pub fn zone(zone: &Zone) -> Value {
    merged([extent(&zone.frequencies_hz, &zone.times_s), json!({ "kind": zone.kind, "cn0_hz": zone.cn0_hz })])
}

/// The keys that state a limit.
pub fn faintest(cn0_hz: Option<f64>, scale: Option<FluxScale>) -> Value {
    merged([json!({ "faintest_cn0_hz": cn0_hz }), in_watts("faintest_", cn0_hz, scale)])
}

fn extent(frequencies_hz: &RangeInclusive<f64>, times_s: &Range<f64>) -> Value {
    json!({
        "frequencies_hz": [frequencies_hz.start(), frequencies_hz.end()],
        "times_s": [times_s.start, times_s.end],
    })
}

/// The flux and the EIRP of a C/N0, under keys that start with `prefix`. Each is there only if the scale gives it.
fn in_watts(prefix: &str, cn0_hz: Option<f64>, scale: Option<FluxScale>) -> Value {
    let mut keys = json!({});
    let Some(scale) = scale else { return keys };
    keys[format!("{prefix}flux_w_per_m2")] = json!(cn0_hz.map(|cn0_hz| scale.flux_w_per_m2(cn0_hz)));
    if scale.distance_m.is_some() {
        keys[format!("{prefix}eirp_w")] = json!(cn0_hz.and_then(|cn0_hz| scale.eirp_w(cn0_hz)));
    }
    keys
}
