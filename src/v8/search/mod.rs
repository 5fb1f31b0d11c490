//! A whole search: plan, screen, confirm, decide, and try again if the device fails.

mod journal;
mod options;
mod schedule;
mod settler;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use crate::compute::cpu::{CpuFeatures, InstructionSet};
use crate::compute::opencl::{Device, DeviceChoice};
use crate::compute::profile::Profile;
use crate::error::Error;
use crate::formats::result::{Outcome, SearchResult};
use crate::v8::audit::{SpotChecks, StageCheck, check_stages, known_answer_test};
use crate::v8::checkpoint::SearchState;
use crate::v8::ledger::Ledger;
use crate::v8::screen::cpu;
use crate::v8::screen::opencl::Session;
use crate::v8::survey;
use crate::v8::task::Task;
use journal::Journal;
pub use options::{Backend, Checkpoints, Options};

/// How far a search has come. It steps back if a device fails.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The pairs that are settled.
    pub pairs_done: usize,
    /// The pairs that will be searched in all.
    pub pairs: usize,
    /// From 0 to 1, with each pair weighed by its cost, so that it moves evenly with time.
    pub fraction_done: f64,
    /// The nominal arithmetic in the settled pairs.
    pub operations: f64,
    /// The signals reported so far.
    pub signals: usize,
    /// How many checkpoints this search has written.
    pub checkpoints: usize,
}

/// What a search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// What it found.
    pub result: SearchResult,
    /// The back end that finished it, in words.
    pub backend: String,
    /// How often it had to go back to its last good state.
    pub faults: usize,
    /// Where its time went.
    pub(crate) profile: Profile,
}

/// Told of progress, from any of the search's threads. It cancels the search by breaking.
pub(crate) type Watcher<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

/// A back end that is ready to search any number of workunits.
pub struct Searcher {
    options: Options,
    /// None means the CPU.
    devices: Vec<Device>,
    instruction_set: InstructionSet,
    features: CpuFeatures,
}

impl Searcher {
    /// Chooses the back end, and opens its devices if it has any.
    pub fn new(options: &Options) -> Result<Self, Error> {
        let instruction_set = options.instruction_set.unwrap_or_else(InstructionSet::widest);
        let features = instruction_set
            .features()
            .ok_or_else(|| Error::NoDevice(format!("this processor has no {instruction_set}")))?;
        let mut searcher = Self { options: options.clone(), devices: Vec::new(), instruction_set, features };
        match searcher.open_devices() {
            Err(error) if searcher.may_fall_back() => log::warn!("{error}; using the CPU"),
            devices => searcher.devices = devices?,
        }
        Ok(searcher)
    }

