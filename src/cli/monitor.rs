//! Watching a search: the progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use multibeam::{Error, Finished, Searcher, Task};
use signal_hook::consts::{SIGINT, SIGTERM};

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

    /// Searches with a progress bar, which shows only on a terminal.
    pub fn search(&self, searcher: &Searcher, task: &Task) -> Result<Finished> {
        self.check()?;
        let style = ProgressStyle::with_template("{wide_bar} {msg}, {eta} left")?;
        let bar = ProgressBar::new(STEPS).with_style(style).with_message("setting up");
        bar.tick();
        let finished = searcher.search(task, |progress| {
            bar.set_position((progress.fraction_done * STEPS as f64) as u64);
            bar.set_message(format!(
                "{}/{} pairs, {} signals",
                progress.pairs_done, progress.pairs, progress.signals
            ));
            self.flow()
        });
        bar.finish_and_clear();
        Ok(finished?)
    }
}
