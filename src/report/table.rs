//! The hits as a table for other programs.

use serde::Serialize;

use super::{Hit, Report};
use crate::formats::signal::{Detail, Kind};
use crate::formats::time;

/// One hit. Every row has every column, and a cell is empty if the hit's kind has no such value.
#[derive(Default, Serialize)]
pub(super) struct Row {
    pub hit: usize,
    kind: &'static str,
    strength: f64,
    detection_freq_hz: f64,
    chirp_hz_per_s: f64,
    pub time_utc: String,
    time_jd: f64,
    freq_hz: f64,
    peak_power: f64,
    mean_power: f64,
    fft_len: usize,
    bin_width_hz: f64,
    ra_hours: f64,
    decl_degrees: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    snr: Option<f64>,
    thresh: Option<f64>,
    chisqr: Option<f64>,
    null_chisqr: Option<f64>,
    detections: Option<u64>,
    best: bool,
    off_target: Option<bool>,
    name: String,
    result: String,
    barycentric_freq_hz: Option<f64>,
}

impl Row {
    pub fn new((index, hit): (usize, &Hit)) -> Self {
        let signal = hit.signal;
        let row = Self {
            hit: index + 1,
            kind: Kind::name(signal.kind()),
            strength: hit.strength,
            detection_freq_hz: signal.detection_freq_hz,
            chirp_hz_per_s: signal.chirp_hz_per_s,
            time_utc: time::utc(signal.time_jd),
            time_jd: signal.time_jd,
            freq_hz: signal.freq_hz,
            peak_power: signal.peak_power,
            mean_power: signal.mean_power,
            fft_len: signal.fft_len,
            bin_width_hz: hit.bin_width_hz(),
            ra_hours: signal.ra_hours,
            decl_degrees: signal.decl_degrees,
            detections: hit.detections,
            best: hit.is_best,
            off_target: hit.is_off_target,
            name: hit.result.header.name.clone(),
            result: hit.result.path.display().to_string(),
            barycentric_freq_hz: hit.barycentric_freq_hz,
            ..Self::default()
        };
        match signal.detail {
            Detail::Spike => row,
            Detail::Autocorr { delay_s } => Self { delay_s: Some(delay_s), ..row },
            Detail::Gaussian { chisqr, null_chisqr, .. } => {
                Self { chisqr: Some(chisqr), null_chisqr: Some(null_chisqr), ..row }
            }
            Detail::Pulse { period_s, snr, thresh, .. } => {
                Self { period_s: Some(period_s), snr: Some(snr), thresh: Some(thresh), ..row }
            }
            Detail::Triplet { period_s } => Self { period_s: Some(period_s), ..row },
        }
    }
}

impl Report<'_> {
    fn rows(&self) -> impl Iterator<Item = Row> {
        self.hits.iter().enumerate().map(Row::new)
    }

    pub fn json(&self) -> String {
        serde_json::to_string(&self.rows().collect::<Vec<_>>()).expect("a row holds no map") + "\n"
    }

    pub fn csv(&self) -> String {
        // The writer makes the headings from the first row, so an empty table is given a blank row, which is
        // dropped below.
        let rows = self.rows().chain(self.hits.is_empty().then(Row::default));
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in rows {
            let row = Row { name: escape_formula(&row.name), result: escape_formula(&row.result), ..row };
            writer.serialize(row).expect("a row is flat");
        }
        let text = String::from_utf8_lossy(&writer.into_inner().expect("it is in memory")).into_owned();
        if self.hits.is_empty() { text.split_inclusive('\n').take(1).collect() } else { text }
    }
}

/// Keeps a spreadsheet from taking a cell for a formula.
fn escape_formula(cell: &str) -> String {
    let is_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
