//! The public handle on a tone search that has been planned.

use std::ops::ControlFlow;

use super::confirm::StripRequest;
use super::found::FoundTones;
use super::grid::Grid;
use super::identity::Settings;
use super::injection::{self, InjectionRequest, Scope};
use super::options::ToneOptions;
use super::plan::Plan;
use super::sources::{SourceReport, Sources};
use super::spectra::{self, Probe};
use super::tally::Tally;
use super::tone::{Searched, Tone};
use super::voltages::{self, USUAL_BYTES};
use super::watch::Watch;
use super::waterfall::Strip;
use crate::compute::profile::{Profile, Profiling};
use crate::error::{Error, InputError};
use crate::formats::recording::Recording;
use crate::sky::Beam;

/// The plan of a tone search, with its recording and its options. [`Searcher::find_tones`](crate::Searcher::find_tones)
/// runs it.
///
/// If the recording has gaps or retunes, each unbroken stretch has its own resolution and integration. The figures here
/// are then those of the longest.
pub struct ToneSearch {
    pub(super) plan: Plan,
    /// It is present if the recording is a filterbank.
    pub(super) probe: Option<Probe>,
    /// The memory that it should keep within.
    pub(super) memory_bytes: u64,
    /// It is present if the recording is one integration of a stream.
    pub(super) in_stream: Option<PlaceInStream>,
}

/// What the search of one integration knows of the stream before it.
pub(super) struct PlaceInStream {
    /// The beam from the stream's start on.
    pub beam: Beam,
    /// The integration's start, counted from the stream's.
    pub start_s: f64,
    /// The sources that have been reported already.
    pub reported: Sources,
    /// The memory that the stream's samples take.
    pub held_bytes: u64,
}

impl Recording {
    /// Plans a tone search. Fails if the sample rate or the centre frequency is unknown, if an option is invalid, or
    /// if the search would need more memory or time than is sane. Of a filterbank, it reads a few pieces to measure the noise.
    pub fn tones(&self, options: &ToneOptions) -> Result<ToneSearch, Error> {
        let in_file = |error: InputError| error.in_file(&self.files[0]);
        let options = options.for_recording(self).map_err(in_file)?;
        options.check().map_err(in_file)?;
        let probe = self.filterbank().map(Probe::of).transpose()?;
        let plan = match &probe {
            Some(probe) => spectra::plan(self.clone(), options, probe),
            None => Plan::of_voltages(self.clone(), options),
        };
        Ok(ToneSearch {
            plan: plan.map_err(in_file)?,
            probe,
            memory_bytes: USUAL_BYTES as u64,
            in_stream: None,
        })
    }
}

impl ToneSearch {
    /// The width of a bin.
    pub fn resolution_hz(&self) -> f64 {
        self.grid().bin_hz()
    }

    /// How long a stretch is added up.
    pub fn integration_s(&self) -> f64 {
        self.plan.integration_s()
    }

    /// The fastest drift that is searched, up or down. The grid of chirp rates may take it a little past the one that
    /// was asked for. It is less than that only if such a tone would cross a whole channel in one integration.
    pub fn max_drift_hz_per_s(&self) -> f64 {
        self.grid().max_drift_hz_per_s()
    }

    /// The widest line that is searched.
    pub fn max_width_hz(&self) -> f64 {
        self.grid().widest_line() as f64 * self.resolution_hz()
    }

    /// The C/N0 at which 95% of narrow, steady tones should be found. In a filterbank, this holds for those that drift
    /// by up to two bins in a spectrum.
    pub fn faintest_cn0_hz(&self) -> f64 {
        self.plan.faintest_cn0_hz()
    }

    /// How many times as strong as that a tone of this drift must be. It is always 1 in voltages.
    pub fn smearing_loss(&self, drift_hz_per_s: f64) -> f64 {
        let grid = self.grid();
        grid.resolution(drift_hz_per_s / grid.unit_drift_hz_per_s()).sqrt()
    }

    /// Whether this many threads would finish it sooner by themselves than with a GPU.
    pub(crate) fn is_quicker_on_cpu(&self, threads: usize) -> bool {
        match self.probe {
            Some(_) => spectra::is_quicker_on_cpu(&self.plan, threads),
            None => false,
        }
    }

    /// What the search will leave out or do less well, in words.
    pub fn warnings(&self) -> &[String] {
        &self.plan.warnings
    }

    pub(super) fn grid(&self) -> Grid {
        self.plan.main_geometry().grid
    }

    pub(crate) fn recording(&self) -> &Recording {
        &self.plan.recording
    }

    pub(crate) fn options(&self) -> &ToneOptions {
        &self.plan.options
    }

