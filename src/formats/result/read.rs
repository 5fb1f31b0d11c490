//! Parses a result, written by us or by version 8.

use super::{Outcome, SearchResult, setting};
use crate::error::InputError;
use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::survey::Survey;
use crate::formats::workunit::header::MAX_SIGNALS;
use crate::formats::xml::{self, Document, Element};

pub(crate) fn is_result(bytes: &[u8]) -> bool {
    xml::root_name(bytes).is_some_and(|name| name == "result")
}

pub(crate) fn parse(bytes: &[u8]) -> Result<SearchResult, InputError> {
    if !is_result(bytes) {
        return Err(InputError::new("result", "missing: this is not a result, or is not saved as UTF-8"));
    }
    let text = String::from_utf8_lossy(bytes);
    // Every signal and best has one `<peak_power>`, so counting them refuses most oversized results before
    // the tree is built.
    check_count(text.matches("<peak_power").count().saturating_sub(Kind::ALL.len()))?;
    let Document { root, closed } = xml::parse(&text)?;
    let header = root.child("workunit_header")?.clone();
    let mut signals = Vec::new();
    let mut bests = Vec::new();
    for element in &root.children {
        let is_best = element.name.starts_with("best_");
        let name = element.name.strip_prefix("best_").unwrap_or(&element.name);
        let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == name) else { continue };
        if is_best {
            bests.push(signal(kind, element)?);
        } else {
            signals.push(signal(kind, element)?);
        }
    }
    check_count(signals.len().max(bests.len()))?;
    // A best whose fields are all zero means that there is no best of that kind.
    bests.retain(|best| best.fft_len != 0);
    let survey = Survey::within(&root)?;
    let full = setting(&header, "max_signals").is_some_and(|most| signals.len() as f64 >= most);
    let outcome = if root.optional("partial_icfft")?.is_some() {
        Outcome::Partial { pairs: root.count("partial_icfft")? }
    } else if full && bests.is_empty() && survey.is_none() {
        // Version 8 writes no `</result>` after an overflow.
        Outcome::Overflow
    } else if closed {
        Outcome::Complete
    } else {
        return Err(InputError::new("result", "no </result>, yet no overflow: the file is cut short"));
    };
    Ok(SearchResult { header, signals, bests, outcome, survey })
}

fn check_count(signals: usize) -> Result<(), InputError> {
    if signals > MAX_SIGNALS {
        return Err(InputError::new("result", format!("is over the limit of {MAX_SIGNALS} signals")));
    }
    Ok(())
}

fn signal(kind: Kind, element: &Element) -> Result<Signal, InputError> {
    let number = |name| element.number(name);
    let detail = match kind {
        Kind::Spike => Detail::Spike,
        Kind::Autocorr => Detail::Autocorr { delay_s: number("delay")? },
        Kind::Gaussian => Detail::Gaussian {
            sigma: number("sigma")?,
            chisqr: number("chisqr")?,
            null_chisqr: number("null_chisqr")?,
            max_power: number("max_power")?,
            pot: pot(element)?,
        },
        Kind::Pulse => Detail::Pulse {
            period_s: number("period")?,
            snr: number("snr")?,
            thresh: number("thresh")?,
            len_prof: element.count("len_prof")?,
            pot: pot(element)?,
        },
        Kind::Triplet => Detail::Triplet { period_s: number("period")? },
    };
    let has_detections = element.optional("detections")?.is_some();
    let detections = if has_detections { Some(number("detections")? as u64) } else { None };
    Ok(Signal {
        detail,
        peak_power: number("peak_power")?,
        mean_power: number("mean_power")?,
        time_jd: number("time")?,
        ra_hours: number("ra")?,
        decl_degrees: number("decl")?,
        freq_hz: number("freq")?,
        detection_freq_hz: number("detection_freq")?,
        fft_len: element.count("fft_len")?,
        chirp_hz_per_s: number("chirp_rate")?,
        detections,
    })
}

/// A signal's *pot*, version 8's name for its power over time. It is empty if the signal has none.
fn pot(signal: &Element) -> Result<Vec<u8>, InputError> {
    let text = signal.optional("pot")?.map_or("", |pot| &pot.text);
    let values = text.split(',').map(str::trim).filter(|value| !value.is_empty());
    let values: Result<_, _> = values.map(str::parse::<u8>).collect();
    values.map_err(|_| signal.child_error("pot", "is not a list of values from 0 to 255"))
}
