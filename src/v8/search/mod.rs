//! A whole search, from a task to a result: the public entry point.

mod attempt;
mod options;
mod setup;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use super::audit::{StageCheck, check_stages};
use super::checkpoint::{self, Identity, Stored};
use super::confirm::Confirmer;
use super::ledger::{Entries, Ledger};
use super::schedule::retry::search_with_retries;
use super::schedule::{Progress, Saving, SearchState, Tracker};
use super::sink::CandidateSink;
use super::survey::{self, HitList, Hits};
use super::task::Task;
use crate::compute::opencl::Device;
use crate::compute::profile::Profile;
use crate::compute::threads::{CancelCheck, lock};
use crate::error::Error;
use crate::formats::result::{Outcome, SearchResult};
use attempt::{Resume, Search};
pub use options::{Backend, Checkpoints, Options};
use setup::Setup;

/// What a search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// What it found.
    pub result: SearchResult,
    /// The back end that finished it, in words.
    pub backend: String,
    /// How often a device failed or gave a wrong answer, so that some work had to be done again.
    pub faults: usize,
    /// Where its time went.
    pub(crate) profile: Profile,
}

/// A back end that is ready to search any number of workunits.
pub struct Searcher {
    setup: Setup,
    /// With no devices, the CPU searches. They are replaced if they have to be opened again.
    devices: Mutex<Arc<Vec<Device>>>,
}

type Watch<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

/// Makes a sink's final findings into a result.
type Conclude<'a, Findings> =
    dyn Fn(&Findings, &CancelCheck, &mut Profile) -> Result<SearchResult, Error> + 'a;

impl Searcher {
    /// Chooses the back end, and opens its devices if it has any.
    pub fn new(options: &Options) -> Result<Self, Error> {
        let setup = Setup::new(options)?;
        let devices = match setup.open_devices() {
            Err(error) if setup.may_use_cpu() => {
                log::warn!("{error}; using the CPU");
                Vec::new()
            }
            devices => devices?,
        };
        Ok(Self { setup, devices: Arc::new(devices).into() })
    }

    /// The devices, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        self.setup.describe(&lock(&self.devices))
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The open devices. With none, the CPU searches.
    fn devices(&self) -> Arc<Vec<Device>> {
        Arc::clone(&lock(&self.devices))
    }

    /// Does some work on the open devices, and again with smaller work-groups for as long as a driver refuses them.
    pub(crate) fn on_devices<T>(
        &self,
        mut work: impl FnMut(&[Device]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            let devices = self.devices();
            let outcome = work(&devices);
            let smaller =
                matches!(outcome, Err(Error::Device(_))).then(|| Device::with_smaller_groups(&devices));
            let Some(smaller) = smaller.flatten() else { return outcome };
            *lock(&self.devices) = Arc::new(smaller);
        }
    }

    /// Does some work on the first device, as [`Self::on_devices`] does.
    pub(crate) fn on_first_device<T>(&self, work: impl Fn(&Device) -> Result<T, Error>) -> Result<T, Error> {
        let missing = || Error::NoDevice("there is no device to check".into());
        self.on_devices(|devices| work(devices.first().ok_or_else(missing)?))
    }

    /// Whether it searches on OpenCL devices.
    pub(crate) fn has_devices(&self) -> bool {
        !lock(&self.devices).is_empty()
    }

    /// Searches one workunit.
    ///
    /// Each of the search's threads calls `watch` several times a second. The search pauses for as
    /// long as it blocks. If it breaks, the work under way is drained, any checkpoint is brought up to
    /// date, and the search ends with [`Error::Interrupted`].
    ///
    /// If a device fails or gives a wrong answer, it is opened again, and the search goes back to the last
    /// state that was verified. If that happens twice, [`Backend::Auto`] goes on with the CPU.
    pub fn search(
        &self,
        task: &Task,
        watch: impl Fn(Progress) -> ControlFlow<()> + Sync,
    ) -> Result<Finished, Error> {
        self.search_sharing(task, 1, &watch)
    }