    pub(crate) fn polarisations(&self) -> &[usize] {
        &self.plan.polarisations
    }

    /// All that it will search.
    pub(crate) fn coverage(&self) -> Vec<Searched> {
        self.plan.coverage()
    }

    /// What it is known by. This reads some of the recording.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::new(self.recording(), self.options())?;
        settings.follow_up_gain = self.plan.scores(self.plan.main_geometry().grid).follow_up_gain();
        Ok(settings)
    }

    /// The recording's start, counted from its scan's. It is 0 but in a stream.
    pub(crate) fn start_s(&self) -> f64 {
        self.in_stream.as_ref().map_or(0.0, |place| place.start_s)
    }

    /// The beam from its scan's start on.
    pub(crate) fn beam(&self) -> Result<Beam, Error> {
        match &self.in_stream {
            Some(place) => Ok(place.beam.clone()),
            None => Beam::of(self.recording()).map_err(|error| error.in_file(&self.recording().files[0])),
        }
    }

    /// A stream's samples never come again, so its progress is of no use.
    pub(crate) fn can_resume(&self) -> bool {
        self.in_stream.is_none()
    }

    /// Has these tones added to the samples as they are read. All shards of a search get the same ones.
    pub(crate) fn inject(&mut self, requests: &[InjectionRequest]) -> Result<(), Error> {
        if requests.is_empty() {
            return Ok(());
        }
        let recording = self.recording();
        let all_shards = recording.tones(&ToneOptions { shard: None, ..self.options().clone() })?;
        let options = self.options();
        let fastest = options.max_drift_hz_per_s.min(self.max_drift_hz_per_s());
        let scope = Scope {
            center_hz: recording.segments[0].center_hz.unwrap_or(0.0),
            coverage: all_shards.coverage(),
            masks_hz: options.masks_hz.clone(),
            drifts_hz_per_s: options.min_drift_hz_per_s.min(fastest)..=fastest,
            bin_hz: self.resolution_hz(),
            integration_s: self.integration_s(),
            faintest_cn0_hz: self.faintest_cn0_hz(),
        };
        let tones =
            injection::tones_for(requests, &scope).map_err(|error| error.in_file(&recording.files[0]))?;
        self.plan.warnings.extend(injection::density_warning(&tones, &scope));
        self.plan.options.injections = tones;
        Ok(())
    }

    /// The power around each of these tracks, for pictures.
    pub(crate) fn strips(
        &self,
        requests: &[StripRequest],
        report: &(dyn Fn(f64) -> ControlFlow<()> + Sync),
    ) -> Result<Vec<Option<Strip>>, Error> {
        let watch = Watch::new(report, Profile::new(Profiling::Off));
        match &self.probe {
            Some(probe) => spectra::strips(&self.plan, probe, requests, &watch),
            None => voltages::strips(&self.plan, requests, &watch),
        }
    }

    /// Whether it can go on from a tally that was stored.
    pub(crate) fn accepts(&self, tally: &Tally) -> bool {
        tally.suits(&self.plan)
    }

    /// What it has found when it has come as far as this tally, which it must accept.
    pub(crate) fn found(&self, mut tally: Tally, threads: usize) -> FoundTones {
        let mut sources = self.in_stream.as_ref().map(|place| place.reported.clone()).unwrap_or_default();
        let mut integrations = Vec::from_iter(tally.take_tones(&self.plan, threads));
        let report = if self.in_stream.is_none() && integrations.len() == 1 {
            SourceReport { hits: integrations.remove(0), going_on: Vec::new() }
        } else {
            integrations.into_iter().for_each(|tones| sources.add(tones));
            sources.report()
        };
        let mut hits = self.marked(report.hits);
        hits.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz));
        let mut zones = tally.zones();
        zones.retain(|zone| !hits.iter().chain(&report.going_on).any(|hit| zone.is_part_of(hit)));
        FoundTones {
            hits,
            searched: tally.searched(&self.plan),
            limits: tally.limits(),
            zones,
            is_complete: tally.completes(&self.plan),
            was_skipped: false,
            warnings: tally.warnings(),
            backend: String::new(),
            going_on: self.marked(report.going_on),
            profile: Profile::new(Profiling::Off),
            sources,
        }
    }

    /// Says of each tone whether it was injected, and gives it the start that this run states.
    fn marked(&self, mut tones: Vec<Tone>) -> Vec<Tone> {
        for tone in &mut tones {
            tone.time_jd = self.recording().start_jd;
            tone.is_injected = self.options().injections.iter().any(|injected| injected.is(tone));
        }
        tones
    }
}
