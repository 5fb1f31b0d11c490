//! Shares the pairs out among workers, and settles what they find in the order of the plan.
//!
//! Each worker takes the next range of pairs with the floors as they stand, screens it, and leaves its
//! candidates in a pile. Whoever finds the pile's next range in order confirms it, while the others go
//! on screening. So no thread is set aside for confirming, and `--threads` counts them all.
//!
//! Now and then the standing is copied and put *on trial*. Once every device has passed a spot check
//! since, the journal takes it as good. Only a good standing is saved, retried from, or made a result.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::journal::Journal;
use super::settler::Settler;
use crate::compute::profile::Profile;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::v8::audit::SpotChecks;
use crate::v8::checkpoint::SearchState;
use crate::v8::screen::{Candidate, Floors, Screened, Screener};
use crate::v8::task::Task;

/// Long enough for a device to batch each length well, and short enough to stop promptly.
const RANGE_TIME: Duration = Duration::from_millis(100);
/// The first pairs are one of each length. Until they are settled some floors are at the bottom, so
/// pairs go out singly.
const OPENING_PAIRS: usize = 15;
/// Floors from a few pairs let much through, so a range is at most this many times what is settled.
const GROWTH: usize = 8;
/// Workers wait while the pile is over this.
const MAX_PILED_CANDIDATES: usize = 1 << 19;

/// The workers of one device, or of the CPU.
pub(super) type Crew<'a> = Vec<Box<dyn Screener + 'a>>;

struct State<'a> {
    /// Every pair before this has been given to a worker.
    handed_out: usize,
    pairs_done: usize,
    floors: Floors,
    /// The end and the candidates of each screened range, by its start.
    pile: BTreeMap<usize, (usize, Vec<Candidate>)>,
    piled_candidates: usize,
    /// Absent while a worker is using it.
    settler: Option<Settler<'a>>,
    trial: Option<Trial>,
    /// The fraction done at which the next trial is due.
    next_trial: f64,
    /// Set when the search is to end early: by an overflow, or by an error.
    stop: Option<Result<(), Error>>,
}

struct Trial {
    standing: SearchState,
    /// The crews whose check has not begun, and how many checks have not ended.
    unchecked: Vec<usize>,
    unfinished: usize,
}

struct Board<'a> {
    journal: &'a Journal<'a>,
    /// The CPU has none: the host cannot check itself.
    spot_checks: Option<SpotChecks<'a>>,
    trial_step: f64,
    crews: usize,
    pair_count: usize,
    state: Mutex<State<'a>>,
    settled: Condvar,
}

