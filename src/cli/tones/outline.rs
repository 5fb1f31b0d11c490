//! What is said of a tone search as a whole, as text and as JSON.

use serde::Serialize;
use serde_json::{Value, json};

use super::injected::Injected;
use super::json;
use crate::cli::output::counted;
use crate::cli::profile::Summary;
use crate::formats::time;
use crate::tones::words::figures;
use crate::tones::{Forecast, InjectedTone, MapSummary};
use crate::{FluxScale, FoundTones, Searched, ToneSearch};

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
    pub(super) forecast_cn0_hz: f64,
    /// How many times that a tone of the fastest drift needs.
    smearing_loss: f64,
    /// Whether a filterbank has one product, in which any polarisations have been added.
    #[serde(skip)]
    is_total_power: bool,
    #[serde(skip)]
    pub(super) flux_scale: Option<FluxScale>,
    masks_hz: Vec<[f64; 2]>,
    min_drift_hz_per_s: f64,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) injections: Vec<InjectedTone>,
}

/// A recording's line of JSON.
#[derive(Serialize)]
struct Line<'a, More> {
    #[serde(flatten)]
    outline: &'a Outline,
    searched: Vec<json::Extent>,
    sefd_jy: Option<f64>,
    distance_m: Option<f64>,
    #[serde(flatten)]
    faintest: json::Faintest,
    #[serde(flatten)]
    more: More,
}

/// The keys that it has once the search has run.
#[derive(Serialize)]
struct FoundKeys<'a> {
    complete: bool,
    skipped: bool,
    backend: &'a str,
    hits: Vec<json::Hit<'a>>,
    going_on: Vec<json::Hit<'a>>,
    limits: Vec<json::MapPiece>,
    zones: Vec<json::NamedZone>,
    injected: Value,
    recovery: Value,
    profile: Option<Summary>,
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

    /// Logs the warnings of the search itself, and adds them to its own.
    pub fn add_warnings(&mut self, found: &FoundTones) {
        for warning in &found.warnings {
            log::warn!("{warning}");
        }
        self.warnings.extend_from_slice(&found.warnings);
    }

    pub(crate) fn forecast_json(
        &self,
        coverage: &[Searched],
        forecast: &Forecast,
        backend: &str,
    ) -> impl Serialize {
        let more = json!({
            "memory_bytes": forecast.memory_bytes, "temporary_file_bytes": forecast.temporary_file_bytes,
            "seconds": forecast.seconds, "backend": backend, "skipped": false,
        });
        self.json(coverage, Some(self.forecast_cn0_hz), more)
    }

    pub fn found_json(&self, found: &FoundTones, with_profile: bool) -> impl Serialize {
        let scale = self.flux_scale;
        let injected = Injected::new(&self.injections, found);
        let more = FoundKeys {
            complete: found.is_complete,
            skipped: found.was_skipped,
            backend: &found.backend,
            hits: found.hits.iter().map(|hit| json::hit(hit, scale)).collect(),
            going_on: found.going_on.iter().map(|source| json::hit(source, scale)).collect(),
            limits: found.limits.iter().map(|limit| json::limit(limit, scale)).collect(),
            zones: found.zones.iter().map(json::zone).collect(),
            injected: json!(injected.tones_json()),
            recovery: json!(injected.shares_json()),
            profile: with_profile.then(|| Summary::of_stages(&found.profile)),
        };
        self.json(&found.searched, MapSummary::new(&found.limits).median_cn0_hz, more)
    }

    fn json<More>(&self, searched: &[Searched], faintest_cn0_hz: Option<f64>, more: More) -> Line<'_, More> {
        let scale = self.flux_scale;
        Line {
            outline: self,
            searched: searched.iter().map(json::searched).collect(),
            sefd_jy: scale.map(|scale| scale.sefd_jy),
            distance_m: scale.and_then(|scale| scale.distance_m),
            faintest: json::faintest(faintest_cn0_hz, scale),
            more,
        }
    }

    pub(super) fn text(&self, verb: &str, searched: &[Searched], faintest_cn0_hz: Option<f64>) -> String {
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
