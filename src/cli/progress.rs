//! The progress bar.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::interrupt::Interrupt;
use crate::compute::threads::lock;
use crate::{Finished, Progress, Searcher, Task};

/// The positions of the bar within one job.
const STEPS: u64 = 1 << 20;

/// One progress bar for a series of jobs. It shows only on a terminal, and is cleared when it is dropped.
pub struct Bar {
    bar: ProgressBar,
    jobs: Mutex<Jobs>,
}

struct Jobs {
    count: u64,
    done: u64,
    /// The fraction done of each job that is under way, by its index.
    running: BTreeMap<usize, f64>,
}

impl Jobs {
    fn new(count: usize) -> Self {
        Self { count: count as u64, done: 0, running: BTreeMap::new() }
    }
}

impl Bar {
    pub fn new(jobs: usize) -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {msg}, {eta} left").expect("the template is valid");
        let bar =
            ProgressBar::new(STEPS * jobs as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, jobs: Jobs::new(jobs).into() }
    }

    /// One that draws nothing, for a caller that shows its [state](Self::state) itself.
    pub fn hidden() -> Self {
        let hidden = Self::new(1);
        hidden.bar.set_draw_target(ProgressDrawTarget::hidden());
        hidden
    }

    /// Starts again, with this many jobs.
    pub fn restart(&self, jobs: usize) {
        *lock(&self.jobs) = Jobs::new(jobs);
        self.bar.set_length(STEPS * jobs as u64);
        self.bar.reset();
    }

    /// The fraction done, and the message.
    pub fn state(&self) -> (f64, String) {
        let length = self.bar.length().unwrap_or(0).max(1);
        (self.bar.position() as f64 / length as f64, self.bar.message())
    }

    /// Runs a search as the only job, and shows its progress.
    pub fn search(&self, searcher: &Searcher, task: &Task, interrupt: &Interrupt) -> Result<Finished> {
        interrupt.check()?;
        self.show(0.0, "setting up");
        Ok(searcher.search(task, |progress| {
            self.show_search(0, progress);
            interrupt.control_flow()
        })?)
    }

    /// Shows a message, and the fraction of the only job that is done.
    pub fn show(&self, fraction: f64, message: &str) {
        self.show_job(0, fraction, message);
    }

    pub fn show_search(&self, job: usize, progress: Progress) {
        let Progress { fraction_done, pairs_done, pairs, signals, .. } = progress;
        self.show_job(job, fraction_done, &format!("{pairs_done}/{pairs} pairs, {signals} signals"));
    }

    /// Of the jobs that are under way, only the first shows its message.
    pub fn show_job(&self, job: usize, fraction: f64, message: &str) {
        let mut jobs = lock(&self.jobs);
        jobs.running.insert(job, fraction);
        let running_steps = (jobs.running.values().sum::<f64>() * STEPS as f64) as u64;
        self.bar.set_position(jobs.done * STEPS + running_steps);
        if jobs.running.keys().next() == Some(&job) {
            let prefix = if jobs.count > 1 {
                format!("{}/{} workunits, ", jobs.done + 1, jobs.count)
            } else {
                String::new()
            };
            self.bar.set_message(prefix + message);
        }
    }

    /// A job that needed no work is taken off the bar, so that it does not skew the estimate of the time left.
    pub fn end_job(&self, job: usize, took_work: bool) {
        let mut jobs = lock(&self.jobs);
        jobs.running.remove(&job);
        if took_work {
            jobs.done += 1;
        } else {
            jobs.count -= 1;
            self.bar.set_length(STEPS * jobs.count);
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Hides the bar while `print` runs.
    pub fn hide_while<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}
