//! A hit's row.

use std::borrow::Cow;

use serde::Serialize;

use super::TableFormat;
use crate::catalogue::{Columns, HitKind};
use crate::formats::time;
use crate::report::Report;
use crate::sky::astrometry::Velocities;

/// Every row has every column, and a cell is empty if the hit's kind has no such value. Programs may go by the columns'
/// order, so a new one goes last.
#[derive(Default, Serialize)]
pub(in crate::report) struct HitRow<'a> {
    pub hit: usize,
    kind: HitKind,
    strength: f64,
    pub detection_freq_hz: f64,
    chirp_hz_per_s: f64,
    pub time_utc: Option<String>,
    time_jd: Option<f64>,
    freq_hz: f64,
    pub peak_power: f64,
    mean_power: Option<f64>,
    fft_len: Option<u32>,
    bin_width_hz: f64,
    ra_hours: Option<f64>,
    decl_degrees: Option<f64>,
    period_s: Option<f64>,
    delay_s: Option<f64>,
    snr: Option<f64>,
    thresh: Option<f64>,
    chisqr: Option<f64>,
    null_chisqr: Option<f64>,
    detections: Option<u64>,
    best: bool,
    off_target: Option<bool>,
    name: Cow<'a, str>,
    result: Cow<'a, str>,
    barycentric_freq_hz: Option<f64>,
    scan: Cow<'a, str>,
    target: Option<Cow<'a, str>>,
    parts: u32,
    candidate: Option<u32>,
    pub off_match_hit: Option<u32>,
    off_match_scan: Option<Cow<'a, str>>,
    off_match_freq_hz: Option<f64>,
    width_hz: Option<f64>,
    cn0_hz: Option<f64>,
    false_alarms: Option<f64>,
    duty: Option<f64>,
    injected: Option<bool>,
}

impl<'a> HitRow<'a> {
    pub fn new(report: &Report<'a>, index: usize, format: TableFormat, velocities: &mut Velocities) -> Self {
        let (listed, own) = (&report.hits[index], report.strongest(index));
        let (search, columns) = (own.look.search, Columns::new(own.hit, own.look.search, velocities));
        let off_part = listed.off_target.matched_part();
        let off_match = off_part.map(|part| report.sighting(part));
        Self {
            hit: index + 1,
            kind: columns.kind,
            strength: columns.strength,
            detection_freq_hz: columns.detection_freq_hz,
            chirp_hz_per_s: columns.chirp_hz_per_s,
            time_utc: columns.time_jd.map(time::utc),
            time_jd: columns.time_jd,
            freq_hz: columns.freq_hz,
            peak_power: columns.peak_power,
            mean_power: columns.mean_power,
            fft_len: columns.fft_len,
            bin_width_hz: columns.bin_width_hz,
            ra_hours: columns.ra_hours,
            decl_degrees: columns.decl_degrees,
            period_s: columns.period_s,
            delay_s: columns.delay_s,
            snr: columns.snr,
            thresh: columns.thresh,
            chisqr: columns.chisqr,
            null_chisqr: columns.null_chisqr,
            detections: listed.detections,
            best: columns.best,
            off_target: listed.off_target.is_seen(),
            name: format.text(&search.name),
            result: format.text(&search.file),
            barycentric_freq_hz: columns.barycentric_freq_hz,
            scan: format.text(&search.scan.name),
            target: search.scan.target.as_ref().map(|target| format.text(target)),
            parts: listed.parts,
            candidate: listed.candidate.map(|candidate| candidate + 1),
            off_match_hit: off_part.and_then(|part| report.hit_of[part as usize]).map(|hit| hit + 1),
            off_match_scan: off_match.map(|other| format.text(&other.look.facts().name)),
            off_match_freq_hz: off_match.map(|other| other.hit.hz_at(other.hit.seen_s())),
            width_hz: columns.width_hz,
            cn0_hz: columns.cn0_hz,
            false_alarms: columns.false_alarms,
            duty: columns.duty,
            injected: columns.injected,
        }
    }
}
