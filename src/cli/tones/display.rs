//! What `multibeam tones` prints.

use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, HumanDuration};
use serde::Serialize;
use serde_json::{Value, json};

use super::injected::Injected;
use super::json;
use crate::cli::output::{self, counted, table, table_of_lists};
use crate::cli::profile::Summary;
use crate::formats::time;
use crate::tones::words::{figures, from_log10};
use crate::tones::{Forecast, InjectedTone, MapSummary};
use crate::{FluxScale, FoundTones, Searched, Tone, ToneSearch, Zone};

/// The table lists this many of the hits.
const LISTED: usize = 100;
/// The table of zones lists this many of the strongest.
const LISTED_ZONES: usize = 10;

/// What is known of a search before it runs.
#[derive(Serialize)]
pub struct Outline {
    recording: String,
    /// How many files hold its samples.
    files: usize,
    time_jd: Option<f64>,
    polarisations: usize,
    resolution_hz: f64,
    integration_s: f64,
    max_drift_hz_per_s: f64,
    max_width_hz: f64,
    false_alarms: f64,
    /// The limit in clean noise. A search measures the true one.
    #[serde(skip)]
    forecast_cn0_hz: f64,
    /// How many times that a tone of the fastest drift needs.
    smearing_loss: f64,
    /// Whether a filterbank has one product, in which any polarisations have been added.
    #[serde(skip)]
    is_total_power: bool,
    #[serde(skip)]
    flux_scale: Option<FluxScale>,
    masks_hz: Vec<[f64; 2]>,
    min_drift_hz_per_s: f64,
    pub warnings: Vec<String>,
    #[serde(skip)]
    injections: Vec<InjectedTone>,
}

impl Outline {
    pub fn new(search: &ToneSearch) -> Self {
        let recording = search.recording();
        let options = search.options();
        Self {
            recording: recording.path.to_string_lossy().into_owned(),
            files: if recording.is_in_memory() { 0 } else { recording.files.len() },
            time_jd: recording.start_jd,
            polarisations: search.polarisations().len(),
            resolution_hz: search.resolution_hz(),
            integration_s: search.integration_s(),
            max_drift_hz_per_s: search.max_drift_hz_per_s(),
            max_width_hz: search.max_width_hz(),
            false_alarms: options.false_alarms,
            forecast_cn0_hz: search.faintest_cn0_hz(),
            smearing_loss: search.smearing_loss(search.max_drift_hz_per_s()),
            is_total_power: recording.spectra.is_some()
                && search.polarisations().len() == 1
                && options.polarisation.is_none(),
            flux_scale: options.flux_scale,
            masks_hz: options.masks_hz.iter().map(|mask| [*mask.start(), *mask.end()]).collect(),
            min_drift_hz_per_s: options.min_drift_hz_per_s,
            warnings: [recording.warnings(), search.warnings()].concat(),
            injections: options.injections.clone(),
        }
    }

    /// Its keys, with those of the bands, of the limit and of `more`.
    fn json(&self, searched: &[Searched], faintest_cn0_hz: Option<f64>, more: Value) -> Value {
        let scale = self.flux_scale;
        json::merged([
            json!(self),
            json!({
                "searched": Vec::from_iter(searched.iter().map(json::searched)),
                "sefd_jy": scale.map(|scale| scale.sefd_jy), "distance_m": scale.and_then(|scale| scale.distance_m),
            }),
            json::faintest(faintest_cn0_hz, scale),
            more,
        ])
    }

    fn text(&self, verb: &str, searched: &[Searched], faintest_cn0_hz: Option<f64>) -> String {
        let start = self.time_jd.map_or(String::new(), |time_jd| format!(", from {}", time::utc(time_jd)));
        let files = if self.files > 1 { format!(", in {} files", self.files) } else { String::new() };
        format!(
            "{}{files}{start}\n{}Bins of {} Hz, lines up to {} Hz wide and drifts up to {} Hz/s, in {} s of {}.\n{}",
            self.recording,
            bands(verb, searched),
            figures(self.resolution_hz),
            figures(self.max_width_hz),
            figures(self.max_drift_hz_per_s),
            figures(self.integration_s),
            if self.is_total_power {
                "total power".to_owned()
            } else {
                counted(self.polarisations, "polarisation")
            },
            self.limit(faintest_cn0_hz)
        )
    }

