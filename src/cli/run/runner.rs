//! Takes the jobs of a `run` through their searches. On a device several run at once, with one queue each, so that the
//! start and the end of one, which wait for the host, do not leave the device idle.

use std::iter::Enumerate;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Instant;

use anyhow::{Context, Result};

use super::Arguments;
use super::job::{Done, Job, Prepared, TimedSearch};
use super::mark::Samples;
use super::plan::Preparer;
use crate::cli::interrupt::Interrupt;
use crate::cli::progress::Bar;
use crate::compute::threads::lock;
use crate::formats::file;
use crate::v8::screen::opencl::MAX_WORKERS;
use crate::{Finished, Searcher, Task};

/// A workunit with more samples needs all of the device memory that a run may take, and is searched alone.
const MAX_OVERLAPPING_SAMPLES: usize = 1 << 20;

/// Some jobs, with all that it takes to search them.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub jobs: &'a [Job],
    pub arguments: &'a Arguments,
    pub searcher: &'a Searcher,
    pub interrupt: &'a Interrupt,
    pub bar: &'a Bar,
}

/// The jobs that have not been started.
struct Waiting<'a> {
    jobs: Enumerate<std::slice::Iter<'a, Job>>,
    prepare: Preparer,
}

struct Runner<'a, End> {
    batch: Batch<'a>,
    waiting: Mutex<Waiting<'a>>,
    /// How many searches run at once.
    searches: usize,
    /// Searches that overlap hold this to read, and one that runs alone holds it to write.
    device_turn: RwLock<()>,
    has_failed: AtomicBool,
    end: Mutex<End>,
}

impl Batch<'_> {
    /// Searches the jobs. `end` is told how the job of each index has ended, and may stop the others.
    pub fn run(self, prepare: Preparer, end: impl FnMut(usize, Result<Done>) -> ControlFlow<()> + Send) {
        let overlaps = self.searcher.processors.has_devices() && self.may_overlap();
        let searches = if overlaps { MAX_WORKERS } else { 1 };
        let runner = Runner {
            batch: self,
            waiting: Mutex::new(Waiting { jobs: self.jobs.iter().enumerate(), prepare }),
            searches,
            device_turn: RwLock::default(),
            has_failed: false.into(),
            end: Mutex::new(end),
        };
        std::thread::scope(|scope| {
            for _ in 1..searches {
                scope.spawn(|| runner.work());
            }
            runner.work();
        });
    }

    /// A limit on threads or memory, a checkpoint and a profile each apply to a single search. A pipe rules overlapping
    /// out too, because Ctrl-C during a wait on one ends the process at once, without draining the other searches.
    fn may_overlap(&self) -> bool {
        let options = &self.searcher.processors.options;
        self.jobs.len() > 1
            && options.threads.is_none()
            && options.opencl.max_memory_bytes.is_none()
            && options.checkpoints.is_none()
            && self.arguments.search.backend.profile.is_none()
            && !self.jobs.iter().flat_map(Job::files).any(|path| file::is_stream(path))
    }
}

impl<End: FnMut(usize, Result<Done>) -> ControlFlow<()> + Send> Runner<'_, End> {
    /// Does one job after another, until none is left or the run has failed.
    fn work(&self) {
        while let Some((index, job, prepared)) = self.next() {
            let done = prepared.and_then(|prepared| match prepared {
                Prepared::ToSearch(task, samples) => self.search(index, job, &task, &samples),
                Prepared::Done(result) => {
                    self.batch.interrupt.check()?;
                    Ok(Done::Skipped(result))
                }
            });
            self.batch.bar.end_job(index, matches!(done, Ok(Done::Searched(..))));
            if lock(&self.end)(index, done).is_break() {
                self.has_failed.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Takes the next job with its index, and prepares it. The lock is held meanwhile, so that jobs are prepared in order.
    fn next(&self) -> Option<(usize, &Job, Result<Prepared>)> {
        let mut waiting = lock(&self.waiting);
        let (index, job) = waiting.jobs.next()?;
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let prepared = self.batch.interrupt.wait_on(&[&job.input], || (waiting.prepare)(job));
        Some((index, job, prepared))
    }

    /// Searches a job, and stores its result.
    fn search(&self, index: usize, job: &Job, task: &Task, samples: &Samples) -> Result<Done> {
        let start = Instant::now();
        let arguments = self.batch.arguments;
        let finished = self.search_in_turn(index, task)?;
        if let Some(output) = &job.output {
            let store = || output.store(&finished.result, samples, arguments.force);
            if let Some(warning) = self.batch.interrupt.wait_on(&[&output.path], store)? {
                self.batch.bar.hide_while(|| log::warn!("{warning}"));
            }
        }
        if let Some(path) = arguments.checkpoint.as_ref().filter(|path| path.is_file()) {
            std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        let seconds = start.elapsed().as_secs_f64();
        arguments.search.backend.write_trace(&finished.profile, self.batch.interrupt)?;
        Ok(Done::Searched(Box::new(TimedSearch { finished, seconds })))
    }

    fn search_in_turn(&self, index: usize, task: &Task) -> Result<Finished> {
        let is_alone = task.samples.len() > MAX_OVERLAPPING_SAMPLES;
        let _alone = is_alone.then(|| self.device_turn.write().unwrap_or_else(PoisonError::into_inner));
        let _beside = (!is_alone).then(|| self.device_turn.read().unwrap_or_else(PoisonError::into_inner));
        self.batch.interrupt.check()?;
        self.batch.bar.show_job(index, 0.0, "setting up");
        let watch = |progress| {
            self.batch.bar.show_search(index, progress);
            if self.has_failed.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                self.batch.interrupt.control_flow()
            }
        };
        let sharing = if is_alone { 1 } else { self.searches };
        Ok(self.batch.searcher.search_sharing(task, sharing, &watch)?)
    }
}