/// Searches on from the journal's last good standing, with one thread for each screener, this one
/// included. If `threads` allows one more, it sets the spot checks' questions, so that no device waits
/// for them. On success, the journal's standing is the final one.
pub(super) fn run<'a>(
    task: &'a Task,
    crews: &mut [Crew],
    journal: &'a Journal,
    spot_checks: Option<SpotChecks<'a>>,
    threads: usize,
    profile: &mut Profile,
) -> Result<(), Error> {
    let has_spare_thread = threads > crews.iter().map(Vec::len).sum();
    let board = Board::new(task, crews.len(), journal, spot_checks, profile);
    let work = |(index, (crew, screener)): (usize, (usize, &mut Box<dyn Screener + '_>))| {
        let mut profile = profile.for_worker(index);
        let _wake_others = StopOnPanic(&board);
        if let Err(error) = board.work(crew, screener.as_mut(), &mut profile) {
            board.stop(Err(error));
        }
        profile
    };
    let profiles: Vec<Profile> = std::thread::scope(|scope| {
        if let Some(checks) = board.spot_checks.as_ref().filter(|_| has_spare_thread) {
            scope.spawn(|| checks.set_questions_while(|| board.lock().stop.is_none()));
        }
        let workers =
            crews.iter_mut().enumerate().flat_map(|(crew, own)| own.iter_mut().map(move |one| (crew, one)));
        let mut workers = workers.enumerate();
        let own = workers.next();
        let others: Vec<_> = workers.map(|worker| scope.spawn(|| work(worker))).collect();
        let own = own.map(work);
        let others = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.into_iter().chain(others).collect()
    });
    profiles.into_iter().for_each(|worker| profile.merge(worker));
    let stop = board.lock().stop.take();
    match stop {
        None | Some(Ok(())) => board.last_trial(crews, profile),
        Some(Err(Error::Interrupted)) if journal.checkpoint_period().is_some() => {
            board.last_trial(crews, profile)?;
            journal.save()?;
            // The watcher has had its say, and is only told of the checkpoint.
            journal.check_cancel().and(Err(Error::Interrupted))
        }
        Some(error) => error,
    }
}

impl<'a> Board<'a> {
    fn new(
        task: &'a Task,
        crews: usize,
        journal: &'a Journal,
        spot_checks: Option<SpotChecks<'a>>,
        profile: &mut Profile,
    ) -> Self {
        let (standing, pair_count) = (journal.rewind(), journal.progress().pairs);
        let (pairs_done, settler) = (standing.pairs_done, Settler::new(task, standing, pair_count, profile));
        let trial_step = spot_checks.as_ref().map_or(f64::INFINITY, SpotChecks::step);
        let state = State {
            handed_out: pairs_done,
            pairs_done,
            floors: settler.floors(),
            pile: BTreeMap::new(),
            piled_candidates: 0,
            stop: settler.has_overflowed().then_some(Ok(())),
            settler: Some(settler),
            trial: None,
            next_trial: trial_step,
        };
        let state = Mutex::new(state);
        Self { journal, spot_checks, trial_step, crews, pair_count, state, settled: Condvar::new() }
    }

    fn work(&self, crew: usize, screener: &mut dyn Screener, profile: &mut Profile) -> Result<(), Error> {
        let range_time = self.journal.checkpoint_period().map_or(RANGE_TIME, |period| period.min(RANGE_TIME));
        let (check_cancel, mut size) = (|| self.journal.check_cancel(), 1);
        while let Some((mut rest, mut floors)) = self.take(size) {
            let (start, pair_count) = (Instant::now(), rest.len());
            let mut step = rest.len();
            while !rest.is_empty() {
                let range = rest.start..rest.end.min(rest.start + step);
                match screener.screen(range.clone(), &floors, &check_cancel, profile)? {
                    Screened::Candidates(candidates) => {
                        log::debug!(
                            "pairs {range:?}: {} candidates in {:.1?}",
                            candidates.len(),
                            start.elapsed()
                        );
                        let pace = range_time.div_duration_f64(start.elapsed());
                        size = ((pair_count as f64 * pace) as usize).clamp(1, GROWTH * pair_count);
                        rest.start = range.end;
                        self.deliver(range, candidates, profile)?;
                        self.attend_trial(crew, screener, profile)?;
                    }
                    Screened::Flooded => step = step.div_ceil(4),
                }
                check_cancel()?;
                if !rest.is_empty() {
                    // After a flood, let the ledger catch up: it raises the floors or overflows.
                    let Some(state) = self.wait(|state| state.pairs_done == rest.start) else { break };
                    floors = state.floors;
                }
            }
        }
        Ok(())
    }

    /// The next range, of up to `size` pairs.
    fn take(&self, size: usize) -> Option<(Range<usize>, Floors)> {
        let mut state = self.wait(|state| state.piled_candidates <= MAX_PILED_CANDIDATES)?;
        let size = if state.pairs_done < OPENING_PAIRS { 1 } else { size.min(GROWTH * state.pairs_done) };
        let range = state.handed_out..self.pair_count.min(state.handed_out + size);
        state.handed_out = range.end;
        (!range.is_empty()).then_some((range, state.floors))
    }

    /// Adds to the pile, then settles whatever is next in order unless another worker is doing so.
    fn deliver(
        &self,
        range: Range<usize>,
        candidates: Vec<Candidate>,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let mut state = self.lock();
        state.piled_candidates += candidates.len();
        state.pile.insert(range.start, (range.end, candidates));
        let Some(mut settler) = state.settler.take() else { return Ok(()) };
        while let Some((end, candidates)) = state.next_to_settle() {
            let next_trial = state.trial.is_none().then_some(state.next_trial);
            drop(state);
            settler.settle(candidates, profile)?;
            self.journal.advance(end, settler.signal_count());
            let (overflowed, fraction) = (settler.has_overflowed(), self.journal.progress().fraction_done);
            let is_due = next_trial.is_some_and(|due| fraction >= due || self.journal.is_checkpoint_due());
            let standing = (is_due && !overflowed).then(|| settler.standing(end, profile)).transpose()?;
            let floors = settler.floors();
            state = self.lock();
            if let Some(standing) = standing {
                let unchecked = (0..self.crews).collect();
                state.trial = Some(Trial { standing, unchecked, unfinished: self.crews });
                state.next_trial = ((fraction / self.trial_step).floor() + 1.0) * self.trial_step;
            }
            if overflowed {
                state.stop.get_or_insert(Ok(()));
            }
            (state.pairs_done, state.floors) = (end, floors);
            self.settled.notify_all();
        }
        state.settler = Some(settler);
        Ok(())
    }

    /// Checks this crew's device, if a trial is waiting for that. The last to pass ends the trial.
    fn attend_trial(
        &self,
        crew: usize,
        screener: &mut dyn Screener,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        match &mut self.lock().trial {
            Some(trial) if trial.unchecked.contains(&crew) => trial.unchecked.retain(|&other| other != crew),
            _ => return Ok(()),
        }
        self.spot_check(crew, screener, profile)?;
        let ended = self.lock().trial.as_mut().and_then(|trial| {
            trial.unfinished -= 1;
            (trial.unfinished == 0).then(|| std::mem::take(&mut trial.standing))
        });
        if let Some(standing) = ended {
            self.journal.vouch_for(standing);
            if self.journal.is_checkpoint_due() {
                profile.time("checkpoint", 0, || self.journal.save())?;
            }
            self.lock().trial = None;
        }
        Ok(())
    }

    /// Makes all that is settled good, once the workers have stopped.
    fn last_trial(&self, crews: &mut [Crew], profile: &mut Profile) -> Result<(), Error> {
        let mut state = self.lock();
        let mut settler = state.settler.take().expect("only an error keeps a worker from putting it back");
        let standing = settler.standing(state.pairs_done, profile)?;
        for (crew, screeners) in crews.iter_mut().enumerate() {
            self.spot_check(crew, screeners[0].as_mut(), profile)?;
        }
        self.journal.vouch_for(standing);
        Ok(())
    }

    fn spot_check(
        &self,
        crew: usize,
        screener: &mut dyn Screener,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        let Some(checks) = &self.spot_checks else { return Ok(()) };
        let fraction_done = self.journal.progress().fraction_done;
        profile.time("spot check", 0, || checks.check(crew, screener, fraction_done))
    }

    /// Waits until `ready` holds. Gives `None` if the search stops first.
    fn wait(&self, ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State<'a>>> {
        let waited = self.settled.wait_while(self.lock(), |state| state.stop.is_none() && !ready(state));
        Some(waited.unwrap_or_else(PoisonError::into_inner)).filter(|state| state.stop.is_none())
    }

    /// A failure outranks an interruption or an overflow, as it casts doubt on what is settled.
    fn stop(&self, reason: Result<(), Error>) {
        let is_failure = |reason: &Result<(), Error>| !matches!(reason, Ok(()) | Err(Error::Interrupted));
        let stop = &mut self.lock().stop;
        if stop.as_ref().is_none_or(|earlier| is_failure(&reason) && !is_failure(earlier)) {
            *stop = Some(reason);
        }
        self.settled.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        lock(&self.state)
    }
}

impl State<'_> {
    fn next_to_settle(&mut self) -> Option<(usize, Vec<Candidate>)> {
        let (end, candidates) = self.pile.remove(&self.pairs_done).filter(|_| self.stop.is_none())?;
        self.piled_candidates -= candidates.len();
        Some((end, candidates))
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
