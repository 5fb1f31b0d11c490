//! What the code that runs on several threads has in common.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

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

/// Runs `own` on this thread and `other` on a new one, and gives what `other` returns.
pub(crate) fn side_by_side<T: Send>(
    own: impl FnOnce(),
    other: impl FnOnce() -> T + Send,
) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let helper = std::thread::Builder::new().spawn_scoped(scope, other);
        let helper = helper.map_err(|error| Error::Threads(error.to_string()))?;
        own();
        Ok(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
