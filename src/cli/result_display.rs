//! Signals and results, as text and as JSON.

use serde_json::{Value, json};

use super::output::{counted, table};
use crate::{Detail, Outcome, SearchResult, Signal};

pub fn result_json(result: &SearchResult) -> Value {
    let mut value = json!(result.outcome());
    value["name"] = json!(result.name());
    value["chirp_limits_hz_per_s"] = json!(result.chirp_limits_hz_per_s());
    value["survey"] = json!(result.survey());
    value["signals"] = json!(result.signals());
    value["bests"] = json!(result.bests());
    value
}

/// How a search ended, in a few words.
pub fn outcome_text(result: &SearchResult) -> String {
    let signals = match result.survey() {
        Some(_) => format!("survey, {}", counted(result.signals().len(), "hit")),
        None => counted(result.signals().len(), "signal"),
    };
    match result.outcome() {
        Outcome::Overflow => format!("overflow at {signals}"),
        Outcome::Partial { pairs } => format!("partial, {signals} in the first {pairs} pairs"),
        _ => signals,
    }
}

/// A table of the reported signals, followed by the bests.
pub fn result_table(result: &SearchResult) -> String {
    let merged = |signal: &Signal| {
        signal.detections.map(|count| format!("({})", counted(count as usize, "detection")))
    };
    let reported = result.signals().iter().map(|signal| (signal, false, merged(signal).unwrap_or_default()));
    signal_table(reported.chain(result.bests().iter().map(|signal| (signal, true, String::new()))))
}

/// A table of signals. Each comes with whether it is a best, and a remark to put after its details.
pub fn signal_table<'a>(signals: impl Iterator<Item = (&'a Signal, bool, String)>) -> String {
    let row = |(signal, best, remark): (&Signal, bool, String)| {
        [
            format!("{}{}", if best { "best " } else { "" }, signal.kind()),
            format!("{:.2}", signal.peak_power),
            format!("{:.2}", signal.detection_freq_hz),
            format!("{:.4}", signal.chirp_hz_per_s),
            signal.fft_len.to_string(),
            format!("{:.6}", signal.time_jd),
            format!("{} {remark}", details(signal)).trim().to_owned(),
        ]
    };
    table(["kind", ">power", ">frequency Hz", ">drift Hz/s", ">FFT", ">time JD", "details"], signals.map(row))
}

fn details(signal: &Signal) -> String {
    match signal.detail {
        Detail::Spike => String::new(),
        Detail::Autocorr { delay_s } => format!("delay {delay_s:.4} s"),
        Detail::Gaussian { chisqr, null_chisqr, .. } => format!("chisqr {chisqr:.2}, null {null_chisqr:.2}"),
        Detail::Pulse { period_s, snr, thresh, .. } => {
            format!("period {period_s:.4} s, snr {snr:.2} of {thresh:.2}")
        }
        Detail::Triplet { period_s } => format!("period {period_s:.4} s"),
    }
}
