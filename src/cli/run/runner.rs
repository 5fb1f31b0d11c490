//! Takes the jobs of a `run` through their searches. On a device several run at once, with one queue each, so that the
//! start and the end of one, which wait for the host, do not leave the device idle.

use std::iter::Enumerate;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Instant;

use anyhow::{Context, Result};

use super::Arguments;
use super::job::{Job, Prepared, TimedSearch};
use super::mark::Samples;
use super::tally::{Done, Tally};
use crate::cli::Status;
use crate::cli::interrupt::Interrupt;
use crate::cli::progress::Bar;
use crate::compute::threads::lock;
use crate::formats::file;
use crate::v8::screen::opencl::MAX_WORKERS;
use crate::{Finished, Options, Searcher, Task};

/// A workunit with more samples needs all of the device memory that a run may take, and is searched alone.
const MAX_OVERLAPPING_SAMPLES: usize = 1 << 20;

/// The jobs that have not been started.
struct Waiting<'a, Prepare> {
    jobs: Enumerate<std::slice::Iter<'a, Job>>,
    /// This is called for each job in turn.
    prepare: Prepare,
}

struct Runner<'a, Prepare> {
    waiting: Mutex<Waiting<'a, Prepare>>,
    searcher: Searcher,
    /// How many searches run at once.
    searches: usize,
    /// Searches that overlap hold this to read, and one that runs alone holds it to write.
    device_turn: RwLock<()>,
    interrupt: Interrupt,
    has_failed: AtomicBool,
    bar: &'a Bar,
    tally: Mutex<Tally<'a>>,
    arguments: &'a Arguments,
}

/// Searches the jobs, and gives the run's exit status. `prepare` is called for each job in turn.
pub fn run_all(
    jobs: &[Job],
    prepare: impl Fn(&Job) -> Result<Prepared> + Send,
    arguments: &Arguments,
    options: &Options,
    json: bool,
) -> Result<Status> {
    let interrupt = Interrupt::install()?;
    let searcher = Searcher::new(options)?;
    let bar = Bar::new(jobs.len());
    let overlaps = searcher.processors.has_devices() && may_overlap(jobs, arguments, options);
    let searches = if overlaps { MAX_WORKERS } else { 1 };
    let runner = Runner {
        waiting: Mutex::new(Waiting { jobs: jobs.iter().enumerate(), prepare }),
        searcher,
        searches,
        device_turn: RwLock::default(),
        interrupt,
        has_failed: false.into(),
        bar: &bar,
        tally: Tally::new(jobs, &bar, arguments, json).into(),
        arguments,
    };
    std::thread::scope(|scope| {
        for _ in 1..searches {
            scope.spawn(|| runner.work());
        }
        runner.work();
    });
    Ok(lock(&runner.tally).close())
}

/// A limit on threads or memory, a checkpoint and a profile each apply to a single search. A pipe rules overlapping
/// out too, because Ctrl-C during a wait on one ends the process at once, without draining the other searches.
fn may_overlap(jobs: &[Job], arguments: &Arguments, options: &Options) -> bool {
    jobs.len() > 1
        && options.threads.is_none()
        && options.opencl.max_memory_bytes.is_none()
        && options.checkpoints.is_none()
        && arguments.search.backend.profile.is_none()
        && !jobs.iter().any(|job| file::is_stream(&job.input) || file::is_stream(&job.output))
}

impl<Prepare: Fn(&Job) -> Result<Prepared> + Send> Runner<'_, Prepare> {
    /// Does one job after another, until none is left or the run has failed.
    fn work(&self) {
        while let Some((index, job, prepared)) = self.next() {
            let done = prepared.and_then(|prepared| match prepared {
                Prepared::ToSearch(task, samples) => self.search(index, job, &task, &samples),
                Prepared::Done(result) => {
                    self.interrupt.check()?;
                    Ok(Done::Skipped(result))
                }
            });
            if lock(&self.tally).add(index, done).is_break() {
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
        let prepared = self.interrupt.wait_on(&[&job.input], || (waiting.prepare)(job));
        Some((index, job, prepared))
    }

    /// Searches a job, and stores its result.
    fn search(&self, index: usize, job: &Job, task: &Task, samples: &Samples) -> Result<Done> {
        let start = Instant::now();
        let arguments = self.arguments;
        let finished = self.search_in_turn(index, task)?;
        let store = || job.store(&finished.result, samples, arguments.force);
        if let Some(warning) = self.interrupt.wait_on(&[&job.output], store)? {
            self.bar.hide_while(|| log::warn!("{warning}"));
        }
        if let Some(path) = arguments.checkpoint.as_ref().filter(|path| path.is_file()) {
            std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        let seconds = start.elapsed().as_secs_f64();
        arguments.search.backend.write_trace(&finished.profile, &self.interrupt)?;
        Ok(Done::Searched(Box::new(TimedSearch { finished, seconds })))
    }

    fn search_in_turn(&self, index: usize, task: &Task) -> Result<Finished> {
        let is_alone = task.samples.len() > MAX_OVERLAPPING_SAMPLES;
        let _alone = is_alone.then(|| self.device_turn.write().unwrap_or_else(PoisonError::into_inner));
        let _beside = (!is_alone).then(|| self.device_turn.read().unwrap_or_else(PoisonError::into_inner));
        self.interrupt.check()?;
        self.bar.show_job(index, 0.0, "setting up");
        let watch = |progress| {
            self.bar.show_search(index, progress);
            if self.has_failed.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                self.interrupt.control_flow()
            }
        };
        let sharing = if is_alone { 1 } else { self.searches };
        Ok(self.searcher.search_sharing(task, sharing, &watch)?)
    }
}
