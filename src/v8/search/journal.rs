//! What outlasts an attempt at a search: its progress, and the last standing that is known to be good.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::{Checkpoints, Progress, Watcher};
use crate::compute::threads::lock;
use crate::error::Error;
use crate::v8::checkpoint::{self, Identity, SearchState};
use crate::v8::task::Task;

pub(super) struct Journal<'a> {
    watch: &'a Watcher<'a>,
    checkpoints: Option<&'a Checkpoints>,
    identity: Identity,
    /// The nominal operations before each pair, and in all.
    operations: Vec<f64>,
    page: Mutex<Page>,
}

struct Page {
    progress: Progress,
    good: SearchState,
    saved_at: Instant,
}

impl<'a> Journal<'a> {
    /// Starts from the checkpoint if there is one for this search, and otherwise from nothing.
    pub fn open(task: &Task, pairs: usize, checkpoints: Option<&'a Checkpoints>, watch: &'a Watcher) -> Self {
        let identity = Identity::new(&task.fingerprint, pairs);
        let resume = |Checkpoints { path, .. }: &Checkpoints| {
            let found = path.exists().then(|| checkpoint::read(path, &identity))?;
            match &found {
                Ok(standing) => log::info!("resuming from pair {} of {pairs}", standing.pairs_done),
                Err(cause) => log::warn!("starting from pair 0: the checkpoint {} {cause}", path.display()),
            }
            found.ok()
        };
        let good = checkpoints.and_then(resume).unwrap_or_default();
        let mut operations = vec![0.0; pairs + 1];
        (0..pairs).for_each(|pair| operations[pair + 1] = operations[pair] + task.plan.operations(pair));
        let progress = Progress { pairs, ..Progress::default() };
        let page = Mutex::new(Page { progress, good, saved_at: Instant::now() });
        let journal = Self { watch, checkpoints, identity, operations, page };
        journal.rewind();
        journal
    }

    /// Goes back to the last good standing, and gives it.
    pub fn rewind(&self) -> SearchState {
        let good = self.page().good.clone();
        self.advance(good.pairs_done, good.signal_count());
        good
    }

    pub fn advance(&self, pairs_done: usize, signals: usize) {
        let progress = &mut self.page().progress;
        let (done, whole) = (self.operations[pairs_done], self.operations[progress.pairs]);
        (progress.pairs_done, progress.signals, progress.operations) = (pairs_done, signals, done);
        progress.fraction_done = if whole > 0.0 { done / whole } else { 1.0 };
    }

    pub fn progress(&self) -> Progress {
        self.page().progress
    }

    /// Tells the watcher, which may pause this thread or cancel the search.
    pub fn check_cancel(&self) -> Result<(), Error> {
        (self.watch)(self.progress()).continue_value().ok_or(Error::Interrupted)
    }

    pub fn checkpoint_period(&self) -> Option<Duration> {
        self.checkpoints.map(|checkpoints| checkpoints.period)
    }

    pub fn is_checkpoint_due(&self) -> bool {
        self.checkpoint_period().is_some_and(|period| self.page().saved_at.elapsed() >= period)
    }

    /// Takes in a standing that every device has been checked after.
    pub fn vouch_for(&self, standing: SearchState) {
        self.page().good = standing;
    }

    /// Writes the last good standing, if there is a file for it.
    pub fn save(&self) -> Result<(), Error> {
        let Some(Checkpoints { path, .. }) = self.checkpoints else { return Ok(()) };
        let good = self.page().good.clone();
        checkpoint::write(path, &self.identity, &good)?;
        let mut page = self.page();
        (page.saved_at, page.progress.checkpoints) = (Instant::now(), page.progress.checkpoints + 1);
        Ok(())
    }

    fn page(&self) -> MutexGuard<'_, Page> {
        lock(&self.page)
    }
}