    /// The lines that state a limit.
    fn limit(&self, faintest_cn0_hz: Option<f64>) -> String {
        let Some(cn0_hz) = faintest_cn0_hz else { return "No tone could have been found.\n".to_owned() };
        let mut text = format!(
            "That finds 95% of steady tones with a C/N0 of {} Hz, and {} false ones.\n",
            figures(cn0_hz),
            self.false_alarms
        );
        if self.smearing_loss > 1.05 {
            let fastest_hz = figures(cn0_hz * self.smearing_loss);
            text +=
                &format!("A drift smears a tone over several bins, so the fastest need {fastest_hz} Hz.\n");
        }
        if let Some(scale) = self.flux_scale {
            text += &format!("That limit is {}.\n", scale.describe(cn0_hz));
        }
        text
    }
}

/// A line for each band, with the times of neighbouring integrations joined.
fn bands(verb: &str, searched: &[Searched]) -> String {
    let mut joined: Vec<Searched> = Vec::new();
    for band in searched {
        let goes_on = |other: &&mut Searched| {
            other.frequencies_hz == band.frequencies_hz && other.times_s.end >= band.times_s.start
        };
        match joined.iter_mut().rfind(goes_on) {
            Some(other) => other.times_s.end = band.times_s.end,
            None => joined.push(band.clone()),
        }
    }
    let line = |Searched { frequencies_hz: hz, times_s }: &Searched| {
        format!(
            "{verb} {:.0} to {:.0} Hz, from {} to {} s.\n",
            hz.start(),
            hz.end(),
            figures(times_s.start),
            figures(times_s.end)
        )
    };
    if joined.is_empty() { format!("{verb} nothing.\n") } else { joined.iter().map(line).collect() }
}

pub fn forecast(
    outline: &Outline,
    coverage: &[Searched],
    forecast: &Forecast,
    backend: &str,
    json: bool,
) -> Result<()> {
    let &Forecast { memory_bytes, temporary_file_bytes, seconds } = forecast;
    let more = json!({
        "memory_bytes": memory_bytes, "temporary_file_bytes": temporary_file_bytes, "seconds": seconds,
        "backend": backend, "skipped": false,
    });
    output::report(
        json,
        || outline.json(coverage, Some(outline.forecast_cn0_hz), more),
        || {
            let file = (temporary_file_bytes > 0)
                .then(|| format!(" and a temporary file of {}", HumanBytes(temporary_file_bytes)));
            format!(
                "{}It would take up to {} of memory{}, and about {} if there is little interference ({backend}).",
                outline.text("Would search", coverage, Some(outline.forecast_cn0_hz)),
                HumanBytes(memory_bytes),
                file.unwrap_or_default(),
                HumanDuration(Duration::from_secs_f64(seconds.max(1.0)))
            )
        },
    )
}

pub fn hits(outline: &Outline, found: &FoundTones, with_profile: bool, json: bool) -> Result<()> {
    let profile = with_profile.then(|| Summary::of_stages(&found.profile));
    let injected = Injected::new(&outline.injections, found);
    let map = MapSummary::new(&found.limits);
    let scale = outline.flux_scale;
    let value = || {
        let hits = Vec::from_iter(found.hits.iter().map(|hit| json::hit(hit, scale)));
        let going_on = Vec::from_iter(found.going_on.iter().map(|source| json::hit(source, scale)));
        let limits = Vec::from_iter(found.limits.iter().map(|limit| json::limit(limit, scale)));
        let zones = Vec::from_iter(found.zones.iter().map(json::zone));
        let more = json!({
            "complete": found.is_complete, "skipped": found.was_skipped, "backend": found.backend, "hits": hits,
            "limits": limits, "zones": zones, "injected": injected.tones_json(), "recovery": injected.shares_json(),
            "going_on": going_on, "profile": profile,
        });
        outline.json(&found.searched, map.median_cn0_hz, more)
    };
    output::report(json, value, || {
        let verb = if found.is_complete { "Searched" } else { "Stopped early, having searched" };
        let mut text = profile.as_ref().map(Summary::text).unwrap_or_default();
        text += &outline.text(verb, &found.searched, map.median_cn0_hz);
        if let Some(exceptions) = map.exceptions() {
            text += &(exceptions + "\n");
        }
        text += &source_tables(found, scale);
        text += &zone_table(&found.zones);
        text + &injected.text()
    })
}

