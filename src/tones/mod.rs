//! The search for faint tones that drift, over a whole band and a whole scan.
//!
//! ```text
//! recording → plan → cut → screen → confirm → hits
//! ```
//!
//! The [plan] is plain data. Each channel is [cut] into subbands. A back end [screens](screen) a subband: it dechirps
//! its spectra on a coarse [grid] of rates, and adds their powers along every straight track with a [tree]. Where a
//! sum is high, the host [confirms](confirm) it from the samples, so the [hits] are the same on every back end.

mod confirm;
mod cut;
mod forecast;
mod grid;
mod hits;
mod identity;
mod lanes;
mod levels;
mod memory;
mod options;
mod plan;
mod samples;
mod scores;
mod screen;
mod spectra;
mod stream;
mod strips;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod watch;

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::Mutex;

use crate::compute::backend::Processors;
use crate::compute::opencl::Device;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::formats::recording::Recording;
pub(crate) use forecast::Forecast;
use hits::Sources;
pub use hits::Tone;
pub(crate) use identity::{Settings, key_of_settings};
use lanes::Lanes;
pub(crate) use options::InjectedTone;
pub use options::ToneOptions;
use plan::Plan;
pub(crate) use screen::known_answer::Shape;
pub(crate) use stream::Stream;
pub(crate) use strips::{Strip, StripRequest};
pub use tally::Searched;
pub(crate) use tally::Tally;
use watch::Watch;

/// The plan of a tone search. [`Searcher::find_tones`](crate::Searcher::find_tones) runs it.
///
/// If the recording has gaps or retunes, each unbroken stretch has its own resolution and integration. The figures here
/// are then those of the longest.
pub struct ToneSearch<'a> {
    plan: Plan<'a>,
    /// The memory that it should keep within.
    pub(crate) memory_bytes: u64,
}

/// What a tone search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundTones {
    /// One hit for each source, the strongest first.
    pub hits: Vec<Tone>,
    /// What has been searched, in order of time and then of frequency.
    pub searched: Vec<Searched>,
    /// It is false if the search was cancelled.
    pub is_complete: bool,
    /// Whatever had to be done to the samples, such as filling gaps, and any band that was too crowded.
    pub warnings: Vec<String>,
    /// The back end that searched, in words.
    pub backend: String,
    /// In a stream, the sources that are still there but have been reported before.
    pub(crate) going_on: Vec<Tone>,
    /// The bands whose fainter hits are not listed.
    pub(crate) crowded_hz: Vec<RangeInclusive<f64>>,
    pub(crate) profile: Profile,
}

/// Where a search keeps its progress, so that a later run can go on from there.
pub(crate) trait Journal: Sync {
    /// What an earlier run left.
    fn begun(&self) -> Option<Tally>;
    /// Whether it is time to save again.
    fn is_due(&self) -> bool;
    fn save(&self, found: &FoundTones, tally: &Tally) -> Result<(), Error>;
}

impl FoundTones {
    /// What an unfinished search has found. `sources` are those that are known already, and it adds the new ones.
    fn of(plan: &Plan, tally: &Tally, sources: &mut Sources) -> Self {
        let known = sources.tones.len();
        let (searched, mut hits) = (tally.hand_over(plan, sources), sources.tones[known..].to_vec());
        hits.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz));
        Self {
            hits,
            searched,
            is_complete: false,
            warnings: tally.warnings(),
            backend: String::new(),
            going_on: sources.seen_again(known),
            crowded_hz: tally.crowded.clone(),
            profile: Profile::new(Profiling::Off),
        }
    }
}

/// The sources of a stream's earlier integrations, which a later one must not report again.
#[derive(Default)]
pub(crate) struct Earlier(Sources);

impl Earlier {
    /// Says that the next recording starts this much later than the last one.
    pub fn advance(&mut self, seconds: f64) {
        self.0.keep_latest(seconds);
    }
}

impl Recording {
    /// Plans a tone search. Fails if the sample rate or the centre frequency is unknown, if an option is invalid, or
    /// if the search would need more memory or time than is sane.
    pub fn tones<'a>(&'a self, options: &'a ToneOptions) -> Result<ToneSearch<'a>, Error> {
        let plan = Plan::new(self, options).map_err(|error| error.in_file(&self.files[0]))?;
        Ok(ToneSearch { plan, memory_bytes: memory::USUAL_BYTES as u64 })
    }
}

