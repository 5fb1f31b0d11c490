//! Timing for stages that take turns many times within one pair.

use std::time::{Duration, Instant};

use crate::compute::profile::Profile;

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Dechirp,
    Fft,
    Columns,
    Rows,
    Spike,
    Strips,
    Autocorr,
    Gaussian,
    Triplet,
    Pulse,
}

const NAMES: [&str; 10] =
    ["dechirp", "fft", "columns", "rows", "spike", "strips", "autocorr", "gaussian", "triplet", "pulse"];

/// A stopwatch that costs nothing when profiling is off.
pub(super) struct Laps {
    lap_start: Option<Instant>,
    totals: [Duration; NAMES.len()],
}

impl Laps {
    pub fn start(profile: &Profile) -> Self {
        Self { lap_start: profile.is_on().then(Instant::now), totals: Default::default() }
    }

    /// Gives the time since the last lap to `stage`.
    pub fn end(&mut self, stage: Stage) {
        if let Some(start) = &mut self.lap_start {
            let now = Instant::now();
            self.totals[stage as usize] += now - std::mem::replace(start, now);
        }
    }

    /// Records each stage's total as one interval, as if they had run one after another.
    pub fn record(self, fft_len: usize, profile: &mut Profile) {
        let Some(end) = self.lap_start else { return };
        let mut start = end - self.totals.iter().sum::<Duration>();
        for (name, total) in NAMES.into_iter().zip(self.totals).filter(|(_, total)| !total.is_zero()) {
            profile.record(name, fft_len, start, total);
            start += total;
        }
    }
}
