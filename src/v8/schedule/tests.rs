//! The scheduler on a scripted back end, sink and spot check. Each pair has one candidate.
//!
//! Threads are put in order by waiting for each other's events, never by sleeping for a set time.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::retry::{Attempt, search_with_retries};
use super::*;
use crate::compute::profile::Profiling;
use crate::compute::threads::{CancelCheck, lock};
use crate::formats::signal::Kind;
use crate::v8::screen::{Candidate, Evidence, Floors, Place, Screened, StageOutputs};

const PAIRS: usize = 400;
/// A wait that lasts this long will never end.
const HANG: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
enum Event {
    /// A worker has begun a range, with the floor that the sink gave after this many pairs.
    Screening(Range<usize>, usize),
    Screened(Range<usize>),
    /// The sink is about to take this pair's candidate.
    Confirming(usize),
    /// The sink has been asked for its findings after this many pairs.
    Copying(usize),
    /// A spot check has begun on this device, with this many pairs done.
    Checking(usize, usize),
    Saved(usize),
}
use Event::{Checking, Confirming, Copying, Saved, Screening};

/// What a test does at an event. An error makes that step fail.
type Hook = dyn Fn(&Script, &Event, &CancelCheck) -> Result<(), Error> + Sync;

struct Script {
    events: Mutex<Vec<Event>>,
    logged: Condvar,
    hook: Box<Hook>,
    /// A range of several pairs floods if it holds one of these.
    flooding: Range<usize>,
    max_signals: usize,
    checkpoint_period: Option<Duration>,
    is_cancelled: AtomicBool,
}

/// How a scripted search ended.
struct Outcome {
    ending: Result<(), Error>,
    /// The pairs of the state that was verified last.
    pairs: Vec<usize>,
}

impl Script {
    fn new(hook: impl Fn(&Script, &Event, &CancelCheck) -> Result<(), Error> + Sync + 'static) -> Self {
        Self {
            events: Mutex::default(),
            logged: Condvar::new(),
            hook: Box::new(hook),
            flooding: 0..0,
            max_signals: usize::MAX,
            checkpoint_period: None,
            is_cancelled: AtomicBool::new(false),
        }
    }

    fn step(&self, event: Event, check_cancel: &CancelCheck) -> Result<(), Error> {
        lock(&self.events).push(event.clone());
        self.logged.notify_all();
        (self.hook)(self, &event, check_cancel).and_then(|()| check_cancel())
    }

    fn wait_for(&self, is_it: impl Fn(&Event) -> bool) {
        let waited =
            self.logged.wait_timeout_while(lock(&self.events), HANG, |events| !events.iter().any(&is_it));
        assert!(!waited.unwrap().1.timed_out(), "the event never came");
    }

    fn events(&self) -> Vec<Event> {
        lock(&self.events).clone()
    }

    /// Runs `search` with a tracker.
    fn track(&self, search: impl FnOnce(&Tracker<Vec<usize>>) -> Result<(), Error>) -> Outcome {
        let watch = |_| {
            if self.is_cancelled.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let write = Box::new(|state: &SearchState<Vec<usize>>| {
            assert_eq!(
                state.findings,
                first_pairs(state.pairs_done),
                "a checkpoint holds just the pairs it says"
            );
            self.step(Saved(state.pairs_done), &|| Ok(()))
        });
        let saving = self.checkpoint_period.map(|period| Saving { period, write });
        let tracker = Tracker::new([1.0; PAIRS].into_iter(), SearchState::default(), saving, &watch);
        let ending = search(&tracker);
        Outcome { ending, pairs: tracker.verified().findings.clone() }
    }

    /// Makes one attempt, on devices that have these numbers of workers.
    fn attempt(&self, tracker: &Tracker<Vec<usize>>, workers: &[usize]) -> Result<(), Error> {
        let group = |&count: &usize| (0..count).map(|_| Box::new(self) as Box<dyn Screener>).collect();
        let mut groups: Vec<WorkerGroup> = workers.iter().map(group).collect();
        let sink = Sink { script: self, pairs: tracker.verified().findings.clone() };
        run(sink, &mut groups, tracker, Some(self), 1, &mut Profile::new(Profiling::Off))
    }

    fn search(&self, workers: &[usize]) -> Outcome {
        self.track(|tracker| self.attempt(tracker, workers))
    }
}

impl Screener for &Script {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        _: &mut Profile,
    ) -> Result<Screened, Error> {
        self.step(Screening(pairs.clone(), floors.spike_power as usize), check_cancel)?;
        if pairs.len() > 1 && pairs.clone().any(|pair| self.flooding.contains(&pair)) {
            return Ok(Screened::Flooded);
        }
        let place = |pair| Place { pair, kind: Kind::Spike, index: 0, window: 0 };
        let candidate = |pair| Candidate { place: place(pair), evidence: Evidence::FirstFit, peak: 0 };
        self.step(Event::Screened(pairs.clone()), check_cancel)?;
        Ok(Screened::Candidates(pairs.map(candidate).collect()))
    }

