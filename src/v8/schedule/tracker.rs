//! What outlasts one attempt at a search: its progress, and its last verified state.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::compute::threads::lock;
use crate::error::Error;

/// How far a search has come. It steps back if a device fails.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The pairs that have been searched, with none left out before them.
    pub pairs_done: usize,
    /// The pairs that will be searched in all.
    pub pairs: usize,
    /// From 0 to 1, with each pair weighed by its cost, so that it moves evenly with time.
    pub fraction_done: f64,
    /// The nominal arithmetic in the pairs that are done.
    pub operations: f64,
    /// The signals reported so far.
    pub signals: usize,
    /// How many checkpoints this search has written.
    pub checkpoints: usize,
}

/// Everything that the rest of a search depends on.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SearchState<Findings> {
    pub pairs_done: usize,
    /// What the sink had found in those pairs.
    pub findings: Findings,
}

/// The caller's callback. It is told of progress from any of the search's threads, and cancels by breaking.
type Watcher<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;
type Writer<'a, Findings> = dyn Fn(&SearchState<Findings>) -> Result<(), Error> + Sync + 'a;

/// How checkpoints are written.
pub(crate) struct Saving<'a, Findings> {
    /// The least time between two.
    pub period: Duration,
    pub write: Box<Writer<'a, Findings>>,
}

pub(crate) struct Tracker<'a, Findings> {
    watch: &'a Watcher<'a>,
    saving: Option<Saving<'a, Findings>>,
    /// The nominal operations before each pair, followed by those of all pairs.
    operations: Vec<f64>,
    progress: Mutex<Progress>,
    verified: Mutex<Arc<SearchState<Findings>>>,
    saved_at: Mutex<Instant>,
}

impl<'a, Findings> Tracker<'a, Findings> {
    /// `pair_operations` has the nominal arithmetic of each pair that is to be searched.
    pub fn new(
        pair_operations: impl Iterator<Item = f64>,
        start: SearchState<Findings>,
        saving: Option<Saving<'a, Findings>>,
        watch: &'a Watcher,
    ) -> Self {
        let mut total = 0.0;
        let mut operations = vec![total];
        for of_pair in pair_operations {
            total += of_pair;
            operations.push(total);
        }
        let progress = Mutex::new(Progress { pairs: operations.len() - 1, ..Progress::default() });
        let verified = Mutex::new(Arc::new(start));
        let saved_at = Mutex::new(Instant::now());
        Self { watch, saving, operations, progress, verified, saved_at }
    }

    pub fn verified(&self) -> Arc<SearchState<Findings>> {
        Arc::clone(&lock(&self.verified))
    }

    /// Takes a state after which every device has passed a spot check.
    pub fn set_verified(&self, state: SearchState<Findings>) {
        *lock(&self.verified) = Arc::new(state);
    }

    /// Sets the progress back to the verified state, which holds this many signals.
    pub fn rewind(&self, signals: usize) -> Progress {
        self.advance(self.verified().pairs_done, signals)
    }

    pub fn advance(&self, pairs_done: usize, signals: usize) -> Progress {
        let mut progress = lock(&self.progress);
        let done = self.operations[pairs_done];
        let whole = self.operations[progress.pairs];
        progress.pairs_done = pairs_done;
        progress.signals = signals;
        progress.operations = done;
        progress.fraction_done = if whole > 0.0 { done / whole } else { 1.0 };
        *progress
    }

    pub fn progress(&self) -> Progress {
        *lock(&self.progress)
    }

    /// Calls the watcher, which may suspend this thread or cancel the search.
    pub fn report_progress(&self) -> Result<(), Error> {
        (self.watch)(self.progress()).continue_value().ok_or(Error::Interrupted)
    }

    pub fn checkpoint_period(&self) -> Option<Duration> {
        self.saving.as_ref().map(|saving| saving.period)
    }

    pub fn is_checkpoint_due(&self) -> bool {
        self.checkpoint_period().is_some_and(|period| lock(&self.saved_at).elapsed() >= period)
    }

    /// Writes the verified state, if checkpoints are wanted.
    pub fn save(&self) -> Result<(), Error> {
        let Some(saving) = &self.saving else { return Ok(()) };
        (saving.write)(&self.verified())?;
        *lock(&self.saved_at) = Instant::now();
        lock(&self.progress).checkpoints += 1;
        Ok(())
    }

    /// Saves, and tells the watcher of that checkpoint. The watcher has cancelled already, so its answer
    /// changes nothing.
    pub fn save_on_cancel(&self) -> Result<(), Error> {
        self.save()?;
        let _ = self.report_progress();
        Ok(())
    }
}
