//! What the code that runs on several threads has in common.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Error;

/// Slow work calls this between its steps. It blocks while the work is suspended, and fails with
/// [`Error::Interrupted`] once the work is cancelled.
pub(crate) type CancelCheck<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// How many threads to use, if at most `most` are allowed. The default is one for each core.
///
/// Each thread has its own buffers, and threads beyond the cores gain nothing. So the count is held to
/// twice the cores, or to 16 on a small machine.
pub(crate) fn thread_count(most: Option<NonZeroUsize>) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    most.map_or(cores, |most| most.get().min((2 * cores).max(16)))
}

/// Locks a mutex even if another thread panicked while holding it. That panic is passed on when its
/// thread is joined.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pool of exactly this many threads. Rayon's global pool would take every core.
pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool, Error> {
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| Error::Threads(error.to_string()))
}

/// Threads that share the rounds of a loop. By default there are none, and the calling thread does it all.
#[derive(Clone, Default)]
pub(crate) struct Crew(Option<Arc<ThreadPool>>);

impl Crew {
    pub fn new(threads: usize) -> Result<Self, Error> {
        Ok(Self(if threads > 1 { Some(Arc::new(thread_pool(threads)?)) } else { None }))
    }

    pub fn threads(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// What `work` gives for each item, in the order of the items.
    pub fn map<Item: Send, Made: Send>(
        &self,
        items: impl Iterator<Item = Item>,
        work: impl Fn(Item) -> Made + Sync,
    ) -> Vec<Made> {
        let Some(pool) = &self.0 else { return items.map(work).collect() };
        let items: Vec<Item> = items.collect();
        pool.install(|| items.into_par_iter().map(&work).collect())
    }
}