    /// The devices, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        self.describe(&self.devices)
    }

    /// Searches one workunit.
    ///
    /// Each of the search's threads calls `watch` several times a second. The search pauses for as
    /// long as it blocks. If it breaks, the work under way is drained, any checkpoint is brought up to
    /// date, and the search ends with [`Error::Interrupted`].
    ///
    /// If a device fails or gives a wrong answer, the search goes back to its last good state and tries
    /// once more. After that, [`Backend::Auto`] goes on with the CPU.
    pub fn search(
        &self,
        task: &Task,
        watch: impl Fn(Progress) -> ControlFlow<()> + Sync,
    ) -> Result<Finished, Error> {
        let (start, duration) = task.preparation;
        let mut profile = Profile::since(start, self.options.profiling);
        profile.record("prepare", 0, start, duration);
        let pair_count = task.plan.pairs.len().min(self.options.max_pairs.unwrap_or(usize::MAX));
        let journal = Journal::open(task, pair_count, self.options.checkpoints.as_ref(), &watch);
        let (backend, faults) = self.persevere(task, &journal, &mut profile)?;
        let SearchState { entries, hits, .. } = journal.rewind();
        let ledger = Ledger::new(&task.plan, entries);
        let outcome = match self.options.max_pairs {
            Some(pairs) => Outcome::Partial { pairs },
            None if ledger.has_overflowed() => Outcome::Overflow,
            None => Outcome::Complete,
        };
        let (signals, bests) = match &task.survey {
            Some(survey) => (profile.time("confirm", 0, || survey::conclude(survey, task, hits)), Vec::new()),
            None => ledger.close(),
        };
        let (header, survey) = (task.element.clone(), task.survey.clone());
        let result = SearchResult { header, signals, bests, outcome, survey };
        Ok(Finished { result, backend, faults, profile })
    }

    /// Makes attempts until one succeeds. Gives the back end of that one, and how many failed.
    fn persevere(
        &self,
        task: &Task,
        journal: &Journal,
        profile: &mut Profile,
    ) -> Result<(String, usize), Error> {
        let resumes = || journal.rewind().pairs_done;
        let (mut ending, mut faults) = (self.attempt(&self.devices, 0, task, journal, profile), 0);
        if let Err(error @ (Error::Device(_) | Error::WrongAnswer(_))) = &ending {
            log::warn!("{error}; trying again from pair {}", resumes());
            if matches!(error, Error::WrongAnswer(_)) {
                self.devices.iter().for_each(Device::forget_kernels);
            }
            let devices = if self.devices.is_empty() { Ok(Vec::new()) } else { self.open_devices() };
            (ending, faults) =
                (devices.and_then(|devices| self.attempt(&devices, 1, task, journal, profile)), 1);
        }
        if let Err(error @ (Error::Device(_) | Error::WrongAnswer(_) | Error::NoDevice(_))) = &ending
            && self.may_fall_back()
            && !self.devices.is_empty()
        {
            log::warn!("{error}; going on with the CPU from pair {}", resumes());
            (ending, faults) = (self.attempt(&[], 2, task, journal, profile), faults + 1);
        }
        Ok((ending?, faults))
    }

    /// Searches from the journal's last good standing to the end, and gives the back end in words.
    fn attempt(
        &self,
        devices: &[Device],
        number: u64,
        task: &Task,
        journal: &Journal,
        profile: &mut Profile,
    ) -> Result<String, Error> {
        let (threads, check_cancel) = (self.options.thread_count(), || journal.check_cancel());
        check_cancel()?;
        let set_up = |device| {
            let session = profile.time("set up", 0, || Session::new(device, task, threads, &check_cancel))?;
            profile.time("known answers", 0, || {
                known_answer_test(&session, self.features, threads, &check_cancel)
            })?;
            Ok(session)
        };
        let sessions: Vec<Session> = devices.iter().map(set_up).collect::<Result<_, Error>>()?;
        let (mut crews, spot_checks) = if sessions.is_empty() {
            (vec![profile.time("set up", 0, || cpu::screeners(task, self.features, threads))], None)
        } else {
            // Kernels that share a device slow each other down, so a profiled search has one queue on each.
            let each = if profile.is_on() { 1 } else { (threads / sessions.len()).max(1) };
            let crews = sessions.iter().map(|session| session.screeners(each)).collect::<Result<_, _>>()?;
            (
                crews,
                Some(SpotChecks::new(task, self.features, journal.progress().pairs, sessions.len(), number)),
            )
        };
        schedule::run(task, &mut crews, journal, spot_checks, threads, profile)?;
        log::debug!("the search has ended");
        Ok(self.describe(devices))
    }

    /// Compares the first device's own figures with the CPU's. `watch` cancels by breaking.
    pub(crate) fn check_stages(
        &self,
        task: &Task,
        watch: impl Fn() -> ControlFlow<()> + Sync,
    ) -> Result<Vec<StageCheck>, Error> {
        let check_cancel = || watch().continue_value().ok_or(Error::Interrupted);
        let device =
            self.devices.first().ok_or_else(|| Error::NoDevice("there is no device to check".into()))?;
        check_stages(device, task, self.features, self.options.thread_count(), &check_cancel)
    }

    fn open_devices(&self) -> Result<Vec<Device>, Error> {
        let (options, threads) = (&self.options.opencl, self.options.thread_count());
        match self.options.backend {
            Backend::Cpu => Ok(Vec::new()),
            _ if self.may_fall_back() => Device::open_gpus(options, threads),
            _ => Device::open(options, threads),
        }
    }

    /// Whether the CPU will do. It will not where devices were named.
    fn may_fall_back(&self) -> bool {
        self.options.backend == Backend::Auto
            && !matches!(self.options.opencl.devices, DeviceChoice::Numbered(_))
    }

    fn describe(&self, devices: &[Device]) -> String {
        let names: Vec<&str> = devices.iter().map(Device::name).collect();
        match (names.is_empty(), self.options.thread_count()) {
            (false, _) => format!("OpenCL, {}", names.join(" and ")),
            (true, 1) => format!("CPU, {}, 1 thread", self.instruction_set),
            (true, threads) => format!("CPU, {}, {threads} threads", self.instruction_set),
        }
    }
}
