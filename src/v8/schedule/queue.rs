//! The state that a search's workers share, and the loop that each of them runs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::tracker::{SearchState, Tracker};
use crate::compute::profile::Profile;
use crate::compute::threads::{CancelCheck, lock};
use crate::error::Error;
use crate::v8::screen::{Candidate, Floors, Screened, Screener};
use crate::v8::sink::CandidateSink;

/// Ranges are sized to take this long. That lets a device batch each FFT length well, and still stop promptly.
const RANGE_TIME: Duration = Duration::from_millis(100);
/// A plan starts with one pair of each FFT length. Until the sink has had them, some floors let everything
/// through, so this many pairs are handed out singly.
const SINGLE_PAIRS: usize = 15;
/// Floors that come from a few pairs still let much through. So a range is at most this many times the
/// pairs that are done, and at most this many times the worker's last range.
const GROWTH: usize = 8;
/// Stale floors cost the coarse grid more. So a range of over this many pairs is no longer than those that are done.
const LONG_RANGE: usize = 256;
/// With checkpoints that are due more often than this, ranges are kept short even if that wastes work.
const LONG_RANGE_TIME: Duration = Duration::from_secs(2);
/// No new range is handed out while the backlog holds more candidates than this.
const MAX_BACKLOG: usize = 1 << 19;
/// The same limit until the sink has had the first [`SINGLE_PAIRS`] pairs.
const MAX_FIRST_BACKLOG: usize = 1 << 12;

/// Tests, during a search, that a device still computes correctly.
pub(crate) trait SpotCheck: Sync {
    /// A check is due each time that the fraction done has grown by this much.
    fn interval(&self) -> f64;

    /// Does the host's share of the checks before they are due, until it is done or cancelled. Several threads
    /// may share it.
    fn prepare(&self, check_cancel: &CancelCheck);

    /// Checks one device through one of its workers.
    fn check(
        &self,
        device: usize,
        screener: &mut dyn Screener,
        fraction_done: f64,
        check_cancel: &CancelCheck,
    ) -> Result<(), Error>;
}

pub(super) struct WorkQueue<'a, Sink: CandidateSink> {
    tracker: &'a Tracker<'a, Sink::Findings>,
    spot_check: Option<&'a dyn SpotCheck>,
    group_count: usize,
    worker_count: usize,
    /// Only the worker that has set [`Shared::is_draining`] locks this, so no worker waits for it.
    sink: Mutex<Sink>,
    shared: Mutex<Shared<Sink::Findings>>,
    /// Signalled when more pairs are done, and when the search stops.
    changed: Condvar,
}

struct Shared<Findings> {
    /// The pairs that no worker has been given yet.
    remaining: Range<usize>,
    /// The sink has accepted the candidates of every pair before this.
    pairs_done: usize,
    floors: Floors,
    /// The ranges that wait for the sink, by their starts.
    backlog: BTreeMap<usize, ScreenedRange>,
    backlog_candidates: usize,
    /// Whether a worker is passing the backlog to the sink.
    is_draining: bool,
    unverified: Option<Unverified<Findings>>,
    /// The fraction done at which the next spot check is due.
    next_check: f64,
    has_overflowed: bool,
    /// Why the search has stopped early, if not by an overflow.
    error: Option<Error>,
}

/// The candidates of a range of pairs.
struct ScreenedRange {
    /// The pair after the range's last.
    end: usize,
    candidates: Vec<Candidate>,
}

/// A copy of the search's state that waits for each group's spot check.
struct Unverified<Findings> {
    /// The worker that ends the last check takes this.
    state: Option<SearchState<Findings>>,
    /// The groups whose check has not begun.
    unchecked: Vec<usize>,
    /// How many checks have not ended, those included.
    unfinished: usize,
}

impl<'a, Sink: CandidateSink> WorkQueue<'a, Sink> {
    pub fn new(
        sink: Sink,
        group_count: usize,
        worker_count: usize,
        tracker: &'a Tracker<Sink::Findings>,
        spot_check: Option<&'a dyn SpotCheck>,
    ) -> Self {
        let progress = tracker.rewind(sink.signal_count());
        let shared = Shared {
            remaining: progress.pairs_done..progress.pairs,
            pairs_done: progress.pairs_done,
            floors: sink.floors(),
            backlog: BTreeMap::new(),
            backlog_candidates: 0,
            is_draining: false,
            unverified: None,
            next_check: spot_check.map_or(f64::INFINITY, SpotCheck::interval),
            has_overflowed: sink.has_overflowed(),
            error: None,
        };
        Self {
            tracker,
            spot_check,
            group_count,
            worker_count,
            sink: sink.into(),
            shared: shared.into(),
            changed: Condvar::new(),
        }
    }

