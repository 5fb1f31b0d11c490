//! The work that the workers of one device share: groups to cut, and the subbands of those that have been cut.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::cut::CutSubband;
use super::schedule::Pass;
use super::store::Store;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::tones::plan::Group;
use crate::tones::watch::Watch;

/// No more workers cut at once, so that the others keep the device busy.
const MOST_CUTTERS: usize = 2;
/// A worker that has no job looks this often whether the search has been stopped.
const PATIENCE: Duration = Duration::from_millis(20);

pub(super) enum Job<'a> {
    /// It comes with the store that an earlier group has left, if there is one.
    Cut(&'a Pass, Option<Box<Store>>),
    Search(Arc<CutGroup>, usize, CutSubband),
}

pub(super) struct CutGroup {
    pub group: Group,
    pub store: Store,
}

pub(super) struct Jobs<'a> {
    passes: &'a [Pass],
    /// All devices take their passes from one list.
    next_pass: &'a AtomicUsize,
    state: Mutex<State<'a>>,
    has_changed: Condvar,
}

struct State<'a> {
    searches: VecDeque<Job<'a>>,
    cutters: usize,
    /// One for each further group that there is room for.
    free_stores: Vec<Option<Box<Store>>>,
}

impl<'a> Jobs<'a> {
    /// There is room for this many groups at once.
    pub fn new(passes: &'a [Pass], next_pass: &'a AtomicUsize, stores: usize) -> Self {
        let free_stores = (0..stores).map(|_| None).collect();
        let state = State { searches: VecDeque::new(), cutters: 0, free_stores };
        Self { passes, next_pass, state: state.into(), has_changed: Condvar::new() }
    }

    /// Waits for a job. It is `None` once no more can come.
    pub fn take(&self, watch: &Watch) -> Result<Option<Job<'a>>, Error> {
        loop {
            watch.check()?;
            let mut state = lock(&self.state);
            if state.cutters < MOST_CUTTERS
                && !state.free_stores.is_empty()
                && let Some(pass) = self.passes.get(self.next_pass.fetch_add(1, Ordering::Relaxed))
            {
                state.cutters += 1;
                return Ok(Some(Job::Cut(pass, state.free_stores.pop().flatten())));
            }
            let job = state.searches.pop_front();
            if job.is_some() || (state.cutters == 0 && !self.has_passes()) {
                return Ok(job);
            }
            drop(self.has_changed.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Ends a job of cutting, which has left these subbands to search. There is at least one.
    pub fn add_searches(&self, group: CutGroup, subbands: Vec<(usize, CutSubband)>) {
        let group = Arc::new(group);
        let mut state = lock(&self.state);
        state
            .searches
            .extend(subbands.into_iter().map(|(subband, cut)| Job::Search(Arc::clone(&group), subband, cut)));
        // The last search must find that nothing else holds the group.
        drop(group);
        state.cutters -= 1;
        self.has_changed.notify_all();
    }

    /// Ends a job of cutting that an earlier run has made needless.
    pub fn skip_cut(&self, store: Option<Box<Store>>) {
        let mut state = lock(&self.state);
        state.free_stores.push(store);
        state.cutters -= 1;
        self.has_changed.notify_all();
    }

    /// Ends a job of searching. The last of a group frees its store.
    pub fn end_search(&self, group: Arc<CutGroup>) {
        if let Some(CutGroup { store, .. }) = Arc::into_inner(group).filter(|_| self.has_passes()) {
            lock(&self.state).free_stores.push(Some(Box::new(store)));
            self.has_changed.notify_all();
        }
    }

    fn has_passes(&self) -> bool {
        self.next_pass.load(Ordering::Relaxed) < self.passes.len()
    }
}
