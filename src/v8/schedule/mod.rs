//! Shares the pairs out among workers, and passes what they list to a sink in plan order.
//!
//! Each worker takes the next range of pairs, screens it with the floors as they stand, and adds its
//! candidates to a backlog. Whichever worker finds the next range in plan order there passes it to the sink,
//! while the others go on screening. So no thread is set aside for confirming.
//!
//! Now and then the search's state is copied. The copy counts as *verified* once every device has passed a
//! spot check after it was made. Only a verified state is saved, retried from, or made into a result.

mod queue;
pub(crate) mod retry;
#[cfg(test)]
mod tests;
mod tracker;

use std::thread::{Builder, Scope, ScopedJoinHandle};

use super::screen::Screener;
use super::sink::CandidateSink;
use crate::compute::profile::Profile;
use crate::error::Error;
pub(crate) use queue::SpotCheck;
use queue::WorkQueue;
pub use tracker::Progress;
pub(crate) use tracker::{Saving, SearchState, Tracker};

/// With this many threads preparing the spot checks, even a shortened workunit does not wait for them.
const MAX_PREPARERS: usize = 2;

/// The workers of one device, or of the CPU.
pub(crate) type WorkerGroup<'a> = Vec<Box<dyn Screener + 'a>>;

/// Searches from the tracker's verified state, which `sink` must hold, to the end. On success the tracker's
/// verified state is the final one.
///
/// Each worker gets a thread, the first of them this one. If `threads` allows more, a few prepare
/// the spot checks, so that no device waits for them. The CPU has no spot checks: it cannot check itself.
pub(crate) fn run<Sink: CandidateSink>(
    sink: Sink,
    groups: &mut [WorkerGroup],
    tracker: &Tracker<Sink::Findings>,
    spot_check: Option<&dyn SpotCheck>,
    threads: usize,
    profile: &mut Profile,
) -> Result<(), Error> {
    let workers = groups.iter().map(Vec::len).sum();
    let queue = WorkQueue::new(sink, groups.len(), workers, tracker, spot_check);
    let spare_threads = threads.saturating_sub(workers);
    let preparers = spot_check.into_iter().cycle().take(spare_threads.min(MAX_PREPARERS));
    for worker_profile in run_workers(&queue, groups, preparers, profile) {
        profile.merge(worker_profile);
    }
    let ending =
        queue.ending().and_then(|()| queue.verify_all(groups, &|| tracker.report_progress(), profile));
    if matches!(ending, Err(Error::Interrupted)) && tracker.checkpoint_period().is_some() {
        // The cancel has been heard, and must not stop what is needed to save the work.
        queue.verify_all(groups, &|| Ok(()), profile)?;
        tracker.save_on_cancel()?;
    }
    ending
}

/// Gives each worker's profile, once all have stopped.
fn run_workers<'a, Sink: CandidateSink>(
    queue: &WorkQueue<Sink>,
    groups: &mut [WorkerGroup],
    preparers: impl Iterator<Item = &'a dyn SpotCheck>,
    profile: &Profile,
) -> Vec<Profile> {
    let work = |(number, (group, screener)): (usize, (usize, &mut Box<dyn Screener + '_>))| {
        let mut profile = profile.for_worker(number);
        queue.work(group, screener.as_mut(), &mut profile);
        profile
    };
    let with_groups = groups
        .iter_mut()
        .enumerate()
        .flat_map(|(group, screeners)| screeners.iter_mut().map(move |screener| (group, screener)));
    let mut workers = with_groups.enumerate();
    std::thread::scope(|scope| {
        for checks in preparers {
            spawn(scope, queue, || checks.prepare(&|| queue.check_cancel()));
        }
        let first = workers.next();
        let others: Vec<_> = workers.filter_map(|worker| spawn(scope, queue, || work(worker))).collect();
        let first = first.map(work);
        let join = |thread: ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        first.into_iter().chain(others.into_iter().map(join)).collect()
    })
}

/// Starts a thread, or stops the search if the system refuses one.
fn spawn<'scope, Sink: CandidateSink, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    queue: &WorkQueue<Sink>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    match Builder::new().spawn_scoped(scope, work) {
        Ok(thread) => Some(thread),
        Err(error) => {
            queue.stop(Error::Threads(error.to_string()));
            None
        }
    }
}