    /// Screens ranges with one worker, until there are none left or the search stops.
    pub fn work(&self, group: usize, screener: &mut dyn Screener, profile: &mut Profile) {
        let _wake_others = StopOnPanic(self);
        let mut size = 1;
        let is_unhurried = self.tracker.checkpoint_period().is_none_or(|period| period >= LONG_RANGE_TIME);
        let least = if is_unhurried { screener.least_range() } else { 1 };
        while let Some((range, floors)) = self.next_range(size, least) {
            match self.screen(range, floors, group, screener, profile) {
                Ok(next_size) => size = next_size,
                Err(error) => self.stop(error),
            }
        }
    }

    /// The next range, of up to `size` pairs. It has up to `least` instead, while that leaves work for the others.
    fn next_range(&self, size: usize, least: usize) -> Option<(Range<usize>, Floors)> {
        let mut shared = self.wait(Shared::may_hand_out)?;
        let fair_share = shared.remaining.len().div_ceil(self.worker_count);
        let least = least.min(fair_share.max(least / 8));
        let size = size.max(least);
        let most = (GROWTH * shared.pairs_done).min(shared.pairs_done.max(LONG_RANGE));
        let size = if shared.pairs_done < SINGLE_PAIRS { 1 } else { size.min(most) };
        let range = shared.remaining.start..shared.remaining.end.min(shared.remaining.start + size);
        shared.remaining.start = range.end;
        (!range.is_empty()).then_some((range, shared.floors))
    }

    /// Screens a range, in smaller subranges if it floods. Gives the size that this worker's next should have.
    fn screen(
        &self,
        mut rest: Range<usize>,
        mut floors: Floors,
        group: usize,
        screener: &mut dyn Screener,
        profile: &mut Profile,
    ) -> Result<usize, Error> {
        let range_time = self.tracker.checkpoint_period().map_or(RANGE_TIME, |period| period.min(RANGE_TIME));
        let start = Instant::now();
        let whole = rest.len();
        let mut subrange_size = whole;
        let mut next_size = 1;
        loop {
            let subrange = rest.start..rest.end.min(rest.start + subrange_size);
            match screener.screen(subrange.clone(), &floors, &|| self.check_cancel(), profile)? {
                Screened::Candidates(candidates) => {
                    log::debug!(
                        "pairs {subrange:?}: {} candidates in {:.1?}",
                        candidates.len(),
                        start.elapsed()
                    );
                    let fitting = whole as f64 * range_time.div_duration_f64(start.elapsed());
                    next_size = (fitting as usize).clamp(1, GROWTH * whole);
                    rest.start = subrange.end;
                    self.deliver(subrange, candidates, profile)?;
                    self.check_if_wanted(group, screener, profile)?;
                }
                Screened::Flooded => subrange_size = subrange_size.div_ceil(4),
            }
            self.check_cancel()?;
            if rest.is_empty() {
                return Ok(next_size);
            }
            // After a flood, let the sink catch up: it will raise the floors, or overflow.
            let caught_up = self.wait(|shared| shared.pairs_done == rest.start).ok_or(Error::Interrupted)?;
            floors = caught_up.floors;
        }
    }

    /// Adds a range to the backlog. Then passes on all that is next in plan order, unless another worker is
    /// doing that.
    fn deliver(
        &self,
        range: Range<usize>,
        candidates: Vec<Candidate>,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let mut shared = self.shared();
        shared.backlog_candidates += candidates.len();
        shared.backlog.insert(range.start, ScreenedRange { end: range.end, candidates });
        if shared.is_draining {
            return Ok(());
        }
        shared.is_draining = true;
        while let Some(ScreenedRange { end, candidates }) = shared.take_next_in_order() {
            drop(shared);
            self.pass_to_sink(end, candidates, profile)?;
            shared = self.shared();
        }
        shared.is_draining = false;
        self.changed.notify_all();
        Ok(())
    }

    /// Gives the sink the range that ends at `end`, and copies its state if a check or a checkpoint is due.
    fn pass_to_sink(
        &self,
        end: usize,
        candidates: Vec<Candidate>,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let mut sink = lock(&self.sink);
        let check_cancel = || self.check_cancel();
        sink.accept(candidates, &check_cancel, profile)?;
        let fraction_done = self.tracker.advance(end, sink.signal_count()).fraction_done;
        let mut shared = self.shared();
        shared.pairs_done = end;
        shared.floors = sink.floors();
        shared.has_overflowed = sink.has_overflowed();
        self.changed.notify_all();
        let is_due = fraction_done >= shared.next_check || self.tracker.is_checkpoint_due();
        if is_due && shared.unverified.is_none() && !shared.has_overflowed {
            let interval = self.spot_check.map_or(f64::INFINITY, SpotCheck::interval);
            shared.next_check = ((fraction_done / interval).floor() + 1.0) * interval;
            drop(shared);
            let findings = sink.findings(&check_cancel, profile)?;
            let copy = Unverified {
                state: Some(SearchState { pairs_done: end, findings }),
                unchecked: (0..self.group_count).collect(),
                unfinished: self.group_count,
            };
            self.shared().unverified = Some(copy);
        }
        Ok(())
    }

