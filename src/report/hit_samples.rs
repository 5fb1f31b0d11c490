//! The samples in which a hit was found, and where in them the hit lies.

use std::ops::Range;

use super::Hit;
use crate::v8::detect::power::Powers;
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// A hit with the samples that it was found in.
pub(super) struct HitSamples<'a> {
    pub hit: &'a Hit<'a>,
    pub task: &'a Task,
    pub length: &'a LengthPlan,
    pub powers: Powers<'a>,
}

impl<'a> HitSamples<'a> {
    /// Pairs a hit with its workunit. `None` if the search of that workunit cannot have found the hit.
    pub fn new(hit: &'a Hit, task: &'a Task) -> Option<Self> {
        let length = task.plan.lengths.iter().find(|length| length.length == hit.signal.fft_len)?;
        let is_within = (0.0..=task.plan.header.duration_s()).contains(&hit.time_s());
        (is_within && length.searches(hit.signal.kind())).then(|| Self {
            hit,
            task,
            length,
            powers: Powers::new(&task.samples),
        })
    }

    /// The spectra of the window in which a pulse was found. A pulse's time is the middle of its window.
    pub fn window(&self) -> Range<usize> {
        let windows = self.length.windows;
        let middle = (self.hit.time_s() * self.hit.bin_width_hz()) as usize;
        let start = middle.saturating_sub(windows.length / 2).min(windows.spectra - windows.length);
        start..start + windows.length
    }

    /// The power in the hit's bin in each of these spectra.
    pub fn over_time(&self, spectra: Range<usize>) -> Vec<f32> {
        let length = self.length.length;
        let bin = (self.offset_hz() / self.hit.bin_width_hz()).round().rem_euclid(length as f64) as usize;
        self.powers.over_time(self.chirp(), length, bin, spectra)
    }

    /// The spectra of this FFT length that cover a span of time. There is always at least one.
    pub fn spectra_in(&self, span_s: &Range<f64>, length: usize) -> Range<usize> {
        let (count, per_s) = (self.task.samples.len() / length, self.rate_hz() / length as f64);
        let start = ((span_s.start * per_s) as usize).min(count - 1);
        start..((span_s.end * per_s).round() as usize).clamp(start + 1, count)
    }

    pub fn seconds_of(&self, spectra: Range<usize>) -> Range<f64> {
        spectra.start as f64 / self.hit.bin_width_hz()..spectra.end as f64 / self.hit.bin_width_hz()
    }

    pub fn chirp(&self) -> u64 {
        self.task.plan.phase_of(self.hit.signal.chirp_hz_per_s)
    }

    /// The hit's frequency at the first sample, relative to bin 0.
    pub fn offset_hz(&self) -> f64 {
        self.hit.signal.freq_hz - self.task.plan.header.band.base_hz
    }

    pub fn rate_hz(&self) -> f64 {
        self.task.plan.header.band.sample_rate_hz
    }
}