    /// Like [`Self::search`], for one of this many searches that run at once.
    pub(crate) fn search_sharing(
        &self,
        task: &Task,
        searches: usize,
        watch: &Watch,
    ) -> Result<Finished, Error> {
        let result = |signals, bests, has_overflowed| {
            let outcome = match self.setup.options.max_pairs {
                Some(pairs) => Outcome::Partial { pairs },
                None if has_overflowed => Outcome::Overflow,
                None => Outcome::Complete,
            };
            SearchResult {
                header: task.element.clone(),
                signals,
                bests,
                outcome,
                survey: task.survey.clone(),
            }
        };
        let Some(options) = &task.survey else {
            let resume = |entries: &Entries, profile: &mut _| {
                Confirmer::new(task, entries.clone(), self.pair_count(task), profile)
            };
            return self.search_into(task, searches, watch, &resume, &|entries, _, _| {
                let ledger = Ledger::new(&task.plan, entries.clone());
                let (has_overflowed, (signals, bests)) = (ledger.has_overflowed(), ledger.close());
                Ok(result(signals, bests, has_overflowed))
            });
        };
        let resume = |hits: &Hits, _: &mut _| HitList::new(task, hits.clone());
        self.search_into(task, searches, watch, &resume, &|hits, check_cancel, profile| {
            let hits =
                profile.time("confirm", 0, || survey::conclude(options, task, hits.clone(), check_cancel))?;
            Ok(result(hits, Vec::new(), false))
        })
    }

    /// Runs the search whose candidates go to this kind of sink.
    fn search_into<Sink: CandidateSink<Findings: Stored>>(
        &self,
        task: &Task,
        searches: usize,
        watch: &Watch,
        resume: &Resume<Sink>,
        conclude: &Conclude<Sink::Findings>,
    ) -> Result<Finished, Error> {
        let (setup, (start, duration)) = (&self.setup, task.preparation);
        let mut profile = Profile::since(start, setup.options.profiling);
        profile.record("prepare", 0, start, duration);
        let (start, saving) = self.checkpointing(task);
        let operations = (0..self.pair_count(task)).map(|pair| task.plan.operations(pair));
        let tracker = &Tracker::new(operations, start, saving, watch);
        let mut search = Search { setup, task, searches, tracker, resume, profile: &mut profile };
        let success = search_with_retries(&mut search, &self.devices, setup.may_use_cpu())?;
        let result = match conclude(&tracker.verified().findings, &|| tracker.report_progress(), &mut profile)
        {
            Err(Error::Interrupted) => tracker.save_on_cancel().and(Err(Error::Interrupted)),
            result => result,
        };
        Ok(Finished {
            result: result?,
            backend: setup.describe(&success.devices),
            faults: success.faults,
            profile,
        })
    }

    /// The state to start from, which is the checkpoint's if there is one for this search, and how to save.
    fn checkpointing<Findings: Stored>(
        &self,
        task: &Task,
    ) -> (SearchState<Findings>, Option<Saving<'_, Findings>>) {
        let Some(Checkpoints { path, period }) = &self.setup.options.checkpoints else {
            return (SearchState::default(), None);
        };
        let identity = Identity::new(&task.fingerprint, self.pair_count(task));
        let start = checkpoint::resume(path, &identity);
        let write = Box::new(move |state: &_| checkpoint::write(path, &identity, state));
        (start, Some(Saving { period: *period, write }))
    }

    fn pair_count(&self, task: &Task) -> usize {
        task.plan.pairs.len().min(self.setup.options.max_pairs.unwrap_or(usize::MAX))
    }

    /// Compares each stage of the first device with the CPU's. `watch` cancels by breaking.
    pub(crate) fn check_stages(
        &self,
        task: &Task,
        watch: impl Fn() -> ControlFlow<()> + Sync,
    ) -> Result<Vec<StageCheck>, Error> {
        let check_cancel = || watch().continue_value().ok_or(Error::Interrupted);
        let Setup { features, threads, .. } = self.setup;
        self.on_first_device(|device| {
            check_stages(device, task, features, threads, self.setup.margins(), &check_cancel)
        })
    }
}