    fn stage_outputs(&mut self, _: usize) -> Result<StageOutputs, Error> {
        unreachable!("the scheduler never asks for these")
    }
}

impl SpotCheck for Script {
    fn interval(&self) -> f64 {
        0.1
    }

    fn prepare(&self, _: &CancelCheck) {}

    fn check(
        &self,
        device: usize,
        _: &mut dyn Screener,
        fraction: f64,
        check_cancel: &CancelCheck,
    ) -> Result<(), Error> {
        self.step(Checking(device, (fraction * PAIRS as f64).round() as usize), check_cancel)
    }
}

/// Keeps the pair of each candidate in the order given. Its spike floor is their number.
struct Sink<'a> {
    script: &'a Script,
    pairs: Vec<usize>,
}

impl CandidateSink for Sink<'_> {
    type Findings = Vec<usize>;

    fn accept(
        &mut self,
        candidates: Vec<Candidate>,
        check_cancel: &CancelCheck,
        _: &mut Profile,
    ) -> Result<(), Error> {
        let room = self.script.max_signals - self.pairs.len();
        let pairs = candidates.iter().map(|candidate| candidate.place.pair).take(room);
        pairs.clone().try_for_each(|pair| self.script.step(Confirming(pair), check_cancel))?;
        self.pairs.extend(pairs);
        Ok(())
    }

    fn floors(&self) -> Floors {
        Floors::only(Kind::Spike, self.pairs.len() as f32)
    }

    fn signal_count(&self) -> usize {
        self.pairs.len()
    }

    fn has_overflowed(&self) -> bool {
        self.pairs.len() == self.script.max_signals
    }

    fn findings(&mut self, check_cancel: &CancelCheck, _: &mut Profile) -> Result<Vec<usize>, Error> {
        self.script.step(Copying(self.pairs.len()), check_cancel).map(|()| self.pairs.clone())
    }
}

fn first_pairs(count: usize) -> Vec<usize> {
    (0..count).collect()
}

fn failure() -> Result<(), Error> {
    Err(Error::Device("scripted".into()))
}

#[test]
fn ranges_that_finish_out_of_order_reach_the_sink_in_order() {
    const HELD: [usize; 3] = [0, 7, 20];
    let script = Script::new(|script, event, _| {
        if let Screening(held, _) = event
            && HELD.iter().any(|pair| held.contains(pair))
        {
            // A worker that begins a second later range has delivered the first.
            script.wait_for(
                |event| matches!(event, Screening(other, _) if other.start > held.end || other.end == PAIRS),
            );
        }
        Ok(())
    });
    for workers in [&[2][..], &[1, 1]] {
        lock(&script.events).clear();
        let Outcome { ending, pairs } = script.search(workers);
        assert!(ending.is_ok());
        assert_eq!(pairs, first_pairs(PAIRS));
        let position = |range: Range<usize>| {
            script.events().iter().position(|event| *event == Event::Screened(range.clone()))
        };
        assert!(position(1..2).unwrap() < position(0..1).unwrap());
    }
}

#[test]
fn a_flooded_range_is_screened_again_in_parts_once_the_sink_has_caught_up() {
    for workers in [1, 3] {
        // While one worker is late with the first pairs, the others would take all the rest singly, and none floods.
        let script = Script::new(|script, event, _| {
            if matches!(event, Screening(range, _) if range.start >= 20) {
                script.wait_for(|event| *event == Confirming(19));
            }
            Ok(())
        });
        let script = Script { flooding: 100..300, ..script };
        let Outcome { ending, pairs } = script.search(&[workers]);
        assert!(ending.is_ok());
        assert_eq!(pairs, first_pairs(PAIRS));
        let mut begun = 0;
        let mut retries = 0;
        for event in script.events() {
            let Screening(range, floor) = event else { continue };
            let is_retry = |earlier: &Event| match earlier {
                Screening(whole, _) => whole.contains(&range.start) && whole.len() > range.len(),
                _ => false,
            };
            if script.events().iter().any(is_retry) {
                assert_eq!(floor, range.start, "a part gets the floors of all the pairs before it");
                retries += 1;
            }
            begun += 1;
        }
        assert!(retries > 0 && begun > retries);
    }
}

