//! Makes a search of what `tones` has found.

use std::path::Path;

use super::hit::{Hit, HitKind};
use super::search::{Band, Ending, Limits, Method, Scan, Search};
use crate::error::Setting;
use crate::formats::recording::Recording;
use crate::sky::Beam as Sky;
use crate::tones::{FoundTones, InjectedTone, Searched, Settings, Tally, Tone, ToneSearch, key_of_settings};

/// A tone search that is yet to run.
pub(crate) struct ToneJob {
    /// All of it that is known beforehand.
    pub planned: Search,
    injections: Vec<InjectedTone>,
}

impl ToneJob {
    /// `sky` is that of the whole scan. On a pipe, `recording` is the part of it from `start_s` on.
    pub fn new(
        path: &Path,
        recording: &Recording,
        search: &ToneSearch,
        settings: &Settings,
        sky: &Sky,
        start_s: f64,
    ) -> Self {
        let (options, start, has_pointing) =
            (&settings.options, sky.at(0.0), !sky.assumes(Setting::Pointing));
        let scan = Scan {
            name: recording.stem.clone(),
            target: recording.origin.target.clone(),
            start_jd: (!sky.assumes(Setting::StartTime)).then_some(start.time_jd),
            pointing: has_pointing.then_some([start.ra_hours, start.decl_degrees]),
            site: recording.origin.site,
            folder: None,
        };
        let duration_s = search.coverage().iter().map(|part| part.times_s.end).fold(0.0, f64::max);
        let first = sky.at(start_s);
        let path_on_sky =
            [0.0, duration_s].map(|time_s| [first.ra_hours + sky.turned_hours(time_s), first.decl_degrees]);
        let text = serde_json::to_string(settings).expect("the settings hold no map");
        let planned = Search {
            key: key_of_settings(&text).expect("it has just been written"),
            scan: scan.found_in(path),
            name: recording.stem.clone(),
            file: path.display().to_string(),
            method: Method::Tones,
            ending: Ending::Partial,
            start_s,
            duration_s,
            polarisations: search.polarisations().to_vec(),
            path: has_pointing.then_some(path_on_sky),
            beam_width_degrees: (!sky.assumes(Setting::BeamWidth)).then_some(sky.beam_width_degrees),
            limits: Limits {
                bin_hz: search.resolution_hz(),
                min_drift_hz_per_s: options.min_drift_hz_per_s,
                max_drift_hz_per_s: search.max_drift_hz_per_s(),
                max_coarse_drift_hz_per_s: search.max_drift_hz_per_s(),
                faintest_cn0_hz: search.faintest_cn0_hz(),
                thresholds: [(HitKind::Tone, options.false_alarms)].into(),
            },
            masks_hz: options.masks_hz.iter().map(|mask| [*mask.start(), *mask.end()]).collect(),
            warnings: [recording.warnings(), search.warnings()].concat(),
            settings: Some(text),
            ..Search::default()
        };
        Self { planned, injections: options.injections.clone() }
    }

    /// The search as far as it has come.
    pub fn with(&self, found: &FoundTones, tally: Option<&Tally>) -> Search {
        let Search { start_s, masks_hz, warnings, .. } = &self.planned;
        let bands = |Searched { frequencies_hz: hz, times_s }: &Searched| {
            let whole = Band {
                low_hz: *hz.start(),
                high_hz: *hz.end(),
                start_s: start_s + times_s.start,
                end_s: start_s + times_s.end,
            };
            whole.without(
                masks_hz.iter().map(|&[low, high]| low..=high).chain(found.crowded_hz.iter().cloned()),
            )
        };
        Search {
            ending: if found.is_complete { Ending::Complete } else { Ending::Partial },
            bands: found.searched.iter().flat_map(bands).collect(),
            warnings: [&warnings[..], &found.warnings].concat(),
            progress: tally
                .map(|tally| serde_json::to_string(tally).expect("a tally's maps have numbers for keys")),
            hits: found.hits.iter().chain(&found.going_on).map(|tone| self.hit(tone)).collect(),
            ..self.planned.clone()
        }
    }

    fn hit(&self, tone: &Tone) -> Hit {
        let is_injected = self.injections.iter().any(|injected| tone.follows(injected));
        Hit::of_tone(&Tone { is_injected, ..tone.clone() }, self.planned.start_s)
    }
}
