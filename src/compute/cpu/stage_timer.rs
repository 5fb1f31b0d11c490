//! Timing for stages that alternate too often for each call to be recorded in a [`Profile`].

use std::time::{Duration, Instant};

use crate::compute::profile::Profile;

/// Adds up the time spent in each named stage. It never reads the clock when profiling is off.
pub(crate) struct StageTimer {
    /// When the current stage began, or `None` if profiling is off.
    stage_start: Option<Instant>,
    /// Each stage's total, in the order in which the stages first ended.
    totals: Vec<(&'static str, Duration)>,
}

impl StageTimer {
    /// Starts the first stage.
    pub fn start(profile: &Profile) -> Self {
        Self { stage_start: profile.is_on().then(Instant::now), totals: Vec::new() }
    }

    /// Adds the time since the previous stage ended to the total of `stage`.
    #[inline]
    pub fn end(&mut self, stage: &'static str) {
        if let Some(start) = self.stage_start {
            self.add_time_since(start, stage);
        }
    }

    /// This is kept out of line, so that it adds little code to the loops that are timed.
    #[cold]
    fn add_time_since(&mut self, start: Instant, stage: &'static str) {
        let now = Instant::now();
        self.stage_start = Some(now);
        let elapsed = now - start;
        match self.totals.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += elapsed,
            None => self.totals.push((stage, elapsed)),
        }
    }

    /// Records each stage's total as one interval, as if the stages had run one after another.
    pub fn record(self, fft_len: usize, profile: &mut Profile) {
        let Some(end) = self.stage_start else { return };
        let mut start = end - self.totals.iter().map(|&(_, total)| total).sum::<Duration>();
        for (name, total) in self.totals.into_iter().filter(|(_, total)| !total.is_zero()) {
            profile.record(name, fft_len, start, total);
            start += total;
        }
    }
}
