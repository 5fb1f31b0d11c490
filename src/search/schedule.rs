//! Shares the pairs out among workers, and settles what they find in the order of the plan.
//!
//! Each worker takes the next range of pairs with the floors as they stand, screens it, and leaves its
//! candidates in a pile. Whoever finds the pile's next range in order confirms it, while the others go
//! on screening. So no thread is set aside for confirming, and `--threads` counts them all.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Progress, Watcher};
use crate::backend::{Candidate, Floors, Screened, Screener};
use crate::confirm::Confirmer;
use crate::error::Error;
use crate::profile::Profile;

/// Long enough for a device to batch each length well, and short enough to stop promptly.
const RANGE_TIME: Duration = Duration::from_millis(100);
/// The first pairs are one of each length. Until they are settled some floors are at the bottom, so
/// pairs go out singly.
const OPENING_PAIRS: usize = 15;
/// Floors from a few pairs let much through, so a range is at most this many times what is settled.
const GROWTH: usize = 8;
/// Workers wait while the pile is over this.
const MAX_PILED_CANDIDATES: usize = 1 << 19;

struct State<'a> {
    /// Every pair before this has been given to a worker.
    handed_out: usize,
    progress: Progress,
    floors: Floors,
    /// The end and the candidates of each screened range, by its start.
    pile: BTreeMap<usize, (usize, Vec<Candidate>)>,
    piled_candidates: usize,
    /// Absent while a worker is using it.
    confirmer: Option<Confirmer<'a>>,
    /// Set when the search is to end early: by an overflow, or by an error.
    stop: Option<Result<(), Error>>,
}

struct Board<'a> {
    state: Mutex<State<'a>>,
    settled: Condvar,
}

/// Searches the first `pair_count` pairs with one thread for each screener, this one included.
pub(super) fn run<'a>(
    screeners: Vec<Box<dyn Screener + '_>>,
    confirmer: Confirmer<'a>,
    pair_count: usize,
    watch: &Watcher,
    profile: &mut Profile,
) -> Result<Confirmer<'a>, Error> {
    let state = State {
        handed_out: 0,
        progress: Progress { pairs_done: 0, pairs: pair_count, signals: 0 },
        floors: confirmer.floors(),
        pile: BTreeMap::new(),
        piled_candidates: 0,
        confirmer: Some(confirmer),
        stop: None,
    };
    let board = Board { state: Mutex::new(state), settled: Condvar::new() };
    let work = |(index, mut screener): (usize, Box<dyn Screener + '_>)| {
        let mut profile = profile.for_worker(index);
        let _wake_others = StopOnPanic(&board);
        if let Err(error) = board.work(screener.as_mut(), watch, &mut profile) {
            board.stop(Err(error));
        }
        profile
    };
    let profiles: Vec<Profile> = std::thread::scope(|scope| {
        let mut workers = screeners.into_iter().enumerate();
        let own = workers.next();
        let others: Vec<_> = workers.map(|worker| scope.spawn(|| work(worker))).collect();
        let own = own.map(work);
        let others = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.into_iter().chain(others).collect()
    });
    profiles.into_iter().for_each(|worker| profile.merge(worker));
    let state = board.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    state.stop.transpose()?;
    Ok(state.confirmer.expect("every worker has put the confirmer back"))
}

impl<'a> Board<'a> {
    fn work(&self, screener: &mut dyn Screener, watch: &Watcher, profile: &mut Profile) -> Result<(), Error> {
        let mut size = 1;
        while let Some((mut rest, mut floors)) = self.take(size) {
            let (start, pair_count) = (Instant::now(), rest.len());
            let mut step = rest.len();
            while !rest.is_empty() {
                let range = rest.start..rest.end.min(rest.start + step);
                match screener.screen(range.clone(), &floors, profile)? {
                    Screened::Candidates(candidates) => {
                        log::debug!(
                            "pairs {range:?}: {} candidates in {:.1?}",
                            candidates.len(),
                            start.elapsed()
                        );
                        let pace = RANGE_TIME.div_duration_f64(start.elapsed());
                        size = ((pair_count as f64 * pace) as usize).clamp(1, GROWTH * pair_count);
                        rest.start = range.end;
                        self.deliver(range, candidates, watch, profile);
                    }
                    Screened::Flooded => step = step.div_ceil(4),
                }
                if !rest.is_empty() {
                    // After a flood, let the ledger catch up: it raises the floors or overflows.
                    let Some(state) = self.wait(|state| state.progress.pairs_done == rest.start) else {
                        break;
                    };
                    floors = state.floors;
                }
            }
        }
        Ok(())
    }

    /// The next range, of up to `size` pairs.
    fn take(&self, size: usize) -> Option<(Range<usize>, Floors)> {
        let mut state = self.wait(|state| state.piled_candidates <= MAX_PILED_CANDIDATES)?;
        let done = state.progress.pairs_done;
        let size = if done < OPENING_PAIRS { 1 } else { size.min(GROWTH * done) };
        let range = state.handed_out..state.progress.pairs.min(state.handed_out + size);
        state.handed_out = range.end;
        (!range.is_empty()).then_some((range, state.floors))
    }

    /// Adds to the pile, then settles whatever is next in order unless another worker is doing so.
    fn deliver(
        &self,
        range: Range<usize>,
        candidates: Vec<Candidate>,
        watch: &Watcher,
        profile: &mut Profile,
    ) {
        let mut state = self.lock();
        state.piled_candidates += candidates.len();
        state.pile.insert(range.start, (range.end, candidates));
        let Some(mut confirmer) = state.confirmer.take() else { return };
        loop {
            let mut progress = state.progress;
            let next = state.pile.remove(&progress.pairs_done).filter(|_| state.stop.is_none());
            let Some((end, candidates)) = next else { break };
            state.piled_candidates -= candidates.len();
            drop(state);
            confirmer.settle(candidates, profile);
            (progress.pairs_done, progress.signals) = (end, confirmer.ledger.reported_count());
            let floors = confirmer.floors();
            if watch(progress).is_break() {
                self.stop(Err(Error::Interrupted));
            } else if confirmer.ledger.has_overflowed() {
                self.stop(Ok(()));
            }
            state = self.lock();
            (state.progress, state.floors) = (progress, floors);
            self.settled.notify_all();
        }
        state.confirmer = Some(confirmer);
    }

    /// Waits until `ready` holds. Gives `None` if the search stops first.
    fn wait(&self, ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State<'a>>> {
        let waited = self.settled.wait_while(self.lock(), |state| state.stop.is_none() && !ready(state));
        Some(waited.unwrap_or_else(PoisonError::into_inner)).filter(|state| state.stop.is_none())
    }

    fn stop(&self, reason: Result<(), Error>) {
        self.lock().stop.get_or_insert(reason);
        self.settled.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps a panic in one worker from leaving the others waiting for its range.
struct StopOnPanic<'b, 'a>(&'b Board<'a>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(Err(Error::Interrupted));
        }
    }
}
