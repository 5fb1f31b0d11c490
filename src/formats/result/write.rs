//! Turns a result into the XML elements that BOINC's validators expect.

use super::{Outcome, SearchResult};
use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::survey::Survey;
use crate::formats::xml::Element;

/// The version of the SETI@home search, which servers check. It is not this program's version.
const SEARCH_VERSION: &str = "8.00";
const POT_VALUES_PER_LINE: usize = 16;

pub(super) fn element(result: &SearchResult) -> Element {
    let mut children = vec![result.header.clone()];
    children.extend(result.survey.as_ref().map(Survey::element));
    for signal in &result.signals {
        children.push(Element::parent(signal.kind().name(), fields(signal)));
    }
    if result.outcome != Outcome::Overflow && result.survey.is_none() {
        for kind in Kind::ALL {
            let best = match result.bests.iter().find(|best| best.kind() == kind) {
                Some(best) => fields(best),
                None if kind == Kind::Gaussian => fields(&no_gaussian()),
                None => continue,
            };
            children.push(Element::parent(&format!("best_{kind}"), best));
        }
    }
    match result.outcome {
        Outcome::Complete if result.survey.is_none() => {
            children.push(Element::leaf("setiathome_version", SEARCH_VERSION))
        }
        Outcome::Partial { pairs } => children.push(Element::leaf("partial_icfft", pairs)),
        Outcome::Complete | Outcome::Overflow => {}
    }
    Element::parent("result", children)
}

/// Version 8 writes a best Gaussian even when there is none.
fn no_gaussian() -> Signal {
    Signal {
        detail: Detail::Gaussian {
            sigma: 0.0,
            chisqr: 0.0,
            null_chisqr: 0.0,
            max_power: 0.0,
            pot: Vec::new(),
        },
        peak_power: 0.0,
        mean_power: 0.0,
        time_jd: 0.0,
        ra_hours: 0.0,
        decl_degrees: 0.0,
        freq_hz: 0.0,
        detection_freq_hz: 0.0,
        fft_len: 0,
        chirp_hz_per_s: 0.0,
        detections: None,
    }
}

fn fields(signal: &Signal) -> Vec<Element> {
    let mut numbers = vec![
        ("peak_power", signal.peak_power),
        ("mean_power", signal.mean_power),
        ("time", signal.time_jd),
        ("ra", signal.ra_hours),
        ("decl", signal.decl_degrees),
        ("q_pix", 0.0),
    ];
    if let Detail::Autocorr { delay_s } = signal.detail {
        numbers.push(("delay", delay_s));
    }
    numbers.extend([
        ("freq", signal.freq_hz),
        ("detection_freq", signal.detection_freq_hz),
        ("barycentric_freq", 0.0),
        ("fft_len", signal.fft_len as f64),
        ("chirp_rate", signal.chirp_hz_per_s),
        ("rfi_checked", 0.0),
        ("rfi_found", 0.0),
        ("reserved", 0.0),
    ]);
    let pot: &[u8] = match signal.detail {
        Detail::Spike | Detail::Autocorr { .. } => &[],
        Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, ref pot } => {
            numbers.extend([("sigma", sigma), ("chisqr", chisqr), ("null_chisqr", null_chisqr)]);
            numbers.extend([("score", 0.0), ("max_power", max_power)]);
            pot
        }
        Detail::Pulse { period_s, snr, thresh, len_prof, ref pot } => {
            numbers.extend([("period", period_s), ("snr", snr), ("thresh", thresh)]);
            numbers.extend([("score", 0.0), ("len_prof", len_prof as f64)]);
            pot
        }
        Detail::Triplet { period_s } => {
            numbers.push(("period", period_s));
            &[]
        }
    };
    if let Some(count) = signal.detections {
        numbers.push(("detections", count as f64));
    }
    let mut fields: Vec<Element> =
        numbers.into_iter().map(|(name, value)| Element::leaf(name, fourteen_digits(value))).collect();
    if !pot.is_empty() {
        fields.push(pot_element(pot));
    }
    fields
}

fn fourteen_digits(value: f64) -> f64 {
    format!("{value:.13e}").parse().unwrap_or(value)
}

fn pot_element(pot: &[u8]) -> Element {
    let line = |values: &[u8]| values.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
    let lines: Vec<String> = pot.chunks(POT_VALUES_PER_LINE).map(line).collect();
    let mut element = Element::leaf("pot", format!("\n      {}\n    ", lines.join(",\n      ")));
    let attributes = [("length", element.text.len().to_string()), ("encoding", "x-csv".to_owned())];
    element.attributes = attributes.map(|(key, value)| (key.to_owned(), value)).into();
    element
}