impl ToneSearch<'_> {
    /// The width of a bin.
    pub fn resolution_hz(&self) -> f64 {
        self.plan.main_grid().bin_hz()
    }

    /// How long a stretch is added up.
    pub fn integration_s(&self) -> f64 {
        self.plan.main_grid().integration_s()
    }

    /// The fastest drift that is searched, up or down. The grid of chirp rates may take it a little past the one that
    /// was asked for. It is less than that only if such a tone would cross a whole channel in one integration.
    pub fn max_drift_hz_per_s(&self) -> f64 {
        self.plan.main_grid().max_drift_hz_per_s()
    }

    /// The widest line that is searched.
    pub fn max_width_hz(&self) -> f64 {
        f64::from(1 << (self.plan.main_grid().widths - 1)) * self.resolution_hz()
    }

    /// The C/N0 at which 95% of narrow, steady tones should be found.
    pub fn faintest_cn0_hz(&self) -> f64 {
        self.plan.scores(self.plan.main_grid()).faintest_cn0_hz()
    }

    /// What the search will leave out or do less well, in words.
    pub fn warnings(&self) -> &[String] {
        &self.plan.warnings
    }

    /// All that it will search.
    pub(crate) fn coverage(&self) -> Vec<Searched> {
        tally::coverage(&self.plan)
    }

    pub(crate) fn polarisations(&self) -> &[usize] {
        &self.plan.polarisations
    }
}

impl Processors {
    pub(crate) fn find_new_tones(
        &self,
        ToneSearch { plan, memory_bytes }: &ToneSearch,
        Earlier(sources): &mut Earlier,
        journal: Option<&dyn Journal>,
        report: &(dyn Fn(f64) -> ControlFlow<()> + Sync),
    ) -> Result<FoundTones, Error> {
        let setup = self;
        let begun = journal.and_then(Journal::begun).filter(|tally| tally.suits(plan)).unwrap_or_default();
        let save = |journal: &dyn Journal, tally: &Tally| {
            journal.save(&FoundTones::of(plan, tally, &mut Sources::default()), tally)
        };
        let mut search_on = |devices: &[Device]| {
            let (watch, tally) =
                (Watch::new(report, Profile::new(setup.options.profiling)), Mutex::new(begun.clone()));
            let save_if_due = || {
                journal
                    .filter(|journal| journal.is_due())
                    .map_or(Ok(()), |journal| save(journal, &lock(&tally)))
            };
            let lanes = Lanes::new(plan, setup.features, devices, setup.threads, *memory_bytes)?;
            let is_complete = match lanes.run(&tally, &watch, &save_if_due) {
                Err(error @ (Error::Device(_) | Error::WrongAnswer(_))) => {
                    // Nothing that a faulty device has done is kept.
                    journal.map_or(Ok(()), |journal| save(journal, &begun))?;
                    return Err(error);
                }
                Err(Error::Interrupted) => false,
                outcome => outcome.map(|()| true)?,
            };
            let (tally, backend) = (lock(&tally), setup.describe(devices));
            let found = FoundTones {
                is_complete,
                backend,
                profile: watch.into_profile(),
                ..FoundTones::of(plan, &tally, sources)
            };
            journal.map_or(Ok(()), |journal| journal.save(&found, &tally))?;
            Ok(found)
        };
        if !self.has_devices() || !lanes::has_fast_screens(&plan.main_grid()) {
            return search_on(&[]);
        }
        match self.on_devices(&mut search_on) {
            Err(error @ (Error::Device(_) | Error::WrongAnswer(_))) if setup.may_use_cpu() => {
                log::warn!("{error}; starting again on the CPU");
                search_on(&[])
            }
            outcome => outcome,
        }
    }

    /// What a search would take on this back end. It is measured, which takes about as long as one subband.
    pub(crate) fn forecast(&self, search: &ToneSearch) -> Result<Forecast, Error> {
        let setup = self;
        self.on_devices(|devices| {
            Lanes::new(&search.plan, setup.features, devices, setup.threads, search.memory_bytes)?.forecast()
        })
    }

    /// Compares the first device's scores with the host's, with kernels of this shape.
    pub(crate) fn check_tones(&self, shape: Shape) -> Result<StageCheck, Error> {
        self.on_first_device(|device| shape.check(device, self.threads))
    }
}
