//! Where a search's time went.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::error::Error;
use crate::formats::file;

/// How much a search records about its own time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profiling {
    /// Nothing.
    #[default]
    Off,
    /// Totals for each stage and FFT length.
    Totals,
    /// Totals, and every interval for [`Profile::write_trace`].
    Trace,
}

/// The time that one stage took at one FFT length, added over all threads or queues.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StageTime {
    /// A step on the host, or the name of a kernel.
    pub stage: &'static str,
    /// The FFT length, or 0 for work that has none.
    pub fft_len: usize,
    /// How often it ran.
    pub calls: u64,
    /// How long it took in all.
    pub seconds: f64,
    /// How long its longest call took.
    pub longest_seconds: f64,
}

/// What the host had to do about one kind of signal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Confirmations {
    /// How many candidates the back end named.
    pub candidates: u64,
    /// How many places were then worked out again.
    pub confirmed: u64,
    /// How long that took.
    pub seconds: f64,
}

/// The record of one search.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    profiling: Profiling,
    origin: Instant,
    worker: usize,
    totals: BTreeMap<(&'static str, usize), StageTime>,
    intervals: Vec<Interval>,
    confirmations: BTreeMap<&'static str, Confirmations>,
}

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

    /// A record whose trace starts at `origin`.
    pub(crate) fn since(origin: Instant, profiling: Profiling) -> Self {
        let (totals, intervals, confirmations) = Default::default();
        Self { profiling, origin, worker: 0, totals, intervals, confirmations }
    }

    /// An empty record for one worker to fill, and [`Self::merge`] back.
    pub(crate) fn for_worker(&self, worker: usize) -> Self {
        Self { worker, ..Self::new(self.profiling) }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.profiling != Profiling::Off
    }

    pub(crate) fn record(&mut self, stage: &'static str, fft_len: usize, start: Instant, duration: Duration) {
        if self.is_on() {
            let seconds = duration.as_secs_f64();
            self.add(StageTime { stage, fft_len, calls: 1, seconds, longest_seconds: seconds });
        }
        if self.profiling == Profiling::Trace {
            self.intervals.push(Interval { stage, fft_len, worker: self.worker, start, duration });
        }
    }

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

    pub(crate) fn merge(&mut self, other: Self) {
        other.totals.into_values().for_each(|time| self.add(time));
        self.intervals.extend(other.intervals);
        for (kind, other) in other.confirmations {
            let own = self.confirmations_mut(kind);
            own.candidates += other.candidates;
            own.confirmed += other.confirmed;
            own.seconds += other.seconds;
        }
    }

    /// The totals, by stage and then by FFT length.
    pub fn stages(&self) -> Vec<StageTime> {
        self.totals.values().copied().collect()
    }

    /// The candidates and confirmations of one kind.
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
