//! The progress bar.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::interrupt::Interrupt;
use crate::{Finished, Progress, Searcher, Task};

/// The positions of the bar within one job.
const STEPS: u64 = 1 << 20;

/// One progress bar for a series of jobs. It shows only on a terminal, and is cleared when it is dropped.
pub struct Bar {
    bar: ProgressBar,
    done: u64,
    jobs: u64,
}

impl Bar {
    pub fn new(jobs: usize) -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {msg}, {eta} left").expect("the template is valid");
        let bar =
            ProgressBar::new(STEPS * jobs as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, done: 0, jobs: jobs as u64 }
    }

    /// Runs a search as the current job, and shows its progress.
    pub fn search(&self, searcher: &Searcher, task: &Task, interrupt: &Interrupt) -> Result<Finished> {
        interrupt.check()?;
        self.show(0.0, "setting up");
        Ok(searcher.search(task, |Progress { fraction_done, pairs_done, pairs, signals, .. }| {
            self.show(fraction_done, &format!("{pairs_done}/{pairs} pairs, {signals} signals"));
            interrupt.control_flow()
        })?)
    }

    /// Shows a message, and the fraction of the current job that is done.
    pub fn show(&self, fraction: f64, message: &str) {
        self.bar.set_position(self.done * STEPS + (fraction * STEPS as f64) as u64);
        let prefix = if self.jobs > 1 {
            format!("{}/{} workunits, ", self.done + 1, self.jobs)
        } else {
            String::new()
        };
        self.bar.set_message(prefix + message);
    }

    pub fn end_job(&mut self) {
        self.done += 1;
    }

    /// Removes a job that needs no work, so that it does not skew the estimate of the time left.
    pub fn drop_job(&mut self) {
        self.jobs -= 1;
        self.bar.set_length(STEPS * self.jobs);
    }

    /// Hides the bar while `print` runs.
    pub fn hide_while<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}
