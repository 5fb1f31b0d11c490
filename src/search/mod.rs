//! A whole search: plan, screen, confirm, decide.

mod options;
mod schedule;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use crate::backend::Screener;
use crate::backend::cpu::{self, Cpu};
use crate::backend::opencl::{Device, Session};
use crate::confirm::Confirmer;
use crate::error::Error;
use crate::plan::Plan;
use crate::profile::Profile;
use crate::result::{Outcome, SearchResult};
use crate::task::Task;
use crate::workunit::Workunit;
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
    /// `None` is the CPU.
    device: Option<Device>,
}

impl Searcher {
    /// Chooses the back end, and opens its device if it has one.
    pub fn new(options: &Options) -> Result<Self, Error> {
        let device = match options.backend {
            Backend::Cpu => None,
            Backend::Auto if options.opencl.device.is_none() => Device::open_best_gpu(&options.opencl)?,
            Backend::Auto | Backend::OpenCl => Some(Device::open(&options.opencl)?),
        };
        Ok(Self { options: options.clone(), device })
    }

    /// The device, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        match (&self.device, self.options.thread_count()) {
            (Some(device), _) => format!("OpenCL, {}", device.name()),
            (None, 1) => format!("CPU, {}, 1 thread", cpu::instruction_set()),
            (None, threads) => format!("CPU, {}, {threads} threads", cpu::instruction_set()),
        }
    }

    /// Searches a workunit. `watch` is called many times a second, from any thread. If it breaks, the
    /// work under way is drained and the search ends with [`Error::Interrupted`].
    pub fn search(
        &self,
        workunit: &Workunit,
        watch: impl Fn(Progress) -> ControlFlow<()> + Sync,
    ) -> Result<Finished, Error> {
        let mut profile = Profile::new(self.options.profiling);
        let plan = profile.time("plan", 0, || Plan::of(workunit))?;
        let task = profile.time("baseline", 0, || Task::new(workunit, &plan));
        let pair_count = self.options.max_pairs.map_or(plan.pairs.len(), |most| most.min(plan.pairs.len()));
        let mut confirmer = Confirmer::new(&task);
        profile.time("prime", 0, || confirmer.prime(pair_count));
        let ledger = self.with_screeners(&task, &mut profile, |screeners, profile| {
            Ok(schedule::run(screeners, confirmer, pair_count, &watch, profile)?.ledger)
        })?;
        let outcome = match self.options.max_pairs {
            Some(pairs) => Outcome::Partial { pairs },
            None if ledger.has_overflowed() => Outcome::Overflow,
            None => Outcome::Complete,
        };
        let (signals, bests) = ledger.close();
        Ok(Finished {
            result: SearchResult { header: workunit.element.clone(), signals, bests, outcome },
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
        let (threads, timed) = (self.options.thread_count(), profile.is_on());
        match &self.device {
            Some(device) => {
                let session = profile.time("set up", 0, || Session::new(device, task, threads))?;
                work(session.screeners(threads, timed)?, profile)
            }
            None => {
                let cpu = profile.time("set up", 0, || Cpu::new(task));
                work((0..threads).map(|_| cpu.screener()).collect(), profile)
            }
        }
    }
}