#[test]
fn an_overflow_ends_the_search_with_what_came_first() {
    let script = Script { max_signals: 30, ..Script::new(|_, _, _| Ok(())) };
    let Outcome { ending, pairs } = script.search(&[2, 2]);
    assert!(ending.is_ok());
    assert_eq!(pairs, first_pairs(30));
    assert!(matches!(script.events()[..], [.., Copying(30), Checking(0, _), Checking(1, _)]));
}

#[test]
fn a_failure_stops_a_worker_that_is_confirming_and_outranks_a_cancel() {
    for is_cancelled in [false, true] {
        let script = Script::new(move |script, event, check_cancel| match event {
            Screening(range, _) if range.contains(&6) => {
                script.wait_for(|event| *event == Confirming(5));
                script.is_cancelled.store(is_cancelled, Ordering::Relaxed);
                assert_eq!(check_cancel().is_err(), is_cancelled);
                failure()
            }
            // Holding pair 5 back makes sure that pair 6 goes to the other worker.
            Screening(range, _) if range.contains(&5) => {
                script.wait_for(|event| matches!(event, Screening(range, _) if range.contains(&6)));
                Ok(())
            }
            // This confirmation goes on until it is told to stop.
            Confirming(5) => {
                let start = std::time::Instant::now();
                while start.elapsed() < HANG {
                    check_cancel()?;
                    std::thread::yield_now();
                }
                panic!("the confirming worker was never stopped");
            }
            _ => Ok(()),
        });
        let script = Script { checkpoint_period: Some(Duration::MAX), ..script };
        let Outcome { ending, pairs } = script.search(&[2]);
        assert!(matches!(ending, Err(Error::Device(_))) && pairs.is_empty());
        assert!(!script.events().iter().any(|event| matches!(event, Saved(_) | Confirming(6))));
    }
}

#[test]
fn nothing_is_verified_or_saved_until_every_device_has_passed_a_check_after_it() {
    let script = Script::new(|_, event, _| match event {
        Checking(1, _) => Err(Error::WrongAnswer("scripted".into())),
        _ => Ok(()),
    });
    let script = Script { checkpoint_period: Some(Duration::ZERO), ..script };
    let Outcome { ending, pairs } = script.search(&[1, 1]);
    assert!(matches!(ending, Err(Error::WrongAnswer(_))) && pairs.is_empty());
    assert!(!script.events().iter().any(|event| matches!(event, Saved(_))));
}

#[test]
fn a_failed_spot_check_keeps_the_state_that_was_verified_before_it() {
    for fails_from in [100, PAIRS] {
        let script = Script::new(move |_, event, _| match event {
            Checking(_, pairs) if *pairs >= fails_from => Err(Error::WrongAnswer("scripted".into())),
            _ => Ok(()),
        });
        let script = Script { checkpoint_period: Some(Duration::ZERO), ..script };
        let Outcome { ending, pairs } = script.search(&[1]);
        assert!(matches!(ending, Err(Error::WrongAnswer(_))));
        assert_eq!(pairs, first_pairs(fails_from - 1));
        assert_eq!(
            script.events().iter().rfind(|event| matches!(event, Saved(_))),
            Some(&Saved(fails_from - 1))
        );
    }
}

#[test]
fn a_second_attempt_goes_back_to_the_verified_state() {
    let has_failed = AtomicBool::new(false);
    let script = Script::new(move |_, event, _| match event {
        Checking(_, pairs) if *pairs > 100 && !has_failed.swap(true, Ordering::Relaxed) => failure(),
        _ => Ok(()),
    });
    let Outcome { ending, pairs } = script.track(|tracker| {
        assert!(script.attempt(tracker, &[1]).is_err());
        assert!(tracker.verified().pairs_done < tracker.progress().pairs_done, "some work is in doubt");
        script.attempt(tracker, &[1])
    });
    assert!(ending.is_ok());
    assert_eq!(pairs, first_pairs(PAIRS));
}

