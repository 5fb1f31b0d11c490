//! Makes a search of what the tone search has found.

use std::path::Path;

use super::hit::{Hit, HitKind};
use super::search::{Band, Ending, Limits, Method, Scan, Search, absolute};
use crate::error::{Error, Setting};
use crate::sky::Beam;
use crate::tones::{FoundTones, Limit, Settings, ToneSearch, Zone};

impl Search {
    /// All that is known of a tone search before it runs.
    pub(super) fn of_tone_search(search: &ToneSearch) -> Result<Self, Error> {
        let recording = search.recording();
        let options = search.options();
        let settings = search.settings()?;
        let beam = search.beam()?;
        let file = if recording.is_in_memory() {
            recording.path.display().to_string()
        } else {
            absolute(&recording.path)
        };

        let duration_s = search.coverage().iter().map(|band| band.times_s.end).fold(0.0, f64::max);
        let first = beam.at(search.start_s());
        let path =
            [0.0, duration_s].map(|time_s| [first.ra_hours + beam.turned_hours(time_s), first.decl_degrees]);
        Ok(Self {
            key: settings.key(),
            scan: scan(search, &beam, &settings, Path::new(&file)),
            name: recording.stem.clone(),
            file,
            method: Method::Tones,
            ending: Ending::Partial,
            start_s: search.start_s(),
            duration_s,
            polarisations: search.polarisations().to_vec(),
            path: (!beam.assumes(Setting::Pointing)).then_some(path),
            beam_width_degrees: (!beam.assumes(Setting::BeamWidth)).then_some(beam.beam_width_degrees),
            limits: Limits {
                bin_hz: search.resolution_hz(),
                min_drift_hz_per_s: options.min_drift_hz_per_s,
                max_drift_hz_per_s: search.max_drift_hz_per_s(),
                max_coarse_drift_hz_per_s: search.max_drift_hz_per_s(),
                faintest_cn0_hz: search.faintest_cn0_hz(),
                follow_up_gain: settings.follow_up_gain,
                thresholds: [(HitKind::Tone, options.false_alarms)].into(),
            },
            flux_scale: options.flux_scale,
            masks_hz: options.masks_hz.iter().map(|mask| [*mask.start(), *mask.end()]).collect(),
            warnings: [recording.warnings(), search.warnings()].concat(),
            settings: Some(settings.to_json()),
            ..Self::default()
        })
    }

    /// A tone search with what it has found.
    pub fn of_found_tones(search: &ToneSearch, found: &FoundTones) -> Result<Self, Error> {
        Ok(Self::of_tone_search(search)?.with_tones(found))
    }

    /// That search, as far as it has come.
    pub(super) fn with_tones(&self, found: &FoundTones) -> Self {
        let band = |limit: &Limit| Band {
            low_hz: *limit.frequencies_hz.start(),
            high_hz: *limit.frequencies_hz.end(),
            start_s: self.start_s + limit.times_s.start,
            end_s: self.start_s + limit.times_s.end,
            faintest_cn0_hz: limit.faintest_cn0_hz,
        };
        let in_scan = |zone: &Zone| Zone {
            times_s: self.start_s + zone.times_s.start..self.start_s + zone.times_s.end,
            ..zone.clone()
        };
        let faintest_cn0_hz = found.faintest_cn0_hz().unwrap_or(self.limits.faintest_cn0_hz);
        let tones = found.hits.iter().chain(&found.going_on);
        Self {
            ending: if found.is_complete { Ending::Complete } else { Ending::Partial },
            map: found.limits.iter().map(band).collect(),
            zones: found.zones.iter().map(in_scan).collect(),
            limits: Limits { faintest_cn0_hz, ..self.limits.clone() },
            warnings: [&self.warnings[..], &found.warnings].concat(),
            hits: tones.map(|tone| Hit::of_tone(tone, self.start_s)).collect(),
            ..self.clone()
        }
    }
}

fn scan(search: &ToneSearch, beam: &Beam, settings: &Settings, file: &Path) -> Scan {
    let recording = search.recording();
    let start = beam.at(0.0);
    // Each integration of a stream has samples of its own.
    let is_whole = search.can_resume();
    let scan = Scan {
        name: recording.stem.clone(),
        target: recording.origin.target.clone(),
        start_jd: (!beam.assumes(Setting::StartTime)).then_some(start.time_jd),
        pointing: (!beam.assumes(Setting::Pointing)).then_some([start.ra_hours, start.decl_degrees]),
        site: recording.origin.site,
        folder: None,
        samples: is_whole.then(|| settings.samples.clone()),
        tuning: is_whole.then(|| recording.tuning_checksum()),
    };
    scan.found_in(file)
}