    /// Checks this group's device, if a copy of the state waits for that. The last group to pass verifies
    /// the copy, and saves it if a checkpoint is due.
    fn check_if_wanted(
        &self,
        group: usize,
        screener: &mut dyn Screener,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        match &mut self.shared().unverified {
            Some(copy) if copy.unchecked.contains(&group) => copy.unchecked.retain(|&other| other != group),
            _ => return Ok(()),
        }
        self.check_device(group, screener, &|| self.check_cancel(), profile)?;
        let verified = self.shared().unverified.as_mut().and_then(|copy| {
            copy.unfinished -= 1;
            copy.state.take_if(|_| copy.unfinished == 0)
        });
        if let Some(state) = verified {
            self.tracker.set_verified(state);
            if self.tracker.is_checkpoint_due() {
                profile.time("checkpoint", 0, || self.tracker.save())?;
            }
            self.shared().unverified = None;
        }
        Ok(())
    }

    /// Runs a last spot check on each device, so that no unchecked work reaches a result or a checkpoint.
    /// The workers must have stopped.
    pub fn verify_all(
        &self,
        groups: &mut [Vec<Box<dyn Screener + '_>>],
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let findings = lock(&self.sink).findings(check_cancel, profile)?;
        for (group, screeners) in groups.iter_mut().enumerate() {
            self.check_device(group, screeners[0].as_mut(), check_cancel, profile)?;
        }
        let pairs_done = self.shared().pairs_done;
        self.tracker.set_verified(SearchState { pairs_done, findings });
        Ok(())
    }

    fn check_device(
        &self,
        group: usize,
        screener: &mut dyn Screener,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let Some(spot_check) = self.spot_check else { return Ok(()) };
        let fraction_done = self.tracker.progress().fraction_done;
        profile.time("spot check", 0, || spot_check.check(group, screener, fraction_done, check_cancel))
    }

    /// The workers' [`CancelCheck`]. It also fails once the search has stopped for any other reason, so that
    /// no worker goes on with work that will be thrown away.
    pub fn check_cancel(&self) -> Result<(), Error> {
        if self.shared().has_stopped() {
            return Err(Error::Interrupted);
        }
        self.tracker.report_progress().inspect_err(|_| self.stop(Error::Interrupted))
    }

    /// Stops all workers. A failure outranks an earlier cancel or overflow, because it casts doubt on the
    /// work that is done. Otherwise the first reason stands.
    pub fn stop(&self, error: Error) {
        let is_failure = |error: &Error| !matches!(error, Error::Interrupted);
        let mut shared = self.shared();
        let has_failed = shared.error.as_ref().is_some_and(is_failure);
        if !shared.has_stopped() || (is_failure(&error) && !has_failed) {
            shared.error = Some(error);
        }
        self.changed.notify_all();
    }

    /// Why the workers stopped. An overflow is a success.
    pub fn ending(&self) -> Result<(), Error> {
        match self.shared().error.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Waits until `is_ready` holds. Gives `None` if the search stops first.
    fn wait(
        &self,
        is_ready: impl Fn(&Shared<Sink::Findings>) -> bool,
    ) -> Option<MutexGuard<'_, Shared<Sink::Findings>>> {
        let waited =
            self.changed.wait_while(self.shared(), |shared| !shared.has_stopped() && !is_ready(shared));
        let shared = waited.unwrap_or_else(PoisonError::into_inner);
        if shared.has_stopped() { None } else { Some(shared) }
    }

    fn shared(&self) -> MutexGuard<'_, Shared<Sink::Findings>> {
        lock(&self.shared)
    }
}

impl<Findings> Shared<Findings> {
    fn has_stopped(&self) -> bool {
        self.has_overflowed || self.error.is_some()
    }

    /// The first pairs raise the floors so much that waiting for them takes less time and memory than going on.
    fn may_hand_out(&self) -> bool {
        if self.pairs_done < SINGLE_PAIRS {
            !self.is_draining && self.backlog_candidates <= MAX_FIRST_BACKLOG
        } else {
            self.backlog_candidates <= MAX_BACKLOG
        }
    }

    /// Joins all the ranges that the sink can take next. They go to it as one, because it then confirms only the
    /// best of their candidates.
    fn take_next_in_order(&mut self) -> Option<ScreenedRange> {
        let mut joined = self.backlog.remove(&self.pairs_done)?;
        if self.has_stopped() {
            return None;
        }
        while let Some(next) = self.backlog.remove(&joined.end) {
            joined.end = next.end;
            joined.candidates.extend(next.candidates);
        }
        self.backlog_candidates -= joined.candidates.len();
        Some(joined)
    }
}

/// Keeps a panic in one worker from leaving the others waiting for its range.
struct StopOnPanic<'b, 'a, Sink: CandidateSink>(&'b WorkQueue<'a, Sink>);

impl<Sink: CandidateSink> Drop for StopOnPanic<'_, '_, Sink> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(Error::Interrupted);
        }
    }
}
