//! What `multibeam tones` prints.

use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, HumanDuration};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::output::{self, counted, table};
use crate::cli::profile::Summary;
use crate::formats::time;
use crate::tones::{Forecast, InjectedTone, Recovery};
use crate::{FoundTones, Searched, Tone, ToneSearch};

/// The table lists this many of the hits.
const LISTED: usize = 100;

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
    faintest_cn0_hz: f64,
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
            faintest_cn0_hz: search.faintest_cn0_hz(),
            masks_hz: options.masks_hz.iter().map(|mask| [*mask.start(), *mask.end()]).collect(),
            min_drift_hz_per_s: options.min_drift_hz_per_s,
            warnings: [recording.warnings(), search.warnings()].concat(),
            injections: options.injections.clone(),
        }
    }

    /// Its keys, with those of `more` and the bands.
    fn json(&self, searched: &[Searched], more: Value) -> Value {
        let band = |Searched { frequencies_hz, times_s }: &Searched| {
            json!({
                "frequencies_hz": [frequencies_hz.start(), frequencies_hz.end()],
                "times_s": [times_s.start, times_s.end],
            })
        };
        let parts = [json!(self), json!({ "searched": Vec::from_iter(searched.iter().map(band)) }), more];
        Value::Object(parts.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
    }

    fn text(&self, verb: &str, searched: &[Searched]) -> String {
        let start = self.time_jd.map_or(String::new(), |time_jd| format!(", from {}", time::utc(time_jd)));
        let files = if self.files > 1 { format!(", in {} files", self.files) } else { String::new() };
        format!(
            "{}{files}{start}\n{}Bins of {} Hz, lines up to {} Hz wide and drifts up to {} Hz/s, in {} s of {}.\n\
             That finds 95% of steady tones with a C/N0 of {} Hz, and {} false ones.\n",
            self.recording,
            bands(verb, searched),
            figures(self.resolution_hz),
            figures(self.max_width_hz),
            figures(self.max_drift_hz_per_s),
            figures(self.integration_s),
            counted(self.polarisations, "polarisation"),
            figures(self.faintest_cn0_hz),
            self.false_alarms
        )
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

/// At least three figures, with no exponent.
fn figures(value: f64) -> String {
    let decimals = if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).max(0.0) as usize };
    format!("{value:.decimals$}")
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
        || outline.json(coverage, more),
        || {
            let file = (temporary_file_bytes > 0)
                .then(|| format!(" and a temporary file of {}", HumanBytes(temporary_file_bytes)));
            format!(
                "{}It would take up to {} of memory{}, and about {} if there is little interference ({backend}).",
                outline.text("Would search", coverage),
                HumanBytes(memory_bytes),
                file.unwrap_or_default(),
                HumanDuration(Duration::from_secs_f64(seconds.max(1.0)))
            )
        },
    )
}

pub fn hits(outline: &Outline, found: &FoundTones, with_profile: bool, json: bool) -> Result<()> {
    let profile = with_profile.then(|| Summary::of_stages(&found.profile));
    let value = || {
        let hits: Vec<Value> = found.hits.iter().map(hit_json).collect();
        let going_on: Vec<Value> = found.going_on.iter().map(hit_json).collect();
        let injected: Vec<Value> =
            outline.injections.iter().map(|tone| injection_json(tone, found)).collect();
        let more = json!({
            "complete": found.is_complete, "skipped": found.was_skipped, "backend": found.backend, "hits": hits,
            "going_on": going_on, "injected": injected, "profile": profile,
        });
        outline.json(&found.searched, more)
    };
    output::report(json, value, || {
        let verb = if found.is_complete { "Searched" } else { "Stopped early, having searched" };
        let mut text = profile.as_ref().map(Summary::text).unwrap_or_default();
        text += &outline.text(verb, &found.searched);
        text += &source_tables(found);
        if !outline.injections.is_empty() {
            text += &injection_table(&outline.injections, found);
        }
        text
    })
}

/// A tone outside what was searched is neither found nor lost.
fn came_back(recovery: Recovery) -> Option<bool> {
    match recovery {
        Recovery::Hit(_) | Recovery::Again => Some(true),
        Recovery::Lost => Some(false),
        Recovery::NotSearched => None,
    }
}

fn injection_json(tone: &InjectedTone, found: &FoundTones) -> Value {
    let recovery = found.recovery_of(tone);
    let hit = if let Recovery::Hit(index) = recovery { Some(index) } else { None };
    json!({
        "freq_hz": tone.track.at(0.0), "chirp_hz_per_s": tone.track.drift, "cn0_hz": tone.cn0_hz,
        "found": came_back(recovery), "hit": hit,
    })
}

fn injection_table(tones: &[InjectedTone], found: &FoundTones) -> String {
    let row = |tone: &InjectedTone| {
        let outcome = match found.recovery_of(tone) {
            Recovery::Hit(index) => format!("came back as hit {}", index + 1),
            Recovery::Again => "came back again".to_owned(),
            Recovery::Lost => "did not come back".to_owned(),
            Recovery::NotSearched => "was not searched".to_owned(),
        };
        [
            format!("{:.2}", tone.track.at(0.0)),
            format!("{:.4}", tone.track.drift),
            figures(tone.cn0_hz),
            outcome,
        ]
    };
    let back = tones.iter().filter(|tone| came_back(found.recovery_of(tone)) == Some(true)).count();
    let rows = table([">frequency, Hz", ">drift, Hz/s", ">C/N0, Hz", ""], tones.iter().map(row));
    format!("\nOf {} injected, {back} came back:\n{rows}", counted(tones.len(), "tone"))
}

fn hit_json(hit: &Tone) -> Value {
    json!({
        "kind": "tone", "freq_hz": hit.freq_hz, "time_jd": hit.time_jd, "chirp_hz_per_s": hit.chirp_hz_per_s,
        "width_hz": hit.width_hz, "cn0_hz": hit.cn0_hz, "false_alarms": hit.false_alarms, "duty": hit.duty,
        "times_s": [hit.times_s.start, hit.times_s.end], "injected": hit.is_injected,
    })
}

/// The hits, and the sources that a pipe has reported before and still holds.
fn source_tables(found: &FoundTones) -> String {
    let mut text = String::new();
    if !found.hits.is_empty() {
        text += &hit_table(">hit", &found.hits);
    }
    if !found.going_on.is_empty() {
        text += "\nReported before, and still there:";
        text += &hit_table(">source", &found.going_on);
    }
    if text.is_empty() { "No hits.\n".to_owned() } else { text }
}

fn hit_table(first_heading: &str, hits: &[Tone]) -> String {
    let row = |(index, hit): (usize, &Tone)| {
        [
            (index + 1).to_string(),
            format!("{:.2}", hit.freq_hz),
            format!("{:.4}", hit.chirp_hz_per_s),
            figures(hit.width_hz),
            figures(hit.cn0_hz),
            if hit.false_alarms < 1e-99 { "0".to_owned() } else { format!("{:.0e}", hit.false_alarms) },
            format!("{:.0}%", 100.0 * hit.duty),
            if hit.is_injected { "injected" } else { "" }.to_owned(),
        ]
    };
    let headings = [
        first_heading,
        ">frequency, Hz",
        ">drift, Hz/s",
        ">width, Hz",
        ">C/N0, Hz",
        ">false alarms",
        ">on for",
        "",
    ];
    let rest = (hits.len() > LISTED).then(|| format!("--json lists the other {}.\n", hits.len() - LISTED));
    format!(
        "\n{}{}",
        table(headings, hits.iter().enumerate().take(LISTED).map(row)),
        rest.unwrap_or_default()
    )
}
