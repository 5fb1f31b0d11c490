//! What every stage of a search reports to: the caller's progress function, and the profile.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::compute::cpu::StageTimer;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::lock;
use crate::error::Error;

pub(super) struct Watch<'a> {
    report: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync),
    fraction_done: Mutex<f64>,
    has_stopped: AtomicBool,
    profile: Mutex<Profile>,
}

impl<'a> Watch<'a> {
    pub fn new(report: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync), profile: Profile) -> Self {
        Self { report, fraction_done: 0.0.into(), has_stopped: false.into(), profile: profile.into() }
    }

    /// One that reports to nobody, and is never cancelled.
    pub fn silent() -> Self {
        Self::new(&|_| ControlFlow::Continue(()), Profile::new(Profiling::Off))
    }

    /// Reports the progress, and fails once the search is to stop.
    pub fn check(&self) -> Result<(), Error> {
        let fraction_done = lock(&self.fraction_done).min(1.0);
        if self.has_stopped.load(Ordering::Relaxed) || (self.report)(fraction_done).is_break() {
            self.stop();
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Counts this fraction of the whole search as done, and then checks.
    pub fn advance(&self, fraction: f64) -> Result<(), Error> {
        *lock(&self.fraction_done) += fraction;
        self.check()
    }

    /// Makes every later check fail.
    pub fn stop(&self) {
        self.has_stopped.store(true, Ordering::Relaxed);
    }

    /// Lends `work` a profile for this thread.
    pub fn profiled<T>(&self, work: impl FnOnce(&mut Profile) -> T) -> T {
        let mut own =
            lock(&self.profile).for_worker(rayon::current_thread_index().map_or(0, |index| index + 1));
        let outcome = work(&mut own);
        lock(&self.profile).merge(own);
        outcome
    }

    /// Runs `work` as one call of a stage.
    pub fn time<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        self.profiled(|profile| profile.time(stage, 0, work))
    }

    /// Runs `work` on each item as one call of a stage, on the current pool's threads. Each has its own copy of `buffers`.
    pub fn map_stage<Item, Buffers: Clone + Send, T: Send>(
        &self,
        stage: &'static str,
        items: impl ParallelIterator<Item = Item>,
        buffers: Buffers,
        work: impl Fn(&mut Buffers, Item) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let checked = |buffers: &mut Buffers, item| {
            self.check()?;
            Ok(self.time(stage, || work(buffers, item)))
        };
        items.map_with(buffers, checked).collect()
    }

    /// Lends `work` a timer, for stages that alternate.
    pub fn time_stages<T>(&self, work: impl FnOnce(&mut StageTimer) -> T) -> T {
        self.profiled(|profile| {
            let mut timer = StageTimer::start(profile);
            let outcome = work(&mut timer);
            timer.record(0, profile);
            outcome
        })
    }

    pub fn into_profile(self) -> Profile {
        lock(&self.profile).clone()
    }
}

/// The outcome of threads that worked together. When one fails the others are interrupted, so any other error comes first.
pub(super) fn worst_of(outcomes: Vec<Result<(), Error>>) -> Result<(), Error> {
    let errors = outcomes.into_iter().filter_map(Result::err);
    errors.min_by_key(|error| matches!(error, Error::Interrupted)).map_or(Ok(()), Err)
}
