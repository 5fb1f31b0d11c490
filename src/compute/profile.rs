//! Records how long each stage of a search takes, for a table of totals or for a trace.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::error::Error;
use crate::formats::file;

/// How much a search records about its own time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profiling {
    /// Nothing is recorded.
    #[default]
    Off,
    /// Totals are kept for each stage and FFT length.
    Totals,
    /// Totals are kept, and so is every interval, for [`Profile::write_trace`].
    Trace,
}

/// The time that one stage took at one FFT length, added over all threads or queues.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StageTime {
    /// The name of a step on the host, or of a kernel.
    pub stage: &'static str,
    /// The FFT length, or 0 for work that has none.
    pub fft_len: usize,
    /// How many times the stage ran.
    pub calls: u64,
    /// How long all those calls took together.
    pub seconds: f64,
    /// How long the longest call took.
    pub longest_seconds: f64,
}

/// The host's work in confirming the candidates for one kind of signal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Confirmations {
    /// How many candidates the back end listed.
    pub candidates: u64,
    /// How many places the host then recomputed.
    pub confirmed: u64,
    /// How long the recomputing took.
    pub seconds: f64,
}

/// The timings and counts of one search, or of one worker's part in it.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    profiling: Profiling,
    /// The moment that is time 0 in the trace.
    origin: Instant,
    /// The worker whose track in the trace gets the intervals that are recorded here.
    worker: usize,
    totals: BTreeMap<(&'static str, usize), StageTime>,
    intervals: Vec<Interval>,
    confirmations: BTreeMap<&'static str, Confirmations>,
}

/// One call of a stage, as it appears in a trace.
#[derive(Clone, Copy, Debug)]
struct Interval {
    stage: &'static str,
    fft_len: usize,
    worker: usize,
    start: Instant,
    duration: Duration,
}

impl Profile {
    pub(crate) fn new(profiling: Profiling) -> Self {
        Self::since(Instant::now(), profiling)
    }

    /// An empty profile whose trace starts at `origin`.
    pub(crate) fn since(origin: Instant, profiling: Profiling) -> Self {
        Self {
            profiling,
            origin,
            worker: 0,
            totals: BTreeMap::new(),
            intervals: Vec::new(),
            confirmations: BTreeMap::new(),
        }
    }

    /// An empty profile for one worker to fill. [`Self::merge`] adds it back to this one.
    pub(crate) fn for_worker(&self, worker: usize) -> Self {
        Self { worker, ..Self::new(self.profiling) }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.profiling != Profiling::Off
    }

    /// Records one call of a stage, unless profiling is off.
    pub(crate) fn record(&mut self, stage: &'static str, fft_len: usize, start: Instant, duration: Duration) {
        if self.is_on() {
            let seconds = duration.as_secs_f64();
            self.add(StageTime { stage, fft_len, calls: 1, seconds, longest_seconds: seconds });
        }
        if self.profiling == Profiling::Trace {
            self.intervals.push(Interval { stage, fft_len, worker: self.worker, start, duration });
        }
    }

    /// Runs `work`, and records it as one call of a stage.
    pub(crate) fn time<T>(&mut self, stage: &'static str, fft_len: usize, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        self.record(stage, fft_len, start, start.elapsed());
        outcome
    }

    pub(crate) fn confirmations_mut(&mut self, kind: &'static str) -> &mut Confirmations {
        self.confirmations.entry(kind).or_default()
    }

    fn add(&mut self, time: StageTime) {
        let empty = StageTime { calls: 0, seconds: 0.0, ..time };
        let total = self.totals.entry((time.stage, time.fft_len)).or_insert(empty);
        total.calls += time.calls;
        total.seconds += time.seconds;
        total.longest_seconds = total.longest_seconds.max(time.longest_seconds);
    }

    /// Adds everything that `other` has recorded to this profile.
    pub(crate) fn merge(&mut self, other: Self) {
        for time in other.totals.into_values() {
            self.add(time);
        }
        self.intervals.extend(other.intervals);
        for (kind, other) in other.confirmations {
            let own = self.confirmations_mut(kind);
            own.candidates += other.candidates;
            own.confirmed += other.confirmed;
            own.seconds += other.seconds;
        }
    }

    /// The totals, sorted by stage and then by FFT length.
    pub fn stages(&self) -> Vec<StageTime> {
        self.totals.values().copied().collect()
    }

    /// The counts of candidates and confirmations for one kind of signal.
    pub fn confirmations(&self, kind: &str) -> Confirmations {
        self.confirmations.get(kind).copied().unwrap_or_default()
    }

    /// Writes the intervals as a Chrome trace, with a track for each worker.
    pub fn write_trace(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let microseconds = |duration: Duration| duration.as_nanos() as f64 / 1e3;
        let event = |interval: &Interval| {
            let start = microseconds(interval.start.saturating_duration_since(self.origin));
            let event = json!({
                "name": interval.stage, "ph": "X", "pid": 1, "tid": interval.worker,
                "ts": start, "dur": microseconds(interval.duration), "args": { "fft_len": interval.fft_len },
            });
            event.to_string()
        };
        let events: Vec<String> = self.intervals.iter().map(event).collect();
        file::replace(path.as_ref(), format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n")).as_bytes())
    }
}