/// The hits, and the sources that a pipe has reported before and still holds.
fn source_tables(found: &FoundTones, scale: Option<FluxScale>) -> String {
    let mut text = String::new();
    if !found.hits.is_empty() {
        text += &hit_table(">hit", &found.hits, scale);
    }
    if !found.going_on.is_empty() {
        text += "\nReported before, and still there:";
        text += &hit_table(">source", &found.going_on, scale);
    }
    if text.is_empty() { "No hits.\n".to_owned() } else { text }
}

fn hit_table(first_heading: &str, hits: &[Tone], scale: Option<FluxScale>) -> String {
    let mut headings = vec![first_heading, ">frequency, Hz", ">drift, Hz/s", ">width, Hz", ">C/N0, Hz"];
    headings.extend(scale.map(|_| ">flux, W/m²"));
    headings.extend(scale.and_then(|scale| scale.distance_m).map(|_| ">EIRP, W"));
    headings.extend([">false alarms", ">on for", ""]);
    let row = |(index, hit): (usize, &Tone)| {
        let mut cells = vec![
            (index + 1).to_string(),
            format!("{:.2}", hit.freq_hz),
            format!("{:.4}", hit.chirp_hz_per_s),
            figures(hit.width_hz),
            figures(hit.cn0_hz),
        ];
        if let Some(scale) = scale {
            cells.push(format!("{:.2e}", scale.flux_w_per_m2(hit.cn0_hz)));
            cells.extend(scale.eirp_w(hit.cn0_hz).map(|eirp_w| format!("{eirp_w:.2e}")));
        }
        cells.push(from_log10(hit.log10_false_alarms));
        cells.push(format!("{:.0}%", 100.0 * hit.duty));
        cells.push(hit.notes().join(", "));
        cells
    };
    let rows = table_of_lists(&headings, hits.iter().enumerate().take(LISTED).map(row));
    format!("\n{rows}{}", unlisted(hits.len(), LISTED))
}

/// The strongest zones, in order of frequency. It is empty if there are none.
fn zone_table(zones: &[Zone]) -> String {
    if zones.is_empty() {
        return String::new();
    }
    let mut listed = Vec::from_iter(zones);
    listed.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz));
    listed.truncate(LISTED_ZONES);
    listed.sort_by(|a, b| a.frequencies_hz.start().total_cmp(b.frequencies_hz.start()));
    let row = |zone: &Zone| {
        [
            zone.kind.description().to_owned(),
            format!("{:.0}", zone.frequencies_hz.start()),
            format!("{:.0}", zone.frequencies_hz.end()),
            format!("{} to {}", figures(zone.times_s.start), figures(zone.times_s.end)),
            figures(zone.cn0_hz),
        ]
    };
    let rows = table(["zone", ">from, Hz", ">to, Hz", ">time, s", ">C/N0, Hz"], listed.into_iter().map(row));
    format!("\n{rows}{}", unlisted(zones.len(), LISTED_ZONES))
}

/// A line on the rows that a table leaves out, if it leaves out any.
fn unlisted(rows: usize, listed: usize) -> String {
    if rows > listed { format!("--json lists the other {}.\n", rows - listed) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Curve, Sideband, ZoneKind};

    #[test]
    fn a_hits_row_has_its_notes_and_false_alarms_that_no_float_could_hold() {
        let mut hit = Tone::along(Curve::new(0.0..100.0, vec![500.0, 620.0, 700.0]).unwrap());
        hit.false_alarms = 0.0;
        hit.log10_false_alarms = -4000.0;
        hit.sidebands = [-40.0, 40.0].map(|offset_hz| Sideband { offset_hz, cn0_hz: 0.5 }).to_vec();
        let text = hit_table(">hit", &[hit], Some(FluxScale::new(10.0, None)));
        assert!(text.ends_with("1.00e-25       1e-4000    100%  bends, 2 sidebands\n"), "{text}");
    }

    #[test]
    fn the_table_of_zones_has_the_strongest_in_order_of_frequency() {
        let zone = |index: u32| Zone {
            kind: ZoneKind::Broad,
            frequencies_hz: f64::from(1000 * index)..=f64::from(1000 * index + 200),
            times_s: 0.0..300.0,
            cn0_hz: f64::from(100 * index),
        };
        let text = zone_table(&Vec::from_iter((1..=12).map(zone)));
        let lines = Vec::from_iter(text.trim().lines());
        assert_eq!(lines[1], "a broad signal      3000    3200  0 to 300       300");
        assert_eq!(lines[11..], ["--json lists the other 2."]);
    }
}
