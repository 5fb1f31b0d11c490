//! Watching long work: the progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{Error, Finished, Progress, Searcher, Task};

const STEPS: u64 = 1 << 20;

pub struct Monitor {
    interrupted: Arc<AtomicBool>,
}

impl Monitor {
    /// From now on, Ctrl-C asks the search to stop instead of ending the process.
    pub fn install() -> Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { interrupted })
    }

    pub fn flow(&self) -> ControlFlow<()> {
        if self.interrupted.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.flow().continue_value().ok_or(Error::Interrupted)
    }

    /// Searches with a progress bar of its own.
    pub fn search(&self, searcher: &Searcher, task: &Task) -> Result<Finished> {
        self.search_on(&Bar::new(1), searcher, task)
    }

    /// Searches as the current job of a bar.
    pub fn search_on(&self, bar: &Bar, searcher: &Searcher, task: &Task) -> Result<Finished> {
        self.check()?;
        bar.show(0.0, "setting up");
        Ok(searcher.search(task, |Progress { fraction_done, pairs_done, pairs, signals, .. }| {
            bar.show(fraction_done, &format!("{pairs_done}/{pairs} pairs, {signals} signals"));
            self.flow()
        })?)
    }
}

/// One progress bar over some jobs. It shows only on a terminal, and goes when it is dropped.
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

    /// `fraction` is of the current job.
    pub fn show(&self, fraction: f64, message: &str) {
        self.bar.set_position(self.done * STEPS + (fraction * STEPS as f64) as u64);
        let place = if self.jobs > 1 {
            format!("{}/{} workunits, ", self.done + 1, self.jobs)
        } else {
            String::new()
        };
        self.bar.set_message(place + message);
    }

    pub fn end_job(&mut self) {
        self.done += 1;
    }

    /// Takes out a job that needs no work, so that it does not skew the time left.
    pub fn drop_job(&mut self) {
        self.jobs -= 1;
        self.bar.set_length(STEPS * self.jobs);
    }

    /// Hides the bar while `print` runs.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}
