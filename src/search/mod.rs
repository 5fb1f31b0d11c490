//! A whole search: plan, screen, confirm, decide.

mod options;
mod schedule;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use fearless_simd::Level;

use crate::backend::Screener;
use crate::backend::cpu::{self, InstructionSet};
use crate::backend::opencl::{Device, Session};
use crate::confirm::Confirmer;
use crate::error::Error;
use crate::profile::Profile;
use crate::result::{Outcome, SearchResult};
use crate::task::Task;
pub use options::{Backend, Options};

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The pairs that are settled.
    pub pairs_done: usize,
    /// The pairs that will be searched in all.
    pub pairs: usize,
    /// The signals reported so far.
    pub signals: usize,
}

/// What a search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// What it found.
    pub result: SearchResult,
    /// Where its time went.
    pub profile: Profile,
}

/// Told of progress, from any of the search's threads. It cancels the search by breaking.
pub(crate) type Watcher<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

/// A back end that is ready to search any number of workunits.
pub struct Searcher {
    options: Options,
    /// None means the CPU.
    devices: Vec<Device>,
    instruction_set: InstructionSet,
    level: Level,
}

impl Searcher {
    /// Chooses the back end, and opens its devices if it has any.
    pub fn new(options: &Options) -> Result<Self, Error> {
        let instruction_set = options.instruction_set.unwrap_or_else(InstructionSet::widest);
        let level = instruction_set
            .level()
            .ok_or_else(|| Error::NoDevice(format!("this processor has no {instruction_set}")))?;
        let devices = match options.backend {
            Backend::Cpu => Vec::new(),
            Backend::Auto => Device::open_gpus(&options.opencl, options.thread_count())?,
            Backend::OpenCl => Device::open(&options.opencl, options.thread_count())?,
        };
        Ok(Self { options: options.clone(), devices, instruction_set, level })
    }

    /// The devices, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        let names: Vec<&str> = self.devices.iter().map(Device::name).collect();
        match (names.is_empty(), self.options.thread_count()) {
            (false, _) => format!("OpenCL, {}", names.join(" and ")),
            (true, 1) => format!("CPU, {}, 1 thread", self.instruction_set),
            (true, threads) => format!("CPU, {}, {threads} threads", self.instruction_set),
        }
    }

    /// Searches one workunit. `watch` is called many times a second, from any thread. If it breaks,
    /// the work under way is drained and the search ends with [`Error::Interrupted`].
    pub fn search(
        &self,
        task: &Task,
        watch: impl Fn(Progress) -> ControlFlow<()> + Sync,
    ) -> Result<Finished, Error> {
        let (start, duration) = task.preparation;
        let mut profile = Profile::since(start, self.options.profiling);
        profile.record("prepare", 0, start, duration);
        let pair_count = task.plan.pairs.len().min(self.options.max_pairs.unwrap_or(usize::MAX));
        let mut confirmer = Confirmer::new(task);
        profile.time("prime", 0, || confirmer.prime(pair_count));
        let ledger = self.with_screeners(task, &mut profile, |screeners, profile| {
            log::debug!("searching {pair_count} pairs with {} workers", screeners.len());
            let confirmer = schedule::run(screeners, confirmer, pair_count, &watch, profile)?;
            log::debug!("the search has ended");
            Ok(confirmer.finish(profile))
        })?;
        let outcome = match self.options.max_pairs {
            Some(pairs) => Outcome::Partial { pairs },
            None if ledger.has_overflowed() => Outcome::Overflow,
            None => Outcome::Complete,
        };
        let (signals, bests) = ledger.close();
        Ok(Finished {
            result: SearchResult { header: task.element.clone(), signals, bests, outcome },
            profile,
        })
    }

    /// Sets the back end's workers up for a task, lends them to `work`, and releases them.
    pub(crate) fn with_screeners<T>(
        &self,
        task: &Task,
        profile: &mut Profile,
        work: impl FnOnce(Vec<Box<dyn Screener + '_>>, &mut Profile) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let threads = self.options.thread_count();
        if self.devices.is_empty() {
            return work(profile.time("set up", 0, || cpu::screeners(task, self.level, threads)), profile);
        }
        let set_up = |device| profile.time("set up", 0, || Session::new(device, task, threads));
        let sessions: Vec<Session> = self.devices.iter().map(set_up).collect::<Result<_, _>>()?;
        // Kernels that share a device slow each other down, so a profiled search has one queue on each.
        let threads_each = if profile.is_on() { 1 } else { (threads / sessions.len()).max(1) };
        let mut screeners = Vec::new();
        for session in &sessions {
            screeners.extend(session.screeners(threads_each)?);
        }
        work(screeners, profile)
    }
}
