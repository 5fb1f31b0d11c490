//! What the parts that work on several threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Error;

/// Slow work calls this between its steps. It blocks while the work is suspended, and fails with
/// [`Error::Interrupted`] once the work is cancelled.
pub(crate) type CancelCheck<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// A panic in one thread is passed on when it is joined, so the others may go on until then.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Rayon's global pool would take every core, whatever the options say.
pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool, Error> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::Device(format!("cannot start threads: {error}")))
}