#[test]
fn a_cancel_in_any_phase_is_heard_at_once_and_loses_nothing_that_the_sink_has_accepted() {
    let phases: [fn(&Event) -> bool; 6] = [
        |event| matches!(event, Screening(range, _) if range.contains(&50)),
        |event| *event == Confirming(50),
        |event| matches!(event, Copying(_)),
        |event| matches!(event, Checking(..)),
        |event| *event == Copying(PAIRS),
        |event| *event == Checking(0, PAIRS),
    ];
    for (phase, checkpoint_period) in
        phases.into_iter().flat_map(|phase| [(phase, None), (phase, Some(Duration::MAX))])
    {
        let script = Script::new(move |script, event, _| {
            script.is_cancelled.fetch_or(phase(event), Ordering::Relaxed);
            Ok(())
        });
        let script = Script { checkpoint_period, ..script };
        let Outcome { ending, pairs } = script.search(&[1]);
        assert!(matches!(ending, Err(Error::Interrupted)));
        let events = script.events();
        let (before, after) = events.split_at(events.iter().position(phase).unwrap() + 1);
        if checkpoint_period.is_none() {
            assert_eq!(after, []);
            continue;
        }
        // A range that was being screened or confirmed is lost, and nothing else.
        let last_range = before
            .iter()
            .rev()
            .find_map(|event| if let Screening(range, _) = event { Some(range) } else { None });
        let is_lost = matches!(before.last(), Some(Screening(..) | Confirming(_)));
        let done = last_range.map(|range| if is_lost { range.start } else { range.end }).unwrap();
        assert_eq!(after, [Copying(done), Checking(0, done), Saved(done)]);
        assert_eq!(pairs, first_pairs(done));
    }
}

#[test]
fn a_panic_in_one_worker_does_not_leave_the_others_waiting() {
    let script = Script::new(|_, event, _| {
        assert!(!matches!(event, Screening(range, _) if range.contains(&90)), "scripted");
        Ok(())
    });
    let script = Script { flooding: 100..PAIRS, ..script };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| script.search(&[3]))).is_err());
}

/// A search whose one device is known by a number, which rises each time that it is reopened.
struct Retried<'a> {
    script: &'a Script,
    tracker: &'a Tracker<'a, Vec<usize>>,
    /// The devices of each attempt.
    tried: Vec<Vec<u32>>,
}

impl Attempt for Retried<'_> {
    type Device = u32;

    fn run(&mut self, devices: &[u32], faults: usize) -> Result<(), Error> {
        assert_eq!(faults, self.tried.len());
        self.tried.push(devices.to_vec());
        self.script.attempt(self.tracker, &[1])
    }

    fn adjusted(&self, _: &[u32]) -> Option<Vec<u32>> {
        None
    }

    fn reopen(&self, failed: &[u32], _: &Error) -> Result<Vec<u32>, Error> {
        Ok(vec![failed[0] + 1])
    }

    fn resumes_from(&self) -> usize {
        self.tracker.verified().pairs_done
    }
}

#[test]
fn a_failed_device_is_reopened_once_and_kept_and_then_the_cpu_may_go_on() {
    let cases = [
        (0, false, vec![vec![0]], Some(0), 0),
        (1, false, vec![vec![0], vec![1]], Some(1), 1),
        (2, false, vec![vec![0], vec![1]], None, 1),
        (2, true, vec![vec![0], vec![1], vec![]], Some(2), 1),
    ];
    for (failures, may_use_cpu, expected_tries, expected_faults, kept) in cases {
        let script = Script::new(move |script, event, _| {
            let times = script.events().iter().filter(|event| **event == Confirming(200)).count();
            if *event == Confirming(200) && times <= failures { failure() } else { Ok(()) }
        });
        let script = Script { checkpoint_period: Some(Duration::ZERO), ..script };
        let devices = Mutex::new(Arc::new(vec![0]));
        let mut faults = None;
        let mut tried = Vec::new();
        let outcome = script.track(|tracker| {
            let mut search = Retried { script: &script, tracker, tried: Vec::new() };
            let success = search_with_retries(&mut search, &devices, may_use_cpu);
            tried = search.tried;
            faults = Some(success?.faults);
            Ok(())
        });
        assert_eq!(faults, expected_faults);
        assert_eq!(tried, expected_tries);
        assert_eq!(**lock(&devices), [kept]);
        assert_eq!(outcome.pairs, first_pairs(if faults.is_some() { PAIRS } else { 200 }));
        let confirmed_early = script.events().iter().filter(|event| **event == Confirming(199)).count();
        assert_eq!(confirmed_early, 1, "verified work is not done again");
    }
}
