//! The samples in which a hit was found, and where in them the hit lies.

use std::ops::Range;

use crate::formats::signal::Signal;
use crate::formats::time::SECONDS_PER_DAY;
use crate::v8::detect::mean;
use crate::v8::detect::power::Powers;
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// A result gives a hit's time and its workunit's to 10⁻⁷ of a day each, which is many of the shortest spectra.
const TIME_DOUBT_S: f64 = 0.01;
/// A spike is drawn with this many bins on each side.
pub(super) const SPIKE_REACH_BINS: usize = 32;
/// Two programs' figures for one power differ by less than this share of it.
const SAME_POWER: f64 = 1e-3;

/// A hit with the samples that it was found in.
pub(super) struct HitSamples<'a> {
    pub signal: &'a Signal,
    /// The hit's time, counted from the workunit's first sample.
    pub time_s: f64,
    pub task: &'a Task,
    pub length: &'a LengthPlan,
    pub powers: Powers<'a>,
}

impl<'a> HitSamples<'a> {
    /// Pairs a hit with its workunit. `None` if the search of that workunit cannot have found the hit.
    pub fn new(signal: &'a Signal, task: &'a Task) -> Option<Self> {
        let length = task.plan.lengths.iter().find(|length| length.length == signal.fft_len)?;
        let time_s = (signal.time_jd - task.plan.header.recorded_jd) * SECONDS_PER_DAY;
        let is_within = (0.0..=task.plan.header.duration_s()).contains(&time_s);
        (is_within && length.searches(signal.kind())).then(|| Self {
            signal,
            time_s,
            task,
            length,
            powers: Powers::new(&task.samples),
        })
    }

    /// The spectra of the window in which a pulse was found. A pulse's time is the middle of its window. If that leaves
    /// several, the mean power tells them apart.
    pub fn window(&self) -> Range<usize> {
        let windows = self.length.windows;
        let spans = || (0..windows.count()).map(|window| windows.span(window));
        let miss = |span: &Range<usize>| ((span.start + span.len() / 2) as f64 + 0.5 - self.spectrum()).abs();
        let reach = spans().map(|span| miss(&span)).fold(f64::MAX, f64::min) + self.doubt();
        let with_miss = |span: Range<usize>| {
            ((f64::from(mean(&self.over_time(span.clone()))) - self.signal.mean_power).abs(), span)
        };
        let near = spans().filter(|span| miss(span) <= reach).map(with_miss);
        near.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(windows.span(0), |(_, span)| span)
    }

    /// The spectra of a triplet's three bursts. Of those that its time allows, they have its power.
    pub fn triplet(&self, period_s: f64) -> Option<[usize; 3]> {
        let signal = self.signal;
        let count = self.length.windows.spectra;
        let span = (2.0 * period_s * self.bin_hz()).round().clamp(0.0, count as f64) as usize;
        let likely = self.spectrum() - 0.5 - span as f64 / 2.0;
        let lowest = (likely - self.doubt()) as usize;
        let spectra = lowest.min(count)..((likely + self.doubt()) as usize + span + 1).min(count);
        let powers: Vec<f64> =
            self.over_time(spectra).into_iter().map(|power| f64::from(power) / signal.mean_power).collect();
        let thresh = self.task.plan.header.triplet.thresh * (1.0 - SAME_POWER);
        let middles =
            |first: usize| [span / 2, span.div_ceil(2)].map(|middle| [first, first + middle, first + span]);
        let triplets = (0..powers.len().saturating_sub(span)).flat_map(middles);
        let miss = |[first, middle, last]: [usize; 3]| {
            let peak =
                [first, first + span / 2, middle, last].map(|at| powers[at]).into_iter().fold(0.0, f64::max);
            ((peak / signal.peak_power - 1.0).abs().max(SAME_POWER), ((lowest + first) as f64 - likely).abs())
        };
        let hot = triplets.filter(|triplet| triplet.iter().all(|&at| powers[at] >= thresh));
        let best = hot.min_by(|&a, &b| miss(a).0.total_cmp(&miss(b).0).then(miss(a).1.total_cmp(&miss(b).1)));
        best.map(|triplet| triplet.map(|at| lowest + at))
    }

    /// The spectrum in which a spike was found. Of those that its time allows, it has its power.
    pub fn spike_spectrum(&mut self) -> usize {
        let last = self.task.samples.len() / self.length.length - 1;
        let likely = (self.spectrum() as usize).min(last);
        let doubt = (TIME_DOUBT_S * self.bin_hz()).round() as usize;
        let bin = self.bin();
        let with_miss = |spectrum: usize| {
            let miss = (f64::from(self.in_means(spectrum)[bin]) / self.signal.peak_power - 1.0).abs();
            (miss.max(SAME_POWER), spectrum)
        };
        let near = (likely.saturating_sub(doubt)..=(likely + doubt).min(last)).map(with_miss);
        let best =
            near.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.abs_diff(likely).cmp(&b.1.abs_diff(likely))));
        best.map_or(likely, |(_, spectrum)| spectrum)
    }

    /// One of the hit's dechirped spectra, in the means by which a spike is measured.
    pub fn in_means(&mut self, spectrum: usize) -> Vec<f32> {
        let power = self.powers.spectrum(self.chirp(), self.length.length, spectrum);
        let mean = mean(&power);
        power.iter().map(|own| own / mean).collect()
    }

    pub fn bin(&self) -> usize {
        (self.offset_hz() / self.bin_hz()).round().rem_euclid(self.length.length as f64) as usize
    }

    /// The hit's time, in spectra.
    fn spectrum(&self) -> f64 {
        self.time_s * self.bin_hz()
    }

    /// How many spectra that may be off.
    fn doubt(&self) -> f64 {
        TIME_DOUBT_S * self.bin_hz() + 1.0
    }

    /// The power in the hit's bin in each of these spectra.
    pub fn over_time(&self, spectra: Range<usize>) -> Vec<f32> {
        self.powers.over_time(self.chirp(), self.length.length, self.bin(), spectra)
    }

    /// The spectra of this FFT length that cover a span of time. There is always at least one.
    pub fn spectra_in(&self, span_s: &Range<f64>, length: usize) -> Range<usize> {
        let count = self.task.samples.len() / length;
        let per_s = self.rate_hz() / length as f64;
        let start = ((span_s.start * per_s) as usize).min(count - 1);
        start..((span_s.end * per_s).round() as usize).clamp(start + 1, count)
    }

    pub fn seconds_of(&self, spectra: Range<usize>) -> Range<f64> {
        spectra.start as f64 / self.bin_hz()..spectra.end as f64 / self.bin_hz()
    }

    pub fn chirp(&self) -> u64 {
        self.task.plan.phase_of(self.signal.chirp_hz_per_s)
    }

    /// The hit's frequency at the first sample, relative to bin 0.
    pub fn offset_hz(&self) -> f64 {
        self.signal.freq_hz - self.task.plan.header.band.base_hz
    }

    pub fn bin_hz(&self) -> f64 {
        self.rate_hz() / self.length.length as f64
    }

    pub fn rate_hz(&self) -> f64 {
        self.task.plan.header.band.sample_rate_hz
    }
}
